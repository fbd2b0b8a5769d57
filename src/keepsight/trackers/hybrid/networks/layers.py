"""The layers that the tracking network's modules share."""

from torch import Tensor, nn
from torch.nn.functional import interpolate, relu


class ConvNorm(nn.Module):
    """A convolution, batch normalisation and, if `activated`, a ReLU. Odd kernels keep the map's size."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel_size: int = 1,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        activated: bool = True,
    ) -> None:
        super().__init__()
        padding = dilation * ((kernel_size - 1) // 2)
        self.conv = nn.Conv2d(inputs, outputs, kernel_size, stride, padding, dilation, groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs)
        self.activated = activated

    def forward(self, x: Tensor) -> Tensor:
        x = self.bn(self.conv(x))
        return relu(x, inplace=True) if self.activated else x


def upsample(x: Tensor) -> Tensor:
    """(N, C, H, W) -> (N, C, 2H, 2W), by repeating each cell."""
    doubled: Tensor = interpolate(x, scale_factor=2.0, mode="nearest")
    return doubled
