// The side panel, which holds either the Measure or the Render controls.

import { $ } from "./dom.js";
import { change, onChange, state } from "./state.js";

const panels = [...document.querySelectorAll("aside")];

export function togglePanel(name) {
  const panel = state.panel === name ? null : name;
  change({ panel, tool: null, sketch: null });
  paint();
  if (panel) $(panel).focus(); // Tab then goes on inside it
}

function paint() {
  for (const panel of panels) {
    panel.hidden = panel.id !== state.panel;
    panel.querySelector(".controls").disabled = !state.connected;
  }
}

for (const panel of panels) {
  panel.querySelector(".close").addEventListener("click", () => togglePanel(panel.id));
  // After a click, Space should go on meaning "play", and not tick that box again.
  panel.addEventListener("change", ({ target }) => target.matches("input:focus:not(:focus-visible)") && panel.focus());
  panel.addEventListener("keydown", ({ key, target, isComposing }) => {
    const leavesField = key === "Escape" || (key === "Enter" && target.matches("input[type='text']"));
    if (leavesField && !isComposing && target.matches("input, select")) panel.focus();
  });
}
onChange(paint);
