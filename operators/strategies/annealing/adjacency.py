"""A model of what it costs for two items to be neighbours, learnt from the rises of moves.

A move parts a few pairs and joins a few. If the fitness is a sum over neighbours, as a route's length is, its rise
is linear in their costs, which a Kalman filter with a diagonal covariance estimates. The model also tracks its own
error, so that on a fitness of another form it is never sure, and nothing is skipped. A *one-way* model
gives each direction a cost of its own, and learns nothing from moves that reverse a stretch.
"""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from .state import Note

MOST_PAIRS = 2**19  # that can be learnt
COST, VARIANCE = range(2)  # the columns of the model. Variances are relative to that of a pair never seen.
ERROR, LESSONS = range(2)  # its first row holds instead the mean squared error for unit variance, and their count
NOISE, LEAST_VARIANCE = 0.02, 0.01  # which keep the filter learning
SURE = 1.5  # standard errors
FIRST_LESSONS, ERROR_MEMORY = 100, 500


def empty_model(length: int, is_one_way: bool) -> Array:
    """A model that knows nothing, of shape (1 + pairs, 2), or (0, 2) if there are too many items."""
    pairs = length * (length - 1) // (1 if is_one_way else 2)
    if pairs > MOST_PAIRS:
        return np.empty((0, 2))
    model = np.zeros((1 + pairs, 2))
    model[1:, VARIANCE] = 1.0
    return model


@inline
def note_change(note: Note, parted: int, parted_from: int, joined: int, joined_to: int) -> None:
    """Add a parted and a joined pair of items to a move's note."""
    place = 2 * note.changes
    note.pairs[place], note.pairs[place + 1] = _row_of(parted, parted_from), _row_of(joined, joined_to)
    note.changes += 1


@inline
def sure_rise(two_way: Array, one_way: Array, order: Array, note: Note, limit: float) -> float:
    """The rise of a move by the better model, if it is surely above `limit`, and otherwise 0."""
    if not note.changes or two_way[0, LESSONS] < FIRST_LESSONS:
        return 0.0
    is_one_way = len(one_way) > 0 and one_way[0, ERROR] < two_way[0, ERROR] and one_way[0, LESSONS] >= FIRST_LESSONS
    model = one_way if is_one_way else two_way
    rise, variance = _predict(model, is_one_way, note)
    for place in range(note.reversed_from, note.reversed_to if is_one_way else 0):
        parted, joined = _row_of(order[place], order[place + 1]), _row_of(order[place + 1], order[place])
        rise += model[joined, COST] - model[parted, COST]
        variance += model[joined, VARIANCE] + model[parted, VARIANCE]
    return rise if rise - SURE * np.sqrt(model[0, ERROR] * variance) > limit else 0.0


@inline
def learn_rise(model: Array, is_one_way: bool, note: Note, rise: float) -> None:
    """Correct the costs of a move's pairs, the least certain the most."""
    if not (note.changes and len(model) and abs(rise) < 1e150) or (
        is_one_way and note.reversed_from < note.reversed_to
    ):
        return
    predicted, variance = _predict(model, is_one_way, note)
    error = rise - predicted
    model[0, LESSONS] += 1
    model[0, ERROR] += (error * error / variance - model[0, ERROR]) / min(model[0, LESSONS], ERROR_MEMORY)
    for place in range(2 * note.changes):
        row = note.pairs[place] if is_one_way else (note.pairs[place] + 1) >> 1
        share = model[row, VARIANCE] / variance
        model[row, COST] += share * (error if place & 1 else -error)
        model[row, VARIANCE] = max(model[row, VARIANCE] * (1 - share), LEAST_VARIANCE)


@inline
def _row_of(item: int, other: int) -> int:
    """In a one-way model, where the two directions lie side by side."""
    high = max(item, other)
    return 1 + high * (high - 1) + 2 * min(item, other) + (item < other)


@inline
def _predict(model: Array, is_one_way: bool, note: Note) -> tuple[float, float]:
    rise, variance = 0.0, NOISE
    for place in range(2 * note.changes):
        row = note.pairs[place] if is_one_way else (note.pairs[place] + 1) >> 1
        rise += model[row, COST] if place & 1 else -model[row, COST]
        variance += model[row, VARIANCE]
    return rise, variance
