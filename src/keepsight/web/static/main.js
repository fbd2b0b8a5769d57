// Starts the page. Each module draws its own part whenever the state changes.

import "./commands.js";
import "./overlay.js";
import "./targets.js";
import { $, clamp } from "./dom.js";
import { setUpExport } from "./export.js";
import { refresh, request } from "./server.js";
import { change, lastFrame, state } from "./state.js";
import { setUpStatus } from "./status.js";

try {
  const video = await (await request("video")).json();
  change({ video });
  change({ wanted: clamp(Number(sessionStorage.getItem(location.pathname)), 0, lastFrame()) });
  addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, state.frame));
  setUpStatus(video);
  setUpExport(video);
  await refresh();
} catch (error) {
  Object.assign($("hint"), { textContent: error.message, className: "error" });
}
