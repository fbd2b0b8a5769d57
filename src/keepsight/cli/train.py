"""`keepsight train`."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.options import add_setting_options
from keepsight.training import DEFAULT_BACKBONE, DEFAULT_TRUNK, ONLY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="a folder of photographs or labelled videos, or a video with NAME.csv or masks/NAME/ beside it",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("model"),
        metavar="FOLDER",
        help="the model folder to make, or to go on with (default: model)",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--from", dest="start", type=Path, metavar="FOLDER", help="fine-tune this model, not the embedded one"
    )
    start.add_argument(
        "--from-scratch",
        dest="trunk",
        action="store_const",
        const=DEFAULT_TRUNK,
        help=f"train the default tracker anew, on {DEFAULT_TRUNK}; it needs much data and a GPU",
    )
    start.add_argument(
        "--trunk",
        metavar="NAME",
        help="as --from-scratch, on another timm MobileNetV4-Conv-Small on Hugging Face, or a folder",
    )
    parser.add_argument(
        "--backbone",
        metavar="NAME",
        help="for TRACA and STP: a timm ResNet-18, ResNet-34 or VGG on Hugging Face, or a folder "
        f"(default: {DEFAULT_BACKBONE})",
    )
    parser.add_argument("--seed", type=int, default=0, help="for every random choice (default: 0)")
    parser.add_argument("--only", choices=ONLY, help="train one tracker, or one of hybrid's two networks")
    add_setting_options(parser, "traca.experts=5 or hybrid.steps=2000")
    parser.add_argument("--overwrite", action="store_true", help="replace what other settings made")


def run(arguments: argparse.Namespace) -> None:
    """Train, and print how it went."""
    require("torch", "torch", "training")
    from keepsight.training.pipeline import train

    reports = train(
        arguments.data,
        arguments.output,
        start=arguments.start,
        trunk=arguments.trunk,
        backbone=arguments.backbone,
        seed=arguments.seed,
        device=arguments.device,
        only=arguments.only,
        changes=dict(arguments.set),
        overwrite=arguments.overwrite,
    )
    for name, report in reports.items():
        print(f"{name}: {_summary(report)}", file=sys.stderr)
    print(f"the model is ready: use it with --model {arguments.output}", file=sys.stderr)


def _summary(report: Mapping[str, Any]) -> str:
    before, after = report["before"], report["after"]
    clips = (
        "held-out clips" if report["held_out"] else "new clips of the training data (too little to hold out)"
    )
    summary = (
        f"on {clips}, the loss went from {before['loss']:.2f} to {after['loss']:.2f} "
        f"and the IoU from {before['iou']:.3f} to {after['iou']:.3f}"
    )
    return (
        summary if report["kept"] else f"{summary}; that is no gain, so the model keeps its starting weights"
    )
