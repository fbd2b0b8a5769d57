// The outlines on the frame that is shown. They come with each picture, so the browser never holds more than a few.

import { request } from "./server.js";
import { change, onChange, state } from "./state.js";
import { showError } from "./toast.js";
import * as view from "./view.js";

/** { revision, rings }, where `rings` has each target's lists of points by id. Null if outlines are off. */
export async function fetchOutlines(frame) {
  if (!state.server?.masks) return null;
  const { revision } = state.server;
  return { revision, rings: await (await request(`frames/${frame}/outlines`)).json() };
}

/** The target's outline on the stage, to be filled by the even-odd rule. */
export function outlinePath(id) {
  const path = new Path2D();
  for (const ring of (state.server.masks && state.outlines?.rings[id]) || []) {
    const [first, ...rest] = ring.map(view.toStage);
    path.moveTo(...first);
    for (const point of rest) path.lineTo(...point);
    path.closePath();
  }
  return path;
}

let fetching = false;

/** The tracking may have reached or changed this frame since its picture came. */
onChange(async () => {
  const { frame, server, outlines } = state;
  if (fetching || state.playing || !state.connected || !server.masks || outlines?.revision === server.revision) return;
  fetching = true;
  try {
    const fetched = await fetchOutlines(frame);
    change(state.frame === frame ? { outlines: fetched } : {});
  } catch (error) {
    showError(error);
  }
  fetching = false;
});
