"""What each ingredient of the default tracker is worth.

python benchmarks/hybrid_ablation.py DATA_FOLDER [--sets otb,wild,davis,vot2017,absences] [--repetitions N]
"""

import argparse
from pathlib import Path

from keepsight.evaluation import evaluate_all, tracker_spec

VERSIONS = {
    "Whole": {},
    "No online filter": {"filter_share": 0},
    "No recent parts": {"parts_rate": 0},
    "No view on another background": {"cutout": False},
    "No outline from colours": {"blobs": False},
    "No colour checks": {"color_power": 0, "color_threshold": 0},
    "No search elsewhere": {"redetect": False},
    "The network on every frame": {"max_skipped": 0},
    "No zoom from the aligner": {"zoom_rate": 0},
    "Report the slow size": {"size_lead": 0},
    "With boxes tightened by masks": {"tighten": True},
    "Fixed size": {"lock_size": True},
}
ONE_PASS = "one-pass", {"AUC": "{auc:.3f}"}
SETS = {
    "otb": ONE_PASS,
    "wild": ONE_PASS,
    "davis": ONE_PASS,
    "vot2017": ("resets", {"failures": "{failures:.1f}"}),
    "absences": ("long-term", {"false presence": "{false_presence:.2f}", "recovery": "{recovery:.2f}"}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--repetitions", type=int, default=1)
    arguments = parser.parse_args()
    specs = {name: tracker_spec("hybrid", **settings) for name, settings in VERSIONS.items()}
    header, rows = [""], {name: [name] for name in VERSIONS}
    for name in arguments.sets.split(","):
        protocol, columns = SETS[name]
        header += [f"`{name}` {title}" for title in columns]
        options = {
            "protocol": protocol,
            "repetitions": arguments.repetitions,
            "workers": None,
            "progress": True,
        }
        for evaluation in evaluate_all(specs, arguments.data / name, **options):
            rows[evaluation.name] += [cell.format(**evaluation.figures) for cell in columns.values()]
    for cells in (header, ["---"] * len(header), *rows.values()):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
