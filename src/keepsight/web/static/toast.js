// Messages that come and go: what an edit did, and why one was refused.

import { $ } from "./dom.js";

const home = $("toast").parentElement;
let timer;

export function hideToast() {
  $("toast").hidden = true;
}

/** Shows `text`, in the open dialog if there is one. `offer` is { title, run } for a button beside it. */
export function toast(text, { error = false, offer, lasting = false } = {}) {
  const dialog = document.querySelector("dialog[open]");
  const [message, button] = $("toast").children;
  (dialog?.querySelector(".messages") ?? home).append($("toast"));
  Object.assign(message, { textContent: text, className: error ? "error" : "" });
  Object.assign(button, { hidden: !offer, textContent: offer?.title ?? "" });
  button.onclick = () => {
    hideToast();
    offer.run();
  };
  $("toast").hidden = false;
  clearTimeout(timer);
  if (!dialog && !lasting) timer = setTimeout(hideToast, 5000 + 40 * text.length);
}

export const showError = (error) => toast(error.message, { error: true });

/** Opens a dialog without the messages of an earlier visit. */
export function openDialog(id) {
  hideToast();
  $(id).showModal();
}
