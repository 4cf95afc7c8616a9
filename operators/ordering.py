"""Stable sorting and medians, tuned for arrays the size of a population."""

import numpy as np

from ..problems.compiled import Array, inline, kernel

# Up to this length, counting smaller values with vector instructions beats a branching sort.
COUNTED_RUN = 96


@kernel
def order_by(values: Array) -> Array:
    """The stable ascending order of values that hold no NaN."""
    count = len(values)
    order, ties = np.empty(count, np.int64), np.zeros(count, np.int64)
    for start in range(0, count, COUNTED_RUN):
        run = values[start : start + COUNTED_RUN]
        for index in range(len(run)):
            value, place = run[index], start
            for other in range(len(run)):
                place += run[other] < value
            order[place + ties[place]] = start + index
            ties[place] += 1
    spare, width = ties, COUNTED_RUN
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, end):
                first, second = order[min(left, middle - 1)], order[min(right, end - 1)]
                take_right = (left == middle) | ((right < end) & (values[second] < values[first]))
                spare[place] = second if take_right else first
                right += take_right
                left += 1 - take_right
        order, spare, width = spare, order, 2 * width
    return order


@kernel
def reorder_by(rows: Array, values: Array) -> Array:
    """`rows`, stably sorted by `values[rows]`."""
    keys = np.empty(len(rows))
    for place in range(len(rows)):
        keys[place] = values[rows[place]]
    order = order_by(keys)
    for place in range(len(rows)):
        order[place] = rows[order[place]]
    return order


@kernel
def best_first(violation: Array, score: Array) -> Array:
    order = order_by(score)
    for value in violation:
        if value:
            return reorder_by(order, violation)
    return order


@inline
def median_of_prefix(values: Array, count: int) -> float:
    """The median of the first `count` values, which are overwritten."""
    if count == 0:
        return np.nan
    rank, both = (count - 1) // 2, count % 2 == 0
    next_larger = np.inf
    while True:
        pivot = values[count // 2]
        smaller = larger = 0
        for index in range(count):
            smaller += values[index] < pivot
            larger += values[index] > pivot
        if smaller <= rank < count - larger:
            if not both or rank + 1 < count - larger:
                return float(pivot)
            for index in range(count):
                if pivot < values[index] < next_larger:
                    next_larger = values[index]
            return float(pivot / 2 + next_larger / 2)
        keep_smaller = rank < smaller
        if keep_smaller:
            next_larger = pivot
        else:
            rank -= count - larger
        kept = 0
        for index in range(count):
            value = values[index]
            values[np.uint64(kept)] = value
            kept += value < pivot if keep_smaller else value > pivot
        count = kept
