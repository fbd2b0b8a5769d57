"""The default tracker: template alignment on every frame, and the network wherever that is not enough."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import NamedTuple, Self

from keepsight.features.engines import on_host
from keepsight.features.model import Model, Steps, run_together
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.hybrid.aligner import Alignment, TemplateAligner
from keepsight.trackers.hybrid.association import Bid, Group, Neighbours
from keepsight.trackers.hybrid.box import ROUGH_FIT, BoxFilter
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.course import Course
from keepsight.trackers.hybrid.crossing import MERGED_ERROR, weighed_center
from keepsight.trackers.hybrid.guess import SETTLED, BestGuess
from keepsight.trackers.hybrid.motion import LONGEST_GAP, MotionModel, SceneMotion
from keepsight.trackers.hybrid.nearby import NearbySearch
from keepsight.trackers.hybrid.peaks import blend
from keepsight.trackers.hybrid.presence import FAIRLY_EXPECTED, Presence, State
from keepsight.trackers.hybrid.redetection import TURNS, Redetector
from keepsight.trackers.hybrid.segmenter import Segmenter
from keepsight.trackers.hybrid.settings import PRESETS, HybridSettings
from keepsight.trackers.hybrid.target_model import TargetModel
from keepsight.trackers.hybrid.track import Track
from keepsight.trackers.hybrid.window import middle

CORRECTION_RATE = 0.5  # the weight of a user's later box against all that was learned before
ERRATIC = 0.2  # target sides: the prediction error from which the camera's motion is measured
MERGED_SIZE_RATE = 0.15  # a search, towards a smaller size while another object overlaps the target
NOISY = 0.5  # a place that scores less is off by about the shortfall, in target sides


class Observation(NamedTuple):
    """What a tracker saw around its prediction."""

    predicted: Box
    alignment: Alignment
    candidates: list[Candidate] | None  # the plausible ones, best first; None if the network did not run


class HybridTracker(Tracker[HybridSettings]):
    """The default tracker. docs/hybrid.md explains it."""

    name = "hybrid"
    presets = PRESETS
    _aligner: TemplateAligner | None  # only while the state is TRACKING
    _scene: SceneMotion | None
    _redetector: Redetector | None
    _guess: BestGuess  # while the state is LOST
    _best: Candidate | None  # of the latest search
    _frame: int  # counted from the latest given box

    def __init__(self, settings: HybridSettings, model: Model, color: str = "rgb") -> None:
        if settings.masks and model.format == 1:
            raise ValueError(f"{model.folder} is from keepsight 0.1 and makes no masks; train it again")
        super().__init__(settings, model, color)

    def insight(self) -> Insight:
        if self._best is None:
            return Insight()
        seen = self._best.features
        cells = middle(seen.window.extent.scored)
        scored = on_host(seen.maps)[:, :, cells, cells]
        fused = blend(scored, self.settings.filter_share)
        maps = {"parts": scored[0, 0], "filter": scored[0, 1], "fused": fused[0]}
        return Insight({name: Heatmap(values, seen.window.scored_region) for name, values in maps.items()})

    def _follow(self, picture: Picture) -> Steps[Result]:
        self._track.neighbours.forget()
        observation = yield from self._observe(picture)
        return (yield from self._conclude(picture, observation))

    @classmethod
    def _follow_together(
        cls, views: Sequence[tuple[Self, Picture]], pool: Executor | None, others: Sequence[Box]
    ) -> list[Result]:
        """Between the two halves of the frame, each object goes to the tracker with the best claim on it."""
        if len(views) == 1 and not others:
            return super()._follow_together(views, pool, others)
        group = Group([(tracker._track.neighbours, tracker._present_box) for tracker, _ in views], others)
        observations = run_together([tracker._observe(picture) for tracker, picture in views], pool)
        won = group.share_out(
            [tracker._bids(seen) for (tracker, _), seen in zip(views, observations, strict=True)]
        )
        jobs = []
        for (tracker, picture), seen, place in zip(views, observations, won, strict=True):
            if seen.candidates:
                seen = seen._replace(candidates=[] if place is None else [seen.candidates[place]])
            jobs.append(tracker._conclude(picture, seen))
        return run_together(jobs, pool)

    def _observe(self, picture: Picture) -> Steps[Observation]:
        """The first half of a frame: look where the target should be."""
        predicted = self._predict(picture)
        alignment = self._align(picture, predicted)
        if self._alignment_suffices(predicted, alignment) or self._is_turn_of_redetection():
            return Observation(predicted, alignment, None)
        candidates = yield from self._nearby.search(picture, predicted, alignment)
        self._best, self._searched_frame = candidates[0], self._frame
        plausible = [each for each in candidates if self._track.is_plausible(picture, each)]
        return Observation(predicted, alignment, plausible)

    def _conclude(self, picture: Picture, seen: Observation) -> Steps[Result]:
        """The second half: settle the state and the box, and learn."""
        candidate = seen.candidates[0] if seen.candidates else None
        if seen.candidates is None and self._track.presence.state is State.TRACKING:
            self._track.motion.update(self._track.filter.box.center)
        elif candidate and (found := (yield from self._course.check(picture, candidate))):
            yield from self._accept(picture, found, Alignment(found.box))
        elif candidate and self._is_crossing(candidate, seen):
            self._keep_course(candidate)
            yield from self._segment(candidate)
        elif found := (yield from self._redetect_if_in_doubt(picture, seen, candidate)) or candidate:
            alignment = seen.alignment if found is candidate else Alignment(found.box)
            yield from self._accept(picture, found, alignment)
            yield from self._learn_if_clear(picture, found)
        else:
            self._lose(picture, seen)
        self._watch_scene(picture)
        return self._result(picture)

    # Given boxes

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        target, motion = TargetModel(self.model, self.settings), MotionModel(box.center, picture.size)
        is_segmented = self.settings.decodes_masks and self.model.format > 1
        self._segmenter = Segmenter(self.model, self.settings) if is_segmented else None
        yield from self._restart(picture, box, 1.0, target, motion, Neighbours(box))

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        track = self._track
        is_next_frame = self._frame == 0 if self._elapsed is None else self._elapsed > 0
        if is_next_frame:
            track.motion.advance(self._elapsed)
            track.motion.update(box.center)
        else:
            track.motion.relocate(box.center)
        yield from self._restart(picture, box, CORRECTION_RATE, track.target, track.motion, track.neighbours)

    def _set_path(self, path: Sequence[tuple[float, Box]]) -> None:
        track = self._track
        track.motion = MotionModel(path[0][1].center, track.motion.frame_size)
        for (before, _), (time, box) in pairwise(path):
            track.motion.advance(abs(time - before))
            track.motion.update(box.center)

    def _restart(
        self,
        picture: Picture,
        box: Box,
        rate: float,
        target: TargetModel,
        motion: MotionModel,
        neighbours: Neighbours,
    ) -> Steps[None]:
        box_filter, presence = BoxFilter(box, picture.size, self.settings), Presence(self.settings)
        self._track = Track(target, motion, neighbours, box_filter, presence, box)
        self._nearby, self._aligner = NearbySearch(self._track, self.settings), TemplateAligner(picture, box)
        self._course = Course(self._track)
        self._scene = self._redetector = self._best = None
        self._frame = self._searched_frame = 0
        seen = yield from self._track.target.learn_given(picture, box, rate)
        if self._segmenter:
            yield from self._segmenter.decode_given(seen, box, rate)
            self.mask = self._segmenter.mask(picture, box) if self.settings.masks else None

    # The steps of `_observe`

    def _predict(self, picture: Picture) -> Box:
        """The box goes to the prediction. A lost target's keeps to its best guess, and moves as predicted."""
        track = self._track
        self._frame += 1
        self._nearby.advance()
        self._course.advance()
        (x, y), (last_x, last_y) = track.filter.box.center, track.motion.predicted
        track.motion.advance(self._elapsed, self._scene.shift(picture) if self._scene else None)
        next_x, next_y = track.motion.predicted
        track.filter.move_to((x + next_x - last_x, y + next_y - last_y))
        return track.filter.box

    def _align(self, picture: Picture, predicted: Box) -> Alignment:
        if self._aligner is None:
            return Alignment(predicted)
        alignment = self._aligner.align(picture, predicted, self._track.motion.error)
        if alignment.residual < ROUGH_FIT:
            self._track.filter.follow_alignment(alignment)
        return alignment

    def _alignment_suffices(self, predicted: Box, alignment: Alignment) -> bool:
        """The longer the network has been skipped, the closer the fit must be. A new size counts too."""
        skipped = self._frame - self._searched_frame
        resized = sum(abs(math.log(a / b)) for a, b in zip(alignment.box.size, predicted.size, strict=True))
        return (
            self._best is not None
            and not self._best.is_blob
            and skipped <= self.settings.max_skipped
            and alignment.residual * min(skipped, 5) ** 0.55 + 2 * resized < self.settings.skip_limit
            and not self._nearby.crossing.is_under_way
            and not self._track.neighbours.touch(self._track.filter.box)
        )

    def _is_turn_of_redetection(self) -> bool:
        """Once a loss is no longer fresh, a frame has time for one search, nearby or elsewhere."""
        lost = self._track.presence.frames_lost
        return self.settings.redetect and lost >= SETTLED and lost % TURNS != 0 and self._guess.is_faint

    # Several targets

    @property
    def _present_box(self) -> Box | None:
        return None if self._track.presence.state is State.LOST else self._track.filter.box

    def _bids(self, seen: Observation) -> list[Bid]:
        if seen.candidates is None:
            return [Bid(box, 1.0)] if (box := self._present_box) else []
        return [Bid(candidate.box, self._track.presence.claim(candidate)) for candidate in seen.candidates]

    # The steps of `_conclude`

    def _is_crossing(self, candidate: Candidate, seen: Observation) -> bool:
        """Whether the candidate may cover two objects: with a neighbour, or with an unseen look-alike."""
        boxes = candidate.box, seen.predicted
        return self._track.neighbours.cover(*boxes) or self._nearby.crossing.explains(*boxes)

    def _keep_course(self, candidate: Candidate) -> None:
        track = self._track
        track.filter.move_to(weighed_center(candidate.box, track.motion, MERGED_ERROR * track.filter.size))
        if candidate.box.area < track.filter.box.area:  # a pair is larger than either, so this is no pair
            track.filter.resize_towards(candidate.box, MERGED_SIZE_RATE)
        track.motion.update(track.filter.box.center)
        track.presence.doubt(candidate.score / 2)  # it is one of two
        self._aligner = None

    def _redetect_if_in_doubt(
        self, picture: Picture, seen: Observation, taken: Candidate | None
    ) -> Steps[Candidate | None]:
        if not (self.settings.redetect and self._best) or (taken and self._track.presence.is_clear(taken)):
            return None
        self._redetector = self._redetector or Redetector(self._track)
        if seen.candidates is None or self._redetector.is_due(taken):
            return (yield from self._redetector.search(picture, taken, self._best))
        return None

    def _accept(self, picture: Picture, candidate: Candidate, alignment: Alignment) -> Steps[None]:
        track = self._track
        is_noisy = self._is_noisy(candidate)
        track.presence.accept(candidate)
        self._best, is_clear = candidate, track.presence.state is State.TRACKING
        if not (is_clear and track.filter.stands(alignment, candidate)):
            track.filter.follow_candidate(candidate)
            if is_noisy and not is_clear:
                error = (NOISY - candidate.score) * track.filter.size
                track.filter.move_to(weighed_center(candidate.box, track.motion, error))
            self._aligner = TemplateAligner(picture, track.filter.box) if is_clear else None
            yield from self._segment(candidate)
        track.motion.update(track.filter.box.center)

    def _is_noisy(self, candidate: Candidate) -> bool:
        """Whether the prediction may be better than the candidate: a slow target's, while scores stay low."""
        track = self._track
        is_lasting = track.presence.frames_in_doubt > 1 and not track.presence.frames_lost
        is_followed = is_lasting and candidate.prior > FAIRLY_EXPECTED
        return is_followed and candidate.score < NOISY and track.motion.is_slow(track.filter.size)

    def _learn_if_clear(self, picture: Picture, candidate: Candidate) -> Steps[None]:
        track = self._track
        if track.presence.state is State.TRACKING:
            self._redetector, track.last_clear = None, track.filter.box
            if not track.neighbours.touch(track.filter.box):
                box = track.filter.reported if candidate.is_blob else track.filter.box
                yield from track.target.learn(picture, candidate, box, self._frame)

    def _lose(self, picture: Picture, seen: Observation) -> None:
        best, self._aligner = self._best, None
        if not self._track.presence.frames_lost:
            self._guess = BestGuess(self._track)
        elsewhere = self._redetector.take_runner_up() if self._redetector else None
        if self._guess.follow(picture, None if seen.candidates is None else best, elsewhere):
            self._best = elsewhere
        self._track.presence.reject(best.score if best else 0)

    def _segment(self, candidate: Candidate) -> Steps[None]:
        if self._segmenter:
            yield from self._segmenter.decode(candidate.features, self._track.filter.reported)

    def _result(self, picture: Picture) -> Result:
        track = self._track
        box, confidence = track.filter.reported, track.presence.confidence
        if track.presence.state is State.LOST or not self._segmenter:
            return Result(box, confidence, track.presence.state is not State.LOST)
        mask = self._segmenter.mask(picture, box) if self.settings.masks else None
        return Result(self._segmenter.tightened(box), confidence, True, mask=mask)

    def _watch_scene(self, picture: Picture) -> None:
        track = self._track
        error = track.motion.error_without_scene
        is_erratic = error > ERRATIC * track.filter.size and track.presence.frames_lost < LONGEST_GAP
        self._scene = SceneMotion(picture, track.filter.box, error) if is_erratic else None
