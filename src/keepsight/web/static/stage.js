// The pointer on the picture: draws, moves and resizes boxes, pans and zooms.

import { $, clamp, hideToast, toast, wheelFactor } from "./dom.js";
import { pause } from "./player.js";
import { act } from "./server.js";
import { change, nameOf, rowOf, selectedTarget, state } from "./state.js";
import * as view from "./view.js";

const REACH = 7; // stage pixels around an edge that grab it
const LEAST_DRAG = 3; // a shorter drag is a click
const LEAST_DRAWN = 5; // a thinner new box is a slip

const stage = $("stage");
const pointOf = (event) => [event.offsetX, event.offsetY];
let drag = null;

/** Which edges of `box` the point holds, per axis: -1, 1 or 0 for neither. Null if it is off the box. */
function gripOn(box, point) {
  const onStage = view.boxOnStage(box);
  const grip = point.map((value, axis) => {
    const [offset, side] = [value - onStage[axis], onStage[axis + 2]];
    const inward = Math.min(REACH, side / 4); // leaves a small box a middle to move it by
    if (offset < -REACH || offset > side + REACH) return null;
    return offset < inward ? -1 : offset > side - inward ? 1 : 0;
  });
  return grip.includes(null) ? null : grip;
}

/** The box under the point: the selected target's, or else the smallest. */
function boxAt(point) {
  if (state.adding) return undefined;
  const rank = ({ id, box }) => (id === state.selected ? 0 : box[2] * box[3]);
  return [...state.targets.values()]
    .map((target) => ({ id: target.id, ...rowOf(target) }))
    .filter((row) => row.present)
    .map(({ id, box }) => ({ id, box, grip: gripOn(box, point) }))
    .filter(({ grip }) => grip)
    .sort((a, b) => rank(a) - rank(b))[0];
}

function cursorFor(grip) {
  if (!grip) return "crosshair";
  const compass = ["n", "", "s"][grip[1] + 1] + ["w", "", "e"][grip[0] + 1];
  return compass ? `${compass}-resize` : "move";
}

/** The box that the drag makes with the pointer at the video point `to`. */
function draggedBox({ from, box, grip }, to) {
  const [[left, right], [top, bottom]] = [state.video.width, state.video.height].map((limit, axis) => {
    const inside = (value) => clamp(value, 0, limit);
    if (!grip) return [inside(from[axis]), inside(to[axis])];
    const [low, high, shift] = [box[axis], box[axis] + box[axis + 2], to[axis] - from[axis]];
    if (!grip[0] && !grip[1]) return [low + shift, high + shift];
    return [grip[axis] < 0 ? inside(low + shift) : low, grip[axis] > 0 ? inside(high + shift) : high];
  });
  return [Math.min(left, right), Math.min(top, bottom), Math.abs(right - left), Math.abs(bottom - top)];
}

/** Makes `box` a keyframe of target `id`, or of a new target if that is null. */
export async function place(id, frame, box) {
  const draft = { id, frame, box: box.map((value) => Math.round(value * 10) / 10) };
  change({ draft });
  const placed = await act("place", draft);
  if (state.draft === draft) change({ draft: null });
  if (placed) change({ adding: false });
  return placed;
}

/** A box drawn beside a target's own may have been meant for another object. */
async function redraw(target, frame, box) {
  if (!(await place(target.id, frame, box))) return;
  const run = async () => (await act("undo")) && place(null, frame, box);
  toast(`${nameOf(target)} is now here.`, { offer: { title: "Make this a new target instead", run } });
}

export function cancelDrag() {
  drag = null;
  change({ draft: null });
}

stage.addEventListener("pointerdown", (event) => {
  if (!state.picture) return;
  document.activeElement.blur();
  stage.setPointerCapture(event.pointerId);
  const point = pointOf(event);
  if (event.button !== 0 || event.shiftKey) {
    drag = { panning: true, point };
    stage.style.cursor = "grabbing";
    return;
  }
  pause();
  hideToast();
  const hit = boxAt(point) ?? { id: state.adding ? null : state.selected };
  drag = { ...hit, point, from: view.toVideo(point), frame: state.frame };
  if (hit.grip) change({ selected: hit.id });
});

stage.addEventListener("pointermove", (event) => {
  const point = pointOf(event);
  if (!drag) {
    if (state.picture) stage.style.cursor = event.shiftKey ? "grab" : cursorFor(boxAt(point)?.grip);
    return;
  }
  const shift = point.map((value, axis) => value - drag.point[axis]);
  if (drag.panning) {
    view.panBy(shift);
    drag.point = point;
  } else if (drag.draft || Math.hypot(...shift) >= LEAST_DRAG) {
    drag.draft = { id: drag.id, frame: drag.frame, box: draggedBox(drag, view.toVideo(point)) };
    change({ draft: drag.draft });
  }
});

stage.addEventListener("pointerup", () => {
  const { draft, grip } = drag ?? {};
  drag = null;
  if (!draft) return;
  if (!grip && Math.min(draft.box[2], draft.box[3]) * view.scale() < LEAST_DRAWN) {
    cancelDrag();
    toast("That box is too thin. Scroll to zoom in on a small object.");
  } else if (!grip && draft.id !== null) redraw(selectedTarget(), draft.frame, draft.box);
  else place(draft.id, draft.frame, draft.box);
});

stage.addEventListener("pointercancel", cancelDrag);
stage.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (state.picture) view.zoomBy(wheelFactor(event), pointOf(event));
}, { passive: false });
new ResizeObserver(() => change()).observe(stage);
