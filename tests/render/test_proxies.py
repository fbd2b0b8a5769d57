"""A track that was made on a smaller or larger copy of the video."""

import numpy as np
import pytest
from renderings import SIZE, save, seen, texture

import keepsight
from keepsight.formats.scaling import ScaleCheck
from keepsight.geometry import Box
from keepsight.video import open_video

BOXES = [Box(70 + 4 * n, 40 + n, 28, 32) for n in range(12)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    pictures = [texture(0, grain=2) for _ in BOXES]
    for picture, (x, y, width, height) in zip(pictures, BOXES, strict=True):
        picture[y : y + height, x : x + width] = texture(1, (width, height), grain=2)
    return save(tmp_path_factory.mktemp("proxies") / "full.mkv", pictures)


def on_copy(factor):
    return [seen(n, np.divide(box, factor).tolist()) for n, box in enumerate(BOXES)]


@pytest.mark.parametrize(("factor", "size"), [(2, "160 x 96"), (4, "80 x 48"), (0.5, "640 x 384")])
def test_its_csv_is_refused_by_the_pictures(factor, size, video, tmp_path):
    track = tmp_path / "a.csv"
    keepsight.export(on_copy(factor), None, track)
    with pytest.raises(ValueError, match=f"a.csv does not belong to .* a copy of about {size}"):
        keepsight.render(track, video, tmp_path / "a.mp4", blur=True)
    with pytest.raises(ValueError, match=size):
        keepsight.export(track, video, tmp_path / "set", "yolo")
    assert list(tmp_path.iterdir()) == [track]


def test_the_videos_own_track_and_one_that_follows_nothing_pass(video, tmp_path):
    astray = [seen(n, box._replace(y=140 - n)) for n, box in enumerate(BOXES)]
    for results in on_copy(1), astray:
        assert keepsight.render(results, video, tmp_path / "a.mp4", blur=True, overwrite=True).frames == 12


@pytest.mark.parametrize("name", ["a.jsonl", "a.xml"])
def test_a_format_that_records_the_size_is_refused_even_if_nothing_moves(name, video, tmp_path):
    proxy = save(tmp_path / "proxy.mkv", [texture(0, (160, 96))] * 12)
    keepsight.export([seen(n, BOXES[0], keyframe=True) for n in range(12)], proxy, tmp_path / name)
    message = "for frames of 160 x 96, and the video's are {} x {}".format(*SIZE)
    with pytest.raises(ValueError, match=message):
        keepsight.read_track(tmp_path / name, video)
    with pytest.raises(ValueError, match=message), open_video(video) as source:
        keepsight.read_keyframes(tmp_path / name, source)


def is_refused(folder, factor):
    text = min(folder.glob("groundtruth_rect*.txt")).read_text().replace(",", " ")
    with open_video(folder / "img") as source:
        check = ScaleCheck("truth", source)
        try:
            for frame, box in zip(source.frames(0, 100), np.loadtxt(text.splitlines()), strict=False):
                check.see(frame.picture, {0: Box(*(box / factor).tolist())})
        except ValueError:
            return True
    return False


def test_no_true_track_of_real_footage_is_refused(data):
    assert [each.name for each in (data / "otb").iterdir() if is_refused(each, 1)] == []


@pytest.mark.parametrize("name", ["Biker", "David", "DragonBaby", "Jumping", "Man", "Soccer"])
def test_a_real_faces_track_at_half_the_size_is_refused(name, data):
    assert is_refused(data / "otb" / name, 2)
