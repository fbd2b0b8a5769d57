// The export dialog.

import { $, element, setText } from "./dom.js";
import { downloadLink, resultsOf, setUpJob } from "./jobs.js";
import { request } from "./server.js";
import { change, onChange, state } from "./state.js";
import { hideToast, showError, toast } from "./toast.js";

const chosenFormat = () => $("formats").querySelector(":checked").value;
const choices = []; // each format, with its radio button
let plan = { key: null, path: "", command: "" };

/** The file that the export would make, and the command that makes the same. */
async function refreshPlan() {
  const { tracker, preset, masks, export: job } = state.server;
  const key = [chosenFormat(), tracker, preset, masks, job.ended].join();
  if (plan.key === key) return;
  plan = { key, path: "", command: "" };
  const fetched = await (await request(`plans/${chosenFormat()}`)).json();
  if (plan.key === key) plan = { key, ...fetched };
  change();
}

let paintJob;

function paint() {
  if (!$("export").open) return;
  for (const { radio, limit, one_target, needs_masks } of choices) {
    const lacksMasks = needs_masks && !state.server.masks;
    radio.disabled = lacksMasks || (one_target && state.targets.size > 1);
    setText(limit, lacksMasks ? "needs outlines" : one_target ? "one target" : "");
  }
  if ($("formats").querySelector(":checked[disabled]")) $("formats").querySelector("input").checked = true;
  if (state.connected) refreshPlan().catch(showError);
  $("formats").disabled = state.server.export.running || !state.connected;
  paintJob(plan.path && `as ${plan.path}`);
  setText($("command"), plan.command);
  for (const { path, download, note } of resultsOf("export").slice($("exported").children.length)) {
    const link = download ? downloadLink(download) : "";
    $("exported").append(element("li", {}, "✓ Saved ", element("b", {}, path), link, element("p", { className: "note" }, note)));
  }
}

async function copyCommand() {
  await navigator.clipboard.writeText(plan.command);
  $("copy").textContent = "Copied";
  setTimeout(() => ($("copy").textContent = "Copy"), 1500);
}

export function setUpExport({ formats }) {
  for (const [index, { name, title, one_target, needs_masks }] of formats.entries()) {
    const radio = element("input", { type: "radio", name: "format", value: name, checked: index === 0 });
    const limit = element("small", { className: "quiet" });
    choices.push({ radio, limit, one_target, needs_masks });
    $("formats").append(element("label", {}, radio, title, limit));
  }
  new MutationObserver(() => {
    plan.key = null; // the folder may have changed since the dialog was last open
    change();
  }).observe($("export"), { attributeFilter: ["open"] });
  $("formats").addEventListener("change", () => {
    hideToast();
    change();
  });
  paintJob = setUpJob("export", () => ({ format: chosenFormat() }), ({ path, note }) => {
    if (!$("export").open) toast(`Saved ${path}. ${note}`);
  });
  $("copy").addEventListener("click", copyCommand);
  onChange(paint);
}
