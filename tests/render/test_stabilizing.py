import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from renderings import SIZE, lost, lumas, psnr, save, seen, texture

import keepsight
from keepsight.geometry import Box
from keepsight.video.shifting import copy_window

ROWS, COLUMNS = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5


def shaky(count=30):
    steps = np.arange(count)[:, None]
    return (120, 90) + steps * (1.7, 0.3) + np.random.default_rng(1).normal(0, 3, (count, 2))


def scene(center, radius, seed):
    """A textured disc with a dark spot at its centre, over a still ground, with sensor noise."""
    distance = np.hypot(COLUMNS - center[0], ROWS - center[1])
    target = 60 + texture(1, grain=1 + radius / 30, shift=center) * 0.7
    target += (200 - target) * (8 - distance).clip(0, 1) - 180 * np.exp(-(distance**2) / 8)
    ground = texture(2) * 0.5 + 90
    picture = ground + (target - ground) * (radius - distance).clip(0, 1)
    return picture + np.random.default_rng(seed).normal(0, 2, picture.shape)


def spots(path):
    """The dark spot's centroid on each frame. Black borders are darker, and are left out."""
    found = []
    for luma in lumas(path):
        rows, columns = np.mgrid[: luma.shape[0], : luma.shape[1]] + 0.5
        middle = np.abs(rows - len(luma) / 2) < 30
        middle &= np.abs(columns - luma.shape[1] / 2) < 40
        weights = (65 - luma).clip(0) * middle
        found.append([np.average(axis, weights=weights) for axis in (columns, rows)])
    return np.array(found)


def jittery(centers, radius):
    noise = np.random.default_rng(2).normal(0, 1 + radius / 30, (len(centers), 4))
    return [seen(n, Box.around(c + noise[n, :2], 2 * radius + noise[n, 2:])) for n, c in enumerate(centers)]


@pytest.mark.parametrize(("radius", "pixel_format"), [(12, "yuv420p"), (25, "yuv420p10le"), (70, "yuv420p")])
def test_the_target_is_still_to_a_fraction_of_a_pixel_though_its_box_jitters(radius, pixel_format, tmp_path):
    centers = shaky()
    video = save(tmp_path / "in.mkv", [scene(c, radius, n) for n, c in enumerate(centers)], pixel_format)
    keepsight.render(jittery(centers, radius), video, tmp_path / "a.mp4", stabilize=True)
    places = spots(tmp_path / "a.mp4")
    assert np.abs(places - places.mean(0)).max() < 0.2


def test_it_is_as_still_from_the_tracker_and_returns_to_its_spot_after_a_loss(tmp_path):
    centers = shaky()
    video = save(tmp_path / "in.mkv", [scene(c, 25, n) for n, c in enumerate(centers)])
    results = list(keepsight.track(video, Box.around(centers[0], (50, 50))))
    results[10:15] = [lost(n, (0, 0, 50, 50)) for n in range(10, 15)]
    done = keepsight.render(results, video, tmp_path / "a.mp4", stabilize=True, zoom=2)
    places = spots(tmp_path / "a.mp4")
    assert np.abs(np.delete(places, range(10, 15), 0) - places[0]).max() < 0.3
    assert np.abs(places - (80, 48)).max() < 15
    assert [check[:3] for check in done.checks] == [(0, 10, 14)]


def test_a_shaken_picture_keeps_its_sharpness_and_has_black_borders(tmp_path):
    shifts = [(0, 0), (0, 0), (3.5, -2.5), (-6.25, 4.5), (0, 0)]
    video = save(tmp_path / "in.mkv", [texture(0, shift=shift) for shift in shifts], "yuv420p")
    results = [seen(n, (130 + x, 70 + y, 60, 50)) for n, (x, y) in enumerate(shifts)]
    keepsight.render(results, video, tmp_path / "a.mp4", stabilize=True, crf=0)
    frames = lumas(tmp_path / "a.mp4")
    assert np.array_equal(frames[1], texture(0).round())
    assert min(psnr(luma[9:-9, 9:-9], texture(0)[9:-9, 9:-9]) for luma in frames) > 40
    assert (frames[3][:, :6] == 16).all()


def test_a_blank_target_moves_with_its_box(tmp_path):
    pictures = [np.where(np.abs(COLUMNS - 20 - 3 * n) < 2, 200.0, 100) for n in range(8)]
    results = [seen(n, (150 + 3 * n, 70, 40, 40)) for n in range(8)]
    keepsight.render(results, save(tmp_path / "in.mkv", pictures), tmp_path / "a.mp4", stabilize=True, crf=0)
    assert len({int(luma[90].argmax()) for luma in lumas(tmp_path / "a.mp4")}) == 1


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(-70, 70), st.floats(-70, 70), st.booleans(), st.sampled_from([1, 4]), st.booleans())
def test_a_window_anywhere_holds_the_values_at_its_place(x, y, turned, gain, sharp):
    rows, columns = np.mgrid[:40, :50]
    source = np.array(
        gain * (2 * columns + 3 * rows + 9), "u1" if gain == 1 else "u2", order="F" if turned else "C"
    )
    out = np.empty((30, 60), source.dtype)
    copy_window(source, x, y, out, 0, 256 * gain - 1, sharp)
    down, across = np.mgrid[:30, :60] + np.array([y, x])[:, None, None]
    beyond = np.maximum(np.abs(across - 24.5) - 24.5, np.abs(down - 19.5) - 19.5)
    expected = gain * (2 * across.clip(0, 49) + 3 * down.clip(0, 39) + 9)
    assert (np.abs(out - expected) <= np.where(beyond < -1, 1.2, 1 + gain))[beyond < 0.49].all()
    assert not out[beyond > 0.51].any()
