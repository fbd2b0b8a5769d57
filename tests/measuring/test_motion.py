"""Velocity, acceleration, heading and distance on paths whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import RATE, results, seconds, wander

from keepsight.mask import Mask
from keepsight.outputs.measuring import measure
from keepsight.outputs.measuring.polynomials import Polynomials, Runs

SEEDS = range(5)
seeded = settings(max_examples=40, derandomize=True, deadline=None)


def measured(rows, **options):
    (target,) = measure(rows, **options).targets
    return target


@seeded
@given(st.integers(0, 10**6), st.integers(0, 6))
def test_the_polynomials_are_numpys(seed, degree):
    rng = np.random.default_rng(seed)
    time, position = 500 + rng.uniform(0.01, 0.1, 60).cumsum(), rng.normal(300, 50, (2, 60))
    starts = rng.integers(0, 30, 4)
    windows = Runs(starts, starts + rng.integers(degree + 1, 30, 4))
    fits = Polynomials(time, position, windows, derivatives=True).fit(degree)
    for column, (start, stop) in enumerate(zip(*windows, strict=True)):
        t, y = time[start:stop], position[1, start:stop]
        theirs = np.polynomial.Polynomial.fit(t, y, degree, domain=(t[0], t[-1] + 0.01))
        ours = [part[1, : len(t), column] for part in (fits.residual, fits.velocity, fits.acceleration)]
        assert np.allclose(ours, [y - theirs(t), theirs.deriv()(t), theirs.deriv(2)(t)], 1e-6, 1e-5)


def test_a_throw_is_exact_in_real_units_to_its_very_ends():
    t = seconds(31)
    rows = results(t, 100 + 600 * t, 700 - 1800 * t + 1962 * t**2)
    ball = measured(rows, scale="400px=1m", origin=(100, 700))
    vy = 4.5 - 9.81 * t
    expected = {"x": 1.5 * t, "y": 4.5 * t - 4.905 * t**2, "vx": 1.5, "vy": vy, "ax": 0, "ay": -9.81}
    for name, truth in {**expected, "speed": np.hypot(1.5, vy)}.items():
        assert ball[name] == pytest.approx(truth, abs=1e-3), name
    assert ball["heading"] == pytest.approx(np.degrees(np.arctan2(vy, 1.5)), abs=0.01)
    fine = np.linspace(0, 1, 10001)
    assert ball["distance"][-1] == pytest.approx(np.hypot(1.5, 4.5 - 9.81 * fine).mean(), rel=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_widens_the_fit_so_that_every_row_has_gravity(seed):
    t = seconds(36)
    ball = measured(results(t, 600 * t, 700 - 1200 * t + 981 * t**2, 1.0, seed), scale="200px=1m")
    assert ball["ay"] == pytest.approx(-9.81, rel=0.01)


@pytest.mark.parametrize("window", [None, 0.2])
def test_a_swing_has_no_lag(window):
    t = seconds(300)
    swing = measured(results(t, 100 * np.sin(4 * t), 0, 0.3), window=window)
    sine, cosine = np.linalg.lstsq(np.transpose([np.sin(4 * t), np.cos(4 * t)]), swing["vx"])[0]
    assert abs(np.arctan2(sine, cosine) / 4) < 0.02 / RATE
    assert cosine == pytest.approx(400, rel=0.02)
    assert np.std(swing["vx"] - 400 * np.cos(4 * t)) < 7


def test_a_wider_window_smooths_more():
    rows = results(seconds(300), 0, 0, 1.0)
    narrow, wide = (np.std(measured(rows, window=window)["vx"]) for window in (0.2, "2 s"))
    assert wide < narrow / 10


def test_uneven_timestamps_are_used():
    t = np.cumsum([0] + [1 / 30] * 20 + [1 / 10] * 10 + list(np.random.default_rng(0).uniform(0.01, 0.1, 20)))
    ball = measured(results(t, 90 * t, 50 * t**2))
    assert np.allclose([ball["vx"], ball["ay"]], [[90], [-100]], rtol=2e-3)


@pytest.mark.parametrize(("rate", "decimals"), [(30, 2), (240, 2), (240, 3)])
def test_rounded_timestamps_are_not_jitter(rate, decimals):
    t = np.arange(240) / rate
    rows = [replace(row, time=round(row.time, decimals)) for row in results(t, 900 * t, 0)]
    assert measured(rows)["vx"] == pytest.approx(900, rel=2e-3)


def test_the_capture_rate_gives_real_seconds_and_keeps_a_dropped_frames_gap():
    real = np.delete(np.arange(120) / 240, [50, 80, 81])
    ball = measured(
        results((real * 8).round(3), 300 * real, 490.5 * real**2), scale="100px=1m", capture_fps=240
    )
    assert ball["time"] == pytest.approx(real, abs=3e-4)
    assert ball["ay"] == pytest.approx(-9.81, rel=5e-3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("period", "noise"), [(30.25, 0.5), (20.25, 0.0), (10.25, 0.1)])
def test_velocity_and_gravity_are_right_on_both_sides_of_a_bounce(period, noise, seed):
    t, flight = seconds(round(3 * period)), period / RATE
    phase = (t - 0.25 / RATE + flight / 2) % flight - flight / 2  # from the top of the arc
    ball = measured(results(t, 60 * t, 500 * phase**2, noise, seed))
    assert ball["vy"] == pytest.approx(-1000 * phase, abs=0.05 * 500 * flight)
    assert np.quantile(abs(ball["ay"] + 1000), 0.8) < 50
    assert ball["ay"] == pytest.approx(-1000, rel=0.3)
    assert ball["distance"][-1] == pytest.approx(np.trapezoid(np.hypot(60, 1000 * phase), t), rel=0.01)


def test_a_jump_is_distance_but_not_speed():
    t = seconds(60)
    target = measured(results(t, 30 * t + 40 * (t > 1), 0, 0.2))
    assert target["vx"] == pytest.approx(30, abs=3)
    assert target["distance"][-1] == pytest.approx(99, abs=1.5)


@pytest.mark.parametrize("rows_kept", [True, False])
def test_nothing_bridges_a_lost_span(rows_kept):
    t, lost = seconds(60), range(25, 27)
    rows = results(t, np.where(t < 25 / RATE, 60 * t, 900 - 30 * t), 0, lost=lost)
    target = measured(rows if rows_kept else [row for row in rows if row.present])
    seen = ~np.isin(target["frame"], lost)
    assert target["vx"][seen] == pytest.approx([60] * 25 + [-30] * 33, abs=0.01)
    assert target["distance"][-1] == pytest.approx(48 + 32, abs=0.01)
    assert target.summary["duration"] == pytest.approx(56 / RATE)
    assert all(np.isnan(target[name][~seen]).all() for name in list(target.columns)[2:])


def test_short_spans_give_only_what_they_can():
    t = seconds(9)
    target = measured(results(t, 900 * t**2, 0, lost={1, 4, 8}))
    known = {name: np.flatnonzero(~np.isnan(target[name])).tolist() for name in ("x", "vx", "ax")}
    assert known == {"x": [0, 2, 3, 5, 6, 7], "vx": [2, 3, 5, 6, 7], "ax": [5, 6, 7]}
    assert target["ax"][5:8] == pytest.approx(1800)


@seeded
@given(st.lists(st.booleans(), min_size=1, max_size=90), st.integers(0, 1000), st.sampled_from([0, 0.3, 30]))
def test_any_losses_give_finite_values_and_a_distance_that_never_falls(present, seed, noise):
    t, present = seconds(len(present)), np.array(present)
    rows = results(t, 50 * t, 20, noise, seed, lost=set(np.flatnonzero(~present)))
    target = measured(rows, zones=["a=0,0,60,60"])
    assert not np.isinf(list(target.columns.values())).any()
    assert all((np.isfinite(target[name]) == present).all() for name in ("x", "distance", "in_a"))
    assert (np.diff(target["distance"][present]) >= 0).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("frames", "noise"), [(20, 0.5), (300, 0.1), (300, 2.0), (3000, 0.5), (100, 0)])
def test_a_still_target_goes_nowhere(frames, noise, seed):
    target = measured(results(seconds(frames), 100, 100, noise, seed))
    assert target["distance"][-1] <= 2 * noise  # from frame to frame, it is 1.8 x noise x frames
    assert np.isnan(target["heading"]).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["wander", "glitches", "whole pixels", "losses"])
def test_nor_does_it_with_a_real_trackers_faults(fault, seed):
    frames = 900
    x, y = 100.4 + wander(frames, 0.4, 0.9 if fault == "wander" else 0, seed)
    if fault == "glitches":
        x[30::97] += 9
    if fault == "whole pixels":
        x, y = x.round(), y.round()
    lost = range(0, frames, 12) if fault == "losses" else ()
    assert measured(results(seconds(frames), x, y, size=40, lost=lost))["distance"][-1] < 3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("step", "frames"), [(0.2, 300), (0.05, 600), (0.01, 3000)])
def test_a_drift_far_below_the_noise_is_still_measured(step, frames, seed):
    t, along = seconds(frames), step * np.arange(frames)
    target = measured(results(t, 0.6 * along, 0.8 * along, 0.5, seed))
    assert target["distance"][-1] == pytest.approx(along[-1], rel=0.03)
    assert np.median(target["heading"][frames // 4 : -frames // 4]) == pytest.approx(-53.1, abs=4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pixel_of_wander_is_rest_but_a_small_circle_in_a_large_box_is_not(seed):
    t, turn = seconds(300), np.arange(300) / 5
    assert measured(results(t, *wander(300, 1.0, 0.8, seed), size=40))["distance"][-1] < 3
    circling = measured(results(t, 3 * np.cos(turn), 3 * np.sin(turn), 0.3, seed, size=200))
    assert circling["distance"][-1] == pytest.approx(3 * turn[-1], rel=0.05)


@pytest.mark.parametrize("seed", SEEDS)
def test_wander_does_not_lengthen_a_slow_drift(seed):
    x, y = wander(900, 0.5, 0.9, seed)
    target = measured(results(seconds(900), x + 0.05 * np.arange(900), y, size=40))
    assert target["distance"][-1] == pytest.approx(45, rel=0.05)


def test_whole_pixel_boxes_do_not_make_a_staircase():
    along = 0.1 * np.arange(600)
    target = measured(results(seconds(600), (0.6 * along).round(), (0.8 * along).round()))
    assert target["distance"][-1] == pytest.approx(along[-1], rel=0.03)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("radius", "period", "noise"), [(3, 30, 0.5), (5, 15, 0.3), (10, 8, 0), (4, 200, 0.2)]
)
def test_a_tight_circle_keeps_its_length(radius, period, noise, seed):
    turn = 2 * np.pi * np.arange(400) / period
    target = measured(
        results(seconds(400), radius * np.cos(turn), radius * np.sin(turn), noise, seed, size=40)
    )
    assert target["distance"][-1] == pytest.approx(radius * turn[-1], rel=0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_rests_between_runs_add_nothing(seed):
    moving = np.arange(1500) % 300 > 260
    x = np.cumsum(2.0 * moving)
    target = measured(results(seconds(1500), x, 0, 0.5, seed))
    assert target["distance"][-1] == pytest.approx(x[-1], rel=0.03)
    assert np.isnan(target["heading"][~moving]).mean() > 0.9
    assert (abs(target["heading"][moving]) < 10).mean() > 0.95


def test_masks_give_the_area_and_the_bodys_axis():
    y, x = np.mgrid[-60:60, -60:60] + 0.5

    def ellipse(degrees, length, width):
        turned = (x - 1j * y) * np.exp(-1j * np.radians(degrees))
        return Mask.from_array(np.hypot(turned.real / length, turned.imag / width) < 0.5)

    masks = [ellipse(30, 100, 40), ellipse(120, 100, 40), ellipse(0, 60, 60), None]
    rows = [replace(row, mask=mask) for row, mask in zip(results(seconds(4), 60, 60), masks, strict=True)]
    body = measured(rows, scale="10px=1mm")
    assert body["area"] == pytest.approx([31.4, 31.4, 28.3, np.nan], rel=0.01, nan_ok=True)
    assert body["axis"] == pytest.approx([30, -60, np.nan, np.nan], abs=0.5, nan_ok=True)
    assert [body["length"][0], body["width"][0]] == pytest.approx([10, 4], rel=0.01)
    assert "area" not in measured(results(seconds(4), 60, 60)).columns


def test_targets_are_measured_apart_in_any_order():
    t = seconds(30)
    rows = results(t, 30 * t, 0, id=7, label="b")[::-1] + results(t, 0, 60 * t, id=2, label="a")
    first, second = measure(iter(rows)).targets
    assert (first.id, first.label, second.id, second.label) == (2, "a", 7, "b")
    assert np.allclose([first["heading"], second["heading"], second["speed"]], [[-90], [0], [30]])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"time": 0.0}, "no later than"), ({"frame": 4}, "two rows"), ({"time": np.nan}, "not finite")],
)
def test_impossible_rows_are_refused(change, message):
    rows = results(seconds(9), 0, 0)
    rows[5] = replace(rows[5], **change)
    with pytest.raises(ValueError, match=f"on frame [45], id 0 has .*{message}"):
        measure(rows)


def test_a_stumble_in_a_short_span_is_not_magnified():
    t = seconds(60)
    x = 30 * t + 12 * (np.arange(60) == 2)
    assert measured(results(t, x, 0, 0.2, lost={5})).summary["max_speed"] < 13 * RATE


def test_a_frame_rate_replaces_the_tracks_times():
    target = measured(results(seconds(9), np.arange(9), 0), fps=60)
    assert (target["time"][6], target["vx"][6]) == pytest.approx((0.1, 60))
