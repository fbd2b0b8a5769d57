// Edits to boxes and absent stretches, and the messages that say what they did.

import { pause } from "./player.js";
import { act } from "./server.js";
import { change, nameOf, onChange, state } from "./state.js";
import { hideToast, toast } from "./toast.js";

const announce = (reply, more = "") => toast([reply.message, reply.note, more].filter(Boolean).join(" "));

/** Sends an edit, and says what it did, followed by `more`. */
export async function edit(name, fields, more) {
  pause();
  hideToast();
  const reply = await act(name, fields);
  if (reply) announce(reply, more);
}

export const remove = (name, fields) => edit(name, fields, "Ctrl+Z brings it back.");

/** Makes `box` a keyframe of target `id`, or of a new target if that is null. Resolves to the reply, or null. */
export async function place(id, frame, box) {
  const draft = { id, frame, box: box.map((value) => Math.round(value * 10) / 10) };
  change({ draft, adding: false });
  const reply = await (endsStretch(draft) ? endStretchWith(draft) : placeAlone(draft));
  if (state.draft === draft) change({ draft: null });
  return reply;
}

async function placeAlone(draft) {
  const reply = await act("place", draft);
  if (reply?.note) toast(reply.note);
  return reply;
}

/** As `place`, for a box drawn anew, which may have been meant for another object. */
export async function redraw(target, frame, box) {
  const isPlain = !endsStretch({ id: target.id, frame });
  const reply = await place(target.id, frame, box);
  if (!isPlain || !reply?.step) return;
  const offer = { title: "Make this a new target instead", run: () => edit("split", { step: reply.step }) };
  toast(`“${nameOf(target)}” is now here. ${reply.note}`, { offer });
}

/** Starts an absent stretch on the current frame, or ends the one that has been started. */
export function markAbsent() {
  pause();
  hideToast();
  if (state.marking) sendStretch({ ...state.marking, to: state.wanted });
  else change({ marking: { id: state.selected, from: state.wanted, to: null, waiting: null } });
}

export function cancelStretch() {
  change({ marking: null });
  toast("No frame was marked absent.");
}

/** Whether a box on this frame says where the target is back. */
function endsStretch({ id, frame }) {
  const { marking } = state;
  return marking?.id === id && (marking.to === null || (frame - marking.from) * (frame - marking.to) <= 0);
}

function endStretchWith(draft) {
  const { marking } = state;
  const direction = Math.sign(draft.frame - marking.from);
  if (direction) return sendStretch({ ...marking, to: draft.frame - direction }, draft);
  cancelStretch();
  return placeAlone(draft);
}

/** The server needs a tracked box on each side. Until it has one, the stretch waits, and is sent again. */
async function sendStretch(marking, draft = {}) {
  const { revision } = state.server;
  const shown = marking.waiting && { ...marking, revision: Infinity };
  change({ marking: shown });
  const reply = await act("absent", { ...draft, id: marking.id, first: marking.from, last: marking.to });
  if (reply?.message) announce(reply);
  if (state.marking === shown) change({ marking: reply?.waiting ? { ...marking, waiting: reply.waiting, revision } : null });
  else if (reply?.waiting && !shown) toast(`That stretch was not marked. ${reply.waiting}`, { error: true });
  return reply;
}

onChange(() => {
  const { marking, server, targets } = state;
  if (marking && !targets.has(marking.id)) change({ marking: null });
  else if (marking?.waiting && server.revision > marking.revision) sendStretch(marking);
});
