// The text tags on the picture, placed so that none covers another.

import { $, clamp } from "./dom.js";

const HEIGHT = 18;
const PADDING = 5;
const GAP = 5; // between a tag and its box

const overlap = (a, b) => [0, 1].every((axis) => a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2]);

/** Draws tags on `context`. Those drawn first get the best places; one with no room is left out. */
export function tagPainter(context) {
  const { clientWidth, clientHeight } = $("stage");
  const taken = [];

  /** `corners(width)` lists the places for its top-left corner. Returns whether one was free. */
  function draw(text, color, corners) {
    const width = context.measureText(text).width + 2 * PADDING;
    const free = corners(width)
      .map(([x, y]) => [clamp(x, 0, clientWidth - width), clamp(y, 0, clientHeight - HEIGHT), width, HEIGHT])
      .find((place) => !taken.some((other) => overlap(place, other)));
    if (!free) return false;
    taken.push(free);
    context.fillStyle = color;
    context.fillRect(...free);
    context.fillStyle = "#000";
    context.fillText(text, free[0] + PADDING, free[1] + 13);
    return true;
  }

  return {
    /** The first of `texts` that has room above or below the box. */
    beside([x, y, width, height], texts, color) {
      const tops = [y - HEIGHT - GAP, y + height + GAP];
      const corners = (tagWidth) => [x - 1, x + width + 1 - tagWidth].flatMap((left) => tops.map((top) => [left, top]));
      texts.some((text) => draw(text, color, corners));
    },
    /** In a column that starts at the point. */
    listed([left, top], text, color) {
      draw(text, color, () => Array.from({ length: 8 }, (_, line) => [left, top + line * (HEIGHT + 4)]));
    },
  };
}
