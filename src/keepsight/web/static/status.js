// The words and small controls around the picture, above all the line that says what to do next.

import { $, clockText, counted, element, setText } from "./dom.js";
import { seek } from "./player.js";
import { act } from "./server.js";
import { Kind, lastFrame, nameOf, onChange, rowOf, selectedTarget, state } from "./state.js";
import * as view from "./view.js";

const doubts = () => [...state.targets.values()].reduce((sum, { doubtful }) => sum + doubtful.length, 0);

function problem() {
  if (!state.connected) return "keepsight has stopped. Your keyframes are saved: run “keepsight ui” again and open the new link.";
  if (state.server.file.error) return `The keyframe file was changed, and edits must wait until it is mended: ${state.server.file.error}`;
  return state.server.tracking.error && `Tracking failed: ${state.server.tracking.error}`;
}

function advice() {
  const target = selectedTarget();
  if (!target) return "Drag a box around the object to follow. Any frame will do; scroll to zoom in on a small one.";
  if (state.adding) return "Drag a box around the new target. Escape cancels.";
  if (state.playing) return "Press Space to pause where a box goes wrong.";
  const name = nameOf(target);
  const { kind, absent } = rowOf(target);
  if (absent) return `“${name}” is marked absent. If it can be seen again on some frame, drag a box around it there.`;
  return {
    [Kind.untracked]: `“${name}” is not tracked on this frame yet.`,
    [Kind.present]: `If the box is off, drag it or its edges. If “${name}” cannot be seen here, mark it absent.`,
    [Kind.lost]: `“${name}” is lost here. If you can see it, drag a box around it.`,
    [Kind.keyframe]: `This frame is a keyframe of “${name}”. Press Space to play${doubts() ? ", or D to check the next doubtful span" : ""}.`,
  }[kind];
}

function trackingText({ state: stage, done, total }) {
  if (!state.targets.size) return "No targets yet.";
  const percent = `${(Math.floor((1000 * done) / Math.max(total, 1)) / 10).toFixed(total > 2000 ? 1 : 0)}%`;
  if (stage === "running") return `Tracking… ${percent}`;
  if (stage !== "done") return `Stopped at ${percent}.`;
  return doubts() ? `Tracked, with ${counted(doubts(), "doubtful span")} to check.` : "Tracked, with no doubtful span.";
}

let shownTracker;

function paint() {
  const { tracking, tracker, file } = state.server;
  setText($("hint"), problem() || advice());
  $("hint").classList.toggle("error", Boolean(problem()));
  setText($("saved"), `${file.exists ? "Saved in" : "Your work will be saved in"} ${file.name}`);
  $("saved").title = file.path;
  if (shownTracker !== tracker) $("tracker").value = shownTracker = tracker;
  setText($("zoom-level"), view.isZoomed() ? `${Math.round(100 * view.scale())}%` : "Fit");
  $("play").classList.toggle("on", state.playing);
  $("play").ariaLabel = state.playing ? "Pause" : "Play";
  if (document.activeElement !== $("frame")) $("frame").value = state.frame;
  setText($("time"), `of ${lastFrame()}  ·  ${clockText(state.video.times[state.frame])}`);
  setText($("status"), trackingText(tracking) + (state.server.export.running ? " Exporting…" : ""));
  Object.assign($("progress"), { hidden: tracking.state === "done", max: tracking.total || 1, value: tracking.done });
}

export function setUpStatus({ name, trackers }) {
  document.title = `${name} – keepsight`;
  $("video-name").textContent = name;
  $("frame").max = lastFrame();
  $("frame").addEventListener("focus", () => $("frame").select());
  $("frame").addEventListener("change", () => seek($("frame").value === "" ? state.frame : $("frame").valueAsNumber));
  $("frame").addEventListener("keydown", ({ key }) => key === "Enter" && $("frame").blur());
  $("tracker").append(...trackers.map((tracker) => element("option", {}, tracker)));
  $("tracker").addEventListener("change", async () => {
    $("tracker").blur();
    await act("choose", { tracker: $("tracker").value });
    $("tracker").value = state.server.tracker;
  });
  onChange(paint);
}
