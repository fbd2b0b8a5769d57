// The export dialog.

import { $, element, setText, toast } from "./dom.js";
import { act, request } from "./server.js";
import { change, onChange, state } from "./state.js";

const chosenFormat = () => $("formats").querySelector(":checked").value;
const singles = []; // the radio buttons of formats that hold one target
let plan = { key: null, path: "", command: "" };

/** The file that the export would make, and the command that makes the same. */
async function refreshPlan() {
  const key = [chosenFormat(), state.server.tracker, state.server.export.finished.length].join();
  if (plan.key === key) return;
  plan = { key, path: "", command: "" };
  const fetched = await (await request(`plans/${chosenFormat()}`)).json();
  if (plan.key === key) plan = { key, ...fetched };
  change();
}

function statusText({ running, waiting, error }) {
  if (error) return error;
  if (!running) return plan.path && `as ${plan.path}`;
  return waiting ? "Finishing the tracking first…" : "Writing…";
}

let wasRunning = false;

/** An export goes on when its dialog is closed, so its end is announced. */
function announce({ running, error, finished }) {
  if (wasRunning && !running && !$("export").open) {
    if (error) toast(`The export failed: ${error}`, { error: true });
    else if (finished.length > $("exported").children.length) toast(`Saved ${finished.at(-1).path}`);
  }
  wasRunning = running;
}

function paint() {
  announce(state.server.export);
  if (!$("export").open || !state.connected) return;
  for (const radio of singles) radio.disabled = state.targets.size > 1;
  if ($("formats").querySelector(":checked[disabled]")) $("formats").querySelector("input").checked = true;
  refreshPlan();
  const { export: job, tracking } = state.server;
  const { done, total } = job.waiting ? tracking : job;
  $("export-start").hidden = $("formats").disabled = job.running;
  $("export-cancel").hidden = !job.running;
  Object.assign($("export-progress"), { hidden: !job.running, max: total || 1, value: done });
  setText($("export-status"), statusText(job));
  $("export-status").classList.toggle("error", Boolean(job.error));
  setText($("command"), plan.command);
  for (const { path, download } of job.finished.slice($("exported").children.length)) {
    const link = download ? element("a", { href: download, download: "" }, "Download") : "";
    $("exported").append(element("li", {}, "✓ Saved ", element("b", {}, path), link));
  }
}

async function copyCommand() {
  await navigator.clipboard.writeText(plan.command);
  $("copy").textContent = "Copied";
  setTimeout(() => ($("copy").textContent = "Copy"), 1500);
}

export function setUpExport({ formats }) {
  for (const [index, { name, title, one_target }] of formats.entries()) {
    const radio = element("input", { type: "radio", name: "format", value: name, checked: index === 0 });
    if (one_target) singles.push(radio);
    $("formats").append(element("label", {}, radio, title, element("small", { className: "quiet" }, one_target ? "one target" : "")));
  }
  new MutationObserver(() => {
    plan.key = null; // the folder may have changed since the dialog was last open
    change();
  }).observe($("export"), { attributeFilter: ["open"] });
  $("formats").addEventListener("change", () => change());
  $("export-start").addEventListener("click", () => act("export", { format: chosenFormat() }));
  $("export-cancel").addEventListener("click", () => act("cancel"));
  $("copy").addEventListener("click", copyCommand);
  onChange(paint);
}
