"""The weights that a tracking network's training starts from."""

from dataclasses import dataclass

import torch

from keepsight.features.model import FORMAT_VERSION, Model
from keepsight.features.pretrained import fetch_weights
from keepsight.files import contents_digest
from keepsight.trackers.hybrid.architectures import ARCHITECTURES
from keepsight.trackers.hybrid.networks.network import TrackingNetwork, load_network


@dataclass(frozen=True)
class Start:
    """A network to train, and where it came from."""

    network: TrackingNetwork
    origin: str  # a trunk's name, or the digest of a trained network's weights
    is_trained: bool

    @classmethod
    def from_model(cls, model: Model, name: str) -> "Start":
        """The network `name` ("small" or "large") of a model folder, to be fine-tuned."""
        if model.format < FORMAT_VERSION:
            raise ValueError(
                f"{model.folder} is from keepsight 0.1, whose network cannot be fine-tuned; leave out --from"
            )
        with model.reading(f"hybrid-{name}.safetensors") as path:
            return cls(load_network(model.folder, name), contents_digest(path), is_trained=True)

    @classmethod
    def from_trunk(cls, trunk: str, name: str, seed: int) -> "Start":
        """A new network on a MobileNetV4-Conv-Small: timm's name for one on Hugging Face, or a folder."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = TrackingNetwork(ARCHITECTURES[name])
        weights = fetch_weights(trunk)
        try:
            network.encoder.trunk.load_timm(weights)
        except (KeyError, RuntimeError):
            raise ValueError(f"the trunk {trunk!r} is not timm's mobilenetv4_conv_small") from None
        head, decoder = network.head.output.state_dict(), network.mask_decoder.output.state_dict()
        head["weight"] *= 0.1
        head["bias"].zero_()[0] = -4  # most cells are not the target
        decoder["bias"].fill_(-2)  # nor are most pixels
        return cls(network, trunk, is_trained=False)
