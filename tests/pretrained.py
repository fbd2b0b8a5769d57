"""Random weights under timm's names, so that no test downloads a model."""

import torch
from safetensors.torch import save_file
from torch import nn


def _saved(state, folder):
    folder.mkdir(exist_ok=True)
    save_file(dict(state), folder / "model.safetensors")
    return str(folder)


def write_vgg16(folder, width=32):
    """VGG-16's layers, all `width` channels wide."""
    layers = []
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for convolutions in (2, 2, 3, 3, 3):
            for _ in range(convolutions):
                layers += [nn.Conv2d(width if layers else 3, width, 3, padding=1), nn.ReLU()]
                nn.init.kaiming_normal_(layers[-2].weight)
            layers.append(nn.MaxPool2d(2))
    return _saved(nn.Sequential(*layers).state_dict(prefix="features."), folder)


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shrinking = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*shrinking if stride > 1 else ())

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet(nn.Module):
    """A narrow ResNet-18, up to `layer3`, for an input that is already padded by 3 pixels."""

    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 8, 7, 2, bias=False), nn.BatchNorm2d(8)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Block(a, b), Block(b, b)) for a, b in [(8, 8), (8, 16), (16, 32)]
        )

    def forward(self, x):
        first = self.layer1(nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1))
        return first, (second := self.layer2(first)), self.layer3(second)


def write_resnet(folder):
    """Gives the network whose weights were written."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = ResNet()
        for name, tensor in network.state_dict().items():
            if tensor.ndim == 1:  # batch normalisation that does something
                tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
    _saved(network.state_dict(), folder)
    return network.eval().requires_grad_(False)


def write_mobilenet(folder, trunk):
    """A trunk's weights as timm names those of `mobilenetv4_conv_small`."""

    def timm_name(name):
        name = name.replace("stem.conv", "conv_stem").replace("stem.bn", "bn1")
        return name.replace(".bn.", ".bn1.") if name.startswith(("blocks.0", "blocks.1")) else name

    return _saved({timm_name(name): tensor for name, tensor in trunk.state_dict().items()}, folder)
