"""Genomes near a given one that have not been tried, for as long as the space has any."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel
from ....problems.compiled.maths import exp
from ....problems.compiled.random import below, uniform
from ....problems.spaces.conditions import is_inactive, rest_inactive
from ....problems.spaces.numeric import Box
from ....problems.spaces.unit_cube import CHOICE, WHOLE, unit_of, value_at
from .record import Record, enter

NEAR_ATTEMPTS, ATTEMPTS = 24, 32  # at one genome; the last ones lie anywhere
ONE_MORE_CHANGE = 0.35


def untried_near(random: Array, space: Box, record: Record, parent: Array, count: int, changes: int = 1) -> Array:
    """`count` new genomes, entered in the record, in which `changes` variables or a few more were moved.

    There are fewer only when the space is exhausted.
    """
    genomes = np.empty((count, space.length))
    record.reserve(count)
    table = record.slots, record.hashes, record.count
    box = space.lower, space.upper, space.kinds, space.rules, space.dependents_first
    return genomes[: _fill(random, parent, changes, *box, *table, genomes)]


@kernel
def moved(random: Array, unit: float, reach: float, lower: float, upper: float, kind: int, must: bool) -> float:
    """A valid coordinate of the unit cube within `reach`, or anywhere if that is infinite.

    A choice moves to any other option. If it `must`, a whole number moves at least to a neighbour.
    """
    step = reach * (uniform(random) + uniform(random) - 1)
    landing = min(max(unit + step, 0.0), 1.0) if reach < np.inf else uniform(random)
    if kind < WHOLE:
        return landing if lower < upper else 0.5
    value = value_at(landing, lower, upper, kind)
    if reach < np.inf and (must or kind == CHOICE):
        old = value_at(unit, lower, upper, kind)
        if kind == CHOICE:
            value = (old + 1 + below(random, int(upper))) % (upper + 1)
        elif value == old:
            value = min(old + 1, upper) if (step > 0 and old < upper) or old == lower else old - 1
    return unit_of(value, lower, upper, kind)


@inline
def _count_on(genome: Array, lower: Array, upper: Array, kinds: Array, rules: Array, digits: Array) -> bool:
    """Go to the next combination of whole values, as an odometer does. Returns whether it went round to the first.

    In `digits`, each variable comes before those that it depends on.
    """
    for at in digits:
        if kinds[at] >= WHOLE:
            if genome[at] < upper[at] and not is_inactive(genome, at, rules):
                genome[at] += 1
                return False
            genome[at] = lower[at] + 0.0
    return True


@kernel
def _fill(
    random: Array, parent: Array, changes: int, lower: Array, upper: Array, kinds: Array, rules: Array, digits: Array,
    slots: Array, hashes: Array, count: Array, genomes: Array,
) -> int:  # fmt: skip
    length, genome = len(parent), parent.copy()
    for row in range(len(genomes)):
        attempt = laps = 0
        while True:
            for at in range(length):
                genomes[row, at] = genome[at]
            rest_inactive(genomes, row, rules)
            if attempt and enter(slots, hashes, count, genomes, row):
                break
            attempt += 1
            if attempt > ATTEMPTS:
                laps += _count_on(genome, lower, upper, kinds, rules, digits)
                if laps == 2:
                    return row
                continue
            for at in range(length):
                genome[at] = parent[at]
            is_near = attempt <= NEAR_ATTEMPTS
            moves = changes + attempt // 4 if is_near else length
            while is_near and uniform(random) < ONE_MORE_CHANGE:
                moves += 1
            for move in range(moves):
                at = below(random, length) if is_near else move
                reach = exp(-6 * uniform(random)) if is_near else np.inf
                unit = unit_of(genome[at], lower[at], upper[at], kinds[at])
                unit = moved(random, unit, reach, lower[at], upper[at], kinds[at], is_near)
                genome[at] = value_at(unit, lower[at], upper[at], kinds[at])
    return len(genomes)
