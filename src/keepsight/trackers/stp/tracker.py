"""The STP tracker: two pathways vote for the centre, and each learns only from what the whole agrees on."""

import numpy as np

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.stp.convnet import ConvNetPart
from keepsight.trackers.stp.fusion import Fusion, Verdict, peak_distance
from keepsight.trackers.stp.parts import FilterParts
from keepsight.trackers.stp.proposals import Role, propose
from keepsight.trackers.stp.settings import PRESETS, StpSettings
from keepsight.trackers.stp.shape import Segmentation, Shape
from keepsight.trackers.stp.stretch import Sightings, stretch
from keepsight.trackers.stp.view import View, Viewer, load_trunk
from keepsight.trackers.stp.zone import Map, Pair, Zone
from keepsight.trackers.threads import limited_threads

# The shares of a measured change that the box takes in one frame.
SCALE_RATE = 0.7  # from the parts
ASPECT_RATE = 0.45  # from the parts
SHAPE_SIZE_RATE = 0.3
SHAPE_CENTER_RATE = 0.5
SLACK = 0.15  # the shape is too coarse to tell a smaller relative change
SURE = (0.3, 0.8)  # the confidences at which the parts have no say in the box, and their full say

SHAPE_EVERY = 3  # frames between the shape's lessons
SHAPE_LESSON = 0.07  # the share of the shape's memory that one replaces
SMALLEST_SIDE = 4.0  # pixels


class StpTracker(Tracker[StpSettings]):
    name = "stp"
    presets = PRESETS
    _seen: tuple[Zone, dict[str, Map], Segmentation | None] | None = None

    def insight(self) -> Insight:
        if self._seen is None:
            return Insight()
        zone, maps, shape = self._seen
        parts: dict[str, list[Box]] = {role.value: [] for role in Role}
        for role, offset, side in dict.fromkeys((p.role, p.offset, p.side) for p in self._parts.parts):
            parts[role.value].append(Box.around(self._center + zone.pitch * offset, zone.pitch * side))
        return Insight(
            {name: Heatmap(values, zone.region(zone.cells)) for name, values in maps.items()},
            parts,
            None if shape is None else Heatmap(shape.chance, zone.region(zone.cells - 0.5)),
        )

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        settings = self.settings
        with limited_threads(self.model.threads):
            trunk = self.model.shared(load_trunk, settings.trunk) if settings.trunk else None
            self._viewer = Viewer(settings, self.model)
            self._frame = 0
            view, size = yield from self._move_to(picture, box)
            self._parts = FilterParts(settings, propose(view, size, settings))
            self._shape = Shape(view, size) if settings.shape else None
            self._convnet = ConvNetPart(settings, view.features.shape[2], trunk, self.model.torch_device)
            self._convnet.first.append(self._convnet.sample(view.inputs, view.zone.middle))

    def _follow(self, picture: Picture) -> Steps[Result]:
        settings = self.settings
        with limited_threads(self.model.threads):
            view = yield from self._look(picture)
            self._frame += 1
            size = self._size / view.zone.pitch
            started = self._frame >= settings.first_frames and settings.pathways != "parts"
            parts = self._parts.vote(view.features)
            convnet = self._convnet.vote(view.inputs) if started else None
            shape = self._shape.segment(view) if self._shape else None
            verdict = self._fusion.decide(parts, convnet, shape, size)
            self._seen = view.zone, verdict.maps, shape
            present = verdict.confidence > settings.present_above

            sightings = self._parts.watch(view.features, verdict.peak, size)
            center, growth = self._fit_box(verdict, size, sightings, shape)
            self._place(view.zone.in_frame(center), self._size * growth, picture)

            if self._shape and present and self._frame % SHAPE_EVERY == 0:
                self._shape.learn(view, center, self._size / view.zone.pitch, SHAPE_LESSON)
            if settings.pathways != "parts":
                self._teach_convnet(view, center, present, parts, convnet)
            if self._frame % settings.review_every == 0:
                yield from self._review_parts(picture, present)
            return Result(Box.around(self._center, self._size), verdict.confidence, present)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        with limited_threads(self.model.threads):
            view, size = yield from self._move_to(picture, box)
            self._parts.restart(propose(view, size, self.settings))
            if self._shape:
                self._shape.learn(view, view.zone.middle, size, 0.5)
            if self.settings.pathways != "parts":
                self._convnet.recent.clear()  # they may show what the tracker had drifted to
                self._convnet.first.append(self._convnet.sample(view.inputs, view.zone.middle))
                self._convnet.update()

    def _move_to(self, picture: Picture, box: Box) -> Steps[tuple[View, Pair]]:
        """The view around a user's box, and the box's size in its cells."""
        self._center, self._size = np.array(box.center), np.array(box.size)
        self._fusion = Fusion(self.settings)
        view = yield from self._look(picture)
        self._seen = view.zone, {}, None
        return view, self._size / view.zone.pitch

    def _look(self, picture: Picture) -> Steps[View]:
        return self._viewer.look(picture, Zone.around(self._center, self._size, self.settings))

    def _fit_box(
        self, verdict: Verdict, size: Pair, sightings: Sightings, shape: Segmentation | None
    ) -> tuple[Pair, Pair]:
        """The new centre in cells, and the factors on size. The shape has more say as parts match less."""
        shift, factors = stretch(sightings)
        say = np.interp(verdict.confidence, SURE, (0, 1)) if self.settings.stretch else 0.0
        center, growth = verdict.peak + say * shift, say * np.log(factors)
        growth = SCALE_RATE * growth.mean() + ASPECT_RATE * (growth - growth.mean())
        if shape is not None:
            blob_center, blob_size, trust = shape.fit(center, size)
            trust *= max(1 - verdict.response, 0)
            center = center + trust * SHAPE_CENTER_RATE * size * _past(
                (blob_center - center) / size, SLACK / 2
            )
            growth += trust * SHAPE_SIZE_RATE * _past(np.log(blob_size / size), SLACK)
        return center, np.exp(growth)

    def _place(self, center: Pair, size: Pair, picture: Picture) -> None:
        """Move the box, but never farther out of the frame, nor to a size beyond use."""
        self._center = center.clip(np.minimum(self._center, 0), np.maximum(self._center, picture.size))
        if not self.settings.lock_size:
            self._size = size.clip(
                np.minimum(self._size, SMALLEST_SIDE), np.maximum(self._size, picture.size)
            )

    def _teach_convnet(
        self, view: View, center: Pair, present: bool, parts: Map, convnet: Map | None
    ) -> None:
        settings, network = self.settings, self._convnet
        if convnet is None:
            if present:
                network.first.append(network.sample(view.inputs, center))
            network.train(settings.warm_steps)
            if self._frame == settings.first_frames - 1:
                network.update()
        elif settings.updates != "none":
            if settings.updates == "all" or (
                present and network.highly_confident(peak_distance(parts, convnet))
            ):
                network.recent.append(network.sample(view.inputs, center))
            if (self._frame + 1 - settings.first_frames) % settings.review_every == 0:
                network.update()

    def _review_parts(self, picture: Picture, present: bool) -> Steps[None]:
        newcomers = []
        if present:  # a second look puts the target on a whole cell, so that offsets are exact
            view = yield from self._look(picture)
            newcomers = propose(view, self._size / view.zone.pitch, self.settings)
        self._parts.review(newcomers)


def _past(change: Pair, slack: float) -> Pair:
    return change - np.clip(change, -slack, slack)
