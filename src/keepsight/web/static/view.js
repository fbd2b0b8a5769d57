// Zoom and pan: the map between the video's pixels and the stage's.

import { $, clamp } from "./dom.js";
import { change, state } from "./state.js";

const LARGEST_SCALE = 40; // stage pixels per video pixel
const MARGIN = 8; // keeps the handles of a box at the picture's edge within reach

let zoom = 1; // 1 fits the stage
let pannedCenter = [0, 0];

const stageSize = () => [$("stage").clientWidth, $("stage").clientHeight];
const fittingScale = () => Math.min(...stageSize().map((side, axis) => (side - 2 * MARGIN) / videoSize()[axis]));

export const videoSize = () => [state.video.width, state.video.height];
export const scale = () => zoom * fittingScale();
export const isZoomed = () => zoom > 1;

/** The video point at the middle of the stage. */
const center = () => (isZoomed() ? pannedCenter : videoSize().map((side) => side / 2));

export const toVideo = (point) => center().map((c, axis) => c + (point[axis] - stageSize()[axis] / 2) / scale());
export const toStage = (point) => center().map((c, axis) => (point[axis] - c) * scale() + stageSize()[axis] / 2);
export const boxOnStage = ([x, y, width, height]) => [...toStage([x, y]), width * scale(), height * scale()];

/** Moves the picture by stage pixels, but no edge of it beyond the middle of the stage. */
export function panBy(shift) {
  pannedCenter = center().map((c, axis) => clamp(c - shift[axis] / scale(), Math.min(c, 0), Math.max(c, videoSize()[axis])));
  change();
}

/** Zooms, and keeps in its place the point of the picture that is nearest to the stage point `anchor`. */
export function zoomBy(factor, anchor = stageSize().map((side) => side / 2)) {
  const held = toVideo(anchor).map((value, axis) => clamp(value, 0, videoSize()[axis]));
  const place = toStage(held);
  const wanted = Math.min(zoom * factor, LARGEST_SCALE / fittingScale());
  zoom = wanted < 1.01 && factor < 1 ? 1 : Math.max(wanted, 1);
  pannedCenter = held.map((value, axis) => value - (place[axis] - stageSize()[axis] / 2) / scale());
  change();
}

/** Pans as little as brings the middle of `box` well inside the stage. */
export function reveal([x, y, width, height]) {
  const point = toStage([x + width / 2, y + height / 2]);
  panBy(stageSize().map((side, axis) => clamp(point[axis], 0.15 * side, 0.85 * side) - point[axis]));
}
