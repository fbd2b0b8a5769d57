"""Roboflow's supervision, which reads data sets for training detectors."""

import pytest
from footage import number_in
from outlined import bar, overlap, ring

from keepsight.geometry import RotatedBox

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


@pytest.mark.parametrize("split", ["train", "val"])
@pytest.mark.parametrize("name", ["yolo-seg", "coco-seg"])
def test_segmentation_of_many_clips(name, split, outlined):
    """OpenCV, with which it fills a polygon, also paints the pixels to the right of and below an edge."""
    folder, read = outlined(name), supervision.DetectionDataset
    if name == "yolo-seg":
        dataset = read.from_yolo(
            f"{folder}/images/{split}", f"{folder}/labels/{split}", f"{folder}/data.yaml", force_masks=True
        )
    else:
        dataset = read.from_coco(
            f"{folder}/images/{split}", f"{folder}/annotations/instances_{split}.json", force_masks=True
        )
    assert dataset.classes == ["ring", "bar"] and len(dataset) == 8
    for _, bgr, detections in dataset:
        frame = number_in(bgr)
        assert list(detections.class_id) == [0, 1]
        for found, pixels in zip(detections.mask, (ring(frame), bar(frame)), strict=True):
            assert (found >= pixels).all() and overlap(found, pixels) > 0.8
        assert not detections.mask[0][58, 28 + frame]  # in a hole


def test_oriented_boxes(outlined):
    folder = outlined("yolo-obb")
    dataset = supervision.DetectionDataset.from_yolo(
        f"{folder}/images/val", f"{folder}/labels/val", f"{folder}/data.yaml", is_obb=True
    )
    assert len(dataset) == 8
    for _, bgr, detections in dataset:
        drawn = RotatedBox(134, 30, 44, 10, 25 * number_in(bgr)).points
        assert detections.data["xyxyxyxy"][1] == pytest.approx(drawn, abs=2)
