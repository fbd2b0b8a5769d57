"""Zones: their shapes, the time inside, and entries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path
from paths import RATE, results, seconds, wander

from keepsight.outputs.measuring import Zone, measure, parse_zone

SQUARE = Zone("a", ((10, 10), (50, 10), (50, 50), (10, 50)))
TRIANGLE = Zone("a", ((10, 10), (50, 10), (30, 40)))


def stays(rows, shape="rect:100,0,100,100"):
    summary = measure(rows, zones={"a": shape}).targets[0].summary
    return summary["entries_a"], summary["time_in_a"]


@pytest.mark.parametrize(
    ("text", "zone"),
    [
        ("a=rect:10,10,40,40", SQUARE),
        ("a = 10, 10, 40, 40", SQUARE),
        ("a=Rectangle(10 10 40 40)", SQUARE),
        ("a=box:10,0;10,0;40,0;40,0", SQUARE),
        ("a=10,10 50,10 50,50 10,50", SQUARE),
        ("a=polygon:(10,10),(50,10),(30,40),(10,10)", TRIANGLE),
        ("a=10,10;50,10;30,40", TRIANGLE),
        ("a=poly:10,10,50,10,30,40", TRIANGLE),
        ("a=circle:20,5; 30,25; 8,5", Zone("a", ((20.5, 30.25),), 8.5)),
        ("pH=7 side=20,30,8px", Zone("pH=7 side", ((20, 30),), 8)),
    ],
)
def test_a_zone_as_people_type_it(text, zone):
    assert parse_zone(text) == zone


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("10,10,40,40", "no name"),
        ("a=", "expected NAME"),
        ("a=oval:1,2,3,4", "'oval' is unknown"),
        ("a=circle:1,2,3,4", "expected NAME"),
        ("a=1,2,3,4,5", "expected NAME"),
        ("a=rect:1,2,nan,4", "expected NAME"),
        ("a=1cm,2cm,3cm", "pixels"),
        ("a=circle:10,10,0", "radius"),
        ("a=10,10,-5,20", "width and height"),
        ("a=10,-300,50,50", "outside the picture"),
        ("a=1e300,1,1", "reaches past"),
        ("a=polygon:0,0,5,5,9,9", "one line"),
        ("a=10,10 20,20 30,30", "one line"),
        ("a=polygon:3,3,3,3,3,3", "one line"),
        ("a=polygon:0,0,9,9,9,0,0,7", "sides cross"),
        ("a=20,5; 30,25; 8,5", "decimals"),
    ],
)
def test_an_impossible_zone_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_zone(text)


def test_zones_may_be_numbers_and_need_names_of_their_own():
    rows = results(seconds(3), 0, 0)
    assert measure(rows, zones={"a": TRIANGLE.points}).setup.zones == (TRIANGLE,)
    assert measure(rows, zones={"a": (10, 10, 40, 40)}).setup.zones == (SQUARE,)
    with pytest.raises(ValueError, match="two zones are named 'a'"):
        measure(rows, zones=["a=1,2,3", "a=4,5,6"])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(3, 12))
def test_inside_agrees_with_matplotlib_on_concave_polygons(seed, corners):
    rng = np.random.default_rng(seed)
    turn = np.sort(rng.uniform(0, 2 * np.pi, corners))[:: rng.choice([-1, 1])]
    outline = rng.uniform(10, 50, corners) * np.array([np.cos(turn), np.sin(turn)])
    points = rng.uniform(-50, 50, (2, 200))
    depth = Zone("a", tuple(map(tuple, outline.T))).depth(points)
    assert ((depth > 0) == Path(outline.T).contains_points(points.T)).all()


@pytest.mark.parametrize(
    "shape", ["rect:100,0,100,100", "circle:150,50,50", "polygon:150,0,200,50,150,99,100,50"]
)
def test_passing_through_twice(shape):
    x = 250 - abs(np.arange(401) - 200.5)
    entries, time = stays(results(seconds(401), x, 50, 0.7), shape)
    assert (entries, time) == (2, pytest.approx(200 / RATE, abs=2 / RATE))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("spread", "memory"), [(1.0, 0), (0.4, 0.9), (0.8, 0.8)])
def test_jitter_on_the_border_is_no_entry(spread, memory, seed):
    x = np.interp(np.arange(900), [0, 50, 400, 450, 500, 800, 850], [50, 100, 100, 150, 100, 100, 50])
    dx, dy = wander(900, spread, memory, seed)
    assert (np.diff(x + dx > 100) != 0).sum() > 50
    assert stays(results(seconds(900), x + dx, 50 + dy, size=40))[0] == 1
    assert stays(results(seconds(900), np.minimum(x, 100) + dx, 50 + dy, size=40)) == (0, 0)


def test_a_long_stay_just_inside_counts_and_so_does_a_brief_or_narrow_one():
    frames = np.arange(400)
    shallow = np.interp(frames, [0, 50, 350, 399], [50, 101, 101, 50])
    assert stays(results(seconds(400), shallow, 50, 0.3, size=60)) == (1, pytest.approx(10, abs=0.2))
    assert stays(results(seconds(20), 40.0 * frames[:20] + 10, 50, 0.3)) == (1, pytest.approx(2 / RATE))
    assert stays(results(seconds(400), frames / 2, 50, 1.0, size=80), "rect:100,0,3,100")[0] == 1


def test_lost_time_is_not_time_inside_and_being_found_there_is_no_entry():
    rows = results(seconds(91), 150, 50, 0.3, lost=range(31, 60))
    assert stays(rows) == (1, pytest.approx(2))


def test_zones_are_in_pixels_whatever_the_scale_and_origin():
    rows = results(seconds(60), 70.5 + np.arange(60), 50)
    target = measure(
        rows, scale="10px=1cm", origin=(70, 50), capture_fps=60, zones=["a=100,0,99,99"]
    ).targets[0]
    assert target["in_a"].tolist() == [0] * 30 + [1] * 30
    assert target.summary["first_in_a"] == pytest.approx(0.5)
