"""TRACA's tracking loop: Sec. 3.4."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from keepsight.features.engines import on_host
from keepsight.features.model import Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.peaks import center_of_mass, highest_cell, interpolated_peak
from keepsight.trackers.threads import torch_step
from keepsight.trackers.traca.adaptation import augment, fine_tune, remove_background_channels, select_expert
from keepsight.trackers.traca.filters import (
    FilterBank,
    Shift,
    blended,
    cosine_similarity,
    padded,
    size_change,
)
from keepsight.trackers.traca.fourier import Maps, Spectra
from keepsight.trackers.traca.networks import STRIDE, Encoder, load_networks
from keepsight.trackers.traca.settings import PRESETS, TracaSettings

MIN_SEARCH_AREA_SCALE = 1.5  # along the longer side of a thin target
MIN_BOX_SIDE = 4.0  # pixels; scale search shrinks no box below this
FULL_SIMILARITY = 0.8  # the cosine similarity that counts as a confidence of 1
REFINE_BEYOND = 0.5  # cells; the peak of a shorter move is read only once
MAX_REFINEMENT = 0.5  # cells; a second reading that is farther away has found another peak
FIRST_FILTERS_SHARE = 0.1  # in those that the size is measured against, which limits its drift
MIN_SIZE_SIMILARITY = 0.2  # filters that are less similar show something else, whose size is ignored
SIZE_DEAD_ZONE = 0.002  # a smaller relative change is noise, which would make a still box creep
CALM_MOVE = 1.5  # cells; a longer move needs the whole search area, in its frame and the next
CALM_PEAK = 0.75  # so does a peak below this share of the previous frame's
CORRECTION_RATE = 0.5  # gamma for a box that the user gives


@dataclass(frozen=True)
class Candidate:
    """The best match in one search area."""

    box: Box
    peak: float  # R_max
    move: float  # cells from the area's middle
    filters: Spectra  # Eq. 3 for the target as it looks there
    response: Heatmap


@dataclass(frozen=True)
class Occlusion:
    """The tracker as it was before its response dropped."""

    filters: Spectra
    box: Box
    frame: int


class TracaTracker(Tracker[TracaSettings]):
    """TRACA, as `keepsight.create("traca")` makes it. `Tracker` describes its methods."""

    name = "traca"
    presets = PRESETS

    expert: int  # the one chosen by the latest `init`
    _latest: Heatmap | None = None

    def insight(self) -> Insight:
        """The latest frame's integrated response, as the map `response`."""
        return Insight({"response": self._latest} if self._latest else {})

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        with torch_step(self.model.threads):
            settings, networks = self.settings, self.model.shared(load_networks)
            self._search_area_scale = _search_area_scale(box, settings)
            cells = settings.side // STRIDE
            target_cells = cells / self._search_area_scale[0], cells / self._search_area_scale[1]
            sigma = settings.label_sigma * math.sqrt(math.prod(target_cells))
            self._bank = FilterBank(cells, sigma, settings)

            crop = self._crop(picture, box)
            samples = yield from self._raw_features(augment(crop))
            self.expert = select_expert(networks, crop, samples[:1], settings.selection)
            label = torch.as_tensor(self._bank.label, device=samples.device)
            tuned = fine_tune(networks.experts[self.expert], samples, label, settings)
            encoder = remove_background_channels(tuned, samples[:1], target_cells, settings.channels)
            self._encoder = Encoder(encoder)
            if settings.margin_pixels:
                filters = yield from self._filters_at(picture, box)
            else:
                filters = self._bank.estimate((yield from self._compress(samples[:1]))[0])
            self._filters = self._reference_filters = self._first_filters = filters

            self._box, self._frame, self._latest = box, 0, None
            self._mean_peak = 0.0  # the running mean of R_max
            self._last_move = self._last_peak = 0.0
            self._occlusion: Occlusion | None = None

    def _follow(self, picture: Picture) -> Steps[Result]:
        with torch_step(self.model.threads):
            self._frame += 1
            candidate = yield from self._search_nearby(picture)
            if self._frame == 1:
                self._mean_peak = candidate.peak
            candidate = yield from self._handle_occlusion(picture, candidate)
            self._box, self._latest = self._resized(candidate, picture), candidate.response
            current = candidate.filters
            if self.settings.crop_again:
                current = yield from self._filters_at(picture, self._box)
            self._update_filters(current, candidate.peak)
            return self._result(current)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        with torch_step(self.model.threads):
            current = yield from self._filters_at(picture, box)
            filters = blended(self._reference_filters, current, CORRECTION_RATE)
            self._filters = self._reference_filters = self._first_filters = filters
            self._box, self._occlusion = box, None
            self._last_move = self._last_peak = 0.0

    def _scales(self, picture: Picture) -> list[float]:
        """The sizes to try in this frame, the present one first."""
        step = self.settings.scale_step
        if self.settings.scale_by == "gradient" or not self._size_is_due():
            return [1.0]
        may_shrink = min(self._box.size) > MIN_BOX_SIDE
        may_grow = max(self._box.size) < max(picture.size)
        return [1.0] + [1 / step] * may_shrink + [step] * may_grow

    def _search_nearby(self, picture: Picture) -> Steps[Candidate]:
        """Search around the last box: without the area's margin if that is enough, and otherwise with it."""
        search = partial(self._search, picture, self._filters, self._box, self._scales(picture))
        margin = self.settings.margin_pixels if self._last_move <= CALM_MOVE else 0
        candidate = yield from search(margin)
        if margin and (candidate.move > CALM_MOVE or candidate.peak < CALM_PEAK * self._last_peak):
            candidate = yield from search(0)
        self._last_move, self._last_peak = candidate.move, candidate.peak
        return candidate

    def _search(
        self, picture: Picture, filters: Spectra, box: Box, scales: Sequence[float], margin: int
    ) -> Steps[Candidate]:
        """Eq. 4 and 8 to 10. The first scale gives the position, and the best one gives the size."""
        bank, by_peak = self._bank, self.settings.scale_by == "peak"
        codes = yield from self._compressed_features(picture, [box.scaled(scale) for scale in scales], margin)
        responses = bank.integrate(bank.responses(filters, codes if by_peak else codes[:1]))
        positions, peaks = zip(*map(self._peak, responses), strict=True)
        x, y = self._displacement(filters, codes[:1], positions[0])
        current = [
            bank.estimate(code, (x / scale, y / scale)) for code, scale in zip(codes, scales, strict=True)
        ]
        best = int(np.argmax(peaks if by_peak else [cosine_similarity(each, filters) for each in current]))

        region = self._region(box)
        cell = np.divide(region.size, bank.cells)  # pixels
        center = np.clip(box.center + cell * (x, y), 0, picture.size)
        response = Heatmap(responses[0], Box.around(region.center - cell / 2, region.size))
        found = Box.around(center, box.size).scaled(scales[best])
        return Candidate(found, max(peaks), math.hypot(x, y), current[best], response)

    def _resized(self, candidate: Candidate, picture: Picture) -> Box:
        """The candidate's box, stretched as its filters are against the learned ones."""
        settings, box = self.settings, candidate.box
        if settings.scale_by != "gradient" or not self._size_is_due():
            return box
        filters = blended(self._filters, self._first_filters, FIRST_FILTERS_SHARE)
        if cosine_similarity(candidate.filters, filters) <= MIN_SIZE_SIMILARITY:
            return box
        change = np.array(size_change(filters, candidate.filters))
        scale, aspect = change - change.clip(-SIZE_DEAD_ZONE, SIZE_DEAD_ZONE)
        factors = np.exp(settings.scale_rate * scale + settings.aspect_rate * aspect * np.array([1, -1]))
        size = box.size * factors.clip(1 / settings.scale_step, settings.scale_step)
        limits = np.minimum(box.size, MIN_BOX_SIDE), np.maximum(box.size, max(picture.size))
        return Box.around(box.center, size.clip(*limits))

    def _size_is_due(self) -> bool:
        return self.settings.scale_step > 1 and self._frame % self.settings.scale_interval == 0

    def _displacement(self, filters: Spectra, code: Maps, peak: tuple[float, float]) -> Shift:
        """The paper's p: how many cells the target moved, from the response's `peak` on a (1, K, S, S) map.

        The search window is centred on the old position and admits still background. Both pull the peak
        back, so a long move is read again, through the window that the filters were learned with.
        """
        bank, middle = self._bank, self._bank.cells // 2
        shift = peak[0] - middle, peak[1] - middle
        if not self.settings.refine_peak or math.hypot(*shift) <= REFINE_BEYOND:
            return shift
        refined, _ = self._peak(bank.integrate(bank.responses(filters, code, shift))[0])
        return (
            (refined[0] - middle, refined[1] - middle) if math.dist(refined, peak) < MAX_REFINEMENT else shift
        )

    def _peak(self, response: Maps) -> tuple[tuple[float, float], float]:
        """The sub-cell position of a response's maximum, and its height."""
        if self.settings.peak == "interpolated":
            return interpolated_peak(response)
        return center_of_mass(response, highest_cell(response)), float(response.max())

    def _handle_occlusion(self, picture: Picture, candidate: Candidate) -> Steps[Candidate]:
        """After a sudden drop of the response, also look where the target was, with the filters of then."""
        settings, occlusion = self.settings, self._occlusion
        if occlusion is None:
            armed = settings.redetect and self._frame > settings.redetect_after
            if armed and candidate.peak < settings.occlusion_drop * self._mean_peak:
                self._occlusion = Occlusion(self._filters, self._box, self._frame)
            return candidate
        age = self._frame - occlusion.frame
        if age >= settings.redetect_frames:
            self._occlusion = None
        if age % settings.redetect_interval == 0:
            redetected = yield from self._search(
                picture, occlusion.filters, occlusion.box, [1.0], self.settings.margin_pixels
            )
            if redetected.peak > candidate.peak:
                self._filters, self._occlusion = occlusion.filters, None
                return redetected
        return candidate

    def _filters_at(self, picture: Picture, box: Box) -> Steps[Spectra]:
        """Eq. 3, on a new crop around `box`."""
        codes = yield from self._compressed_features(picture, [box], self.settings.margin_pixels)
        return self._bank.estimate(codes[0])

    def _update_filters(self, current: Spectra, peak: float) -> None:
        """Eq. 7, and the running mean of R_max."""
        rate = self.settings.learning_rate * (self.settings.occluded_learning if self._occlusion else 1)
        self._filters = blended(self._filters, current, rate)
        self._mean_peak += self.settings.learning_rate * (peak - self._mean_peak)

    def _result(self, current: Spectra) -> Result:
        """The confidence is the similarity to the reference filters, which learn only while present."""
        confidence = min(max(cosine_similarity(current, self._reference_filters) / FULL_SIMILARITY, 0.0), 1.0)
        if present := confidence >= self.settings.present_above:
            self._reference_filters = blended(self._reference_filters, current, self.settings.learning_rate)
        return Result(self._box, confidence, present)

    def _compressed_features(self, picture: Picture, boxes: Sequence[Box], margin: int) -> Steps[Maps]:
        """The (N, K, S, S) maps of the areas around `boxes`, blank within `margin` pixels of an edge."""
        crops = np.stack([self._crop(picture, box, margin) for box in boxes])
        codes = yield from self._compress((yield from self._raw_features(crops)))
        return padded(codes, margin // STRIDE)

    def _raw_features(self, crops: Pixels) -> Steps[Tensor]:
        tap = self.model.shared(load_networks).tap
        features: Tensor = tap((yield Request(self.model.network(tap.backbone), (crops,))))
        return features

    def _compress(self, features: Tensor) -> Steps[Maps]:
        (codes,) = yield Request(self._encoder, (features,))
        return np.ascontiguousarray(on_host(codes))

    def _crop(self, picture: Picture, box: Box, margin: int = 0) -> Pixels:
        side = self.settings.side - 2 * margin
        return picture.crop(self._region(box).scaled(side / self.settings.side), (side, side))

    def _region(self, box: Box) -> Box:
        return Box.around(
            box.center, (box.width * self._search_area_scale[0], box.height * self._search_area_scale[1])
        )


def _search_area_scale(box: Box, settings: TracaSettings) -> tuple[float, float]:
    """The search area's width and height over the target's."""
    skew = (box.height / box.width) ** ((1 - settings.stretch) / 2)
    return max(settings.padding * skew, MIN_SEARCH_AREA_SCALE), max(
        settings.padding / skew, MIN_SEARCH_AREA_SCALE
    )
