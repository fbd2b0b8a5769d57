// Targets' names. Every letter is saved as it is typed.

import { element } from "./dom.js";
import { act, actOnLeaving } from "./server.js";
import { change } from "./state.js";

const unsaved = new Map(); // id -> the name on its way to the server
const earlyFields = new Map(); // id -> the field that took the typing before the target had a row

async function save(id, label) {
  unsaved.set(id, label);
  await act("rename", { id, label });
  if (unsaved.get(id) === label) unsaved.delete(id);
  change();
}

function setName(field, id, label) {
  field.value = label;
  save(id, label);
}

/** Makes `field` edit the name of target `id`. Enter leaves it, and Escape also takes the typing back. */
export function setUpName(field, id) {
  field.addEventListener("focus", () => {
    field.dataset.before = field.value;
    change();
  });
  field.addEventListener("blur", () => change());
  field.addEventListener("input", () => save(id, field.value));
  field.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape" && field.value !== field.dataset.before) setName(field, id, field.dataset.before);
    if (key === "Escape" || key === "Enter") field.blur();
  });
}

/** Shows the stored name, unless a newer one is being typed or saved. */
export function paintName(field, { id, label }) {
  const early = earlyFields.get(id);
  if (early) {
    earlyFields.delete(id);
    if (document.activeElement === early) field.focus();
    if (early.value) setName(field, id, early.value);
    early.remove();
  } else if (document.activeElement !== field && !unsaved.has(id)) field.value = label;
}

/** Takes what is typed from now on as the name of the target that `placing` makes, so that it runs no shortcut. */
export async function nameNewTarget(placing) {
  const early = element("input", { className: "name early", ariaLabel: "Name", maxLength: 200 });
  early.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape") early.value = "";
    if (!isComposing && (key === "Escape" || key === "Enter")) early.blur();
  });
  document.body.append(early);
  early.focus();
  const reply = await placing;
  if (reply) earlyFields.set(reply.id, early);
  else early.remove();
  change();
}

/** Whether N alone was typed as a first name. Before another drag it meant "new target", so it is taken back. */
export function takeBackLoneN() {
  const field = document.activeElement;
  if (!field.matches(".name") || field.dataset.before || field.value !== "n") return false;
  field.value = "";
  field.dispatchEvent(new Event("input"));
  return true;
}

addEventListener("pagehide", () => {
  for (const [id, label] of unsaved) actOnLeaving("rename", { id, label });
});
