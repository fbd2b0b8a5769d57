// What the browser knows, and the one way to have it drawn again.

// One row per frame, as in web/rows.py: x, y, width, height, confidence, kind.
export const COLUMNS = 6;
export const Kind = { untracked: 0, present: 1, lost: 2, keyframe: 3, absent: 4 };

const COLORS = ["#3ddba5", "#5cb8ff", "#e08cff", "#c5e84f", "#ff9ecb", "#5ee6f0", "#b0a4ff", "#e8c9a0"];

export const state = {
  video: null, // name, width, height, times
  server: null, // its latest report: tracking, export, undo...
  connected: true,
  targets: new Map(), // id -> { id, label, keyframes, doubtful, absent, rows, revision }
  selected: null, // an id
  adding: false, // the next box drawn starts a target
  marking: null, // { id, from, to, waiting }: an absent stretch that is not saved yet; `to` is null until it has an end
  sending: 0, // actions that the server has yet to answer
  wanted: 0, // the frame asked for: keys and buttons act on this one
  frame: 0, // the frame on the screen: the pointer acts on this one
  picture: null,
  previewing: false, // the picture is a small one of that frame, and the exact one is on its way
  standIn: null, // { frame, shows, picture }: while `frame` is decoded, a picture of frame `shows` covers the stage
  outlines: null, // those on the picture: see outlines.js
  playing: false,
  draft: null, // { id, frame, box } under the pointer, or on its way to the server
  panel: null, // "measure" or "render"
  tool: null, // the shape of the mark that the pointer draws next, in place of a box
  sketch: null, // the mark that is being drawn or dragged: see marks.js
};

export const lastFrame = () => state.video.times.length - 1;
export const selectedTarget = () => state.targets.get(state.selected);
export const colorOf = (id) => COLORS[id % COLORS.length];
export const nameOf = (target) => target.label || `Target ${target.id}`;

/** The first and the last frame of the absent stretch that `frame` lies in, if there is one. */
export const absenceAt = (target, frame) => target.absent.find(([first, last]) => first <= frame && frame <= last);

/** The first and the last frame of the stretch that is being marked. */
export function markedStretch() {
  const { from, to } = state.marking;
  return [from, to ?? state.wanted].sort((a, b) => a - b);
}

export function rowOf(target, frame = state.frame) {
  const [x, y, width, height, confidence, kind] = target.rows.subarray(frame * COLUMNS, (frame + 1) * COLUMNS);
  const present = kind === Kind.present || kind === Kind.keyframe;
  return { box: [x, y, width, height], confidence, kind, present, absent: Boolean(absenceAt(target, frame)) };
}

const painters = [];
let scheduled = false;

export function onChange(painter) {
  painters.push(painter);
}

export function change(fields = {}) {
  Object.assign(state, fields);
  if (scheduled || !state.server) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const paint of painters) paint();
  });
}
