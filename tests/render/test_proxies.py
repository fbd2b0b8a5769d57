"""A track that was made on a smaller or larger copy of the video."""

import os
from contextlib import redirect_stdout

import numpy as np
import pytest
from renderings import SIZE, save, seen, texture

import keepsight
from keepsight.cli.main import main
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


@pytest.fixture
def still(tmp_path):
    """A video in which nothing moves, and a copy at half its size."""
    picture = texture(0, grain=4)
    return save(tmp_path / "full.mkv", [picture] * 12), save(tmp_path / "proxy.mkv", [picture[::2, ::2]] * 12)


@pytest.fixture
def attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except (AttributeError, OSError):
        pytest.skip("the temporary folder takes no extended attributes")


@pytest.mark.parametrize("redirected", [False, True])
def test_the_csv_of_a_still_target_is_refused_by_its_note(redirected, still, attributes, tmp_path, caplog):
    (full, proxy), track = still, tmp_path / "a.csv"
    words = ["track", str(proxy), "--box", "40,20,30,30"]
    if redirected:
        with track.open("w") as file, redirect_stdout(file):
            assert main([*words, "--end", "3"]) == 0
    else:
        assert main([*words, "-o", str(track)]) == 0
    header, *rows = track.read_text().splitlines()
    assert header == "frame,time,id,label,x,y,width,height,confidence,present,keyframe"
    assert [row.count(",") for row in rows] == [10] * (4 if redirected else 12)
    with pytest.raises(ValueError, match="made for frames of 160 x 96, and the video is 320 x 192"):
        keepsight.render(track.rename(tmp_path / "b.csv"), full, tmp_path / "a.mp4", blur=True)
    assert not (tmp_path / "a.mp4").exists()
    assert keepsight.render(tmp_path / "b.csv", proxy, tmp_path / "a.mp4", blur=True).frames == 12
    assert not caplog.records


def test_a_note_does_not_outlive_the_rows_that_it_is_for(still, attributes, tmp_path):
    (full, proxy), track = still, tmp_path / "a.csv"
    keepsight.export(on_copy(2), proxy, track)
    assert keepsight.read_track(track).noted_size == (160, 96)
    keepsight.export(on_copy(1), full, tmp_path / "b.csv")
    track.write_text((tmp_path / "b.csv").read_text())
    assert keepsight.read_track(track, full).noted_size is None


def test_blurring_warns_if_neither_a_note_nor_the_pictures_show_the_size(still, video, tmp_path, caplog):
    keepsight.export(on_copy(1), None, tmp_path / "moving.csv")
    keepsight.render(tmp_path / "moving.csv", video, tmp_path / "a.mp4", blur=True)
    assert not caplog.records
    keepsight.export([seen(n, BOXES[0]) for n in range(12)], None, tmp_path / "still.csv")
    keepsight.render(tmp_path / "still.csv", still[0], tmp_path / "b.mp4", blur=True)
    assert "still.csv was made for frames of 320 x 192; if it was made on a smaller" in caplog.text


def test_a_target_that_sways_by_a_fortieth_of_its_size_shows_the_scale(tmp_path, caplog):
    boxes = [Box(160 + round(1 - np.cos(n / 3)), 80, 80, 80) for n in range(40)]
    pictures = [texture(0, grain=6) for _ in boxes]
    for picture, (x, y, width, height) in zip(pictures, boxes, strict=True):
        picture[y : y + height, x : x + width] = texture(1, (width, height), grain=6)
    video = save(tmp_path / "full.mkv", pictures)
    for factor in 1, 2:
        results = [seen(n, np.divide(box, factor).tolist()) for n, box in enumerate(boxes)]
        keepsight.export(results, None, tmp_path / f"{factor}.csv")
    keepsight.render(tmp_path / "1.csv", video, tmp_path / "a.mp4", blur=True)
    assert not caplog.records
    with pytest.raises(ValueError, match="a copy of about 160 x 96"):
        keepsight.render(tmp_path / "2.csv", video, tmp_path / "b.mp4", blur=True)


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
