"""Choosing the untried genomes with the most expected improvement (Jones and others, 1998) under a process."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ....problems.compiled.maths import exp, log
from ....problems.compiled.random import below, uniform
from ....problems.spaces.conditions import rest_inactive
from ....problems.spaces.unit_cube import CHOICE, value_at
from .gaussian_process import BLOCK, CAPACITY, MOST_OUTPUTS, Process, assume, predict
from .neighbours import moved
from .record import VIOLATION, enter, hash_of, slot_of
from .training import SCALE

STAGES, OPENING_STAGES = 5, 2  # blocks of candidates for one genome, and those of them that start from known points
ANYWHERE = 10  # candidates that start from nothing
PARENT_SHARE = 0.15  # of the points, from which the others start
CURIOSITY = 1.3  # a factor on the objective's uncertainty, which a model fitted to few points underrates
LOGISTIC = 1.7  # the slope at which a logistic curve is closest to the normal distribution


@inline
def _softplus(value: float) -> float:
    return value if value > 15 else exp(value) if value < -15 else log(1 + exp(value))


@subroutine
def _worth(process: Process, moments: Array, column: int, bounds: Array, threshold: float) -> float:
    """The logarithm of the expected improvement times the chance of meeting every constraint."""
    left, worth = moments[len(bounds), column], 0.0
    for output in range(len(bounds)):
        deviation = np.sqrt(left * process.variances[output]) * (1.0 if output else CURIOSITY)
        margin = LOGISTIC * ((bounds[output] if output else threshold) - moments[output, column]) / deviation
        margin -= 0.1 * min(margin, 0.0) ** 2  # the tail of the normal distribution
        if output:
            worth -= _softplus(-margin)
        elif threshold < np.inf:
            worth += log(deviation) + margin if margin < -15 else log(deviation * _softplus(margin))
    return worth


@kernel
def propose(
    random: Array, process: Process, noise: float, bounds: Array, targets: Array, points: Array, outcomes: Array,
    rows: Array, settings: Array, is_local: bool, lower: Array, upper: Array, kinds: Array,
    rules: Array, unit_rules: Array, slots: Array, hashes: Array, entered: Array, genomes: Array,
) -> int:  # fmt: skip
    """Fill the first rows of `genomes` with new ones, enter them in the record, and return how many were found.

    Each comes from a short search: blocks of candidates about the best points, and then about the best candidate.
    `targets` are the outputs as the process was given them.
    """
    length, count, outputs = len(kinds), len(rows), len(bounds)
    threshold, leader = np.inf, rows[0]
    for place, row in enumerate(rows):  # by the model's opinion of each point, which sees through noise
        believed = targets[place, 0] - noise * process.weights[0, place]
        if outcomes[row, VIOLATION] == 0 and believed < threshold:
            threshold, leader = believed, row
    candidates, chosen = np.empty((BLOCK, length)), np.empty(length)
    places, cross = np.zeros((length, BLOCK), np.float32), np.empty((CAPACITY, BLOCK), np.float32)
    moments = np.empty((MOST_OUTPUTS + 1, BLOCK), np.float32)
    centre, radius, found = points[rows[0]], settings[SCALE, length], 0
    for _ in range(len(genomes)):
        most, hoped = -np.inf, threshold
        for stage in range(STAGES):
            is_opening = stage < OPENING_STAGES or most == -np.inf
            for column in range(BLOCK):
                parent = chosen
                if is_opening:
                    rank = int(len(rows) * PARENT_SHARE * uniform(random) ** 2)
                    parent = points[leader if is_local or uniform(random) < 0.3 else rows[rank]]
                fineness = uniform(random)
                reach = (
                    radius * (0.05 + fineness * fineness) * (2.0 if is_opening else 1 / (1 + stage - OPENING_STAGES))
                )
                is_anywhere = stage == 0 and not is_local and column < ANYWHERE
                certain, rate = below(random, length), uniform(random) * min(1.0, 12 / length)
                for at in range(length):
                    unit = parent[at]
                    if is_anywhere or at == certain or uniform(random) < (0.25 * rate if kinds[at] == CHOICE else rate):
                        wide = np.inf if is_anywhere else reach
                        unit = moved(random, unit, wide, lower[at], upper[at], kinds[at], at == certain)
                    candidates[column, at] = unit
                rest_inactive(candidates, column, unit_rules)
                for at in range(length):
                    places[at, column] = (candidates[column, at] - centre[at]) * settings[SCALE, at]
            predict(process, count, outputs, places, cross, moments)
            for column in range(BLOCK):
                worth = _worth(process, moments, column, bounds, threshold)
                if not worth > most:
                    continue
                for at in range(length):
                    genomes[found, at] = value_at(candidates[column, at], lower[at], upper[at], kinds[at])
                rest_inactive(genomes, found, rules)
                if slots[slot_of(slots, hashes, hash_of(genomes, found))]:
                    continue
                most, hoped = worth, moments[0, column] if outputs == 1 else threshold
                for at in range(length):
                    chosen[at] = candidates[column, at]
                assume(process, count, places, cross, column, moments[outputs, column] + noise)
        if most == -np.inf:
            break
        for at in range(length):
            genomes[found, at] = value_at(chosen[at], lower[at], upper[at], kinds[at])
        rest_inactive(genomes, found, rules)
        found += enter(slots, hashes, entered, genomes, found)
        threshold = min(threshold, hoped)
        count = count + 1 if count + 1 < CAPACITY else len(rows)
    return found
