"""The default tracker on the PyTorch engine, which a GPU runs: what is done there, and how often it waits."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import frame, ground, sprite
from torch.overrides import TorchFunctionMode

import keepsight
from keepsight.features.engines import Crop
from keepsight.features.picture import ArrayPicture
from keepsight.features.torch_engine import TorchNetwork
from keepsight.geometry import Box, iou
from keepsight.trackers.hybrid.colors import TargetColors, color_match
from keepsight.trackers.hybrid.peaks import distance_weights, pick_peaks
from keepsight.trackers.hybrid.window import CELLS, Window

regions = st.builds(Box, st.floats(-60, 60), st.floats(-60, 60), st.floats(2, 200), st.floats(2, 200))


class Transfers(TorchFunctionMode):
    """Counts the calls for which the host must wait, and keeps the shapes of what goes to the device."""

    def __init__(self):
        super().__init__()
        self.waits, self.uploads = 0, []

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.waits += function.__name__ in ("cpu", "item", "tolist", "__bool__", "__int__", "__float__")
        if function.__name__ == "to" and isinstance(arguments[1], str):
            self.uploads.append(tuple(arguments[0].shape))
        return function(*arguments, **(options or {}))


@given(st.lists(regions, min_size=1, max_size=3), st.sampled_from([1, 3, 4]), st.sampled_from(["rgb", "bgr"]))
def test_crops_that_are_cut_on_the_device_equal_the_hosts(regions, depth, color):
    picture = ArrayPicture(np.random.default_rng(0).integers(0, 256, (40, 50, depth), np.uint8), color)
    crops = [Crop(picture, region, (24, 16)) for region in regions]
    with Transfers() as transfers:
        replies = TorchNetwork(lambda pixels: [pixels], "cpu").each([[crop] for crop in crops], fetched=1)
    assert (40, 50, depth) in transfers.uploads
    for (cut,), crop in zip(replies, crops, strict=True):
        assert abs(cut.astype(int) - crop.on_host()).max() <= 1


def test_calls_of_several_shapes_are_batched_and_fetched_at_once():
    batches = []

    def doubled(values):
        batches.append(tuple(values.shape))
        return 2 * values, values.to(torch.uint8), values

    calls = [[np.full((1, size), place, np.float32)] for place, size in enumerate((3, 5, 3, 5, 7))]
    with Transfers() as transfers:
        replies = TorchNetwork(doubled, "cpu").each(calls, fetched=2)
    assert (batches, transfers.waits) == ([(2, 3), (2, 5), (1, 7)], 1)
    for (values,), (twice, whole, kept) in zip(calls, replies, strict=True):
        assert (twice.tolist(), whole.tolist()) == ((2 * values).tolist(), values.tolist())
        assert (type(twice), whole.dtype, type(kept)) == (np.ndarray, np.uint8, torch.Tensor)


@given(st.integers(0, 1000))
def test_a_batch_of_tensors_gives_the_peaks_of_each_array(seed):
    random, box = np.random.default_rng(seed), Box(100, 80, 40, 60)
    window, inputs = Window.around(box), []
    for is_grey in False, True:
        samples, colors = random.integers(0, 256, (32, 32, 3), np.uint8), TargetColors()
        colors.learn(ArrayPicture(samples), window, samples, box, 1.0, given=True)
        shown = samples[..., [0, 0, 0]] if is_grey else samples
        maps = random.random((1, 6, CELLS, CELLS), np.float32)
        inputs.append((maps, distance_weights(0.5, CELLS), shown[None], *colors.cue(window, 0.5)))

    def peaks(maps, weights, *colors):
        return pick_peaks(maps, 0.8, weights * color_match(*colors), 3)

    batch = peaks(*(torch.from_numpy(np.concatenate(column)) for column in zip(*inputs, strict=True)))
    assert batch.numpy() == pytest.approx(np.concatenate([peaks(*each) for each in inputs]), abs=1e-4)


@given(st.integers(3, 12), st.integers(3, 7))
def test_peaks_are_apart_and_inside_the_scored_cells(row, column):
    maps = np.zeros((1, 6, CELLS, CELLS), np.float32)
    maps[0, 2], maps[0, 3] = np.meshgrid(range(CELLS), range(CELLS))
    maps[0, :2, row, column], maps[0, :2, row, column + 2], maps[0, :2, row, column + 4] = 0.9, 0.8, 0.5
    maps[0, :2, 0, 0] = 1
    peaks = pick_peaks(maps, 0.8, distance_weights(0, 10), 2)[0]
    assert peaks[:, [0, 1, 4]] == pytest.approx(
        np.array([[column, row, 0.9], [column + 4, row, 0.5]]), abs=1e-3
    )


def test_many_targets_need_one_upload_and_at_most_three_waits_a_frame():
    backdrop, targets = ground(0, (480, 360)), keepsight.MultiTracker(device="torch-cpu")
    sprites = [sprite(seed) for seed in range(12)]

    def scene(time):
        """The targets rock, so that the network runs. The first is erased, and is searched for."""
        boxes = [Box(30 + 110 * (i % 4) + 2 * time, 40 + 110 * (i // 4), 40, 40) for i in range(12)]
        placed = [(each.rotate(15 * (time % 2)), box) for each, box in zip(sprites, boxes, strict=True)]
        return frame(backdrop, *placed[time > 3 :]), boxes

    first, boxes = scene(0)
    for box in boxes:
        targets.add(first, box)
    for time in range(1, 8):
        picture, boxes = scene(time)
        with Transfers() as transfers:
            gone, *others = targets.update(picture).values()
        assert 1 <= transfers.waits <= 3
        assert transfers.uploads.count(picture.shape) == 1
    assert not gone.present
    assert iou([result.box for result in others], boxes[1:]).min() > 0.6
