"""What every kind of rendering keeps, drops and refuses."""

import shutil
import subprocess
import threading
from dataclasses import replace

import av
import numpy as np
import pytest
from footage import decoded, make_video, number_in, picture, red_box
from renderings import SIZE, lost, lumas, planes, psnr, save, seen, texture

import keepsight
from keepsight.cli.main import main
from keepsight.cli.render import REMEDY
from keepsight.mask import Mask
from keepsight.outputs.overlay import TARGET_COLORS

EDITS = {"blur": {"blur": True}, "follow": {"follow": "5:3"}, "stabilize": {"stabilize": True}}
MODES = {"overlay": {}, **EDITS}
STILL = (20, 70, 16, 16)  # over nothing that moves


def still(count, times=None):
    return [
        replace(seen(n, STILL, keyframe=n == 0), time=times[n] if times else n / 30) for n in range(count)
    ]


@pytest.fixture
def command(clip, capsys, monkeypatch, tmp_path):
    """Runs `keepsight render` in a folder that has clip.mp4 and its track.csv."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, tmp_path)
    results = [(lost if 8 <= n <= 12 else seen)(n, red_box(n)) for n in range(40)]
    keepsight.export(results, "clip.mp4", "track.csv")
    return lambda words: (main(["render", *words.split()]), capsys.readouterr().err)


@pytest.mark.parametrize("mode", MODES)
def test_every_frame_keeps_its_time_and_the_sound_is_copied(mode, tmp_path):
    times = [n / 30 for n in range(12)] + [0.4 + n / 10 for n in range(8)]
    video = make_video(tmp_path / "in.mp4", 20, times=times, sound="aac")
    keepsight.render(still(20, times), video, tmp_path / "a.mp4", **MODES[mode])
    frames = decoded(tmp_path / "a.mp4")
    assert [time for time, _ in frames] == pytest.approx(times, abs=1e-4)
    assert [number_in(image) for _, image in frames] == list(range(20))

    def sound(path):
        with av.open(str(path)) as container:
            return [(packet.pts, bytes(packet)) for packet in container.demux(audio=0) if packet.size]

    assert sound(tmp_path / "a.mp4") == sound(video)


def test_results_tracked_at_a_steady_rate_need_no_fps_though_the_first_interval_fits(tmp_path):
    video = make_video(tmp_path / "in.mp4", 8, times=[0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.1])
    keepsight.render(iter(still(8, [n / 10 for n in range(8)])), video, tmp_path / "a.mp4")
    assert [time for time, _ in decoded(tmp_path / "a.mp4")] == pytest.approx(np.arange(8) / 10)


@pytest.mark.parametrize("mode", EDITS)
@pytest.mark.parametrize(
    ("pixel_format", "tags"),
    [("yuv420p", (1, 1, 1, 1)), ("yuv422p", (5, 2, 5, 6)), ("yuv420p10le", (9, 1, 9, 18))],
    ids=["HD", "full range", "HDR"],
)
def test_an_edit_keeps_the_format_the_colours_and_the_quality(mode, pixel_format, tags, tmp_path):
    names = "colorspace", "color_range", "color_primaries", "color_trc"
    pictures = [texture(0, grain=2 + n / 50) for n in range(6)]
    video = save(tmp_path / "in.mkv", pictures, pixel_format, **dict(zip(names, tags, strict=True)))
    keepsight.render(still(6), video, tmp_path / "a.mp4", **EDITS[mode])
    with av.open(str(tmp_path / "a.mp4")) as container:
        frame = next(container.decode(video=0))
    assert (frame.format.name.replace("yuvj", "yuv"), *(getattr(frame, n) for n in names)) == (
        pixel_format,
        *tags,
    )
    for before, after in zip(planes(video), planes(tmp_path / "a.mp4"), strict=True):
        assert min(psnr(a[:, 50:], b[:, 50:]) for a, b in zip(before, after, strict=True)) > 40


@pytest.mark.parametrize("mode", ["blur", "stabilize"])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p"])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_video_comes_out_upright(mode, pixel_format, turns, tmp_path):
    stored = np.rot90(texture(0), -turns).round()
    video = save(
        tmp_path / "in.mp4", [stored] * 2, pixel_format, lambda _, s: s.set_display_rotation(90 * turns)
    )
    keepsight.render(still(2), video, tmp_path / "a.mp4", crf=0, **EDITS[mode])
    luma = lumas(tmp_path / "a.mp4")[1]
    assert np.array_equal(luma[:, 50:], texture(0).round()[:, 50:])
    assert (luma[70:86, 20:36].std() < 10) == (mode == "blur")


@pytest.mark.parametrize("mode", ["overlay", "blur", "stabilize"])
def test_an_odd_size_grows_by_a_pixel_and_is_not_resampled(mode, tmp_path):
    luma = texture(0)[:101, :161].round()
    keepsight.render(
        still(1), save(tmp_path / "in.mkv", [luma], "yuv420p"), tmp_path / "a.mp4", crf=0, **MODES[mode]
    )
    assert np.array_equal(lumas(tmp_path / "a.mp4")[0][:, 120:], np.pad(luma, (0, 1), "edge")[:, 120:])


@pytest.mark.parametrize("mode", MODES)
def test_images_are_rendered_too(mode, tmp_path):
    keepsight.render(still(3), [picture(n) for n in range(3)], tmp_path / "a.mkv", **MODES[mode])
    assert [number_in(image) for _, image in decoded(tmp_path / "a.mkv")] == [0, 1, 2]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_nothing_but_the_picture_and_the_sound_tracks_is_carried_over(suffix, clip, tmp_path):
    (tmp_path / "notes").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=SECRET\n")
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nSECRET\n")
    words = f"""
        ffmpeg -v error -i {clip} -i notes -i a.srt -map 0 -map 0:a -map 2 -map 0:v -map_chapters 1 -c copy
        -c:s mov_text -c:v:1 mjpeg -filter:v:1 trim=end_frame=1 -disposition:v:1 attached_pic
        -timecode 01:02:03:04 -metadata location=+48.8577+002.2950/ -metadata title=SECRET
        -metadata creation_time=2020-01-02T03:04:05Z -metadata:s handler_name=SECRET
        -bsf:v:0 h264_metadata=sei_user_data=086f3693-b7b3-4f2c-9653-21492feee5b8+SECRET in.mp4
    """
    subprocess.run(words.split(), cwd=tmp_path, check=True)
    with av.open(str(tmp_path / "in.mp4")) as container:
        assert {stream.type for stream in container.streams} == {"video", "audio", "subtitle", "data"}
        assert len(container.streams.video) == 2
        assert container.chapters()
        assert "location" in container.metadata
    keepsight.render(still(40), tmp_path / "in.mp4", output := tmp_path / f"a{suffix}", blur=True)
    assert b"SECRET" not in output.read_bytes()
    with av.open(str(output)) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio", "audio"]
        assert not container.chapters()
        tags = {tag.lower() for part in (container, *container.streams) for tag in part.metadata}
    brands = {"major_brand", "minor_version", "compatible_brands"}
    assert tags <= {*brands, "encoder", "duration", "handler_name", "vendor_id", "language"}


def test_the_overlay_draws_a_line_around_a_mask_and_none_over_it(tmp_path):
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    radius = np.hypot(columns - 290, rows - 110)  # the disc crosses the picture's edge
    mask = Mask.from_array(radius < 50)
    keepsight.render(
        [seen(0, mask.box, mask=mask)], [np.zeros((*SIZE[::-1], 3), np.uint8)], tmp_path / "a.mp4", crf=0
    )
    ((_, image),) = decoded(tmp_path / "a.mp4")
    line = np.abs(image.astype(int) - TARGET_COLORS[0]).sum(-1) < 60
    assert line[(radius >= 50) & (radius < 51.5)].mean() > 0.95
    assert not line[radius < 50].any()
    assert not line[152:158, 242:248].any()


def test_progress_is_reported_and_an_exception_in_it_leaves_nothing(clip, tmp_path):
    calls = []
    done = keepsight.render(still(3), clip, tmp_path / "a.mp4", progress=lambda *counts: calls.append(counts))
    assert (calls, done.frames) == ([(1, 3), (2, 3), (3, 3)], 3)
    threads = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        keepsight.render(
            still(3), clip, tmp_path / "b.mp4", blur=True, progress=lambda done, _: 1 / (done - 5)
        )
    assert [file.name for file in tmp_path.iterdir()] == ["a.mp4"]
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    ("option", "size", "check"),
    [
        ("", (160, 96), None),
        ("--blur pixelate --padding 0.1", (160, 96), "lost or doubtful, so covered more widely"),
        ("--follow 9:16", (54, 96), "lost, so the camera may not show it"),
        ("--stabilize --zoom 2 --id 0", (80, 48), "not seen, so it is not held still"),
    ],
)
def test_the_command_renders_a_saved_track_and_lists_the_spans_to_check(option, size, check, command):
    status, messages = command(f"clip.mp4 track.csv -o a.mp4 {option}")
    *checks, last = messages.splitlines()
    assert (status, checks) == (0, [f"check target 0, frames 8-12: {check}", REMEDY] if check else [])
    assert last.startswith("rendered 40 frames")
    assert [image.shape[1::-1] for _, image in decoded("a.mp4")] == [size] * 40


@pytest.mark.parametrize(
    "words", ["--blur clip.mp4 track.csv", "clip.mp4 --blur track.csv", "--blur fill track.csv clip.mp4"]
)
def test_the_files_and_blur_may_come_in_any_order(words, command):
    status, messages = command(f"{words} -o a.mp4")
    assert (status, "covered more widely" in messages) == (0, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("short.mp4 track.csv -o a.mp4 --blur", "does not belong"),
        ("slow.mp4 track.csv -o a.mp4 --blur", "does not belong"),
        ("clip.mp4 track.csv -o ./clip.mp4 --overwrite", "is an input"),
        ("clip.mp4 track.csv -o short.mp4", "exists"),
        ("clip.mp4 track.csv -o track.csv --overwrite", "end it with .mp4"),
        ("clip.mp4 none.csv -o a.mp4", "none.csv"),
        ("track.csv track.csv -o a.mp4", "cannot read track.csv as a video"),
        ("clip.mp4 track.csv -o a.mp4 --blur smudge", "expected one of blur, pixelate, fill"),
        ("clip.mp4 track.csv -o a.mp4 --blur --padding -1", "padding is -1"),
        ("clip.mp4 track.csv -o a.mp4 --blur --padding nan", "padding is nan"),
        ("clip.mp4 track.csv -o a.mp4 --blur --shape oval", "expected one of box, mask"),
        ("clip.mp4 track.csv -o a.mp4 --shape mask", "add --blur"),
        ("clip.mp4 track.csv -o a.mp4 --blur --id 3", "has 0"),
        ("clip.mp4 track.csv -o a.mp4 --follow 9:0", "such as 9:16"),
        ("clip.mp4 track.csv -o a.mp4 --follow 9,16", "such as 9:16"),
        ("--blur smudge clip.mp4 track.csv -o a.mp4", "got smudge, clip.mp4, track.csv"),
        ("clip.mp4 -o a.mp4", "expected a video and its track"),
        ("clip.mp4 track.csv -o a.mp4 --follow tall", "such as 9:16"),
        ("clip.mp4 track.csv -o a.mp4 --follow 1:99", "at least 16 pixels"),
        ("clip.mp4 track.csv -o a.mp4 --stabilize --zoom 0.5", "zoom is 0.5"),
        ("clip.mp4 track.csv -o a.mp4 --zoom 2", "add --follow"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(words, message, command, tmp_path):
    make_video(tmp_path / "short.mp4", 3)
    make_video(tmp_path / "slow.mp4", 40, times=[n / 15 for n in range(40)])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, messages = command(words)
    assert (status, messages.count("\n")) == (1, 1)
    assert message in messages
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        (still(1), {"blur": True, "stabilize": True}, "cannot be combined"),
        (still(1), {"blur": ""}, "expected one of"),
        (still(1), {"blur": True, "ids": []}, "ids are empty"),
        ([seen(0, STILL), seen(0, STILL, id=4)], {"stabilize": True}, "choose one of 0, 4"),
        ([lost(0, STILL)], {"follow": 1}, "no target is present"),
    ],
)
def test_what_cannot_be_rendered_is_refused(results, options, message, clip, tmp_path):
    with pytest.raises(ValueError, match=message):
        keepsight.render(results, clip, tmp_path / "a.mp4", **options)
    assert not list(tmp_path.iterdir())
