"""A small copy of the video with frequent I-frames, from which any frame can be shown at once.

A frame far after its I-frame needs all the reference frames between them, and no decoder can skip those.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import islice

import av

from keepsight.features.picture import Pixels
from keepsight.spool import Spool
from keepsight.video.source import Video
from keepsight.web.errors import explained, log

WORTH_MAKING = 64 * 1920 * 1080  # pixels that the video's longest jump decodes
LONGEST_SIDE = 640
RUN = 20  # frames from one I-frame of the copy to the next
MOST_BYTES = 2**30  # in a nameless temporary file; later frames get no preview
ENCODING = {"preset": "ultrafast", "crf": "28"}
PAUSE = 0.1  # seconds between looks at whether the server is idle


class Previews:
    """Makes the copy on a thread of its own, from the first frame on, and only while `is_idle()`."""

    def __init__(self, video: Video, is_idle: Callable[[], bool]) -> None:
        self.made = 0  # frames
        self.wanted = 0  # frames; 0 if jumps are quick without previews
        self._video, self._is_idle = video, is_idle
        shrink = max(1.0, max(video.size) / LONGEST_SIDE)
        width, height = (2 * max(1, round(side / shrink / 2)) for side in video.size)
        self._size = width, height
        self._runs = Spool[list[bytes]]()  # each run's packets, by its number
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="keepsight-previews", daemon=True)
        self._thread.start()

    def picture(self, index: int) -> Pixels | None:
        """Frame `index` as (height, width, 3) RGB, or None if the copy does not hold it."""
        if index >= self.made:
            return None
        with self._lock:
            packets = next(self._runs.items(index // RUN))
        decoder = av.CodecContext.create("h264", "r")
        decoder.thread_count = 1
        needed = [*map(av.Packet, packets[: index % RUN + 1]), None]  # the copy has no B-frames
        frames = [frame for packet in needed for frame in decoder.decode(packet)]
        pixels: Pixels = frames[-1].reformat(format="rgb24", threads=1).to_ndarray().astype("u1", copy=False)
        return pixels

    def close(self) -> None:
        """End the thread, and discard the copy."""
        self._closed.set()
        self._thread.join()
        with self._lock:
            self.made = 0
            self._runs.close()

    def _work(self) -> None:
        try:
            if self._wait_until_idle() and self._longest_jump() > WORTH_MAKING:
                self.wanted = len(self._video)
                self._make()
        except Exception as error:  # such as a full disk; the exact pictures are still there
            log.warning("jumps may be slow, because the previews could not be made. %s", explained(error))
        self.wanted = self.made

    def _make(self) -> None:
        size, frames = 0, self._small_frames()
        while size < MOST_BYTES and (run := list(islice(frames, RUN))):
            encoder = av.CodecContext.create("libx264", "w")
            encoder.width, encoder.height = self._size
            encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 30), 1
            encoder.options = dict(ENCODING)
            packets = [bytes(packet) for frame in [*run, None] for packet in encoder.encode(frame)]
            with self._lock:
                self._runs.append(self.made // RUN, packets)
            self.made, size = self.made + len(run), size + sum(map(len, packets))

    def _small_frames(self) -> Iterator[av.VideoFrame]:
        with closing(self._video.frames()) as frames:
            for frame in frames:
                if not self._wait_until_idle():
                    return
                small = av.VideoFrame.from_ndarray(frame.picture.rgb(self._size), "rgb24")
                small.pts = frame.index % RUN
                yield small.reformat(format="yuv420p", threads=1)

    def _wait_until_idle(self) -> bool:
        """False once it is closed."""
        while not self._is_idle() and not self._closed.wait(PAUSE):
            pass
        return not self._closed.is_set()

    def _longest_jump(self) -> int:
        longest, stop = 0, len(self._video)
        while stop > 0:
            first = self._video.entry_before(stop - 1)
            longest, stop = max(longest, stop - first), first
        return longest * self._video.size[0] * self._video.size[1]
