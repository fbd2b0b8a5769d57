// Draws the scale's line, the origin and the zones on the stage.

import { shortened, strokeClearly, theme } from "./dom.js";
import { marks } from "./marks.js";
import { pathOf } from "./shapes.js";
import { state } from "./state.js";
import * as view from "./view.js";

const AXIS = 44; // stage pixels
const POINT_RADIUS = 4;

function drawAxes(context, tags, [x, y], color) {
  strokeClearly(context, new Path2D(`M${x} ${y}h${AXIS}m-6 -5l6 5l-6 5M${x} ${y}v${-AXIS}m-5 6l5 -6l5 6`), color);
  tags.listed([x + AXIS + 4, y - 9], "x", color);
  tags.listed([x - 8, y - AXIS - 22], "y", color);
}

export function drawMarks(context, tags) {
  for (const { key, name, shape, points } of [...marks(), state.sketch].filter(Boolean)) {
    const [color, onStage] = [typeof key === "string" ? theme("doubtful") : "#fff", points.map(view.toStage)];
    const path = pathOf(shape, onStage);
    context.fillStyle = "#ffffff1f";
    if (typeof key === "number") context.fill(path);
    if (shape === "point") drawAxes(context, tags, onStage[0], color);
    else strokeClearly(context, path, color, shape === "line" ? 2 : 1.5);
    for (const point of onStage) strokeClearly(context, pathOf("circle", [point, [point[0] + POINT_RADIUS, point[1]]]), color, 1.5);
    const middle = [0, 1].map((axis) => onStage.reduce((sum, point) => sum + point[axis], 0) / onStage.length);
    const [[x, y], text] = [shape === "circle" ? onStage[0] : middle, shortened(name ?? "")];
    if (text) tags.listed([shape === "line" ? x + 8 : x - context.measureText(text).width / 2 - 5, y + 8], text, color);
  }
}
