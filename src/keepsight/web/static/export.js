// The export dialog.

import { $, element, setText } from "./dom.js";
import { act, request } from "./server.js";
import { change, onChange, state } from "./state.js";
import { hideToast, showError, toast } from "./toast.js";

const chosenFormat = () => $("formats").querySelector(":checked").value;
const singles = []; // the radio buttons of formats that hold one target
let plan = { key: null, path: "", command: "" };

/** The file that the export would make, and the command that makes the same. */
async function refreshPlan() {
  const { tracker, preset, export: job } = state.server;
  const key = [chosenFormat(), tracker, preset, job.ended].join();
  if (plan.key === key) return;
  plan = { key, path: "", command: "" };
  const fetched = await (await request(`plans/${chosenFormat()}`)).json();
  if (plan.key === key) plan = { key, ...fetched };
  change();
}

function statusText({ running, waiting }) {
  if (!state.connected) {
    return `keepsight has stopped${running ? " before it finished the export" : ""}. Run “keepsight ui” again and open the new link.`;
  }
  if (!running) return plan.path && `as ${plan.path}`;
  return waiting ? "Finishing the tracking first…" : "Writing…";
}

let announced; // how many exports had ended at the latest report

/** Says how an export ended. It goes on when its dialog is closed. */
function announce({ ended, error, cancelled, finished }) {
  if (ended > announced) {
    if (error) toast(`The export failed. ${error}`, { error: true });
    else if (cancelled) toast("The export was cancelled, and nothing was written.");
    else if (!$("export").open) toast(`Saved ${finished.at(-1).path}. ${finished.at(-1).note}`);
  }
  announced = ended;
}

function paint() {
  const { export: job, tracking } = state.server;
  announce(job);
  if (!$("export").open) return;
  for (const radio of singles) radio.disabled = state.targets.size > 1;
  if ($("formats").querySelector(":checked[disabled]")) $("formats").querySelector("input").checked = true;
  if (state.connected) refreshPlan().catch(showError);
  const { done, total } = job.waiting ? tracking : job;
  const running = job.running && state.connected;
  $("export-start").disabled = $("formats").disabled = running || !state.connected;
  $("export-cancel").hidden = !running;
  Object.assign($("export-progress"), { hidden: !running, max: total || 1, value: done });
  setText($("export-status"), statusText(job));
  $("export-status").classList.toggle("error", !state.connected);
  setText($("command"), plan.command);
  for (const { path, download, note } of job.finished.slice($("exported").children.length)) {
    const link = download ? element("a", { href: download, download: "" }, "Download") : "";
    $("exported").append(element("li", {}, "✓ Saved ", element("b", {}, path), link, element("p", { className: "note" }, note)));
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
  $("formats").addEventListener("change", () => {
    hideToast();
    change();
  });
  $("export-start").addEventListener("click", () => {
    hideToast();
    act("export", { format: chosenFormat() });
  });
  $("export-cancel").addEventListener("click", () => act("cancel"));
  $("copy").addEventListener("click", copyCommand);
  onChange(paint);
}
