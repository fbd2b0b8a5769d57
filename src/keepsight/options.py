"""The options that choose and set up a tracker, for every subcommand that runs one."""

import argparse
import json
from typing import Any


def add_tracker_options(parser: argparse.ArgumentParser) -> None:
    """Everything but `--tracker`, which some subcommands take more than once."""
    parser.add_argument("--preset", default="default", help="a named group of the tracker's settings")
    parser.add_argument(
        "--model",
        metavar="FOLDER",
        help="a model folder from `keepsight train`, or for sam2 a Hugging Face name",
    )
    parser.add_argument("--masks", action="store_true", help="also find the target's outline on each frame")
    add_setting_options(parser, "redetect=false")


def add_setting_options(parser: argparse.ArgumentParser, example: str) -> None:
    """Declare `--device` and `--set`, whose help shows `example`."""
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help=f"change one setting, such as {example}; may be repeated",
    )


def tracker_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `keepsight.create`."""
    return {
        "preset": arguments.preset,
        "model": arguments.model,
        "device": arguments.device,
        **({"masks": True} if arguments.masks else {}),
        **dict(arguments.set),
    }


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
