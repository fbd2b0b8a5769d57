"""Videos that are made from a finished track. `pipeline` runs one effect over the frames."""

from keepsight.outputs.rendering.pipeline import Rendered, render

__all__ = ["Rendered", "render"]
