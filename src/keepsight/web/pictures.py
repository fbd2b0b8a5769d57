"""Frames as JPEG, by number. Video decodes only forwards, so recent frames are kept for steps back."""

import io
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, closing, nullcontext

from PIL import Image

from keepsight.features.picture import Pixels
from keepsight.video.source import Reader, Still, Video
from keepsight.web.previews import Previews

KEPT_BYTES = 150 * 2**20
MOST_KEPT = 48  # frames
QUALITY = 90
QUICK_JUMP = 12 * 1920 * 1080  # pixels that can be decoded without a wait that anyone minds
SLOW_JUMP = 24 * 1920 * 1080  # pixels from which the wait is worse than a glimpse of another frame
STAND_IN_SIDE = 640  # pixels, at most
QUIET = 0.5  # seconds after the latest picture, from which the user counts as idle


class Pictures:
    """One decoder follows the user, and a second prepares steps back, so that a jump never waits for it.

    Args:
        video: What is shown.
        is_busy: Whether other work needs the processor, so that the making of previews should wait.
        landmarks: The frames that get their previews first.
        precedence: Gives a context in which other work leaves the processor to a jump.
    """

    def __init__(
        self,
        video: Video,
        is_busy: Callable[[], bool],
        landmarks: Callable[[], Iterable[int]],
        precedence: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._video, self._precedence = video, precedence
        self._reader = Reader(video)
        self._next = 0  # the frame that the reader would decode next
        self._reading = threading.Lock()
        self._looking_behind = threading.Lock()
        self._changed = threading.Condition()
        self._kept: dict[int, Still] = {}
        self._capacity = max(4, min(MOST_KEPT, KEPT_BYTES // (video.size[0] * video.size[1] * 3 // 2)))
        self._coming = range(0)  # what the second decoder is making
        self._latest = 0
        self._is_busy, self._asked = is_busy, time.monotonic()
        self.previews = Previews(video, self._is_idle, landmarks)

    def jpeg(self, index: int, shrink: int = 1) -> bytes:
        """Frame `index`, with each side divided by `shrink`."""
        return self._shrunk_jpeg(self._picture(index), shrink)

    def preview(self, index: int) -> bytes | None:
        """A small JPEG of frame `index`, if there is one and the exact picture would be slow to decode."""
        self._video.check_index(index)
        self._asked = time.monotonic()
        pixels = self.previews.picture(index) if self._cost(index) > QUICK_JUMP else None
        return None if pixels is None else _jpeg(pixels)

    def stand_in(self, index: int) -> tuple[int, bytes] | None:
        """If frame `index` is very slow to decode: an earlier one that is quick, and a small JPEG of that."""
        self._video.check_index(index)
        if self._cost(index) <= SLOW_JUMP:
            return None
        self._asked, near = time.monotonic(), self._video.entry_before(index)
        with self._precedence():
            if self._reading.acquire(blocking=False):  # the jump then goes on from there
                try:
                    near = self._next - 1 if near < self._next <= index else near
                    picture, self._next = self._reader.read(near).picture, near + 1
                finally:
                    self._reading.release()
            else:
                picture = self._video.frame(near).picture
        shrink = -(-max(self._video.size) // STAND_IN_SIDE)
        return near, self._shrunk_jpeg(picture, shrink)

    def look_behind(self, index: int) -> None:
        """Have the frames just before `index` ready. It gives up if the user moves away."""
        self._video.check_index(index)
        with self._looking_behind:
            near = range(index - 1, max(index - self._capacity // 4, 0) - 1, -1)
            last = next((frame for frame in near if frame not in self._kept), None)
            if last is None:
                return
            first = max(last + 1 - self._capacity // 2, self._video.entry_before(last))
            self._announce(range(first, last + 1))
            try:
                with closing(self._video.frames(first, last + 1)) as frames:
                    for frame in frames:
                        if abs(self._latest - index) > self._capacity:
                            return
                        self._keep(frame.index, frame.picture)
            finally:
                self._announce(range(0))

    def close(self) -> None:
        """Release the decoders and the previews."""
        self.previews.close()
        with self._reading:
            self._reader.close()

    def _cost(self, index: int) -> int:
        """The pixels that must be decoded before those of frame `index`."""
        start = self._video.entry_before(index)
        if start <= self._next <= index and not self._reading.locked():
            start = self._next
        return 0 if index in self._kept else (index - start) * self._video.size[0] * self._video.size[1]

    def _shrunk_jpeg(self, picture: Still, shrink: int) -> bytes:
        width, height = (max(1, side // shrink) for side in self._video.size)
        return _jpeg(picture.rgb((width, height)))

    def _is_idle(self) -> bool:
        decoding = self._reading.locked() or self._looking_behind.locked()
        return time.monotonic() > self._asked + QUIET and not decoding and not self._is_busy()

    def _picture(self, index: int) -> Still:
        self._video.check_index(index)
        with self._changed:
            self._latest, self._asked = index, time.monotonic()
            self._changed.wait_for(lambda: index in self._kept or index not in self._coming)
            if index in self._kept:
                return self._kept[index]
        with self._precedence() if self._cost(index) > QUICK_JUMP else nullcontext(), self._reading:
            # The frames just before it lie on the way, and keeping them spares a second decode.
            first = max(index - self._capacity // 3, self._video.entry_before(index))
            for frame in range(max(first, self._next) if self._next <= index else first, index + 1):
                picture = self._reader.read(frame).picture
                self._keep(frame, picture)
            self._next = index + 1
        return picture

    def _keep(self, index: int, picture: Still) -> None:
        with self._changed:
            self._kept[index] = picture
            if len(self._kept) > self._capacity:
                del self._kept[max(self._kept, key=lambda frame: abs(frame - self._latest))]
            self._changed.notify_all()

    def _announce(self, coming: range) -> None:
        with self._changed:
            self._coming = coming
            self._changed.notify_all()


def _jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=QUALITY)
    return file.getvalue()
