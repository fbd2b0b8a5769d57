from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from renderings import SIZE, lost, lumas, save, seen, texture

import keepsight
from keepsight.geometry import Box
from keepsight.outputs.rendering.following import camera_path
from keepsight.outputs.rendering.trajectory import trajectories

FRAME, WINDOW = (1920, 1080), (608, 1080)


def planned(results, times=None, window=WINDOW):
    frames = range(max(result.frame for result in results) + 1)
    times = np.array(frames) / 30 if times is None else times
    return camera_path(trajectories(results, SimpleNamespace(time_of=times.item), frames), FRAME, window)


def walking(xs, id=0):
    return [seen(n, Box.around((x, 500), (100, 200)), id=id) for n, x in enumerate(xs)]


def in_view(path, results, window=WINDOW):
    corners = np.array([result.box.clipped(FRAME).corners for result in results])
    starts = path[[result.frame for result in results]]
    return ((corners[:, :2] >= starts - 1e-6) & (corners[:, 2:] <= starts + window + 1e-6)).all(1)


@pytest.mark.parametrize("rate_changes", [False, True])
def test_the_camera_has_no_lag_and_none_of_the_jitter(rate_changes):
    times = np.cumsum([0] + [1 / 10 if rate_changes and n > 75 else 1 / 30 for n in range(150)])
    xs = 400 + 100 * times
    path, checks = planned(walking(xs + np.random.default_rng(0).normal(0, 5, len(xs))), times)
    assert np.abs(path[15:-15, 0] + 304 - xs[15:-15]).max() < 5
    assert np.abs(np.diff(path[:, 0] - xs, 2)).max() < 0.3
    assert checks == []


def test_the_camera_moves_ahead_of_a_dash_without_a_jerk():
    results = walking(np.interp(range(120), [55, 65], [400, 1500]))
    path, _ = planned(results)
    assert in_view(path, results).all()
    assert np.abs(np.diff(path[:, 0], 2)).max() < 15  # the target's is 110


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 90), st.floats(1, 400))
def test_any_target_stays_in_view_and_the_window_in_the_picture(seed, count, speed):
    centers = (900 + np.random.default_rng(seed).normal(0, speed, (count, 2)).cumsum(0)).clip(-20, FRAME)
    results = [seen(n, Box.around(center, (90, 150))) for n, center in enumerate(centers)]
    path, _ = planned(results, window=(304, 540))
    assert in_view(path, results, (304, 540)).all()
    assert (path >= 0).all()
    assert (path <= (1920 - 304, 1080 - 540)).all()


def test_the_camera_glides_through_a_loss_and_ignores_the_guesses():
    results = walking(400 + 8 * np.arange(120))
    path, checks = planned([lost(r.frame, (1800, 0, 99, 99)) if 40 <= r.frame < 80 else r for r in results])
    assert path == pytest.approx(planned(results)[0], abs=1)
    assert [check[:3] for check in checks] == [(0, 40, 79)]


def test_after_the_last_sighting_the_camera_follows_the_guesses_until_they_jump():
    results = walking([400 + 8 * n if n < 90 else 100 for n in range(150)])
    path, _ = planned(results[:30] + [lost(result.frame, result.box) for result in results[30:]])
    assert in_view(path, results[:90]).all()
    assert path[110:, 0] + 304 == pytest.approx(400 + 8 * 89, abs=10)


def test_targets_share_the_window_until_they_part_and_then_the_first_keeps_it():
    first, second = walking([700] * 150), walking(800 + 6 * np.arange(150), id=1)
    path, checks = planned(first + second)
    assert in_view(path, first).all()
    assert in_view(path, second)[:66].all()
    assert [check[:3] for check in checks] == [(1, 69, 149)]
    assert np.abs(np.diff(path[:, 0], 2)).max() < 3


@pytest.mark.parametrize(
    ("follow", "zoom", "size"),
    [("9:16", None, (108, 192)), (" 1 x 1", 2, (96, 96)), (4, None, (320, 80)), ("2,35:1", None, (320, 136))],
)
def test_the_output_is_an_exact_part_of_the_picture_with_the_target_in_it(follow, zoom, size, tmp_path):
    pictures = [texture(0).round() for _ in range(30)]
    for n, picture in enumerate(pictures):
        picture[90:110, 10 * n : 10 * n + 20] = 255
    video = save(tmp_path / "in.mkv", pictures, "yuv420p")
    results = [seen(n, (10 * n, 90, 20, 20)) for n in range(30)]
    keepsight.render(results, video, tmp_path / "a.mp4", follow=follow, zoom=zoom, crf=0)
    for n, (picture, luma) in enumerate(zip(pictures, lumas(tmp_path / "a.mp4"), strict=True)):
        y, x = (90, 10 * n) - np.argwhere(luma == 255)[0]
        assert luma.shape[::-1] == size <= SIZE
        assert np.array_equal(luma, picture[y : y + size[1], x : x + size[0]])
        assert (luma == 255).sum() == 400
