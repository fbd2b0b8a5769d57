"""Predicting where the target will be, and how far off that prediction may be."""

import math
from dataclasses import dataclass

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.aligner import TemplateAligner

Point = tuple[float, float]
ERROR_RATE = 0.15  # a measurement, for the running means of squared errors
LONGEST_GAP = 12  # frames; recent motion is not carried on for longer, nor learned across such a gap
DRIFT_RATE = 0.04  # a measurement, for the long-term velocity
LONGEST_COAST = 60  # frames for which an unseen target keeps that velocity
STRAIGHT = 0.6, 0.9  # that velocity over the mean speed, from where it starts to count to where it fully does
SLOW = 0.08  # target sides a frame
BOUNCE = 5  # times its usual error, from which a flying target has hit something
DAMPING = 0.85  # a frame, of the motion of a target that is not seen


@dataclass
class _Filter:
    """An alpha-beta-gamma filter that takes each measured position as it is. Vectors are x + iy pixels."""

    velocity_gain: float
    acceleration_gain: float = 0.0
    follows_scene: bool = False  # its motion adds to that of the target's surroundings
    velocity: complex = 0j  # a frame
    acceleration: complex = 0j
    squared_error: float = 0.0

    def step(self, frames: float, scene: complex) -> complex:
        return (self.velocity + self.acceleration * frames / 2) * frames + scene * self.follows_scene

    def update(self, step: complex, frames: float, scene: complex, count: int) -> None:
        """Take in the `count`th step. The first steps set the filter's state, and are not held against it."""
        error = step - self.step(frames, scene)
        if self.acceleration_gain and count > 3 and abs(error) ** 2 > BOUNCE**2 * (self.squared_error + 1):
            self.squared_error = 2 * self.squared_error + 1
            self.velocity += error / frames + self.acceleration * frames  # gravity is as it was
            return
        if (judged := count - bool(self.velocity_gain) - bool(self.acceleration_gain)) > 0:
            self.squared_error += max(ERROR_RATE, 1 / judged) * (abs(error) ** 2 - self.squared_error)
        if count == 1:
            self.velocity = error / frames if self.velocity_gain else 0j
        elif self.velocity_gain:
            self.velocity += self.acceleration * frames + max(self.velocity_gain, 1 / count) * error / frames
            self.acceleration += self.acceleration_gain * error / frames**2


class MotionModel:
    """Mixes filters for several kinds of motion, each by how well it has predicted lately.

    Call `advance` for every frame, and then `update` if the target was seen in it.
    """

    predicted: Point
    _position: complex  # where the target was last seen
    _scene: complex  # how far its surroundings have moved since
    _frames: float  # since
    _damped_frames: float  # of motion that the prediction holds

    def __init__(self, center: Point, frame_size: tuple[int, int]) -> None:
        self.frame_size = frame_size
        self._drift, self._mean_speed = 0j, 0.0  # pixels a frame, over the long term
        self._steady, self._darting = _Filter(0.2), _Filter(0.8)
        self._filters = [
            _Filter(0.0),  # it jitters about one place
            self._steady,
            self._darting,
            _Filter(1.5, 1.0),  # it flies
            _Filter(0.2, follows_scene=True),  # the camera shakes
        ]
        self._frame_seconds: float | None = None  # the first interval, which counts as one frame
        self._squared_error = 0.0
        self.steps = 0  # that have been measured
        self.relocate(center)

    @property
    def error(self) -> float:
        """The root mean square error of the recent predictions, in pixels."""
        return math.sqrt(self._squared_error)

    @property
    def error_without_scene(self) -> float:
        """The same for the best filter that knows nothing of how the surroundings move."""
        return math.sqrt(min(each.squared_error for each in self._filters if not each.follows_scene))

    @property
    def speed(self) -> float:
        """Pixels a frame, lately."""
        return abs(self._darting.velocity)

    @property
    def drift(self) -> complex:
        """Pixels a frame, as x + iy, of a target that has long kept one course as a walker does; else 0."""
        straightness = (abs(self._drift) / (self._mean_speed + 1e-6) - STRAIGHT[0]) / (
            STRAIGHT[1] - STRAIGHT[0]
        )
        return self._drift * min(max(straightness, 0), 1)

    @property
    def travel(self) -> float:
        """Pixels from where the target was last seen to where it is predicted."""
        return abs(complex(*self.predicted) - self._position)

    def is_slow(self, size: float) -> bool:
        """Whether a target with sides of `size` pixels is known to move little from frame to frame."""
        return self.steps > 5 and self.speed < SLOW * size

    def advance(self, seconds: float | None, scene_shift: Point | None = None) -> None:
        """Predict the frame that comes `seconds` later, or one frame later if that is None or 0."""
        self._frame_seconds = self._frame_seconds or seconds
        frames = seconds / self._frame_seconds if seconds and self._frame_seconds else 1
        self._damped_frames = min(self._damped_frames + frames * DAMPING**self._frames, LONGEST_GAP)
        self._frames += frames
        self._scene += complex(*scene_shift) if scene_shift else 0
        step, total = 0j, 0.0
        for each in self._filters if scene_shift else self._filters[:-1]:
            weight = (each.squared_error + 0.1) ** -2
            step, total = step + weight * each.step(self._damped_frames, self._scene), total + weight
        position = self._position + step / total
        if self._frames > 1 and self.steps > LONGEST_GAP:
            position = self._coasted(position)
        self.predicted = position.real, position.imag

    def update(self, center: Point) -> None:
        """The target has moved to `center`."""
        if 0 < self._frames <= LONGEST_GAP:
            self.steps += 1
            error = math.dist(center, self.predicted) / max(self._frames, 1)
            rate = max(ERROR_RATE, 1 / max(self.steps - 1, 1))  # the first step could not be predicted
            self._squared_error += rate * (error**2 - self._squared_error)
            rate = max(DRIFT_RATE, 1 / self.steps)
            self._drift += rate * ((complex(*center) - self._position) / self._frames - self._drift)
            self._mean_speed += rate * (abs(self._steady.velocity) - self._mean_speed)
            for each in self._filters:
                each.update(complex(*center) - self._position, self._frames, self._scene, self.steps)
        self.relocate(center)

    def relocate(self, center: Point) -> None:
        """The target is at `center`, but how it got there tells nothing of its motion."""
        self.predicted = center
        self._position = complex(*center)
        self._scene = 0j
        self._frames = self._damped_frames = 0.0

    def resume(self, center: Point, velocity: complex) -> None:
        """The target is at `center`, and has kept `velocity` while another object was followed."""
        self.relocate(center)
        self._drift = velocity
        for each in self._filters:
            each.velocity, each.acceleration = velocity * bool(each.velocity_gain), 0j

    def _coasted(self, position: complex) -> complex:
        """A target keeps its drift while it is hidden."""
        frames = max(min(self._frames, LONGEST_COAST) - self._damped_frames, 0)
        position += self.drift * frames
        width, height = self.frame_size
        return complex(min(max(position.real, 0), width), min(max(position.imag, 0), height))

    def prior(self, box: Box, size: float, frames_lost: int) -> float:
        """0..1: how well a box of a target with sides of `size` pixels fits the prediction."""
        sigma = size * (0.5 + 0.05 * frames_lost) + 2 * self.error
        return math.exp(-((math.dist(box.center, self.predicted) / sigma) ** 2) / 2)

    def reach(self, size: float, frames_lost: int) -> float:
        """Pixels from the prediction within which the target must be. At first its speed is unknown."""
        return size * (2.5 + 0.012 * frames_lost**3) + (
            3 * self.error + 3 * self.travel if self.steps else 8 * size
        )


class SceneMotion:
    """Measures how a target's surroundings move from one frame to the next, as when the camera shakes."""

    def __init__(self, picture: Picture, target: Box, error: float) -> None:
        """`error` is the motion model's. The surroundings are taken wide enough to hold four times that."""
        span = min(max(12 * error, 10 * math.sqrt(target.area)), 0.7 * min(picture.size))
        self._region = Box.around(target.center, (span, span)).moved_inside(picture.size)
        self._aligner = TemplateAligner(picture, self._region)

    def shift(self, picture: Picture) -> Point | None:
        """In pixels, if the surroundings can be found."""
        box, residual = self._aligner.align(picture, self._region)
        (x, y), (last_x, last_y) = box.center, self._region.center
        return (x - last_x, y - last_y) if residual < 1 else None
