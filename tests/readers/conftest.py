"""Clips as cameras store them, tracked once. Each test finds the target in what its tool shows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from footage import RED, ColorTracker, blue_box, make_video, picture, red_box
from outlined import outlined_results

import keepsight
from keepsight import Keyframe
from keepsight.outputs.exports import export_dataset

COUNT, LOST = 20, range(8, 13)


def phone(degrees, mirrored):
    return {
        "draw": lambda n: np.rot90(picture(n, hidden=LOST)[:, :: -1 if mirrored else 1], -degrees // 90),
        "prepare": lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored),
    }


CLIPS = {
    "plain.mp4": {"hidden": LOST},
    "rounded-times.mkv": {"hidden": LOST},
    "variable-rate.mp4": {
        "hidden": LOST,
        "times": [n / 30 for n in range(10)] + [n / 10 for n in range(4, 14)],
    },
    "turned-90.mp4": phone(90, False),
    "turned-180.mp4": phone(180, False),
    "mirrored.mp4": phone(0, True),
    "turned-90-mirrored.mp4": phone(90, True),
    "turned-270-mirrored.mp4": phone(270, True),
}


@dataclass
class Tracked:
    video: Path
    results: list
    label = "red <é> & co"  # the other target, "blue", comes first by name and second by id
    visible = tuple(n for n in range(COUNT) if n not in LOST)

    def export(self, format, name):
        keepsight.export(self.results, self.video, self.video.parent / name, format, overwrite=True)
        return self.video.parent / name

    @staticmethod
    def corners_in(rgb):
        """Where the red target is, to a pixel; None if it is hidden."""
        match = np.abs(rgb.astype(int) - RED).sum(-1) < 130
        rows, columns = np.flatnonzero(match.sum(1) > 3), np.flatnonzero(match.sum(0) > 3)
        if not len(rows):
            return None
        return pytest.approx((columns[0], rows[0], columns[-1] + 1, rows[-1] + 1), abs=1.01)


@pytest.fixture(scope="session", params=CLIPS)
def tracked(request, tmp_path_factory):
    video = make_video(tmp_path_factory.mktemp("readers") / request.param, COUNT, **CLIPS[request.param])
    keyframes = [Keyframe(0, red_box(0), 0, Tracked.label), Keyframe(0, blue_box(0), 1, "blue")]
    return Tracked(video, list(keepsight.track(video, keyframes=keyframes, tracker=ColorTracker)))


@pytest.fixture(scope="session")
def outlined(tmp_path_factory):
    """Exports the track of outlined.py from two clips, of which the second is for validation."""
    folder = tmp_path_factory.mktemp("outlined")
    videos = [make_video(folder / name, COUNT) for name in ("a.mp4", "b.mp4")]

    def export(format, name=None):
        if name:
            keepsight.export(outlined_results(), videos[0], folder / name, format, overwrite=True)
        else:
            clips = [(outlined_results(), video) for video in videos]
            export_dataset(clips, folder / format, format, classes=["ring", "bar"], val=["b"], overwrite=True)
        return folder / (name or format)

    return export
