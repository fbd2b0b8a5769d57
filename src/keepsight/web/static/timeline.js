// The ruler and each target's strip. They share one window of frames, which the wheel zooms.

import { $, clamp, clockText, freshContext, theme, wheelFactor } from "./dom.js";
import { frameAt, seek } from "./player.js";
import { COLUMNS, Kind, change, colorOf, lastFrame, markedStretch, onChange, state } from "./state.js";

const FEWEST_FRAMES = 30;
const SNAP = 6; // pixels within which a click lands on a keyframe
const DIAMOND_GAP = 3; // pixels between keyframes that are both drawn
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 18000, 86400];
const TICK_SPACING = 80;

let first = 0;
let share = 1; // of the video that the window shows
let followed = 0;

const total = () => lastFrame() + 1;
const length = () => share * total();
const xOf = (frame, canvas) => ((frame - first) / length()) * canvas.clientWidth;
const frameUnder = (x, canvas) => first + (x / canvas.clientWidth) * length();

function moveWindow(start) {
  first = clamp(start, 0, total() - length());
}

/** Makes `canvas` scrub and zoom; `keyframes()` gives the frames that a click snaps to. */
export function makeScrubber(canvas, keyframes = () => []) {
  const scrub = (event) => seek(Math.floor(frameUnder(event.offsetX, canvas)));
  let pressedAt;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pressedAt = event.offsetX;
    const distance = (frame) => Math.abs(xOf(frame + 0.5, canvas) - event.offsetX);
    const [nearest] = keyframes().filter((frame) => distance(frame) <= SNAP).sort((a, b) => distance(a) - distance(b));
    if (nearest === undefined) scrub(event);
    else seek(nearest);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId) && event.offsetX !== pressedAt) {
      pressedAt = null;
      scrub(event);
    }
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const held = frameUnder(event.offsetX, canvas);
    share = clamp(share / wheelFactor(event), Math.min(1, FEWEST_FRAMES / total()), 1);
    moveWindow(held - ((event.offsetX - event.deltaX) / canvas.clientWidth) * length());
    change();
  }, { passive: false });
}

function drawPlayhead(context, canvas) {
  const x = clamp(xOf(state.wanted + 0.5, canvas), -10, canvas.clientWidth + 10);
  context.fillStyle = "#fff";
  context.fillRect(x - 1, 0, 2, canvas.clientHeight);
  return x;
}

function paintRuler() {
  if (state.wanted !== followed && (state.wanted < first || state.wanted + 1 > first + length())) {
    moveWindow(state.wanted - length() * (state.wanted < first ? 0.8 : 0.2));
  }
  followed = state.wanted;
  const canvas = $("ruler");
  const context = freshContext(canvas);
  const [start, end] = [first, first + length() - 1].map((frame) => state.video.times[Math.floor(frame)]);
  const least = ((end - start) * TICK_SPACING) / canvas.clientWidth;
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? least;
  context.fillStyle = theme("quiet");
  for (let tick = Math.ceil(start / step); tick * step <= end; tick++) {
    const x = xOf(frameAt(tick * step + 1e-4), canvas);
    context.fillRect(x, 14, 1, 18);
    context.fillText(clockText(tick * step, step < 1 ? 1 : 0), x + 5, 26);
  }
  const x = drawPlayhead(context, canvas);
  context.fill(new Path2D(`M${x - 7} 0h14l-7 9z`));
}

/** Per pixel column: the lowest confidence of a present target (else -1), and whether it is ever lost. */
function summary(target, width) {
  const key = [target.revision, width, first, share].join();
  if (target.summary?.key === key) return target.summary;
  const [levels, lost] = [new Float32Array(width).fill(-1), new Uint8Array(width)];
  for (let x = 0; x < width; x++) {
    const [from, to] = [x, x + 1].map((edge) => Math.floor(first + (edge / width) * length()));
    for (let frame = from; frame < Math.max(to, from + 1); frame++) {
      const [confidence, kind] = [target.rows[frame * COLUMNS + 4], target.rows[frame * COLUMNS + 5]];
      if (kind === Kind.untracked || target.rows[frame * COLUMNS + 2] === 0) continue; // an absent row has no box
      if (kind === Kind.lost) lost[x] = 1;
      else if (levels[x] < 0 || confidence < levels[x]) levels[x] = confidence;
    }
  }
  return (target.summary = { key, levels, lost });
}

export function paintStrip(canvas, target) {
  const context = freshContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const { levels, lost } = summary(target, width);
  const [bars, gaps] = [new Path2D(), new Path2D()];
  for (let x = 0; x < width; x++) {
    if (lost[x]) gaps.rect(x, 0, 1, height);
    else if (levels[x] >= 0) bars.rect(x, height, 1, -Math.max(1, levels[x] * (height - 7)));
  }
  context.globalAlpha = 0.6;
  for (const [path, color] of [[bars, colorOf(target.id)], [gaps, theme("lost")]]) {
    context.fillStyle = color;
    context.fill(path);
  }
  const band = ([from, to], tall) => [xOf(from, canvas), 0, Math.max(3, xOf(to + 1, canvas) - xOf(from, canvas)), tall];
  context.fillStyle = theme("absent");
  for (const stretch of target.absent) context.fillRect(...band(stretch, height));
  context.globalAlpha = 1;
  context.fillStyle = theme("doubtful");
  for (const span of target.doubtful) context.fillRect(...band(span, 4));
  if (state.marking?.id === target.id) {
    Object.assign(context, { fillStyle: `${theme("absent")}c0`, strokeStyle: "#fff" });
    context.fillRect(...band(markedStretch(), height));
    context.strokeRect(...band(markedStretch(), height));
  }
  drawPlayhead(context, canvas);
  let drawnAt = -Infinity;
  for (const frame of target.keyframes) {
    const x = xOf(frame + 0.5, canvas);
    if (x < Math.max(drawnAt + DIAMOND_GAP, -7) || x > width + 7) continue; // an import may have one on every frame
    drawnAt = x;
    const absent = target.rows[frame * COLUMNS + 5] === Kind.absent;
    const diamond = new Path2D(`M${x} ${height / 2 - 7}l7 7l-7 7l-7 -7z`);
    Object.assign(context, absent ? { fillStyle: "#000", strokeStyle: "#fff" } : { fillStyle: "#fff", strokeStyle: "#000" });
    context.fill(diamond);
    context.stroke(diamond);
  }
}

makeScrubber($("ruler"));
onChange(paintRuler);
