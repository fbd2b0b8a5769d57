"""Datumaro, the library behind CVAT's imports."""

import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from footage import number_in
from outlined import overlap, ring
from PIL import Image

import keepsight
from keepsight import Box
from keepsight.formats.tracks import read_track
from keepsight.mask import Mask

datumaro = pytest.importorskip("datumaro", reason="needs datumaro; .ci/readers runs this")
coco_mask = pytest.importorskip("pycocotools.mask")


def as_cvat_shows(video):
    """CVAT numbers frames in the order of decoding, and turns each by its rotation without mirroring it."""
    with av.open(str(video)) as container:
        return [np.rot90(f.to_ndarray(format="rgb24"), f.rotation // 90) for f in container.decode(video=0)]


def boxes(dataset, item, label):
    names = dataset.categories()[datumaro.AnnotationType.label]
    return [box for box in item.annotations if names[box.label].name == label]


def test_cvat_for_video(tracked):
    path = tracked.export("cvat", "cvat/annotations.xml")
    dataset = datumaro.Dataset.import_from(str(path), "cvat")
    shown = as_cvat_shows(tracked.video)
    red = {item.attributes["frame"]: box for item in dataset for box in boxes(dataset, item, tracked.label)}
    red = {int(frame): box for frame, box in red.items()}
    assert [frame for frame, box in red.items() if box.attributes["outside"]] == [8]
    assert {frame: tuple(box.points) for frame, box in red.items() if frame != 8} == {
        frame: tracked.corners_in(shown[frame]) for frame in tracked.visible
    }
    assert "<width>{1}</width><height>{0}</height>".format(*shown[0].shape) in path.read_text("utf-8")


def test_mot_for_cvat(tracked, tmp_path):
    shutil.unpack_archive(tracked.export("cvat-mot", "mot.zip"), tmp_path)
    dataset = datumaro.Dataset.import_from(str(tmp_path), "mot_seq")
    shown = as_cvat_shows(tracked.video)
    red = {int(item.id) - 1: box for item in dataset for box in boxes(dataset, item, tracked.label)}
    assert {frame: tuple(box.points) for frame, box in red.items()} == {
        frame: tracked.corners_in(shown[frame]) for frame in tracked.visible
    }
    assert {(box.attributes["track_id"], box.attributes["ignored"]) for box in red.values()} == {(1, False)}


def test_yolo_with_its_splits(tracked):
    dataset = datumaro.Dataset.import_from(str(tracked.export("yolo", "yolo")), "yolo")
    splits = {}
    for item in dataset:
        image = np.asarray(Image.open(item.media.path))
        assert [tuple(box.points) for box in boxes(dataset, item, tracked.label)] == [
            tracked.corners_in(image)
        ]
        splits[number_in(image)] = item.subset
    assert splits == {frame: "train" if frame < 17 else "val" for frame in tracked.visible}


def filled(polygon, size=(160, 96)):
    return coco_mask.decode(coco_mask.frPyObjects([list(polygon.points)], *size[::-1]))[..., 0] > 0


def test_cvat_polygons_are_where_cvat_shows_the_target(tracked, tmp_path):
    results = [
        replace(r, mask=Mask.from_box(r.box, (160, 96)) if r.present else None) for r in tracked.results
    ]
    keepsight.export(results, tracked.video, tmp_path / "a.xml", "cvat-polygon")
    dataset = datumaro.Dataset.import_from(str(tmp_path / "a.xml"), "cvat")
    shown = as_cvat_shows(tracked.video)
    red = {
        int(item.attributes["frame"]): each
        for item in dataset
        for each in boxes(dataset, item, tracked.label)
    }
    assert red.pop(8).attributes["outside"] and {each.type.name for each in red.values()} == {"polygon"}
    assert {frame: Box(*each.get_bbox()).corners for frame, each in red.items()} == {
        frame: tracked.corners_in(shown[frame]) for frame in tracked.visible
    }
    again = [r for r in read_track(tmp_path / "a.xml", tracked.video) if r.present]
    assert [r.mask for r in again] == [r.mask for r in results if r.present]


@pytest.mark.parametrize(
    ("name", "file", "reader", "count"),
    [("cvat-polygon", "cvat/a.xml", "cvat", 8), ("coco-seg", None, "coco_instances", 16)],
)
def test_polygons_with_holes_and_pieces(name, file, reader, count, outlined):
    dataset = datumaro.Dataset.import_from(str(outlined(name, file)), reader)
    overlaps = []
    for item in dataset:
        pieces = [each for each in boxes(dataset, item, "ring") if each.type.name == "polygon"]
        if pieces and not pieces[0].attributes.get("outside"):
            overlaps.append(overlap(np.any([filled(each) for each in pieces], 0), ring(int(item.id[-6:]))))
    assert len(overlaps) == count and min(overlaps) > 0.93


@pytest.mark.parametrize(("writer", "file"), [("cvat", "default.xml"), ("mot_seq_gt", "gt/gt.txt")])
def test_what_datumaro_writes_is_read_back(writer, file, tracked, tmp_path):
    dataset = datumaro.Dataset.import_from(str(tracked.export("cvat", "cvat/annotations.xml")), "cvat")
    items = [
        datumaro.DatasetItem(
            str(int(item.attributes["frame"]) + (writer != "cvat")),
            annotations=[each for each in item.annotations if not each.attributes["outside"]],
            attributes={"frame": int(item.attributes["frame"])},
        )
        for item in dataset
    ]
    datumaro.Dataset.from_iterable(items, categories=dataset.categories()).export(str(tmp_path), writer)
    again = read_track(tmp_path / file, tracked.video)
    assert {(r.frame, r.label): r.box for r in again if r.present and r.frame in tracked.visible} == {
        (r.frame, r.label): pytest.approx(r.box, abs=0.01)
        for r in tracked.results
        if r.frame in tracked.visible
    }
