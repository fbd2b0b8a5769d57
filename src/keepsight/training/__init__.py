"""Everything that makes a model folder. Tracking never imports it."""

DEFAULT_BACKBONE = "timm/resnet18.tv_in1k"  # for TRACA and STP
DEFAULT_TRUNK = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # for the default tracker
ONLY = ("traca", "hybrid", "small", "large")  # what can be trained alone; `hybrid` is both of its networks
