"""Saved tracks, and files as CVAT, MOTChallenge and Label Studio write them."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from footage import ColorTracker, make_video, picture, red_box

import keepsight
from keepsight import Box, Keyframe, TrackResult, read_keyframes
from keepsight.formats.tracks import open_track, read_track

LOST = range(8, 13)
RESULTS = [TrackResult(red_box(n), 0.75, n not in LOST, n, n / 30, 3, "a <é>", n == 0) for n in range(20)]
META = (
    "<meta><job><stop_frame>39</stop_frame><labels><label><name>car</name></label></labels></job>"
    "<original_size><width>160</width><height>96</height></original_size></meta>"
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def cvat(body, meta=META):
    return saved("a.xml", f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{meta}{body}</annotations>')


def box(frame, x=None, keyframe=1, outside=0, more=""):
    x = 10 + frame if x is None else x
    flags = f'frame="{frame}" keyframe="{keyframe}" outside="{outside}" occluded="0" {more}'
    return f'<box {flags} xtl="{x}" ytl="30" xbr="{x + 20}" ybr="46"><attribute name="a">b</attribute></box>'


def track(*boxes, id=0, more=""):
    return f'<track id="{id}" label="car" source="manual" {more}>{"".join(boxes)}</track>'


def image(frame, *xs, more=""):
    boxes = "".join(f'<box label="car" xtl="{x}" ytl="30" xbr="{x + 20}" ybr="46" {more}/>' for x in xs)
    return f'<image id="{frame}" name="frame_{frame:06d}" width="160" height="96">{boxes}</image>'


def point(step, x, enabled=True, rate=30, **more):
    place = {"x": x / 1.6, "y": 30 / 0.96, "width": 12.5, "height": 16 / 0.96, "rotation": 0}
    return {"frame": step, "enabled": enabled, "time": step / rate, **place, **more}


def region(*points, rate=30):
    return {"framesCount": round(40 * rate / 30), "duration": 40 / 30, "sequence": points, "labels": ["car"]}


def task(*values, video="/data/upload/1/0a1b2c3d-clip.mp4"):
    result = [{"id": f"x{n}", "type": "videorectangle", "value": value} for n, value in enumerate(values)]
    return {"id": 1, "annotations": [{"result": result, "was_cancelled": False}], "data": {"video": video}}


def lefts(results):
    """By frame, the left edge; None where the target is marked absent."""
    return {r.frame: round(r.box.x, 2) if r.box and any(r.box) else None for r in results}


@pytest.mark.parametrize("name", ["csv", "jsonl", "mot", "cvat", "cvat-mot", "label-studio"])
@pytest.mark.parametrize("kind", ["plain", "mirrored", "variable-rate"])
def test_each_export_comes_back_and_a_loss_is_no_absence(name, kind, clip):
    if kind == "mirrored":
        clip = make_video("m.mp4", 24, prepare=lambda _, stream: stream.set_display_rotation(0, hflip=True))
    if kind == "variable-rate":
        clip = make_video("v.mp4", 24, times=[n / 30 for n in range(22)] + [0.8, 1.4])
    keepsight.export(RESULTS, clip, "out", name)
    again = list(read_track("out", clip))
    steps_are_frames = (name, kind) != ("label-studio", "variable-rate")
    found = {r.frame: r.box for r in again if r.present}
    wanted = {r.frame: pytest.approx(r.box, abs=0.01) for r in RESULTS if r.present}
    assert found == wanted if steps_are_frames else len(found) > 10
    assert all(wanted[frame] == found[frame] for frame in found)
    assert {(r.id, r.label) for r in again} == {(3, "" if name == "mot" else "a <é>")}
    assert [r.time for r in again] == pytest.approx([r.frame / 30 for r in again], abs=1e-3)
    assert all(r.box.area for r in again)
    assert read_keyframes("out", clip)[0].box == pytest.approx(red_box(0), abs=0.01)


def test_cvat_keyframes_absences_and_interpolation(clip):
    between = box(3, 99, keyframe=0)
    cvat(track(box(2), between, box(7), box(8, outside=1), box(13), box(20, 37), id=4))
    assert lefts(read_keyframes("a.xml", clip)) == {2: 12, 7: 17, 8: None, 12: None, 13: 23, 20: 37}
    results = list(read_track("a.xml", clip))
    assert lefts(results) == (
        {2: 12, 3: 99, 4: 78.5, 5: 58, 6: 37.5, 7: 17}
        | dict.fromkeys(LOST)
        | {n: 23 + 2 * (n - 13) for n in range(13, 21)}
        | dict.fromkeys(range(21, 40), 37)
    )
    assert [r.frame for r in results if r.keyframe] == [2, 7, 8, 13, 20]
    assert {(r.id, r.label) for r in results} == {(4, "car")}


def test_a_few_boxes_in_cvats_zip_become_a_whole_track(clip):
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.write(cvat(track(box(2), box(15), box(16, outside=1), box(20))), "annotations.xml")
    results = keepsight.track(clip, keyframes="task.zip", tracker=ColorTracker)
    wanted = {n: pytest.approx(10 + n, abs=1) for n in range(40) if n not in (*LOST, *range(16, 20))}
    assert {r.frame: r.box.x for r in results if r.present} == wanted


@pytest.mark.parametrize(
    "body",
    [
        image(2, 12) + image(3) + image(30, 40),
        track(box(2), box(3, outside=1)) + track(box(30), box(31, outside=1), id=1),
    ],
)
def test_cvat_shapes_of_one_label_are_one_target(body, clip):
    assert read_keyframes(cvat(body), clip) == [Keyframe(n, red_box(n), 0, "car") for n in (2, 30)]


def test_cvat_shapes_that_share_a_frame_need_a_track_or_a_group(clip):
    assert [k.id for k in read_keyframes(cvat(image(2, 12, 90)), clip)] == [0, 1]
    with pytest.raises(ValueError, match="2 shapes labelled 'car' on frame 2 and more on other frames"):
        read_keyframes(cvat(image(2, 12, 90) + image(5, 15)), clip)
    assert [r.id for r in read_track("a.xml", clip)] == [0, 1, 2]
    grouped = (image(n, x, more=f'group_id="{group}"') for n in (2, 5) for group, x in ((7, n), (9, 90)))
    assert [k.id for k in read_keyframes(cvat("".join(grouped)), clip)] == [0, 1, 0, 1]


def test_cvats_other_shapes(clip, caplog):
    shapes = (
        '<box label="a" xtl="10" ytl="30" xbr="50" ybr="40" rotation="90"/>'
        '<ellipse label="b" cx="50" cy="50" rx="20" ry="5" rotation="90"/>'
        '<polygon label="c" points="10,10;14,10;14,12;10,12"/>'
        '<mask label="d" rle="1, 3, 1, 1" left="7" top="9" width="3" height="2"/>'
        '<points label="e" points="1,2"/>'
    )
    turned, ellipse, polygon, painted = read_track(cvat(f'<image id="0" name="a.jpg">{shapes}</image>'), clip)
    assert (turned.box, ellipse.box) == (pytest.approx((25, 15, 10, 40)), pytest.approx((45, 30, 10, 40)))
    assert polygon.box == polygon.mask.box == (10, 10, 4, 2) and painted.mask.box == (7, 9, 3, 2)
    assert painted.mask.patch().tolist() == [[0, 1, 1], [1, 0, 1]]
    assert "shapes of the type points are passed over" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "3,1,13,31,20,16,1,1,0.8\n4,1,1,1,5,5,0,1,1\n31,1,41,31,20,16,1,1,1\n",
        "\ufeff31;1;41;31;20,0;16;-1;-1;-1;-1\r\n\r\n3;1;13;31;20;16;0,5;-1;-1;-1\r\n",
        "3 0 13 31 20 16\n31 0 41 31 20 16",
        "3.0e+00,-1,13,31,20,16,35.2,-1,-1,-1\n31,-1,41,31,20,16,2,-1,-1,-1\n",
    ],
)
def test_motchallenge_counts_from_one(text, clip):
    assert read_keyframes(saved("gt.txt", text), clip) == [Keyframe(n, red_box(n)) for n in (2, 30)]
    results = read_track("gt.txt", fps=10)
    assert [(r.time, r.keyframe, 0 < r.confidence <= 1) for r in results] == [
        (0.2, False, True),
        (3, False, True),
    ]


def test_cvats_unpacked_mot_has_classes_and_pixels_from_zero(clip):
    saved("labels.txt", "bus\ncar\n")
    assert read_keyframes(saved("gt.txt", "3,1,12,30,20,16,1,2,1.0\n"), clip) == [
        Keyframe(2, red_box(2), 0, "car")
    ]


@pytest.mark.parametrize("form", ["json", "json-min", "one task", "many tasks", "prediction"])
def test_label_studio_frames_percentages_and_gaps(form, clip):
    value = region(point(3, 12), point(8, 22, enabled=False), point(14, 23), point(38, 47))
    content = {
        "json": [task(value)],
        "json-min": [{"video": "x.mp4", "id": 1, "box": [value], "annotator": 1}],
        "one task": task(value),
        "many tasks": [task(region(point(1, 1)), video="/data/myclip.mp4"), task(value)],
        "prediction": [{"data": {}, "annotations": [], "predictions": task(value)["annotations"]}],
    }
    saved("a.json", json.dumps(content[form], indent=1))
    assert lefts(read_keyframes("a.json", clip)) == {2: 12, 7: 22, 8: None, 12: None, 13: 23, 37: 47}
    results = list(read_track("a.json", clip))
    assert lefts(results) == (
        {n: 8 + 2 * n for n in range(2, 8)}
        | dict.fromkeys(LOST)
        | {n: min(10 + n, 47) for n in range(13, 40)}
    )
    assert results[0].box == pytest.approx(red_box(2)) and results[0].label == "car"


@pytest.mark.parametrize(("step", "frame"), [(5, 5), (25, 30), (32, 38)])
def test_label_studio_steps_24_times_a_second_unless_it_is_told(step, frame, clip):
    saved("a.json", json.dumps([task(region(point(step, 12, rate=24), rate=24))]))
    assert lefts(read_keyframes("a.json", clip)) == {frame: 12}


def test_label_studio_times_may_be_rounded(clip):
    saved("a.json", json.dumps([task({"sequence": [point(10, 12, time=0.33)]})]))
    assert lefts(read_keyframes("a.json", clip)) == {9: 12}


def test_label_studio_turns_a_box_about_its_corner(clip):
    saved("a.json", json.dumps([task(region(point(1, 50, rotation=90)))]))
    assert read_keyframes("a.json", clip)[0].box == pytest.approx((34, 30, 16, 20))


HEADER = "frame,time,id,x,y,width,height,confidence\n"
ENTITY = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "has no results"),
        (HEADER + "40,1.333,0,1,2,3,4,1", "the video has no frame 40; its frames are 0 to 39"),
        (HEADER + "25,1,0,1,2,3,4,1", "frame 25 at 1.000 s, and the video at 0.833 s; .* --fps"),
        (HEADER + "0,0,0,900,2,3,4,1", "1 of its 1 boxes lie outside the 160 x 96 picture"),
        (HEADER + "0,0,0,1,2,3,4,1\n" * 2, "two rows for id 0 on frame 0"),
        (HEADER + "0,0,0,1,2,-3,4,1", "line 2: the box is -3 x 4"),
        (HEADER + "0,0,0,1e999,2,3,4,1", "line 2: inf is out of range"),
        (
            "frame,x,y,w,h,mask\n0,1,2,3,4,2x2 0 04",
            "masks are for frames of 2 x 2, and the video is 160 x 96",
        ),
        ('{"frame": 0, "x": 1}', "line 1 has no 'y'"),
        ('{"frame": 0.5, "x": null}', "line 1: 0.5 is not a whole number"),
        ("0,1,1,2,3,4,1,1,1", "line 1: the frame is 0, but MOTChallenge counts frames from 1"),
        ("1,1,1,2,3,4,1,1,1\n2,1,x", "line 2 cannot be read; expected MOTChallenge's"),
        ("1,1,,2,3,4,1,-1,-1,-1", "line 1: a value is empty"),
        ("1,1,n/a,2,3,4,1,1,1", "line 1 cannot be read; expected MOTChallenge's"),
        ("99999999,1,1,2,3,4,1,1,1", "no frame 99999998"),
        (ENTITY, "it has a DOCTYPE"),
        ("<annotations><track", "is not well-formed XML"),
        ("<annotation/>", "begins with <annotation>"),
        (f"<annotations>{META.replace('160', '320')}</annotations>", "for frames of 320 x 96"),
        (f"<annotations>{track(box(3), box(2))}</annotations>", "frame 2 follows frame 3"),
        (f"<annotations>{track(box(3), box(50))}</annotations>", "no frame 50"),
        (f"<annotations>{track('<box/>')}</annotations>", "line 1 has no 'frame'"),
        ('<annotations><track task_id="1"/><track task_id="2"/></annotations>', "several tasks"),
        ('{"images": [], "annotations": []}', "no video rectangles"),
        ('[{"data": ', "cannot be read; expected Label Studio's"),
        (json.dumps([task(region(point(0, 1)))]), "counts frames from 1"),
        (json.dumps([task(region(point(60, 1)))]), "no frame 59"),
        (
            json.dumps([task(video="a.mp4"), task(video="b.mp4")]),
            "0 of its 2 tasks are for a video named clip.mp4",
        ),
        (json.dumps([{"annotations": [{}, {}]}]), "2 annotations"),
        ("PK\x03\x04 cut short", "cannot be unpacked"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_track_gets_one_line_and_nothing_is_written(text, message, command, clip):
    with pytest.raises(ValueError, match=message):
        read_track(saved("a.csv", text), clip)
    status, output, said = command("export", clip, "a.csv", "-o", "out.jsonl")
    assert (status, output, said.count("\n"), [path.name for path in Path().iterdir()]) == (
        1,
        "",
        1,
        ["a.csv"],
    )


def test_a_file_without_times_or_pixels_asks_for_its_video():
    with pytest.raises(ValueError, match="has no times; give its video too"):
        read_track(cvat(track(box(2))))
    with pytest.raises(ValueError, match="in percent of the picture; give its video too"):
        read_keyframes(saved("a.json", json.dumps([task(region(point(1, 1)))])))


def test_a_part_of_a_track_fits_in_any_order_and_with_rounded_times(clip):
    rows = [f"{n},{n / 30:.2f},{id},{n},2,3,4,1\n" for id in (1, 0) for n in range(39, 29, -1)]
    results = read_track(saved("a.csv", HEADER + "".join(rows) + "29,0.97,0,-50,2,3,4,1"), clip)
    assert [(r.frame, r.id) for r in results] == [(29, 0)] + [(n, id) for n in range(30, 40) for id in (0, 1)]


def test_a_track_that_was_timed_otherwise_fits_images_or_needs_its_rate(clip):
    keepsight.export([replace(r, time=r.frame / 240) for r in RESULTS], clip, "a.csv")
    assert len(read_track("a.csv", clip, fps=240)) == 20
    with open_track("a.csv", np.stack([picture(n) for n in range(20)])) as (_, video):
        assert video.rate == pytest.approx(240, rel=1e-5)


def test_a_sliver_at_the_edge_is_no_keyframe(clip):
    saved("gt.txt", "1,1,11,31,20,16,1,1,1\n2,1,160,31,0.4,16,1,1,1\n")
    assert read_keyframes("gt.txt", clip) == [Keyframe(0, Box(10, 30, 20, 16))]
