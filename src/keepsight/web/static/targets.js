// One row per target: its name, and its strip of the timeline.

import { $ } from "./dom.js";
import { act } from "./server.js";
import { change, colorOf, onChange, state } from "./state.js";
import { makeScrubber, paintStrip } from "./timeline.js";

const rows = new Map();
let revealed = null;

function makeRow(id) {
  const row = $("target-row").content.firstElementChild.cloneNode(true);
  const [swatch, name, remove] = row.querySelector(".title").children;
  const select = () => change({ selected: id, adding: false });
  row.style.setProperty("--color", colorOf(id));
  row.dataset.id = swatch.textContent = id;
  row.addEventListener("pointerdown", select);
  row.addEventListener("focusin", select);
  name.addEventListener("change", async () => {
    await act("rename", { id, label: name.value });
    delete name.dataset.label; // shows what was stored, even if that is the old name
    change();
  });
  name.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") name.value = name.dataset.label;
    if (key === "Escape" || key === "Enter") name.blur();
  });
  remove.addEventListener("click", () => act("delete", { id }));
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
    const name = row.querySelector(".name");
    if (name.dataset.label !== target.label) name.value = name.dataset.label = target.label;
    row.classList.toggle("selected", target.id === state.selected && !state.adding);
    paintStrip(row.querySelector("canvas"), target);
  }
  if (revealed !== state.selected) rows.get(state.selected)?.scrollIntoView({ block: "nearest" });
  revealed = state.selected;
  $("legend").style.setProperty("--color", colorOf(state.selected ?? 0));
}

onChange(paint);
