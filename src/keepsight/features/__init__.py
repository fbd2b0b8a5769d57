"""From a frame to feature maps: cropping, backbones, and the engines that run a network."""
