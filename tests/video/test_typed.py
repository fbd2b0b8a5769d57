from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import Box, Keyframe, read_keyframes, write_keyframes
from keepsight.formats import table
from keepsight.formats.numbers import UnclearNumberError, parse_number
from keepsight.formats.typed import parse_box, parse_moment


@pytest.mark.parametrize(
    "text",
    [
        "-12.5,79,64,78",
        " -12.5, 79, 64, 78 ",
        "(-12.5, 79, 64, 78)",
        "[-12.5 79.  64.  78. ]",
        "-12,5;79;64;78",
        "-12,5 79 64 78",
        "-12,5, 79, 64, 78",
        "-12.5\t79\t64\t78,",
        "\u221212.5\uff0c79,\u00a064,78",
    ],
)
def test_a_box_as_people_type_it(text):
    assert parse_box(text) == (-12.5, 79, 64, 78)


@pytest.mark.parametrize(
    "text", ["", "1,2,3", "12,5,79,64,78", "1,,2,3,4", "a,b,c,d", "nan,1,2,3", "1,280 5 6 7"]
)
def test_an_unclear_box_is_refused_by_name(text):
    with pytest.raises(ValueError, match=f"box '{text}'"):
        parse_box(text)


def test_a_moment_is_a_frame_or_a_time():
    assert parse_moment(" 120") == parse_moment(120) == 120
    assert {parse_moment(text) for text in ("64.5s", "64,5 S", "1:04.5", "0:01:04.500")} == {
        timedelta(0, 64.5)
    }
    assert parse_moment("20.0") == parse_moment("20,00") == parse_moment(20.0) == 20
    for unclear in "4.5", "1,000":
        with pytest.raises(ValueError, match="neither a frame number"):
            parse_moment(unclear)


CLEAN = "frame,id,label,x,y,width,height,present\n0,0,café,1200.5,20,30,40,1\n7,0,café,,,,,0\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "frame,label,x,y,w,h,present,keyframe\n0,café,1200.5,20,30,40,1,1\n7,café,NA,NA,NA,NA,0,1",
        CLEAN.replace("present", "present,notes,image_id").replace(
            ",1\n", ',1,"left, then\nright ""fast""",9\n'
        ),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "sep=,\nBoxes, take 2\n\n" + CLEAN.replace("frame", "Frame").replace("width,height", "W,H"),
        CLEAN.replace("1200.5", '"1,200.5"').replace(",1\n", ",TRUE\n").replace("7,0", "7.0,0.0"),
        "label;y;x;height;width;frame;present\ncafé;20;1.200,5;40;30;0;\ncafé;1;2;3;4;7;no\n",
        "frame,label,x,y,width,height,present,keyframe\n0,café,1200.5,20,30,40,1,1\n1,,5,5,5,5,1,0\n7,café,,,,,0,1",
    ],
)
def test_a_keyframe_file_as_people_save_it(text, tmp_path):
    (tmp_path / "k.csv").write_bytes(text.encode())
    expected = [Keyframe(0, Box(1200.5, 20, 30, 40), 0, "café"), Keyframe(7, None, 0, "café")]
    assert read_keyframes(tmp_path / "k.csv") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0,1,2,3,4\n", "no header; expected a line with the columns frame, x, y, width, height"),
        (b"frame,x,y,w,h\n0,1,5,2,3,4\n", "line 2: it has more values than the header"),
        (b"frame;x;y;w;h\n0;1,200;2;3;4\n", "line 2: x '1,200' could hold decimals or thousands"),
        (b"frame,x,y,w,h\n0.5,1,2,3,4\n", "line 2: frame is '0.5'; expected a whole number"),
        (b"frame,x,y,w,h\n\n0,1,2,3\n", "line 3: height is ''; expected a number"),
        (b"frame,x,y,w,h\n0,,,,\n", "line 2: the box is empty"),
        (b"frame,x,x,y,w,h\n", "two columns named 'x'"),
        (b"frame,x,y,w,h,id\n0,1,2,3,4,1\n5,1,2,3,4,\n", "line 3: id is empty"),
        (b'frame,x,y,w,h,label\n0,1,2,3,4,"a\n5,1,2,3,4,a\n', "closing quote"),
        (b'frame,x,y,w,h,notes\n0,1,2,3,4,"a\n5,1,2,3,4,b\n', "line 2: a quote opens here"),
        (b'frame,x,y,w,h,notes\n0,1,2,3,4,"a\n5,1,2,3,4,"b\n9,1,2,3,4', "line 2: a quote opens here"),
        (b'frame,x,y,w,h,notes\n0,1,2,3,4,"a\n5,1,2,3,4,5"\n9,1,2,3,4', "line 2: a quote opens here"),
        (b'frame,x,y,w,h,"notes\n0,1,2,3,4,a\n', "line 1: a quote opens here"),
        (b'frame,x,y,w,h,notes,id\n0,1,2,3,4,"a,7', "line 2: a quote opens here"),
        (b"frame,x,y,w,h,label\n0,80,5,55,30,30\n", "line 2: 30 could be the label, or the end of a box"),
        (b"frame,x,y,w,h,notes,label\n0,80,5,55,30,30,car\n", "30 could be the notes"),
        (b"frame,x,y,w,h,presnt\n0,1,2,3,4,0\n", "column 'presnt'; if it is meant for 'present'"),
        (b"frame,x,y,w,h,outside\n0,1,2,3,4,1\n", "column 'outside'; if it is meant for 'present'"),
        (b"frame,x,y,w,h,fish_id\n0,1,2,3,4,1\n", "column 'fish_id'; if it is meant for 'id'"),
        (b"frame,x,y,w,h,id,track_id\n", r"two columns named 'id' \(id and track_id\)"),
        (CLEAN.encode("utf-16"), "not UTF-8 text; save it as CSV UTF-8"),
        (b"x" * 2001, "over the limit"),
    ],
)
def test_an_unclear_keyframe_file_is_refused_by_line(content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "LARGEST_TABLE", 2000)
    (tmp_path / "k.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_keyframes(tmp_path / "k.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("frame,Track ID,x,y,w,h\n0,1,1,2,3,4\n5,2,1,2,3,4", [(1, ""), (2, "")]),
        ('frame,x,y,w,h,label\n0,1,2,3,4,"30"', [(0, "30")]),
        ("frame,x,y,w,h,label\n0,1.0,2,3,4,30", [(0, "30")]),
        ("frame;x;y;w;h;label\n0;1;2;3;4;30", [(0, "30")]),
        ("frame,x,y,w,h,present,keyframe\n0,1,2,3,4,0,1", [(0, "")]),
    ],
)
def test_ids_labels_and_mended_rows_that_can_mean_one_thing(text, expected, tmp_path):
    (tmp_path / "k.csv").write_text(text)
    keyframes = read_keyframes(tmp_path / "k.csv")
    assert [(k.id, k.label) for k in keyframes] == expected and {k.box for k in keyframes} == {(1, 2, 3, 4)}


@given(st.integers(-(10**9), 10**9), st.integers(0, 4), st.sampled_from([".", ","]), st.sampled_from(",. '_"))
def test_a_number_reads_the_same_with_any_marks_or_is_called_unclear(digits, decimals, mark, thousands):
    value = digits / 10**decimals
    between = "" if thousands in (mark, "_") else thousands
    text = f"{value:,.{decimals}f}".translate({ord(","): between, ord("."): mark})
    assert parse_number(text, mark) == value
    groups = text.lstrip("-").replace(",", ".").split(".")
    if len(groups) == 2 and len(groups[1]) == 3 and groups[0].isdecimal() and 0 < int(groups[0]) < 1000:
        with pytest.raises(UnclearNumberError):
            parse_number(text)
    else:
        assert parse_number(text) == value


NUMBERS = st.floats(-1e5, 1e5) | st.integers(1000, 999_999).map(lambda n: n / 1000)
LABELS = (st.text("'=+-@,;\" a1é", max_size=5) | st.text(st.characters(categories=["L", "P", "S"]))).map(
    str.strip
)
BOXES = st.none() | st.builds(Box, NUMBERS, NUMBERS, NUMBERS, NUMBERS)


@given(st.lists(st.builds(Keyframe, st.integers(0, 10**6), BOXES, st.integers(0, 9), LABELS), max_size=4))
def test_keyframes_read_back_exactly(tmp_path_factory, keyframes):
    path = tmp_path_factory.getbasetemp() / "keyframes.csv"
    write_keyframes(path, keyframes)
    assert read_keyframes(path) == sorted(keyframes, key=lambda keyframe: (keyframe.frame, keyframe.id))
