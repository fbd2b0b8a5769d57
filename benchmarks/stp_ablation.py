"""STP's three ablations on a VOT folder, beside the figures on the authors' slides.

    python benchmarks/stp_ablation.py VOT_FOLDER [--sequences A,B] [--workers N] [--preset P] [--device D]

The slides' figures are for all 60 sequences of VOT2017, and their failures are a weighted mean per sequence.
"""

import argparse
from typing import Any

from keepsight.evaluation import entry, evaluate_all

SLIDES = {"shape": False, "stretch": False}  # the method alone: a box of fixed size, and no vote by colour
CONVNET = SLIDES | {"pathways": "convnet", "updates": "all"}
LONGER = {"epochs": 3}  # ten times the default preset's steps
WHOLE = (SLIDES, "0.309 | 0.765 | 0.44")
UNPUBLISHED = "- | - | -"
# Each version's settings, and the slides' EAO, failure rate and accuracy.
ABLATIONS: dict[str, dict[str, tuple[dict[str, Any], str]]] = {
    "Pathways": {
        "FilterParts only": (SLIDES | {"pathways": "parts"}, "0.25 | 0.99 | 0.42"),
        "ConvNetPart only": (CONVNET, "0.205 | 2.09 | 0.43"),
        "Combined": WHOLE,
    },
    "ConvNetPart's update": {
        "No update": (SLIDES | {"updates": "none"}, "0.28 | 0.95 | 0.43"),
        "Full update": (SLIDES | {"updates": "all"}, "0.284 | 0.92 | 0.44"),
        "HCF update": WHOLE,
    },
    "Roles": {"One role": (SLIDES | {"roles": False}, "0.262 | 0.99 | 0.44"), "All roles": WHOLE},
    "Ten times the steps": {
        "ConvNetPart only": (CONVNET | LONGER, UNPUBLISHED),
        "Combined": (SLIDES | LONGER, UNPUBLISHED),
    },
    "Box": {"Fixed size, no shape": (SLIDES, UNPUBLISHED), "Shape and stretch": ({}, UNPUBLISHED)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--sequences")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    versions = {str(settings): settings for rows in ABLATIONS.values() for settings, _ in rows.values()}
    entries = {
        name: entry("stp", preset=options.preset, device=options.device, **settings)
        for name, settings in versions.items()
    }
    evaluations = evaluate_all(
        entries,
        options.dataset,
        sequences=options.sequences,
        protocol="resets",
        workers=options.workers,
        progress=True,
    )
    if problems := [f"{name}: {why}" for each in evaluations for name, why in each.left_out.items()]:
        raise SystemExit(problems[0])
    figures = {each.name: each.figures for each in evaluations}
    for title, rows in ABLATIONS.items():
        print(f"| {title} | EAO | Failures | Accuracy | Slides: EAO | Failure rate | Accuracy |")
        print("|---" * 7 + "|")
        for name, (settings, published) in rows.items():
            ours = "{eao:.3f} | {failures:.0f} | {accuracy:.3f}".format(**figures[str(settings)])
            print(f"| {name} | {ours} | {published} |")
        print()


if __name__ == "__main__":
    main()
