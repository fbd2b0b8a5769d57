"""Where to hide each target. Whatever is not known counts as a place where the target may be."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.outputs.rendering.cuts import is_cut
from keepsight.outputs.rendering.obscuring import obscure
from keepsight.outputs.rendering.trajectory import Check, Flags, Floats, Trajectory, runs
from keepsight.result import TrackResult
from keepsight.tracking.merge import DOUBTFUL
from keepsight.tracking.review import Doubt
from keepsight.video.canvas import Canvas, dilated
from keepsight.video.decoded import DecodedStill
from keepsight.video.planes import upright_planes
from keepsight.video.source import Video, VideoFrame

# A tracker that has lost its target often settles on another for a while, with a fair confidence.
# So after a doubt, a run of boxes is believed only if it has a keyframe, confident frames, or lasts.
CONFIDENT, CONFIDENT_FRAMES, LASTING = 0.8, 3, 1.0  # the last in seconds
LEAST_MARGIN = 3.0  # pixels
DOUBT_MARGIN = 1.0  # target sizes that a confidence of 0 adds to the margin
# How far an unseen target may go in t seconds: REACH + SPREAD sqrt(t) of its sizes, and its own momentum.
# The numbers take in nearly every movement of the faces in OTB-100, over one frame to four seconds.
REACH, SPREAD = 0.5, 4.0
MOMENTUM = 0.3  # seconds for which it keeps its speed
LEAST_SIZE = 0.04  # of the frame's longer side: a tiny target moves with the camera as far as this one does
SPEED_FRAMES = 3  # on each side, over which the highest speed is taken
JUMP = 2.0  # target sizes from one frame to the next
LEAST_MASK = 0.3  # the share of its box under which a mask is taken to have missed part of the target
OUTWARDS = np.array([-1, -1, 1, 1])


class Redaction:
    """Hides the targets on each frame of a whole video, given in order.

    Args:
        video: The video.
        targets: Their trajectories over all of its frames.
        doubts: The track's doubtful spans.
        absent_until: The track's attribute of that name.
        style: One of `obscuring.STYLES`.
        padding: The margin on each side of a sure box, as a share of the target's size.
        by_mask: Whether to follow a sure result's mask where it has one.
    """

    def __init__(
        self,
        video: Video,
        targets: Sequence[Trajectory],
        doubts: Sequence[Doubt],
        absent_until: Mapping[int, int],
        style: str,
        padding: float,
        by_mask: bool,
    ) -> None:
        self._video, self._style, self._by_mask = video, style, by_mask
        self._covers = [
            Cover(target, doubts, absent_until.get(target.id, 0), padding, video.size) for target in targets
        ]
        self._damaged: list[Check] = []
        self._damage: Check | None = None  # the latest frame's
        self._previous: Picture | None = None

    @property
    def checks(self) -> list[Check]:
        """The spans to look at, as far as the frames so far show."""
        return [*(check for cover in self._covers for check in cover.checks), *self._damaged]

    def __call__(self, frame: VideoFrame, results: Sequence[TrackResult]) -> Canvas:
        """The frame with its targets hidden."""
        canvas = Canvas(upright_planes(frame.picture, keep_format=True))
        whole = Box(0, 0, *canvas.size)
        self._watch_for_cuts(frame)
        if self._is_damaged(frame):
            obscure(canvas, whole, max(canvas.size), self._style)
            return canvas
        masks = {result.id: result.mask for result in results if self._by_mask}
        regions = [(cover.region(frame.index, canvas.size), cover) for cover in self._covers]
        regions = sorted((pair for pair in regions if pair[0].area), key=lambda pair: -pair[0].area)
        for region, cover in regions:
            shape = cover.shape(frame.index, region, masks.get(cover.id))
            if region == whole and shape is None:  # this hides the others too, so it must suit the largest
                obscure(canvas, whole, max(each.extent(frame.index) for _, each in regions), self._style)
                break
            obscure(canvas, region, cover.extent(frame.index), self._style, shape)
        return canvas

    def _watch_for_cuts(self, frame: VideoFrame) -> None:
        """After a cut, where an unseen target was says nothing of where it is."""
        previous, self._previous = self._previous, frame.picture
        guessing = [cover for cover in self._covers if cover.is_guessing(frame.index)]
        if guessing and previous and is_cut(previous, frame.picture):
            for cover in guessing:
                cover.cover_all_from(frame.index)

    def _is_damaged(self, frame: VideoFrame) -> bool:
        """A decoder patches damage with earlier pixels, which stay until the codec's next keyframe."""
        picture, damage = frame.picture, self._damage
        broken = frame.damaged or (isinstance(picture, DecodedStill) and picture.frame.is_corrupt)
        if damage and (broken or self._video.entry_before(frame.index) < frame.index):
            self._damage = self._damaged[-1] = damage._replace(last=frame.index)
        elif broken:
            self._damage = Check(None, frame.index, frame.index, "damaged, so the whole picture is covered")
            self._damaged.append(self._damage)
        else:
            self._damage = None
        return self._damage is not None


class Cover:
    """The region that hides one target on each frame."""

    def __init__(
        self,
        target: Trajectory,
        doubts: Sequence[Doubt],
        absent_until: int,
        padding: float,
        frame_size: tuple[int, int],
    ) -> None:
        self.id = target.id
        self._target, self._whole = target, np.array([0, 0, *frame_size])
        self._sure, self._bare = _sure(target, doubts), _marked_absent(target, absent_until)
        size = np.sqrt(target.sizes.prod(1).clip(0))
        margin = size * (padding + DOUBT_MARGIN * (1 - target.confidence.clip(0, 1))) + LEAST_MARGIN
        # The boxes on both sides take in motion blur, and a frame that another program dropped or repeated.
        guesses = _with_neighbours(target.corners, target.has_box) + OUTWARDS * margin[:, None]
        self._corners, self._extents = guesses, target.sizes.max(1)
        if self._sure.any():
            unsure = ~self._sure
            reachable, extents = _reachable(target, self._sure, guesses, frame_size)
            widest = np.where(target.has_box[:, None], _hull(reachable, guesses), reachable)
            self._corners[unsure] = widest[unsure]
            self._extents[unsure] = np.maximum(extents, self._extents)[unsure]
        else:
            self._corners[:], self._extents[:] = self._whole, max(frame_size)
        self._corners[self._bare] = 0
        self.cover_all_from(0)  # a cut before the first sighting is met too late to mend the frames before it

    @property
    def checks(self) -> list[Check]:
        """The spans to look at."""
        target, bare = self._target, self._bare
        whole = (OUTWARDS * (self._corners - self._whole) >= 0).all(1)
        widened = [
            *target.checks(~self._sure & ~bare & target.has_row, "lost or doubtful, so covered more widely"),
            *target.checks(~target.has_row & ~bare, "not tracked, so covered more widely"),
        ]
        return [
            *(_with_extent(check, whole) for check in widened),
            *target.checks(_jumps(target, self._sure), "the box jumps, so it may be on something else"),
            *target.checks(bare, "marked absent, so left bare"),
        ]

    def is_guessing(self, index: int) -> bool:
        """Whether the target is unseen on that frame, and yet only a part of the picture is covered."""
        known = self._sure[index] or self._bare[index]
        return not known and bool((OUTWARDS * (self._corners[index] - self._whole) < 0).any())

    def cover_all_from(self, index: int) -> None:
        """Cover the whole picture from that frame until the target is sure or absent."""
        known = np.append(self._sure[index:] | self._bare[index:], True)
        self._corners[index : index + int(known.argmax())] = self._whole

    def region(self, index: int, frame_size: tuple[int, int]) -> Box:
        """Inside the frame, with even edges so that it holds whole chroma samples. It may be empty."""
        corners = OUTWARDS * np.ceil(OUTWARDS * self._corners[index] / 2) * 2
        left, top, right, bottom = corners.clip(0, frame_size * 2).astype(int).tolist()
        return Box(left, top, right - left, bottom - top)

    def extent(self, index: int) -> float:
        """The target's longer side in pixels, as far as it is known."""
        return float(self._extents[index])

    def shape(self, index: int, region: Box, mask: Mask | None) -> NDArray[np.bool_] | None:
        """Which 2 x 2 blocks of the region to hide, or None for all: the mask, with the box's margins."""
        if mask is None or not self._sure[index]:
            return None
        box, size = self._target.corners[index], self._target.sizes[index]
        margin = float((OUTWARDS * (self._corners[index] - box)).max())
        shortfall = OUTWARDS * (box.clip(0, mask.frame_size * 2) - mask.bounds)
        if mask.area < LEAST_MASK * size.prod() or shortfall.max() > margin:
            return None
        left, top, right, bottom = map(int, region.corners)
        pixels = mask.patch((left, top, right, bottom))
        rows = pixels[::2] | pixels[1::2]
        return dilated(_without_holes(rows[:, ::2] | rows[:, 1::2]), math.ceil(margin / 2))


def _with_extent(check: Check, whole: Flags) -> Check:
    count = np.count_nonzero(whole[check.first : check.last + 1])
    return check._replace(reason=f"{check.reason} (the whole picture on {count} of them)") if count else check


def _sure(target: Trajectory, doubts: Sequence[Doubt]) -> Flags:
    """Where the box can be believed."""
    sure = target.present & (target.confidence >= DOUBTFUL)
    for doubt in doubts:
        if doubt.id == target.id:
            sure[doubt.first : doubt.last + 1] = False
    sure |= target.present & target.keyframe
    for run in runs(sure):
        confident = np.count_nonzero(target.confidence[run] >= CONFIDENT) >= CONFIDENT_FRAMES
        sure[run] = confident or target.keyframe[run].any() or np.ptp(target.times[run]) >= LASTING
    return sure


def _jumps(target: Trajectory, sure: Flags) -> Flags:
    """Sure frames whose box is far from a sure one on the frame before."""
    far = target.steps > JUMP * target.sizes[1:].max(1)
    return np.append(False, far & sure[:-1] & sure[1:] & ~target.keyframe[1:])


def _marked_absent(target: Trajectory, until: int) -> Flags:
    """Rows without a box mean absence only beside the keyframe that says so.

    A track that ends on such a row may have been cut short, so the absence goes no further than `until`.
    """
    absent = target.has_row & ~target.corners.any(1)
    for run in runs(absent):
        absent[run] = target.keyframe[run].any()
    last = np.flatnonzero(target.has_row)[-1]
    absent[last + 1 : until] = absent[last]
    return absent


def _reachable(
    target: Trajectory, sure: Flags, covered: Floats, frame_size: tuple[int, int]
) -> tuple[Floats, Floats]:
    """For each frame, where the target may be, from its last and its next sure place; and its longer side."""
    places, frames = np.flatnonzero(sure), np.arange(len(sure))
    following = np.searchsorted(places, frames)
    ends = places[np.stack([following - 1, following]).clip(0, len(places) - 1)]  # (2, frames)
    since, until = np.abs(target.times[ends] - target.times)
    # A random walk that must end at the next sure place spreads as a free one does in this shorter time.
    elapsed = np.where(ends[0] == ends[1], since, since * until / (since + until).clip(1e-9))
    size = np.sqrt(target.sizes[ends].prod(2)).max(0).clip(LEAST_SIZE * max(frame_size))
    momentum = _speeds(target, sure)[ends].max(0) * np.minimum(elapsed, MOMENTUM)
    reach = size * (REACH + SPREAD * np.sqrt(elapsed)) + momentum
    return _hull(*covered[ends]) + OUTWARDS * reach[:, None], target.sizes[ends].max((0, 2))


def _speeds(target: Trajectory, sure: Flags) -> Floats:
    """The highest near each frame, in pixels a second."""
    steps = target.steps / np.diff(target.times).clip(1e-3)
    padded = np.pad(steps * (sure[:-1] & sure[1:]), SPEED_FRAMES)
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, 2 * SPEED_FRAMES).max(1))


def _with_neighbours(corners: Floats, known: Flags) -> Floats:
    wide = corners.copy()
    pairs = np.flatnonzero(known[:-1] & known[1:])
    for here, there in (pairs, pairs + 1), (pairs + 1, pairs):
        wide[here] = _hull(wide[here], corners[there])
    return wide


def _hull(first: Floats, second: Floats) -> Floats:
    return np.asarray(OUTWARDS * np.maximum(OUTWARDS * first, OUTWARDS * second))


def _without_holes(shape: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Adds what has the shape on all four sides, such as eyes behind glasses."""
    enclosed = np.ones_like(shape)
    for axis in 0, 1:
        enclosed &= np.logical_or.accumulate(shape, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(shape, axis), axis), axis)
    return enclosed
