"""`transformers`' SAM 2 model, run for one target on one frame at a time.

The library's session keeps every frame and every output. Here a session lasts for one step, and is filled
from the target's `MemoryBank`.
"""

import hashlib
import logging
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel
from transformers.utils import logging as transformers_logging

from keepsight.features.picture import Picture, Pixels
from keepsight.features.pretrained import IMAGENET_MEAN, IMAGENET_STD
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.trackers.sam2.checkpoint import Checkpoint
from keepsight.trackers.sam2.memory import Memory, MemoryBank

CORNER_LABELS = 2, 3  # a box is prompted as two points, the top left and the bottom right


@dataclass
class EncodedFrame:
    """A frame as the model takes it. Its targets share it, and so one pass of the image encoder."""

    digest: bytes  # of the original pixels
    size: tuple[int, int]  # the original width and height
    pixel_values: Tensor  # (3, image_size, image_size), normalised
    features: dict[str, Any] | None = None  # the image encoder's outputs, once the first target has run


class Prediction(NamedTuple):
    """The model's answer for one target on one frame."""

    logits: Tensor  # (image_size / 4, image_size / 4) over the whole frame; above 0 on the target
    visibility: float  # the probability that the target is in view
    predicted_iou: float  # the model's estimate of the mask's IoU with the true one
    memory: Memory


class _PerThread(threading.local):
    picture: "weakref.ref[Picture] | None" = None
    frame: EncodedFrame | None = None  # that picture's
    iou_scores: Tensor  # of the mask decoder's latest candidates


class Sam2Network:
    """The weights, which all trackers of a checkpoint share. Get one with `checkpoint.shared`.

    Args:
        checkpoint: The files and the device.
        image_size: Pixels a side that frames are resized to, or 0 for the size in the configuration.
        bfloat16: Whether a GPU that has that type computes in it.

    Raises:
        ValueError: A file is damaged.
    """

    def __init__(self, checkpoint: Checkpoint, image_size: int, bfloat16: bool) -> None:
        self._device = device = torch.device(checkpoint.torch_device)
        self._bfloat16 = (
            bfloat16 and device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
        )
        self.model = model = load_model(checkpoint, image_size).to(device)
        self._thread = thread = _PerThread()
        # The video model does not return the decoder's IoU predictions.
        model.mask_decoder.register_forward_hook(lambda _, __, out: setattr(thread, "iou_scores", out[1]))
        # A memory's positional encoding is the same for every frame, so the bank does not store it.
        grid = torch.Size((1, model.mem_dim, *model.backbone_feature_sizes[-1]))
        positions = model.memory_encoder.position_encoding(grid, device, torch.float32)
        self._positions: Tensor = positions.flatten(2).permute(2, 0, 1)

    def new_bank(self, corrections: int) -> MemoryBank:
        """An empty memory, with this model's spans."""
        config = self.model.config
        return MemoryBank(config.num_maskmem - 1, config.max_object_pointers_in_encoder - 1, corrections)

    def frame(self, picture: Picture) -> EncodedFrame:
        """The model's input. It is this thread's previous one again if the pixels are the same."""
        thread = self._thread
        if not (thread.frame and thread.picture and thread.picture() is picture):
            pixels = np.ascontiguousarray(picture.rgb())
            digest = hashlib.sha256(pixels.data).digest()
            if not (thread.frame and (thread.frame.digest, thread.frame.size) == (digest, picture.size)):
                values = preprocessed(pixels, self.model.image_size, self._device)
                thread.frame = EncodedFrame(digest, picture.size, values)
            thread.picture = weakref.ref(picture)
        return thread.frame

    def segment(self, frame: EncodedFrame, box: Box) -> Prediction:
        """The object in `box`, found without any memory."""
        corners = torch.tensor(box.corners).view(1, 1, 2, 2)
        corners *= torch.tensor([self.model.image_size / side for side in frame.size])
        labels = torch.tensor([[CORNER_LABELS]], dtype=torch.int32)
        session = self._session(prompted=True)
        session.add_point_inputs(0, 0, {"point_coords": corners, "point_labels": labels})
        return self._run(session, frame, 0, prompted=True)

    def memorize(self, frame: EncodedFrame, mask: Mask) -> Prediction:
        """`mask` as the object."""
        session = self._session(prompted=True)
        session.add_mask_inputs(0, 0, torch.from_numpy(mask.to_array())[None, None])
        return self._run(session, frame, 0, prompted=True)

    def propagate(self, frame: EncodedFrame, bank: MemoryBank) -> Prediction:
        """The target of `bank` on the frame after its latest."""
        session = self._session(prompted=False)
        for memories in bank.prompted, bank.recent:
            for index, (features, pointer) in memories.items():
                output = {
                    "maskmem_features": features,
                    "maskmem_pos_enc": self._positions,
                    "object_pointer": pointer,
                }
                session.store_output(0, index, None, output, is_conditioning_frame=memories is bank.prompted)
        return self._run(session, frame, bank.latest + 1, prompted=False)

    def _session(self, prompted: bool) -> Sam2VideoInferenceSession:
        device = self._device
        session = Sam2VideoInferenceSession(
            inference_device=device,
            inference_state_device=device,
            video_storage_device=device,
            dtype=torch.float32,
        )
        session.obj_id_to_idx(0)  # adds the one object
        session.obj_with_new_inputs = [0] if prompted else []
        return session

    def _run(
        self, session: Sam2VideoInferenceSession, frame: EncodedFrame, index: int, prompted: bool
    ) -> Prediction:
        if frame.features:
            session.cache.cache_vision_features(index, frame.features)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
            output = self.model(session, frame_idx=index, frame=frame.pixel_values)
        frame.features = session.cache.get_vision_features(index)
        features, pointer = (
            session.get_output(0, index, key, prompted) for key in ("maskmem_features", "object_pointer")
        )
        return Prediction(
            output.pred_masks[0, 0].float(),
            float(output.object_score_logits.float().sigmoid()),
            float(self._thread.iou_scores.max()),  # the model keeps its best candidate
            Memory(features, pointer),
        )


def preprocessed(pixels: Pixels, image_size: int, device: torch.device) -> Tensor:
    """(height, width, 3) RGB as SAM 2's processor makes it: antialiased, rounded and normalised."""
    image = torch.tensor(pixels, device=device).permute(2, 0, 1)[None].float()
    resized = interpolate(image, (image_size, image_size), mode="bilinear", antialias=True)[0].round()
    mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=device)[..., None, None]
    normalised: Tensor = ((resized - mean) / deviation).contiguous()
    return normalised


def load_model(checkpoint: Checkpoint, image_size: int = 0) -> Any:
    """The `Sam2VideoModel` in float32 on the CPU, for frames of `image_size` unless that is 0.

    Raises:
        ValueError: A file is damaged, or the weights do not fit the configuration.
    """
    folder = checkpoint.folder
    problem = f"the SAM 2 model in {folder} is damaged"
    remedy = "save it again" if checkpoint.location else f"delete {folder.parents[1]} to download it again"
    try:
        with _quiet():
            config = Sam2VideoConfig.from_pretrained(folder, local_files_only=True)
            if image_size:
                _set_image_size(config, image_size)
            loaded: Any = Sam2VideoModel.from_pretrained(
                folder, config=config, dtype=torch.float32, local_files_only=True, output_loading_info=True
            )
    except Exception as error:  # each reader has exception types of its own
        detail = str(error).strip().partition("\n")[0]
        raise ValueError(f"{problem} ({detail}): {remedy}") from error
    model, report = loaded
    if missing := report["missing_keys"]:  # the library has filled them with random numbers
        raise ValueError(f"{problem} (it lacks the weight {min(missing)}): {remedy}")
    return model.eval().requires_grad_(False)


def _set_image_size(config: Any, size: int) -> None:
    """No weight's shape depends on the size."""
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_config.image_size = [size, size]
    config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16] * 2


@contextmanager
def _quiet() -> Iterator[None]:
    """Inside, `transformers` shows no progress bar and logs no report."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity(logging.CRITICAL)
    hook = transformers_logging.set_tqdm_hook(
        lambda bar, args, named: bar(*args, **named | {"disable": True})
    )
    try:
        yield
    finally:
        transformers_logging.set_tqdm_hook(hook)
        transformers_logging.set_verbosity(verbosity)
