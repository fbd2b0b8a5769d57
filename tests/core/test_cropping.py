import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keepsight.features.picture import as_picture
from keepsight.features.sampling import resample, smooth_resample
from keepsight.geometry import Box
from keepsight.trackers.peaks import highest_cell, parabolic_peak

NOISE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
RAMPS = np.dstack(np.meshgrid(np.arange(900) + 0.5, np.arange(900) + 0.5))


@given(st.builds(Box, st.floats(40, 300), st.floats(40, 300), st.floats(1, 500), st.floats(1, 500)))
def test_each_output_pixel_is_centred_where_it_should_be(region):
    crop = resample(RAMPS, region, (16, 12), (0, 1))
    assert crop[0, :, 0] == pytest.approx(region.x + (np.arange(16) + 0.5) * region.width / 16, abs=1e-3)
    assert crop[:, 0, 1] == pytest.approx(region.y + (np.arange(12) + 0.5) * region.height / 12, abs=1e-3)


@given(st.builds(Box, st.floats(80, 300), st.floats(80, 300), st.floats(1, 500), st.floats(1, 500)))
def test_each_smoothed_pixel_is_centred_where_it_should_be(region):
    across, down = (smooth_resample(RAMPS, region, (16, 12), {axis: 1}) for axis in (0, 1))
    for found, start, extent in (across[0], region.x, region.width), (down[:, 0], region.y, region.height):
        step = extent / len(found)
        assert found == pytest.approx(start + (np.arange(len(found)) + 0.5) * step, abs=0.03 * max(step, 1))


@given(st.integers(-30, 60), st.integers(-30, 50))
def test_a_crop_at_full_size_copies_pixels_and_repeats_the_edges(x, y):
    padded = np.pad(NOISE, ((40, 40), (40, 40), (0, 0)), "edge")
    assert (
        as_picture(NOISE).crop(Box(x, y, 20, 10), (20, 10)) == padded[40 + y : 50 + y, 40 + x : 60 + x]
    ).all()


def test_enlarging_matches_pillow():
    expected = Image.fromarray(NOISE).resize((64, 48), Image.Resampling.BILINEAR, (5.5, 4.25, 25.5, 24.25))
    crop = as_picture(NOISE).crop(Box(5.5, 4.25, 20, 20), (64, 48))
    assert np.abs(crop.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    "form",
    [
        NOISE / 255,
        NOISE.astype(np.float32),
        NOISE.astype(int),
        NOISE.astype(np.uint16) * 257,
        np.asfortranarray(NOISE),
    ],
)
def test_other_number_types_give_the_same_crop(form):
    whole = Box(0, 0, 50, 40)
    assert (as_picture(form).crop(whole, (50, 40)) == NOISE).all()


def test_floats_that_overshoot_1_are_not_read_as_nearly_black():
    crop = as_picture(NOISE / 250).crop(Box(0, 0, 50, 40), (50, 40))
    assert np.abs(crop.astype(int) - NOISE).max() <= 6


@pytest.mark.parametrize("value", [0, 65535])
@pytest.mark.parametrize("defect", [np.s_[0, 0], np.s_[20:22, 30:32], np.s_[:, 7], np.s_[:2]], ids=str)
def test_a_sensors_defects_do_not_flatten_deep_footage(defect, value):
    thermal, sound = 7500 + NOISE[..., 0].astype(np.uint16), np.ones((40, 50), bool)
    thermal[defect], sound[defect] = value, False
    crop = as_picture(thermal).crop(Box(0, 0, 50, 40), (50, 40))
    assert (crop[..., 0] == NOISE[..., 0])[sound].all()


@pytest.mark.parametrize(("side", "noise"), [(3, 8), (1, 1)])
def test_a_small_hot_target_is_not_taken_for_a_defect(side, noise):
    thermal = 7500 + NOISE[..., 0].astype(np.uint16) % noise
    thermal[10 : 10 + side, 20 : 20 + side] = 9000
    crop = as_picture(thermal).crop(Box(0, 0, 50, 40), (50, 40))[..., 0]
    assert (crop[10, 20], crop[20:].max() <= 1) == (255, True)


@pytest.mark.parametrize("frame", [None, "a.png", np.zeros((3, 40, 50)), np.zeros((0, 5, 3)), np.zeros(9)])
def test_what_is_not_an_image_is_refused(frame):
    with pytest.raises(ValueError, match="expected"):
        as_picture(frame)


@given(st.floats(1, 8), st.floats(1, 5))
def test_the_peak_of_a_paraboloid_is_found_exactly(x, y):
    scores = -((np.arange(10) - x) ** 2) - 2 * (np.arange(7)[:, None] - y) ** 2
    assert parabolic_peak(scores, highest_cell(scores)) == pytest.approx((x, y), abs=1e-6)
