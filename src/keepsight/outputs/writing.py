"""Writing one stream of tracked frames to several outputs, and what becomes of them if it ends early."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import chain, combinations
from typing import NamedTuple, Self

from keepsight.files import AnyPath, Output, OutputFile, Terminated, uninterrupted
from keepsight.formats.text import Write
from keepsight.outputs.datasets.writer import Samples
from keepsight.outputs.kinds import Format
from keepsight.video.source import Source, Video
from keepsight.video.tracked import TrackedFrame


class Destination(NamedTuple):
    """One output: its format, and where it goes."""

    format: Format
    path: AnyPath | None  # None: standard output


@dataclass
class Written:
    """What was written."""

    frames: int = 0
    left_out: int = 0  # frames that a data set leaves out, because a target was lost on them
    places: list[str] = field(default_factory=list)  # the names that hold results
    validation: int = 0  # frames of a data set, made from saved tracks, that are for validation


@dataclass
class _Channel:
    """One destination on its way. Closing `writer` finishes the file, and closing `claim` publishes it."""

    format: Format
    output: Output | None
    claim: ExitStack = field(default_factory=ExitStack)
    writer: ExitStack = field(default_factory=ExitStack)
    write: Write | None = None  # None before the writer starts, and after it fails
    in_place: bool = False


class Outputs:
    """A context manager that claims every destination at once. Each gets its name when the block succeeds.

    Args:
        destinations: What to write, and where.
        source: Where the frames come from. Its files are never written over.
        overwrite: Whether outputs that exist may be replaced.
        inputs: Other files that must not be written over.
        keep_unfinished: Whether to keep the frames so far if the run ends early. Formats that stream are then
            written in place; for the others, see `_keep`. Otherwise an output is whole or is not made.
        masks: Whether the present results will have masks.

    Raises:
        ValueError: A destination cannot be written without losing something, or it needs masks.
    """

    def __init__(
        self,
        destinations: Sequence[Destination],
        source: Source,
        overwrite: bool = False,
        inputs: Iterable[AnyPath] = (),
        *,
        keep_unfinished: bool = False,
        masks: bool = False,
    ) -> None:
        for kind, _ in destinations:
            kind.check("the track", masks)
        self.written = Written()
        self._source, self._keep_unfinished, self._masks = source, keep_unfinished, masks
        protected = [*source.inputs, *inputs]
        self._channels = [
            _Channel(kind, None if path is None else kind.output(path, overwrite, protected))
            for kind, path in destinations
        ]
        self.outputs = [channel.output for channel in self._channels if channel.output]
        for one, other in combinations(self.outputs, 2):
            if str(one.path).casefold() == str(other.path).casefold():
                raise ValueError(f"{other.name} is named for two outputs; give each its own name")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for channel in self._channels:
                stack.enter_context(channel.claim)
                stack.enter_context(channel.writer)
                if channel.output:
                    channel.claim.enter_context(channel.output)
            self._open = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: object) -> None:
        self._open.__exit__(kind, error, error.__traceback__ if error else None)
        if error is None:
            self.written.places = [_name(channel) for channel in self._channels]

    def write(
        self, frames: Iterable[TrackedFrame], after_each: Callable[[TrackedFrame], object] = id
    ) -> None:
        """Write all the frames and finish the drafts. No output is touched before the first frame comes."""
        rest = iter(frames)
        first = next(rest)
        self._masks |= any(result.mask for result in first.results)
        try:
            for channel in self._channels:
                self._start(channel)
            for frame in chain([first], rest):
                for channel in self._channels:
                    self._write(channel, frame)
                self.written.frames += 1
                after_each(frame)
            for channel in self._channels:
                self._finish(channel)
        except BaseException as cause:
            if self._keep_unfinished and self.written.frames:
                for channel in self._channels:
                    with suppress(OSError, ValueError):  # the first error is the one to report
                        self._keep(channel, cause)
            raise

    def _start(self, channel: _Channel) -> None:
        output = channel.output
        path = output.draft if output else None
        channel.in_place = output is None or (isinstance(output, OutputFile) and output.is_device)
        if isinstance(output, OutputFile) and channel.format.streams and self._keep_unfinished:
            path, channel.in_place = output.stream(), True
        writer = (self._masks and channel.format.mask_writer) or channel.format.writer
        try:
            channel.write = channel.writer.enter_context(writer(path, self._source))
        except OSError as error:
            raise _named(error, channel) from None

    def _write(self, channel: _Channel, frame: TrackedFrame) -> None:
        assert channel.write is not None
        try:
            channel.write(frame)
        except Exception as error:
            channel.write = None
            if channel.in_place and channel.format.streams and self.written.frames:
                self.written.places.append(_name(channel))
            raise _named(error, channel) from None

    def _finish(self, channel: _Channel) -> None:
        try:
            write, channel.write = channel.write, None
            with nullcontext() if channel.in_place else uninterrupted():  # a pipe may block for ever
                channel.writer.close()
                channel.write = write
        except OSError as error:
            raise _named(error, channel) from None
        if isinstance(write, Samples):
            self.written.left_out = write.left_out

    def _keep(self, channel: _Channel, cause: BaseException) -> None:
        """Finish a shorter output, and give it a name that loses nothing and misleads nobody.

        Ctrl-C is the normal end of a camera's run. Otherwise a shorter output never replaces an earlier one,
        and is named NAME.partial.SUFFIX unless the user stopped it or its source has no end.
        """
        if channel.write is None:
            return
        self._finish(channel)
        output, name = channel.output, _name(channel)
        by_user = isinstance(cause, KeyboardInterrupt) and not isinstance(cause, Terminated)
        endless = not isinstance(self._source, Video)
        if output and not channel.in_place:
            if (by_user and endless) or ((by_user or endless) and not output.exists()):
                output.publish()
            else:
                name = str(output.keep_beside("partial"))
        self.written.places.append(name)


def _name(channel: _Channel) -> str:
    return channel.output.name if channel.output else "standard output"


def _named(error: Exception, channel: _Channel) -> Exception:
    """With several outputs, only this place knows which one the system refused."""
    if isinstance(error, OSError) and error.errno:
        return OSError(error.errno, error.strerror, _name(channel))
    return error
