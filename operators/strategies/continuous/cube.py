"""What the strategies for one objective on a box share: where they start, and what they know of the run's best."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel
from ....problems.compiled.maths import exp, log
from ....problems.compiled.random import uniform
from ....problems.spaces.numeric import Box
from ....problems.spaces.unit_cube import CHOICE, WHOLE
from ...population import Brood
from ...roles import Context

CENTRED_ISLANDS = 3
MANY_VALUES = 50
MOST_CELLS = 2**21  # members times variables
OFF_CENTRE = 0.05  # the very middle of a box is often a saddle or a singularity


def first_point(random: Array, context: Context) -> Array:
    """Where a search begins: on the first islands at the best known or else near the middle, on others anywhere."""
    anywhere = uniform_points(random, 1, context.space.length)[0]
    if context.island >= CENTRED_ISLANDS:
        return anywhere
    leader = leading_point(context)
    return 0.5 + OFF_CENTRE * (2 * anywhere - 1) if leader is None else leader


def leading_point(context: Context) -> Array | None:
    """The best point that the island knows of, unless every evaluation has failed."""
    known = context.population
    if not len(known) or known.violation[0] == np.inf:
        return None
    point: Array = context.space.to_unit(known.genomes[:1])[0]
    return point


def leading_score(context: Context) -> float:
    """The score of the best feasible genome that the island knows of, or infinity."""
    known = context.population
    return known.score[0] if len(known.score) and not known.violation[0] else np.inf


def grown(size: int, growth: int, restarts: int, largest_growth: int, length: int) -> int:
    """A population's size after some restarts. It starts small again before it outgrows its limit, or memory."""
    sizes = [size]
    while sizes[-1] * growth <= min(size * largest_growth, MOST_CELLS // length):
        sizes.append(sizes[-1] * growth)
    return sizes[restarts % len(sizes)]


def whole_steps(space: Box) -> Array:
    """(length,) distances in the unit cube from one whole value to the next, on average; 0 for real variables."""
    return np.where(space.kinds >= WHOLE, 1 / (space.upper - space.lower + 1), 0.0)


def is_gradual(context: Context) -> Array:
    """Whether each variable has slopes worth following: it is real, or has many values and no constraint to meet."""
    space = context.space
    has_many = (space.kinds != CHOICE) & (space.upper - space.lower >= MANY_VALUES)
    gradual: Array = (space.kinds < WHOLE) | (has_many & (not context.problem.is_constrained))
    return gradual


def signed_values(brood: Brood, tolerance: float, least: int) -> Array:
    """(n, m) values that are at most 0 where feasible. An equality gives two, one for each side of its tolerance.

    Where a round has fewer than `least`, as when all of it failed, the violation stands in for each. So it does in
    a row that was recalled from earlier evaluations, which keep only their violation.
    """
    values = brood.constraints
    if brood.evaluation.equalities:
        equalities = brood.equalities
        values = np.hstack([values, equalities - tolerance, -equalities - tolerance])
    violation = brood.violation[:, None]
    if values.shape[1] < least:
        return violation.repeat(least, axis=1)
    return np.where(np.isnan(values) & (violation < np.inf), violation, values)


@kernel
def uniform_points(random: Array, count: int, length: int) -> Array:
    """(count, length) points anywhere in the unit cube."""
    points = np.empty((count, length))
    for row in range(count):
        for at in range(length):
            points[row, at] = uniform(random)
    return points


@kernel
def log_uniform(random: Array, low: float, high: float) -> float:
    """A draw whose logarithm is uniform."""
    return low * exp(uniform(random) * log(high / low))
