"""The moves on a box. They work in the unit cube, so they serve variables of any kind and scale."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel
from ....problems.compiled.maths import exp
from ....problems.compiled.random import below, exponential, random_word, uniform
from ....problems.spaces.unit_cube import CHOICE, WHOLE, value_at
from ...roles import Context
from .moves import Moves

CROSSOVER, FEW_DIFFERENCES, ALL_DIFFERENCES, MUTATION = range(4)
SPREAD = 0.05  # a crossed variable's mean distance from a parent, as a share of the parents' distance
FEW = 0.1  # the mean share of the variables that take a difference, beside the one that always does
WEIGHT_RANGE, STEP_RANGE = 2.0, 5.0  # the weight of a difference and the size of a step go down to exp(-range)
MUTATED_CROSSES = 0.9  # once a variable has settled in the wrong basin, only mutation takes it out
REDRAWN = 0.3  # the share of mutations that draw a variable afresh


class BoxMoves(Moves):
    """Crossover and few differences solve separable problems, and all differences follow linked variables."""

    weights = np.array([0.35, 0.3, 0.2, 0.15])

    def breed(self, random: Array, genomes: Array, families: Array, moves: Array, context: Context) -> Array:
        space = context.space
        return _breed(random, genomes, space.to_unit(genomes), families, moves, space.lower, space.upper, space.kinds)


@kernel
def _breed(
    random: Array, genomes: Array, points: Array, families: Array, moves: Array,
    lower: Array, upper: Array, kinds: Array,
) -> Array:  # fmt: skip
    """`points` are the genomes in the unit cube. A variable that does not move keeps its very bits."""
    length = len(lower)
    children, point = np.empty((len(moves), length)), np.empty(length)
    for child in range(len(moves)):
        parent, mate, other, stranger = families[child, 0], families[child, 1], families[child, 2], families[child, 3]
        for at in range(length):
            children[child, at], point[at] = genomes[parent, at], points[parent, at]
        move, mutations = moves[child], 0
        if move == CROSSOVER:
            _cross(random, point, points, mate, kinds)
            mutations = int(uniform(random) < MUTATED_CROSSES)
        elif move == FEW_DIFFERENCES:  # a whole difference carries a variable from one basin to the next
            weight = 1.0 if uniform(random) < 0.5 else 0.5
            for _ in range(1 + int(exponential(random) * FEW * length)):
                at = below(random, length)
                point[at] = _shifted(points[mate, at], weight, points[stranger, at], points[other, at], kinds[at])
        elif move == ALL_DIFFERENCES:
            weight = exp(-WEIGHT_RANGE * uniform(random))
            for at in range(length):
                point[at] = _shifted(point[at], weight, points[mate, at], points[other, at], kinds[at])
        else:
            mutations = 1 + int(exponential(random) / 2)
        for _ in range(mutations):
            at = below(random, length)
            point[at] = _mutated(random, point[at], upper[at] - lower[at] + 1, kinds[at])
        # Optima often lie on a bound, but a population that piles up on one cannot leave it.
        stops_short = uniform(random) < 0.5
        for at in range(length):
            unit, own = point[at], points[parent, at]
            if unit != own:
                if stops_short and not 0 <= unit <= 1:
                    unit = (own + (unit > 1)) / 2
                children[child, at] = value_at(unit, lower[at], upper[at], kinds[at])
    return children


@inline
def _cross(random: Array, point: Array, points: Array, mate: int, kinds: Array) -> None:
    """Half of the variables land near either parent's, as in simulated binary crossover (Deb and Agrawal, 1995)."""
    for at in range(len(point)):
        coins = random_word(random)
        if coins & np.uint64(1):
            base = points[mate, at] if coins & np.uint64(2) else point[at]
            spread = SPREAD * exponential(random) * (points[mate, at] - point[at])
            point[at] = base if kinds[at] == CHOICE else base + (spread if coins & np.uint64(4) else -spread)


@inline
def _shifted(base: float, weight: float, toward: float, away: float, kind: int) -> float:
    """The step of differential evolution (Storn and Price, 1997). Choices can only be alike or not."""
    if kind == CHOICE:
        return base if toward == away else toward
    return base + weight * (toward - away)


@inline
def _mutated(random: Array, unit: float, whole_values: float, kind: int) -> float:
    """Drawn afresh, at times just past a bound, or moved by a step of log-uniform size."""
    if kind == CHOICE:
        return uniform(random)
    if uniform(random) < REDRAWN:
        return 1.1 * uniform(random) - 0.05
    step = exp(-STEP_RANGE * uniform(random)) * (2 * uniform(random) - 1)
    if kind >= WHOLE:  # a smaller step would be rounded away
        step += (1 if step > 0 else -1) / whole_values
    return unit + step
