"""The STP tracker: two pathways vote for the centre, and each learns only from what the whole agrees on."""

import numpy as np

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.stp.box import fit_box
from keepsight.trackers.stp.convnet import ConvNetPart
from keepsight.trackers.stp.features import FeatureExtractor, SearchFeatures, load_trunk
from keepsight.trackers.stp.fusion import Fusion, peak_distance
from keepsight.trackers.stp.parts import FilterParts
from keepsight.trackers.stp.proposals import Role, propose
from keepsight.trackers.stp.settings import PRESETS, StpSettings
from keepsight.trackers.stp.shape import Segmentation, ShapeModel
from keepsight.trackers.stp.zone import Map, Pair, SearchZone
from keepsight.trackers.threads import torch_step

SHAPE_INTERVAL = 3  # frames between updates of the shape model
SHAPE_RATE = 0.07  # the learning rate of such an update
SHAPE_CORRECTION_RATE = 0.5  # the learning rate for a user's box
CELL_ASPECT_RATE = 0.3  # a frame
MIN_BOX_SIDE = 4.0  # pixels


class StpTracker(Tracker[StpSettings]):
    """STP, as `keepsight.create("stp")` makes it. `Tracker` describes its methods."""

    name = "stp"
    presets = PRESETS
    _latest: tuple[SearchZone, dict[str, Map], Segmentation | None] | None = None

    def insight(self) -> Insight:
        """The latest frame's voting maps, the parts' boxes by role, and the segmentation."""
        if self._latest is None:
            return Insight()
        zone, maps, shape = self._latest
        parts: dict[str, list[Box]] = {role.value: [] for role in Role}
        for role, offset, side in dict.fromkeys((p.role, p.offset, p.side) for p in self._parts.parts):
            parts[role.value].append(
                Box.around(self._center + zone.cell_size * offset, zone.cell_size * side)
            )
        return Insight(
            {name: Heatmap(values, zone.region(zone.cells)) for name, values in maps.items()},
            parts,
            None if shape is None else Heatmap(shape.probability, zone.region(zone.cells - 0.5)),
        )

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        settings = self.settings
        with torch_step(self.model.threads):
            trunk = self.model.shared(load_trunk, settings.trunk) if settings.trunk else None
            self._extractor = FeatureExtractor(settings, self.model)
            self._frame, self._first_aspect, self._cell_aspect = 0, box.width / box.height, 1.0
            view, size = yield from self._move_to(picture, box)
            self._parts = FilterParts(settings, propose(view, size, settings))
            self._shape = ShapeModel(view, size) if settings.shape else None
            self._convnet = ConvNetPart(settings, view.features.shape[2], trunk, self.model.torch_device)
            self._convnet.first.append(self._convnet.sample(view.inputs, view.zone.middle))

    def _follow(self, picture: Picture) -> Steps[Result]:
        settings = self.settings
        with torch_step(self.model.threads):
            view = yield from self._extract(picture)
            self._frame += 1
            size = self._size / view.zone.cell_size
            started = self._frame >= settings.first_frames and settings.pathways != "parts"
            parts = self._parts.vote(view.features)
            convnet = self._convnet.vote(view.inputs) if started else None
            shape = self._shape.segment(view) if self._shape else None
            estimate = self._fusion.fuse(parts, convnet, shape, size)
            self._latest = view.zone, estimate.maps, shape
            present = estimate.confidence > settings.present_above

            matches = self._parts.monitor(view.features, estimate.peak, size)
            stretch = settings.stretch and not (started and settings.pathways == "convnet")
            center, growth, clear = fit_box(estimate, size, matches if stretch else None, shape)
            self._place(view.zone.in_frame(center), self._size * growth, picture)
            self._stretch_cells(clear)

            if self._shape and present and self._frame % SHAPE_INTERVAL == 0:
                self._shape.learn(view, center, self._size / view.zone.cell_size, SHAPE_RATE)
            if settings.pathways != "parts":
                self._train_convnet(view, center, present, parts, convnet)
            if self._frame % settings.review_every == 0:
                yield from self._review_parts(picture, present)
            return Result(Box.around(self._center, self._size), estimate.confidence, present)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        with torch_step(self.model.threads):
            view, size = yield from self._move_to(picture, box)
            self._parts.restart(propose(view, size, self.settings))
            if self._shape:
                self._shape.learn(view, view.zone.middle, size, SHAPE_CORRECTION_RATE)
            if self.settings.pathways != "parts":
                self._convnet.recent.clear()  # they may show what the tracker had drifted to
                self._convnet.first.append(self._convnet.sample(view.inputs, view.zone.middle))
                self._convnet.update()

    def _move_to(self, picture: Picture, box: Box) -> Steps[tuple[SearchFeatures, Pair]]:
        """The view around a user's box, and the box's size in its cells."""
        self._center, self._size = np.array(box.center), np.array(box.size)
        self._fusion = Fusion(self.settings)
        view = yield from self._extract(picture)
        self._latest = view.zone, {}, None
        return view, self._size / view.zone.cell_size

    def _extract(self, picture: Picture) -> Steps[SearchFeatures]:
        zone = SearchZone.around(self._center, self._size, self._cell_aspect, self.settings)
        return self._extractor.extract(picture, zone)

    def _place(self, center: Pair, size: Pair, picture: Picture) -> None:
        """Move the box, but never farther out of the frame, nor to a size beyond use."""
        self._center = center.clip(np.minimum(self._center, 0), np.maximum(self._center, picture.size))
        if not self.settings.lock_size:
            smallest = np.minimum(self._size, MIN_BOX_SIDE)
            self._size = size.clip(smallest, np.maximum(self._size, picture.size))

    def _stretch_cells(self, clear: bool) -> None:
        """Stretch the cells with the box while its shape is `clear`, and otherwise return them to squares.

        On square cells the rigid parts pull the box back to its first aspect ratio, which stops it drifting.
        """
        wanted = self._size[0] / self._size[1] / self._first_aspect if clear else 1.0
        self._cell_aspect *= (wanted / self._cell_aspect) ** CELL_ASPECT_RATE

    def _train_convnet(
        self, view: SearchFeatures, center: Pair, present: bool, parts: Map, convnet: Map | None
    ) -> None:
        settings, network = self.settings, self._convnet
        if convnet is None:
            if present:
                network.first.append(network.sample(view.inputs, center))
            network.train(settings.warm_steps)
            if self._frame == settings.first_frames - 1:
                network.update()
        elif settings.updates != "none":
            confident = present and network.highly_confident(peak_distance(parts, convnet))
            if confident or settings.updates == "all":
                network.recent.append(network.sample(view.inputs, center))
            if (self._frame + 1 - settings.first_frames) % settings.review_every == 0:
                network.update()

    def _review_parts(self, picture: Picture, present: bool) -> Steps[None]:
        candidates = []
        if present:  # a second crop puts the target on a whole cell, so that offsets are exact
            view = yield from self._extract(picture)
            candidates = propose(view, self._size / view.zone.cell_size, self.settings)
        self._parts.review(candidates)
