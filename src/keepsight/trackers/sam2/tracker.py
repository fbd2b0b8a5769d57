"""SAM 2 under the `Tracker` contract."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from torch.nn.functional import interpolate

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box, iou
from keepsight.mask import Mask
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.sam2.settings import PRESETS, Sam2Settings
from keepsight.trackers.threads import torch_step

if TYPE_CHECKING:
    from keepsight.trackers.sam2.network import EncodedFrame, Prediction, Sam2Network

DRIFT_IOU = 0.5  # a correction that overlaps the tracked box less shows that the recent frames were wrong


class Sam2Tracker(Tracker[Sam2Settings]):
    """Segments the object in the first box, and follows its mask. A result's box is the mask's bounds."""

    name = "sam2"
    presets = PRESETS
    _probabilities: NDArray[np.float32] | None = None  # that each place on the latest frame is the target

    @property
    def makes_masks(self) -> bool:
        """Always true."""
        return True

    def insight(self) -> Insight:
        """The map "mask": the probability that each place belongs to the target."""
        if self._probabilities is None or self._frame_size is None:
            return Insight()
        heatmap = Heatmap(self._probabilities, Box(0.0, 0.0, *self._frame_size))
        return Insight({"mask": heatmap}, shape=heatmap)

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        yield from ()  # the model runs its own steps, so there is no request to make
        with torch_step(self.model.threads):
            network = self._network
            frame = network.frame(picture)
            prediction, self.mask = self._prompt(frame, box)
            self._bank = network.new_bank(self.settings.corrections)
            self._bank.add(0, prediction.memory, prompted=True)
            self._note(frame, prediction, box)

    def _follow(self, picture: Picture) -> Steps[Result]:
        yield from ()
        with torch_step(self.model.threads):
            frame = self._network.frame(picture)
            prediction = self._network.propagate(frame, self._bank)
            self._bank.add(self._bank.latest + 1, prediction.memory, prompted=False)
            mask = _mask(prediction, picture.size)
            self._note(frame, prediction, mask.box if mask else self._box)
        confidence = prediction.visibility * prediction.predicted_iou
        if mask is None:  # an empty mask deserves no trust, whatever the scores say
            return Result(self._box, 0.0 if prediction.visibility > 0.5 else confidence, False)
        return Result(self._box, confidence, True, mask=mask)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        yield from ()
        with torch_step(self.model.threads):
            frame, bank = self._network.frame(picture), self._bank
            prediction, self.mask = self._prompt(frame, box)
            if iou(box, self._box) < DRIFT_IOU:
                bank.recent.clear()
            bank.add(bank.latest + (frame.digest != self._digest), prediction.memory, prompted=True)
            self._note(frame, prediction, box)

    @property
    def _network(self) -> "Sam2Network":
        from keepsight.trackers.sam2.network import Sam2Network  # here, as `transformers` takes seconds

        return self.model.shared(Sam2Network, self.settings.image_size, self.settings.bfloat16)

    def _prompt(self, frame: "EncodedFrame", box: Box) -> tuple["Prediction", Mask]:
        """The object in a given box. Where the model sees none, the box itself is the object."""
        prediction = self._network.segment(frame, box.clipped(frame.size))
        if mask := _mask(prediction, frame.size):
            return prediction, mask
        mask = Mask.from_box(box, frame.size)
        return self._network.memorize(frame, mask), mask

    def _note(self, frame: "EncodedFrame", prediction: "Prediction", box: Box) -> None:
        self._digest, self._box = frame.digest, box
        self._probabilities = prediction.logits.sigmoid().cpu().numpy()


def _mask(prediction: "Prediction", frame_size: tuple[int, int]) -> Mask | None:
    """The mask at the frame's size, or None if it is empty, as it is when the target is out of view."""
    inside = interpolate(prediction.logits[None, None], frame_size[::-1], mode="bilinear")[0, 0] > 0
    return Mask.from_array(inside.cpu().numpy()) if inside.any() else None
