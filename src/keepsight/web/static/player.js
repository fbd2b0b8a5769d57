// Which frame is on the screen. Pictures come from the server by number, so they are the tracker's own.

import { clamp } from "./dom.js";
import { fetchOutlines } from "./outlines.js";
import { request } from "./server.js";
import { change, lastFrame, onChange, rowOf, selectedTarget, state } from "./state.js";
import { showError } from "./toast.js";
import * as view from "./view.js";

const LONGEST_STEP = 10; // frames
const SETTLE_MS = 150;
const BUFFERED = 6; // pictures fetched ahead of the clock while playing
const PLAYING_DETAIL = 0.6; // picture pixels per screen pixel that are enough in motion
const PREVIEW = Infinity; // in place of a shrink: a small picture of the right frame, until the exact one is decoded

let shownShrink = 1;
let loading = false;
let sharpening = false;
let settleTimer;
let playback = null;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nextPaint = () => new Promise(requestAnimationFrame);

/** The whole number by which the picture can shrink and keep `detail` pixels per screen pixel. */
const shrinkFor = (detail) => clamp(Math.floor(1 / (view.scale() * devicePixelRatio * detail)), 1, 16);

/** With "&quick" as `leeway`, the server may answer with a preview. With "&near", it may send a picture that `shows` another frame. */
async function fetchPicture(frame, shrink, leeway = "") {
  const address = `frames/${frame}?shrink=${shrink}${leeway}`;
  const [response, outlines] = await Promise.all([request(address), fetchOutlines(frame)]);
  const blob = await response.blob();
  const shows = Number(response.headers.get("Keepsight-Stand-In") ?? frame);
  return { frame, shows, outlines, blob, shrink: response.headers.has("Keepsight-Preview") ? PREVIEW : shrink };
}

function setStandIn(standIn) {
  state.standIn?.picture.close();
  change({ standIn });
}

function show({ frame, outlines, shrink }, picture) {
  const row = selectedTarget() && rowOf(selectedTarget(), frame);
  if (frame !== state.frame && row?.present) view.reveal(row.box);
  state.picture?.close();
  shownShrink = shrink;
  setStandIn(null);
  change({ frame, picture, outlines, previewing: shrink === PREVIEW });
}

function isStale() {
  if (state.standIn) return state.standIn.frame !== state.wanted;
  return !state.picture || state.frame !== state.wanted || (!state.previewing && shownShrink > shrinkFor(1));
}

/** One request at a time, always for the frame last asked for, so a fast scrub builds no backlog. */
async function catchUp() {
  if (loading || state.playing || !state.connected || !isStale()) return;
  loading = true;
  clearTimeout(settleTimer);
  const frame = state.wanted;
  const steppingBack = frame < state.frame && state.frame - frame <= LONGEST_STEP;
  const jumping = state.picture && Math.abs(frame - state.frame) > LONGEST_STEP;
  try {
    const fetched = await fetchPicture(frame, shrinkFor(1), jumping ? "&quick&near" : frame !== state.frame ? "&quick" : "");
    const picture = await createImageBitmap(fetched.blob);
    const calledOff = state.picture && state.wanted === state.frame && frame !== state.frame;
    if (state.playing || calledOff) picture.close();
    else if (fetched.shows === frame) show(fetched, picture);
    else setStandIn({ frame, shows: fetched.shows, picture });
    settleTimer = setTimeout(settle, state.standIn || (steppingBack && !state.previewing) ? 0 : SETTLE_MS);
  } catch (error) {
    showError(error);
    seek(state.frame);
    await sleep(1000);
  }
  loading = false;
  catchUp();
}

const awaitedFrame = () => state.standIn?.frame ?? (state.previewing ? state.frame : null);
const settle = () => (awaitedFrame() === null ? prepareStepsBack() : sharpen());

/** Replaces a preview or a stand-in with the exact picture. That is slow, so further moves do not wait for it. */
async function sharpen() {
  if (sharpening || state.playing) return;
  sharpening = true;
  const frame = awaitedFrame();
  try {
    const fetched = await fetchPicture(frame, shrinkFor(1));
    const picture = await createImageBitmap(fetched.blob);
    if (awaitedFrame() === frame) show(fetched, picture);
    else picture.close();
    if (!loading) settleTimer = setTimeout(settle, 0);
  } catch (error) {
    showError(error);
    if (state.standIn) seek(state.frame);
  }
  sharpening = false;
}

let preparing = false;

async function prepareStepsBack() {
  if (preparing || state.playing) return;
  preparing = true;
  await request(`frames/${state.frame}/behind`, { method: "POST" }).catch(() => {});
  preparing = false;
}

export function seek(frame) {
  playback = null;
  change({ playing: false, wanted: clamp(Math.round(frame), 0, lastFrame()) });
  if (state.standIn && state.wanted === state.frame) {
    setStandIn(null); // the jump is called off
    if (state.previewing) sharpen();
  }
  catchUp();
}

/** Stops playing. A jump that is loading goes on. */
export function pause() {
  if (state.playing) seek(state.frame);
}

/** The last frame that starts at or before `seconds`. */
export function frameAt(seconds) {
  let [low, high] = [0, lastFrame()];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (state.video.times[middle] <= seconds) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function play() {
  playback = { first: state.wanted === lastFrame() ? 0 : state.wanted, ready: [], started: null };
  change({ playing: true });
  Promise.all([fillBuffer(playback), showInTime(playback)]).catch((error) => {
    showError(error);
    pause();
  });
}

/** The video's time now. The clock starts with the first picture, and never waits for another. */
function clock({ first, started }) {
  return state.video.times[first] + (started === null ? 0 : (performance.now() - started) / 1000);
}

async function fillBuffer(run) {
  let frame = run.first;
  while (playback === run) {
    const fetched = await fetchPicture(frame, shrinkFor(PLAYING_DETAIL));
    run.ready.push({ ...fetched, decoded: createImageBitmap(fetched.blob) });
    run.started ??= performance.now();
    if (frame === lastFrame()) return;
    while (playback === run && run.ready.length >= BUFFERED) await sleep(10);
    frame = Math.max(frame + 1, frameAt(clock(run))); // a slow machine or link drops frames
  }
}

async function showInTime(run) {
  while (playback === run) {
    const due = run.ready.splice(0, run.ready.findLastIndex(({ frame }) => state.video.times[frame] <= clock(run)) + 1);
    const pictures = await Promise.all(due.map(({ decoded }) => decoded));
    if (due.length && playback === run) {
      const { frame } = due.at(-1);
      show(due.at(-1), pictures.pop());
      change({ wanted: frame });
      if (frame === lastFrame()) pause();
    }
    for (const skipped of pictures) skipped.close();
    await nextPaint();
  }
}

onChange(catchUp); // a zoom or a larger window may need a sharper picture
