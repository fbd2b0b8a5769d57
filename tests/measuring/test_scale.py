"""Scales and origins as people type them."""

import pytest

from keepsight.outputs.measuring.scale import parse_origin, parse_positive, parse_scale


@pytest.mark.parametrize(
    ("text", "per_pixel", "unit"),
    [
        ("400px=1m", 1 / 400, "m"),
        (" 400 Pixels = 1 Metre ", 1 / 400, "m"),
        ("400=1m", 1 / 400, "m"),
        ("1m=400px", 1 / 400, "m"),
        ("1m:400", 1 / 400, "m"),
        ("400 px/m", 1 / 400, "m"),
        ("400,5px=1,5cm", 1.5 / 400.5, "cm"),
        ("1.200px=1,5m", 1.5 / 1200, "m"),
        ("1,200.0px=1.5m", 1.5 / 1200, "m"),
        ("1 200 px = 0,250 km", 0.25 / 1200, "km"),
        ("100px=1.250m", 0.0125, "m"),
        ("100px=.5mm", 0.005, "mm"),
        ("100px=2e-3m", 2e-5, "m"),
        ("100px=50\u00b5m", 0.5, "µm"),
        ("100px=50\u03bcm", 0.5, "µm"),
        ("0,65 um per pixel", 0.65, "µm"),
        ("0.65microns/px", 0.65, "µm"),
        ("100px=12 in.", 0.12, "in"),
        ('100px=12"', 0.12, "in"),
        ("100px=3 feet", 0.03, "ft"),
        ("100px=5ft 6in", 0.055, "ft"),
        ("100px=5'6\"", 0.055, "ft"),
        ("100,50,400,450=2m", 2 / 500, "m"),
        ("(100, 50) - (400, 450) = 2 m", 2 / 500, "m"),
        ("100,50 400,450=2,5m", 2.5 / 500, "m"),
        ("100,50:400,450=2m", 2 / 500, "m"),
        ("100,50-400,450=2m", 2 / 500, "m"),
        ("100,5;50;400,5;450=2m", 2 / 500, "m"),
        ("2m=100.125,50,400.125,450", 2 / 500, "m"),
    ],
)
def test_a_scale_as_people_type_it(text, per_pixel, unit):
    assert parse_scale(text) == (pytest.approx(per_pixel), unit)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("400px=1furlong", "the unit 'furlong' is unknown; expected one of nm, µm"),
        ("400pt=1m", "the unit 'pt' is unknown"),
        ("400px=1", "no real length"),
        ("400px=1px", "no real length"),
        ("400", "expected a length in pixels"),
        ("", "expected a length in pixels"),
        ("400px=m", "no number"),
        ("px=1m", "no number"),
        ("400px=1/2in", "not a length"),
        ("40cm=1m", "neither pixels nor two points"),
        ("1,2,3=1m", "not a number"),
        ("400px=1.2.3m", "not a number"),
        ("0px=1m", "above 0"),
        ("400px=-1m", "above 0"),
        ("400px=1e999m", "above 0"),
        ("5,5,5,5=1m", "the same"),
        ("1,200px=1m", "decimals or thousands"),
        ("400px=1,250m", "decimals or thousands"),
    ],
)
def test_a_scale_that_makes_no_sense_is_refused(text, reason):
    with pytest.raises(ValueError, match=f"cannot use the scale .*{reason}"):
        parse_scale(text)


@pytest.mark.parametrize("origin", ["-3.5,400", "(-3.5, 400)", "-3,5; 400", "\u22123,5 400", (-3.5, 400)])
def test_an_origin_as_people_type_it(origin):
    assert parse_origin(origin) == (-3.5, 400)


@pytest.mark.parametrize("origin", ["320", "1,2,3", "a,b", "", (1, float("nan")), 5])
def test_an_origin_must_be_two_numbers(origin):
    with pytest.raises(ValueError, match="not two numbers"):
        parse_origin(origin)


def test_rates():
    assert [parse_positive(text, "it", "fps") for text in (240, "240 FPS", "239,76", "1/60")] == [
        240,
        240,
        239.76,
        1 / 60,
    ]
    for text in 0, "-1", "fast", "inf", float("nan"), "1,000", "1/0":
        with pytest.raises(ValueError, match=r"^it "):
            parse_positive(text, "it", "fps")
