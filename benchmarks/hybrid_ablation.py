"""What each rule of the default tracker is worth: it is taken out, and the rest is left as it is.

    python benchmarks/hybrid_ablation.py DATA [--sets otb,wild,...] [--every N] [--repetitions N]

`--every N` takes every Nth sequence of each set by name, and all of `crowd`.
"""

import argparse
from contextlib import ExitStack, contextmanager
from functools import partial
from math import inf
from pathlib import Path
from unittest.mock import patch

from keepsight.evaluation import evaluate_all, load
from keepsight.features.model import Model
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.tracker import HybridTracker

# Settings, and constants by their module
VERSIONS = {
    "Nothing": {},
    "The online filter": {"filter_share": 0},
    "The recent parts": {"parts_rate": 0},
    "The view on another background": {"cutout": False},
    "The outline from colours": {"blobs": False},
    "All checks of colour": {"color_power": 0, "color_threshold": 0},
    "The aligner's zoom": {"zoom_rate": 0},
    "The reported size's lead": {"size_lead": 0},
    "The camera's motion": {"tracker.ERRATIC": inf},
    "Smoothing of a faint, slow target": {"tracker.NOISY": 0},
    "The closer look at a peak off centre": {"nearby.OFF_CENTER": inf},
    "Keeping course through a merge": {"crossing.LONGEST": 0},
    "Going back to the course": {"course.DIP": 0},
    "A look-alike's offset": {"distractors.MEMORY": 0},
    "The snapshot": {"distractors.UNCHANGED": 0},
    "The search elsewhere": {"redetect": False},
    "Other sizes in that search": {"proposals.SAME_SIZE_SEARCHES": inf},
    "The return to the last clear place": {"redetection.RETURN": inf},
    "Provisional finds": {"presence.CONFIRMATION": 0},
    "The higher bar after a long loss": {"presence.LONG_LOSS": inf},
    "Coasting": {"motion.LONGEST_COAST": 0},
    "A guess from elsewhere": {"guess.BETTER": inf},
    "The guess's size": {"guess.SIZE_RATE": 0},
    "Going along with a neighbour": {"guess.HIDDEN_PRIOR": inf},
}
ONE_PASS = "one-pass", {"AUC": "{auc:.3f}"}
SETS = {
    "otb": ONE_PASS,
    "wild": ONE_PASS,
    "davis": ONE_PASS,
    "vot2017": ("resets", {"failures": "{failures:.3g}"}),
    "absences": ("long-term", {"false presence": "{false_presence:.2f}", "recovery": "{recovery:.2f}"}),
    "crowd": ("multi-target", {"frames right": "{frames_right:.2f}"}),
}


class Ablated(HybridTracker):
    """Has its own constants for the length of each call, so that versions can take turns in one process."""

    def __init__(self, changes):
        self.constants = {name: value for name, value in changes.items() if "." in name}
        super().__init__(
            HybridSettings(**{name: changes[name] for name in changes.keys() - self.constants}), Model()
        )

    @contextmanager
    def patched(self):
        with ExitStack() as stack:
            for name, value in self.constants.items():
                stack.enter_context(patch(f"keepsight.trackers.hybrid.{name}", value))
            yield

    @classmethod
    def _follow_together(cls, views, *rest):
        with views[0][0].patched():
            return super()._follow_together(views, *rest)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--repetitions", type=int, default=1)
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    specs = {name: partial(Ablated, changes) for name, changes in VERSIONS.items()}
    header, rows = ["Without"], {name: [name] for name in VERSIONS}
    for name in arguments.sets.split(","):
        protocol, columns = SETS[name]
        header += [f"`{name}` {title}" for title in columns]
        options = {
            "protocol": protocol,
            "repetitions": arguments.repetitions,
            "workers": None,
            "progress": True,
        }
        dataset = load(arguments.data / name)
        if protocol != "multi-target":
            dataset = dataset.only(sorted(sequence.name for sequence in dataset)[:: arguments.every])
        for evaluation in evaluate_all(specs, dataset, **options):
            rows[evaluation.name] += [cell.format(**evaluation.figures) for cell in columns.values()]
    for cells in (header, ["---"] * len(header), *rows.values()):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
