"""Fetching an ImageNet backbone and rewriting its weights in the form that `Backbone` reads."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from keepsight.features.backbone import MID_GREY, STRIDES, Weights

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
WEIGHTS_FILE = "model.safetensors"


def fetch_weights(name: str) -> dict[str, Tensor]:
    """Read a pretrained network's `state_dict`.

    Args:
        name: A folder with `model.safetensors`, or a timm model on Hugging Face, which is downloaded once.

    Raises:
        ValueError: The weights cannot be found or read.
    """
    try:
        return load_file(Path(name) / WEIGHTS_FILE if Path(name).is_dir() else _download(name))
    except (OSError, ValueError, SafetensorError) as error:
        raise ValueError(
            f"cannot load the weights {name!r} ({str(error).strip().splitlines()[0]}); expected a "
            f"Hugging Face name such as timm/NAME, or a folder with {WEIGHTS_FILE}"
        ) from error


def load_pretrained(name: str) -> dict[str, Tensor]:
    """The weights of a ResNet or VGG for `Backbone`, with batch and input normalisation folded in.

    Args:
        name: As for `fetch_weights`.

    Raises:
        ValueError: The weights cannot be read, or belong to another architecture.
    """
    state = fetch_weights(name)
    if "conv1.weight" in state and "layer3.0.conv2.weight" in state and "layer1.0.conv3.weight" not in state:
        weights, first = _resnet(state), "0.0.stem"
    elif "features.0.weight" in state and "features.1.weight" not in state:
        weights, first = _vgg(state), "0.0.plain"
    else:
        raise ValueError(f"the backbone {name!r} is not a ResNet-18, a ResNet-34 or a VGG without batch norm")
    # The first layer takes over the input's normalisation.
    weight = weights[f"{first}.weight"] = (
        weights[f"{first}.weight"] / torch.tensor(IMAGENET_STD)[:, None, None]
    )
    weights[f"{first}.bias"] = weights[f"{first}.bias"] + weight.sum((2, 3)) @ (
        MID_GREY - torch.tensor(IMAGENET_MEAN)
    )
    return weights


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, WEIGHTS_FILE)


def _resnet(state: Weights) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}

    def fold(name: str, conv: str, norm: str) -> None:
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        weights[f"{name}.weight"] = state[f"{conv}.weight"] * gain[:, None, None, None]
        weights[f"{name}.bias"] = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * gain

    fold("0.0.stem", "conv1", "bn1")
    for stage in range(len(STRIDES)):
        block = 0
        while f"{(source := f'layer{stage + 1}.{block}')}.conv1.weight" in state:
            block += 1
            fold(f"{stage}.{block}.first", f"{source}.conv1", f"{source}.bn1")
            fold(f"{stage}.{block}.second", f"{source}.conv2", f"{source}.bn2")
            if f"{source}.downsample.0.weight" in state:
                fold(f"{stage}.{block}.shortcut", f"{source}.downsample.0", f"{source}.downsample.1")
    return weights


def _vgg(state: Weights) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    pools = previous = 0
    for index in sorted({int(key.split(".")[1]) for key in state if key.startswith("features.")}):
        pooled = index - previous == 3  # convolution, ReLU, pooling
        pools, previous = pools + pooled, index
        for kind in ("weight", "bias"):
            name = f"{max(pools - 2, 0)}.{index}.{'pooled' if pooled else 'plain'}.{kind}"
            weights[name] = state[f"features.{index}.{kind}"]
    return weights
