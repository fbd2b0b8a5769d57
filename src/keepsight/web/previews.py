"""A small copy of the video with frequent I-frames, from which any frame can be shown at once.

A frame far after its I-frame needs all the reference frames between them, and no decoder can skip those.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fractions import Fraction

import av

from keepsight.features.picture import Pixels
from keepsight.spool import Spool
from keepsight.video.source import Reader, Video
from keepsight.web.errors import explained, log

WORTH_MAKING = 64 * 1920 * 1080  # pixels that the video's longest jump decodes
LONGEST_SIDE = 640
RUN = 20  # frames from one I-frame of the copy to the next
MOST_BYTES = 2**30  # in a nameless temporary file; further frames get no preview
ENCODING = {"preset": "ultrafast", "crf": "28"}
PAUSE = 0.1  # seconds between looks at whether the server is idle


class Previews:
    """Makes the copy on a thread of its own, a run of frames at a time.

    Args:
        video: What is copied.
        is_idle: It works only while this is true.
        landmarks: The frames that the user is likely to jump to. They come first, and then all the others.
    """

    def __init__(
        self, video: Video, is_idle: Callable[[], bool], landmarks: Callable[[], Iterable[int]] = tuple
    ) -> None:
        self.made = 0  # frames
        self.wanted = 0  # frames; 0 if jumps are quick without previews
        self._video, self._is_idle, self._landmarks = video, is_idle, landmarks
        shrink = max(1.0, max(video.size) / LONGEST_SIDE)
        width, height = (2 * max(1, round(side / shrink / 2)) for side in video.size)
        self._size = width, height
        self._packets = Spool[list[bytes]]()  # by the run's number
        self._finished: set[int] = set()  # the runs' numbers
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="keepsight-previews", daemon=True)
        self._thread.start()

    def picture(self, index: int) -> Pixels | None:
        """Frame `index` as (height, width, 3) RGB, or None if the copy does not hold it."""
        with self._lock:
            if index // RUN not in self._finished:
                return None
            packets = next(self._packets.items(index // RUN))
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
            self._finished.clear()
            self._packets.close()

    def _work(self) -> None:
        try:
            if self._wait_until_idle() and self._longest_jump() > WORTH_MAKING:
                self.wanted = len(self._video)
                self._make()
        except Exception as error:  # such as a full disk; the exact pictures are still there
            log.warning("jumps may be slow, because the previews could not be made. %s", explained(error))
        self.wanted = self.made

    def _make(self) -> None:
        size = 0
        with closing(Reader(self._video)) as reader:
            for run in self._runs_to_make():
                packets = self._encoded(reader, range(run * RUN, min((run + 1) * RUN, self.wanted)))
                if self._closed.is_set():
                    return
                with self._lock:
                    self._packets.append(run, packets)
                    self._finished.add(run)
                self.made, size = self.made + len(packets), size + sum(map(len, packets))
                if size >= MOST_BYTES:
                    return

    def _runs_to_make(self) -> Iterator[int]:
        for run in range(-(-self.wanted // RUN)):
            while run not in self._finished:
                yield min({frame // RUN for frame in self._landmarks()} - self._finished, default=run)

    def _encoded(self, reader: Reader, frames: range) -> list[bytes]:
        """One packet for each frame."""
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height = self._size
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 30), 1
        encoder.options = dict(ENCODING)
        packets = []
        for index in frames:
            if not self._wait_until_idle():
                return []
            small = av.VideoFrame.from_ndarray(reader.read(index).picture.rgb(self._size), "rgb24")
            small.pts = index - frames.start
            packets += encoder.encode(small.reformat(format="yuv420p", threads=1))
        return [bytes(packet) for packet in packets + encoder.encode(None)]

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
