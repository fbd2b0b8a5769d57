"""One group of tracklets being tracked together, and the checkpoints from which that can go on."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from keepsight.geometry import Box
from keepsight.tracking.masks import keyframe_mask
from keepsight.tracking.merge import COLUMNS, Table, result_in
from keepsight.tracking.one_way import Estimates, Sweep
from keepsight.tracking.spans import Group, Tracklet
from keepsight.tracking.spec import TrackerSpec
from keepsight.video.source import Reader, Video
from keepsight.web.company import Company
from keepsight.web.mask_store import MaskStore
from keepsight.web.outlines import GivenBox, KeyframeMasks

CHECKPOINT_BYTES = 128 * 2**20  # in all
CHECKPOINTS = 64  # along the whole video, at most
LEAST_INTERVAL = 16  # frames between them

JobKey = tuple[TrackerSpec, Group, Company]
_CheckpointKey = tuple[TrackerSpec, int, Group, Company]
Steps = Generator[tuple[int, Estimates], None, None]


class SweepJob:
    """A step is one frame of the sweep, counted from the keyframe that it starts on.

    Attributes:
        tables: Each tracklet's estimates, in the order of tracking.
        masks: Each tracklet's masks, if the tracker makes any.
        reached: The steps whose estimates are in `tables`, of `length`.
        done: The estimates that are in `tables`, of `total`.
        sources: The job and the table in which each of its `company` is tracked.
        priority: The lowest goes first.
        steps: The sweep, while it is under way. Only the worker touches it.
    """

    def __init__(self, spec: TrackerSpec, group: Group, company: Company, store: MaskStore) -> None:
        self.spec, self.group, self.company, self.key = spec, group, company, (spec, group, company)
        self.sources: list[tuple[SweepJob, Table]] = []
        self._settled: list[tuple[range, Table]] | None = None  # the company's estimates, once all are there
        self.first, self.direction = group[0].origin, group[0].direction
        self.length = max(self.step_of(each.last) for each in group)
        self.tables = {each: np.zeros((len(each.frames), COLUMNS)) for each in group}
        self.masks = {each: store.table() for each in group} if spec.makes_masks else {}
        self.reached, self.done, self.total = 0, 0, sum(len(each.frames) for each in group)
        self.priority = 0, 0
        self.steps: Steps | None = None

    @property
    def finished(self) -> bool:
        """Whether every estimate is there."""
        return self.reached == self.length

    def can_run(self) -> bool:
        """Whether its company has been tracked far enough. It then keeps those tables, and not their jobs."""
        if self._settled is None:
            pairs = [
                (each.tracklet, *source) for each, source in zip(self.company, self.sources, strict=True)
            ]
            if all(job.step_of(way.last) <= job.reached for way, job, _ in pairs):
                self._settled = [(way.frames, table) for way, _, table in pairs]
        if self._settled is not None:
            self.sources = []
        return self._settled is not None

    def others(self, frame: int) -> list[Box]:
        """The boxes of its company that are present on that frame."""
        assert self._settled is not None
        rows = (table[frames.index(frame)] for frames, table in self._settled if frame in frames)
        return [result.box for result in map(result_in, rows) if result.present]

    def step_of(self, frame: int) -> int:
        """How far along the sweep a frame is."""
        return (frame - self.first) * self.direction

    def put(self, frame: int, estimates: Estimates) -> None:
        """Store the next step."""
        for tracklet, estimate in estimates.items():
            if self.masks:
                self.masks[tracklet].put(frame, estimate.result.mask)
            self.tables[tracklet][tracklet.frames.index(frame)] = estimate.row
        self.reached, self.done = self.step_of(frame), self.done + len(estimates)

    def shared_with(self, other: "SweepJob") -> int:
        """How many steps `other`, which starts alike, has made that this job would make the same."""
        ours, theirs = ({_start(each): each.last for each in job.group} for job in (self, other))
        parted = [start.origin for start in ours.keys() ^ theirs.keys()]
        parted += [
            end[s] for s in ours.keys() & theirs.keys() if ours[s] != theirs[s] for end in (ours, theirs)
        ]
        parted += [each.tracklet.last + 1 for each in set(self.company) ^ set(other.company)]
        return min(other.reached, self.length, *map(self.step_of, parted))

    def copy_from(self, other: "SweepJob") -> None:
        """Take over the steps that are `shared_with` it."""
        if (shared := self.shared_with(other)) <= self.reached:
            return
        theirs = {_start(each): each for each in other.group}
        self.reached, self.done = shared, 0
        for tracklet, table in self.tables.items():
            if (count := min(shared - self.step_of(tracklet.origin), len(table))) > 0:
                table[:count] = other.tables[theirs[_start(tracklet)]][:count]
                if self.masks:
                    self.masks[tracklet].copy_from(
                        other.masks[theirs[_start(tracklet)]], tracklet.frames[:count]
                    )
                self.done += count

    def history(self, frame: int) -> Group:
        """All that decides the trackers' state after `frame`: the tracklets so far, cut off there."""
        started = (each for each in self.group if self.step_of(each.origin) <= self.step_of(frame))
        return tuple(each._replace(last=min(each.last, frame, key=self.step_of)) for each in started)


class Sweeper:
    """Runs jobs on one video, each from the latest checkpoint that fits it. For one thread."""

    def __init__(self, video: Video, keyframe_masks: KeyframeMasks) -> None:
        self._video, self._keyframe_masks = video, keyframe_masks
        self._reader = Reader(video)
        self._checkpoints: dict[_CheckpointKey, bytes] = {}  # the oldest first

    def steps(self, job: SweepJob) -> Steps:
        """Each frame with its estimates. The first ones may be frames that the job has `reached` already."""
        interval = max(LEAST_INTERVAL, len(self._video) // CHECKPOINTS)
        sweep, first = Sweep(self._video, job.group, job.spec, others=job.others), job.first
        for frame in range(job.first + job.reached * job.direction, job.first, -job.direction):
            if frame % interval == 0 and (state := self._checkpoints.get(self._key(job, frame))):
                sweep.resume(state, frame)
                first = frame + job.direction
                break
        boxes = {(each.id, each.origin): each.box for each in job.group}
        with closing(sweep.run(first, job.first + job.length * job.direction)) as steps:
            for frame, estimates in steps:
                for target, mask in sweep.start_masks.items():
                    self._keyframe_masks.put(GivenBox(job.spec, frame, boxes[target, frame]), mask)
                if frame % interval == 0 and frame != job.first:
                    self._keep(self._key(job, frame), sweep.checkpoint())
                yield frame, estimates

    def outline(self, given: GivenBox) -> None:
        """Find the mask of a keyframe that no sweep starts on, such as one between two others."""
        self._keyframe_masks.put(given, keyframe_mask(given.spec, self._reader.read(given.frame), given.box))

    def close(self) -> None:
        """Release the decoder that `outline` uses."""
        self._reader.close()

    def _key(self, job: SweepJob, frame: int) -> _CheckpointKey:
        return (
            job.spec,
            frame,
            job.history(frame),
            tuple(each for each in job.company if each.tracklet.last >= frame),
        )

    def _keep(self, key: _CheckpointKey, state: bytes) -> None:
        self._checkpoints[key] = state
        while sum(map(len, self._checkpoints.values())) > CHECKPOINT_BYTES:
            self._checkpoints = dict(list(self._checkpoints.items())[1::2])  # thinned, but still spread out


def _start(tracklet: Tracklet) -> Tracklet:
    """The same for tracklets that differ only in where they end."""
    return tracklet._replace(last=tracklet.origin)
