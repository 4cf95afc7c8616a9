"""The numerics of a least-squares search: the scale of each variable, where to start, and the step."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel
from ....problems.compiled.maths import exp, log
from ....problems.compiled.random import uniform
from ....problems.compiled.scalars import logarithm
from ....problems.spaces.numeric import Box
from ....problems.spaces.unit_cube import LOG_REAL, REAL, WHOLE
from .matrices import dot, factorise, solve
from .quadratic_step import INSIDE, constrain, newton_step

DECADES, PLAIN_DECADES = 4.0, 0.7  # over which starts shrink, and the first part of those, where they do not
LEAST_DAMPING, MOST_DAMPING, BISECTIONS = 1e-15, 1e9, 9  # relative to the largest curvature


def free_variables(space: Box, genome: Array) -> Array:
    """The places of the real variables that can move."""
    return np.flatnonzero((space.kinds < WHOLE) & (space.lower < space.upper) & space.active(genome[None])[0])


def natural_scales(space: Box, point: Array) -> Array:
    """The distances in the unit cube, of at most 1, over which the variables change by their own size."""
    scales = np.abs(point + space.lower / np.where(space.lower < space.upper, space.upper - space.lower, 1))
    for at in np.flatnonzero(space.kinds == LOG_REAL):
        scales[at] = 1 / max(logarithm(space.upper[at]) - logarithm(space.lower[at]), 1)
    return np.asarray(np.minimum(scales, 1))


@kernel
def nearer_zero(random: Array, points: Array, lower: Array, upper: Array, kinds: Array) -> Array:
    """Uniform points, moved toward the place in the box that is nearest to zero by up to some powers of ten.

    Bounds tend to be generous, and then a uniform point is far too large in every variable.
    """
    moved = points.copy()
    for row in range(len(points)):
        shared, own_part = uniform(random), uniform(random)
        for at in range(len(lower)):
            zero = -lower[at] / (upper[at] - lower[at]) if lower[at] < upper[at] else 9.0
            if kinds[at] == REAL and -0.1 < zero < 1.1:
                power = max(DECADES * (shared + own_part * (uniform(random) - shared)) - PLAIN_DECADES, 0.0)
                zero = min(max(zero, 0.0), 1.0)
                moved[row, at] = zero + (points[row, at] - zero) * exp(-log(10.0) * power)
    return moved


def damped_step(
    slopes: Array, values: Array, count: int, point: Array, scales: Array, radius: float
) -> tuple[Array, float, bool]:
    """The step in the cube that most lowers the squares of `count` linear residuals, within `radius` on the `scales`.

    The other `values` are constraints, and `slopes` is (variables, values). It also returns the highest multiplier
    of a constraint, and whether the radius held the step back.
    """
    limits = slopes[:, count:].T
    norms = np.sqrt((limits * limits).sum(axis=1))
    norms[norms == 0] = np.inf
    normals, distances = np.ascontiguousarray(limits / norms[:, None]), values[count:] / norms + INSIDE
    distances = np.minimum(distances, radius / 2 * np.sqrt(np.square(normals * scales).sum(axis=1)))  # what is in reach
    products = _products(np.vstack([slopes[:, :count], values[:count]]))
    largest = (products.diagonal()[:-1] * scales * scales).max()
    step, multipliers = np.zeros(len(point)), np.zeros(len(norms) + 2 * len(point))
    if not 0 < largest < np.inf:
        return step, 0.0, False
    is_held = _search(products / largest, normals, distances, point, scales, radius, step, multipliers)
    return step, 2 * largest * (multipliers[: len(norms)] / norms).max(initial=0.0), is_held


@kernel
def _products(rows: Array) -> Array:
    products = np.empty((len(rows), len(rows)))
    for row in range(len(rows)):
        for other in range(row + 1):
            products[row, other] = products[other, row] = dot(rows[row], rows[other])
    return products


@kernel
def _search(
    products: Array, normals: Array, distances: Array, point: Array, scales: Array, radius: float,
    best: Array, best_multipliers: Array,
) -> bool:  # fmt: skip
    """Bisect for the least damping whose step is within the radius. Returns whether it needed any."""
    size, low, high = len(point), LEAST_DAMPING, MOST_DAMPING
    upper, zeros = np.empty((size, size)), np.zeros((size, size))
    for attempt in range(BISECTIONS + 1):
        damping, damped, length = np.sqrt(low * high) if attempt else low, products.copy(), np.inf
        for at in range(size):
            damped[at, at] += damping / (scales[at] * scales[at])
        if factorise(damped, upper, size):
            roots = upper.copy()  # the sum of their outer products is the inverse, as with the pairs of BFGS
            for row in range(size):
                solve(upper, roots[row], size)
            step, length = newton_step(products[size, :size], zeros[0], roots, zeros), 0.0
            multipliers = np.zeros(len(best_multipliers))
            constrain(step, multipliers, normals, distances, point, zeros[0], roots, zeros)
            for at in range(size):
                length += step[at] * step[at] / (scales[at] * scales[at])
            is_last_hope = high == MOST_DAMPING and attempt == BISECTIONS  # constraints may need more room
            if length <= radius * radius or is_last_hope:
                for at in range(size):
                    best[at] = step[at]
                for at in range(len(multipliers)):
                    best_multipliers[at] = multipliers[at]
                length = 0.0
        if not (length or attempt):
            return False
        low, high = (damping, high) if length else (low, damping)
    return True
