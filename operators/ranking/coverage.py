"""Coverage: what is lost if one point of a front has to stand in for another.

The *gap* from a point to its stand-in is the length of the vector by which the stand-in is worse. This is the
distance of IGD+ (Ishibuchi and others, 2015) and of shift-based density estimation (Li, Yang and Liu, 2014). A point
that lags behind its neighbours has a small gap, so gaps reward progress as well as spread, in any number of objectives.

`points` are (k, n) float32 columns, as `scales.on_scale` makes them.
"""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from ...problems.compiled.lanes import FLOATS, if_above, load, repeat, store
from .crowding import knockout, replay

ABSENT = 1e15  # the first objective of a slot that stands in for nobody
PRICELESS = 1e38
PLACES_AN_END = 4  # with fewer places for each objective, none is reserved for its best point


@kernel
def removal_gaps(points: Array, removals: int, keeps_ends: bool) -> Array:
    """Remove the point with the smallest gap, again and again. Returns each point's squared gap when it went.

    Those only rise, and the points that stay get no smaller ones, so the largest values mark the points to keep.
    If it `keeps_ends`, the best point in each objective stays to the last.
    """
    dimensions, count = points.shape
    slots = np.full((dimensions, count + FLOATS - count % FLOATS), ABSENT, np.float32)
    for objective in range(dimensions):
        for member in range(count):
            slots[objective, member] = points[objective, member]
    members, slot_of, stand_ins = np.arange(count), np.arange(count), np.empty(count, np.int64)
    gaps, at_removal, lanes = np.empty(count), np.empty(count), np.empty(2 * FLOATS, np.float32)
    for member in range(count):
        gaps[member], stand_ins[member] = _nearest(points, member, slots, member, count, lanes)
    for objective in range(dimensions if keeps_ends and count else 0):
        gaps[best_in(points, objective)] = PRICELESS
    winners, present = knockout(gaps), count
    while present > max(count - removals, 1):
        member = winners[1]
        # A gap only grows, so it need not be brought up to date until it seems to be the smallest.
        if gaps[member] < PRICELESS and slot_of[stand_ins[member]] < 0:
            gaps[member], slot = _nearest(points, member, slots, slot_of[member], present, lanes)
            stand_ins[member] = members[slot]
        else:
            at_removal[member], gaps[member] = gaps[member], np.inf
            present -= 1
            slot, moved = slot_of[member], members[present]
            for objective in range(dimensions):
                slots[objective, slot] = slots[objective, present]
            slots[0, present] = ABSENT
            members[slot], slot_of[moved] = moved, slot
            slot_of[member] = -1
        replay(gaps, winners, member)
    for member in members[:present]:
        at_removal[member] = gaps[member] if present > 1 else PRICELESS
    return at_removal


@inline
def best_in(points: Array, objective: int) -> int:
    """The point that is lowest in one objective; of equals, the one with the lowest sum."""
    best = 0
    for member in range(1, points.shape[1]):
        if points[objective, member] <= points[objective, best]:
            lead = 0.0
            for other in range(len(points)):
                lead += points[other, best] - points[other, member]
            if points[objective, member] < points[objective, best] or lead > 0:
                best = member
    return best


@inline
def _nearest(points: Array, member: int, slots: Array, own: int, present: int, lanes: Array) -> tuple[float, int]:
    """The smallest squared gap from a point to the first `present` slots but its own, and that slot."""
    slots[0, own] = ABSENT
    least, where = repeat(PRICELESS), repeat(0.0)
    for start in range(0, present, FLOATS):
        squares = repeat(0.0)
        for objective in range(len(points)):
            worse = load(slots, objective * slots.shape[1] + start) - points[objective, member]
            worse = if_above(worse, 0.0, worse, 0.0)
            squares = squares + worse * worse
        where = if_above(least, squares, np.float32(start // FLOATS), where)
        least = if_above(least, squares, squares, least)
    slots[0, own] = points[0, member]
    store(lanes, 0, least)
    store(lanes, FLOATS, where)
    best, gap = 0, lanes[0]
    for lane in range(1, FLOATS):
        best, gap = lane if lanes[lane] < gap else best, lanes[lane] if lanes[lane] < gap else gap
    return float(gap), int(lanes[FLOATS + best]) * FLOATS + best


@subroutine
def gaps_to(points: Array, stand_ins: Array, stand_in: int, gaps: Array) -> None:
    """Fill the (n,) float32 `gaps` with the gap from every point to one column of `stand_ins`."""
    zero = np.float32(0)
    for member in range(len(gaps)):
        gaps[member] = zero
    for objective in range(len(points)):
        value = stand_ins[objective, stand_in]
        for member in range(len(gaps)):
            worse = value - points[objective, member]
            gaps[member] += worse * worse if worse > zero else zero
    for member in range(len(gaps)):
        gaps[member] = np.sqrt(gaps[member])


@kernel
def mean_gap(points: Array, stand_ins: Array) -> float:
    """The mean gap from a point to the nearest of the `stand_ins`, which is their IGD+."""
    least, gaps = np.full(points.shape[1], PRICELESS, np.float32), np.empty(points.shape[1], np.float32)
    for stand_in in range(stand_ins.shape[1]):
        gaps_to(points, stand_ins, stand_in, gaps)
        for member in range(len(gaps)):
            least[member] = gaps[member] if gaps[member] < least[member] else least[member]
    total = 0.0
    for gap in least:
        total += np.float64(gap)
    return total / len(least)
