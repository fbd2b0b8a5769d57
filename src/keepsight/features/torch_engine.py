"""Running a network in PyTorch, on any of its devices, for many targets at once."""

import math
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from keepsight.features.engines import Array, Arrays, Crop, Network, on_host
from keepsight.features.picture import Picture
from keepsight.features.sampling import bilinear_taps

CROP_COST = 8  # frame pixels that can be uploaded in the time that the host cuts one pixel of a crop


class TorchNetwork(Network):
    """A network in PyTorch, without gradients. It takes arrays or tensors, and returns tensors on its device.

    Args:
        module: The network, which is frozen and moved in place, or a function of tensors.
        device: PyTorch's name for the device.
    """

    def __init__(self, module: Callable[..., Arrays], device: str) -> None:
        if isinstance(module, nn.Module):
            module.eval().requires_grad_(False).to(device)
        self._module, self._device = module, device
        self._latest_frame: tuple[weakref.ref[Picture], Tensor] | None = None

    def __call__(self, *inputs: Array) -> Arrays:
        return self.each([inputs])[0]

    def within(self, steps: Callable[..., Arrays]) -> Network:
        return TorchNetwork(partial(steps, self._module), self._device)

    @torch.no_grad()
    def each(self, calls: Sequence[Arrays], pool: Executor | None = None, fetched: int = 0) -> list[Arrays]:
        """Calls with inputs of the same shapes run as one batch. The host waits once, and only to fetch."""
        by_shape: dict[tuple[Any, ...], list[int]] = {}
        for place, inputs in enumerate(calls):
            by_shape.setdefault(tuple([x.shape for x in inputs]), []).append(place)
        batches = [
            self._run(*map(self._joined, zip(*(calls[place] for place in places), strict=True)))
            for places in by_shape.values()
        ]
        downloads = iter(_downloaded([x for outputs in batches for x in outputs[:fetched]]))
        replies: dict[int, Arrays] = {}
        for places, outputs in zip(by_shape.values(), batches, strict=True):
            columns = [next(downloads) for _ in range(fetched)] + list(outputs[fetched:])
            if len(places) > 1:
                shares = (x.reshape(len(places), len(x) // len(places), *x.shape[1:]) for x in columns)
                replies.update(zip(places, zip(*shares, strict=True), strict=True))
            else:
                replies[places[0]] = columns
        return [replies[place] for place in range(len(calls))]

    def _run(self, *batch: Tensor) -> Arrays:
        return self._module(*batch)

    def _joined(self, column: Sequence[Array]) -> Tensor:
        """One input of each call, as a batch on the device."""
        first = column[0]
        is_one_frame = all(isinstance(x, Crop) and x.picture is first.picture for x in column)
        if is_one_frame and CROP_COST * len(column) * math.prod(first.size) >= math.prod(first.picture.size):
            return self._cut(column)
        column = [x.on_host() if isinstance(x, Crop) else x for x in column]
        if all(isinstance(x, np.ndarray) for x in column):
            return self._uploaded(np.concatenate(column))
        tensors = [x if isinstance(x, Tensor) else self._uploaded(x) for x in column]
        return torch.cat(tensors) if len(tensors) > 1 else tensors[0]

    def _cut(self, crops: Sequence[Crop]) -> Tensor:
        """(N, height, width, 3) uint8, with the values that `Picture.crop` gives."""
        picture, _, (width, height) = crops[0]
        x, y, across, down = np.array([crop.region for crop in crops]).T[..., None]
        rows, lower = map(self._uploaded, bilinear_taps(y, down, height, picture.size[1]))
        columns, right = map(self._uploaded, bilinear_taps(x, across, width, picture.size[0]))
        return cut_crops(self._frame(picture), rows, lower, columns, right)

    def _frame(self, picture: Picture) -> Tensor:
        """(H, W, 3) RGB. It is uploaded once, however many passes look at it."""
        latest = self._latest_frame
        if latest is None or latest[0]() is not picture:
            pixels, channels = picture.stored()
            latest = self._latest_frame = weakref.ref(picture), in_order(self._uploaded(pixels), channels)
        return latest[1]

    def _uploaded(self, array: Array) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(
            self._device, non_blocking=True
        )


def in_order(pixels: Tensor, channels: Sequence[int]) -> Tensor:
    """Those channels of (H, W, C) pixels."""
    is_as_stored = list(channels) == list(range(pixels.shape[2]))
    return pixels if is_as_stored else torch.stack([pixels[..., channel] for channel in channels], 2)


def cut_crops(frame: Tensor, rows: Tensor, lower: Tensor, columns: Tensor, right: Tensor) -> Tensor:
    """Bilinear crops of an (H, W, 3) frame, from `bilinear_taps` along each axis, in one gather."""
    corners = frame[rows[:, None, :, :, None], columns[None, :, :, None, :]].float()  # (2, 2, N, h, w, 3)
    sides = corners[0].lerp(corners[1], lower[:, :, None, None])
    return (sides[0].lerp(sides[1], right[:, None, :, None]) + 0.5).to(torch.uint8)


def _downloaded(tensors: Sequence[Tensor]) -> list[NDArray[Any]]:
    """All of them in one transfer."""
    if not tensors:
        return []
    parts = [tensor.contiguous().view(-1).view(torch.uint8) for tensor in tensors]
    pieces = np.split(on_host(torch.cat(parts)), np.cumsum([len(part) for part in parts[:-1]]))
    return [
        piece.view(str(tensor.dtype).removeprefix("torch.")).reshape(tensor.shape).copy()
        for piece, tensor in zip(pieces, tensors, strict=True)
    ]
