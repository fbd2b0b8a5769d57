"""What holds for every tracker."""

import copy
import dataclasses
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from scenes import follow, ground, stroll
from threadpoolctl import threadpool_info

import keepsight
from keepsight.geometry import iou
from keepsight.trackers import TRACKER_NAMES
from keepsight.trackers.base import update_all

pytestmark = pytest.mark.parametrize("name", [name for name in TRACKER_NAMES if name != "sam2"])
FRAMES, BOXES = stroll(36)
SHORT = 12


@cache
def solo(name):
    return follow(keepsight.create(name), FRAMES, BOXES[0])


def overlaps(results, others):
    return iou([r.box for r in results], [getattr(o, "box", o) for o in others[: len(results)]])


def test_follows_a_moving_target(name):
    assert overlaps(solo(name), BOXES[1:]).min() > 0.6
    assert all(result.present and 0 <= result.confidence <= 1 for result in solo(name))
    assert {type(value) for value in (*solo(name)[-1].box, solo(name)[-1].confidence)} == {float}
    assert solo(name)[-1].present is True
    with pytest.raises(dataclasses.FrozenInstanceError):
        solo(name)[0].present = False


def test_blank_and_noise_frames_give_finite_boxes_and_bounded_state(name):
    tracker, rng = keepsight.create(name), np.random.default_rng(0)
    follow(tracker, FRAMES, BOXES[0])
    results, sizes = [], []
    for level in (0, 255, None):
        for _ in range(100):
            shape = FRAMES[0].shape
            blank = (
                rng.integers(0, 256, shape, np.uint8) if level is None else np.full(shape, level, np.uint8)
            )
            results.append(tracker.update(blank))
        sizes.append(len(pickle.dumps(tracker)))
    assert np.isfinite([(*result.box, result.confidence) for result in results]).all()
    assert min(min(result.box.size) for result in results) > 0
    assert max(sizes) < 30e6


def test_a_second_init_forgets_the_first(name):
    tracker = keepsight.create(name)
    other_frames, other_boxes = stroll(25, seed=5)
    follow(tracker, [frame[:200, :300] for frame in other_frames], other_boxes[0])
    assert follow(tracker, FRAMES, BOXES[0]) == solo(name)


def test_global_random_state_and_thread_settings_are_left_alone(name):
    def globals_now():
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        threads = (
            torch.get_num_threads(),
            {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        )
        return random.getstate(), numpy_state, torch.get_rng_state().tolist(), threads

    solo(name)
    before = globals_now()
    follow(keepsight.create(name, threads=2), FRAMES, BOXES[0])
    assert globals_now() == before


ANOTHER_PROCESS = """
import pickle, random, sys, numpy, torch, keepsight
random.seed(9), numpy.random.seed(9), torch.manual_seed(9), torch.set_num_threads(2)
name, tracker, frames, box = pickle.load(sys.stdin.buffer)
fresh = keepsight.create(name)
fresh.init(frames[0], box)
runs = [fresh.update(f) for f in frames[1:]], [tracker.update(f) for f in frames[21:]]
pickle.dump(runs, sys.stdout.buffer)
"""


def test_another_process_repeats_a_run_and_continues_a_pickled_one(name):
    tracker = keepsight.create(name)
    follow(tracker, FRAMES[:21], BOXES[0])
    job = pickle.dumps((name, tracker, FRAMES, BOXES[0]))
    done = subprocess.run([sys.executable, "-c", ANOTHER_PROCESS], input=job, capture_output=True, check=True)
    assert pickle.loads(done.stdout) == (solo(name), solo(name)[20:])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_continues_alone(name, duplicate):
    tracker = keepsight.create(name)
    follow(tracker, FRAMES[:21], BOXES[0])
    for branch in (duplicate(tracker), tracker):
        assert [branch.update(frame) for frame in FRAMES[21:]] == solo(name)[20:]


def test_saved_state_leaves_out_shared_weights(name):
    tracker = keepsight.create(name)
    follow(tracker, FRAMES[:3], BOXES[0])
    state = pickle.dumps(tracker)
    assert not any(kind in state for kind in (b"Network", b"Backbone", str(tracker.model.folder).encode()))


def test_four_trackers_on_four_threads_match_a_solo_run(name):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: follow(keepsight.create(name), FRAMES, BOXES[0]), range(4)))
    assert runs == [solo(name)] * 4


@pytest.mark.parametrize(
    "box", [(5, 5, 500, 10), (-122.5, 297.5, 123, 112), (600, 300, 1, 1), (0, 0, 1280, 720), (9, 0, 1, 720)]
)
def test_awkward_boxes_track(name, box):
    results = follow(keepsight.create(name), [np.asarray(ground(0).resize((1280, 720)))] * 4, box)
    assert np.isfinite([result.box for result in results]).all()
    assert min(min(result.box.size) for result in results) > 0


@pytest.mark.parametrize(
    ("box", "shown"),
    [
        ((5, 5, 0, 0), "5, 5, 0, 0"),
        ((50, 5, -20, 10), "-20"),
        ((np.nan, 5, 20, 10), "nan"),
        ((2000, 5, 20, 10), "2000"),
        ((1, 2, 3), "1, 2, 3"),
        ("1234", "1234"),
    ],
)
def test_impossible_boxes_are_named(name, box, shown):
    with pytest.raises(ValueError, match=f"{shown}.*1280 x 720.*x, y, width, height"):
        keepsight.create(name).init(np.zeros((720, 1280, 3), np.uint8), box)


def grey(frame):
    return np.asarray(Image.fromarray(frame).convert("L"))


FORMS = {
    "grey": grey,
    "one channel": lambda frame: grey(frame)[..., None],
    "rgba": lambda frame: np.dstack([frame, np.full(frame.shape[:2], 255, np.uint8)]),
    "thermal": lambda frame: (7000 + grey(frame) * (400 / 255)).astype(np.uint16),
    "float": lambda frame: frame / 255,
    "reversed view": lambda frame: frame[..., ::-1].copy()[..., ::-1],
    "pil": Image.fromarray,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_frame_gives_nearly_the_same_track(name, form):
    results = follow(keepsight.create(name), [FORMS[form](frame) for frame in FRAMES[:SHORT]], BOXES[0])
    assert overlaps(results, solo(name)).min() > 0.75


def test_bgr_frames_give_the_same_track(name):
    frames = [frame[..., ::-1].copy() for frame in FRAMES[:SHORT]]
    assert follow(keepsight.create(name, color="bgr"), frames, BOXES[0]) == solo(name)[: SHORT - 1]


def test_a_change_of_size_is_refused_and_loses_nothing(name):
    tracker = keepsight.create(name)
    follow(tracker, FRAMES[:10], BOXES[0])
    with pytest.raises(ValueError, match=r"160 x 120.*320 x 240"):
        tracker.update(FRAMES[10][::2, ::2])
    assert tracker.update(FRAMES[10]) == solo(name)[9]


@pytest.mark.parametrize("time", ["1s", np.nan])
def test_a_time_that_is_no_number_is_refused_and_loses_nothing(name, time):
    tracker = keepsight.create(name)
    tracker.init(FRAMES[0], BOXES[0])
    with pytest.raises(ValueError, match=f"time is {time!r}; expected a number of seconds"):
        tracker.update(FRAMES[1], time)
    assert tracker.update(FRAMES[1]) == solo(name)[0]


def test_update_before_init_says_so(name):
    with pytest.raises(ValueError, match="call init"):
        keepsight.create(name).update(FRAMES[0])


def test_correct_moves_the_tracker(name):
    tracker = keepsight.create(name, **({"redetect": False} if name == "hybrid" else {}))
    follow(tracker, FRAMES[:SHORT], BOXES[0])
    moved = np.roll(FRAMES[SHORT], -140, axis=1)
    box = BOXES[SHORT]._replace(x=BOXES[SHORT].x - 140)
    tracker.correct(moved, box)
    assert iou(tracker.update(moved).box, box) > 0.7


def test_insight_has_maps_over_the_target(name):
    tracker = keepsight.create(name)
    follow(tracker, FRAMES[:4], BOXES[0])
    maps = tracker.insight().maps.values()
    assert maps
    assert all(heatmap.values.ndim == 2 and iou(heatmap.region, BOXES[3]) > 0 for heatmap in maps)


def test_the_gpu_engine_agrees_with_the_fast_one_alone_and_in_a_batch(name):
    starts = BOXES[0], BOXES[0].scaled(1.3)
    trackers = [keepsight.create(name, device="torch-cpu") for _ in starts]
    alone = [follow(tracker, FRAMES[:SHORT], box) for tracker, box in zip(trackers, starts, strict=True)]
    assert overlaps(alone[0], solo(name)).min() > 0.8
    for tracker, box in zip(trackers, starts, strict=True):
        tracker.init(FRAMES[0], box)
    together = zip(*(update_all(trackers, frame) for frame in FRAMES[1:SHORT]), strict=True)
    for batched, single in zip(together, alone, strict=True):
        assert overlaps(batched, single).min() > 0.97
