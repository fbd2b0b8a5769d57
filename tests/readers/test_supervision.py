"""Roboflow's supervision, which reads data sets for training detectors."""

import pytest
from footage import number_in

supervision = pytest.importorskip("supervision", reason="needs supervision; .ci/readers runs this")


def check(tracked, *datasets):
    frames = []
    for dataset in datasets:
        assert dataset.classes == ["blue", tracked.label] and len(dataset)
        for _, bgr, detections in dataset:
            assert bgr.shape == (96, 160, 3) and sorted(detections.class_id) == [0, 1]
            assert tuple(detections.xyxy[detections.class_id == 1][0]) == tracked.corners_in(bgr[..., ::-1])
            frames.append(number_in(bgr))
    assert tuple(sorted(frames)) == tracked.visible


def test_yolo(tracked):
    folder = tracked.export("yolo", "yolo")
    splits = ([f"{folder}/images/{split}", f"{folder}/labels/{split}"] for split in ("train", "val"))
    check(tracked, *(supervision.DetectionDataset.from_yolo(*s, f"{folder}/data.yaml") for s in splits))


def test_coco(tracked):
    folder = tracked.export("coco", "coco")
    check(tracked, supervision.DetectionDataset.from_coco(f"{folder}/images", f"{folder}/annotations.json"))
