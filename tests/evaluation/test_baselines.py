import os

import cv2
import numpy as np
import pytest
import scenes
from nano_networks import write_networks

from keepsight import Box
from keepsight.evaluation import Baseline, evaluate
from keepsight.evaluation.baselines import NANOS
from keepsight.geometry import iou


@pytest.fixture
def nano(tmp_path, monkeypatch):
    """NanoTrack's own files if KEEPSIGHT_NANO names them, and otherwise stand-ins."""
    if not os.environ.get("KEEPSIGHT_NANO"):
        monkeypatch.setenv("KEEPSIGHT_NANO", str(write_networks(tmp_path)))


def test_csrt_follows_real_footage(data):
    assert evaluate("csrt", data / "otb/Crossing")["precision"] > 0.95


@pytest.mark.parametrize("name", NANOS)
def test_the_nanos_follow_real_footage(data, nano, name):
    assert evaluate(name, data / "otb/Crossing")["precision"] > 0.95


@pytest.mark.parametrize("name", NANOS)
def test_the_nanos_follow_a_growing_target_from_the_edge_and_say_when_it_is_gone(nano, name):
    backdrop, target = scenes.ground(0, (320, 240)), scenes.sprite(0)
    boxes = [Box(2 + 6 * index, 4 + 3 * index, 60 + 2 * index, 50 + 2 * index) for index in range(12)]
    first, *later = (scenes.frame(backdrop, (target, box)) for box in boxes)
    tracker = Baseline(name)
    tracker.init(first, boxes[0])
    results = [tracker.update(frame) for frame in later]
    assert iou([result.box for result in results], boxes[1:]).min() > 0.7
    assert results[-1].box.width > 70
    results.append(tracker.update(np.full_like(first, 128)))
    assert results[0].present and not results[-1].present
    assert all(result.present == (result.confidence > tracker.present_above) for result in results)


@pytest.mark.parametrize("name", NANOS)
def test_the_nanos_scale_their_windows_to_a_large_target(nano, name):
    backdrop, target = scenes.ground(0, (640, 480)), scenes.sprite(0)
    boxes = [Box(150 + 20 * index, 120 + 10 * index, 160, 150) for index in range(6)]
    first, *later = (scenes.frame(backdrop, (target, box)) for box in boxes)
    tracker = Baseline(name)
    tracker.init(first, boxes[0])
    assert iou([tracker.update(frame).box for frame in later], boxes[1:]).min() > 0.7


@pytest.mark.parametrize(("version", "threshold"), [("4.10.0", 0.95), ("5.0.0", 0.95), ("5.1.0-dev", 0.985)])
def test_nanos_threshold_suits_the_scores_of_its_opencv(nano, monkeypatch, version, threshold):
    monkeypatch.setattr(cv2, "__version__", version)
    assert (Baseline("nano").present_above, Baseline("nano3").present_above) == (threshold, 0.99)


def test_nano_loads_on_an_opencv_without_the_logging_module(nano, monkeypatch):
    levels = [3]
    monkeypatch.delattr(cv2.utils, "logging", raising=False)
    monkeypatch.setattr(cv2, "setLogLevel", lambda level: levels.append(level) or levels[-2], raising=False)
    Baseline("nano")
    assert levels == [3, 2, 3]


@pytest.mark.parametrize("name", NANOS)
def test_damaged_files_are_named(tmp_path, name):
    for file in NANOS[name].files:
        (tmp_path / file).write_text("<html>")
    with pytest.raises(ValueError, match=f"cannot load .* in .*{tmp_path.name}"):
        Baseline(name, tmp_path)
