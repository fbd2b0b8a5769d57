"""The contract of every tracker, on the tiny model. Accuracy is tested with the real weights."""

import pytest
from scenes import SIZE, follow
from trackers import test_contract as contract

import keepsight
from keepsight.features.picture import as_picture
from keepsight.geometry import Box

pytestmark = [pytest.mark.parametrize("name", ["sam2"]), pytest.mark.usefixtures("tiny_by_default")]
NEED_TRAINED_WEIGHTS = {  # they compare boxes alone, and the tiny model's fill the frame
    "test_follows_a_moving_target",
    "test_correct_moves_the_tracker",
    "test_every_form_of_frame_gives_nearly_the_same_track",
    "test_the_gpu_engine_agrees_with_the_fast_one_alone_and_in_a_batch",
}

globals().update(
    (name, test)
    for name, test in vars(contract).items()
    if name.startswith("test_") and name not in NEED_TRAINED_WEIGHTS
)


@pytest.mark.parametrize("form", contract.FORMS)
def test_every_form_of_frame_gives_the_same_masks(name, form):
    frames = [contract.FORMS[form](frame) for frame in contract.FRAMES[:3]]
    plain = contract.FRAMES[:3]
    if form in ("grey", "one channel", "thermal"):  # as other trackers see them
        plain = [as_picture(frame).crop(Box(0, 0, *SIZE), SIZE) for frame in frames]
    tracker, box = keepsight.create(name), contract.BOXES[0]
    assert follow(tracker, frames, box) == follow(tracker, plain, box)
