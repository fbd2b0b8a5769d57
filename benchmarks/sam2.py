"""SAM 2's speed and memory on one sequence, and how its masks compare with those of transformers' session.

    python benchmarks/sam2.py DAVIS [--device cuda] [--preset fast] [--frames N] [--targets N] [--compare]

The sequence is played forwards and backwards for as many frames as are asked for. The memory bank is full
from frame 7, and the speed is that of the frames from there on. On a CPU, --frames 9 takes a few minutes.
"""

import argparse
import itertools
import pickle
import resource
import time

import numpy as np
import torch

import keepsight
from keepsight.evaluation import load
from keepsight.geometry import Box
from keepsight.options import add_tracker_options, tracker_options
from keepsight.trackers.base import update_all
from keepsight.trackers.sam2.network import load_model

FULL_BANK = 7


def measure(frames, box, count, targets, options):
    trackers = [keepsight.create("sam2", **options) for _ in range(targets)]
    for tracker in trackers:
        tracker.init(frames[0], box)
    played = itertools.islice(itertools.cycle(frames + frames[-2:0:-1]), 1, count)
    times = []
    for index, frame in enumerate(played, 1):
        start = time.perf_counter(), time.process_time()
        update_all(trackers, frame)
        times.append(np.subtract((time.perf_counter(), time.process_time()), start))
        if index in (FULL_BANK, 20, 100, count - 1):
            print(f"frame {index}: {memory(trackers[0])}", flush=True)
    wall, processor = np.mean(times[FULL_BANK - 1 :], axis=0)
    print(f"{targets} targets: {1 / wall:.3g} frames a second, {processor:.3g} s of processor time a frame")


def memory(tracker):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts kibibytes
    text = f"state {len(pickle.dumps(tracker)) / 1e6:.2f} MB, peak of the process {peak / 1e6:.0f} MB"
    if tracker.model.device.startswith("cuda"):
        text += f", peak on the GPU {torch.cuda.max_memory_allocated(tracker.model.device) / 1e6:.0f} MB"
    return text


def compare(frames, box, options):
    """Against the library's processor, which needs torchvision, and its session over the whole video."""
    from transformers import Sam2VideoProcessor

    tracker = keepsight.create("sam2", **options)
    checkpoint = tracker.model
    processor = Sam2VideoProcessor.from_pretrained(checkpoint.location or checkpoint.hub_name)
    model = load_model(checkpoint).to(checkpoint.torch_device)
    session = processor.init_video_session(frames, inference_device=model.device, dtype=torch.float32)
    processor.add_inputs_to_inference_session(session, 0, obj_ids=1, input_boxes=[[list(box.corners)]])
    tracker.init(frames[0], box)
    overlaps = []
    for output in model.propagate_in_video_iterator(session, start_frame_idx=0):
        mask = tracker.update(frames[output.frame_idx]).mask if output.frame_idx else tracker.mask
        theirs = processor.post_process_masks([output.pred_masks], [list(frames[0].shape[:2])])[0]
        theirs = theirs[0, 0].cpu().numpy()
        ours = mask.to_array() if mask else np.zeros_like(theirs)
        overlaps.append((ours & theirs).sum() / union if (union := (ours | theirs).sum()) else 1.0)
    print(f"IoU with the library's masks: mean {np.mean(overlaps):.4f}, least {min(overlaps):.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--sequence", default="dog-agility", help="default: %(default)s")
    parser.add_argument("--frames", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--targets", type=int, default=1, help="all in the same box (default: %(default)s)")
    parser.add_argument("--compare", action="store_true", help="also compare masks; needs torchvision")
    add_tracker_options(parser)
    given = parser.parse_args()
    if given.frames <= FULL_BANK:
        parser.error(f"--frames must be over {FULL_BANK}")
    sequence = load(given.dataset)[given.sequence]
    frames, box, options = list(sequence.frames), Box(*sequence.truth[0]), tracker_options(given)
    measure(frames, box, given.frames, given.targets, options)
    if given.compare:
        compare(frames, box, options)


if __name__ == "__main__":
    main()
