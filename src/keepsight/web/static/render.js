// The Render panel: what to do to the video, the finished file, and the spans of it to check.

import { $, counted, element, framesText, setText } from "./dom.js";
import { detailsOf, downloadLink, resultsOf, setUpJob } from "./jobs.js";
import { togglePanel } from "./panels.js";
import { seek } from "./player.js";
import { settings } from "./settings.js";
import { change, nameOf, onChange, state } from "./state.js";
import { toast } from "./toast.js";

const leftOut = new Set(); // ids. A new target is included, so that none is left unhidden by oversight

/** Only one target can be held still, and that is the selected one. */
function chosenIds() {
  return settings().effect === "stabilize" ? [state.selected] : [...state.targets.keys()].filter((id) => state.targets.size === 1 || !leftOut.has(id));
}

let listed;

function paintTargets() {
  const type = settings().effect === "stabilize" ? "radio" : "checkbox";
  const targets = [...state.targets.values()];
  const key = JSON.stringify([type, targets.map((target) => [target.id, nameOf(target)])]);
  if (key !== listed) {
    const row = (target) => element("label", {}, element("input", { type, name: "target", value: target.id }), nameOf(target));
    $("render-targets").lastElementChild.replaceChildren(...targets.map(row));
  }
  listed = key;
  $("render-targets").hidden = targets.length < 2;
  const chosen = new Set(chosenIds());
  for (const input of $("render-targets").elements) input.checked = chosen.has(Number(input.value));
}

function chooseTarget({ target: { type, value, checked } }) {
  const id = Number(value);
  if (type === "checkbox") leftOut[checked ? "delete" : "add"](id);
  change(type === "radio" ? { selected: id } : {});
}

function checkRow({ id, first, last, reason }) {
  const name = state.targets.has(id) ? `“${nameOf(state.targets.get(id))}”, ` : "";
  const button = element("button", {}, element("b", {}, `${name}${framesText([first, last])}`), `: ${reason}`);
  button.addEventListener("click", () => {
    if (state.targets.has(id)) change({ selected: id, adding: false });
    seek(first);
    const { times } = state.video;
    $("rendered-video").currentTime = (times[first] + (times[first + 1] ?? times[first])) / 2;
  });
  return element("li", {}, button);
}

let shownNumber;

function paintResult(result) {
  const details = result && detailsOf(result);
  $("rendered").hidden = !details;
  if (!details) return;
  setText($("rendered-note"), result.current ? result.note : `${result.note} This video is from before your latest changes. Make it again to include them.`);
  if (shownNumber === result.number) return;
  shownNumber = result.number;
  const { checks, effect, name } = details;
  $("rendered-file").replaceChildren("✓ Saved ", element("b", { title: result.path }, name), " ", downloadLink(result.download));
  Object.assign($("rendered-video"), { src: result.download, hidden: false });
  const summary = checks.length ? `${counted(checks.length, "span")} to check before you share it:` : "";
  setText($("checks-title"), summary || (effect === "blur" ? "No span needs checking." : ""));
  $("checks").replaceChildren(...checks.map(checkRow));
  $("rendered").scrollIntoView();
}

export function setUpRender() {
  const paintJob = setUpJob("render", () => ({ ids: chosenIds() }), ({ path }) => {
    if (state.panel !== "render") toast(`Saved ${path}.`, { offer: { title: "Show it", run: () => state.panel === "render" || togglePanel("render") } });
  });
  $("render-targets").addEventListener("change", chooseTarget);
  $("rendered-video").addEventListener("error", () => ($("rendered-video").hidden = true)); // the browser lacks the codec
  onChange(() => {
    const { effect, shape } = settings();
    for (const option of document.querySelectorAll("[data-effects]")) option.hidden = !option.dataset.effects.includes(effect);
    const needs = !state.targets.size ? "Draw a box first."
      : !chosenIds().length ? "Choose a target."
      : effect === "blur" && shape === "mask" && !state.server.masks ? "Turn on Outlines first." : "";
    paintJob(needs, !needs);
    if (state.panel !== "render") return $("rendered-video").pause();
    paintTargets();
    paintResult(resultsOf("render").at(-1));
  });
}
