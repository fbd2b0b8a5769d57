"""Carrying a video's sound over to a video that is made from it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from math import isclose
from typing import cast

import av
from av.container import InputContainer, OutputContainer

from keepsight.video.container import ANY_TAGS, Packet
from keepsight.video.file import VideoFile
from keepsight.video.source import log

AAC_RATE = 48_000
AAC_BITS = 96_000  # a second, for each channel
AAC_TICK = Fraction(1, AAC_RATE)  # seconds
LEAST_MP3_RATE = 16_000  # Hz; MP4 has no place for a lower one
JITTER = 0.1  # seconds by which a timestamp may step back without the clock having been reset


@contextmanager
def sound_tracks(video: VideoFile, output: OutputContainer, start: float) -> Iterator[list["Sound"]]:
    """Adds each sound track that can be carried over to `output`. Warns if there are some but none can."""
    with ExitStack() as stack:

        def opened() -> tuple[av.AudioStream, ...]:
            file: InputContainer = stack.enter_context(av.open(video.address, "r", **ANY_TAGS))
            return file.streams.audio

        streams = opened()
        usable = [
            n for n, each in enumerate(streams) if each.codec_context and each.codec_context.sample_rate
        ]
        if streams and not usable:
            log.warning(f"the sound of {video.name} cannot be decoded, so the new video is silent")
        elif streams and not isclose(video.rate, video.own_rate, rel_tol=1e-4):
            log.warning(
                f"the sound of {video.name} does not fit another frame rate, so the new video is silent"
            )
            usable = []
        # Each track reads the file for itself, so that none has to queue another's packets.
        yield [Sound(video, (streams if n == usable[0] else opened())[n], output, start) for n in usable]


class Sound:
    """The sound track `source` of `video`, from `start` seconds after its first frame.

    AAC and MP3, which browsers play, are copied where MP4 can hold them. Anything else becomes AAC.
    """

    def __init__(
        self, video: VideoFile, source: av.AudioStream, output: OutputContainer, start: float
    ) -> None:
        self._input = cast(InputContainer, source.container)
        self._video, self._output, self._start = video, output, start
        self._next: Packet | None = None
        self._latest = -1.0  # seconds
        if _can_be_copied(source):
            self._stream = output.add_stream_from_template(source)
            self._packets = self._shifted(source)
        else:
            layout = "mono" if source.codec_context.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", AAC_RATE, layout=layout)
            self._stream.codec_context.bit_rate = AAC_BITS * self._stream.codec_context.channels
            self._packets = self._encoded(source)

    def copy_until(self, seconds: float) -> None:
        """Write the sound up to that time in the output."""
        while packet := self._next or next(self._packets, None):
            time = float((packet.pts or 0) * packet.time_base)
            self._next = packet if time >= seconds else None
            if self._next:
                return
            if time > self._latest:
                self._latest, packet.stream = time, self._stream
                self._output.mux(packet)

    def _shifted(self, source: av.AudioStream) -> Iterator[Packet]:
        """Packets timed from the output's start, with a little before it to prime the decoder."""
        origin, previous = self._video.origin, None
        with suppress(av.InvalidDataError):
            for packet in self._input.demux(source):
                if not packet.size or packet.pts is None:
                    continue
                if previous is not None and (previous - packet.pts) * packet.time_base > JITTER:
                    origin = self._origin_near(packet.pos or 0, origin)
                previous = packet.pts
                packet.pts = packet.dts = packet.pts - round((origin + self._start) / packet.time_base)
                if packet.pts * packet.time_base > -0.05:
                    yield packet

    def _origin_near(self, position: int, default: float) -> float:
        """When the sound's clock is reset, it moves by as much as the picture's does there."""
        resets = self._video.clock_resets()
        return min(resets, key=lambda reset: abs(reset.position - position)).origin if resets else default

    def _encoded(self, source: av.AudioStream) -> Iterator[Packet]:
        """Joined recordings may differ in sample rate and channels, and a resampler takes only one kind."""
        self._stream.codec_context.time_base = AAC_TICK
        kind = None
        for packet in self._shifted(source):
            with suppress(av.InvalidDataError):
                for frame in source.decode(packet):
                    if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", self._stream.codec_context.layout, AAC_RATE)
                    for resampled in resampler.resample(frame):
                        # The encoder reads every timestamp by its first frame's clock.
                        resampled.pts = round((resampled.time or 0) / AAC_TICK)
                        resampled.time_base = AAC_TICK
                        yield from self._stream.encode(resampled)
        yield from self._stream.encode(None)


def _can_be_copied(source: av.AudioStream) -> bool:
    """MP4 needs AAC's header up front, and a broadcast stream has none."""
    context = source.codec_context
    if context.codec.canonical_name == "mp3":
        return context.sample_rate >= LEAST_MP3_RATE
    return context.codec.canonical_name == "aac" and bool(context.extradata)
