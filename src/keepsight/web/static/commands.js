// Everything that a button or a key does. The tooltips and the help's list of keys come from this table.

import { $, counted, element, hideToast, toast } from "./dom.js";
import { pause, play, seek } from "./player.js";
import { act } from "./server.js";
import { cancelDrag, place } from "./stage.js";
import { Kind, change, lastFrame, onChange, rowOf, selectedTarget, state } from "./state.js";
import * as view from "./view.js";

const row = () => selectedTarget() && rowOf(selectedTarget());
const here = () => ({ id: state.selected, frame: state.frame });
const hasTargets = () => state.targets.size > 0;
const trackingIs = (...names) => names.includes(state.server.tracking.state);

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

function edit(name, fields) {
  pause();
  hideToast();
  return act(name, fields);
}

function cancel() {
  cancelDrag();
  hideToast();
  change({ adding: false });
}

// The first of `keys` is the one shown. A command with `repeats` acts again while its key is held.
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
  newTarget: { keys: ["N"], title: "Draw a new target", run: () => change({ adding: !state.adding }) },
  cancel: { keys: ["Escape"], title: "Cancel drawing", run: cancel },
  confirm: {
    keys: ["R"],
    title: "Keep this box as a keyframe",
    when: () => row()?.kind === Kind.present,
    run: () => place(state.selected, state.frame, row().box),
  },
  absent: {
    keys: ["A"],
    title: "Mark the target absent here",
    when: () => row() && row().kind !== Kind.absent,
    run: () => edit("place", { ...here(), box: null }),
  },
  removeKeyframe: {
    keys: ["Delete", "Backspace"],
    title: "Remove this keyframe",
    when: () => row()?.given,
    run: () => edit("remove", here()),
  },
  undo: { keys: ["Ctrl+Z"], title: "Undo", when: () => state.server.can_undo, run: () => edit("undo") },
  redo: { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], title: "Redo", when: () => state.server.can_redo, run: () => edit("redo") },
  zoomIn: { keys: ["+", "="], title: "Zoom in", repeats: true, run: () => zoomOnTarget(1.5) },
  zoomOut: { keys: ["-"], title: "Zoom out", repeats: true, when: view.isZoomed, run: () => zoomOnTarget(1 / 1.5) },
  play: { keys: ["Space"], title: "Play or pause", run: () => (state.playing ? pause() : play()) },
  fit: { keys: ["0"], title: "Show the whole picture", run: () => view.zoomBy(0) },
  export: { keys: ["E"], title: "Export", when: hasTargets, run: () => $("export").showModal() },
  help: { keys: ["?"], title: "Help", run: () => $("help").showModal() },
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

document.addEventListener("keydown", (event) => {
  if (event.altKey || !event.key || event.target.matches("input, select") || document.querySelector("dialog[open]")) return;
  if (event.key === " " && event.target.matches("button")) return;
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(keyName(event)));
  if (!command) return;
  event.preventDefault();
  if (isAllowed(command) && (command.repeats || !event.repeat)) command.run();
});

// A clicked button gives up the focus, so that Space goes on meaning "play".
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur(), true);

const buttons = [...document.querySelectorAll("[data-command]")];
for (const button of buttons) {
  const { keys: [key], title, run } = COMMANDS[button.dataset.command];
  button.title = key ? `${title} (${key})` : title;
  button.addEventListener("click", run);
  if (/^[ADNR]$/.test(key)) button.append(element("kbd", { ariaHidden: "true" }, key));
}
for (const { keys: [key], title } of Object.values(COMMANDS)) {
  if (key) $("keys").append(element("dt", {}, element("kbd", {}, key)), element("dd", {}, title));
}

onChange(() => {
  for (const button of buttons) {
    const name = button.dataset.command;
    button.disabled = !isAllowed(COMMANDS[name]);
    if (name === "stop" || name === "resume") button.hidden = button.disabled;
    if (name === "newTarget") button.ariaPressed = String(state.adding);
  }
});
