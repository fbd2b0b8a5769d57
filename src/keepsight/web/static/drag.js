// What a drag on the picture makes of a box. Boxes are in video pixels, and `scale` is stage pixels per video pixel.

import { clamp } from "./dom.js";

const REACH_INSIDE = 7; // stage pixels from an edge within which it is grabbed
const REACH_OUTSIDE = 4; // no farther than its handles are drawn, since a redraw often starts just outside
const LEAST_KEPT = 0.3; // of a side: a corner dragged farther across the box draws a new one
const LEAST_ALONG = 20; // stage pixels along an edge, from which a drag may be drawing a new box
const LEAST_INSIDE = 2; // video pixels of a moved box that stay in the picture

/** Which edges of `box` the video point holds, per axis: -1, 1 or 0 for neither. Null if it is off the box. */
export function gripOn(box, point, scale) {
  const grip = point.map((value, axis) => {
    const [offset, side] = [(value - box[axis]) * scale, box[axis + 2] * scale];
    const inward = Math.min(REACH_INSIDE, side / 4); // leaves a small box a middle to move it by
    if (offset < -REACH_OUTSIDE || offset > side + REACH_OUTSIDE) return null;
    return offset < inward ? -1 : offset > side - inward ? 1 : 0;
  });
  return grip.includes(null) ? null : grip;
}

/** Whether the drag draws a new box. One that grips an edge does so once it runs across or along the box. */
export function isDrawing({ from, box, grip }, to, scale) {
  if (!grip) return true;
  if (!grip[0] && !grip[1]) return false;
  const shift = to.map((value, axis) => value - from[axis]);
  const crosses = (axis) => -grip[axis] * shift[axis] > (1 - LEAST_KEPT) * box[axis + 2];
  const runsAlong = (axis) => Math.abs(shift[axis]) > Math.max(LEAST_ALONG / scale, 0.4 * box[axis + 2]);
  return grip[0] && grip[1] ? [0, 1].some(crosses) : runsAlong(grip.indexOf(0));
}

/** The box that the drag makes with the pointer at `to`, in a picture of `size`. */
export function draggedBox(drag, to, scale, size) {
  const { from, box, grip } = drag;
  const drawing = isDrawing(drag, to, scale);
  const [[left, right], [top, bottom]] = size.map((limit, axis) => {
    const inside = (value) => clamp(value, 0, limit);
    if (drawing) return [inside(from[axis]), inside(to[axis])];
    const [low, high, shift] = [box[axis], box[axis] + box[axis + 2], to[axis] - from[axis]];
    if (grip[0] || grip[1]) return [grip[axis] < 0 ? inside(low + shift) : low, grip[axis] > 0 ? inside(high + shift) : high];
    const moved = clamp(shift, LEAST_INSIDE - high, limit - LEAST_INSIDE - low);
    return [low + moved, high + moved];
  });
  return [Math.min(left, right), Math.min(top, bottom), Math.abs(right - left), Math.abs(bottom - top)];
}
