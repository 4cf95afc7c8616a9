"""A small Gaussian process, as in Rasmussen and Williams (2006): algorithm 2.1, and equation 5.9 to fit it.

The covariance is rational quadratic, (1 + d)^-2 at the squared distance d, with a length scale for each variable.
Several outputs share it, and so share one factorisation. That is written out here, in vectors of float32, because
LAPACK's last bits differ between machines.
"""

from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ....problems.compiled.lanes import FLOATS, if_above, load, repeat, store, total

BLOCK = 2 * FLOATS  # columns that are worked on at once
CAPACITY = 4 * BLOCK  # points
MOST_OUTPUTS = 16
ZERO: Any = np.int64(0)  # for a literal 0, Numba would compile a kernel once more


class Process(NamedTuple):
    """The float32 arrays of a process on up to `CAPACITY` points."""

    coordinates: Array  # (variables, CAPACITY), in length scales
    caps: Array  # (variables,): the most that each adds to a squared distance; unequal options add just that
    factor: Array  # (CAPACITY, CAPACITY): the upper Cholesky factor of the covariance
    targets: Array  # (CAPACITY, BLOCK): a column for each output, which `condition` whitens
    weights: Array  # (MOST_OUTPUTS, CAPACITY): the inverse covariance times each output
    variances: Array  # (MOST_OUTPUTS,): of each output's signal


def new_process(variables: int) -> Process:
    """One with no points yet."""
    shapes = (variables, CAPACITY), variables, (CAPACITY, CAPACITY), (CAPACITY, BLOCK), (MOST_OUTPUTS, CAPACITY)
    return Process(*(np.zeros(shape, np.float32) for shape in (*shapes, MOST_OUTPUTS)))


@inline
def _square(own: float, others: Any, cap: float) -> Any:
    difference = others - own
    square = difference * difference
    return if_above(square, cap, cap, square)


@inline
def _closeness(process: Process, point: int, others: Array, column: int) -> Any:
    """The root of the covariance of one point with sixteen columns of `others`."""
    coordinates, caps, distance = process.coordinates, process.caps, repeat(1.0)
    for at in range(len(caps)):
        distance += _square(coordinates[at, point], load(others, at * others.shape[1] + column), caps[at])
    return 1.0 / distance


@inline
def _accumulate(
    target: Array, place: int, scale: float, weights: Array, which: int, source: Array, column: int, rows: range
) -> None:
    """A block of `target` less the sum of `weights[row, which]` times blocks of `source`, all times `scale`."""
    left, right, width = load(target, place), load(target, place + FLOATS), source.shape[1]
    for row in rows:
        weight = weights[row, which]
        left -= weight * load(source, row * width + column)
        right -= weight * load(source, row * width + column + FLOATS)
    store(target, place, left * scale)
    store(target, place + FLOATS, right * scale)


@subroutine
def whiten(factor: Array, count: int, columns: Array, column: int, first: int) -> None:
    """Forward substitution on a block of `columns`, in place. Rows before `first` are zero."""
    for row in range(first, count):
        place = row * columns.shape[1] + column
        _accumulate(columns, place, 1 / factor[row, row], factor, row, columns, column, range(first, row))


@kernel
def condition(process: Process, count: int, outputs: int, noise: float, slopes: Array) -> None:
    """Factorise, whiten the targets, and fill the (variables + 1,) `slopes` of the log likelihood.

    They are by the logarithms of the inverse length scales and of the noise, a variance relative to the signal's.
    """
    coordinates, caps, factor, targets, weights, variances = process
    closeness, inverse = np.zeros((CAPACITY, CAPACITY), np.float32), np.zeros((CAPACITY, CAPACITY), np.float32)
    for row in range(count):
        for column in range(row - row % BLOCK, count, FLOATS):
            root = _closeness(process, row, coordinates, column)
            store(closeness, row * CAPACITY + column, root)
            store(factor, row * CAPACITY + column, root * root)
        pivot = 1.0 + noise
        for above in range(row):
            pivot -= factor[above, row] * factor[above, row]
        pivot = np.sqrt(max(pivot, noise))  # only rounding takes it lower
        for column in range(row - row % BLOCK, count, BLOCK):
            _accumulate(factor, row * CAPACITY + column, 1 / pivot, factor, row, factor, column, range(row))
        factor[row, row], inverse[row, row] = pivot, 1.0
    whiten(factor, count, targets, ZERO, ZERO)
    for column in range(0, count, BLOCK):
        whiten(factor, count, inverse, column, column)

    for output in range(outputs):
        squares = 1e-12
        for row in range(count):
            squares += targets[row, output] * targets[row, output]
        variances[output] = squares / count
        for column in range(0, count, BLOCK):
            _accumulate(weights, output * CAPACITY + column, -1.0, targets, output, inverse, column, range(count))

    # Each pair counts once, and the constraints together weigh as much as the objective.
    excess = np.zeros(CAPACITY, np.float32)
    for row in range(count):
        start = row - row % BLOCK
        for column in range(start, count, BLOCK):
            store(excess, column, repeat(0.0))
            store(excess, column + FLOATS, repeat(0.0))
            _accumulate(excess, column, 1.0, inverse, row, inverse, column, range(row, count))
        for output in range(outputs):
            share = 1.0 if outputs == 1 else 0.5 if output == 0 else 0.5 / (outputs - 1)
            share *= weights[output, row] / variances[output]
            for column in range(start, count, FLOATS):
                store(excess, column, load(excess, column) + share * load(weights, output * CAPACITY + column))
        slopes[-1] += 0.5 * noise * excess[row]
        for column in range(start, row):
            excess[column] = 0.0
        for column in range(start, count, FLOATS):
            root = load(closeness, row * CAPACITY + column)
            store(excess, column, load(excess, column) * root * root * root)
        for at in range(len(caps)):
            sums = repeat(0.0)
            for column in range(start, count, FLOATS):
                square = _square(coordinates[at, row], load(coordinates, at * CAPACITY + column), caps[at])
                sums += load(excess, column) * square
            slopes[at] -= 4 * total(sums)


@kernel
def predict(process: Process, count: int, outputs: int, places: Array, cross: Array, moments: Array) -> None:
    """At (variables, BLOCK) `places`, fill a row of `moments` with each output's mean, and the next with the share of
    the signal's variance that is left. `cross`, of shape (CAPACITY, BLOCK), is left holding what `assume` needs.
    """
    for row in range(count):
        for column in range(0, BLOCK, FLOATS):
            root = _closeness(process, row, places, column)
            store(cross, row * BLOCK + column, root * root)
    whiten(process.factor, count, cross, ZERO, ZERO)
    for column in range(0, BLOCK, FLOATS):
        left = repeat(1.0)
        for row in range(count):
            explained = load(cross, row * BLOCK + column)
            left -= explained * explained
        store(moments, outputs * BLOCK + column, if_above(left, 1e-6, left, 1e-6))
        for output in range(outputs):
            store(moments, output * BLOCK + column, repeat(0.0))
    for output in range(outputs):
        _accumulate(moments, output * BLOCK, -1.0, process.targets, output, cross, 0, range(count))


@inline
def assume(process: Process, count: int, places: Array, cross: Array, column: int, variance: float) -> None:
    """Add a predicted place as the next point, as if it had its predicted means (Ginsbourger's kriging believer)."""
    for at in range(len(places)):
        process.coordinates[at, count] = places[at, column]
    for row in range(count):
        process.factor[row, count] = cross[row, column]
    process.factor[count, count] = np.sqrt(variance)
