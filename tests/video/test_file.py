import logging
import random
from fractions import Fraction

import av
import numpy as np
import pytest
from footage import ColorTracker, decoded, make_video, number_in, red_box

import keepsight
from keepsight.video import open_video
from keepsight.video.source import Reader

OPEN_GOP = {"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
KINDS = {
    "b-frames.mp4": {},
    "b-frames.mkv": {},
    "b-frames.ts": {},
    "b-frames.avi": {},
    "b-frames.flv": {},
    "raw.h264": {},
    "open-gop.mp4": {"options": OPEN_GOP},
    "intra-refresh.mp4": {"options": {"x264-params": "keyint=12:intra-refresh=1:bframes=0:ref=1"}},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "interlaced.ts": {"options": {"x264-params": "keyint=12:interlaced=1"}},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=0:pools=none"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2", "g": "12"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2", "g": "12"}},
    "vp8.webm": {"codec": "libvpx", "options": {"g": "12", "deadline": "realtime"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "deadline": "realtime"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj422p"},
    "rgb.mov": {"codec": "png", "pixel_format": "rgb24"},
}


@pytest.fixture(autouse=True, params=[1, 4], ids=["one core", "four cores"])
def cores(request, monkeypatch):
    """A decoder with threads holds frames back, and reports damage late."""
    monkeypatch.setattr("keepsight.video.container.core_count", lambda: request.param)


@pytest.mark.parametrize("name", KINDS)
def test_any_order_of_reading_gives_the_pictures_of_a_plain_decode(name, tmp_path, caplog):
    path = make_video(tmp_path / name, 40, **KINDS[name])
    expected = [image for _, image in decoded(path)]
    video = open_video(path)
    reader = Reader(video)
    for index in random.Random(0).sample(range(40), 40):
        assert np.array_equal(reader.read(index).picture.rgb(), expected[index]), index
    assert len(video) == 40
    assert [number_in(frame.picture.rgb()) for frame in video.frames()] == list(range(40))
    assert [number_in(frame.picture.rgb()) for frame in video.frames_backwards(3, 38)] == list(
        range(37, 2, -1)
    )
    assert [frame.time for frame in video.frames()] == pytest.approx(np.arange(40) / 30, abs=1e-3)
    assert not caplog.records


def test_a_changing_frame_rate_keeps_true_times_and_boxes_do_not_lag(tmp_path):
    times = [n / 30 for n in range(60)] + [2 + n / 10 for n in range(40)]
    path = make_video(tmp_path / "varying.mp4", 100, times=times)
    results = list(keepsight.track(path, red_box(50), at=50, tracker=ColorTracker))
    assert [result.frame for result in results] == list(range(100))
    assert [result.time for result in results] == pytest.approx(times, abs=1e-6)
    errors = np.array([np.subtract(r.box.center, red_box(r.frame).center) for r in results])
    assert np.abs(errors).max() <= 0.5
    by_time = keepsight.track(path, red_box(70), at="3.05s", start="0:02", end="4s", tracker=ColorTracker)
    assert [(r.frame, r.keyframe) for r in by_time] == [(n, n == 70) for n in range(60, 81)]


def remuxed(original, path, change, time_base=None, **options):
    """`change(ordinal, packet)` gives each packet to write, or None."""
    with av.open(str(original)) as old, av.open(str(path), "w", container_options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.time_base = time_base or old.streams.video[0].time_base
        for ordinal, packet in enumerate(packet for packet in old.demux(video=0) if packet.size):
            if changed := change(ordinal, packet):
                changed.stream = stream
                new.mux(changed)
    return path


def numbers(frames):
    return [number_in(frame.picture.rgb()) for frame in frames]


def test_a_clip_trimmed_by_an_edit_list_starts_where_a_player_starts(tmp_path):
    def trim(_, packet):
        packet.pts, packet.dts = (
            stamp - round(5 / 30 / packet.time_base) for stamp in (packet.pts, packet.dts)
        )
        return packet

    video = open_video(remuxed(make_video(tmp_path / "whole.mp4"), tmp_path / "trimmed.mp4", trim))
    assert numbers(video.frames()) == list(range(5, 30))
    assert numbers(video.frames(2, 4)) == [7, 8]
    assert video.time_of(0) == 0


def test_timestamps_in_file_order_do_not_shuffle_the_frames(tmp_path):
    def flatten(ordinal, packet):
        packet.pts = packet.dts = round(ordinal / 30 / packet.time_base)
        return packet

    video = open_video(remuxed(make_video(tmp_path / "good.mp4"), tmp_path / "flat.mp4", flatten))
    assert numbers(video.frames()) == list(range(30))
    assert numbers([video.frame(17)]) == [17]
    assert video.time_of(17) == pytest.approx(17 / 30)


@pytest.mark.parametrize("kind", [{"options": OPEN_GOP}, KINDS["hevc.mp4"]], ids=["H.264", "HEVC"])
@pytest.mark.parametrize("early", [0, 5], ids=["at zero", "before zero"])
def test_a_copy_cut_at_an_open_gop_keeps_its_times(kind, early, tmp_path, caplog):
    """As `ffmpeg -ss 0.4 -i whole.mp4 -c copy cut.mkv` makes it. Frames before zero have no time."""
    begun = []

    def cut(ordinal, packet):
        begun.extend([True] if ordinal and packet.is_keyframe else [])
        shift = round((12 + early) / 30 / packet.time_base)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packet if begun else None

    whole = make_video(tmp_path / "whole.mp4", 90, **kind)
    path = remuxed(whole, tmp_path / "cut.mkv", cut, avoid_negative_ts="disabled")
    with av.open(str(path)) as container:
        assert None in [packet.pts for packet in container.demux(video=0) if packet.size]
    frames = list(open_video(path).frames())
    assert numbers(frames) == list(range(12, 90))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(78) / 30, abs=2e-3)
    assert numbers([open_video(path).frame(40)]) == [52]
    assert not caplog.records


@pytest.mark.parametrize("slow_end", [False, True])
def test_a_whole_avi_with_empty_chunks_is_not_called_cut_short(slow_end, tmp_path, caplog):
    """`ffmpeg -i a.mp4 -c copy a.avi` doubles the clock's rate, and leaves every other chunk empty."""
    times = [n / 30 for n in range(80)] + ([2.8, 3.0, 3.2] if slow_end else [])

    def in_file_order(ordinal, packet):
        packet.pts = packet.dts = round(times[ordinal] / packet.time_base)
        packet.duration = round((0.2 if ordinal >= 80 else 1 / 30) / packet.time_base)
        return packet

    whole = make_video(tmp_path / "whole.ts", len(times))
    video = open_video(remuxed(whole, tmp_path / "copy.avi", in_file_order, time_base=Fraction(1, 60)))
    assert numbers(video.frames()) == list(range(len(times)))
    assert [frame.time for frame in video.frames()] == pytest.approx(times)
    assert (video.rate, video.problems, caplog.records) == (30, [], [])


def test_a_given_frame_rate_replaces_the_files_times(tmp_path):
    path = make_video(tmp_path / "slow-motion.mp4")
    results = list(keepsight.track(path, red_box(12), at="0.05s", fps=240, tracker=ColorTracker))
    assert [(r.time, r.keyframe) for r in results] == [(n / 240, n == 12) for n in range(30)]
    with pytest.raises(ValueError, match=r"fps is 240, but .* is already open at 30"):
        keepsight.track(open_video(path), red_box(0), fps=240, tracker=ColorTracker)


def test_joined_recordings_and_one_that_begins_between_keyframes(tmp_path):
    whole = make_video(tmp_path / "whole.ts")
    (tmp_path / "twice.ts").write_bytes(2 * whole.read_bytes())
    twice = open_video(tmp_path / "twice.ts")
    assert numbers(twice.frames()) == 2 * list(range(30))
    assert numbers([twice.frame(47)]) == [17]
    assert twice.time_of(47) == pytest.approx(47 / 30)
    late = remuxed(whole, tmp_path / "late.ts", lambda ordinal, packet: packet if ordinal > 4 else None)
    assert numbers(open_video(late).frames()) == list(range(12, 30))


def test_a_damaged_packet_is_named_and_the_other_frames_keep_their_numbers(tmp_path, caplog):
    path = make_video(tmp_path / "damaged.mp4", 40)
    with av.open(str(path)) as container:
        packet = next(p for p in container.demux(video=0) if round(p.pts * p.time_base * 30) == 15)
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(b"\xff" * packet.size)
    results = list(keepsight.track(path, red_box(0), tracker=ColorTracker))
    assert [result.frame for result in results] == list(range(40))
    assert [result.frame for result in results if not result.present] == [15]
    assert all(abs(result.box.x - red_box(result.frame).x) <= 1 for result in results[16:])
    assert [record.getMessage() for record in caplog.records] == [
        f"frame 15 of {path} is damaged; carrying on"
    ]
    assert numbers([open_video(path).frame(15)]) == [14]


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_truncated_file_gives_its_frames_and_says_where_it_ends(name, tmp_path, caplog):
    options = {"movflags": "faststart"} if name == "cut.mp4" else {}
    path = make_video(tmp_path / name, 120, container_options=options)
    with av.open(str(path)) as container:
        middle = list(container.demux(video=0))[60]
    path.write_bytes(path.read_bytes()[: middle.pos + middle.size // 2])
    with caplog.at_level(logging.WARNING):
        results = list(keepsight.track(path, red_box(0), tracker=ColorTracker))
    assert 60 <= len(results) <= 61
    assert all(abs(r.box.x - red_box(r.frame).x) <= 1 for r in results[:60])
    assert f"ends after frame {len(results) - 1}" in caplog.text
    video = open_video(path)
    assert (len(video), len(video.problems)) == (len(results), 1)
    assert "cut short" in video.problems[0]


def test_a_wrong_count_in_the_header_and_a_data_stream_change_nothing(tmp_path):
    path = make_video(tmp_path / "miscounted.avi", codec="mpeg4")
    content = bytearray(path.read_bytes())
    length = content.index(b"strh") + 40
    content[length : length + 4] = (12).to_bytes(4, "little")
    path.write_bytes(content)
    assert open_video(path).expected_count == 12
    assert numbers(open_video(path).frames()) == list(range(30))

    def add_timecode(_, stream):
        stream.metadata["timecode"] = "01:00:00:00"

    path = make_video(tmp_path / "camera.mov", prepare=add_timecode, sound="aac")
    with av.open(str(path)) as container:
        assert container.streams.data
    assert numbers(open_video(path).frames()) == list(range(30))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.mp4", None, "there is no video at"),
        ("empty.mp4", b"", "cannot read .* as a video"),
        ("words.mp4", b"not a video" * 99, "cannot read .* as a video"),
        ("notes.txt", b"not a video\n" * 999, "holds no video"),
        ("huge.y4m", b"YUV4MPEG2 W15000 H15000 F30:1 C420\nFRAME\n", "15000 x 15000; the limit"),
    ],
)
def test_what_is_no_video_is_refused_by_name(name, content, message, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message) as refusal:
        open_video(tmp_path / name)
    assert name in str(refusal.value)
