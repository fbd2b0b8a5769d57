// The settings for measuring and rendering. The server saves each change, and fields with `data-setting` edit them.

import { act, actOnLeaving } from "./server.js";
import { change, onChange, state } from "./state.js";

let unsaved = {}; // name -> the value on its way to the server
let sentCount = 0;
const fields = [...document.querySelectorAll("[data-setting]")];

/** As the user has left them, which may be ahead of the server. */
export const settings = () => ({ ...state.server.settings, ...unsaved });

export async function saveSettings(changes) {
  const sent = ++sentCount;
  Object.assign(unsaved, changes);
  await act("settings", changes);
  if (sent === sentCount) unsaved = {};
  change();
}

/** Shows a value in a field, unless the user is typing in it. */
export function fill(field, value) {
  if (field.type === "radio") field.checked = field.value === value;
  else if (document.activeElement !== field && field.value !== value) field.value = value;
}

for (const field of fields) {
  field.addEventListener("input", () => saveSettings({ [field.dataset.setting]: field.value }));
}
addEventListener("pagehide", () => Object.keys(unsaved).length && actOnLeaving("settings", unsaved));
onChange(() => fields.forEach((field) => fill(field, settings()[field.dataset.setting])));
