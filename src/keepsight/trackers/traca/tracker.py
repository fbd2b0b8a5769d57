"""TRACA's tracking loop: Sec. 3.4."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from keepsight.features.engines import on_host
from keepsight.features.model import Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.peaks import center_of_mass, highest_cell, interpolated_peak
from keepsight.trackers.threads import torch_step
from keepsight.trackers.traca.adaptation import augment, fine_tune, select_expert, without_background
from keepsight.trackers.traca.filters import FilterBank, likeness
from keepsight.trackers.traca.networks import STRIDE, load_networks
from keepsight.trackers.traca.settings import PRESETS, TracaSettings

LEAST_PADDING = 1.5  # along the longer side of a thin target
SMALLEST_SIDE = 4.0  # pixels; scale search shrinks no box below this
FULL_LIKENESS = 0.8  # the likeness that counts as a confidence of 1
REFINE_BEYOND = 0.5  # cells; the peak of a shorter move is read only once
MAX_REFINEMENT = 0.5  # cells; a second reading that is farther away has found another peak
CORRECTION_RATE = 0.5  # gamma for a box that the user gives


@dataclass(frozen=True)
class Sighting:
    """The best match in one searched region."""

    box: Box
    peak: float  # R_max
    filters: Tensor  # Eq. 3 for the target as it looks there
    response: Heatmap


@dataclass(frozen=True)
class Occlusion:
    """The tracker as it was before its response dropped."""

    filters: Tensor
    box: Box
    frame: int


class TracaTracker(Tracker[TracaSettings]):
    name = "traca"
    presets = PRESETS

    expert: int  # the one chosen by the latest `init`
    _latest: Heatmap | None = None

    def insight(self) -> Insight:
        return Insight({"response": self._latest} if self._latest else {})

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        with torch_step(self.model.threads):
            settings, networks = self.settings, self.model.shared(load_networks)
            self._padding = _padding(box, settings)
            cells = settings.side // STRIDE
            target_cells = cells / self._padding[0], cells / self._padding[1]
            sigma = settings.label_sigma * math.sqrt(math.prod(target_cells))
            self._bank = FilterBank(cells, sigma, settings, self.model.torch_device)

            crop = self._crop(picture, box)
            samples = yield from self._raw_features(augment(crop))
            self.expert = select_expert(networks, crop, samples[:1], settings.selection)
            tuned = fine_tune(networks.experts[self.expert], samples, self._bank.label, settings)
            self._encoder = without_background(tuned, samples[:1], target_cells, settings.channels)
            self._filters = self._trusted = self._bank.estimate(self._compress(samples[:1])[0])

            self._box, self._frame, self._latest = box, 0, None
            self._usual_peak = 0.0  # the running mean of R_max
            self._occlusion: Occlusion | None = None

    def _follow(self, picture: Picture) -> Steps[Result]:
        with torch_step(self.model.threads):
            self._frame += 1
            sighting = yield from self._search(picture, self._filters, self._box, self._scales(picture))
            if self._frame == 1:
                self._usual_peak = sighting.peak
            sighting = yield from self._handle_occlusion(picture, sighting)
            self._box, self._latest = sighting.box, sighting.response
            fresh = sighting.filters
            if self.settings.crop_again:
                fresh = yield from self._filters_at(picture, self._box)
            self._learn(fresh, sighting.peak)
            return self._judge(fresh)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        with torch_step(self.model.threads):
            fresh = yield from self._filters_at(picture, box)
            self._filters = self._trusted = self._trusted.lerp(fresh, CORRECTION_RATE)
            self._box, self._occlusion = box, None

    def _scales(self, picture: Picture) -> list[float]:
        """The sizes to try in this frame, the present one first."""
        step = self.settings.scale_step
        if step == 1 or self._frame % self.settings.scale_interval:
            return [1.0]
        may_shrink = min(self._box.size) > SMALLEST_SIDE
        may_grow = max(self._box.size) < max(picture.size)
        return [1.0] + [1 / step] * may_shrink + [step] * may_grow

    def _search(
        self, picture: Picture, filters: Tensor, box: Box, scales: Sequence[float]
    ) -> Steps[Sighting]:
        """Eq. 4 and 8 to 10. The first scale gives the position, and the best one gives the size."""
        bank, by_peak = self._bank, self.settings.scale_by == "peak"
        codes = yield from self._codes(picture, [box.scaled(scale) for scale in scales])
        responses = on_host(bank.integrate(bank.responses(filters, codes if by_peak else codes[:1])))
        places, peaks = zip(*map(self._peak, responses), strict=True)
        x, y = self._displacement(filters, codes[:1], places[0])
        fresh = [
            bank.estimate(code, (x / scale, y / scale)) for code, scale in zip(codes, scales, strict=True)
        ]
        best = int(np.argmax(peaks if by_peak else [likeness(each, filters) for each in fresh]))

        region = self._region(box)
        cell = np.divide(region.size, bank.cells)  # pixels
        center = np.clip(box.center + cell * (x, y), 0, picture.size)
        response = Heatmap(responses[0], Box.around(region.center - cell / 2, region.size))
        return Sighting(Box.around(center, box.size).scaled(scales[best]), max(peaks), fresh[best], response)

    def _displacement(self, filters: Tensor, code: Tensor, peak: tuple[float, float]) -> tuple[float, float]:
        """The paper's p: how many cells the target moved, from the response's `peak` on a (1, K, S, S) map.

        The search window is centred on the old position and admits still background. Both pull the peak
        back, so a long move is read again, through the window that the filters were learned with.
        """
        bank, middle = self._bank, self._bank.cells // 2
        shift = peak[0] - middle, peak[1] - middle
        if not self.settings.refine_peak or math.hypot(*shift) <= REFINE_BEYOND:
            return shift
        refined, _ = self._peak(on_host(bank.integrate(bank.responses(filters, code, shift)))[0])
        return (
            (refined[0] - middle, refined[1] - middle) if math.dist(refined, peak) < MAX_REFINEMENT else shift
        )

    def _peak(self, response: NDArray[np.float32]) -> tuple[tuple[float, float], float]:
        """The sub-cell position of a response's maximum, and its height."""
        if self.settings.peak == "interpolated":
            return interpolated_peak(response)
        return center_of_mass(response, highest_cell(response)), float(response.max())

    def _handle_occlusion(self, picture: Picture, sighting: Sighting) -> Steps[Sighting]:
        """After a sudden drop of the response, also look where the target was, with the filters of then."""
        settings, occlusion = self.settings, self._occlusion
        if occlusion is None:
            armed = settings.redetect and self._frame > settings.redetect_after
            if armed and sighting.peak < settings.occlusion_drop * self._usual_peak:
                self._occlusion = Occlusion(self._filters, self._box, self._frame)
            return sighting
        age = self._frame - occlusion.frame
        if age >= settings.redetect_frames:
            self._occlusion = None
        if age % settings.redetect_interval == 0:
            rival = yield from self._search(picture, occlusion.filters, occlusion.box, [1.0])
            if rival.peak > sighting.peak:
                self._filters, self._occlusion = occlusion.filters, None
                return rival
        return sighting

    def _filters_at(self, picture: Picture, box: Box) -> Steps[Tensor]:
        """Eq. 3, on a new crop around `box`."""
        codes = yield from self._codes(picture, [box])
        return self._bank.estimate(codes[0])

    def _learn(self, fresh: Tensor, peak: float) -> None:
        """Eq. 7, and the running mean of R_max."""
        rate = self.settings.learning_rate * (self.settings.occluded_learning if self._occlusion else 1)
        self._filters = self._filters.lerp(fresh, rate)
        self._usual_peak += self.settings.learning_rate * (peak - self._usual_peak)

    def _judge(self, fresh: Tensor) -> Result:
        """How like the trusted filters this frame's are. Those never learn from a box that is in doubt."""
        confidence = min(max(likeness(fresh, self._trusted) / FULL_LIKENESS, 0.0), 1.0)
        if present := confidence >= self.settings.present_above:
            self._trusted = self._trusted.lerp(fresh, self.settings.learning_rate)
        return Result(self._box, confidence, present)

    def _codes(self, picture: Picture, boxes: Sequence[Box]) -> Steps[Tensor]:
        features = yield from self._raw_features(np.stack([self._crop(picture, box) for box in boxes]))
        return self._compress(features)

    def _raw_features(self, crops: Pixels) -> Steps[Tensor]:
        tap = self.model.shared(load_networks).tap
        features: Tensor = tap((yield Request(self.model.network(tap.backbone), (crops,))))
        return features

    def _compress(self, features: Tensor) -> Tensor:
        code: Tensor = self._encoder(features)
        return code.contiguous()

    def _crop(self, picture: Picture, box: Box) -> Pixels:
        return picture.crop(self._region(box), (self.settings.side, self.settings.side))

    def _region(self, box: Box) -> Box:
        return Box.around(box.center, (box.width * self._padding[0], box.height * self._padding[1]))


def _padding(box: Box, settings: TracaSettings) -> tuple[float, float]:
    """The region's width and height over the target's."""
    skew = (box.height / box.width) ** ((1 - settings.stretch) / 2)
    return max(settings.padding * skew, LEAST_PADDING), max(settings.padding / skew, LEAST_PADDING)
