"""`keepsight export`, and sets made from many clips."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from footage import blue_box, make_video, number_in, picture, red_box
from PIL import Image
from pycocotools.coco import COCO

import keepsight
from keepsight import Box, TrackResult
from keepsight.outputs.exports import export_dataset
from keepsight.outputs.kinds import FORMATS
from keepsight.outputs.pairing import paired

BOXES = {"red": red_box, "blue": blue_box}
LABELS = {"a": ["red"], "b": ["blue", "red"], "c": ["blue"]}


def results(labels, frames=range(12)):
    return [
        TrackResult(Box(*map(float, BOXES[label](n))), 1, True, n, n / 30, id, label)
        for n in frames
        for id, label in enumerate(labels)
    ]


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def splits(folder):
    """By clip, the splits that it is in."""
    found = {}
    for path in Path(folder).glob("images/*/*.jpg"):
        found.setdefault(path.stem.split("_frame_")[0], set()).add(path.parent.name)
    return found


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, labels in LABELS.items():
        video = make_video(folder / f"{name}.mp4", 12, size=(192 if name == "b" else 160, 96))
        keepsight.export(results(labels), video, folder / f"{name}.csv")
    return folder


@pytest.fixture
def export(made, command):
    shutil.copytree(made, ".", dirs_exist_ok=True)
    return lambda line: command("export", *line.split())


@pytest.mark.parametrize(
    "name", [name for name, kind in FORMATS.items() if not kind.needs_masks and name != "cvat-mot"]
)
def test_a_saved_track_gives_what_its_results_give(name, export):
    assert export(f"a.mp4 a.csv --format {name} -o command/out")[0] == 0
    keepsight.export(results(["red"]), "a.mp4", "library/out", name)
    assert files("command") == files("library") != {}


def test_a_track_needs_no_video_to_become_another_table(export):
    Path("a.mp4").unlink()
    assert export("a.csv -o a.jsonl") == (0, "", "exported 12 frames; wrote a.jsonl\n")
    Path("a.jsonl").rename("unnamed")
    assert export("unnamed")[1] == Path("a.csv").read_text()


def test_many_clips_as_one_yolo_set(export):
    status, _, said = export(
        "a.mp4 a.csv b.mp4 b.csv c.mp4 c.csv --format yolo -o set --every 5 --classes red,x,blue"
    )
    assert (status, said) == (0, "exported 9 frames from 3 tracks, 3 of them for validation; wrote set\n")
    names = yaml.safe_load(Path("set/data.yaml").read_bytes())["names"]
    assert names == {0: "red", 1: "x", 2: "blue"}
    assert splits("set") == {"a": {"train"}, "b": {"val"}, "c": {"train"}}
    found = set()
    for path in Path("set").glob("images/*/*.jpg"):
        image = Image.open(path)
        frame = number_in(np.asarray(image))
        for number, *shares in np.loadtxt(f"set/labels/{path.parent.name}/{path.stem}.txt", ndmin=2):
            box = BOXES[names[number]](frame)
            assert np.multiply(shares, image.size * 2) == pytest.approx((*box.center, *box.size), abs=0.01)
            found.add((path.name[0], frame, names[number]))
    assert found == {
        (clip, n, label) for clip, labels in LABELS.items() for label in labels for n in (0, 5, 10)
    }


def test_many_clips_as_one_coco_set(export):
    Path("classes.txt").write_text("red\r\nblue\r\n")
    Path("jobs.csv").write_text("video,x,y,width,height\n")
    assert export(". --format coco -o set --val a.mp4,c --classes classes.txt")[0] == 0
    train, val = (COCO(f"set/annotations/instances_{split}.json") for split in ("train", "val"))
    assert train.cats == val.cats and not train.imgs.keys() & val.imgs and not train.anns.keys() & val.anns
    assert [category["name"] for category in train.cats.values()] == ["red", "blue"]
    for split, data, clips in ("train", train, {"b"}), ("val", val, {"a", "c"}):
        assert {image["clip"] for image in data.imgs.values()} == clips and len(data.anns) == 24
        for each in data.anns.values():
            entry = data.imgs[each["image_id"]]
            image = np.asarray(Image.open(f"set/images/{split}/{entry['file_name']}"))
            assert image.shape[:2] == (entry["height"], entry["width"])
            assert tuple(each["bbox"]) == BOXES[data.cats[each["category_id"]]["name"]](number_in(image))
    assert export(". --format coco -o set --val 0 --overwrite")[0] == 0
    assert len(COCO("set/annotations.json").imgs) == len(files("set")) - 1 == 36


def test_a_new_split_leaves_nothing_of_the_old(export):
    export("a.csv b.csv c.csv --format yolo -o set --val a")
    assert export("a.csv b.csv c.csv --format yolo -o set --val 67% --overwrite")[0] == 0
    assert sorted(map(sorted, splits("set").values()))[0] == ["train"] and len(files("set")) == 73


def test_no_class_is_held_out_of_training_unasked(export, caplog):
    export("a.csv c.csv --format yolo -o set")
    assert (
        splits("set") == {"a": {"train", "val"}, "c": {"train", "val"}} and "the end of each" in caplog.text
    )
    export("a.csv c.csv --format yolo -o asked --val 0,5")
    assert sorted(map(list, splits("asked").values())) == [["train"], ["val"]] and "never sees" in caplog.text


def test_names_do_not_collide_and_tracks_of_one_video_share_its_pictures(export):
    videos = "x/my clip.mp4", "y/My Clip.mp4", "y/my clip.mov"
    for video in videos:
        Path(video).parent.mkdir(exist_ok=True)
        shutil.copy("a.mp4", video)
    clips = [("a.csv", video) for video in videos] + [("c.csv", videos[0]), ("./c.csv", f"./{videos[0]}")]
    clips.append((results(["red"]), [picture(n) for n in range(12)]))
    assert export_dataset(clips, "set", every=20, val=0).frames == 4
    lines = {
        path.stem[:-15]: len(path.read_text().splitlines()) for path in Path("set/labels/train").iterdir()
    }
    assert lines == {"x_my_clip": 2, "y_My_Clip": 1, "y_my_clip-2": 1, "clip": 1}
    assert yaml.safe_load(Path("set/data.yaml").read_bytes())["val"] == "images/train"


@pytest.mark.parametrize("name", ["csv", "yolo"])
def test_progress_counts_the_frames_and_can_cancel(name, export):
    calls = []

    def progress(done, total):
        calls.append((done, total))
        if done == 3:
            raise InterruptedError

    before = files(".")
    with pytest.raises(InterruptedError):
        keepsight.export("a.csv", "a.mp4", "out", name, progress=progress)
    assert calls == [(1, 12), (2, 12), (3, 12)] and files(".") == before


@pytest.mark.parametrize(
    ("words", "elsewhere", "pairs"),
    [
        ("a.mp4 c.csv b.mp4 a.csv", "", "c.csv:a.mp4 a.csv:b.mp4"),
        ("c.csv a.mp4", "", "c.csv:a.mp4"),
        ("b.mp4 a.mp4 a.csv b.csv", "", "a.csv:a.mp4 b.csv:b.mp4"),
        ("a.mp4 a.csv b.csv out/other.xml", "", "a.csv:a.mp4 b.csv:b.mp4 out/other.xml:a.mp4"),
        ("a.csv", "b.mp4", "a.csv:b.mp4"),
        ("out", ".", "out/a.tracks.csv:a.mp4 out/frames.csv:frames out/other.xml:None"),
        ("out a.mp4", "", "out/a.tracks.csv:a.mp4 out/frames.csv:None out/other.xml:None"),
        ("frames a.csv", "", "a.csv:frames"),
    ],
)
def test_each_track_finds_its_video(words, elsewhere, pairs, export):
    for name in (
        "out/a.tracks.csv",
        "out/a.mp4.keyframes.csv",
        "out/a.mp4.keyframes.settings.json",
        "out/frames.csv",
        "out/other.xml",
        "frames/0.png",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    found = paired(words.split(), elsewhere.split())
    assert [f"{track.as_posix()}:{video}" for track, video in found] == pairs.split()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.mp4", "no track is named"),
        ("a.mp4 z.csv", "there is no file or folder z.csv"),
        ("a.mp4 b.mp4 a.csv --format yolo -o set", "no track has the name of b.mp4"),
        ("lone.csv --format yolo -o set", "lone.csv has no video of its name"),
        ("a.csv b.csv -o all.xml", "holds one track, not 2"),
        ("a.csv -o set", "add --format"),
        ("a.csv --format yolo", "cannot go to standard output"),
        ("a.csv --format voc -o set", "unknown format"),
        ("a.csv -o a.csv --overwrite", "is an input"),
        ("a.csv -o b.csv", "exists"),
        ("b.csv --format otb", "holds one target, not 2"),
        ("a.csv --every 2", "are for YOLO and COCO"),
        ("a.csv --format yolo -o set --every 0", "every is 0"),
        ("a.csv b.csv --format yolo -o set --classes red", "lacks 'blue'"),
        ("a.csv --format yolo -o set --classes red,red", "'red' twice"),
        ("a.csv b.csv --format yolo -o set --val 1.5", "val is 1.5"),
        ("a.csv b.csv --format yolo -o set --val z", "val names z, which fits 0"),
        ("a.csv b.csv --format yolo -o set --val a,b", "no frame for training"),
        ("a.csv b.csv --format yolo-seg -o set", "a.csv has none"),
        ("a.mp4 a.csv b.mp4 lone.csv --format coco -o set", "lone.csv does not belong to b.mp4"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(line, message, export):
    keepsight.export(results(["red"], [30]), None, "lone.csv")
    before = files(".")
    status, output, said = export(line)
    assert (status, output, said.count("\n")) == (1, "", 1) and message in said
    assert files(".") == before and not Path("set").exists()
