// The pointer on the picture: draws, moves and resizes the selected target's box, selects, pans and zooms.
// While measuring, marks.js has the first claim on it.

import { $, wheelFactor } from "./dom.js";
import { draggedBox, gripOn, isDrawing } from "./drag.js";
import { place, redraw } from "./edits.js";
import { markCursor, pressMark } from "./marks.js";
import { nameNewTarget, takeBackLoneN } from "./names.js";
import { seek } from "./player.js";
import { change, rowOf, state } from "./state.js";
import { hideToast, toast } from "./toast.js";
import * as view from "./view.js";

const LEAST_DRAG = 3; // stage pixels; a shorter drag is a click
const LEAST_SIDE = 5; // stage pixels; a thinner box is a slip

const stage = $("stage");
const pointOf = (event) => [event.offsetX, event.offsetY];
let drag = null;

/** The boxes under the stage point, smallest first, each with the edges that the point holds. */
function boxesAt(point) {
  if (state.adding) return [];
  const area = ({ box }) => box[2] * box[3];
  return [...state.targets.values()]
    .map((target) => ({ id: target.id, ...rowOf(target) }))
    .filter((row) => row.present)
    .map(({ id, box }) => ({ id, box, grip: gripOn(box, view.toVideo(point), view.scale()) }))
    .filter(({ grip }) => grip)
    .sort((a, b) => area(a) - area(b));
}

const isSelected = ({ id }) => id === state.selected;

function cursorAt(point) {
  const boxes = boxesAt(point);
  const grip = boxes.find(isSelected)?.grip;
  if (!grip) return boxes.length ? "pointer" : "crosshair";
  const compass = ["n", "", "s"][grip[1] + 1] + ["w", "", "e"][grip[0] + 1];
  return compass ? `${compass}-resize` : "move";
}

export function cancelDrag() {
  drag = null;
  change({ draft: null, sketch: null });
}

function finishDrag({ draft: { id, frame, box }, drawing, box: before }) {
  const isThin = (axis) => box[axis] < Math.max(1, LEAST_SIDE / view.scale());
  const hasShrunk = (axis) => drawing || box[axis] < before[axis] - 0.01;
  if ([2, 3].some((axis) => isThin(axis) && hasShrunk(axis))) {
    cancelDrag();
    toast("That box is too thin, so nothing was changed. Scroll to zoom in on a small object.");
  } else if (id === null) nameNewTarget(place(null, frame, box));
  else if (drawing && state.targets.has(id)) redraw(state.targets.get(id), frame, box);
  else place(id, frame, box);
}

stage.addEventListener("pointerdown", (event) => {
  if (!state.picture) return;
  if (takeBackLoneN()) change({ adding: true });
  document.activeElement.blur();
  stage.setPointerCapture(event.pointerId);
  const point = pointOf(event);
  if (event.button !== 0 || event.shiftKey) {
    drag = { panning: true, point };
    stage.style.cursor = "grabbing";
    return;
  }
  if (state.standIn) return; // nothing may be placed by the picture of another frame
  const mark = pressMark(point);
  if (mark) {
    drag = { mark, point };
    return;
  }
  seek(state.frame); // a box belongs to the picture that it is drawn on
  const held = boxesAt(point).find(isSelected) ?? { id: state.adding ? null : state.selected };
  drag = { ...held, point, from: view.toVideo(point), frame: state.frame };
});

stage.addEventListener("pointermove", (event) => {
  const point = pointOf(event);
  if (!drag) {
    if (state.picture) stage.style.cursor = event.shiftKey ? "grab" : state.standIn ? "progress" : (markCursor(point) ?? cursorAt(point));
    return;
  }
  const shift = point.map((value, axis) => value - drag.point[axis]);
  if (drag.panning) {
    view.panBy(shift);
    drag.point = point;
  } else if (drag.mark) {
    drag.moved ||= Math.hypot(...shift) >= LEAST_DRAG;
    if (drag.moved) drag.mark.move(point);
  } else if (drag.draft || Math.hypot(...shift) >= LEAST_DRAG) {
    const to = view.toVideo(point);
    drag.drawing = isDrawing(drag, to, view.scale());
    drag.draft = { id: drag.id, frame: drag.frame, box: draggedBox(drag, to, view.scale(), view.videoSize()) };
    hideToast();
    change({ draft: drag.draft });
  }
});

stage.addEventListener("pointerup", () => {
  const ended = drag;
  drag = null;
  if (ended?.mark) ended.mark.end();
  else if (ended?.draft) finishDrag(ended);
  else if (ended && !ended.panning) change({ selected: boxesAt(ended.point)[0]?.id ?? state.selected });
});

stage.addEventListener("pointercancel", cancelDrag);
stage.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (state.picture) view.zoomBy(wheelFactor(event), pointOf(event));
}, { passive: false });
new ResizeObserver(() => change()).observe(stage);
