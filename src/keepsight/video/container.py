"""Opening anything with FFmpeg, and decoding past damage."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import av
from av.container import InputContainer

from keepsight.parallel import core_count
from keepsight.video import forks
from keepsight.video.source import MOST_PIXELS, check_size

NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
DECODER_THREADS = 4  # more would only hold more frames
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet  # generic only in its stubs


class Input:
    """An open file, device or connection, and its main video stream.

    Args:
        address: What FFmpeg opens.
        name: What messages call it.
        options: FFmpeg's options for the protocol and the demuxer.
        arguments: For `av.open`.

    Raises:
        ValueError: It cannot be opened, holds no video, or has frames that are too large.
    """

    def __init__(
        self, address: str, name: str, options: dict[str, str] | None = None, **arguments: Any
    ) -> None:
        limit = {"max_pixels": str(MOST_PIXELS + 2**21)}  # FFmpeg counts each row's padding
        try:
            self.container: InputContainer = av.open(
                address, "r", options=limit | (options or {}), **ANY_TAGS, **arguments
            )
        except av.ExitError:
            raise ValueError(f"{name} sent no video in {arguments['timeout']:g} s; is it running?") from None
        except av.FFmpegError as error:
            cure = "its name and access" if isinstance(error, OSError) else "that a player opens it"
            raise ValueError(f"cannot read {name} as a video ({error.strerror}); check {cure}") from None
        try:
            self.stream = stream = self._main_stream(name)
            check_size((stream.codec_context.width, stream.codec_context.height), name)
        except ValueError:
            self.container.close()
            raise
        codec = stream.codec_context
        codec.options = {**limit}
        codec.thread_type = "AUTO"
        codec.thread_count = min(core_count(), DECODER_THREADS)
        self._address, self._name, self._process = address, name, os.getpid()
        forks.watch(self)

    @property
    def is_avi(self) -> bool:
        """AVI stores no timestamps: it has a chunk for each tick of its clock, and some are empty."""
        return self.container.format.name == "avi"

    @property
    def rate(self) -> float:
        """Frames a second. A bare stream's average is made up, and an AVI's counts the empty chunks."""
        no_average = self.container.format.flags & NO_TIMESTAMPS or self.is_avi
        return float((None if no_average else self.stream.average_rate) or self.stream.guessed_rate or 30)

    @property
    def is_inherited(self) -> bool:
        """Whether it belongs to the process from which this one was forked."""
        return self._process != os.getpid()

    def opener(self) -> Callable[[], "Input"]:
        """A function that opens the same file again, to decode it.

        FFmpeg decodes a frame or more to learn what a file holds. MP4 and Matroska time their own packets,
        so with these codecs only the reordering depth comes from that, and it is known by now.
        """
        codec, kinds = self.stream.codec_context, self.container.format.name.split(",")
        if codec.name in ("h264", "hevc") and {"mp4", "matroska"} & set(kinds):
            return partial(_without_probing, self._address, self._name, codec.reorder_depth)
        return partial(Input, self._address, self._name)

    def packets(self) -> Iterator[Packet]:
        """A file's packets, up to its end or to damage that the demuxer cannot pass."""
        with suppress(av.InvalidDataError):
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)

    def decode(self, packet: Packet | None) -> list[av.VideoFrame]:
        """The frames that `packet` completes, and none if it is damaged. None drains the decoder."""
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            return []

    def close(self) -> None:
        """Close the container, unless it belongs to a parent process."""
        if not self.is_inherited:
            self.container.close()

    def after_fork(self) -> None:
        """Leak it. To free it would wait for threads that a child lacks, or end the parent's stream."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def _main_stream(self, name: str) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self.container.streams.video if s.codec_context and not s.disposition & cover]
        if not streams or self.container.format.name == "tty":  # FFmpeg would animate a text file
            raise ValueError(f"{name} holds no video that can be decoded; check that a player opens it")
        return max(streams, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))


def _without_probing(address: str, name: str, reorder_depth: int) -> Input:
    file = Input(address, name, {"skip_frame": "all"})
    file.stream.codec_context.reorder_depth = reorder_depth
    return file
