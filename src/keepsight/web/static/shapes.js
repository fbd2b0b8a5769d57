// The shapes of the scale, the origin and zones: as the text that is saved, and as points that can be dragged.

const pairs = (numbers) => numbers.flatMap((x, place) => (place % 2 ? [] : [[x, numbers[place + 1]]]));
export const distance = ([ax, ay], [bx, by]) => Math.hypot(bx - ax, by - ay);

// `fits` says whether a shape can have that many numbers. Without `points` and `numbers`, they are x and y in turn.
const SHAPES = {
  point: { fits: (count) => count === 2 },
  line: { fits: (count) => count === 4 },
  polygon: { fits: (count) => count >= 6 && count % 2 === 0 },
  rect: {
    fits: (count) => count === 4,
    points: ([x, y, width, height]) => [[x, y], [x + width, y + height]],
    numbers: ([[ax, ay], [bx, by]]) => [Math.min(ax, bx), Math.min(ay, by), Math.abs(bx - ax), Math.abs(by - ay)],
  },
  circle: {
    fits: (count) => count === 3,
    points: ([x, y, radius]) => [[x, y], [x + radius, y]],
    numbers: ([center, rim]) => [...center, distance(center, rim)],
  },
};

/** The points that `text` gives a shape, or null if it gives none, as while it is being typed. */
export function pointsOf(shape, text) {
  const numbers = text.trim().split(/\s*[,;\s]\s*/).map((word) => (word ? Number(word) : NaN));
  if (!Object.hasOwn(SHAPES, shape) || !SHAPES[shape].fits(numbers.length) || !numbers.every(Number.isFinite)) return null;
  return (SHAPES[shape].points ?? pairs)(numbers);
}

export function textOf(shape, points) {
  return (SHAPES[shape].numbers?.(points) ?? points.flat()).map((value) => Math.round(value * 10) / 10).join(",");
}

/** A zone's "rect:1,2,3,4" as its shape and its numbers. */
export function splitZone(text) {
  const [shape, ...rest] = text.split(":");
  return [shape, rest.join(":")];
}

/** The points after the one at `place` is dragged to `to`. A circle's centre takes its rim along. */
export function withPointAt(shape, points, place, to) {
  if (shape !== "circle" || place) return points.with(place, to);
  return [to, [to[0] + distance(...points), to[1]]];
}

export function pathOf(shape, points) {
  const path = new Path2D();
  const [[x, y], [farX, farY] = [x, y]] = points;
  if (shape === "rect") path.rect(x, y, farX - x, farY - y);
  else if (shape === "circle") path.arc(x, y, distance(...points), 0, 2 * Math.PI);
  else for (const point of points) path.lineTo(...point);
  if (shape === "polygon") path.closePath();
  return path;
}
