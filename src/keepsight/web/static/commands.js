// Everything that a button or a key does. The tooltips and the help's list of keys come from this table.

import { $, counted, element, setText } from "./dom.js";
import { cancelStretch, edit, markAbsent, place, remove } from "./edits.js";
import { finishSketch, markStep, stepMarks } from "./marks.js";
import { togglePanel } from "./panels.js";
import { pause, play, seek } from "./player.js";
import { act } from "./server.js";
import { cancelDrag } from "./stage.js";
import { Kind, change, lastFrame, onChange, rowOf, selectedTarget, state } from "./state.js";
import { hideToast, openDialog, toast } from "./toast.js";
import * as view from "./view.js";

const row = () => selectedTarget() && rowOf(selectedTarget(), state.wanted);
const hasTargets = () => state.targets.size > 0;
const trackingIs = (...names) => names.includes(state.server.tracking.state);
const nextStep = (direction) => markStep(direction) ?? state.server[direction];
const takeStep = (direction) => (markStep(direction) ? stepMarks : edit)(direction);

/** Goes to the next or the previous doubtful span of any target, and round again after the last. */
function goToDoubt(direction) {
  const spans = [...state.targets.values()]
    .flatMap(({ id, doubtful }) => doubtful.map(([first, last]) => ({ id, first, last })))
    .sort((a, b) => a.first - b.first || a.id - b.id);
  if (!spans.length) return toast(trackingIs("done") ? "No span is doubtful." : "No span is doubtful so far.");
  const ordered = direction > 0 ? spans : spans.toReversed();
  const span = ordered.find(({ id, first }) => direction * (first - state.wanted || id - state.selected) > 0) ?? ordered[0];
  change({ selected: span.id, adding: false });
  seek(span.first);
  toast(`Doubtful span ${spans.indexOf(span) + 1} of ${spans.length}: ${counted(span.last - span.first + 1, "frame")} from here.`);
}

function goToKeyframe(direction) {
  const { keyframes } = selectedTarget();
  const frame = direction > 0 ? keyframes.find((f) => f > state.wanted) : keyframes.findLast((f) => f < state.wanted);
  if (frame !== undefined) seek(frame);
}

function selectNeighbour(direction) {
  const ids = [...state.targets.keys()];
  change({ selected: ids.at((ids.indexOf(state.selected) + direction) % ids.length), adding: false });
}

function zoomOnTarget(factor) {
  if (!row()?.present) return view.zoomBy(factor);
  const [x, y, width, height] = view.boxOnStage(row().box);
  view.zoomBy(factor, [x + width / 2, y + height / 2]);
}

function cancel() {
  hideToast();
  if (state.marking && !state.draft && !state.adding && !state.tool) cancelStretch();
  cancelDrag();
  change({ adding: false, tool: null });
}

function openExport() {
  if (state.marking) toast("An absent stretch is not marked yet. Finish it first, or press Escape to cancel it.", { error: true });
  else openDialog("export");
}

function outlinesTooltip() {
  const { masks, masks_optional, tracker } = state.server;
  if (!masks_optional) return `The ${tracker} tracker ${masks ? "always gives outlines" : "gives only boxes"}`;
  return masks ? "Go back to boxes only" : "Track again, with each target’s outline";
}

// The first of `keys` is the one shown. A command with `repeats` acts again while its key is held,
// and twice on a double click. `label` and `tooltip` replace its button's text and title.
const COMMANDS = {
  back: { keys: ["←"], title: "Previous frame", repeats: true, run: () => seek(state.wanted - 1) },
  forward: { keys: ["→"], title: "Next frame", repeats: true, run: () => seek(state.wanted + 1) },
  farBack: { keys: ["Shift+←"], title: "Back 10 frames", repeats: true, run: () => seek(state.wanted - 10) },
  farForward: { keys: ["Shift+→"], title: "Forward 10 frames", repeats: true, run: () => seek(state.wanted + 10) },
  start: { keys: ["Home"], title: "First frame", run: () => seek(0) },
  end: { keys: ["End"], title: "Last frame", run: () => seek(lastFrame()) },
  previousKeyframe: { keys: ["Shift+K"], title: "Previous keyframe", when: hasTargets, run: () => goToKeyframe(-1) },
  nextKeyframe: { keys: ["K"], title: "Next keyframe", when: hasTargets, run: () => goToKeyframe(1) },
  previousDoubt: { keys: ["Shift+D"], title: "Previous doubtful span", when: hasTargets, run: () => goToDoubt(-1) },
  nextDoubt: { keys: ["D"], title: "Next doubtful span", when: hasTargets, run: () => goToDoubt(1) },
  previousTarget: { keys: ["↑"], title: "Select the target above", when: hasTargets, run: () => selectNeighbour(-1) },
  nextTarget: { keys: ["↓"], title: "Select the target below", when: hasTargets, run: () => selectNeighbour(1) },
  newTarget: { keys: ["N"], title: "Draw a new target", run: () => change({ adding: !state.adding, tool: null, sketch: null }) },
  cancel: { keys: ["Escape"], title: "Cancel drawing or marking", run: cancel },
  closeZone: { keys: ["Enter"], title: "Finish a zone’s corners", when: () => state.tool === "polygon" && state.sketch, run: finishSketch },
  confirm: {
    keys: ["R"],
    title: "Keep this box as a keyframe",
    when: () => row()?.kind === Kind.present,
    run: () => place(state.selected, state.wanted, row().box),
  },
  absent: {
    keys: ["A"],
    title: "Start or end an absent stretch",
    label: () => (state.marking ? "End absence here" : "Absent from here"),
    when: hasTargets,
    run: markAbsent,
  },
  removeKeyframe: {
    keys: ["Delete", "Backspace"],
    title: "Remove this keyframe or absence",
    label: () => (row()?.absent ? "Remove absence" : "Remove keyframe"),
    when: () => row()?.absent || row()?.kind === Kind.keyframe,
    run: () => remove("remove", { id: state.selected, frame: state.wanted }),
  },
  undo: {
    keys: ["Ctrl+Z"],
    title: "Undo",
    tooltip: () => nextStep("undo") && `Undo: ${nextStep("undo")}`,
    when: () => nextStep("undo") || state.marking || state.sending || state.sketch,
    run: () => (state.sketch ? cancelDrag() : state.marking ? cancelStretch() : takeStep("undo")),
  },
  redo: {
    keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
    title: "Redo",
    tooltip: () => nextStep("redo") && `Redo: ${nextStep("redo")}`,
    when: () => nextStep("redo"),
    run: () => takeStep("redo"),
  },
  zoomIn: { keys: ["+", "="], title: "Zoom in", repeats: true, run: () => zoomOnTarget(1.5) },
  zoomOut: { keys: ["-"], title: "Zoom out", repeats: true, when: view.isZoomed, run: () => zoomOnTarget(1 / 1.5) },
  play: { keys: ["Space"], title: "Play or pause", run: () => (state.playing ? pause() : play()) },
  fit: { keys: ["0"], title: "Show the whole picture", run: () => view.zoomBy(0) },
  outlines: {
    keys: ["O"],
    title: "Turn outlines on or off",
    tooltip: outlinesTooltip,
    when: () => state.server.masks_optional,
    run: () => act("choose", { masks: !state.server.masks }),
  },
  import: { keys: ["I"], title: "Import boxes from CVAT, MOTChallenge or Label Studio", run: () => $("import-file").click() },
  measure: { keys: ["M"], title: "Measure speed, distance and time in zones", run: () => togglePanel("measure") },
  render: { keys: ["V"], title: "Make a video that marks, hides or follows", run: () => togglePanel("render") },
  export: { keys: ["E"], title: "Export", when: hasTargets, run: openExport },
  help: { keys: ["?"], title: "Help", run: () => openDialog("help") },
  stop: { keys: [], title: "Stop tracking", when: () => trackingIs("running"), run: () => act("stop") },
  resume: { keys: [], title: "Go on tracking", when: () => trackingIs("stopped", "failed"), run: () => act("resume") },
};

const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const isAllowed = (command) => state.connected && Boolean(state.server) && (!command.when || Boolean(command.when()));

function keyName(event) {
  const typedSign = /^[^a-z ]$/i.test(event.key); // Shift may be part of typing it
  const name = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey && !typedSign ? "Shift+" : ""}${name}`;
}

/** Whether the key belongs to the field that has the focus. An empty name lets through keys that type nothing. */
function isForField({ target, key, isComposing, ctrlKey, metaKey }) {
  if (!target.matches(".name") || target.value || isComposing) return target.matches("input, select, video");
  return !(ctrlKey || metaKey || /^( |Arrow.*|Home|End)$/.test(key));
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || !event.key || isForField(event) || document.querySelector("dialog[open]")) return;
  if ([" ", "Enter"].includes(event.key) && event.target.matches("button, a")) return;
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(keyName(event)));
  if (!command) return;
  event.preventDefault();
  if (event.target.matches(".name")) event.target.blur();
  if (isAllowed(command) && (command.repeats || !event.repeat)) command.run();
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, dialog label, dialog a");
  if (!control || !event.detail) return;
  if (control.matches("button")) control.blur(); // so that Space goes on meaning "play"
  // The second click of a double click would land on whatever the first has put in its place.
  const name = control.dataset.command;
  if (event.detail > 1 && !(COMMANDS[name]?.repeats || name === "undo" || name === "redo")) {
    event.stopPropagation();
    event.preventDefault();
  }
}, true);

const buttons = [...document.querySelectorAll("[data-command]")];
for (const button of buttons) {
  const { keys: [key], run } = COMMANDS[button.dataset.command];
  button.addEventListener("click", run);
  if (/^[ADNR]$/.test(key)) button.append(element("kbd", { ariaHidden: "true" }, key));
}
for (const { keys: [key], title } of Object.values(COMMANDS)) {
  if (key) $("keys").append(element("dt", {}, element("kbd", {}, key)), element("dd", {}, title));
}

onChange(() => {
  for (const button of buttons) {
    const name = button.dataset.command;
    const { keys: [key], title, tooltip, label } = COMMANDS[name];
    button.disabled = !isAllowed(COMMANDS[name]);
    button.title = (tooltip?.() ?? title) + (key ? ` (${key})` : "");
    if (label) setText(button.firstChild, label());
    if (name === "absent") button.ariaPressed = String(Boolean(state.marking));
    if (name === "stop" || name === "resume") button.hidden = button.disabled;
    if (name === "outlines") button.ariaPressed = String(state.server.masks);
    if (name === "measure" || name === "render") button.ariaPressed = String(state.panel === name);
    if (name === "newTarget") button.ariaPressed = String(state.adding);
  }
});
