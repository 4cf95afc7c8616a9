"""The distribution that CMA-ES adapts: `mean + sigma * scales * y`, where y is normal with a correlation matrix.

Equations and rates are those of Akimoto and Hansen, "Diagonal acceleration for covariance matrix adaptation evolution
strategies" (2020). A Cholesky factor takes the place of their symmetric root, as in Krause, Arbonès and Igel (2016),
which saves the eigendecomposition. Without the matrix, time and memory are linear in the number of variables.
"""

from typing import Any

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ....problems.compiled.lane_maths import cos, sin
from ....problems.compiled.lanes import FLOATS, load, square_root, store
from ....problems.compiled.maths import exp
from ....problems.compiled.random import draw_exponentials, random_word
from ....problems.compiled.scalars import logarithm
from ....problems.spaces.unit_cube import value_at
from ...ranking.ordering import best_first
from ..state import State, new_record, record_of
from .matrices import add_rows, add_scaled, factorise, inner
from .progress import is_spent, new_watch

# Each of the three paths has a rate, and the matrix and the scales have two more.
NUMBERS = record_of(
    "sigma", "mass", "sigma_damping", "scales_damping", "unfactored", "factor_every", "warmth",
    "sigma_path_rate", "matrix_path_rate", "scales_path_rate", "matrix_rank_one", "scales_rank_one",
)  # fmt: skip
# The rows of `vectors`.
MEAN, SCALES, LEAST_SPREAD, SIGMA_PATH, MATRIX_PATH, SCALES_PATH = range(6)
# The rows of `weights`, which are by rank. The last two include their learning rate, and are negative for the worst.
FOR_MEAN, FOR_MATRIX, FOR_SCALES = range(3)
# The rows of a generation's weighted sums.
INDEPENDENT, CORRELATED, SQUARES = range(3)

ORTHOGONAL = 16  # the most samples that are at right angles to each other
MARGIN = 0.03  # of the cube, over which `folded` bends
WIDEST, NARROWEST = 0.5, 1e-16  # standard deviations: more would only wrap round, and less changes no bit
FLATTEST = 3e-8  # the least pivot of a factor that still has a correct digit


class Gaussian(State):
    """The state of one run."""

    watch: Array
    numbers: Array
    vectors: Array  # (6, n)
    matrices: Array  # (2, n, n): the upper triangle of the correlations, and their factor; or (2, 0, 0)
    weights: Array  # (3, size)
    samples: Array  # (2, size + 1, n): the round's independent normals and their correlated form, with a spare row


def new_gaussian(point: Array, steps: Array | float, size: int, is_diagonal: bool, whole_steps: Array) -> Gaussian:
    """Uncorrelated, about a point of the cube and with `steps` as deviations, for generations of `size`."""
    length, sigma = len(point), float(np.max(steps))
    raw = _log_ranks(size)
    good, bad = np.maximum(raw, 0) / raw[raw > 0].sum(), np.minimum(raw, 0) / -raw[raw < 0].sum()
    mass, bad_mass = 1 / (good * good).sum(), 1 / (bad * bad).sum()
    weights, root, rate = np.array([good, good, good]), np.sqrt(length + 1.0), (mass + 2) / (length + mass + 5)
    # In a large population sigma would outgrow the box in a few generations, so it is held back as in pycma 4.
    rate, crowding = min(rate, 0.5), (3 if mass > length else 1) * (mass - 1) / (length + 1)
    numbers = {"sigma": sigma, "mass": mass, "sigma_path_rate": rate, "scales_damping": 1.0}
    numbers["sigma_damping"] = 1 + rate + 2 * max(0, np.sqrt(crowding) - 1)
    for row, part, freedoms in ((FOR_SCALES, "scales", length), (FOR_MATRIX, "matrix", length * (length + 1) / 2)):
        rank_one = 1 / (2 * (freedoms / length + 1) * root * np.sqrt(root) + mass / 2)
        rank_mu = min((mass + 1 / mass - 2 + size / (2 * size + 10)) * rank_one, 1 - rank_one)
        negative = min(rank_mu + rank_one, rank_mu * (1 + 2 * bad_mass / (mass + 2)))
        if row == FOR_MATRIX:  # so that it stays positive definite until it is next factorised
            numbers["factor_every"] = max(1, int(0.4 / (length * (rank_one + rank_mu))))
            negative = min(negative, 0.9 * (1 - rank_one - rank_mu) / length)
        weights[row] = rank_mu * good + negative * bad
        numbers[f"{part}_path_rate"], numbers[f"{part}_rank_one"] = np.sqrt(mass * rank_one) / 2, rank_one
    vectors = np.zeros((SCALES_PATH + 1, length))
    vectors[MEAN] = _unfolded(point)
    is_bent = point + steps < MARGIN
    vectors[SCALES] = np.where(is_bent, _unfolded(np.minimum(point + steps, 1)) - vectors[MEAN], steps) / sigma
    # A whole variable must go on trying its neighbours now and then, or it would freeze at its first good value.
    vectors[LEAST_SPREAD] = whole_steps * min(0.2, max(mass / length, 0.14))
    matrices = np.array([np.eye(0 if is_diagonal else length)] * 2)
    watch = new_watch(5 + 10 * length // size, 100 + 30 * length // size)
    return Gaussian(watch, new_record(NUMBERS, **numbers), vectors, matrices, weights, np.zeros((2, size + 1, length)))


def resize(run: Gaussian, size: int, whole_steps: Array) -> None:
    """Go on with the same distribution, in generations of another size."""
    sigma, is_diagonal = run.numbers.view(NUMBERS)[0]["sigma"], not run.matrices.size
    new = new_gaussian(np.zeros(len(whole_steps)), sigma, size, is_diagonal, whole_steps)
    new.vectors[[MEAN, SCALES]] = run.vectors[[MEAN, SCALES]]
    vars(run).update(vars(new), matrices=run.matrices)


def _log_ranks(size: int) -> Array:
    return np.array([logarithm((size + 1) / (2 * rank)) for rank in range(1, size + 1)])


@inline
def folded(value: float) -> float:
    """The real line onto [0, 1]: mirrored at both ends, and bent there so that a bound is a smooth optimum."""
    if MARGIN <= value <= 1 - MARGIN:
        return value
    period = 2 + 4 * MARGIN
    depth = abs(value + MARGIN - period * np.rint((value + MARGIN) / period))
    if depth < 2 * MARGIN:
        return float(depth * depth / (4 * MARGIN))
    return float(depth - MARGIN if depth < 1 else 1 - (period / 2 - depth) * (period / 2 - depth) / (4 * MARGIN))


def _unfolded(point: Array) -> Array:
    low, high = np.sqrt(4 * MARGIN * point) - MARGIN, 1 + MARGIN - np.sqrt(4 * MARGIN * (1 - point))
    return np.where(point < MARGIN, low, np.where(point > 1 - MARGIN, high, point))


@kernel
def normals(random: Array, count: int) -> Array:
    """At least `count` standard normal float32s, by Box and Muller's method on whole vectors."""
    half = -(-count // (2 * FLOATS)) * FLOATS
    draws = np.empty(2 * half, np.float32)
    draw_exponentials(random, draws[:half])
    for at in range(half, 2 * half, 2):
        word = random_word(random)
        draws[at], draws[at + 1] = np.int64(word >> np.uint64(32)), np.int64(word & np.uint64(2**32 - 1))
    for at in range(0, half, FLOATS):
        radius, angle = square_root(load(draws, at) * 2.0), load(draws, half + at) * (2 * np.pi * 2.0**-32)
        store(draws, at, radius * cos(angle))
        store(draws, half + at, radius * sin(angle))
    return draws


@kernel
def sample(
    random: Array, numbers: Array, vectors: Array, matrices: Array, samples: Array,
    lower: Array, upper: Array, kinds: Array, genomes: Array,
) -> None:  # fmt: skip
    """Fill (size, n) `genomes` with a generation in a box, and `samples` with what `adapt` needs of it."""
    (size, length), sigma = genomes.shape, numbers.view(NUMBERS)[0].sigma
    _draw_steps(normals(random, size * length), matrices, samples, np.empty(size))
    for row in range(size):
        for at in range(length):
            unit = folded(vectors[MEAN, at] + sigma * vectors[SCALES, at] * samples[1, row, at])
            genomes[row, at] = value_at(unit, lower[at], upper[at], kinds[at])


@inline
def _draw_steps(draws: Array, matrices: Array, samples: Array, squares: Array) -> None:
    length = samples.shape[2]
    for row in range(len(squares)):
        independent, correlated = samples[0, row], samples[1, row]
        for at in range(length):
            independent[at] = correlated[at] = draws[np.uint64(row * length + at)]
        _turn_square(correlated, samples[0], row - row % min(length, ORTHOGONAL), row, squares)
        for at in range(length):
            correlated[at] = 0.0 if matrices.size else independent[at]
        add_rows(correlated, independent, matrices[1], matrices.shape[1], 0, True)


@inline
def _turn_square(drawn: Array, rows: Array, first: int, row: int, squares: Array) -> None:
    """Turn a row at right angles to those from `first` on, keeping its length, whose square goes into `squares`.

    It is still a normal draw, but a generation covers more directions (Wang, Emmerich and Bäck, 2014). `drawn` is a
    copy of the row, so that no projection waits for the one before.
    """
    own = rows[row]
    squares[row] = inner(own, own) + 1e-300
    for other in range(first, row):
        add_scaled(own, -inner(drawn, rows[other]) / squares[other], rows[other])
    factor = np.sqrt(squares[row] / (inner(own, own) + 1e-300))
    for at in range(len(own)):
        own[at] *= factor


@kernel
def adapt(
    watch: Array, entries: Array, vectors: Array, matrices: Array, weights: Array, samples: Array,
    violation: Array, score: Array, leading_score: float,
) -> bool:  # fmt: skip
    """Learn from a generation's ranking. Returns whether the run is over."""
    numbers, order, length = entries.view(NUMBERS)[0], best_first(violation, score), vectors.shape[1]
    own, sums = np.empty((3, len(order) + 1)), np.zeros((3, length))
    _weigh(order, weights, samples, own, sums)
    _adapt_paths(numbers, vectors, sums)
    if matrices.size and not _adapt_matrix(numbers, vectors, matrices, weights, samples[1], own[FOR_MATRIX]):
        return True
    widest = _adapt_scales(numbers, vectors, weights, sums[SQUARES])
    is_sound = widest > NARROWEST and 1e-100 < numbers.sigma < 1e100
    return is_spent(watch, violation, score, order, leading_score) or not is_sound


@inline
def _weigh(order: Array, weights: Array, samples: Array, own: Array, sums: Array) -> None:
    """Fill `own` with the weights by row, and add the weighted samples to `sums`."""
    length = samples.shape[2]
    for rank in range(len(order)):
        row = np.uint64(order[rank])
        independent = samples[0, row]
        # A bad step counts as if it had the usual length, so that no long one flattens the matrix.
        shortening = 1.0 if weights[FOR_MEAN, rank] else length / (inner(independent, independent) + 1e-300)
        for kind in range(3):
            own[kind, row] = weights[kind, rank] * shortening
        if weights[FOR_MEAN, rank]:
            add_scaled(sums[INDEPENDENT], weights[FOR_MEAN, rank], independent)
            add_scaled(sums[CORRELATED], weights[FOR_MEAN, rank], samples[1, row])
        for_scales = own[FOR_SCALES, row]
        for at in range(length):
            sums[SQUARES, at] += for_scales * independent[at] * independent[at]


@inline
def _adapt_paths(numbers: Any, vectors: Array, sums: Array) -> None:
    """Move the mean, extend the paths, and let sigma grow if its path is longer than chance would make it."""
    length, mass = vectors.shape[1], numbers.mass
    sigma, rate = numbers.sigma, numbers.sigma_path_rate
    numbers.warmth = (1 - rate) * (1 - rate) * numbers.warmth + rate * (2 - rate)
    _extend(vectors[SIGMA_PATH], rate, mass, sums[INDEPENDENT])
    squared = inner(vectors[SIGMA_PATH], vectors[SIGMA_PATH]) / numbers.warmth
    usual = np.sqrt(length) * (1 - 1 / (4 * length) + 1 / (21 * length * length))
    numbers.sigma *= exp(min(1.0, rate / numbers.sigma_damping * (np.sqrt(squared) / usual - 1)))
    # While sigma is growing fast the other paths wait, or the shape would stretch to do sigma's work.
    pull = mass if squared < (2 + 4 / (length + 1)) * length else 0.0
    for at in range(length):
        sums[CORRELATED, at] *= vectors[SCALES, at]
        vectors[MEAN, at] += sigma * sums[CORRELATED, at]
    _extend(vectors[MATRIX_PATH], numbers.matrix_path_rate, pull, sums[CORRELATED])
    _extend(vectors[SCALES_PATH], numbers.scales_path_rate, pull, sums[INDEPENDENT])


@inline
def _adapt_scales(numbers: Any, vectors: Array, weights: Array, squares: Array) -> float:
    """Returns the widest standard deviation."""
    expected, widest = numbers.scales_rank_one + _total(weights[FOR_SCALES]), 0.0
    for at in range(len(squares)):
        path = vectors[SCALES_PATH, at]
        change = (numbers.scales_rank_one * path * path + squares[at] - expected) / (4 * numbers.scales_damping)
        change = min(max(change, -0.5), 0.5)
        spread = numbers.sigma * vectors[SCALES, at] * (1 + change) / (1 - change)  # nearly exp(2 * change)
        widest = max(widest, spread)
        vectors[SCALES, at] = min(max(spread, vectors[LEAST_SPREAD, at]), WIDEST) / numbers.sigma
    return widest


@subroutine
def _adapt_matrix(numbers: Any, vectors: Array, matrices: Array, weights: Array, steps: Array, own: Array) -> bool:
    """The rank-one and rank-mu updates, with the path as one more step. Returns whether the matrix is still sound."""
    matrix, (count, length) = matrices[0], steps.shape
    own[count - 1] = numbers.matrix_rank_one
    for at in range(length):
        steps[count - 1, at] = vectors[MATRIX_PATH, at] / vectors[SCALES, at]
    kept, factors = 1 - numbers.matrix_rank_one - _total(weights[FOR_MATRIX]), np.empty(max(count, length))
    for row in range(length):
        for step in range(count):
            factors[step] = own[step] * steps[step, row]
        for at in range(length):
            matrix[row, at] *= kept
        add_rows(matrix[row], factors, steps, count, row & ~7, False)
    numbers.unfactored += 1
    if numbers.unfactored < numbers.factor_every:
        return True
    for at in range(length):  # the variances move to the scales
        deviation = np.sqrt(matrix[at, at])
        vectors[SCALES, at] *= deviation
        factors[at] = 1 / deviation
    for row in range(length):
        for at in range(length):
            matrix[row, at] *= factors[row] * factors[at]
    least = factorise(matrix, matrices[1], length)
    # The scales learn quickly only while the variables are nearly uncorrelated.
    numbers.unfactored, numbers.scales_damping = 0.0, max(1.0, 4 / least - 3.5)
    return least > FLATTEST


@inline
def _extend(path: Array, rate: float, mass: float, step: Array) -> None:
    factor = np.sqrt(rate * (2 - rate) * mass)
    for at in range(len(path)):
        path[at] = (1 - rate) * path[at] + factor * step[at]


@inline
def _total(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
