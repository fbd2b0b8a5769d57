// One row per target: its name, and its strip of the timeline.

import { $ } from "./dom.js";
import { remove } from "./edits.js";
import { paintName, setUpName } from "./names.js";
import { change, colorOf, onChange, state } from "./state.js";
import { makeScrubber, paintStrip } from "./timeline.js";

const rows = new Map();
let revealed = null;

function makeRow(id) {
  const row = $("target-row").content.firstElementChild.cloneNode(true);
  const [swatch, name, cross] = row.querySelector(".title").children;
  const select = () => change({ selected: id, adding: false });
  row.style.setProperty("--color", colorOf(id));
  row.dataset.id = swatch.textContent = id;
  row.addEventListener("pointerdown", select);
  row.addEventListener("focusin", select);
  setUpName(name, id);
  cross.addEventListener("click", () => remove("delete", { id }));
  makeScrubber(row.querySelector("canvas"), () => state.targets.get(id).keyframes);
  return row;
}

function paint() {
  for (const [id, row] of rows) {
    if (state.targets.has(id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const [place, target] of [...state.targets.values()].entries()) {
    if (!rows.has(target.id)) {
      rows.set(target.id, makeRow(target.id));
      $("targets").insertBefore(rows.get(target.id), $("targets").children[place] ?? null);
    }
    const row = rows.get(target.id);
    for (const control of row.querySelectorAll(".name, .remove")) control.disabled = !state.connected;
    paintName(row.querySelector(".name"), target);
    row.classList.toggle("selected", target.id === state.selected && !state.adding);
    paintStrip(row.querySelector("canvas"), target);
  }
  if (revealed !== state.selected) rows.get(state.selected)?.scrollIntoView({ block: "nearest" });
  revealed = state.selected;
  $("legend").style.setProperty("--color", colorOf(state.selected ?? 0));
}

onChange(paint);
