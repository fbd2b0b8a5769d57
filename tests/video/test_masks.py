"""Masks on their way through `track`, `batch` and `MultiTracker`."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from footage import ColorTracker, blue_box, make_video, picture, red_box
from scenes import disc, frame, ground
from shapes import ShapeTracker, turned_bar

import keepsight
from keepsight import Box, Keyframe, Result
from keepsight.cli.main import main
from keepsight.evaluation import tracker_spec
from keepsight.evaluation.scores.masks import region_similarity
from keepsight.mask import Mask
from keepsight.tracking.merge import Estimate, merged

FRAMES = [picture(index, hidden=range(8, 11)) for index in range(20)]
SIZE = FRAMES[0].shape[1::-1]


def tracked(frames=FRAMES, box=None, **options):
    return list(keepsight.track(frames, box, masks=True, tracker=ShapeTracker, **options))


@pytest.mark.parametrize("smooth", [0, 3])
@pytest.mark.parametrize("marks", [[0], [19], [5], [2, 15], [3, 4, 5, 19]])
def test_every_present_row_has_its_frames_mask(marks, smooth):
    results = tracked(keyframes=[Keyframe(n, red_box(n).scaled(1.5)) for n in marks], smooth=smooth)
    expected = [None if 8 <= n < 11 else Mask.from_box(red_box(n), SIZE) for n in range(20)]
    assert [result.mask for result in results] == expected


def test_keyframes_that_no_tracker_starts_from_have_masks_too():
    keyframes = [Keyframe(3, None), Keyframe(4, red_box(4)), Keyframe(5, None)]
    masks = {result.frame: result.mask for result in tracked(keyframes=keyframes) if result.mask}
    assert masks == {4: Mask.from_box(red_box(4), SIZE)}


def test_a_source_that_is_read_once_gives_the_same_masks():
    assert tracked(iter(FRAMES), red_box(0)) == tracked(FRAMES, red_box(0))


def test_the_merged_mask_is_that_of_the_track_that_stands():
    here, there = (Result(box, 0.9, True, mask=Mask.from_box(box, SIZE)) for box in (red_box(0), blue_box(0)))
    for other in (replace(there, confidence=0.6), replace(there, present=False, mask=None)):
        for pair in ((here, other), (other, here)):
            assert merged(*(Estimate(each, 0.5) for each in pair)).result.mask == here.mask


@pytest.mark.parametrize("marks", [[0], [39], [0, 17, 39]])
def test_the_angle_goes_on_through_keyframes_and_both_directions(marks):
    bars = [turned_bar(12 * n) for n in range(40)]
    frames = [np.dstack([bar * np.uint8(255)] * 3) for bar in bars]
    results = tracked(frames, keyframes=[Keyframe(n, Mask.from_array(bars[n]).box) for n in marks])
    assert [result.mask.rotated_box.angle for result in results] == pytest.approx(range(0, 480, 12), abs=2)


@pytest.mark.parametrize("face_frame", [0, 5])
def test_a_face_keeps_its_pixels_in_a_body_whichever_way_each_is_tracked(face_frame):
    class Filled(ShapeTracker):
        def _outline(self, still, box):
            return Mask.from_box(self._box, still.size)

    body, face = Box(20, 10, 40, 80), Box(30, 14, 16, 16)
    image = np.zeros((96, 160, 3), np.uint8)
    image[10:90, 20:60], image[14:30, 30:46] = (0, 0, 255), (255, 0, 0)
    keyframes = [Keyframe(0, body, 0), Keyframe(face_frame, face, 1)]
    results = list(keepsight.track([image] * 6, keyframes=keyframes, masks=True, tracker=Filled))
    assert [result.mask.area for result in results] == [body.area - face.area, face.area] * 6


def test_a_multitracker_gives_each_pixel_to_one_target_and_none_an_empty_mask():
    targets = keepsight.MultiTracker(ShapeTracker, masks=True)
    for box in (red_box(0), red_box(0), red_box(0), blue_box(0)):
        targets.add(FRAMES[0], box)
    masks = [result.mask for result in targets.update(FRAMES[1]).values()]
    whole = [Mask.from_box(box, SIZE).to_array() for box in (red_box(1), blue_box(1))]
    assert all(masks) and np.array_equal(sum(mask.to_array().astype(int) for mask in masks), np.any(whole, 0))
    assert masks == [targets[id].mask for id in targets.ids]


def test_a_users_own_tracker_may_give_masks():
    class Own:
        makes_masks = True

        def init(self, frame, box):
            self.mask = Mask.from_box(Box(*box), SIZE)

        def update(self, frame):
            return Result(self.mask.box, 1.0, True, mask=self.mask)

    results = list(keepsight.track(FRAMES[:3], red_box(0), masks=True, tracker=Own))
    assert [result.mask.box for result in results] == [red_box(0)] * 3


def test_a_tracker_without_masks_is_refused_at_once(command, clip):
    with pytest.raises(ValueError, match="color makes no masks"):
        keepsight.track(FRAMES, red_box(0), masks=True, tracker=ColorTracker)
    status, output, messages = command("track", clip, "--box", "10,30,20,16", "--masks")
    assert (status, output) == (1, "") and "makes no masks" in messages


def test_no_mask_is_made_when_they_are_off(monkeypatch):
    monkeypatch.setattr(Mask, "__init__", None)
    results = list(keepsight.track(FRAMES, red_box(5), at=5, tracker=ShapeTracker))
    assert [result.mask for result in results] == [None] * 20


def test_masks_wait_on_disk(monkeypatch):
    monkeypatch.setattr("keepsight.spool.IN_MEMORY", 1000)
    striped = np.indices(SIZE[::-1]).sum(0) % 4 == 0  # 11 kB of runs

    class Striped(ShapeTracker):
        def _outline(self, still, box):
            return Mask.from_array(striped)

    def peak(count):
        keyframes = [Keyframe(0, red_box(0)), Keyframe(count - 1, red_box(0))]
        results = keepsight.track([FRAMES[0]] * count, keyframes=keyframes, masks=True, tracker=Striped)
        tracemalloc.start()
        assert sum(result.mask.area for result in results) == count * striped.sum()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(70) - peak(10) < 60 * 2000


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    """A video of two discs, of which the second passes in front of the first's edge; and their boxes."""
    boxes = [(Box(100 + n, 80, 50, 50), Box(170 - 4 * n, 115, 44, 44)) for n in range(16)]
    backdrop, shapes = ground(3), (disc("red"), disc("blue"))
    path = tmp_path_factory.mktemp("discs") / "discs.mp4"
    return make_video(
        path, len(boxes), draw=lambda n: frame(backdrop, *zip(shapes, boxes[n], strict=True))
    ), boxes


def test_the_default_trackers_masks_come_whole_through_the_command_and_a_batch(discs, tmp_path):
    video, boxes = discs
    keyframes = [Keyframe(0, boxes[0][0], 0), Keyframe(12, boxes[12][0], 0), Keyframe(15, boxes[15][1], 1)]
    results = list(keepsight.track(video, keyframes=keyframes, masks=True))
    for first, second in zip(results[::2], results[1::2], strict=True):
        assert not (first.mask.to_array() & second.mask.to_array()).any()
        behind, front = (turned_bar(0, *b.size, b.center, 320, rounded=True) for b in boxes[first.frame])
        for result, truth in (first, behind & ~front), (second, front):
            assert region_similarity(result.mask, Mask.from_array(truth)) > 0.75
    plain = keepsight.track(video, keyframes=keyframes, tighten=True)
    assert [replace(result, mask=None) for result in results] == list(plain)

    keepsight.write_keyframes(tmp_path / "keys.csv", keyframes)
    (tmp_path / "jobs.csv").write_text(f"video,keyframes,output\n{video},keys.csv,batch.csv\n")
    track = ["track", video, "--keyframes", tmp_path / "keys.csv", "-o", tmp_path / "track.jsonl"]
    batch = ["batch", tmp_path / "jobs.csv", "-o", tmp_path, "--workers", 1]
    for words, output in (track, "track.jsonl"), (batch, "batch.csv"):
        assert main([*map(str, words), "--masks"]) == 0
        saved = list(keepsight.read_track(tmp_path / output))
        assert [result.mask for result in saved] == [result.mask for result in results]
        for ours, theirs in zip(saved, results, strict=True):
            assert ours.mask.rotated_box == pytest.approx(theirs.mask.rotated_box, abs=0.01)
    assert main(list(map(str, batch))) == 1  # an output with masks is not that of a job without


def test_a_hugging_face_name_reaches_sam2_as_it_is(monkeypatch, tmp_path):
    given = []
    monkeypatch.setattr(
        "keepsight.tracking.spec.create", lambda _, model: given.append(model) or ShapeTracker()
    )
    (tmp_path / "jobs.csv").write_text("video,box\nmissing.mp4,1 2 3 4\n")
    for name in ("sam2", "hybrid"):
        tracker_spec(name, model="owner/name")
        list(keepsight.batch(tmp_path / "jobs.csv", tmp_path, tracker=name, model="owner/name", workers=1))
    assert list(dict.fromkeys(given)) == ["owner/name", Path("owner/name").resolve()]
