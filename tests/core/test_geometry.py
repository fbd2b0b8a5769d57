import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry import Box, checked_box, iou
from keepsight.trackers.hybrid.window import CROP, TARGET, Window

whole_boxes = st.builds(Box, st.integers(0, 30), st.integers(0, 30), st.integers(1, 30), st.integers(1, 30))
boxes = st.builds(Box, st.floats(-500, 500), st.floats(-500, 500), st.floats(1, 900), st.floats(1, 900))


def painted(box):
    mask = np.zeros((60, 60), bool)
    mask[box.y : box.y + box.height, box.x : box.x + box.width] = True
    return mask


@given(whole_boxes, whole_boxes)
def test_iou_counts_shared_pixels(a, b):
    assert iou(a, b) == pytest.approx((painted(a) & painted(b)).sum() / (painted(a) | painted(b)).sum())


@given(boxes, boxes)
def test_a_boxs_own_iou_equals_that_of_arrays(a, b):
    assert a.iou(b) == pytest.approx(iou(a, b), abs=1e-9)


def test_iou_of_empty_or_unknown_boxes_is_zero():
    assert iou([(0, 0, 0, 0), (np.nan,) * 4], [(0, 0, 0, 0), (1, 1, 2, 2)]).tolist() == [0, 0]


@given(whole_boxes)
def test_clipping_keeps_the_pixels_inside(box):
    assert box.clipped((25, 15)).area == painted(box)[:15, :25].sum()


@given(boxes, st.floats(0.1, 10))
def test_scaling_keeps_the_centre(box, factor):
    assert box.scaled(factor).center == pytest.approx(box.center, abs=1e-9)
    assert box.scaled(factor).area == pytest.approx(box.area * factor**2)


@given(boxes, boxes)
def test_a_window_centres_its_target_and_maps_back(target, other):
    window = Window.around(target)
    assert window.to_crop(target).center == pytest.approx((CROP / 2, CROP / 2))
    assert window.to_crop(target).area == pytest.approx(TARGET**2)
    assert window.to_frame(window.to_crop(other)) == pytest.approx(other, abs=1e-6)


def test_any_four_numbers_make_a_box_of_floats():
    box = checked_box(np.array([1, 2, 3, 4], np.uint8), (10, 10))
    assert box == (1, 2, 3, 4)
    assert {type(value) for value in box} == {float}


@given(st.floats(-200, 200), st.floats(1, 150))
def test_a_box_moved_inside_keeps_its_size_and_shows_all_that_it_can(x, width):
    box = Box(x, 5, width, 10)
    moved = box.moved_inside((100, 50))
    assert moved.size == box.size
    assert moved.clipped((100, 50)).width == pytest.approx(min(width, 100))
    assert moved == box or x < 0 or x + width >= 100
