// What exporting, measuring and rendering share. The server does one of them at a time.

import { element, setText } from "./dom.js";
import { act, request } from "./server.js";
import { change, onChange, state } from "./state.js";
import { hideToast, showError, toast } from "./toast.js";

const NOUNS = { export: "export", measure: "measuring", render: "rendering" };
export const VERBS = { export: "Exporting…", measure: "Measuring…", render: "Rendering…" };
const listeners = {};
let announced; // how many jobs had ended at the latest report

function statusText(kind) {
  const { running, waiting, kind: current } = state.server.export;
  if (!state.connected) {
    return `keepsight has stopped${running ? ` before it finished the ${NOUNS[current]}` : ""}. Run “keepsight ui” again and open the new link.`;
  }
  if (!running) return "";
  if (current !== kind) return `Wait for the ${NOUNS[current]} to end.`;
  return waiting ? "Finishing the tracking first…" : VERBS[kind];
}

/**
 * Sets up the start button, the status, the progress bar and the Cancel button whose ids begin with `kind`.
 * `fields()` gives what the start sends, and `onFinished(result)` is called when such a job has ended well.
 * Returns their painter, which takes the text to show at rest, and whether a job can start.
 */
export function setUpJob(kind, fields, onFinished) {
  const [start, status, progress, cancel] = ["start", "status", "progress", "cancel"].map((part) => document.getElementById(`${kind}-${part}`));
  listeners[kind] = onFinished;
  start.addEventListener("click", () => {
    hideToast();
    if (state.marking) toast("An absent stretch is not marked yet. Finish it first, or press Escape to cancel it.", { error: true });
    else act(kind, fields());
  });
  cancel.addEventListener("click", () => act("cancel"));
  return (restingText, isReady = true) => {
    const { export: job, tracking } = state.server;
    const { done, total } = job.waiting ? tracking : job;
    const running = job.running && job.kind === kind && state.connected;
    start.disabled = job.running || !state.connected || !isReady;
    cancel.hidden = !running;
    Object.assign(progress, { hidden: !running, max: total || 1, value: done });
    setText(status, statusText(kind) || restingText);
    status.classList.toggle("error", !state.connected);
  };
}

export const resultsOf = (kind) => state.server.export.finished.filter((result) => result.kind === kind);
export const downloadLink = (href, text = "Download") => element("a", { href, download: "" }, text);

const details = new Map();

/** What only that result has, such as a summary. It is undefined until it has been fetched. */
export function detailsOf({ number }) {
  if (!details.has(number)) {
    details.set(number, undefined);
    request(`exports/${number}/details`)
      .then(async (response) => details.set(number, await response.json()))
      .then(() => change(), showError);
  }
  return details.get(number);
}

/** Says how a job ended. It goes on when its dialog or panel is closed. */
onChange(() => {
  const { kind, ended, error, cancelled, finished } = state.server.export;
  if (ended > announced) {
    if (error) toast(`The ${NOUNS[kind]} failed. ${error}`, { error: true });
    else if (cancelled) toast(`The ${NOUNS[kind]} was cancelled, and nothing was written.`);
    else listeners[finished.at(-1).kind](finished.at(-1));
  }
  announced = ended;
});
