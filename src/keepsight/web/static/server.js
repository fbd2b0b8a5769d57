// Talks to the server. Addresses are relative, so each carries the token in the document's own path.

import { COLUMNS, change, state } from "./state.js";
import { showError } from "./toast.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1500;

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  const connected = response !== null && response.status !== 403;
  if (connected !== state.connected) change({ connected });
  if (!connected) throw new Error("keepsight has stopped, so that was not done.");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

let queue = Promise.resolve();
let pollTimer;
let page = crypto.randomUUID();

/** Actions and reports go one at a time, so neither can overtake the other. */
function inTurn(job) {
  const done = queue.then(job);
  queue = done.catch(() => {});
  return done;
}

const asJson = (fields) => new Blob([JSON.stringify(fields)], { type: "application/json" });

/** Resolves to the server's reply, or to null after a refusal, which is shown to the user. */
export function act(name, fields = {}) {
  change({ sending: state.sending + 1 });
  return inTurn(async () => {
    try {
      return await (await request(`actions/${name}`, { method: "POST", headers: { "Keepsight-Page": page }, body: asJson(fields) })).json();
    } catch (error) {
      showError(error);
      return null;
    } finally {
      await fetchReport();
      change({ sending: state.sending - 1 });
    }
  });
}

/** Sends the last of some typing in a way that outlives the tab. The server then ignores any that it has overtaken. */
export const actOnLeaving = (name, fields) => navigator.sendBeacon(`actions/${name}?leaving=${page}`, asJson(fields));
addEventListener("pageshow", () => (page = crypto.randomUUID())); // the browser may bring back a page that had left

export const refresh = () => inTurn(fetchReport);

async function fetchReport() {
  clearTimeout(pollTimer);
  try {
    absorb(await (await request(`report?since=${state.server?.revision ?? 0}`)).json());
  } catch (error) {
    if (state.connected) showError(error);
  }
  const busy = state.connected && (state.server?.tracking.state === "running" || state.server?.export.running);
  pollTimer = setTimeout(refresh, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
}

function absorb(report) {
  const targets = new Map(report.targets.map((target) => [target.id, updated(target, report.revision)]));
  const added = state.server ? [...targets.keys()].find((id) => !state.targets.has(id)) : undefined;
  const selected = added ?? (targets.has(state.selected) ? state.selected : [...targets.keys()].at(-1));
  change({ server: report, targets, selected: selected ?? null });
}

/** A report holds only the rows that changed, as base64 of 32-bit floats. */
function updated({ changes, ...fields }, revision) {
  const target = state.targets.get(fields.id) ?? { rows: new Float32Array(state.video.times.length * COLUMNS) };
  if (changes) {
    const bytes = Uint8Array.from(atob(changes.rows), (letter) => letter.charCodeAt(0));
    target.rows.set(new Float32Array(bytes.buffer), changes.first * COLUMNS);
    target.revision = revision;
  }
  return Object.assign(target, fields);
}
