// Zoom and pan: the map between the video's pixels and the stage's.

import { $, clamp } from "./dom.js";
import { change, state } from "./state.js";

const LARGEST_SCALE = 40; // stage pixels per video pixel
const MARGIN = 8; // keeps the handles of a box at the picture's edge within reach

let zoom = 1; // 1 fits the stage
let center = [0, 0]; // the video point at the middle of the stage

const stageSize = () => [$("stage").clientWidth, $("stage").clientHeight];
const videoSize = () => [state.video.width, state.video.height];
const fittingScale = () => Math.min(...stageSize().map((side, axis) => (side - 2 * MARGIN) / videoSize()[axis]));

export const scale = () => zoom * fittingScale();
export const isZoomed = () => zoom > 1;

/** The centre, moved as little as keeps the picture on the stage. */
function heldCenter() {
  return videoSize().map((side, axis) => {
    const reach = Math.min((stageSize()[axis] / 2 - MARGIN) / scale(), side / 2);
    return clamp(center[axis], reach, side - reach);
  });
}

export const toVideo = (point) => heldCenter().map((c, axis) => c + (point[axis] - stageSize()[axis] / 2) / scale());
const toStage = (point) => heldCenter().map((c, axis) => (point[axis] - c) * scale() + stageSize()[axis] / 2);
export const boxOnStage = ([x, y, width, height]) => [...toStage([x, y]), width * scale(), height * scale()];

export function panBy(shift) {
  center = heldCenter().map((c, axis) => c - shift[axis] / scale());
  change();
}

/** Zooms, and keeps what is at the stage point `anchor` in its place. */
export function zoomBy(factor, anchor = stageSize().map((side) => side / 2)) {
  const held = toVideo(anchor);
  zoom = clamp(zoom * factor, 1, Math.max(1, LARGEST_SCALE / fittingScale()));
  center = held.map((value, axis) => value - (anchor[axis] - stageSize()[axis] / 2) / scale());
  change();
}

/** Pans as little as brings the middle of `box` well inside the stage. */
export function reveal([x, y, width, height]) {
  const point = toStage([x + width / 2, y + height / 2]);
  panBy(stageSize().map((side, axis) => clamp(point[axis], 0.15 * side, 0.85 * side) - point[axis]));
}
