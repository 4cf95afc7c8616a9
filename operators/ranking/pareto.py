"""Pareto dominance over (n, k) arrays of minimised objectives without NaN."""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from ...problems.compiled.bitwise import float_bits
from .ordering import order_by, reorder_by
from .sweeps import is_repeat, ranks_of_many, ranks_of_three, ranks_of_two

FEW_TIES = 32  # that insertion sorts
# As arguments, a plain 0 or False would each have a kernel compiled once more.
FIRST: Any = np.int64(0)
NOT_WEAK: Any = np.bool_(False)


def non_dominated(objectives: Array, violation: Array) -> Array:
    """The front of the least violating rows, in lexicographic order. Of equal rows the first stays.

    The choice of method is made out here, so that a run compiles only the one that it needs.
    """
    if objectives.shape[1] == 1:
        least = violation.min(initial=np.inf)
        rows = np.flatnonzero(violation == least)
        return rows[objectives[rows, 0].argmin(keepdims=True)] if least < np.inf else rows[:0]
    rows = _contenders(objectives, violation)
    if objectives.shape[1] == 2:
        ranks = ranks_of_two(objectives, rows, 1)
    elif objectives.shape[1] == 3:
        ranks = ranks_of_three(objectives, rows, 1)
    else:
        ranks = ranks_of_many(objectives, rows, 1, False)
    return _distinct_first_front(objectives, rows, ranks)


@kernel
def pareto_ranks(objectives: Array, rows: Array, weak: bool) -> Array:
    """The front of each of `rows`, which are in lexicographic order, counting from 0.

    If `weak`, a row is beaten only by one that is strictly better in every objective.
    """
    if weak or objectives.shape[1] > 3:
        return ranks_of_many(objectives, rows, len(rows), weak)
    if objectives.shape[1] == 3:
        return ranks_of_three(objectives, rows, len(rows))
    return ranks_of_two(objectives, rows, len(rows))


@kernel
def by_front(objectives: Array, violation: Array, weak: bool) -> tuple[Array, Array]:
    """All rows, front by front and then the infeasible from the least violating; and where each front starts.

    The last of the starts is that of the infeasible.
    """
    rows, feasible, infeasible = np.empty(len(violation), np.int64), 0, len(violation)
    for row in range(len(violation) - 1, -1, -1):
        if violation[row]:
            infeasible -= 1
            rows[infeasible] = row
        else:
            rows[feasible] = row
            feasible += 1
    if feasible < len(rows):
        for place, row in enumerate(reorder_by(rows[feasible:], violation)):
            rows[feasible + place] = row
    ordered = lexicographic(objectives, rows[:feasible])
    ranks = pareto_ranks(objectives, ordered, weak)
    starts, fronts = np.zeros(feasible + 2, np.int64), 0
    for rank in ranks:
        starts[rank + 2] += 1
        fronts = max(fronts, rank + 1)
    for rank in range(fronts):
        starts[rank + 2] += starts[rank + 1]
    for place in range(feasible):
        rows[starts[ranks[place] + 1]] = ordered[place]
        starts[ranks[place] + 1] += 1
    return rows, starts[: fronts + 1]


@kernel
def lexicographic(objectives: Array, rows: Array) -> Array:
    """`rows` sorted by the first objective, then the second, and so on. No row dominates an earlier one."""
    ordered, start = _sorted_by(objectives, rows, FIRST), 0
    for end in range(1, len(rows) + 1):
        if end < len(rows) and objectives[ordered[end], 0] == objectives[ordered[start], 0]:
            continue
        if end - start > FEW_TIES:
            tied = ordered[start:end]
            for objective in range(objectives.shape[1] - 1, 0, -1):
                tied = _sorted_by(objectives, tied, objective)
            for place in range(start, end):
                ordered[place] = tied[place - start]
        else:
            for index in range(start + 1, end):
                place, row = index, ordered[index]
                while place > start and _comes_after(objectives, ordered[place - 1], row):
                    ordered[place] = ordered[place - 1]
                    place -= 1
                ordered[place] = row
        start = end
    return ordered


@subroutine
def _sorted_by(objectives: Array, rows: Array, objective: int) -> Array:
    values = np.empty(len(rows))
    for place in range(len(rows)):
        values[place] = objectives[rows[place], objective]
    order = order_by(values)
    for place in range(len(rows)):
        order[place] = rows[order[place]]
    return order


@inline
def hash_without(objectives: Array, row: int, skipped: int) -> np.uint64:
    """A hash of a row's objectives but one."""
    mixed = np.uint64(0)
    for objective in range(objectives.shape[1]):
        if objective != skipped:
            word = mixed ^ float_bits(objectives[row, objective] + 0.0)  # + 0.0 makes -0.0 zero
            mixed = (word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return mixed >> np.uint64(32)


@inline
def _no_worse(objectives: Array, row: int, other: int) -> bool:
    holds = True
    for objective in range(objectives.shape[1]):
        holds &= objectives[row, objective] <= objectives[other, objective]
    return holds


@inline
def _comes_after(objectives: Array, row: int, other: int) -> bool:
    for objective in range(objectives.shape[1]):
        if objectives[row, objective] != objectives[other, objective]:
            return bool(objectives[row, objective] > objectives[other, objective])
    return False


@kernel
def _contenders(objectives: Array, violation: Array) -> Array:
    """The least violating rows in lexicographic order, less some that are plainly beaten."""
    least = np.inf
    for value in violation:
        least = min(least, value)
    # Whole-number objectives repeat endlessly, so most rows fall to one look-up before the sort.
    rivals = np.full(2048, -1)
    rows, count = np.empty(len(objectives), np.int64), 0
    for row in range(len(objectives) if least < np.inf else 0):
        if violation[row] == least:
            slot = hash_without(objectives, row, objectives.shape[1] - 1) & np.uint64(len(rivals) - 1)
            if rivals[slot] < 0 or not _no_worse(objectives, rivals[slot], row):
                rivals[slot] = rows[count] = row
                count += 1
    return lexicographic(objectives, rows[:count])


@kernel
def _distinct_first_front(objectives: Array, rows: Array, ranks: Array) -> Array:
    kept, count = np.empty(len(rows), np.int64), 0
    for place in range(len(rows)):
        if ranks[place] == 0 and not is_repeat(objectives, rows, place):
            kept[count] = rows[place]
            count += 1
    return kept[:count]
