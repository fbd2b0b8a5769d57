import numpy as np
import pytest
import scenes
from PIL import Image

import keepsight
from keepsight import Box
from keepsight.geometry import iou

pytest.importorskip("got10k")


@pytest.mark.parametrize("origin", [0, 1])
def test_the_toolkit_gets_the_trackers_own_boxes_in_its_own_coordinates(tmp_path, origin):
    from keepsight.evaluation.got10k_adapter import Got10kTracker

    backdrop, target = scenes.ground(0, (320, 240)), scenes.sprite(0)
    truth = [Box(60 + 7 * index, 80 + 3 * index, 50, 40) for index in range(6)]
    frames = [scenes.frame(backdrop, (target, box)) for box in truth]
    files = [tmp_path / f"{index}.png" for index in range(len(frames))]
    for frame, file in zip(frames, files, strict=True):
        Image.fromarray(frame).save(file)
    shift = np.array([origin, origin, 0, 0])

    boxes, _ = Got10kTracker(origin=origin).track(files, truth[0] + shift)

    direct = keepsight.create()
    direct.init(frames[0], truth[0])
    np.testing.assert_allclose(boxes[1:] - shift, [direct.update(frame).box for frame in frames[1:]])
    assert iou(boxes - shift, truth).min() > 0.6
