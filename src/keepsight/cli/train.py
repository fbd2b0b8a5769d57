"""`keepsight train`."""

import argparse
import sys
from pathlib import Path

from keepsight.extras import require
from keepsight.options import add_setting_options

DEFAULT_BACKBONE = "timm/resnet18.tv_in1k"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", type=Path, metavar="IMAGE_FOLDER", help="photographs, in any subfolders")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("model"),
        metavar="FOLDER",
        help="the model folder to make, or to go on with (default: model)",
    )
    parser.add_argument(
        "--backbone",
        default=DEFAULT_BACKBONE,
        metavar="NAME",
        help="a timm ResNet-18, ResNet-34 or VGG on Hugging Face, or a folder (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("traca", "hybrid"), help="train one tracker, not both")
    add_setting_options(parser, "traca.experts=5 or hybrid.steps=2000")
    parser.add_argument("--overwrite", action="store_true", help="replace what other settings made")


def run(arguments: argparse.Namespace) -> None:
    require("torch", "torch", "training")
    from keepsight.training.pipeline import train

    train(
        arguments.images,
        arguments.output,
        backbone=arguments.backbone,
        seed=arguments.seed,
        device=arguments.device,
        only=arguments.only,
        changes=dict(arguments.set),
        overwrite=arguments.overwrite,
    )
    print(f"the model is ready: use it with --model {arguments.output}", file=sys.stderr)
