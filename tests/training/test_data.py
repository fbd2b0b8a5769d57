"""Every layout gives the objects that its files mark, on the right frames."""

import numpy as np
import pytest
from labelled import SIZE, box_at, mask_at, picture_at, save, write_boxed_video, write_photos, write_video
from PIL import Image, ImageFilter

from keepsight.training.hybrid import samples
from keepsight.training.hybrid.library import Library
from keepsight.training.layouts import find_dataset
from keepsight.training.masks import read_objects


def read(*paths):
    return samples.read_tracks(find_dataset(paths, paths[0].parent / "model"))


def assert_shows(track, frames, target=0):
    """Each sample's outline frames the same pixels as the true box does in that frame."""
    assert [sample.frame for sample in track.samples] == list(frames)
    for sample in track.samples:
        sprite = sample.sprite(100)
        left, top, right, bottom = map(round, sprite.box.corners)
        shown = 255 * sprite.layers[:3, top:bottom, left:right].permute(1, 2, 0).numpy()
        left, top, right, bottom = box_at(sample.frame, target).corners
        assert np.abs(shown - picture_at(sample.frame, 1 + target)[top:bottom, left:right]).mean() < 16


def write_sequence(root, place, frames=range(4), masked=range(4)):
    for index in frames:
        save(picture_at(index, 2), root / "JPEGImages" / place / f"{index:05}.jpg")
    for index in masked:
        save(mask_at(index, 2), root / "Annotations" / place / f"{index:05}.png")


@pytest.mark.parametrize(
    ("split", "line"),
    [("2017", "bear"), ("480p", "/JPEGImages/480p/bear/00000.jpg /Annotations/480p/bear/00000.png ")],
)
def test_davis_gives_each_object_of_its_training_videos_once(tmp_path, split, line):
    for place in "480p/bear", "1080p/bear", "480p/camel":
        write_sequence(tmp_path / "DAVIS", place)
    (tmp_path / "DAVIS" / "ImageSets" / split).mkdir(parents=True)
    (tmp_path / "DAVIS" / "ImageSets" / split / "train.txt").write_text(f"{line}\r\n")
    for folder in tmp_path, tmp_path / "DAVIS":
        first, second = read(folder)
        assert_shows(first, range(4))
        assert_shows(second, range(4), target=1)


def test_youtube_vos_may_have_masks_for_some_frames_only(tmp_path):
    write_sequence(tmp_path, "003234408d", masked=[0, 3])
    assert_shows(read(tmp_path)[0], [0, 3])


def test_pascal_voc_is_a_folder_of_photographs(tmp_path):
    save(picture_at(0), tmp_path / "JPEGImages" / "2007_000027.jpg")
    (tmp_path / "Annotations").mkdir()
    (tmp_path / "Annotations" / "2007_000027.xml").write_text("<annotation/>")
    ((only, video, _),) = read(tmp_path)
    assert (only[0].mask, video) == (None, None)


@pytest.mark.parametrize(("name", "first"), [("{:05}.png", 0), ("mask{}.PNG", 0), ("v2_{:04}_mask.png", 1)])
@pytest.mark.parametrize("place", ["clip é.MP4", "videos/clip é.mp4"])
def test_a_video_file_is_paired_with_its_folder_of_masks(tmp_path, name, first, place):
    video = write_video(tmp_path / place, map(picture_at, range(12)))
    for index in range(12):
        save(mask_at(index), tmp_path / "masks" / "clip é" / name.format(index + first))
    for path in video, tmp_path:
        (track,) = read(path)
        assert_shows(track, range(12))
        assert all(sample.mask for sample in track.samples)


@pytest.mark.parametrize("kind", ["file", "stack", "folder"])
def test_a_track_gives_the_boxes_of_its_present_targets(tmp_path, kind):
    if kind == "file":
        write_video(tmp_path / "clip.mp4", (picture_at(index, 2) for index in range(4)))
    elif kind == "stack":
        pages = [Image.fromarray(picture_at(index, 2)) for index in range(4)]
        pages[0].save(tmp_path / "clip.tif", save_all=True, append_images=pages[1:])
    else:
        for index in range(4):
            save(picture_at(index, 2), tmp_path / "clip" / f"img{index + 8}.png")
    rows = ["frame,time,id,label,x,y,width,height,confidence,present,keyframe"]
    for index, target in np.ndindex(3, 2):
        rows.append(
            f"{index},0,{target},a,{','.join(map(str, box_at(index, target)))},0.9,{int(index != 1)},0"
        )
    rows += ["3,0,0,a,,,,,0,0,1", "3,0,1,a,150,10,40,30,0.9,1,0"]  # absent, and mostly outside the frame
    rows[5] = rows[5].replace("0.9,1,0", "0.1,0,1")  # a lost row that the user has mended
    (tmp_path / "clip.csv").write_text("\r\n".join(rows).replace(",", ";").replace(".", ","), "utf-8-sig")
    first, second = read(tmp_path)
    assert_shows(first, [0, 2])
    assert_shows(second, [0, 2], target=1)
    assert not Library([first, second]).has_masks


def test_a_long_track_is_thinned_to_runs_from_start_to_end(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "MOST_FRAMES", 9)
    assert_shows(read(write_boxed_video(tmp_path / "clip.mp4", 23))[0], [0, 1, 2, 10, 11, 12, 20, 21, 22])


def test_a_photograph_gives_its_largest_object_and_its_class(tmp_path):
    mask = np.asarray(mask_at(0)) * np.uint8(255)
    mask[100:, 140:] = 255
    save(picture_at(0), tmp_path / "images" / "birds" / "n01532829_1.jpg")
    save(mask, tmp_path / "masks" / "birds" / "n01532829_1.png")
    (tmp_path / "images" / "birds.csv").write_text("name,class\n")
    (track,) = read(tmp_path)
    assert_shows(track, [0])
    assert track.category == 1532829


def test_the_end_of_each_track_and_some_photographs_are_held_out(tmp_path):
    library = Library(read(write_photos(tmp_path / "photos", 5), write_boxed_video(tmp_path / "clip.mp4")))
    seen, unseen = library.split(0.2)
    assert [[sample.frame for sample in part.videos[0].samples] for part in (seen, unseen)] == [
        list(range(8)),
        [8, 9],
    ]
    assert (len(seen.photos), len(unseen.photos)) == (4, 1)
    assert all(photo is not unseen.photos[0] for photo in seen.photos)
    assert library.split(0.05)[1] is None


IDS = np.asarray(mask_at(0, 2))
WHITE = Image.fromarray((IDS > 0) * np.uint8(255))


def with_void():
    ids = IDS.copy()
    ids[-10:] = 255
    image = Image.fromarray(ids)
    image.putpalette([level for level in range(256) for _ in range(3)])
    return image


@pytest.mark.parametrize(
    ("mask", "is_one"),
    [
        (with_void(), False),
        (mask_at(0, 2).convert("RGB"), False),
        (Image.fromarray(IDS), False),
        (Image.fromarray(IDS.astype(np.uint16) * 1000), False),
        (mask_at(0, 2).resize((320, 240)), False),
        (WHITE.convert("1"), True),
        (WHITE.convert("P"), True),
        (WHITE.convert("RGB").filter(ImageFilter.BoxBlur(1)), True),
        (Image.merge("LA", [Image.new("L", SIZE), WHITE]), True),
    ],
)
def test_masks_are_read_in_every_common_form(tmp_path, mask, is_one):
    mask.save(tmp_path / "mask.png")
    objects = sorted(read_objects(tmp_path / "mask.png", SIZE).values(), key=np.argmax)
    expected = [IDS > 0] if is_one else [IDS == 1, IDS == 2]
    assert len(objects) == len(expected)
    assert all((found != true).sum() <= 16 for found, true in zip(objects, expected, strict=True))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, r"expected clip.csv or masks/clip/"),
        ({"clip.csv": "frame,x,y,width,height\n3,1,1,9,9"}, "frame 3, but the frames of .* are 0 to 2"),
        ({"clip.csv": "frame,x,y,width,height,present\n0,1,1,9,9,0"}, "marks no object"),
        ({"clip.csv": "1,1,9,9"}, "no header"),
        ({"masks/clip/7.png": WHITE}, "no frame for .*7.png"),
        ({"masks/clip/1.png": WHITE}, "the first frame or the second"),
        ({"masks/clip/first.png": WHITE}, "names no frame"),
        ({"masks/clip/0.png": WHITE, "masks/clip/0_car.png": WHITE}, "the same frame"),
        ({"masks/clip/0.png": WHITE.resize((120, 160))}, "is 120 x 160, but its picture is 160 x 120"),
        ({"masks/clip/0.png": "torn"}, "0.png"),
    ],
)
def test_labels_that_do_not_fit_are_named(tmp_path, files, message):
    video = write_video(tmp_path / "clip.mp4", map(picture_at, range(3)))
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content) if isinstance(content, str) else content.save(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        read(video)
