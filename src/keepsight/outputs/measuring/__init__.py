"""Position, velocity, distance and time in zones, in real units, from a finished track."""

from keepsight.outputs.measuring.measurements import Measurements
from keepsight.outputs.measuring.scale import Scale, parse_scale
from keepsight.outputs.measuring.target import TargetMeasurements
from keepsight.outputs.measuring.track import measure
from keepsight.outputs.measuring.zones import Zone, parse_zone

__all__ = ["Measurements", "Scale", "TargetMeasurements", "Zone", "measure", "parse_scale", "parse_zone"]
