"""What each ingredient of the default tracker is worth.

python benchmarks/hybrid_ablation.py DATA_FOLDER    (it holds otb/, vot2017/ and absences/)
"""

import argparse
from pathlib import Path

from keepsight.evaluation import entry, evaluate_all

VERSIONS = {
    "Whole": {},
    "No correlation filter": {"filter_share": 0},
    "No recent parts": {"parts_rate": 0},
    "No colours": {"color_power": 0, "palette_above": 0},
    "No search elsewhere": {"redetect": False},
    "No pixel alignment": {"steady_below": 0, "rest_below": 0},
    "Fixed size": {"lock_size": True},
}
COLUMNS = {
    "otb": {"AUC": "{auc:.3f}", "Precision": "{precision:.3f}", "Frames a processor second": "{cpu_fps:.0f}"},
    "vot2017": {"Failures": "{failures:.0f}"},
    "absences": {"False presence": "{false_presence:.2f}", "Recovery": "{recovery:.2f}"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    entries = {name: entry("hybrid", **settings) for name, settings in VERSIONS.items()}
    rows = {name: [name] for name in VERSIONS}
    for dataset, columns in COLUMNS.items():
        for evaluation in evaluate_all(entries, data / dataset, workers=None, progress=True):
            rows[evaluation.name] += [cell.format(**evaluation.figures) for cell in columns.values()]
    header = ["", *(title for columns in COLUMNS.values() for title in columns)]
    for cells in (header, ["---"] * len(header), *rows.values()):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
