import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from outlined import COUNT, LOST, bar, outlined_results, overlap, ring
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from shapes import ShapeTracker, turned_bar

import keepsight
from keepsight import Box, Keyframe
from keepsight.formats import rle, table
from keepsight.formats.outlines import corners_inside, filled, one_polygon
from keepsight.formats.tracks import read_track
from keepsight.mask import Mask
from keepsight.outputs.kinds import FORMATS
from keepsight.tracking import spec

RESULTS = outlined_results()
PIXELS = {"ring": ring, "bar": bar}
KEPT = [frame for frame in range(COUNT) if frame not in LOST]
ANY_PIXELS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12))
seeded = settings(derandomize=True, max_examples=60, deadline=None)


@seeded
@given(ANY_PIXELS, st.sampled_from([0, 700]))
def test_run_lengths_are_those_of_pycocotools(pixels, margin):
    pixels = np.pad(pixels, ((0, margin), (margin, 0)))
    mask = Mask.from_array(pixels)
    theirs = coco_mask.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()
    assert rle.encode(mask) == theirs and rle.decode(theirs, mask.frame_size) == mask


@seeded
@given(ANY_PIXELS.filter(np.any))
def test_one_polygon_holds_every_piece_and_hole(pixels):
    mask = Mask.from_array(pixels)
    polygon = one_polygon(mask.polygons)
    theirs = coco_mask.decode(coco_mask.frPyObjects([polygon.ravel().tolist()], *pixels.shape))[..., 0]
    assert (theirs == pixels).all() and filled(polygon, mask.frame_size) == mask


@seeded
@given(st.integers(0, 180), st.integers(0, 96), st.integers(0, 96))
def test_an_oriented_box_stays_a_rectangle_inside_the_picture(degrees, x, y):
    pixels = turned_bar(degrees, center=(x, y))
    corners = corners_inside(Mask.from_array(pixels))
    sides = np.diff(corners, axis=0, append=corners[:1])
    assert corners.min() >= 0 and corners.max() <= 96
    assert (sides * np.roll(sides, 1, axis=0)).sum(1) == pytest.approx([0] * 4, abs=1e-6)
    assert (filled(corners, (96, 96)).to_array() & pixels).sum() > 0.5 * pixels.sum()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_saved_track_keeps_its_masks_and_their_angles(name, clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / name)
    again = list(read_track(tmp_path / name, clip))
    assert again == RESULTS
    assert [r.mask.angle for r in again if r.mask] == [r.mask.angle for r in RESULTS if r.mask]
    assert again[-1].mask.angle == pytest.approx(225, abs=3)
    assert keepsight.read_keyframes(tmp_path / name) == [
        Keyframe(0, r.box, r.id, r.label) for r in RESULTS[:2]
    ]


def test_a_track_may_be_larger_than_any_other_table(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "LARGEST_TABLE", 2000)
    noise = Mask.from_array(np.random.default_rng(0).random((600, 600)) < 0.5).with_angle(0.0)
    keepsight.export([replace(RESULTS[0], mask=noise)], None, tmp_path / "a.csv")
    assert [result.mask for result in read_track(tmp_path / "a.csv")] == [noise]


def test_a_mask_that_was_cut_short_is_refused(clip, tmp_path):
    keepsight.export(RESULTS[:1], clip, path := tmp_path / "a.csv")
    path.write_text(path.read_text()[:-20])
    with pytest.raises(ValueError, match="line 2: the mask is damaged"):
        read_track(path)


def test_json_lines_in_pycocotools(clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / "a.jsonl")
    rows = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert [row["frame"] for row in rows if row["mask"] is None] == list(LOST)
    for row in (row for row in rows if row["present"]):
        pixels, mask = PIXELS[row["label"]](row["frame"]), row["mask"]
        assert (coco_mask.decode(mask) == pixels).all()
        assert (mask["area"], mask["box"]) == (pixels.sum(), coco_mask.toBbox(mask).tolist())
        drawn = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(mask["polygons"], *mask["size"])))
        assert overlap(drawn > 0, pixels) > 0.93


@pytest.mark.parametrize("name", ["coco", "coco-seg"])
def test_coco_segmentation_in_pycocotools(name, clip, tmp_path):
    keepsight.export([replace(r, box=r.box.scaled(1.2)) for r in RESULTS], clip, tmp_path / "set", name)
    data = COCO(tmp_path / "set/annotations.json")
    assert len(data.anns) == 2 * len(KEPT)
    for each in data.anns.values():
        pixels = PIXELS[data.cats[each["category_id"]]["name"]](data.imgs[each["image_id"]]["frame"])
        assert (data.annToMask(each) == pixels).all()
        assert (each["area"], each["bbox"]) == (pixels.sum(), coco_mask.toBbox(data.annToRLE(each)).tolist())


def yolo_rows(folder):
    rows = {}
    for path in folder.glob("labels/*/*.txt"):
        for number, *values in map(str.split, path.read_text().splitlines()):
            points = np.array(values, float).reshape(-1, 2)
            assert points.min() >= 0 and points.max() <= 1
            rows[int(path.stem[-8:]), ["bar", "ring"][int(number)]] = points * (160, 96)
    assert set(rows) == {(frame, label) for frame in KEPT for label in PIXELS}
    return rows


def test_yolo_segmentation_has_one_polygon_for_each_target(clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / "set", "yolo-seg")
    for (frame, label), points in yolo_rows(tmp_path / "set").items():
        drawn = coco_mask.decode(coco_mask.frPyObjects([points.ravel().tolist()], 96, 160))[..., 0]
        assert (drawn == PIXELS[label](frame)).all()


def test_yolo_oriented_boxes_turn_with_the_target(clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / "set", "yolo-obb")
    rows = yolo_rows(tmp_path / "set")
    for frame in KEPT:
        corners = rows[frame, "bar"] @ [1, 1j]
        assert len(corners) == 4 and corners.mean() == pytest.approx(134 + 30j, abs=0.5)
        assert corners[1] - corners[0] == pytest.approx(44 * np.exp(1j * np.radians(25 * frame)), abs=3)


def test_a_box_without_a_mask_leaves_its_frame_out_of_a_segmentation_set(clip, tmp_path):
    results = [replace(RESULTS[0], mask=None), *RESULTS[1:]]
    assert keepsight.export(results, clip, tmp_path / "set", "yolo-seg").left_out == 1 + len(LOST)
    with pytest.raises(ValueError, match="target 0 has no mask on frame 0"):
        keepsight.export(results, clip, tmp_path / "davis", "davis")


def test_davis_pictures_are_indexed_in_the_usual_colors(clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / "bear", "davis")
    assert sorted(path.name for path in (tmp_path / "bear").iterdir()) == [
        f"0000{n}.png" for n in range(COUNT)
    ]
    for frame in range(COUNT):
        image = Image.open(tmp_path / f"bear/0000{frame}.png")
        assert image.mode == "P"
        assert (np.asarray(image) == ring(frame) * (frame not in LOST) + 3 * bar(frame)).all()
    colors = np.reshape(image.getpalette(), (256, 3))[[0, 1, 2, 3, 8, 255]].tolist()
    assert colors == [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0], [64, 0, 0], [224, 224, 192]]
    keepsight.export(RESULTS[:2], clip, tmp_path / "bear", "davis", overwrite=True)
    assert [path.name for path in (tmp_path / "bear").iterdir()] == ["00000.png"]


@pytest.mark.parametrize("name", [None, "cvat-polygon"])
def test_cvat_polygons_come_back_as_masks(name, clip, tmp_path):
    keepsight.export(RESULTS, clip, tmp_path / "a.xml", name)
    again = [result for result in read_track(tmp_path / "a.xml", clip) if result.present]
    assert [(r.frame, r.id) for r in again] == [(r.frame, r.id) for r in RESULTS if r.present]
    assert min(overlap(r.mask.to_array(), PIXELS[r.label](r.frame)) for r in again) > 0.93


@pytest.mark.parametrize("name", [name for name, kind in FORMATS.items() if kind.needs_masks])
def test_a_mask_format_without_masks_is_refused_before_the_work(name, command, clip, monkeypatch):
    monkeypatch.setattr(ShapeTracker, "_start", None)
    monkeypatch.setattr(spec, "create", lambda name, **options: ShapeTracker())
    status, _, message = command("track", clip, "--box", "10,30,20,16", "--format", name, "-o", "out")
    assert status == 1 and "needs masks" in message and "--masks" in message
    with pytest.raises(ValueError, match="needs masks"):
        keepsight.export([replace(result, mask=None) for result in RESULTS], clip, "out", name)
    assert not list(Path().iterdir())


def test_the_command_saves_masks_though_its_first_frame_has_none(command, clip, monkeypatch, caplog):
    monkeypatch.setattr(spec, "create", lambda name, masks, **options: ShapeTracker(masks))
    words = "track", clip, "--box", "23,30,20,16", "--at", 13, "--start", 11, "--end", 14, "--masks"
    assert command(*words, "-o", "a.csv")[0] == 0
    assert [r.mask and r.mask.box for r in read_track("a.csv")] == [
        None,
        None,
        *(pytest.approx(Box(x, 30, 20, 16), abs=1) for x in (23, 24)),
    ]
    assert not caplog.text and command(*words, "--format", "mot")[0] == 0
    assert "the masks are kept by csv, jsonl" in caplog.text
