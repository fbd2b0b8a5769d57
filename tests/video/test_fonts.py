import warnings
from array import array
from io import BytesIO

import numpy as np
import pytest
from footage import picture

from keepsight.outputs.plot import chart
from keepsight.video import canvas, fonts
from keepsight.video.images import ImageStill

CAR, PERSON = "\u8f66", "\u4eba"


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """The only font on this computer has two Chinese characters, as bars of different heights."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    def bar(height):
        pen = TTGlyphPen(None)
        pen.moveTo((100, 0))
        for corner in (100, height), (900, height), (900, 0):
            pen.lineTo(corner)
        pen.closePath()
        return pen.glyph()

    glyphs = {".notdef": bar(100), "car": bar(400), "person": bar(800)}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(CAR): "car", ord(PERSON): "person"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Bars", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "bars.ttf")
    (tmp_path / "bad.ttf").write_text("not a font")
    monkeypatch.setattr(fonts, "FONT_FOLDERS", [str(tmp_path)])
    caches = fonts._font_files, fonts._file_with, canvas._lettering
    for cached in caches:
        cached.cache_clear()
    yield tmp_path / "bars.ttf"
    for cached in caches:
        cached.cache_clear()


def ink(text):
    """How many pixels of the text's tag are black."""
    drawn = canvas.Canvas(ImageStill(picture(0)))
    x, y, width, height = drawn.tag(text, 0, 60, (255, 255, 255), 20)
    return np.count_nonzero(drawn.frame.to_ndarray(format="gray")[y : y + height, x : x + width] < 128)


def test_a_label_is_drawn_in_a_font_that_has_its_characters(installed, caplog):
    assert fonts.font_runs(f"#0 {CAR}{PERSON}!") == [("#0 ", None), (CAR + PERSON, installed), ("!", None)]
    assert [ink(CAR), ink(PERSON)] == pytest.approx([16 * 8, 16 * 16], rel=0.15)
    assert ink(f"#0 {CAR}") == pytest.approx(ink("#0") + ink(CAR), abs=16)
    assert not caplog.records


def test_a_character_that_no_font_has_is_spelled_out_and_named_once(installed, caplog):
    assert ink("\u732b") == ink("U+732B")
    ink("\u732b 0.9")
    assert [record.getMessage()[:23] for record in caplog.records] == ["no font here has U+732B"]


def test_the_charts_legend_has_every_glyph(installed):
    figure = chart({f"#0 {CAR} $5 \u732b $6": array("f", [0, 9, 9, 1])}, (160, 96))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure.savefig(BytesIO(), dpi=20)
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == f"#0 {CAR} $5 U+732B $6"
