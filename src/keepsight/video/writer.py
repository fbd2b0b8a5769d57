"""Writing H.264, with a source's sound and timing."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from keepsight.features.picture import Frame
from keepsight.files import AnyPath, OutputFile, uninterrupted
from keepsight.parallel import core_count
from keepsight.video import VIDEO_SUFFIXES
from keepsight.video.canvas import Canvas
from keepsight.video.container import DECODER_THREADS, Packet
from keepsight.video.file import VideoFile
from keepsight.video.images import ImageStill
from keepsight.video.planes import COLOR_TAGS
from keepsight.video.sound import Sound, sound_tracks
from keepsight.video.source import Source

CLOCK = Fraction(1, 90_000)  # seconds
# Encoding is most of a render's time. There are no B-frames, so each packet lasts until the next one.
OVERLAY_CODING = {"preset": "ultrafast", "crf": "22", "x264-params": "bframes=0:deblock=0,0"}
# An edited video stands in for its source. At this quality, `ultrafast` needs up to twice the bytes.
EDIT_CODING = {"preset": "superfast", "crf": "18", "x264-params": "bframes=0:aq-mode=0"}


class VideoEncoder:
    """Encodes frames straight into a file. Closing it finishes a playable video of those given so far.

    An odd width or height grows by one pixel, as browsers' H.264 requires. The first frame sets the pixel
    format. Nothing of a source but its sound goes into the file: no metadata, chapters or other streams.

    Args:
        path: The file. Its suffix, one of `VIDEO_SUFFIXES`, chooses the container.
        rate: Frames a second.
        sound_from: A source whose sound to carry over, if it is a video file that has any.
        coding: FFmpeg's options for x264, which must rule out B-frames.
    """

    def __init__(
        self,
        path: Path,
        rate: float,
        sound_from: Source | None = None,
        coding: Mapping[str, str] = OVERLAY_CODING,
    ) -> None:
        self._path, self._rate, self._source, self._coding = path, rate, sound_from, coding
        self._resources = ExitStack()
        self._stream: av.VideoStream | None = None
        self._sounds: list[Sound] = []
        self._held: Packet | None = None
        self._failure: av.FFmpegError | None = None
        self._start, self._count, self._latest = 0.0, 0, -1

    def write(self, image: Frame | Canvas, time: float | None = None) -> None:
        """Add an RGB image, shown at `time` in seconds, or else at the encoder's rate.

        Raises:
            OSError: The file cannot be written, as on a full disk.
        """
        frame = (image if isinstance(image, Canvas) else Canvas(ImageStill(image))).frame
        time = self._count / self._rate if time is None else time
        if self._stream is None:
            self._start = time
            self._stream = self._open(frame)
        self._latest = max(round((time - self._start) / CLOCK), self._latest + 1)
        self._count += 1
        frame.pts, frame.time_base = self._latest, CLOCK
        self._encode(self._stream, frame)

    def close(self) -> None:
        """Finish the file. Raises an OSError if that fails, or if a write did."""
        with uninterrupted(), self._resources:
            stream, self._stream = self._stream, None
            if stream is not None:
                self._encode(stream, None)

    def _open(self, first: av.VideoFrame) -> av.VideoStream:
        kind = {".mkv": "matroska", ".mov": "mov"}.get(self._path.suffix.lower(), "mp4")
        options = {} if kind == "matroska" else {"movflags": "faststart"}
        self._container = self._resources.enter_context(
            av.open(f"file:{self._path.absolute()}", "w", kind, container_options=options)
        )
        rate = Fraction(max(self._rate, 0.001)).limit_denominator(1001)
        stream = self._container.add_stream("h264", rate, dict(self._coding))
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, first.format.name
        stream.time_base = codec.time_base = CLOCK
        codec.thread_type, codec.thread_count = "FRAME", min(core_count(), 2 * DECODER_THREADS)
        for tag in COLOR_TAGS:
            setattr(codec, tag, getattr(first, tag))
        if isinstance(self._source, VideoFile):
            self._sounds = self._resources.enter_context(
                sound_tracks(self._source, self._container, self._start)
            )
        return stream

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        if self._failure is not None:  # FFmpeg crashes if it is given a packet after its header failed
            raise self._failure
        try:
            for packet in stream.encode(frame):
                self._release(packet.pts)
                self._held = packet
            if frame is None:
                self._release(None)
        except av.FFmpegError as error:
            self._failure = error
            raise

    def _release(self, until: int | None) -> None:
        """Write the packet that was held back, to last `until` the next, and the sound that goes with it."""
        packet, self._held = self._held, None
        if packet is None:
            return
        begins = packet.pts or 0
        packet.duration = round(1 / self._rate / CLOCK) if until is None else until - begins
        ends = float((begins + packet.duration) * CLOCK)
        self._container.mux(packet)
        for sound in self._sounds:
            sound.copy_until(ends)


def video_output(path: AnyPath, overwrite: bool, inputs: Iterable[AnyPath]) -> OutputFile:
    """The file for a `VideoEncoder`, not yet claimed. Raises a ValueError if its suffix is not a video's."""
    if Path(path).suffix.lower() not in VIDEO_SUFFIXES:
        raise ValueError(f"a video cannot be named {path}; end it with {', '.join(VIDEO_SUFFIXES)}")
    return OutputFile(path, overwrite, inputs)


class VideoWriter:
    """A context manager that gives a `VideoEncoder`. The video appears at `path` only once it is whole.

    Args:
        path: The file, ending in one of `VIDEO_SUFFIXES`.
        rate: Frames a second.
        sound_from: A source whose sound to carry over. It is never replaced.
        overwrite: Whether a file that exists may be replaced.

    Raises:
        ValueError: `path` has another suffix, or writing there would lose something.
    """

    def __init__(
        self, path: AnyPath, rate: float = 30.0, *, sound_from: Source | None = None, overwrite: bool = False
    ) -> None:
        self._output = video_output(path, overwrite, () if sound_from is None else sound_from.inputs)
        self._rate, self._source = rate, sound_from
        self._resources = ExitStack()

    def __enter__(self) -> VideoEncoder:
        draft = self._resources.enter_context(self._output).draft
        return self._resources.enter_context(closing(VideoEncoder(draft, self._rate, self._source)))

    def __exit__(self, *exception: Any) -> None:
        self._resources.__exit__(*exception)
