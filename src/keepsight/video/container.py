"""Opening anything with FFmpeg, and decoding past damage."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import av
from av.container import InputContainer

from keepsight.parallel import core_count
from keepsight.video.source import MOST_PIXELS, check_size

NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
DECODER_THREADS = 4  # more would only hold more frames
if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet  # generic only in its stubs


def open_container(
    address: str, name: str, options: dict[str, str] | None = None, **arguments: Any
) -> tuple[InputContainer, av.VideoStream]:
    """The container and its main video stream. `name` is what messages call it."""
    limit = {"max_pixels": str(MOST_PIXELS + 2**21)}  # FFmpeg counts each row's padding
    try:
        container = av.open(
            address, "r", options=limit | (options or {}), metadata_errors="replace", **arguments
        )
    except av.ExitError:
        raise ValueError(f"{name} sent no video in {arguments['timeout']:g} s; is it running?") from None
    except av.FFmpegError as error:
        cure = "check its name and access" if isinstance(error, OSError) else "check that a player opens it"
        raise ValueError(f"cannot read {name} as a video ({error.strerror}); {cure}") from None
    try:
        stream = _main_stream(container, name)
        check_size((stream.codec_context.width, stream.codec_context.height), name)
    except ValueError:
        container.close()
        raise
    stream.codec_context.options = limit
    stream.thread_type = "AUTO"
    stream.thread_count = min(core_count(), DECODER_THREADS)
    return container, stream


def _main_stream(container: InputContainer, name: str) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & cover]
    if not streams or container.format.name == "tty":  # FFmpeg would animate a text file
        raise ValueError(f"{name} holds no video that can be decoded; check that a player opens it")
    return max(streams, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))


def packets_of(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    """A file's packets, up to its end or to damage that the demuxer cannot pass."""
    with suppress(av.InvalidDataError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def decode(stream: av.VideoStream, packet: Packet | None) -> list[av.VideoFrame]:
    """The frames that `packet` completes, and none if it is damaged. None drains the decoder."""
    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        return []


def frame_rate(stream: av.VideoStream) -> float:
    """A bare stream, which has no timestamps, has only a made-up average."""
    timeless = stream.container.format.flags & NO_TIMESTAMPS
    return float((None if timeless else stream.average_rate) or stream.guessed_rate or 30)
