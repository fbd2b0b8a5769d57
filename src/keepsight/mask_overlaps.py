"""Gives each pixel that several targets claim to one of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from keepsight.mask import Mask
from keepsight.result import Result

R = TypeVar("R", bound=Result)
NESTED_SHARE = 0.75  # of a mask that must lie in another for it to be a part of that one, as a face is
NESTED_SIZE = 0.6  # the most that a part's area is of the whole's


def without_overlaps(results: Sequence[R]) -> list[R]:
    """One frame's results, with no pixel in two masks.

    A target that lies within a larger one keeps its pixels. Otherwise they go to the more confident target,
    and then to the smaller. No mask is left empty: a target that would lose everything keeps half of it.
    """
    masks = {place: result.mask for place, result in enumerate(results) if result.mask}
    if len(masks) < 2:
        return list(results)
    places, bounds = list(masks), np.array([mask.bounds for mask in masks.values()])
    meet = (bounds[:, None, :2] < bounds[None, :, 2:]).all(-1)
    for i, j in np.argwhere(np.triu(meet & meet.T, 1)).tolist():
        small, large = sorted([places[i], places[j]], key=lambda place: masks[place].area)
        lead = results[large].confidence - results[small].confidence
        masks[small], masks[large] = _divide(masks[small], masks[large], lead > 0)
    return [
        replace(result, mask=masks[place]) if place in masks and masks[place] is not result.mask else result
        for place, result in enumerate(results)
    ]


def _divide(small: Mask, large: Mask, large_is_surer: bool) -> tuple[Mask, Mask]:
    shared = np.count_nonzero(small.patch() & large.patch(small.bounds))
    if not shared or large.area == 1:  # a single pixel cannot be divided
        return small, large
    nested = shared >= NESTED_SHARE * small.area and small.area <= NESTED_SIZE * large.area
    if large_is_surer and not nested:
        large, small = _take(large, small)
        return small, large
    return _take(small, large)


def _take(winner: Mask, loser: Mask) -> tuple[Mask, Mask]:
    pixels = loser.patch()
    rest = pixels & ~winner.patch(loser.bounds)
    if rest.any():
        return winner, _in_place_of(loser, rest)
    pixels.flat[np.flatnonzero(pixels)[(loser.area + 1) // 2 :]] = False
    loser = _in_place_of(loser, pixels)
    return _in_place_of(winner, winner.patch() & ~loser.patch(winner.bounds)), loser


def _in_place_of(mask: Mask, patch: NDArray[np.bool_]) -> Mask:
    return Mask.from_array(patch, mask.bounds[:2], mask.frame_size)
