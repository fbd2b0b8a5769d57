"""Model folders that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import pytest
from scenes import follow, stroll

import keepsight
from keepsight.features.model import EMBEDDED, FORMAT_VERSION
from keepsight.geometry import iou

FRAMES, BOXES = stroll(20)


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """The model of 0.1.0. Its backbone and TRACA's files are the ones that are still embedded."""
    folder = tmp_path_factory.mktemp("stored") / "model"
    shutil.copytree(EMBEDDED, folder, ignore=shutil.ignore_patterns("hybrid*", "model.json"))
    return shutil.copytree(Path(__file__).parents[1] / "stored" / "model-1", folder, dirs_exist_ok=True)


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("preset", ["default", "accurate"])
def test_a_folder_of_format_1_tracks_on_both_engines(format_1, device, preset):
    results = follow(keepsight.create(preset=preset, model=format_1, device=device), FRAMES, BOXES[0])
    assert iou([result.box for result in results], BOXES[1:]).min() > 0.7
    assert all(result.present for result in results)


def test_a_folder_of_format_1_says_that_it_makes_no_masks(format_1):
    with pytest.raises(ValueError, match="makes no masks"):
        keepsight.create(model=format_1, masks=True)


def test_a_folder_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match=f"has format {FORMAT_VERSION + 1}"):
        keepsight.create(model=tmp_path)
