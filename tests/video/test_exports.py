import csv
import json
import zipfile
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import av
import motmetrics
import numpy as np
import pytest
import yaml
from footage import ColorTracker, decoded, make_video, number_in, picture, red_box
from PIL import Image
from pycocotools.coco import COCO

import keepsight
from keepsight import Box, Keyframe, TrackResult
from keepsight.formats.benchmark import START, read_regions
from keepsight.outputs.overlay import LOST_COLOR, TARGET_COLORS

LABEL = '=1+1 <a href="x">&é\\ $_$: #no'
LOST = range(8, 13)
RESULTS = [TrackResult(red_box(n), 0.75, n not in LOST, n, n / 30, 3, LABEL, n == 0) for n in range(20)]
VISIBLE = {n: pytest.approx(red_box(n), abs=0.01) for n in range(20) if n not in LOST}


@pytest.fixture
def exported(clip, tmp_path):
    def export(name, results=RESULTS):
        keepsight.export(results, clip, tmp_path / name, name, overwrite=True)
        return tmp_path / name

    return export


def test_csv_and_json_lines(exported):
    lines = exported("csv").read_text("utf-8").splitlines()
    assert lines[0] == "frame,time,id,label,x,y,width,height,confidence,present,keyframe"
    assert next(csv.reader(lines[10:])) == [
        "9",
        "0.3",
        "3",
        f"'{LABEL}",
        "19",
        "30",
        "20",
        "16",
        "0.75",
        "0",
        "0",
    ]
    assert keepsight.read_keyframes(exported("csv")) == [keepsight.Keyframe(0, red_box(0), 3, LABEL)]
    rows = [json.loads(line) for line in exported("jsonl").read_text().splitlines()]
    assert list(rows[0]) == [*lines[0].split(","), "frame_size"]
    assert rows[0]["frame_size"] == [160, 96]
    assert {r["frame"]: (r["x"], r["y"], r["width"], r["height"]) for r in rows if r["present"]} == VISIBLE
    assert rows[0]["label"] == LABEL


def test_motchallenge_in_motmetrics(exported):
    rows = motmetrics.io.loadtxt(exported("mot"), "mot15-2D")
    assert {frame - 1: tuple(row[:4]) for (frame, _), row in rows.iterrows()} == VISIBLE
    assert set(rows.index.get_level_values("Id")) == {4}


def test_mot_for_cvat_has_a_flag_in_column_seven(exported):
    with zipfile.ZipFile(exported("cvat-mot")) as archive:
        rows = np.loadtxt(archive.open("gt/gt.txt"), delimiter=",")
        assert archive.read("gt/labels.txt").decode() == f"{LABEL}\n"
    assert {row[0] - 1: tuple(row[2:6]) for row in rows} == VISIBLE
    assert (rows[:, 6:] == 1).all()


def test_cvat_closes_each_gap(exported):
    (track,) = ElementTree.parse(exported("cvat")).findall("track")
    assert (track.get("id"), track.get("label")) == ("3", LABEL)
    corners = {
        int(box.get("frame")): [float(box.get(k)) for k in ("xtl", "ytl", "xbr", "ybr")] for box in track
    }
    assert [box.get("frame") for box in track if box.get("outside") == "1"] == ["8", "20"]
    assert {n: (a, b, c - a, d - b) for n, (a, b, c, d) in corners.items() if n not in (8, 20)} == VISIBLE


def test_label_studio_counts_from_one_in_percent(exported):
    (task,) = json.loads(exported("label-studio").read_text())
    (region,) = task["annotations"][0]["result"]
    assert (region["value"]["labels"], region["value"]["framesCount"]) == ([LABEL], 40)
    points = region["value"]["sequence"]
    boxes = {
        p["frame"] - 1: (p["x"] * 1.6, p["y"] * 0.96, p["width"] * 1.6, p["height"] * 0.96) for p in points
    }
    assert boxes == VISIBLE
    assert [point["frame"] - 1 for point in points if not point["enabled"]] == [7, 19]


def test_coco_in_pycocotools_with_the_right_frames(exported):
    folder = exported("coco")
    data = COCO(folder / "annotations.json")
    shown = {
        id: number_in(np.asarray(Image.open(folder / "images" / i["file_name"])))
        for id, i in data.imgs.items()
    }
    assert sorted(shown.values()) == list(VISIBLE)
    assert {shown[a["image_id"]]: tuple(a["bbox"]) for a in data.anns.values()} == VISIBLE
    assert {data.cats[a["category_id"]]["name"] for a in data.anns.values()} == {LABEL}


def test_yolo_with_the_right_frames_and_none_left_from_before(exported):
    folder = exported("yolo")
    boxes = {}
    for image in folder.glob("images/*/*.jpg"):
        for line in (folder / "labels" / image.parent.name / f"{image.stem}.txt").read_text().splitlines():
            _, x, y, width, height = np.array(line.split(), float) * [1, 160, 96, 160, 96]
            boxes[number_in(np.asarray(Image.open(image)))] = Box.around((x, y), (width, height))
    assert boxes == VISIBLE
    assert yaml.safe_load((folder / "data.yaml").read_bytes())["names"] == {0: LABEL}
    (folder / "images" / "mine.jpg").touch()
    exported("yolo", [TrackResult(Box(-10, 48, 50, 90), 1, True, 2, 0)])
    assert sorted(path.name for path in folder.rglob("*.jpg")) == ["frame_00000002.jpg", "mine.jpg"]
    assert np.loadtxt(folder / "labels/train/frame_00000002.txt").tolist() == [0, 0.125, 0.75, 0.25, 0.5]


def test_benchmark_files_have_a_box_on_every_frame(exported):
    boxes = [red_box(n) for n in range(20)]
    assert exported("otb").read_text().startswith("11.0000,31.0000,20.0000,16.0000\n")
    assert read_regions(exported("otb"), origin=1) == read_regions(exported("got10k")) == boxes
    assert read_regions(exported("vot")) == [START, *boxes[1:]]


def test_an_export_that_fails_leaves_the_old_file(exported, clip):
    path = exported("csv")
    before = path.read_bytes()
    with pytest.raises(ValueError, match="expected results in frame order"):
        exported("csv", reversed(RESULTS))
    with pytest.raises(ValueError, match="exists"):
        keepsight.export(RESULTS[:1], clip, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def beep_time(path):
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            if (loud := np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.3)).size:
                return frame.time + loud[0] / frame.sample_rate


@pytest.mark.parametrize("start", [0, 9])
@pytest.mark.parametrize(
    ("name", "sound"), [("a.mp4", "aac"), ("a.ts", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "libopus")]
)
def test_the_overlay_keeps_sound_and_timing(name, sound, start, tmp_path):
    times = [n / 30 for n in range(12)] + [0.4 + n / 10 for n in range(8)]
    path, overlay = make_video(tmp_path / name, 20, times=times, sound=sound), tmp_path / "overlay.mp4"
    keepsight.render([replace(r, time=times[r.frame]) for r in RESULTS[start:]], path, overlay)
    frames = decoded(overlay)
    assert [time + times[start] for time, _ in frames] == pytest.approx(times[start:], abs=1e-3)
    assert beep_time(overlay) + times[start] == pytest.approx(0.5, abs=0.01)
    with av.open(str(overlay)) as container:
        assert [each.codec_context.codec.canonical_name for each in container.streams] == ["h264", "aac"]
        assert container.streams.video[0].codec_context.format.name == "yuv420p"
    assert overlay.read_bytes().index(b"moov") < overlay.read_bytes().index(b"mdat")


def pixels_like(image, color):
    return (np.abs(image.astype(int) - color).sum(-1) < 90).sum()


def test_the_overlay_shows_a_lost_target_as_lost_and_with_no_box(clip, tmp_path):
    keepsight.render(keepsight.track(clip, red_box(0), tracker=ColorTracker), clip, tmp_path / "overlay.mp4")
    for index, (_, image) in enumerate(decoded(tmp_path / "overlay.mp4")):
        assert (pixels_like(image[46:48], TARGET_COLORS[0]) > 20) == (index not in LOST)
        assert (pixels_like(image[:16], LOST_COLOR) > 100) == (index in LOST)


def test_the_plot_shows_a_label_as_text(clip, tmp_path):
    keepsight.plot(RESULTS, clip, tmp_path / "plot.svg")
    assert "$_$: #no" in (tmp_path / "plot.svg").read_text("utf-8")


def yolo_labels(folder):
    """By frame, its split and the class numbers on it."""
    names = {path.relative_to(folder / "images").with_suffix(".txt") for path in folder.rglob("*.jpg")}
    assert names == {path.relative_to(folder / "labels") for path in folder.rglob("*.txt")}
    lines = {name: (folder / "labels" / name).read_text().splitlines() for name in names}
    return {int(n.stem[6:]): (n.parent.name, [int(line[0]) for line in lines[n]]) for n in names}


def test_data_sets_leave_out_lost_frames_and_keep_those_marked_absent(clip, tmp_path, caplog):
    keyframes = [
        Keyframe(0, red_box(0), 0, "red"),
        Keyframe(16, None, 0),
        Keyframe(0, Box(130, 64, 14, 18), 1),
    ]
    results = list(keepsight.track(clip, keyframes=keyframes, end=19, tracker=ColorTracker))
    expected = {n: [1, 0] if n < 16 else [0] for n in range(20) if n not in LOST}
    unbroken = [result for result in results if result.present or result.frame >= 16]
    for name, rows in ("all", results), ("filtered", unbroken):
        assert keepsight.export(rows, clip, tmp_path / name, "yolo").left_out == 5
        assert {n: classes for n, (_, classes) in yolo_labels(tmp_path / name).items()} == expected
    assert "leaves out 5 of 20 frames" in caplog.text
    keepsight.export([result for result in results if result.id == 0], clip, tmp_path / "coco", "coco")
    data = COCO(tmp_path / "coco/annotations.json")
    counts = {image["frame"]: len(data.imgToAnns[id]) for id, image in data.imgs.items()}
    assert counts == {n: len(classes) - 1 for n, classes in expected.items()}


def test_yolo_validates_on_the_last_frames_and_trains_every_class(exported):
    early = [TrackResult(red_box(n), 1, True, n, n / 30, 0, "a") for n in range(40)]
    folder = exported("yolo", early)
    splits = {n: split for n, (split, _) in yolo_labels(folder).items()}
    assert splits == {n: "train" if n < 32 else "val" for n in range(40)}
    settings = yaml.safe_load((folder / "data.yaml").read_bytes())
    assert (settings["train"], settings["val"]) == ("images/train", "images/val")
    late = [replace(result, id=1, label="b") for result in early[35:]]
    labels = yolo_labels(exported("yolo", early + late))
    assert {split for split, classes in labels.values() if 1 in classes} == {"train", "val"}


@pytest.mark.parametrize("first", ["ant", "zebra"])
def test_class_numbers_follow_the_names_whichever_target_appears_first(exported, first):
    results = [
        replace(Keyframe(n, red_box(n) if label == first else None, id, label).result(n / 30), keyframe=False)
        for n in range(3)
        for id, label in enumerate(["zebra", "ant"])
    ]
    assert yaml.safe_load((exported("yolo", results) / "data.yaml").read_bytes())["names"] == {
        0: "ant",
        1: "zebra",
    }
    categories = json.loads((exported("coco", results) / "annotations.json").read_text())["categories"]
    assert [(category["id"], category["name"]) for category in categories] == [(1, "ant"), (2, "zebra")]
    with zipfile.ZipFile(exported("cvat-mot", results)) as archive:
        assert archive.read("gt/labels.txt") == b"ant\nzebra\n"


@pytest.mark.parametrize("name", ["yolo", "coco"])
def test_a_data_set_that_fails_leaves_the_old_one(exported, name):
    folder = exported(name)
    before = {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}
    for results in iter([]), reversed(RESULTS), RESULTS[8:13]:
        with pytest.raises(ValueError, match=r"no results|frame order|lost on every frame"):
            exported(name, results)
    assert {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()} == before


def test_yolo_replaces_a_set_that_has_no_split(exported, tmp_path):
    for name in "images/frame_00000030.jpg", "labels/frame_00000030.txt":
        (tmp_path / "yolo" / name).parent.mkdir(parents=True)
        (tmp_path / "yolo" / name).touch()
    assert sorted(yolo_labels(exported("yolo"))) == list(VISIBLE)


@pytest.mark.parametrize("kind", ["images", "file"])
def test_results_are_written_at_the_rate_at_which_they_were_tracked(kind, clip, tmp_path):
    video = clip if kind == "file" else [picture(index) for index in range(6)]
    tracked = partial(keepsight.track, video, red_box(0), end=5, fps=10, tracker=ColorTracker)
    keepsight.render(tracked(), video, tmp_path / "a.mp4")
    assert [time for time, _ in decoded(tmp_path / "a.mp4")] == pytest.approx([n / 10 for n in range(6)])
    keepsight.export(list(tracked()), video, tmp_path / "a.json", "label-studio")
    (task,) = json.loads((tmp_path / "a.json").read_text())
    rate = 30 if kind == "file" else 10  # Label Studio plays a file at the file's own rate
    points = task["annotations"][0]["result"][0]["value"]["sequence"]
    assert task["data"]["fps"] == rate
    assert [(p["frame"], p["time"]) for p in points] == [(n + 1, round(n / rate, 6)) for n in range(6)]
