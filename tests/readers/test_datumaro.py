"""Datumaro, the library behind CVAT's imports."""

import shutil

import av
import numpy as np
import pytest
from footage import number_in
from PIL import Image

datumaro = pytest.importorskip("datumaro", reason="needs datumaro; .ci/readers runs this")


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
