import pickle

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from keepsight.mask import Mask

SEEDS = range(60)


def scatter(seed):
    """Noise or blobs: many pieces, holes, single pixels and diagonal contact."""
    rng = np.random.default_rng(seed)
    noise = rng.random(rng.integers(1, 30, 2))
    if seed % 2:
        noise = cv2.resize(noise, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    pixels = noise > rng.uniform(0.2, 0.8)
    pixels.flat[rng.integers(pixels.size)] = True
    return pixels


def filled(polygons, shape):
    return coco.decode(coco.frPyObjects([p.ravel().tolist() for p in polygons], *shape)).sum(-1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mask_holds_its_pixels(seed):
    pixels = scatter(seed)
    mask = Mask.from_array(pixels)
    x, y, width, height = cv2.boundingRect(pixels.astype(np.uint8))
    assert np.array_equal(mask.to_array(), pixels)
    assert np.array_equal(mask.patch(), pixels[y : y + height, x : x + width])
    assert (mask.area, mask.box) == (pixels.sum(), (x, y, width, height))
    assert pickle.loads(pickle.dumps(mask)) == mask


@pytest.mark.parametrize("seed", SEEDS)
def test_run_lengths_are_cocos(seed):
    pixels = scatter(seed)
    mask = Mask.from_array(pixels)
    ours = coco.frPyObjects({"size": pixels.shape, "counts": mask.run_lengths()}, *pixels.shape)
    assert ours["counts"] == coco.encode(np.asfortranarray(pixels, np.uint8))["counts"]
    assert Mask.from_run_lengths(mask.run_lengths(), mask.frame_size) == mask


@pytest.mark.parametrize("seed", SEEDS)
def test_filling_the_polygons_gives_the_mask(seed):
    pixels = scatter(seed)
    mask = Mask.from_array(pixels)
    assert np.array_equal(filled(mask.polygons, pixels.shape), pixels)
    assert len(mask.polygons) == cv2.connectedComponents(pixels.astype(np.uint8), connectivity=4)[0] - 1


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_keeps_within_the_tolerance(seed):
    for contour in Mask.from_array(scatter(seed)).contours[:3]:
        simple = contour.simplified(1.5)
        for ring, fewer in zip([contour.outer, *contour.holes], [simple.outer, *simple.holes], strict=True):
            fewer = fewer.astype(np.float32)
            assert cv2.contourArea(fewer) > 0
            assert max(abs(cv2.pointPolygonTest(fewer, corner, True)) for corner in ring) <= 1.5 + 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rotated_box_has_the_least_area(seed):
    mask = Mask.from_array(scatter(seed))
    for part in (mask, Mask.from_array(filled(mask.polygons[:1], mask.frame_size[::-1]))):
        corners, box = np.concatenate(part.polygons).astype(np.float32), part.rotated_box
        assert box.area == pytest.approx(np.prod(cv2.minAreaRect(corners)[1]), rel=1e-4)
        assert box.width >= box.height - 1e-6 and -90 < box.angle <= 90
        assert min(cv2.pointPolygonTest(box.points.astype(np.float32), c, True) for c in corners) > -1e-3
