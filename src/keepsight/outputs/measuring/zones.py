"""Named regions of the picture, and when a target is in them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from keepsight.formats.coordinates import could_be_decimal_commas, readings
from keepsight.formats.numbers import plain
from keepsight.formats.typed import LARGEST_COORDINATE
from keepsight.outputs.measuring.polynomials import Flags, Floats, Runs

ZONE_FORM = "NAME=rect:X,Y,W,H, NAME=circle:X,Y,R or NAME=polygon:X,Y,X,Y,X,Y,... in the picture's pixels"
_SHAPES = {
    "rect": "rect",
    "rectangle": "rect",
    "box": "rect",
    "circle": "circle",
    "poly": "polygon",
    "polygon": "polygon",
}
MARGIN = 3.0  # deviations of the noise past the border that settle which side a target is on
STEADY_SAMPLES = 30  # a stay this long settles it too, if it is 3 of its own deviations from the border
AnyZones = Iterable["str | Zone"] | Mapping[str, str | Iterable[float] | Iterable[Iterable[float]]]


@dataclass(frozen=True)
class Zone:
    """A region in the picture's pixels: a polygon, or with a `radius`, a circle around its one point."""

    name: str
    points: tuple[tuple[float, float], ...]
    radius: float = 0.0

    @property
    def outline(self) -> Floats:
        """(2, n): the x and y of points along its border."""
        turn = np.linspace(0, 2 * np.pi, 96, endpoint=False)
        around = self.radius * np.array([np.cos(turn), np.sin(turn)]) if self.radius else 0
        outline: Floats = np.array(self.points).T + around
        return outline

    def depth(self, position: Floats) -> Floats:
        """How far inside each of (2, n) points is, in pixels. It is negative outside."""
        x, y = position
        if self.radius:
            depth: Floats = self.radius - np.hypot(x - self.points[0][0], y - self.points[0][1])
            return depth
        nearest, inside = np.full(len(x), np.inf), np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in zip(self.points, (*self.points[1:], self.points[0]), strict=True):
            dx, dy, across, down = x - x0, y - y0, x1 - x0, y1 - y0
            along = ((dx * across + dy * down) / (across**2 + down**2)).clip(0, 1)
            nearest = np.minimum(nearest, (dx - along * across) ** 2 + (dy - along * down) ** 2)
            inside ^= ((y0 > y) != (y1 > y)) & ((dx * down < dy * across) == (down > 0))
        return np.asarray(np.where(inside, 1, -1) * np.sqrt(nearest), np.float64)

    def holds(self, position: Floats, noise: Floats, is_start: Flags) -> Flags:
        """Whether the target is inside at each sample, given the deviation of its `noise` in pixels.

        A crossing counts from the moment that it happens, if the target then gets clear of the border.
        """
        depth = self.depth(position)
        inside = depth >= 0
        stays = Runs.from_starts(is_start | np.append(True, inside[1:] != inside[:-1]))
        margin = np.minimum(MARGIN * noise, self.thickness / 4)
        mean = stays.sums(depth) / stays.lengths
        variance = stays.sums((depth - stays.spread(mean)) ** 2) / stays.lengths
        steady = (stays.lengths >= STEADY_SAMPLES) & (mean**2 > 9 * variance + noise[stays.starts] ** 2 / 4)
        clear = (stays.sums(np.abs(depth) > margin) > 0) | steady
        if not clear.any():
            return np.full(len(depth), depth.mean() >= 0)
        latest = np.maximum.accumulate(np.where(clear, np.arange(len(clear)), clear.argmax()))
        return stays.spread(inside[stays.starts][latest])

    @property
    def thickness(self) -> float:
        """Twice the area over the perimeter, which is the width of a narrow zone."""
        x, y = corners = self.outline
        area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        return float(2 * area / np.hypot(*(corners - np.roll(corners, 1, 1))).sum())


def parse_zones(zones: AnyZones | str) -> tuple[Zone, ...]:
    """Zones from texts for `parse_zone`, or from a mapping of names to shapes. Names must differ."""
    if isinstance(zones, Mapping):
        parsed = [_zone(str(name), shape) for name, shape in zones.items()]
    else:
        listed = [zones] if isinstance(zones, str) else zones
        parsed = [zone if isinstance(zone, Zone) else parse_zone(zone) for zone in listed]
    names = [zone.name for zone in parsed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two zones are named {twice[0]!r}; give each a name of its own")
    return tuple(parsed)


def parse_zone(text: str) -> Zone:
    """A zone such as `nest=circle:200,150,40`. Without the shape's name, the count of numbers gives it.

    Raises:
        ValueError: It has no name or another form, encloses nothing, or crosses itself.
    """
    name, _, shape = str(text).rpartition("=")
    return _zone(name, shape)


def _zone(name: str, shape: str | Iterable[float] | Iterable[Iterable[float]]) -> Zone:
    if not (name := " ".join(name.split())):
        raise ValueError(f"the zone {shape!r} has no name; expected {ZONE_FORM}")
    refusal, kind = f"cannot use the zone {name!r}, {shape!r}", None
    if isinstance(shape, str):
        word, shape = re.split(r"(?![a-z])", plain(shape).lower(), maxsplit=1)
        if word and word not in _SHAPES:
            raise ValueError(f"{refusal}: the shape {word!r} is unknown; expected {ZONE_FORM}")
        kind, shape = _SHAPES.get(word), shape.lstrip(":, ")
    zones, reasons = [], []
    for numbers in readings(shape):
        try:
            if fitting := _shaped(name, kind, numbers):
                zones.append(fitting)
        except ValueError as error:
            reasons.append(str(error))
    if not zones or (reasons and not could_be_decimal_commas(str(shape))):
        raise ValueError(f"{refusal}: {reasons[0] if reasons else f'expected {ZONE_FORM}'}")
    if len(zones) > 1 and could_be_decimal_commas(str(shape)):
        raise ValueError(
            f"{refusal}: its commas could mark decimals; write those with a point, or name the shape"
        )
    return zones[0]


def _shaped(name: str, kind: str | None, numbers: list[float]) -> Zone | None:
    """None if the count of numbers does not suit the shape."""
    if max(map(abs, numbers), default=0) > LARGEST_COORDINATE:
        raise ValueError(f"it reaches past {LARGEST_COORDINATE} pixels")
    match kind, numbers:
        case "circle" | None, [x, y, radius]:
            if radius <= 0:
                raise ValueError("its radius must be above 0")
            zone = Zone(name, ((x, y),), radius)
        case "rect" | None, [x, y, width, height]:
            if min(width, height) <= 0:
                raise ValueError("its width and height must be above 0")
            zone = Zone(name, ((x, y), (x + width, y), (x + width, y + height), (x, y + height)))
        case "polygon" | None, _ if len(numbers) >= 6 and len(numbers) % 2 == 0:
            points = list(zip(numbers[::2], numbers[1::2], strict=True))
            zone = Zone(
                name, tuple(p for p, after in zip(points, points[1:] + points[:1], strict=True) if p != after)
            )
            if len(zone.points) > 3 and _crosses_itself(zone.outline):
                raise ValueError("its sides cross; list the corners in order around it")
            if len(zone.points) < 3 or zone.thickness < 1e-9:
                raise ValueError("its corners lie on one line")
        case _:
            return None
    if zone.outline.max(1).min() <= 0:
        raise ValueError(
            "it lies outside the picture, whose pixels count from the top left, with y downwards"
        )
    return zone


def _crosses_itself(corners: Floats) -> bool:
    starts = corners[0] + 1j * corners[1]
    ends = np.roll(starts, -1)
    normals = (ends - starts).conj()[:, None]
    start_side, end_side = ((normals * (points - starts[:, None])).imag for points in (starts, ends))
    straddles = start_side * end_side < -1e-9
    return bool((straddles & straddles.T).any())
