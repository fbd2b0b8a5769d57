// The scale's line, the origin and the zones on the picture: drawing them, dragging their points, and undoing that.

import { $, clamp } from "./dom.js";
import { saveSettings, settings } from "./settings.js";
import { distance, pointsOf, splitZone, textOf, withPointAt } from "./shapes.js";
import { change, onChange, state } from "./state.js";
import { hideToast, toast } from "./toast.js";
import * as view from "./view.js";

const REACH = 9; // stage pixels from a point within which it is grabbed
const LEAST_SIZE = 5; // stage pixels; anything smaller is a slip

export const TOOL_ADVICE = {
  line: "Drag along something whose length you know, at the same distance from the camera as the target.",
  point: "Click the point from which positions are counted.",
  rect: "Drag a rectangle over the zone.",
  circle: "Drag from the zone’s centre to its edge.",
  polygon: "Click each corner of the zone. Click the first one again, or press Enter, to finish.",
};

/** Each has a `shape` and `points`. Its `key` is "line", "origin", or a zone's place in the list. */
export function marks() {
  if (state.panel !== "measure") return [];
  const { line, length, unit, origin, zones } = settings();
  const mark = (key, name, shape, text) => ({ key, name, shape, points: pointsOf(shape, text) });
  return [
    ...zones.map(([name, text], place) => mark(place, name, ...splitZone(text))),
    mark("line", length ? `${length} ${unit}` : "How long?", "line", line),
    mark("origin", "", "point", origin),
  ].filter(({ key, points }) => points && key !== state.sketch?.key);
}

// The latest changes to marks come before the keyframes' own history, until a keyframe is edited.
let history = { undo: [], redo: [], after: undefined };

export const markStep = (direction) => history[direction].at(-1)?.description;

export function stepMarks(direction) {
  const { description, values } = history[direction].pop();
  history[direction === "undo" ? "redo" : "undo"].push({ description, values: current(values) });
  saveSettings(values);
  toast(`${direction === "undo" ? "Undone" : "Redone"}: ${description}.`);
}

const current = (values) => Object.fromEntries(Object.keys(values).map((name) => [name, settings()[name]]));

export function changeMarks(description, values) {
  history.undo.push({ description, values: current(values) });
  history.redo = [];
  saveSettings(values);
}

function unusedName(zones) {
  let number = zones.length + 1;
  while (zones.some(([name]) => name === `Zone ${number}`)) number++;
  return `Zone ${number}`;
}

function save({ key, shape, points }) {
  const { zones } = settings();
  const text = textOf(shape, points);
  if (typeof key === "string") return changeMarks(`set the ${key === "line" ? "scale" : key}`, { [key]: text });
  const name = zones[key]?.[0] ?? unusedName(zones);
  changeMarks(`drew “${name}”`, { zones: zones.toSpliced(key, 1, [name, `${shape}:${text}`]) });
}

function isTooSmall({ shape, points }) {
  const sides = [0, 1].map((axis) => Math.abs(points[0][axis] - points.at(-1)[axis]) * view.scale());
  return shape === "rect" ? Math.min(...sides) < LEAST_SIZE : ["line", "circle"].includes(shape) && Math.hypot(...sides) < LEAST_SIZE;
}

/** Saves the sketch. After a new line or zone, the user goes on to type its length or name. */
export function finishSketch() {
  const { sketch, tool } = state;
  if (sketch.shape === "polygon" && sketch.points.length < 3) return toast("A zone needs three corners at least.");
  change({ sketch: null });
  if (isTooSmall(sketch)) return toast("That is too small, so nothing was changed. Drag, with the button held down.");
  save(sketch);
  change({ tool: null });
  if (tool) $("measure").dispatchEvent(new CustomEvent("drawn", { detail: sketch.key }));
}

export function chooseTool(tool) {
  hideToast();
  change({ tool: state.tool === tool ? null : tool, sketch: null, adding: false });
}

const inPicture = (point) => view.toVideo(point).map((value, axis) => clamp(value, 0, view.videoSize()[axis]));
const isNear = (point, stagePoint) => distance(view.toStage(point), stagePoint) <= REACH;

function pointAt(stagePoint) {
  for (const mark of marks().toReversed()) {
    const place = mark.points.findIndex((point) => isNear(point, stagePoint));
    if (place >= 0) return { mark, place };
  }
  return null;
}

export const markCursor = (stagePoint) => (state.tool ? "crosshair" : pointAt(stagePoint) && "grab");

/** What a press on the stage does to the marks: { move(stagePoint), end() }, or null if it is not meant for them. */
export function pressMark(stagePoint) {
  const held = state.tool ? startSketch(stagePoint) : !state.adding && pointAt(stagePoint);
  if (!held) return null;
  const { mark, place, goesOn } = held;
  change({ sketch: mark });
  return {
    move: (to) => change({ sketch: { ...mark, points: withPointAt(mark.shape, mark.points, place, inPicture(to)) } }),
    end: () => (goesOn ? null : state.tool || state.sketch !== mark ? finishSketch() : change({ sketch: null })),
  };
}

function startSketch(stagePoint) {
  const [shape, point] = [state.tool, inPicture(stagePoint)];
  const key = { line: "line", point: "origin" }[shape] ?? settings().zones.length;
  if (shape !== "polygon") {
    const points = shape === "point" ? [point] : [point, point];
    return { mark: { key, shape, points }, place: points.length - 1 };
  }
  const corners = state.sketch?.points ?? [];
  const closed = corners.length > 2 ? [0, corners.length - 1].find((place) => isNear(corners[place], stagePoint)) : undefined;
  if (closed !== undefined) return { mark: state.sketch, place: closed };
  return { mark: { key, shape, points: [...corners, point] }, place: corners.length, goesOn: true };
}

onChange(() => {
  const after = [state.panel, state.server.undo, state.server.redo].join();
  if (after !== history.after) history = { undo: [], redo: [], after };
});
