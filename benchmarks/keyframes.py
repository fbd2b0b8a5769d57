"""What a keyframe every 100 frames gains on an OTB folder, beside linear interpolation of the same boxes.

    python benchmarks/keyframes.py OTB_FOLDER [--every N] [--tracker NAME] [--sequences A,B] [--workers N]

The last frame is a keyframe too, so that interpolation never has to guess beyond one.
"""

import argparse
from collections.abc import Sequence as Words
from functools import partial

import numpy as np

import keepsight
from keepsight.evaluation import Evaluation, Run, Sequence, load
from keepsight.geometry import iou
from keepsight.parallel import run_jobs
from keepsight.tracking.spans import spans
from keepsight.tracking.sweep import track_span

MERGED = "Tracked from both ends and merged (`--keyframes`)"
WRONG = 0.3  # IoU under which a frame needs mending


def tracks(sequence: Sequence, every: int, tracker: str) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each method's boxes, and which frames are listed for review."""
    video, truth, count = keepsight.open_video(list(sequence.frames)), sequence.boxes, len(sequence)
    marks = [frame for frame in sorted({*range(0, count, every), count - 1}) if sequence.visible[frame]]
    keyframes = [keepsight.Keyframe(frame, keepsight.Box(*truth[frame])) for frame in marks]
    first = {keyframe.frame: keyframe.result(0) for keyframe in keyframes}
    final = dict(first)
    for span in spans(keyframes, count):
        for result in track_span(video, span, tracker):
            first.setdefault(result.frame, result)
            final[result.frame] = result
    listed = np.zeros(count, bool)
    for doubt in keepsight.doubtful_spans(final[frame] for frame in range(count)):
        listed[doubt.first : doubt.last + 1] = True
    boxes = {
        "Tracked from the first box alone": [
            r.box for r in keepsight.track(video, truth[0], tracker=tracker)
        ],
        "Linear interpolation": np.transpose(
            [np.interp(range(count), marks, side) for side in truth[marks].T]
        ),
        "Tracked forwards from each keyframe": [first[frame].box for frame in range(count)],
        MERGED: [final[frame].box for frame in range(count)],
    }
    return {name: np.array(rows) for name, rows in boxes.items()}, listed


def main(argv: Words[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--every", type=int, default=100)
    parser.add_argument("--tracker", default="hybrid")
    parser.add_argument("--sequences", help="names, with commas between")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args(argv)
    data = load(arguments.folder)
    data = data.only(arguments.sequences.split(",")) if arguments.sequences else data
    job = partial(tracks, every=arguments.every, tracker=arguments.tracker)
    outcomes = run_jobs(job, data.sequences, workers=arguments.workers, progress="sequences")
    found = {outcome.job.name: outcome.result() for outcome in outcomes}

    def wrong(method: str) -> np.ndarray:
        return np.concatenate([(iou(found[s.name][0][method], s.boxes) < WRONG) & s.visible for s in data])

    print(f"| A keyframe every {arguments.every} frames | AUC | Precision | Frames under {WRONG} IoU |")
    print("|---|--:|--:|--:|")
    for method in next(iter(found.values()))[0]:
        runs = {name: [Run(list(map(tuple, boxes[method])))] for name, (boxes, _) in found.items()}
        scores = Evaluation(method, data, runs)
        print(f"| {method} | {scores['auc']:.3f} | {scores['precision']:.3f} | {wrong(method).mean():.1%} |")
    listed, missed = np.concatenate([found[sequence.name][1] for sequence in data]), wrong(MERGED)
    print(
        f"\nThe spans listed for review cover {listed.mean():.1%} of all frames, "
        f"and {(listed & missed).sum()} of the merged track's {missed.sum()} frames under {WRONG} IoU."
    )


if __name__ == "__main__":
    main()
