"""A clip's labels describe its pixels, whatever it is made from."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled import save, write_boxed_video, write_photos

from keepsight.geometry import Box, iou
from keepsight.training.hybrid.clips import ANY_VIDEO, VIEWS, ClipMaker, Views
from keepsight.training.hybrid.library import Library
from keepsight.training.hybrid.photometric import Random, augmented
from keepsight.training.hybrid.samples import read_tracks
from keepsight.training.hybrid.scene import Scene, Style
from keepsight.training.hybrid.sprites import Sprite, mask_outline, random_linear
from keepsight.training.hybrid.templates import sample_templates
from keepsight.training.layouts import find_dataset


def clips_from(path, count, size=128):
    library = Library(read_tracks(find_dataset([path], path / "model")))
    return Views.joined([ClipMaker(library, size, 0.5, (0,))[number] for number in range(count)])


def random_for(views):
    return Random(len(views.boxes), torch.device("cpu"), np.random.default_rng(0))


def bounds(mask):
    outline = mask_outline(np.asarray(mask))
    return np.r_[outline.min(0), np.ptp(outline, axis=0)]


def triangle(channel):
    """Of one pure colour, on black."""
    mask = np.zeros((90, 90), bool)
    mask[20:70, 20:70] = np.tri(50)
    layers = torch.zeros(4, 90, 90)
    layers[[channel, 3]] = torch.from_numpy(mask).float()
    return Sprite(layers, mask_outline(mask))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_the_mask_and_the_box_are_where_the_target_shows(seed, zoom):
    rng = np.random.default_rng(seed)
    scene = Scene(torch.zeros(3, 256 * zoom, 256 * zoom), random_linear(rng, 2, 0.2), Style(1, 1, 1, 0), rng)
    for view in scene.render([triangle(0)] * 3, triangle(1), triangle(2)):
        assert (view.colors[0][view.mask > 0.9] > 0.4).all()
        if view.visible > 0.999:
            assert iou(bounds(view.mask > 0.2) / zoom, Box.around(view.box[:2], view.box[2:])) > 0.8
        if view.colors[0].max() == 0:
            assert view.visible < 0.01


def test_mirroring_keeps_pixels_masks_and_boxes_together(tmp_path):
    views = clips_from(write_photos(tmp_path, 3), 6)
    views = views._replace(pixels=views.masks[..., None].expand(-1, -1, -1, 3))
    result = augmented(views, random_for(views))
    assert 0 < (result.boxes != views.boxes).any(1).sum() < len(views.boxes)
    for pixels, mask, box, visible in zip(*result[:4], strict=True):
        if visible > 0.95:
            assert pixels[mask > 128].float().mean() > pixels[mask == 0].float().mean() + 10
            assert iou(bounds(mask > 128), Box.around(box[:2], box[2:])) > 0.5


def test_one_boxed_video_teaches_no_mask_and_is_never_its_own_negative(tmp_path):
    views = clips_from(write_boxed_video(tmp_path / "clip.mp4"), 12)
    assert not views.mask_weights.any()
    embedding = torch.ones(len(views.boxes), 64, 16, 16)
    is_video = views.identities == ANY_VIDEO
    negative = sample_templates(embedding, views, random_for(views)).is_negative
    assert not (negative & is_video & is_video.roll(-VIEWS)).any()
    distinct = views._replace(identities=torch.arange(len(views.boxes)) // VIEWS)
    assert (sample_templates(embedding, distinct, random_for(views)).is_negative & is_video).any()


@pytest.mark.parametrize(
    ("shape", "marked"),
    [((1, 1), np.s_[:0]), ((40, 900), np.s_[20]), ((50, 50), np.s_[:]), ((600, 600), np.s_[:4, :4])],
)
def test_any_photograph_gives_finite_labels(tmp_path, shape, marked):
    mask = np.zeros(shape, np.uint8)
    mask[marked] = 255
    save(mask, tmp_path / "images" / "a.png")
    save(mask, tmp_path / "masks" / "a.png")
    views = clips_from(tmp_path, 5)
    assert all(labels.isfinite().all() for labels in views)
    assert (views.boxes[:, 2:] > 0).all()
