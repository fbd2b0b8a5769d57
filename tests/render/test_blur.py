import json
from dataclasses import replace

import av
import numpy as np
import pytest
from footage import make_video, red_box
from renderings import SIZE, lost, lumas, planes, psnr, save, seen, texture, within

import keepsight
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.outputs.rendering.obscuring import obscure
from keepsight.result import NO_BOX, Keyframe, TrackResult
from keepsight.video.canvas import Canvas
from keepsight.video.planes import PixelFormat

COUNT = 40
FACE = Box(60, 70, 24, 30)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    return save(tmp_path_factory.mktemp("noise") / "noise.mkv", [texture(0)] * COUNT, "yuv420p")


@pytest.fixture
def filled(noise, tmp_path):
    """Renders a solid fill. Returns which pixels of each frame are covered, and the checks."""

    def run(results, **options):
        done = keepsight.render(
            results, noise, tmp_path / "a.mp4", blur="fill", crf=0, overwrite=True, **options
        )
        return np.array(lumas(tmp_path / "a.mp4")) == 16, [
            (*check[:3], check.reason.split(",")[0]) for check in done.checks
        ]

    return run


def covers(covered, box):
    return covered[within(box)].all()


def without_box(frame, keyframe=False):
    return replace(Keyframe(frame, None).result(frame / 30), keyframe=keyframe)


@pytest.mark.parametrize("style", ["blur", "pixelate", "fill"])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "yuv444p"])
def test_no_detail_is_left_in_any_plane_and_the_rest_is_as_it_was(style, pixel_format, tmp_path):
    video, box = save(tmp_path / "in.mkv", [texture(0)], pixel_format), Box(61, 71, 47, 51)
    keepsight.render([seen(0, box, keyframe=True)], video, tmp_path / "a.mp4", blur=style, crf=0)
    for before, after in zip(*planes(video), *planes(tmp_path / "a.mp4"), strict=True):
        before, after = (
            p.repeat(SIZE[1] // len(p), 0).repeat(SIZE[0] // p.shape[1], 1) for p in (before, after)
        )
        assert after[within(box, 10)].std() < 0.1 * before.std()
        after[within(box, 20)] = before[within(box, 20)]
        assert psnr(before, after) > 60


@pytest.mark.parametrize("style", ["blur", "pixelate"])
@pytest.mark.parametrize("side", [12, 40, 300, 1000])
def test_a_face_of_any_size_leaves_a_few_numbers_and_nothing_of_its_features(style, side):
    """Features are waves of a quarter of the face, as eyes are. Several phases stand for several frames."""

    def hidden(luma):
        grey = np.full((side // 2, side // 2), 128, np.uint8)
        canvas = Canvas(([luma.round().astype(np.uint8), grey, grey], PixelFormat(1, 1, 1, 1)))
        obscure(canvas, Box(0, 0, side, side), side, style)
        return canvas.planes[0].astype(float)

    for phase in np.linspace(0, 6, 5):
        wave = np.sin(np.arange(side) * 8 * np.pi / side + phase)
        assert np.ptp(hidden(128 + 100 * np.outer(wave, wave))) <= 2
    left = hidden(texture(0, (side, side), side / 8))
    columns, strengths, rows = np.linalg.svd(left)
    assert np.abs(left - columns[:, :3] * strengths[:3] @ rows[:3]).max() < 1.5  # rank 3, but for rounding


def test_a_sure_target_gets_its_padding_and_little_more(filled):
    results = [seen(n, FACE) for n in range(COUNT)]
    covered, checks = filled(results)
    assert all(covers(frame, FACE.scaled(1.5)) for frame in covered)
    assert covered.sum((1, 2)).max() < FACE.scaled(2).area
    assert checks == []
    assert covers(filled(results, padding=1)[0][5], FACE.scaled(2.9))


def test_a_fast_target_is_covered_where_it_was_and_will_be(filled):
    boxes = [FACE._replace(x=10 + 40 * (n % 7 if n % 14 < 7 else 7 - n % 7)) for n in range(COUNT)]
    covered, _ = filled([seen(n, box) for n, box in enumerate(boxes)])
    assert all(covers(covered[n], boxes[n + step]) for n in range(1, COUNT - 1) for step in (-1, 0, 1))


@pytest.mark.parametrize("kind", ["lost", "doubtful", "no rows", "no box", "briefly believed"])
def test_an_unseen_target_is_covered_between_its_sure_places_whatever_the_guess(kind, filled):
    there, wrong = FACE._replace(x=150), Box(290, 10, 20, 20)
    gap = {
        "lost": [lost(n, wrong) for n in range(10, 30)],
        "doubtful": [seen(n, wrong, 0.3) for n in range(10, 30)],
        "no rows": [],
        "no box": [without_box(n) for n in range(10, 30)],
        "briefly believed": [seen(n, wrong, 0.7) if 14 < n < 25 else lost(n, wrong) for n in range(10, 30)],
    }[kind]
    covered, checks = filled(
        [seen(n, FACE) for n in range(10)] + gap + [seen(n, there) for n in range(30, 40)]
    )
    for n in range(10, 30):
        detour = 40 * np.sin(np.pi * (n - 9) / 21)
        assert covers(covered[n], FACE._replace(x=60 + 90 * (n - 9) / 21, y=70 + detour))
        assert covers(covered[n], FACE)
        assert covers(covered[n], there)
        assert kind.startswith("no") or covers(covered[n], wrong)
    assert covered[20].sum() > covered[11].sum() > 4 * covered[5].sum()
    assert checks == [(0, 10, 29, "not tracked" if kind == "no rows" else "lost or doubtful")]


def test_frames_before_and_after_the_track_are_written_and_covered(filled):
    covered, checks = filled([seen(n, FACE._replace(x=4.0 * n)) for n in range(15, 20)])
    assert len(covered) == COUNT
    assert all(covers(covered[n], FACE._replace(x=4.0 * n)) for n in range(COUNT))
    assert checks == [(0, 0, 14, "not tracked"), (0, 20, 39, "not tracked")]


def test_a_confident_jump_is_listed(filled):
    _, checks = filled([seen(n, FACE._replace(x=60 if n < 20 else 200)) for n in range(COUNT)])
    assert checks == [(0, 20, 20, "the box jumps")]


def test_a_target_that_is_never_sure_covers_everything_and_says_so(filled, noise, tmp_path):
    results = [lost(n, FACE) for n in range(COUNT)]
    assert filled(results)[0].all()
    (check,) = keepsight.render(results, noise, tmp_path / "b.mp4", blur=True).checks
    assert check.text().endswith("(the whole picture on 40 of them)")


def test_only_frames_that_are_marked_absent_are_bare(filled):
    absent = [without_box(n, keyframe=n == 10) for n in range(10, 20)]
    covered, checks = filled([seen(n, FACE) for n in range(10)] + absent)
    assert np.flatnonzero(~covered.any((1, 2))).tolist() == list(range(10, 20))
    assert checks == [(0, 10, 19, "marked absent"), (0, 20, 39, "not tracked")]
    covered, checks = filled([seen(n, FACE) for n in range(10)] + absent[:1])
    assert np.flatnonzero(~covered.any((1, 2))).tolist() == [10]
    assert checks == [(0, 10, 10, "marked absent"), (0, 11, 39, "not tracked")]


@pytest.mark.parametrize(
    ("source", "stop", "bare"), [("manual", 39, 30), ("manual", 24, 15), ("auto", 39, 0)]
)
def test_a_last_absence_in_cvat_lasts_as_far_as_its_task(source, stop, bare, filled, tmp_path):
    shape = '<box frame="{}" outside="{}" keyframe="1" xtl="60" ytl="70" xbr="84" ybr="100"/>'.format
    (tmp_path / "a.xml").write_text(
        f"<annotations><meta><job><stop_frame>{stop}</stop_frame></job></meta>"
        f'<track id="0" label="face" source="{source}">{shape(0, 0)}{shape(10, 1)}</track></annotations>'
    )
    covered, _ = filled(tmp_path / "a.xml")
    assert np.flatnonzero(~covered.any((1, 2))).tolist() == list(range(10, 10 + bare))


def test_a_last_absence_in_label_studio_lasts_to_the_end(filled, tmp_path):
    points = [{"frame": n, "enabled": n == 1, "x": 20, "y": 30, "width": 10, "height": 10} for n in (1, 10)]
    task = {"annotations": [{"result": [{"id": "a", "value": {"sequence": points}}]}]}
    (tmp_path / "a.json").write_text(json.dumps([task]))
    covered, _ = filled(tmp_path / "a.json")
    assert np.flatnonzero(~covered.any((1, 2))).tolist() == list(range(10, COUNT))


def test_a_keyframe_whose_box_has_no_width_is_no_absence(filled):
    covered, _ = filled([seen(n, FACE._replace(width=24 * (n != 9)), keyframe=n == 9) for n in range(COUNT)])
    assert covers(covered[9], FACE)


def test_a_target_that_is_lost_at_a_cut_may_be_anywhere_until_it_is_found(tmp_path):
    video = save(tmp_path / "in.mkv", [texture(int(n >= 12), grain=8, shift=(n, 0)) for n in range(20)])
    results = [(lost if 10 <= n < 15 else seen)(n, FACE) for n in range(20)]
    (check,) = keepsight.render(results, video, tmp_path / "a.mp4", blur="fill", crf=0).checks
    assert [n for n, luma in enumerate(lumas(tmp_path / "a.mp4")) if (luma == 16).all()] == [12, 13, 14]
    assert check.text().endswith("(the whole picture on 3 of them)")


def test_a_target_may_be_anywhere_before_it_is_first_seen(filled):
    covered, _ = filled([(lost if n < 3 else seen)(n, FACE) for n in range(COUNT)])
    assert np.flatnonzero(covered.all((1, 2))).tolist() == [0, 1, 2]


def test_a_cover_of_the_whole_picture_is_coarse_enough_for_the_largest_target(tmp_path):
    video = save(tmp_path / "in.mkv", [texture(0, grain=20)] * 2)
    results = [seen(1, FACE, keyframe=True), seen(0, (5, 5, 180, 180), id=1, keyframe=True)]
    keepsight.render(results, video, tmp_path / "a.mp4", blur="pixelate", padding=0, crf=0)
    assert np.count_nonzero(np.diff(lumas(tmp_path / "a.mp4")[0][90, 5:185])) <= 3


def test_each_target_is_covered_unless_some_are_chosen(filled):
    other = FACE._replace(x=250)
    results = [seen(n, box, id=id) for n in range(COUNT) for id, box in enumerate([FACE, other])]
    assert [covers(filled(results)[0][9], box) for box in (FACE, other)] == [True, True]
    assert [covers(filled(results, ids=[1])[0][9], box) for box in (FACE, other)] == [False, True]


def test_a_mask_is_followed_only_where_it_can_be_believed(filled, caplog):
    box = Box(100, 40, 100, 100)
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    radius = np.hypot(columns - 149.5, rows - 89.5)
    masks = {
        5: None,
        6: Mask.from_array(np.abs(radius - 48) < 2),
        7: Mask.from_array((radius < 50) & (rows > 85)),
    }
    ring = Mask.from_array((radius < 50) & (radius > 25))
    results = [seen(n, box, 0.3 if n == 20 else 1, mask=masks.get(n, ring)) for n in range(COUNT)]
    covered, _ = filled(results, shape="mask", padding=0.03)
    assert covered[:, radius < 54].all()
    assert [n for n in range(COUNT) if covers(covered[n], box)] == [5, 6, 7, 20]
    assert covers(filled([seen(n, box) for n in range(COUNT)], shape="mask")[0][9], box)
    assert "has no masks" in caplog.text


def test_damaged_frames_and_those_built_on_them_are_covered_whole(tmp_path):
    video = make_video(tmp_path / "in.mp4", 30)
    with av.open(str(video)) as container:
        packet = sorted((p for p in container.demux() if p.size), key=lambda packet: packet.pts)[16]
        start, size = packet.pos, packet.size
    data = video.read_bytes()
    video.write_bytes(data[:start] + bytes(size) + data[start + size :])
    done = keepsight.render([seen(n, red_box(n)) for n in range(30)], video, tmp_path / "a.mp4", blur="fill")
    (check,) = done.checks
    assert (check.id, check.last) == (None, 23)
    assert check.first <= 16
    black = [n for n, luma in enumerate(lumas(tmp_path / "a.mp4")) if luma.max() < 20]
    assert black == list(range(check.first, 24))


def test_a_box_that_is_not_a_number_is_refused(noise, tmp_path):
    results = [seen(0, FACE), TrackResult(NO_BOX._replace(x=np.nan), 0, False, 1, 1 / 30)]
    with pytest.raises(ValueError, match="not a finite number"):
        keepsight.render(results, noise, tmp_path / "a.mp4", blur=True)


@pytest.mark.parametrize("name", ["Biker", "DragonBaby", "Jumping", "Soccer"])
def test_a_real_face_is_covered_on_every_frame(name, data, tmp_path):
    folder = data / "otb" / name
    text = (folder / "groundtruth_rect.txt").read_text().replace(",", " ")
    truth = np.loadtxt(text.splitlines()) - [1, 1, 0, 0]
    results = keepsight.track(folder / "img", truth[0])
    keepsight.render(results, folder / "img", tmp_path / "a.mp4", blur="fill", crf=0)
    frames = zip(planes(tmp_path / "a.mp4"), truth, strict=True)
    assert [n for n, ((luma, _, _), box) in enumerate(frames) if (luma[within(box)] != 16).any()] == []
