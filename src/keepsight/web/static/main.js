// Starts the browser interface. Each module draws its own part whenever the state changes.

import "./commands.js";
import "./import.js";
import "./overlay.js";
import "./targets.js";
import { $ } from "./dom.js";
import { setUpExport } from "./export.js";
import { setUpMeasure } from "./measure.js";
import { setUpRender } from "./render.js";
import { refresh, request } from "./server.js";
import { change, state } from "./state.js";
import { setUpStatus } from "./status.js";

try {
  const video = await (await request("video")).json();
  change({ video });
  change(JSON.parse(sessionStorage.getItem(location.pathname)) ?? {}); // a reload comes back to the same place
  addEventListener("pagehide", () => {
    const { wanted, selected, panel, marking } = state;
    sessionStorage.setItem(location.pathname, JSON.stringify({ wanted, selected, panel, marking: marking && { ...marking, revision: 0 } }));
  });
  setUpStatus(video);
  setUpExport(video);
  setUpMeasure(video);
  setUpRender();
  await refresh();
} catch (error) {
  Object.assign($("hint"), { textContent: error.message, className: "error" });
}
