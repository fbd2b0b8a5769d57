"""Distance and heading, which tell motion from jitter."""

import numpy as np

from keepsight.outputs.measuring.fit import Motion
from keepsight.outputs.measuring.polynomials import Flags, Floats, Runs

SIGNIFICANT = 4.0  # standard errors by which a velocity must differ from zero to have a direction
TANGLED = 8.0  # a path's length over its spread. A line has 3.5, a circle 6.3, and there and back 6.9
SHORTEST_REST = 8  # samples


def distance_and_heading(time: Floats, motion: Motion, is_start: Flags) -> tuple[Floats, Floats]:
    """The pixels travelled so far, and the heading in degrees anticlockwise from the right, or NaN.

    The distance is the integral of the fitted speed, since chords between frames would cut corners. A rest
    adds only the straight line from its start to its end, and a span that is all one rest adds nothing.
    """
    speed = motion.path_speed
    steps = np.append(0, np.diff(time) * (speed[1:] + speed[:-1]) / 2)  # each is from the sample before
    after = np.flatnonzero(motion.is_break)
    jumps = np.hypot(*(motion.position[:, after] - motion.position[:, after - 1]))
    steps[after] = np.maximum(steps[after], jumps)
    steps[is_start] = 0
    has_heading = (motion.velocity**2).sum(0) > SIGNIFICANT**2 * motion.velocity_variance
    rests = _rests(motion, steps, has_heading, Runs.from_starts(is_start))
    chords = np.hypot(*(motion.position[:, rests.stops - 1] - motion.position[:, rests.starts]))
    chords[is_start[rests.starts] & np.append(is_start, True)[rests.stops]] = 0
    inner = Runs(rests.starts + 1, rests.stops)
    steps[inner.samples()] = inner.spread(chords / np.maximum(inner.lengths, 1))
    has_heading[rests.samples()] = False
    heading = np.degrees(np.arctan2(-motion.velocity[1], motion.velocity[0]))
    return steps.cumsum(), np.where(has_heading, heading, np.nan)


def _rests(motion: Motion, steps: Floats, has_heading: Flags, blocks: Runs) -> Runs:
    """Stretches where the path stays within the noise and goes nowhere, found by halving the others."""
    residual, jitter, wander = (motion.residual**2).mean(0), motion.noise.jitter, motion.noise.wander
    found = [blocks.where(blocks.lengths < 0)]
    while len(blocks.starts):
        lengths, samples = blocks.lengths, blocks.samples()
        firsts = lengths.cumsum() - lengths
        points = motion.position.take(samples, axis=1)
        squares = ((points - blocks.spread(np.add.reduceat(points, firsts, 1) / lengths)) ** 2).sum(0)
        spread = np.sqrt(np.add.reduceat(squares, firsts) / lengths)
        # A box that wanders leaves large residuals too, and a small but smooth motion does not.
        variance = np.clip(4 * blocks.sums(residual), blocks.sums(jitter), blocks.sums(wander)) / lengths
        radius = 2 * np.sqrt(variance)
        confined = (spread <= radius) & (np.maximum.reduceat(squares, firsts) <= (3 * radius) ** 2)
        tangled = blocks.sums(steps) - steps[blocks.starts] > TANGLED * spread
        at_rest = confined & (tangled | (blocks.sums(has_heading) < lengths / 2))
        found.append(blocks.where(at_rest))
        starts, stops = blocks.where(~at_rest & (lengths >= 2 * SHORTEST_REST))
        middles = (starts + stops) // 2
        blocks = Runs(np.append(starts, middles), np.append(middles, stops))
    return Runs(*np.hstack(found))
