// The words and small controls around the picture, above all the line that says what to do next.

import { $, clockText, counted, element, framesText, setText } from "./dom.js";
import { VERBS } from "./jobs.js";
import { TOOL_ADVICE } from "./marks.js";
import { seek } from "./player.js";
import { act } from "./server.js";
import { Kind, absenceAt, change, lastFrame, markedStretch, nameOf, onChange, rowOf, selectedTarget, state } from "./state.js";
import { hideToast, toast } from "./toast.js";
import * as view from "./view.js";

const doubts = () => [...state.targets.values()].reduce((sum, { doubtful }) => sum + doubtful.length, 0);

function problem() {
  if (!state.connected) return "keepsight has stopped. Your keyframes are saved: run “keepsight ui” again and open the new link.";
  if (state.server.file.error) return `The keyframe file was changed, and edits must wait until it is mended. ${state.server.file.error}`;
  return state.server.tracking.error && `The tracking failed. ${state.server.tracking.error}`;
}

function markingAdvice({ id, waiting }) {
  const start = `Marking “${nameOf(state.targets.get(id))}” absent on ${framesText(markedStretch())}.`;
  if (!waiting) return `${start} Press A on the last absent frame, or drag a box where it is back. Escape cancels.`;
  const stopped = state.server.tracking.state === "stopped" ? " The tracking is stopped: click Resume." : "";
  return `${start} ${waiting}${stopped} Escape cancels.`;
}

function advice() {
  const target = selectedTarget();
  if (state.standIn) return `Loading frame ${state.wanted}…`;
  if (state.tool) return `${TOOL_ADVICE[state.tool]} Escape cancels.`;
  if (!target) return "Drag a box around the object to follow. Any frame will do; scroll to zoom in on a small one.";
  if (state.adding) return "Drag a box around the new target. Escape cancels.";
  if (state.targets.has(state.marking?.id)) return markingAdvice(state.marking);
  if (document.activeElement.matches(".name")) return "Type a name, or leave it as it is. Press Enter to go on.";
  if (state.playing) return "Press Space to pause where a box goes wrong.";
  const name = nameOf(target);
  const absence = absenceAt(target, state.frame);
  if (absence) return `“${name}” is marked absent on ${framesText(absence)}. If it is back by here, drag a box around it.`;
  const { kind } = rowOf(target);
  return {
    [Kind.untracked]: `“${name}” is not tracked on this frame yet.`,
    [Kind.present]: `If the box is off, drag it or its edges. If “${name}” cannot be seen from here on, press A.`,
    [Kind.lost]: `“${name}” is lost here. If you can see it, drag a box around it. If it is out of sight, press A.`,
    [Kind.keyframe]: `This frame is a keyframe of “${name}”. Press Space to play${doubts() ? ", or D to check the next doubtful span" : ""}.`,
  }[kind];
}

function trackingText({ state: stage, done, total }) {
  if (!state.targets.size) return "No targets yet.";
  if (!state.connected) return "Not connected.";
  const percent = `${(Math.floor((1000 * done) / Math.max(total, 1)) / 10).toFixed(total > 2000 ? 1 : 0)}%`;
  if (stage === "running") return `Tracking… ${percent}`;
  if (stage !== "done") return `Stopped at ${percent}.`;
  return doubts() ? `Tracked, with ${counted(doubts(), "doubtful span")} to check.` : "Tracked, with no doubtful span.";
}

function otherWorkText({ export: job, previews: { done, total }, tracking }) {
  if (job.running) return VERBS[job.kind];
  return done < total && tracking.state !== "running" ? `Preparing quick jumps… ${Math.floor((100 * done) / total)}%` : "";
}

function savedText({ exists, name }) {
  if (state.marking) return "The absent stretch is not saved yet";
  if (state.sending) return "Saving…";
  return `${exists ? "Saved in" : "Your work will be saved in"} ${name}`;
}

let shownChoice;

function paintChoice({ tracker, preset, presets }) {
  $("tracker").disabled = $("preset").disabled = !state.connected;
  if (shownChoice === `${tracker} ${preset}`) return;
  shownChoice = `${tracker} ${preset}`;
  const option = ({ name, downloads }) => element("option", { value: name }, downloads ? `${name} (downloads a network)` : name);
  $("preset").replaceChildren(...presets.map(option));
  $("tracker").value = tracker;
  $("preset").value = preset;
}

async function choose(fields) {
  document.activeElement.blur();
  const reply = await act("choose", fields);
  if (reply?.download) toast(reply.download, { offer: { title: "Download it", run: () => download(fields) }, lasting: true });
  shownChoice = null; // after a refusal, the menus go back
  change();
}

async function download(fields) {
  toast("Downloading the network. Please wait until it has arrived.", { lasting: true });
  if (await act("choose", { ...fields, download: true })) hideToast();
}

let dismissed = "";

/** What is wrong with the video, and what became of the user's own keyframe file. It stays until it is dismissed. */
function warningText({ notice, warnings: { count, first } }) {
  const more = count > first.length ? `The terminal lists ${count - first.length} more.` : "";
  return [...first, more, notice].filter(Boolean).join(" ");
}

function paint() {
  const { tracking, file } = state.server;
  setText($("hint"), problem() || advice());
  $("hint").className = problem() ? "error" : state.marking ? "marking" : "";
  setText($("saved"), savedText(file));
  $("saved").title = file.path;
  paintChoice(state.server);
  setText($("warnings").firstElementChild, warningText(state.server));
  $("warnings").hidden = warningText(state.server) === dismissed;
  setText($("zoom-level"), view.isZoomed() ? `${Math.round(100 * view.scale())}%` : "Fit");
  $("play").classList.toggle("on", state.playing);
  $("play").ariaLabel = state.playing ? "Pause" : "Play";
  if (document.activeElement !== $("frame")) $("frame").value = state.wanted;
  setText($("time"), `of ${lastFrame()}  ·  ${clockText(state.video.times[state.wanted])}`);
  setText($("status"), `${trackingText(tracking)} ${state.connected ? otherWorkText(state.server) : ""}`.trim());
  Object.assign($("progress"), { hidden: tracking.state === "done" || !state.connected, max: tracking.total || 1, value: tracking.done });
}

export function setUpStatus({ name, trackers }) {
  document.title = `${name} – keepsight`;
  $("video-name").textContent = name;
  $("frame").max = lastFrame();
  $("frame").addEventListener("focus", () => $("frame").select());
  $("frame").addEventListener("change", () => seek($("frame").value === "" ? state.frame : $("frame").valueAsNumber));
  $("frame").addEventListener("keydown", ({ key }) => key === "Enter" && $("frame").blur());
  $("tracker").append(...trackers.map((tracker) => element("option", {}, tracker)));
  $("tracker").addEventListener("change", () => choose({ tracker: $("tracker").value }));
  $("preset").addEventListener("change", () => choose({ tracker: $("tracker").value, preset: $("preset").value }));
  $("warnings").lastElementChild.addEventListener("click", () => {
    dismissed = warningText(state.server);
    change();
  });
  onChange(paint);
}
