"""Carrying a video's sound over to its overlay."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer

from keepsight.video.container import Packet
from keepsight.video.file import VideoFile
from keepsight.video.source import log

BROWSER_CODECS = ("aac", "mp3")  # copied as they are; any other becomes AAC
AAC_RATE = 48_000


class Sound:
    """The first sound track of `video`, if it has one, from `start` seconds after its first frame."""

    def __init__(self, video: VideoFile, output: OutputContainer, start: float) -> None:
        self._input = av.open(video.address, metadata_errors="replace")
        self._output, self._start = output, video.origin + start
        self._packets: Iterator[Packet] = iter(())
        self._next: Packet | None = None
        self._latest = -1.0  # seconds
        source = next((stream for stream in self._input.streams.audio if stream.codec_context), None)
        if source is None:
            if self._input.streams.audio:
                log.warning(f"the sound of {video.name} cannot be decoded, so the overlay is silent")
            return
        # MP4 needs AAC's header up front, and a broadcast stream has none.
        if source.codec.canonical_name in BROWSER_CODECS and (
            source.codec_context.extradata or source.codec.canonical_name == "mp3"
        ):
            self._stream = output.add_stream_from_template(source)
            self._packets = self._shifted(source)
        else:
            self._stream = output.add_stream(
                "aac", AAC_RATE, layout="mono" if source.channels == 1 else "stereo"
            )
            self._packets = self._encoded(source)

    def copy_until(self, seconds: float) -> None:
        while packet := self._next or next(self._packets, None):
            time = float((packet.pts or 0) * packet.time_base)
            self._next = packet if time >= seconds else None
            if self._next:
                return
            if time > self._latest:
                self._latest, packet.stream = time, self._stream
                self._output.mux(packet)

    def close(self) -> None:
        self._input.close()

    def _shifted(self, source: av.AudioStream) -> Iterator[Packet]:
        """Packets timed from the overlay's start, with a little before it to prime the decoder."""
        with suppress(av.InvalidDataError):
            for packet in self._input.demux(source):
                if packet.size and packet.pts is not None:
                    packet.pts = packet.dts = packet.pts - round(self._start / packet.time_base)
                    if packet.pts * packet.time_base > -0.05:
                        yield packet

    def _encoded(self, source: av.AudioStream) -> Iterator[Packet]:
        self._stream.codec_context.time_base = Fraction(1, AAC_RATE)
        for packet in self._shifted(source):
            with suppress(av.InvalidDataError):
                for frame in source.decode(packet):
                    yield from self._stream.encode(frame)
        yield from self._stream.encode(None)
