"""A quadratic model of the points nearest to the best one, and the steps that it suggests, in the unit cube.

As in Powell's NEWUOA (2006), each fit changes the curvature as little as it can. Here it is a ridge regression, in
which a point counts less the further away it lies. That smooths over noise and ripples, and needs no rule for
replacing points.
"""

from typing import Any

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ....problems.compiled.random import normal
from ..state import State, new_record, record_of
from .matrices import add_scaled, dot, factorise, inner, solve

# `opened` counts the steps along the axes with which a region begins. `hoped` is the gain foreseen for a step.
REGION = record_of("radius", "count", "best", "opened", "opening_best", "hoped", "has_missed", "is_rough")
GRADIENT, CENTRE = range(2)  # the rows of `vectors`

POINTS_BY_VARIABLE, MOST_POINTS = 5, 100
# Variances in the regression, beside 1 for the change in curvature. Distances are in radii.
OF_LEVEL, OF_SLOPE, OF_NOISE, OF_CUBIC_TERM = 100.0, 1000.0, 1e-2, 1e-4
TRUSTED = 1e-3  # the factor on the last two while steps gain what was foreseen
OF_EVEN = 10.0  # the variance of a change in curvature that is the same in every direction
SHRINKING, GROWTH, SHORTEST_STEP = 0.75, 2.0, 0.1
NEAR, SPANNING = 3.0, 0.3  # the model is sound once points this near lie at least so far out in every direction


class Region(State):
    """One run."""

    numbers: Array
    points: Array  # (capacity, n)
    values: Array
    vectors: Array  # (2, n)
    curvature: Array  # (n, n)

    @property
    def best(self) -> float:
        return float(self.values[int(self.numbers.view(REGION)[0]["best"])])


def new_region(point: Array, value: float, radius: float) -> Region:
    length = len(point)
    capacity = min(POINTS_BY_VARIABLE * length + 1, max(2 * length + 2, MOST_POINTS))
    points, values = np.tile(point, (capacity, 1)), np.full(capacity, value)
    numbers = new_record(REGION, radius=radius, count=1, opening_best=value)
    return Region(numbers, points, values, np.array([np.zeros(length), point]), np.zeros((length, length)))


@kernel
def propose(
    random: Array, numbers: Array, points: Array, values: Array, vectors: Array, curvature: Array, trials: Array
) -> None:
    """Fill the rows of `trials`: with the next steps along the axes, or else the model's step and then probes."""
    region, length = numbers.view(REGION)[0], points.shape[1]
    centre, step, first = points[int(region.best)], np.zeros(length), 0
    region.hoped = 0.0
    while first < len(trials) and region.opened < 2 * length:
        at = int(region.opened) % length
        side = 1.0 if region.opened < length else -1.0
        add_scaled(step, -1.0, step)  # to zero
        step[at] = side * region.radius * (1.0 if 0 <= centre[at] + side * region.radius <= 1 else -0.5)
        _place(centre, step, trials[first])
        first, region.opened = first + 1, region.opened + 1
    if first == len(trials):
        return
    offsets = _fit(region, points, values, vectors, curvature)
    unknown = np.zeros((length, length))
    lacking = _unspanned(offsets, unknown)
    if not first and not (region.has_missed and lacking):
        region.radius *= SHRINKING if region.has_missed else 1.0
        _step(vectors[GRADIENT], curvature, centre, region.radius, step)
        gain = -_rise(vectors[GRADIENT], curvature, step)
        if gain > 0 and dot(step, step) > SHORTEST_STEP * SHORTEST_STEP * region.radius * region.radius:
            _place(centre, step, trials[0])
            first, region.hoped = 1, gain
        elif not lacking:
            region.radius *= SHRINKING * SHRINKING
    region.has_missed = 0.0
    for row in range(first, len(trials)):
        _probe(random, unknown, lacking > row - first, vectors[GRADIENT], centre, region.radius, step)
        _place(centre, step, trials[row])


@kernel
def take(numbers: Array, points: Array, values: Array, trials: Array, found: Array) -> None:
    """Note the values of a round, which are infinite where they failed, and adapt the radius."""
    region, length = numbers.view(REGION)[0], points.shape[1]
    if region.hoped:
        share = (values[int(region.best)] - found[0]) / region.hoped
        taken = np.sqrt(_squared_distance(trials[0], points[int(region.best)]))
        region.has_missed, region.is_rough = not share > 0.1, not abs(share - 1) < 0.2
        if share > 0.1:
            region.radius = min(max(SHRINKING * region.radius, taken * (GROWTH if share > 0.7 else 1.0)), 0.5)
    elif len(found) and not found[0] < np.inf:
        region.radius *= SHRINKING
    for row in range(len(found)):
        if abs(found[row]) < 1e100:
            place, centre = int(region.count), points[int(region.best)]
            if place == len(values):
                place = 0
                for other in range(len(values)):
                    if _squared_distance(points[other], centre) > _squared_distance(points[place], centre):
                        place = other
            region.count = max(region.count, place + 1)
            is_best = found[row] < values[int(region.best)]
            values[place] = found[row]
            for at in range(length):
                points[place, at] = trials[row, at]
            if is_best:
                region.best = place
    if region.opened == 2 * length and region.opening_best < np.inf:
        if values[int(region.best)] == region.opening_best:  # every step has led uphill, so they were far too long
            region.radius, region.opened, region.count = region.radius / 30, 0.0, region.best + 1
        else:
            region.opening_best = np.inf


@inline
def _place(centre: Array, step: Array, point: Array) -> None:
    for at in range(len(step)):
        point[at] = min(max(centre[at] + step[at], 0.0), 1.0)


@inline
def _squared_distance(one: Array, other: Array) -> float:
    total = 0.0
    for at in range(len(one)):
        total += (one[at] - other[at]) ** 2
    return total


@subroutine
def _rise(gradient: Array, curvature: Array, step: Array) -> float:
    total = 0.0
    for at in range(len(step)):
        total += step[at] * (gradient[at] + inner(curvature[at], step) / 2)
    return total


@subroutine
def _fit(region: Any, points: Array, values: Array, vectors: Array, curvature: Array) -> Array:
    """Bring the model up to date about the best point. Returns the points' offsets from that, in radii."""
    count, length, best, radius = int(region.count), points.shape[1], int(region.best), region.radius
    gradient, offsets, foreseen = vectors[GRADIENT], np.empty((count, length)), np.empty(count)
    add_scaled(vectors[CENTRE], -1.0, points[best])
    for at in range(length):
        gradient[at] -= dot(curvature[at], vectors[CENTRE])
    products, upper, weights = np.empty((count, count)), np.empty((count, count)), np.empty(count)
    lengths = np.empty(count)
    for row in range(count):
        for at in range(length):
            offsets[row, at], vectors[CENTRE, at] = points[row, at] - points[best, at], points[best, at]
        weights[row] = foreseen[row] = _rise(gradient, curvature, offsets[row])
        for at in range(length):
            offsets[row, at] /= radius
        lengths[row] = dot(offsets[row], offsets[row])
        for other in range(row + 1):
            product, even = inner(offsets[row], offsets[other]), lengths[row] * lengths[other]
            products[other, row] = OF_LEVEL + product * (OF_SLOPE + product) + OF_EVEN * even
        products[row, row] += (OF_NOISE + OF_CUBIC_TERM * product * product * product) * (
            1.0 if region.is_rough else TRUSTED
        ) + 1e-12 * products[row, row]
    if not factorise(products, upper, count):
        return offsets
    # The old model is kept as far as it explains the values.
    solve(upper, weights, count)
    rises = np.empty(count)
    for row in range(count):
        rises[row] = values[row] - values[best]
    kept = dot(weights, rises) / (dot(weights, foreseen) + 1e-300)
    kept = min(kept, 1.0) if kept > 0 else 0.0
    add_scaled(rises, -kept, foreseen)
    solve(upper, rises, count)
    for at in range(length):
        gradient[at] *= kept
        add_scaled(curvature[at], kept - 1, curvature[at])
        for row in range(count):
            gradient[at] += OF_SLOPE * rises[row] * offsets[row, at] / radius
            add_scaled(curvature[at], 2 * rises[row] * offsets[row, at] / (radius * radius), offsets[row])
            curvature[at, at] += 2 * rises[row] * OF_EVEN * lengths[row] / (radius * radius)
    return offsets


@subroutine
def _unspanned(offsets: Array, unknown: Array) -> int:
    """Make `unknown` project on the directions in which no near point lies, and return how many those are."""
    count, length = offsets.shape
    squares, direction = np.empty(count), np.empty(length)
    for row in range(count):
        squares[row] = dot(offsets[row], offsets[row])
        squares[row] *= squares[row] <= NEAR * NEAR
    for at in range(length):
        unknown[at, at] = 1.0
    for known in range(length):
        widest = 0
        for row in range(count):
            widest = row if squares[row] > squares[widest] else widest
        if squares[widest] < SPANNING * SPANNING:
            return length - known
        _remove(unknown, offsets[widest], direction)
        for row in range(count):
            squares[row] -= inner(offsets[row], direction) ** 2
    return 0


@subroutine
def _remove(unknown: Array, offset: Array, direction: Array) -> None:
    """Take what is new in an offset, as a `direction` of length 1, out of a projection."""
    for at in range(len(offset)):
        direction[at] = dot(unknown[at], offset)
    add_scaled(direction, 1 / np.sqrt(dot(direction, direction) + 1e-300) - 1, direction)
    for at in range(len(offset)):
        add_scaled(unknown[at], -direction[at], direction)


@subroutine
def _probe(
    random: Array, unknown: Array, is_lacking: bool, gradient: Array, centre: Array, radius: float, step: Array
) -> None:
    """A step downhill in an unknown direction, or else in any. It keeps off the bounds."""
    drawn = np.empty(len(step))
    for at in range(len(step)):
        step[at] = drawn[at] = normal(random)
    if is_lacking:
        _remove(unknown, drawn, step)
    factor = radius / np.sqrt(dot(step, step) + 1e-300) * (-1.0 if dot(step, gradient) > 0 else 1.0)
    for at in range(len(step)):
        step[at] *= factor if 0 <= centre[at] + factor * step[at] <= 1 else -factor


@kernel
def _step(gradient: Array, curvature: Array, centre: Array, radius: float, step: Array) -> None:
    """The model's lowest point within the radius, by bisection on the damping. Variables that leave the cube stop."""
    length = len(step)
    damped, upper = np.empty((length, length)), np.empty((length, length))
    trial, held = np.empty(length), np.zeros(length)
    largest = np.sqrt(dot(gradient, gradient)) / radius + 1e-300
    for at in range(length):
        largest += np.sqrt(dot(curvature[at], curvature[at]))
    for _ in range(3):
        low, high = 1e-10 * largest, 2 * largest
        for attempt in range(12):
            damping = np.sqrt(low) * np.sqrt(high) if attempt else low
            for at in range(length):
                for other in range(length):
                    damped[at, other] = curvature[at, other]
                damped[at, at] += damping + held[at]
                trial[at] = held[at] * step[at] - gradient[at]
            fits = factorise(damped, upper, length) > 0
            if fits:
                solve(upper, trial, length)
                fits = dot(trial, trial) <= radius * radius
            low, high = (low, damping) if fits else (damping, high)
            for at in range(length):
                step[at] = trial[at] if fits and not held[at] else step[at]
            if fits and not attempt:
                break
        has_left = False
        for at in range(length):
            if not 0 <= centre[at] + step[at] <= 1:
                step[at], held[at], has_left = min(max(step[at], -centre[at]), 1 - centre[at]), 1e4 * largest, True
        if not has_left:
            return
