"""Stable sorting and medians, tuned for arrays the size of a population."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine

# Up to this length, counting smaller values with vector instructions beats a branching sort.
COUNTED_RUN = 112
FULLEST_BUCKET = 24  # that insertion sorts


@kernel
def order_by(values: Array) -> Array:
    """The stable ascending order of values that hold no NaN. Long arrays are dealt into buckets by value first."""
    count, low, high = len(values), np.inf, -np.inf
    for value in values if count > COUNTED_RUN else values[:0]:
        if abs(value) < 1e300:
            low, high = value if value < low else low, value if value > high else high
    if not high - low > 1e-290:
        return _merged_order(values)
    buckets, ends, per_unit = np.empty(count, np.uint32), np.zeros(count + 2, np.uint32), (count - 1) / (high - low)
    for index in range(count):
        buckets[index] = int((min(max(values[index], low), high) - low) * per_unit)
    for index in range(count):
        ends[buckets[index] + 2] += 1
    fullest = 0
    for bucket in range(2, count + 2):
        fullest = max(fullest, ends[bucket])
        ends[bucket] += ends[bucket - 1]
    order, keys = np.empty(count, np.int64), np.empty(count)
    for index in range(count):
        free = ends[buckets[index] + 1]
        order[free], keys[free], ends[buckets[index] + 1] = index, values[index], free + 1
    for bucket in range(count if fullest > FULLEST_BUCKET else 0):
        if ends[bucket + 1] - ends[bucket] > FULLEST_BUCKET:
            _sort_stretch(order[ends[bucket] : ends[bucket + 1]], keys[ends[bucket] : ends[bucket + 1]])
    for index in range(1, count):
        if keys[index] < keys[index - 1]:
            place, row, key = index, order[index], keys[index]
            while place and key < keys[place - 1]:
                order[place], keys[place] = order[place - 1], keys[place - 1]
                place -= 1
            order[place], keys[place] = row, key
    return order


@subroutine
def _sort_stretch(order: Array, keys: Array) -> None:
    is_sorted = True
    for index in range(1, len(keys)):
        is_sorted &= keys[index - 1] <= keys[index]
    if not is_sorted:
        rows, values = order.copy(), keys.copy()
        for place, index in enumerate(_merged_order(values)):
            order[place], keys[place] = rows[index], values[index]


@subroutine
def _merged_order(values: Array) -> Array:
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


@subroutine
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
