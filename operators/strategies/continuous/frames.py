"""Where in the box a run begins, and with what steps.

Bounds are often far wider than the answer is large. If the best point lies very near to zero, most runs therefore
begin in a part of the box that is about as large as that point is. They are free to leave it.
"""

import functools
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....problems.spaces.numeric import Box
from ....problems.spaces.unit_cube import REAL
from ...roles import Context
from .cube import first_point, leading_point, log_uniform, uniform_points

NEAR_ZERO = 1e-10  # of a first guess, which is not at zero since that is often a singularity
SIDE = 4.0  # of a frame, as a multiple of the best point's mean distance from zero
LARGEST_SIDE = 0.15  # beyond which the whole box will do
LOOKS_FURTHER = 0.25  # the share of the runs whose frame may be of any size up to the whole box


class Frame(NamedTuple):
    """A part of the unit cube."""

    corner: Array
    sides: Array
    scale: float = 1.0  # the side in those variables that are narrowed

    def points(self, random: Array, count: int) -> Array:
        return self.at(uniform_points(random, count, len(self.sides)))

    def at(self, places: Array | float) -> Array:
        """The points that lie in the frame as those places do in the cube."""
        points: Array = self.corner + self.sides * places
        return points


@functools.lru_cache(maxsize=1)
def zero_of(space: Box) -> Array:
    """Each variable's place nearest to zero in the cube, or NaN if it is not a plain real that comes near."""
    zero = -space.lower / np.where(space.lower < space.upper, space.upper - space.lower, np.nan)
    return np.where((space.kinds == REAL) & (np.abs(zero - 0.5) < 0.51), np.clip(zero, 0, 1), np.nan)


def scale_at(point: Array | None, space: Box) -> float:
    """The side of the frame that suits a point. One that is still at the first guess says nothing."""
    distances = np.empty(0) if point is None else np.abs(point - zero_of(space))
    distances = distances[distances >= 0]
    side = SIDE * sum(distances.tolist()) / len(distances) if len(distances) else 1.0
    return side if 10 * NEAR_ZERO < side < LARGEST_SIDE else 1.0


def frame_of(scale: float, space: Box) -> Frame:
    zero = zero_of(space)
    sides = np.where(np.isnan(zero), 1.0, scale)
    return Frame(np.minimum(np.fmax(zero - sides / 2, 0), 1 - sides), sides, scale)


def drawn_frame(random: Array, context: Context) -> Frame:
    """For the next run."""
    scale = scale_at(leading_point(context), context.space)
    if scale < 1:
        looks_further = uniform_points(random, 1, 1)[0, 0] < LOOKS_FURTHER
        scale = log_uniform(random, scale, 1.0 if looks_further else 2 * scale)
    return frame_of(scale, context.space)


def first_points(random: Array, context: Context) -> Array:
    """The usual first point and, if the box comes near to zero, one there."""
    point, zero = first_point(random, context), zero_of(context.space)
    if np.isnan(zero).all():
        return point[None]
    return np.array([point, np.where(np.isnan(zero), point, frame_of(NEAR_ZERO, context.space).points(random, 1)[0])])
