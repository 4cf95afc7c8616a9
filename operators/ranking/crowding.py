"""Crowding distance (Deb and others, 2002), and thinning a front by it."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from .ordering import order_by


@kernel
def least_crowded(objectives: Array, rows: Array, keep: int) -> Array:
    """At most `keep` of a front's rows, the most isolated first.

    Rows go one at a time and their neighbours' distances are updated, which spreads the rest more
    evenly than cutting once by the first distances (Kukkonen and Deb, 2006).
    """
    count, dimensions = len(rows), objectives.shape[1]
    values = np.empty((dimensions, count))
    before, after = np.empty((dimensions, count), np.int64), np.empty((dimensions, count), np.int64)
    for objective in range(dimensions):
        _link(objectives, rows, objective, values[objective], before[objective], after[objective])
    distance = np.empty(count)
    for member in range(count):
        distance[member] = _distance(values, before, after, member)
    if keep < count:
        _thin(values, before, after, distance, count - keep)
    for member in range(count):
        distance[member] = -distance[member]
    order = order_by(distance)[: min(keep, count)]
    for place in range(len(order)):
        order[place] = rows[order[place]]
    return order


@subroutine
def _link(objectives: Array, rows: Array, objective: int, values: Array, before: Array, after: Array) -> None:
    """Scale one objective to a range of 1, and link each member to its neighbours in it."""
    for member in range(len(rows)):
        values[member] = min(max(objectives[rows[member], objective], -1e300), 1e300)
    order = order_by(values)
    span = values[order[-1]] - values[order[0]]
    for place in range(len(rows)):
        member = order[place]
        values[member] = values[member] / span if span > 1e-300 else 0.0
        before[member] = order[place - 1] if place else -1
        after[member] = order[place + 1] if place + 1 < len(rows) else -1


@inline
def _distance(values: Array, before: Array, after: Array, member: int) -> float:
    total = 0.0
    for objective in range(len(values)):
        lower, upper = before[objective, member], after[objective, member]
        total += 1e9 if min(lower, upper) < 0 else values[objective, upper] - values[objective, lower]
    return total


@subroutine
def _thin(values: Array, before: Array, after: Array, distance: Array, removals: int) -> None:
    """Remove the most crowded members in turn, leaving their distance at -1."""
    count = len(distance)
    winners = knockout(distance)
    for _ in range(removals):
        member = winners[1]
        distance[member] = np.inf
        replay(distance, winners, member)
        for objective in range(len(values)):
            lower, upper = before[objective, member], after[objective, member]
            if lower >= 0:
                after[objective, lower] = upper
            if upper >= 0:
                before[objective, upper] = lower
        for objective in range(len(values)):
            for neighbour in (before[objective, member], after[objective, member]):
                if neighbour >= 0:
                    distance[neighbour] = _distance(values, before, after, neighbour)
                    replay(distance, winners, neighbour)
    for member in range(count):
        if distance[member] == np.inf:
            distance[member] = -1.0


@subroutine
def knockout(distance: Array) -> Array:
    """A tournament tree: each node holds the member with the least distance below it, and node 1 is the root."""
    count = len(distance)
    winners = np.empty(2 * count, np.int64)
    for node in range(2 * count - 1, 0, -1):
        winners[node] = node - count if node >= count else _more_crowded(distance, winners, node)
    return winners


@inline
def _more_crowded(distance: Array, winners: Array, node: int) -> int:
    left, right = winners[2 * node], winners[2 * node + 1]
    return int(right if distance[right] < distance[left] else left)


@inline
def replay(distance: Array, winners: Array, member: int) -> None:
    """Update the tree after a member's distance grew, which matters only where it had won."""
    node = (member + len(distance)) >> 1
    while node and winners[node] == member:
        winners[node] = _more_crowded(distance, winners, node)
        node >>= 1
