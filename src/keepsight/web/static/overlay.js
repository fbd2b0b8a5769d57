// Draws the picture and the boxes on the stage.

import { $, clamp, freshContext, theme } from "./dom.js";
import { Kind, colorOf, nameOf, onChange, rowOf, state } from "./state.js";
import * as view from "./view.js";

const HANDLE = 7;
const TAG_HEIGHT = 18;
const PIXELATED_FROM = 6; // the scale at which single pixels help to place an edge

function paint() {
  const context = freshContext($("stage"));
  if (!state.picture) return;
  $("preview").hidden = true; // it stood in while the server counted the frames
  context.imageSmoothingEnabled = view.scale() < PIXELATED_FROM;
  const area = view.boxOnStage([0, 0, state.video.width, state.video.height]);
  context.drawImage(state.picture, ...area);
  $("stage").dataset.frame = state.frame;

  const draft = state.draft?.frame === state.frame ? state.draft : null;
  let missing = 0;
  for (const target of state.targets.values()) {
    if (target.id === draft?.id) continue;
    const row = rowOf(target);
    if (row.present) {
      const detail = row.given ? "◆" : `${Math.round(100 * row.confidence)}%`;
      const box = view.boxOnStage(row.box);
      if (!isOnStage(box)) continue;
      drawTag(context, `${shortName(target)}  ${detail}`, box[0] - 1, box[1] - TAG_HEIGHT - 5, colorOf(target.id));
      drawBox(context, box, colorOf(target.id), target.id === state.selected && !state.playing && !state.adding);
    } else if (row.kind !== Kind.untracked) {
      const [left, top] = [Math.max(area[0], 0) + 8, Math.max(area[1], 0) + 8 + missing++ * (TAG_HEIGHT + 4)];
      drawTag(context, `${shortName(target)}: ${row.absent ? "absent" : "lost"}`, left, top, theme("lost"));
    }
  }
  if (draft) drawBox(context, view.boxOnStage(draft.box), draft.id === null ? "#fff" : colorOf(draft.id), false);
}

function isOnStage([x, y, width, height]) {
  return x + width > 0 && y + height > 0 && x < $("stage").clientWidth && y < $("stage").clientHeight;
}

function shortName(target) {
  const letters = [...nameOf(target)];
  return letters.length > 30 ? `${letters.slice(0, 29).join("")}…` : letters.join("");
}

function drawBox(context, [x, y, width, height], color, withHandles) {
  for (const [strokeStyle, lineWidth] of [["#0009", 4], [color, 2]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.strokeRect(x, y, width, height);
  }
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

function drawTag(context, text, x, y, color) {
  const width = context.measureText(text).width + 10;
  const [left, top] = [clamp(x, 0, $("stage").clientWidth - width), Math.max(y, 0)];
  context.fillStyle = color;
  context.fillRect(left, top, width, TAG_HEIGHT);
  context.fillStyle = "#000";
  context.fillText(text, left + 5, top + 13);
}

onChange(paint);
