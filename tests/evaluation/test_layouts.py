import struct

import numpy as np
import pytest
from evaluation import toy
from footage import make_video, red_box
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keepsight.evaluation import evaluate, load
from keepsight.formats.benchmark import FAILURE, NOWHERE, START, read_regions, regions_text

CLEAN = "10.5,20,30,40\n11,21.25,30,40\n"


class Reddest(toy.Exact):
    def update(self, frame):
        red = frame[..., 0].astype(int) - frame[..., 1:].max(-1) > 100
        return super().update(255 * red[..., None])


def first_images(dataset):
    return {sequence.name: (int(sequence.frames.paths[0].stem), len(sequence)) for sequence in dataset}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n") + "\r\n \r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.rstrip(),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "boxes").write_bytes(text.encode())
    assert read_regions(tmp_path / "boxes") == [(10.5, 20, 30, 40), (11, 21.25, 30, 40)]


@pytest.mark.parametrize("line", ["1,2,3", "1,2,3,4,5,6", "1,2,three,4", "1,234\t5\t6\t7", "7"])
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "boxes").write_text(f"1,2,3,4\n{line}\n")
    with pytest.raises(ValueError, match=r"boxes .*(line|row) 2"):
        read_regions(tmp_path / "boxes")


@given(st.lists(st.tuples(*[st.floats(-1e4, 1e4)] * 4), min_size=1), st.integers(0, 1))
def test_boxes_survive_a_file(tmp_path_factory, boxes, origin):
    path = tmp_path_factory.getbasetemp() / "boxes"
    path.write_text(regions_text(boxes, origin))
    np.testing.assert_allclose(read_regions(path, origin), boxes, atol=1e-4)


def test_the_vot_toolkits_binary_results(tmp_path):
    polygon = toy.corners((1, 2, 3, 4))
    content = struct.pack("<hI BI B4f BH8f BI", 1, 4, 0, 1, 1, 5, 6, 7, 8.5, 2, 4, *polygon, 0, 2)
    (tmp_path / "a.bin").write_bytes(content)
    assert read_regions(tmp_path / "a.bin") == [START, (5, 6, 7, 8.5), polygon, FAILURE]
    (tmp_path / "a.bin").write_bytes(content[:-2])
    with pytest.raises(ValueError, match="damaged"):
        read_regions(tmp_path / "a.bin")


def test_otb_and_its_exceptions(tmp_path):
    toy.otb(tmp_path, Tiger1=toy.moving(9), Football1=toy.moving(74, 0), Mine=toy.moving(3))
    toy.write_images(tmp_path / "Football1/img", toy.moving(7), first=75)
    for name, lengths in {"Jogging": (3, 3), "Human4": (0, 3)}.items():
        toy.write_images(tmp_path / name / "img", toy.moving(3))
        for number, length in enumerate(lengths, 1):
            toy.write_rows(tmp_path / name / f"groundtruth_rect.{number}.txt", toy.moving(length))
    (tmp_path / "otb-attributes.tsv").write_text("sequence\tSV\tOCC\nJogging-2\t0\t1\n")
    (tmp_path / "Mine/img/._0001.png").write_text("left by macOS")
    dataset = load(tmp_path)
    short = dict.fromkeys(["Human4-2", "Jogging-1", "Jogging-2", "Mine"], (1, 3))
    assert first_images(dataset) == {"Football1": (1, 74), "Tiger1": (6, 4), **short} and not dataset.broken
    assert dataset["tiger1"].truth[0] == toy.moving(9)[5]
    assert dataset["Jogging-2"].attributes == {"occlusion"} and not dataset["Mine"].attributes
    assert [s.name for s in load(tmp_path, subset="otb2013")] == [
        "Football1",
        "Jogging-1",
        "Jogging-2",
        "Tiger1",
    ]


@pytest.mark.parametrize("images", ["color", ""])
def test_vot_in_both_layouts(tmp_path, images):
    toy.vot(tmp_path / "vot2016", images=images, a=toy.moving(4))
    toy.write_rows(tmp_path / "vot2016/a" / ("occlusion.tag" if images else "occlusion.label"), [0, 1])
    dataset = load(tmp_path / "vot2016")
    assert (dataset.protocol, dataset.eao_lengths, dataset["a"].size) == ("resets", (108, 371), toy.SIZE)
    assert dataset["a"].tags["occlusion"].tolist() == [False, True, False, False]


def test_lasot_takes_its_test_split_and_its_flags(tmp_path):
    for name in ("cat-1", "cat-2"):
        toy.vot(tmp_path / "cat", tuple, "img", **{name: toy.moving(4)})
        (tmp_path / "cat" / name / "full_occlusion.txt").write_text("0,1,0,0")
        (tmp_path / "cat" / name / "out_of_view.txt").write_text("0,0,0,1")
    (tmp_path / "testing_set.txt").write_text("cat-2\ncat-3\n")
    dataset = load(tmp_path)
    assert (dataset.protocol, len(dataset), list(dataset.broken)) == ("one-pass", 1, ["cat-3"])
    assert dataset["cat-2"].visible.tolist() == [True, False, True, False]
    assert len(load(tmp_path, subset="all")) == 2


def test_uav123_parts_share_their_boundary_frame(tmp_path):
    toy.write_images(tmp_path / "data_seq/UAV123/car1", toy.moving(9))
    for name, count in {"UAV123/car1_1": 3, "UAV123/car1_2": 4, "UAV123/car1_3": 4, "UAV20L/car1": 9}.items():
        toy.write_rows(tmp_path / f"anno/{name}.txt", toy.moving(count))
    assert first_images(load(tmp_path)) == {"car1_1": (1, 3), "car1_2": (3, 4), "car1_3": (6, 4)}
    assert first_images(load(tmp_path, subset="uav20l")) == {"car1": (1, 9)}


def test_got10k_test_split_is_run_but_not_scored(tmp_path):
    folder = tmp_path / "got/test/GOT-10k_Test_000001"
    toy.write_images(folder, toy.moving(3))
    toy.write_rows(folder / "groundtruth.txt", toy.moving(1))
    toy.write_rows(folder.parent / "list.txt", [folder.name])
    result = evaluate(toy.Exact(), tmp_path / "got", output=tmp_path / "out")
    assert result.summary()["ao"] is None and result.summary()["auc"] is None
    assert read_regions(result.folder / folder.name / f"{folder.name}_001.txt") == toy.moving(3)


@pytest.mark.parametrize("mode", ["L", "1", "P", "LA"])
def test_davis_2016_has_one_target_a_video(tmp_path, mode):
    boxes = (3, 4, 10, 7), (0, 40, 96, 8)
    for name in ("bear", "boat"):
        toy.davis(tmp_path, name, mode, {255: boxes[0]}, {}, {255: boxes[1]})
    for split, name in {"train": "bear", "val": "boat"}.items():
        lines = [f"/JPEGImages/480p/{name}/0000{n}.jpg /Annotations/480p/{name}/0000{n}.png " for n in "012"]
        toy.write_rows(tmp_path / f"ImageSets/480p/{split}.txt", lines)
    dataset = load(tmp_path)
    assert (dataset.protocol, first_images(dataset)) == ("one-pass", {"boat": (0, 3)})
    np.testing.assert_array_equal(dataset["boat"].truth, [boxes[0], NOWHERE, boxes[1]])
    assert list(first_images(load(tmp_path, subset="train"))) == ["bear"]
    assert len(load(tmp_path, subset="all")) == 2


def test_davis_2017_has_a_sequence_for_each_numbered_target(tmp_path):
    left, right, void = (2, 3, 10, 10), (50, 20, 8, 6), (80, 40, 5, 5)
    toy.davis(tmp_path, "dogs", "P", {1: left, 2: right, 255: void}, {2: left, 255: void})
    for path in sorted(toy.davis(tmp_path, "hidden", "P", {1: left}, {}, {}).iterdir())[1:]:
        path.unlink()
    (toy.davis(tmp_path, "torn", "P", {1: left}) / "00000.png").write_text("not a picture")
    toy.write_rows(tmp_path / "ImageSets/2017/val.txt", ["dogs", "hidden", "torn", "missing"])
    toy.write_rows(tmp_path / "ImageSets/2016/val.txt", ["dogs"])
    dataset = load(tmp_path)
    assert first_images(dataset) == {"dogs-1": (0, 2), "dogs-2": (0, 2), "hidden": (0, 3)}
    np.testing.assert_array_equal(dataset["dogs-1"].truth, [left, NOWHERE])
    assert dataset["dogs-2"].truth == [right, left]
    assert "00000.png" in dataset.broken["torn"] and "no masks" in dataset.broken["missing"]
    assert load(tmp_path, subset="2016-val")["dogs"].truth == [(2, 3, 56, 23), left]


def test_frames_of_16_bits_keep_their_contrast(tmp_path):
    toy.vot(tmp_path, tuple, a=toy.moving(3))
    for path in (tmp_path / "a/color").iterdir():
        Image.fromarray(np.asarray(Image.open(path))[..., 0].astype(np.uint16) + 7500).save(path)
    assert evaluate(toy.Exact, tmp_path)["ao"] == 1


def test_own_video(tmp_path):
    video = make_video(tmp_path / "clip.mp4", 8)
    boxes = [red_box(index) for index in range(8)]
    with pytest.raises(ValueError, match="--truth"):
        load(video)
    toy.write_rows(tmp_path / "clip.txt", boxes)
    assert load(tmp_path)["clip"].truth == boxes
    followed = evaluate(Reddest, video).runs["clip"][0].boxes
    np.testing.assert_allclose(followed[:, :2], np.array(boxes)[:, :2], atol=1)

    rows = [(index, *box, int(index != 5)) for index, box in enumerate(boxes)]
    table = toy.write_rows(tmp_path / "labels.csv", ["frame,x,y,width,height,present", *rows])
    dataset = load(video, truth=table)
    assert dataset.protocol == "long-term" and dataset["clip"].truth == [*boxes[:5], NOWHERE, *boxes[6:]]
    toy.write_rows(table, ["frame,x,y,width,height,present", *rows[::2]])
    with pytest.raises(ValueError, match="line 3: expected frame 1"):
        load(video, truth=table)
    with pytest.raises(ValueError, match="no proper box for frame 7"):
        load(video, truth=toy.write_rows(table, [*boxes[:7], (5, 5, -3, 4)]))
    with pytest.raises(ValueError, match="clip has 7 boxes for 8 frames"):
        load(video, truth=toy.write_rows(table, boxes[1:]))


def test_a_mended_row_of_a_track_is_a_true_box(tmp_path):
    rows = ["0,1,2,3,4,1,1", "1,1,2,3,4,0,0", "2,5,6,7,8,0,1", "3,,,,,0,1", "4,0,0,0,0,0,1"]
    table = toy.write_rows(tmp_path / "track.csv", ["frame,x,y,width,height,present,keyframe", *rows])
    (sequence,) = load(make_video(tmp_path / "clip.mp4", 5), truth=table)
    assert sequence.visible.tolist() == [True, False, True, False, False] and sequence.truth[2] == (
        5,
        6,
        7,
        8,
    )


def test_an_unknown_layout_says_what_was_expected(tmp_path):
    with pytest.raises(ValueError, match=r"groundtruth_rect\.txt \(OTB\)"):
        load(tmp_path)
