"""STP's ablations on a VOT folder, beside the figures on the authors' slides.

    python benchmarks/stp_ablation.py VOT_FOLDER [--tables pathways,updates,roles,steps] [--sequences A,B]
        [--repetitions N] [--output FOLDER] [--workers N] [--preset P] [--device D]

The slides' figures are for all 60 sequences of VOT2017, and their failures are a weighted mean per sequence.
In brackets is the 95% interval of a row's difference from its table's first row. With --output, results are
kept, and a later run reuses them.
"""

import argparse
from typing import Any, NamedTuple

from keepsight.evaluation import Evaluation, difference, evaluate_all, tracker_spec

# Turns off all that keepsight adds to the slides' method.
SLIDES = {
    "shape": False,  # no vote by colour or shape
    "stretch": False,  # with the above, a box of fixed size on the fused peak
    "reliable_share": 0.0,  # all voters are equal, with one role or with three
    "inertia": 0.0,
    "present_above": 0.0,  # the slides have no absent state that stops the learning
}
FORMATS = {"eao": ".3f", "failures": ".3g", "accuracy": ".3f"}


class Row(NamedTuple):
    """One version of the tracker."""

    name: str
    settings: dict[str, Any]
    slides: str = "- / - / -"  # EAO, failure rate and accuracy


WHOLE = "0.309 / 0.765 / 0.44"
TABLES = {
    "pathways": [
        Row("Combined", SLIDES, WHOLE),
        Row("FilterParts only", SLIDES | {"pathways": "parts"}, "0.25 / 0.99 / 0.42"),
        Row("ConvNetPart only", SLIDES | {"pathways": "convnet", "updates": "all"}, "0.205 / 2.09 / 0.43"),
    ],
    "updates": [
        Row("HCF update", SLIDES, WHOLE),
        Row("No update", SLIDES | {"updates": "none"}, "0.28 / 0.95 / 0.43"),
        Row("Full update", SLIDES | {"updates": "all"}, "0.284 / 0.92 / 0.44"),
    ],
    "roles": [
        Row("All roles", SLIDES, WHOLE),
        Row("One role", SLIDES | {"roles": False}, "0.262 / 0.99 / 0.44"),
    ],
    "steps": [
        Row("The preset as it is", {}),
        Row("No ConvNetPart", {"pathways": "parts"}),
        Row("3 epochs an update", {"epochs": 3}),
    ],
}


def cells(evaluation: Evaluation, first: Evaluation) -> list[str]:
    """A row's figures, each with the interval of its difference from `first`."""
    gaps = difference(evaluation, first)
    return [
        f"{evaluation[key]:{form}}"
        + ("" if evaluation is first else f" ({gaps[key].low:+{form}} to {gaps[key].high:+{form}})")
        for key, form in FORMATS.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--tables", default=",".join(TABLES))
    parser.add_argument("--sequences")
    parser.add_argument("--repetitions", type=int, default=1)
    parser.add_argument("--output")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    titles = options.tables.split(",")
    if not set(titles) <= TABLES.keys():
        parser.error(f"--tables is {options.tables!r}; expected some of {', '.join(TABLES)}")

    versions = {str(row.settings): row.settings for title in titles for row in TABLES[title]}
    evaluations = evaluate_all(
        {
            name: tracker_spec("stp", preset=options.preset, device=options.device, **settings)
            for name, settings in versions.items()
        },
        options.dataset,
        sequences=options.sequences,
        protocol="resets",
        repetitions=options.repetitions,
        output=options.output,
        workers=options.workers,
        progress=True,
    )
    if problems := [f"{name}: {why}" for each in evaluations for name, why in each.left_out.items()]:
        raise SystemExit(problems[0])
    found = dict(zip(versions, evaluations, strict=True))
    for title in titles:
        print(f"| {title.capitalize()} | EAO | Failures | Accuracy | Slides | cpu_fps |\n{'|---' * 6}|")
        for row in TABLES[title]:
            ours, first = (found[str(each.settings)] for each in (row, TABLES[title][0]))
            print("|", " | ".join([row.name, *cells(ours, first), row.slides, f"{ours['cpu_fps']:.0f}"]), "|")
        print()


if __name__ == "__main__":
    main()
