"""Writing H.264 that plays in a browser, with a source's sound and timing."""

from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from keepsight.features.picture import Frame
from keepsight.files import AnyPath, check_output
from keepsight.parallel import core_count
from keepsight.video import VIDEO_SUFFIXES
from keepsight.video.canvas import Canvas
from keepsight.video.container import DECODER_THREADS, Packet
from keepsight.video.file import VideoFile
from keepsight.video.images import ImageStill
from keepsight.video.sound import Sound
from keepsight.video.source import Source

CLOCK = Fraction(1, 90_000)  # seconds
# Encoding is most of a render's time. There are no B-frames, so each packet lasts until the next one.
ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "22", "x264-params": "bframes=0:deblock=0,0"}


class VideoWriter:
    """A context manager. If the block is interrupted, the frames written so far stay playable.

    An odd width or height grows by one pixel, as browsers' H.264 requires.
    """

    def __init__(
        self, path: AnyPath, rate: float = 30.0, *, sound_from: Source | None = None, overwrite: bool = False
    ) -> None:
        if Path(path).suffix.lower() not in VIDEO_SUFFIXES:
            raise ValueError(f"a video cannot be named {path}; end it with {', '.join(VIDEO_SUFFIXES)}")
        self._path = check_output(path, overwrite, () if sound_from is None else sound_from.inputs)
        self._rate, self._source = rate, sound_from
        self._resources = ExitStack()
        self._stream: av.VideoStream | None = None
        self._sound: Sound | None = None
        self._held: Packet | None = None
        self._start, self._count, self._latest = 0.0, 0, -1

    def write(self, image: Frame | Canvas, time: float | None = None) -> None:
        """An RGB image, shown at `time` in seconds, or else at the writer's rate."""
        frame = (image if isinstance(image, Canvas) else Canvas(ImageStill(image))).frame
        time = self._count / self._rate if time is None else time
        if self._stream is None:
            self._start = time
            self._stream = self._open(frame)
        self._latest = max(round((time - self._start) / CLOCK), self._latest + 1)
        self._count += 1
        frame.pts, frame.time_base = self._latest, CLOCK
        self._encode(self._stream, frame)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            if self._stream is not None:
                self._encode(self._stream, None)

    def _open(self, first: av.VideoFrame) -> av.VideoStream:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        kind = {".mkv": "matroska", ".mov": "mov"}.get(self._path.suffix.lower(), "mp4")
        options = {} if kind == "matroska" else {"movflags": "faststart"}
        self._container = self._resources.enter_context(
            av.open(f"file:{self._path.absolute()}", "w", kind, container_options=options)
        )
        stream = self._container.add_stream(
            "h264", Fraction(self._rate).limit_denominator(1001), ENCODER_OPTIONS
        )
        stream.width, stream.height, stream.pix_fmt = first.width, first.height, "yuv420p"
        stream.time_base = stream.codec_context.time_base = CLOCK
        stream.thread_type, stream.thread_count = "FRAME", min(core_count(), 2 * DECODER_THREADS)
        for tag in "colorspace", "color_range", "color_primaries", "color_trc":
            setattr(stream.codec_context, tag, getattr(first, tag))
        if isinstance(self._source, VideoFile):
            sound = Sound(self._source, self._container, self._start)
            self._sound = self._resources.enter_context(closing(sound))
        return stream

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        for packet in stream.encode(frame):
            self._release(packet.pts)
            self._held = packet
        if frame is None:
            self._release(None)

    def _release(self, until: int | None) -> None:
        """Write the packet that was held back, to last `until` the next, and the sound that goes with it."""
        packet, self._held = self._held, None
        if packet is None:
            return
        begins = packet.pts or 0
        packet.duration = round(1 / self._rate / CLOCK) if until is None else until - begins
        ends = float((begins + packet.duration) * CLOCK)
        self._container.mux(packet)
        if self._sound is not None:
            self._sound.copy_until(ends)
