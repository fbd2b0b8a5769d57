import pickle

import cv2
import numpy as np
import pytest
import shapely
from pycocotools import mask as coco
from shapes import turned_bar

from keepsight.geometry import Box
from keepsight.mask import Mask, moments
from keepsight.mask_overlaps import without_overlaps
from keepsight.result import Result

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
SEEDS = range(40)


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


@pytest.mark.parametrize("seed", range(20))
def test_a_patch_is_cut_to_its_frame(seed):
    pixels, (x, y) = scatter(seed), np.random.default_rng(seed).integers(-30, 40, 2)
    canvas = np.zeros((400, 400), bool)
    canvas[100 + y :, 100 + x :][: len(pixels), : pixels.shape[1]] = pixels
    frame = canvas[100:130, 100:135]
    mask = Mask.from_array(pixels, (x, y), (35, 30))
    assert mask == Mask.from_array(frame) and bool(mask) == frame.any()
    assert np.array_equal(mask.patch((-5, 7, 20, 40)), np.pad(frame, 10)[17:50, 5:30])


@pytest.mark.parametrize("size", [(3, 2), (255, 2), (256, 2), (2, 70_000)])
@pytest.mark.parametrize("value", [False, True])
def test_empty_and_full_masks(size, value):
    mask = Mask.from_array(np.full(size[::-1], value))
    assert mask.run_lengths() == [0] * value + [size[0] * size[1]]
    assert Mask.from_run_lengths(mask.run_lengths(), size) == mask
    assert mask.area == mask.box.area == pytest.approx(mask.rotated_box.area) == value * size[0] * size[1]
    assert len(mask.polygons) == value


@pytest.mark.parametrize("seed", range(20))
def test_contours_are_valid_polygons(seed):
    mask = Mask.from_array(scatter(seed))
    pieces = [shapely.Polygon(*contour) for contour in mask.contours]
    areas = [piece.area for piece in pieces]
    assert shapely.MultiPolygon(pieces).is_valid
    assert sum(areas) == mask.area and areas == sorted(areas, reverse=True)


@pytest.mark.parametrize("seed", range(20))
def test_moments_are_opencvs(seed):
    pixels = scatter(seed)
    mask, m = Mask.from_array(pixels), cv2.moments(pixels.astype(np.uint8))
    assert mask.centroid == pytest.approx((m["m10"] / m["m00"] + 0.5, m["m01"] / m["m00"] + 0.5))
    covariance = np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / m["m00"] + np.eye(2) / 12
    angle, length, width = mask.axis
    direction = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    assert [width, length] == pytest.approx(4 * np.sqrt(np.linalg.eigvalsh(covariance)))
    assert covariance @ direction == pytest.approx(direction * (length / 4) ** 2)


def test_many_masks_moments_are_each_ones_own():
    masks = [
        Mask.from_array(pixels) for pixels in (scatter(1), np.zeros((3, 3)), np.ones((2, 300)), scatter(2))
    ]
    expected = [[mask.area, *mask.centroid, *mask.axis] for mask in masks]
    np.testing.assert_allclose(moments(masks).T, expected)
    np.testing.assert_array_equal(expected[1], [0, np.nan, np.nan, 0, 0, 0])
    assert moments([]).shape == (6, 0)


def followed(shapes):
    angle = None
    for pixels in shapes:
        mask = Mask.from_array(pixels).following(angle)
        angle = mask.angle
        yield mask


@pytest.mark.parametrize("step", [-25, -3, 0.7, 11])
@pytest.mark.parametrize(("length", "width"), [(80, 6), (50, 50), (240, 90)])
def test_the_angle_follows_a_turning_rectangle_without_flips(length, width, step):
    size = int(1.5 * length)
    bars = (turned_bar(step * n, length, width, (size / 2 + 0.3, size / 2 + 0.2), size) for n in range(40))
    for n, mask in enumerate(followed(bars)):
        assert mask.angle == pytest.approx(step * n, abs=2)
        assert mask.rotated_box.area <= 1.05 * mask.with_angle(None).rotated_box.area


def test_the_angle_follows_a_turning_ellipse():
    for n, mask in enumerate(followed(turned_bar(5 * n, 80, 40, rounded=True) for n in range(80))):
        assert mask.angle == pytest.approx(5 * n, abs=12)  # 10 degrees off, its box is only 3% larger
        assert mask.rotated_box.area <= 1.05 * mask.with_angle(None).rotated_box.area


@pytest.mark.parametrize("diameter", [5, 12, 30, 80])
def test_a_ball_does_not_spin(diameter):
    rng = np.random.default_rng(diameter)
    balls = (
        turned_bar(rng.uniform(0, 180), diameter, 0.95 * diameter, 48 + rng.random(2), rounded=True)
        for _ in range(60)
    )
    assert len({mask.angle for mask in followed(balls)}) == 1


def test_the_angle_survives_pickling_and_saving():
    mask = list(followed(turned_bar(30 * n) for n in range(15)))[-1]
    saved = Mask.from_run_lengths(mask.run_lengths(), mask.frame_size).with_angle(mask.angle)
    assert mask.angle > 360
    assert saved.rotated_box == pickle.loads(pickle.dumps(mask)).rotated_box == mask.rotated_box


@pytest.mark.parametrize("seed", range(30))
def test_overlaps_are_shared_out_and_no_pixel_is_lost(seed):
    rng = np.random.default_rng(seed)
    boxes = [Box(*rng.integers(0, 6, 2) * 4, *rng.integers(1, 6, 2) * 4) for _ in range(6)]
    claims = [Result(box, rng.random(), True, mask=Mask.from_box(box, (50, 50))) for box in boxes]
    shares = without_overlaps(claims)
    before, after = (np.array([result.mask.to_array() for result in each]) for each in (claims, shares))
    assert np.array_equal(after.sum(0), before.any(0))
    assert (after <= before).all() and after.any((1, 2)).all()
    assert without_overlaps(shares) == shares


@pytest.mark.parametrize(
    ("small", "areas"), [(Box(2, 2, 4, 4), [84, 16]), (Box(8, 2, 4, 4), [100, 8])], ids=["nested", "behind"]
)
def test_the_surer_target_has_the_pixels_unless_the_other_is_a_part_of_it(small, areas):
    claims = [(Box(0, 0, 10, 10), 0.9), (small, 0.6)]
    results = [Result(box, sure, True, mask=Mask.from_box(box, (20, 20))) for box, sure in claims]
    assert [result.mask.area for result in without_overlaps(results)] == areas


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mask.from_array(np.ones((2, 2, 3))), "height, width"),
        (lambda: Mask.from_array(np.ones((2, 2)), (1, 0)), "frame_size is None"),
        (lambda: Mask.from_array(np.ones((2, 2)), (0.5, 0), (4, 4)), "whole numbers"),
        (lambda: Mask.from_array(np.ones((2, 2)), (0, 0), (0, 4)), "1 or more"),
        (lambda: Mask.from_run_lengths([1, 2], (2, 2)), "add up to 2 x 2"),
        (lambda: Mask.from_run_lengths([5, -1], (2, 2)), "add up to 2 x 2"),
        (lambda: Mask.from_run_lengths([], (2, 2)), "add up to 2 x 2"),
        (lambda: Mask.from_array(np.ones((2, 2))).simplified(-1), "tolerance"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
