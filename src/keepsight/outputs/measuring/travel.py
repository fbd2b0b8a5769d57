"""Distance and heading, which tell motion from jitter."""

import numpy as np

from keepsight.outputs.measuring.fit import Motion
from keepsight.outputs.measuring.polynomials import Flags, Floats, Indices, Runs

SIGNIFICANT = 4.0  # standard errors by which a velocity must differ from zero to have a direction
TANGLED = 8.0  # a path's length over its spread. A line has 3.5, a circle 6.3, and there and back 6.9
SHORTEST_REST = 8  # samples


def distance_and_heading(time: Floats, motion: Motion, is_start: Flags) -> tuple[Floats, Floats]:
    """The pixels travelled so far, and the heading in degrees anticlockwise from the right, or NaN.

    The distance is the integral of the fitted speed, since chords between frames would cut corners. A rest
    or a drift adds only the straight line from its start to its end. A span of one rest adds nothing.
    """
    speed = motion.path_speed
    steps = np.append(0, np.diff(time) * (speed[1:] + speed[:-1]) / 2)  # each is from the sample before
    after = np.flatnonzero(motion.is_break)
    jumps = np.hypot(*(motion.position[:, after] - motion.position[:, after - 1]))
    steps[after] = np.maximum(steps[after], jumps)
    steps[is_start] = 0
    has_heading = (motion.velocity**2).sum(0) > SIGNIFICANT**2 * motion.velocity_variance
    rests, drifts = _rests_and_drifts(motion, steps, has_heading, Runs.from_starts(is_start))
    straight = Runs(*np.hstack([rests, drifts]))
    chords = np.hypot(*(motion.position[:, straight.stops - 1] - motion.position[:, straight.starts]))
    chords[np.flatnonzero(is_start[rests.starts] & np.append(is_start, True)[rests.stops])] = 0
    inner = Runs(straight.starts + 1, straight.stops)
    steps[inner.samples()] = inner.spread(chords / np.maximum(inner.lengths, 1))
    has_heading[rests.samples()] = False
    heading = np.degrees(np.arctan2(-motion.velocity[1], motion.velocity[0]))
    return steps.cumsum(), np.where(has_heading, heading, np.nan)


def _rests_and_drifts(motion: Motion, steps: Floats, has_heading: Flags, blocks: Runs) -> tuple[Runs, Runs]:
    """Where the path only wanders about a point, and about a steady line. Other stretches are halved."""
    residual, noise = (motion.residual**2).mean(0), motion.noise
    rests, drifts = [], []
    while len(blocks.starts):
        lengths, samples = blocks.lengths, blocks.samples()
        firsts = lengths.cumsum() - lengths
        # A box that wanders leaves large residuals too, and a small but smooth motion does not.
        variance = np.clip(4 * blocks.sums(residual), blocks.sums(noise.jitter), blocks.sums(noise.wander))
        radius = 2 * np.sqrt(variance / lengths)

        offsets = motion.position.take(samples, axis=1)
        offsets -= blocks.spread(np.add.reduceat(offsets, firsts, 1) / lengths)
        spread = _spread(offsets, firsts, radius)
        tangled = blocks.sums(steps) - steps[blocks.starts] > TANGLED * spread
        at_rest = np.isfinite(spread) & (tangled | (blocks.sums(has_heading) < lengths / 2))

        along = samples - blocks.spread(blocks.starts + (lengths - 1) / 2)
        slope = np.add.reduceat(offsets * along, firsts, 1) / np.maximum(
            np.add.reduceat(along**2, firsts), 0.5
        )
        offsets -= blocks.spread(slope) * along
        wiggles = np.sqrt((np.diff(offsets, prepend=0) ** 2).sum(0))
        wiggles[firsts] = 0
        drifting = ~at_rest & (
            np.add.reduceat(wiggles, firsts) > 2 * TANGLED * _spread(offsets, firsts, radius)
        )

        rests.append(blocks.where(at_rest))
        drifts.append(blocks.where(drifting))
        starts, stops = blocks.where(~at_rest & ~drifting & (lengths >= 2 * SHORTEST_REST))
        middles = (starts + stops) // 2
        blocks = Runs(np.append(starts, middles), np.append(middles, stops))
    return Runs(*np.hstack(rests)), Runs(*np.hstack(drifts))


def _spread(offsets: Floats, firsts: Indices, radius: Floats) -> Floats:
    """Each block's root mean square offset, or infinity if the block strays beyond its `radius`."""
    squares = (offsets**2).sum(0)
    spread = np.sqrt(np.add.reduceat(squares, firsts) / np.diff(firsts, append=len(squares)))
    confined = (spread <= radius) & (np.maximum.reduceat(squares, firsts) <= (3 * radius) ** 2)
    return np.where(confined, spread, np.inf)
