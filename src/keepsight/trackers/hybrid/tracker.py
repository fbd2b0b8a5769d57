"""The default tracker: template alignment on every frame, and the network wherever that is not enough."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple, Self

from keepsight.features.model import Model, Steps, run_together
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.hybrid.aligner import Alignment, TemplateAligner
from keepsight.trackers.hybrid.association import Bid, Group, Neighbours
from keepsight.trackers.hybrid.box import ROUGH_FIT, BoxFilter
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.crossing import Crossing, weighed_center
from keepsight.trackers.hybrid.guess import SETTLED, BestGuess
from keepsight.trackers.hybrid.motion import LONGEST_GAP, MotionModel, SceneMotion
from keepsight.trackers.hybrid.presence import EXPECTED, Presence, State
from keepsight.trackers.hybrid.redetection import FRESH_FRAMES, Outlook, Redetector
from keepsight.trackers.hybrid.segmenter import Segmenter
from keepsight.trackers.hybrid.settings import PRESETS, HybridSettings
from keepsight.trackers.hybrid.target_model import COLOR_PATIENCE, TargetModel
from keepsight.trackers.hybrid.window import CENTRAL, NARROW, WHOLE, Extent, Window

CORRECTION_RATE = 0.5  # the weight of a user's later box against all that was learned before
ERRATIC = 0.2  # target sides: the prediction error from which the camera's motion is measured
BLOB_SCORE = 0.5  # the IoU to expect of a box that is taken from colours alone
BLOB_PRIOR = 0.6  # colours alone do not move the box to a less expected place
CENTERED = 0.8  # the residual below which the aligner has put the window on the target
OFF_CENTER = 0.7  # target sides, from which a poor peak gets a window of its own
FAST = 2  # target sides a frame
HIDDEN_PRIOR = 0.5  # from which a peak on a neighbour is taken for the target behind it
TURNS = 3  # frames; during a loss, each of the two searches gets at least one in so many
FAINT = 0.15  # the score from which a newly lost target's best guess is searched on every frame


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

    def __init__(self, settings: HybridSettings, model: Model, color: str = "rgb") -> None:
        if settings.masks and model.format == 1:
            raise ValueError(f"{model.folder} is from keepsight 0.1 and makes no masks; train it again")
        super().__init__(settings, model, color)

    def insight(self) -> Insight:
        if self._best is None:
            return Insight()
        seen = self._best.features
        maps = {"parts": seen.votes, "filter": seen.response, "fused": self._best.ranks}
        return Insight({name: Heatmap(values, seen.window.scored_region) for name, values in maps.items()})

    def _follow(self, picture: Picture) -> Steps[Result]:
        self._neighbours.boxes = []
        observation = yield from self._observe(picture)
        return (yield from self._conclude(picture, observation))

    @classmethod
    def _follow_together(cls, views: Sequence[tuple[Self, Picture]], pool: Executor | None) -> list[Result]:
        """Between the two halves of the frame, each object goes to the tracker with the best claim on it."""
        if len(views) == 1:
            return super()._follow_together(views, pool)
        group = Group([(tracker._neighbours, tracker._present_box) for tracker, _ in views])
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
        candidates = yield from self._search_nearby(picture, self._extent(alignment))
        candidates = yield from self._look_again_if_missed(picture, candidates)
        self._crossing.check(candidates[0].box, predicted, self._motion)
        self._best = candidates[0] = self._outlined_by_color(picture, candidates[0])
        return Observation(predicted, alignment, [c for c in candidates if self._is_plausible(picture, c)])

    def _conclude(self, picture: Picture, seen: Observation) -> Steps[Result]:
        """The second half: settle the state and the box, and learn."""
        candidate = seen.candidates[0] if seen.candidates else None
        if seen.candidates is None and self._presence.state is State.TRACKING:
            self._motion.update(self._filter.box.center)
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
        self._target = TargetModel(self.model, self.settings)
        self._motion = MotionModel(box.center, picture.size)
        self._neighbours = Neighbours(box)
        is_segmented = self.settings.decodes_masks and self.model.format > 1
        self._segmenter = Segmenter(self.model, self.settings) if is_segmented else None
        yield from self._restart(picture, box, 1.0)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        is_next_frame = self._frame == 0 if self._elapsed is None else self._elapsed > 0
        if is_next_frame:
            self._motion.advance(self._elapsed)
            self._motion.update(box.center)
        else:
            self._motion.relocate(box.center)
        yield from self._restart(picture, box, CORRECTION_RATE)

    def _set_path(self, path: Sequence[tuple[float, Box]]) -> None:
        self._motion = MotionModel(path[0][1].center, self._motion.frame_size)
        for (before, _), (time, box) in pairwise(path):
            self._motion.advance(abs(time - before))
            self._motion.update(box.center)

    def _restart(self, picture: Picture, box: Box, rate: float) -> Steps[None]:
        self._filter = BoxFilter(box, picture.size, self.settings)
        self._presence, self._crossing = Presence(self.settings), Crossing()
        self._aligner = TemplateAligner(picture, box)
        self._scene = self._redetector = self._best = None
        self._last_clear = box
        self._frame = self._searched_frame = 0  # counted from this one
        seen = yield from self._target.learn_given(picture, box, rate)
        if self._segmenter:
            yield from self._segmenter.decode_given(seen, box, rate)
            self.mask = self._segmenter.mask(picture, box) if self.settings.masks else None

    # The steps of `_observe`

    def _predict(self, picture: Picture) -> Box:
        """The box goes to the prediction. A lost target's keeps to its best guess, and moves as predicted."""
        self._frame += 1
        self._crossing.advance()
        (x, y), (last_x, last_y) = self._filter.box.center, self._motion.predicted
        self._motion.advance(self._elapsed, self._scene.shift(picture) if self._scene else None)
        next_x, next_y = self._motion.predicted
        self._filter.move_to((x + next_x - last_x, y + next_y - last_y))
        return self._filter.box

    def _align(self, picture: Picture, predicted: Box) -> Alignment:
        if self._aligner is None:
            return Alignment(predicted)
        alignment = self._aligner.align(picture, predicted, self._motion.error)
        if alignment.residual < ROUGH_FIT:
            self._filter.follow_alignment(alignment)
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
            and not (self._crossing.is_under_way or self._neighbours.touch(self._filter.box))
        )

    def _is_turn_of_redetection(self) -> bool:
        """Once a loss is no longer fresh, a frame has time for one search, nearby or elsewhere."""
        lost = self._presence.frames_lost
        is_gone = lost > LONGEST_GAP or (self._best is not None and self._best.score < FAINT)
        return self.settings.redetect and is_gone and lost >= SETTLED and lost % TURNS != 0

    def _extent(self, alignment: Alignment) -> Extent:
        if self._presence.frames_lost >= SETTLED:
            return NARROW
        return CENTRAL if alignment.residual < CENTERED and not self._neighbours.boxes else WHOLE

    def _search_nearby(self, picture: Picture, extent: Extent) -> Steps[list[Candidate]]:
        penalty = self.settings.distance_penalty
        if self._crossing.is_under_way:
            penalty *= 4
        elif self._presence.frames_in_doubt:
            penalty *= 2
        found = yield from self._target.search(picture, Window.around(self._filter.box, extent), penalty)
        candidates = [self._with_prior(c) for c in islice(found, 3 if self._neighbours.boxes else 1)]
        self._searched_frame = self._frame
        return candidates

    def _look_again_if_missed(self, picture: Picture, candidates: list[Candidate]) -> Steps[list[Candidate]]:
        """The network scores a target low near the edge of its cells, so it looks wider, and then closer."""
        if self._presence.frames_lost:
            return candidates
        is_missed = candidates[0].score < self._presence.threshold(1)
        if is_missed and candidates[0].features.window.extent == CENTRAL:
            candidates = yield from self._search_nearby(picture, WHOLE)
        best, expected = candidates[0], self._filter.box
        offset = math.dist(best.box.center, expected.center) / self._filter.size
        if offset > OFF_CENTER and self._presence.is_poor(best.score):
            closer = yield from self._target.check(picture, Box.around(best.box.center, expected.size))
            candidates[0] = self._with_prior(closer) if closer.score > best.score else best
        return candidates

    def _with_prior(self, candidate: Candidate) -> Candidate:
        return replace(
            candidate, prior=self._motion.prior(candidate.box, self._filter.size, self._presence.frames_lost)
        )

    def _is_plausible(self, picture: Picture, candidate: Candidate) -> bool:
        """It must score well enough. Unless it plainly goes on from the track, it needs the colours too."""
        presence = self._presence
        return candidate.is_blob or (
            candidate.score >= presence.threshold(presence.expectation(candidate))
            and (
                presence.is_continued_by(candidate)
                or self._target.has_colors(picture, candidate, presence.frames_lost)
            )
        )

    def _outlined_by_color(self, picture: Picture, candidate: Candidate) -> Candidate:
        """A target that turns or bends can look new to the network at a stroke, yet keeps its colours."""
        seen, is_wanted = candidate.features, self.settings.blobs and self._presence.is_poor(candidate.score)
        if is_wanted and not self._crossing.is_under_way and (box := self._target.blob(picture, seen)):
            blob = self._with_prior(replace(candidate, box=box, score=BLOB_SCORE, is_blob=True))
            if self._presence.expectation(blob) > BLOB_PRIOR and not self._neighbours.touch(box):
                return blob
        return candidate

    # Several targets

    @property
    def _present_box(self) -> Box | None:
        return None if self._presence.state is State.LOST else self._filter.box

    def _bids(self, seen: Observation) -> list[Bid]:
        if seen.candidates is None:
            return [Bid(box, 1.0)] if (box := self._present_box) else []
        return [Bid(candidate.box, self._presence.claim(candidate)) for candidate in seen.candidates]

    # The steps of `_conclude`

    def _is_crossing(self, candidate: Candidate, seen: Observation) -> bool:
        """Whether the candidate may cover two objects: with a neighbour, or with an unseen look-alike."""
        return self._neighbours.cover(candidate.box, seen.predicted) or self._crossing.explains(
            candidate.box, seen.predicted
        )

    def _keep_course(self, candidate: Candidate) -> None:
        self._filter.move_to(weighed_center(candidate.box, self._motion, self._filter.size))
        self._motion.update(self._filter.box.center)
        self._presence.doubt(candidate.score / 2)  # it is one of two
        self._aligner = None

    def _redetect_if_in_doubt(
        self, picture: Picture, seen: Observation, candidate: Candidate | None
    ) -> Steps[Candidate | None]:
        doubt, lost = self._presence.frames_in_doubt, self._presence.frames_lost
        is_fresh = doubt < FRESH_FRAMES or not (candidate or lost)
        is_due = is_fresh or doubt % TURNS == 1 or seen.candidates is None
        is_clear = candidate is not None and self._presence.is_clear(candidate)
        is_first_dip = candidate is not None and candidate.prior > EXPECTED and not doubt  # it often passes
        if is_clear or is_first_dip or not (is_due and self.settings.redetect and self._best):
            return None
        self._redetector = self._redetector or Redetector(self._target, self._presence, self._neighbours)
        # A place that scores well but was refused, as a stranger or a neighbour is, sets no high bar.
        nearby = candidate or replace(self._best, score=min(self._best.score, self._presence.threshold(1)))
        size = self._filter.size
        is_fast = not self._motion.steps or self._motion.speed > FAST * size
        outlook = Outlook(seen.predicted, self._last_clear, self._motion.reach(size, lost), is_fresh, is_fast)
        found = yield from self._redetector.search(picture, outlook, nearby)
        return found and self._with_prior(found)

    def _accept(self, picture: Picture, candidate: Candidate, alignment: Alignment) -> Steps[None]:
        self._presence.accept(candidate)
        self._best, is_clear = candidate, self._presence.state is State.TRACKING
        if not (is_clear and self._filter.stands(alignment, candidate)):
            self._filter.follow_candidate(candidate)
            self._aligner = TemplateAligner(picture, self._filter.box) if is_clear else None
            yield from self._segment(candidate)
        self._motion.update(self._filter.box.center)

    def _learn_if_clear(self, picture: Picture, candidate: Candidate) -> Steps[None]:
        if self._presence.state is State.TRACKING:
            self._redetector, self._last_clear = None, self._filter.box
            if not self._neighbours.touch(self._filter.box):
                yield from self._target.learn(
                    picture,
                    candidate,
                    self._filter.reported if candidate.is_blob else self._filter.box,
                    self._frame,
                )

    def _lose(self, picture: Picture, seen: Observation) -> None:
        """The box goes to the best guess, and keeps its last trusted size."""
        best, lost, self._aligner = self._best, self._presence.frames_lost, None
        guess = self._guess = self._guess if lost else BestGuess()
        nearby = None if seen.candidates is None else best
        if nearby:
            is_suspect = guess.needs_colors(nearby, lost)
            guess.rate(nearby, is_suspect and not self._target.has_colors(picture, nearby, COLOR_PATIENCE))
        elsewhere = self._redetector and self._redetector.take_runner_up()
        if elsewhere and guess.moves_to(elsewhere, lost):
            self._best = elsewhere
            self._filter.move_to(elsewhere.box.center)
        elif nearby and guess.is_empty(lost):
            self._filter.move_to(self._motion.predicted)
        elif nearby and not self._neighbours.touch(nearby.box):
            self._filter.move_to(nearby.box.center)
        elif nearby and nearby.score > self._presence.threshold(1) and nearby.prior > HIDDEN_PRIOR:
            self._go_behind_neighbour(nearby)
        self._presence.reject(best.score if best else 0)

    def _go_behind_neighbour(self, candidate: Candidate) -> None:
        """A hidden target goes along with what hides it, and is likely to come out beside it."""
        self._filter.follow_hidden(candidate)
        self._motion.update(self._filter.box.center)
        self._presence.hide()

    def _segment(self, candidate: Candidate) -> Steps[None]:
        if self._segmenter:
            yield from self._segmenter.decode(candidate.features, self._filter.reported)

    def _result(self, picture: Picture) -> Result:
        box, confidence = self._filter.reported, self._presence.confidence
        if self._presence.state is State.LOST or not self._segmenter:
            return Result(box, confidence, self._presence.state is not State.LOST)
        mask = self._segmenter.mask(picture, box) if self.settings.masks else None
        return Result(self._segmenter.tightened(box), confidence, True, mask=mask)

    def _watch_scene(self, picture: Picture) -> None:
        error = self._motion.error_without_scene
        is_erratic = error > ERRATIC * self._filter.size and self._presence.frames_lost < LONGEST_GAP
        self._scene = SceneMotion(picture, self._filter.box, error) if is_erratic else None
