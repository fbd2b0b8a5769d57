import shutil

import numpy as np
import pytest
from evaluation import toy
from PIL import Image

from keepsight.evaluation import evaluate, load, write_absence_clips

TARGET = 56.0, 16.0, 16.0, 16.0
NOTHING = 0.0, -50.0, 1.0, 1.0  # a box that draws no pixel


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = toy.otb(tmp_path_factory.mktemp("otb"), a=[TARGET] * 200, short=[TARGET] * 9, z=[NOTHING] * 200)
    for number in 1, 2:
        shutil.copy(root / "a/groundtruth_rect.txt", root / f"a/groundtruth_rect.{number}.txt")
    return root


def test_the_truth_of_each_clip_is_where_its_target_shows(source, tmp_path):
    names = write_absence_clips(source, tmp_path)
    assert names == [f"a-{target}-{kind}" for target in (1, 2) for kind in ("cut", "erase", "pan")]
    clips = load(tmp_path)
    assert (clips.protocol, clips.recovery_from, [clip.name for clip in clips]) == ("long-term", 140, names)
    for clip in clips:
        assert clip.visible[:15].all() and clip.visible[140:].all() and (~clip.visible).sum() >= 25
    assert clips["a-1-cut"].truth[-1] == (32, 16, 16, 16)  # a quarter of the frame from where it left
    found = evaluate(toy.Exact, clips)
    assert (found["false_presence"], found["recovery"]) == (0, 1) and found["f_score"] > 0.98


def test_unfit_sources_and_a_full_folder_are_refused(source, tmp_path):
    for names, message in [(["short", "z"], "200 frames"), (["a-1", "a-2"], "two videos"), (["b"], "no seq")]:
        with pytest.raises(ValueError, match=message):
            write_absence_clips(source, tmp_path, names)
    with pytest.raises(ValueError, match="OTB's layout"):
        write_absence_clips(tmp_path, tmp_path / "clips")
    with pytest.raises(ValueError, match="exists"):
        write_absence_clips(source, source.parent)


def test_the_clips_behind_the_published_figures_can_be_made_again(data, tmp_path):
    names = write_absence_clips(data / "otb", tmp_path, ["Tiger1", "MountainBike"])
    assert len(names) == 3
    for name in names:
        made, kept = load(tmp_path / name)[name], load(data / "absences" / name)[name]
        np.testing.assert_array_equal(made.boxes, kept.boxes)
        for paths in list(zip(made.frames.paths, kept.frames.paths, strict=True))[::20]:
            ours, theirs = (np.asarray(Image.open(path), float) for path in paths)
            assert abs(ours - theirs).mean() < 0.05
