"""Survival by Pareto rank and reference directions."""

import functools
import itertools
import math

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel, subroutine
from ...base.validation import NotNegative
from ..ranking.ordering import order_by
from ..ranking.pareto import NOT_WEAK, by_front
from ..ranking.scales import on_scale, scales_of
from .front_survival import FrontSurvival, contested_end

ALONG_AXIS = 0.02  # in the search for an axis's end point, the weight of its own objective against the others
SHORTEST_AXIS = 0.05  # an end point nearer than this to the best values says nothing of the scale


class ReferenceDirections(FrontSurvival):
    """NSGA-III (Deb and Jain, 2014): keeps the best fronts, and shares out the last among evenly spread directions.

    Within a direction the best is the one whose distance along it, plus `penalty` times its distance from it,
    is least, as in θ-DEA (Yuan and others, 2016). There are at most as many directions as individuals.
    """

    penalty: NotNegative = 5.0

    def choose(self, objectives: Array, violation: Array, size: int) -> Array:
        return _best_by_direction(objectives, violation, size, directions(objectives.shape[1], size), self.penalty)


@functools.lru_cache(maxsize=64)
def directions(objectives: int, most: int) -> Array:
    """(objectives, n) unit vectors through the finest lattice of Das and Dennis (1998) that `most` allows.

    A lattice with no point inside the simplex gets a second one of half the size, if there is room.
    """
    outer = _finest(objectives, most)
    points = _lattice(objectives, outer)
    if 0 < outer < objectives:
        inner = _finest(objectives, most - len(points))
        points = np.vstack([points, (_lattice(objectives, inner) + 1 / objectives) / 2])[:most]
    lengths = np.sqrt(np.add.accumulate(points * points, axis=1)[:, -1])  # in a fixed order, for the same bits
    return np.ascontiguousarray(points.T / lengths)


def _finest(objectives: int, most: int) -> int:
    divisions = 0
    while objectives > 1 and math.comb(divisions + objectives, objectives - 1) <= most:
        divisions += 1
    return divisions


def _lattice(objectives: int, divisions: int) -> Array:
    if not divisions:
        return np.full((1, objectives), 1 / objectives)
    places = divisions + objectives - 1
    cuts = np.array(list(itertools.combinations(range(places), objectives - 1)))
    return (np.diff(cuts, axis=1, prepend=-1, append=places) - 1) / divisions


@kernel
def _best_by_direction(objectives: Array, violation: Array, size: int, lines: Array, penalty: float) -> Array:
    rows, starts = by_front(objectives, violation, NOT_WEAK)
    contenders = rows[: contested_end(starts, size)].copy()
    points = on_scale(objectives, contenders, scales_of(objectives, contenders))
    _scale_to_ends(points)
    niches, costs = _associate(points, lines, penalty)
    taken = np.zeros(lines.shape[1])
    for rank in range(len(starts) - 1):
        start, end = starts[rank], starts[rank + 1]
        if start >= size:
            break
        # The directions take turns, each offering its best member that is left.
        by_cost, turns = order_by(costs[start:end]), np.empty(end - start)
        for place, member in enumerate(by_cost):
            turns[place] = taken[niches[start + member]]
            taken[niches[start + member]] += 1
        for place, index in enumerate(order_by(turns)):
            rows[start + place] = contenders[start + by_cost[index]]
    return rows[:size]


@subroutine
def _scale_to_ends(points: Array) -> None:
    """Rescale (k, n) points so that the one nearest to each axis reaches 1 on it."""
    lengths = np.ones(len(points))
    for axis in range(len(points)):
        least = np.inf
        for member in range(points.shape[1]):
            off_axis = 0.0
            for objective in range(len(points)):
                off_axis = max(off_axis, points[objective, member] * (objective != axis))
            if off_axis + ALONG_AXIS * points[axis, member] < least:
                least, lengths[axis] = off_axis + ALONG_AXIS * points[axis, member], points[axis, member]
    for axis in range(len(points)):
        if lengths[axis] > SHORTEST_AXIS:
            for member in range(points.shape[1]):
                points[axis, member] /= lengths[axis]


@subroutine
def _associate(points: Array, lines: Array, penalty: float) -> tuple[Array, Array]:
    """Each point's nearest direction, and its cost there."""
    niches, costs, along = np.empty(points.shape[1], np.int64), np.empty(points.shape[1]), np.empty(lines.shape[1])
    for member in range(points.shape[1]):
        square = 0.0
        for line in range(len(along)):
            along[line] = 0.0
        for objective in range(len(points)):
            value = np.float64(points[objective, member])
            square += value * value
            for line in range(len(along)):
                along[line] += value * lines[objective, line]
        nearest, longest = 0, along[0]
        for line in range(1, len(along)):
            if along[line] > longest:
                nearest, longest = line, along[line]
        niches[member], costs[member] = nearest, longest + penalty * np.sqrt(max(square - longest * longest, 0.0))
    return niches, costs
