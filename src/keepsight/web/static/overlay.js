// Draws the picture, the boxes and the outlines on the stage.

import { $, freshContext, shortened, strokeClearly, theme } from "./dom.js";
import { drawMarks } from "./mark_overlay.js";
import { outlinePath } from "./outlines.js";
import { Kind, colorOf, nameOf, onChange, rowOf, state } from "./state.js";
import { tagPainter } from "./tags.js";
import * as view from "./view.js";

const HANDLE = 7;
const MOST_LISTED = 4; // targets named as lost or absent
const STAND_IN_OPACITY = 0.5;
const PIXELATED_FROM = 6; // the scale at which single pixels help to place an edge

function paint() {
  const context = freshContext($("stage"));
  if (!state.picture) return;
  $("preview").hidden = true; // it stood in while the server counted the frames
  context.imageSmoothingEnabled = view.scale() < PIXELATED_FROM;
  const area = view.boxOnStage([0, 0, state.video.width, state.video.height]);
  $("stage").dataset.standIn = state.standIn?.frame ?? "";
  if (state.standIn) return paintStandIn(context, area);
  context.drawImage(state.picture, ...area);
  Object.assign($("stage").dataset, { frame: state.frame, exact: !state.previewing });

  const draft = state.draft?.frame === state.frame ? state.draft : null;
  const rows = [...state.targets.values()]
    .filter(({ id }) => id !== draft?.id)
    .map((target) => ({ target, selected: target.id === state.selected, ...rowOf(target) }))
    .sort((a, b) => b.selected - a.selected);
  const shown = rows.map((row) => ({ ...row, box: view.boxOnStage(row.box) })).filter((row) => row.present && isOnStage(row.box));
  for (const { target, selected, box } of shown.toReversed()) {
    drawOutline(context, outlinePath(target.id), colorOf(target.id));
    drawBox(context, box, colorOf(target.id), selected && !state.playing && !state.adding && !state.tool);
  }
  const tags = tagPainter(context);
  const tagBox = ({ target, kind, confidence, box }) => {
    const detail = kind === Kind.keyframe ? "◆" : `${Math.round(100 * confidence)}%`;
    tags.beside(box, [`${shortName(target)}  ${detail}`, `${target.id}`], colorOf(target.id));
  };
  shown.filter((row) => row.selected).forEach(tagBox);
  listMissing(tags, rows.filter((row) => row.absent || row.kind === Kind.lost), area);
  shown.filter((row) => !row.selected).forEach(tagBox);
  if (draft) drawBox(context, view.boxOnStage(draft.box), draft.id === null ? "#fff" : colorOf(draft.id), false);
  drawMarks(context, tags);
}

/** It is another frame than the one asked for, so it is dimmed, and nothing of a track is drawn on it. */
function paintStandIn(context, area) {
  const { frame, shows, picture } = state.standIn;
  context.globalAlpha = STAND_IN_OPACITY;
  context.drawImage(picture, ...area);
  context.globalAlpha = 1;
  tagPainter(context).listed(cornerOf(area), `Loading frame ${frame}… (this is frame ${shows})`, theme("text"));
}

const cornerOf = (area) => [Math.max(area[0], 0) + 8, Math.max(area[1], 0) + 8];

function listMissing(tags, rows, area) {
  const corner = cornerOf(area);
  for (const { target, absent } of rows.slice(0, MOST_LISTED)) {
    tags.listed(corner, `${shortName(target)}: ${absent ? "absent" : "lost"}`, theme(absent ? "absent" : "lost"));
  }
  if (rows.length > MOST_LISTED) tags.listed(corner, `and ${rows.length - MOST_LISTED} more`, theme("absent"));
}

function isOnStage([x, y, width, height]) {
  return x + width > 0 && y + height > 0 && x < $("stage").clientWidth && y < $("stage").clientHeight;
}

const shortName = (target) => shortened(nameOf(target));

function drawOutline(context, path, color) {
  context.fillStyle = `${color}50`;
  context.fill(path, "evenodd");
  context.lineJoin = "round";
  strokeClearly(context, path, color);
  context.lineJoin = "miter";
}

function drawBox(context, [x, y, width, height], color, withHandles) {
  strokeClearly(context, new Path2D(`M${x} ${y}h${width}v${height}h${-width}z`), color, state.server.masks ? 1 : 2);
  if (!withHandles) return;
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 1 });
  const stops = (side) => (side > 6 * HANDLE ? [0, 0.5, 1] : [0, 1]);
  for (const across of stops(width)) {
    for (const down of stops(height)) {
      if (across === 0.5 && down === 0.5) continue;
      const handle = [x + across * width - HANDLE / 2, y + down * height - HANDLE / 2, HANDLE, HANDLE];
      context.fillRect(...handle);
      context.strokeRect(...handle);
    }
  }
}

onChange(paint);
