"""From the evaluations so far to a fitted process: which of them it sees, on what scales, and how it adapts."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel
from ....problems.compiled.maths import exp, log
from ....problems.spaces.unit_cube import CHOICE, WHOLE
from ...ranking.ordering import order_by
from .gaussian_process import Process, condition
from .record import SCORE

# The rows of a model's `settings`. They have a column for each variable, and a last one for the noise,
# whose SCALE holds the spread of the points.
LOGARITHM, STRIDE, LAST_SLOPE, SCALE = range(4)
BEST_KEPT, LATEST_KEPT = 8, 24
PESSIMISM = 0.8  # how far the prior mean lies toward the worst value, which keeps a search out of empty corners
INVERSE_LENGTH = 0.8  # that is expected, in units of the points' spread
LEAST_NOISE, USUAL_NOISE, DECLARED_NOISE = 2e-5, 1e-3, 0.1  # the least is what a factorisation in float32 needs
UNEQUAL_OPTIONS = 1e6  # a scale on which any two are further apart than their cap


@kernel
def spread_over_ranks(order: Array, size: int) -> Array:
    """`size` of the rows that are given best first: the best, the latest, and some of every rank between."""
    if len(order) <= size:
        return order
    rows, taken, others = np.empty(size, np.int64), 0, 0
    for rank in range(BEST_KEPT, len(order)):
        others += order[rank] < len(order) - LATEST_KEPT
    wanted, credit = size - (len(order) - others), 0
    for rank, row in enumerate(order):
        if rank >= BEST_KEPT and row < len(order) - LATEST_KEPT:
            credit += wanted
            if credit < others:
                continue
            credit -= others
        rows[taken] = row
        taken += 1
    return rows


@kernel
def nearest_to_best(order: Array, size: int, points: Array, kinds: Array, relevance: Array) -> Array:
    """The `size` rows nearest to the first of those that are given best first, in their order."""
    distances = np.zeros(len(order))
    for at in range(len(kinds)):
        weight, centre = exp(2 * relevance[at]), points[order[0], at]
        for rank, row in enumerate(order):
            offset = points[row, at] - centre
            distances[rank] += weight * (0.25 * (offset != 0) if kinds[at] == CHOICE else offset * offset)
    limit = distances[order_by(distances)[size - 1]]
    rows, taken = np.empty(size, np.int64), 0
    for rank, row in enumerate(order):
        if distances[rank] <= limit and taken < size:
            rows[taken] = row
            taken += 1
    return rows


@kernel
def warp(outcomes: Array, rows: Array, targets: Array, bounds: Array) -> None:
    """Fill (rows, outputs) `targets` about a prior mean of zero, and `bounds` with where each constraint is zero.

    Values keep their shape near the best, or near a constraint's bound, and are squeezed by a logarithm beyond the
    typical distance from it. What failed counts as the worst that was seen.
    """
    count, sizes = len(rows), np.empty(len(rows))
    for output in range(len(bounds)):
        origin = np.inf if output == 0 else 0.0
        for row in rows:
            if output == 0 and abs(outcomes[row, SCORE]) < np.inf:
                origin = min(origin, outcomes[row, SCORE] / 2)
        known = 0
        for place, row in enumerate(rows):
            size = abs(outcomes[row, SCORE + output] / 2 - origin)  # halved, so that no difference overflows
            sizes[place] = size if 0 < size < np.inf else np.inf
            known += sizes[place] < np.inf
        typical = sizes[order_by(sizes)[known // 2]] if known else 1.0
        worst, mean = 0.5, 0.0
        for place, row in enumerate(rows):
            offset = outcomes[row, SCORE + output] / 2 - origin
            size = min(log(1 + abs(offset) / typical), 20.0) if abs(offset) < np.inf else np.nan
            sizes[place] = (-worst if offset == -np.inf else -size) if offset < 0 else size
            worst = sizes[place] if sizes[place] > worst else worst
        for place in range(count):
            sizes[place] = worst if np.isnan(sizes[place]) else sizes[place]
            mean += sizes[place] / count
        mean += PESSIMISM * (worst - mean) if output == 0 else 0.0
        for place in range(count):
            targets[place, output] = sizes[place] - mean
        bounds[output] = -mean


@kernel
def fit(
    process: Process, points: Array, rows: Array, outputs: int, settings: Array,
    lower: Array, upper: Array, kinds: Array, is_noisy: bool,
) -> float:  # fmt: skip
    """Condition on the rows, and take one step of Rprop toward the most probable settings. Returns the noise used.

    Coordinates are measured from the first row, in units of the rows' spread, so a model of any small region is alike.
    """
    length, centre, squares, numbers = len(kinds), points[rows[0]], 0.0, 0
    for at in range(length):
        if kinds[at] != CHOICE and lower[at] < upper[at]:
            numbers += 1
            for row in rows:
                squares += (points[row, at] - centre[at]) ** 2
    radius = max(np.sqrt(squares / max(numbers * len(rows), 1)), 1e-14)
    for at in range(length):
        inverse = exp(settings[LOGARITHM, at]) * INVERSE_LENGTH / np.sqrt(length)
        if kinds[at] == CHOICE:
            settings[SCALE, at], process.caps[at] = UNEQUAL_OPTIONS, 2 * inverse * inverse
        else:
            one_value = 1 / (upper[at] - lower[at] + 1) if kinds[at] >= WHOLE else 0.0  # its part of the cube
            settings[SCALE, at] = inverse / max(radius, 0.5 * one_value)
            process.caps[at] = 1e9
        for place, row in enumerate(rows):
            process.coordinates[at, place] = (points[row, at] - centre[at]) * settings[SCALE, at]
    noise = LEAST_NOISE + (DECLARED_NOISE if is_noisy else USUAL_NOISE) * exp(settings[LOGARITHM, length])
    slopes = np.zeros(length + 1)
    condition(process, len(rows), outputs, noise, slopes)
    for at in range(length + 1):
        slope = slopes[at] - settings[LOGARITHM, at] * (1.0 if at < length or is_noisy else 0.15)  # a normal prior
        change = 1.3 if slope * settings[LAST_SLOPE, at] > 0 else 0.6
        stride = min(max(settings[STRIDE, at] * change, 0.08), 0.5)
        settings[LOGARITHM, at] += stride * (1 if at < length else 2) * ((slope > 0) - 1.0 * (slope < 0))
        settings[LOGARITHM, at] = min(max(settings[LOGARITHM, at], -7.0), 7.0)
        settings[STRIDE, at], settings[LAST_SLOPE, at] = stride, slope
    settings[SCALE, length] = radius
    return noise
