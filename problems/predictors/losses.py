"""The losses of a sum of terms. Each is a negative log-likelihood, so that one set of prices fits all."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ..compiled.lane_maths import Floats, exp, log
from ..compiled.lanes import FLOATS, aligned_floats, if_above, load, magnitude, repeat, store, total
from ..guidance import Change
from ..spaces.terms import WIDTH
from .moments import LOGISTIC, RELATIVE, RIVALLED, SLOT, SQUARED, assess, slots_needed
from .newton import newton_children

MOST_SCORES = 2**22  # that are held at once
NOTHING = np.zeros((0, 0), dtype=np.float32)


class Rows(NamedTuple):
    """What kernels read: float32, padded to whole vectors with rows of no weight.

    The arrays are read-only, as they are when a node's actors share them.
    """

    features: Array  # (features, rows)
    target: Array  # a class's position, or the quantity
    weight: Array
    stiffness: float  # the factor on a standardised weight's square, in its penalty
    shift: float  # see `LogScaleTask`


@dataclass(frozen=True)
class Loss:
    """A loss of one formula's score. `code` tells the kernels which."""

    code: int

    def assess(self, models: Array, rows: Rows, cuts: Array) -> tuple[Array, Array, Array]:
        """Per model, the penalised loss and the error; and the (models, formulas, terms, 2) means and variances.

        The error is the number of wrong rows, or the sum of the squared residuals.
        """
        found = assess(models, self.code, *rows, cuts, _work(0), NOTHING)
        return found[:, 0, 0], found[:, 0, 1], found[:, None, 1:]

    def children(
        self, parents: Array, change: Change, choice_price: float, sign: int, rows: Rows, cuts: Array
    ) -> Array:
        """One Newton step from each parent."""
        work = _work(change.proposals.shape[1])
        given = parents, *change, choice_price, sign, self.code, *rows, NOTHING, cuts, work
        return newton_children(*given)


@dataclass(frozen=True)
class Softmax(Loss):
    """The log-loss with a formula for each class.

    While the other formulas stay as they are, it is the logistic loss of one class against its rivals, whose score is
    the logarithm of the sum of their exponentials. So each step is the one for two classes.
    """

    def assess(self, models: Array, rows: Rows, cuts: Array) -> tuple[Array, Array, Array]:
        parts = []
        for some in _batches(models, rows):
            found, scores, lines = self._scores(models[some], rows, cuts)
            losses, mistakes = _softmax_losses(scores, lines, rows.target, rows.weight)
            parts.append((losses + found[:, :, 0, 0].sum(axis=1), mistakes, found[:, :, 1:]))
        losses, mistakes, moments = map(np.concatenate, zip(*parts, strict=True))
        return losses, mistakes, moments

    def children(
        self, parents: Array, change: Change, choice_price: float, sign: int, rows: Rows, cuts: Array
    ) -> Array:
        children, work = parents.copy(), _work(change.proposals.shape[1])
        for some in _batches(parents, rows):
            own = Change(*(array[some] for array in change))
            formulas, places = children[some].reshape(len(own.formula), -1, WIDTH), np.arange(len(own.formula))
            rivals = _rivals(*self._scores(parents[some], rows, cuts)[1:], own.formula)
            given = formulas[places, own.formula], *own, choice_price, sign, self.code, *rows, rivals, cuts, work
            formulas[places, own.formula] = newton_children(*given)
        return children

    def _scores(self, models: Array, rows: Rows, cuts: Array) -> tuple[Array, Array, Array]:
        """What `assess` finds; the scores of the distinct formulas, since relatives share most; and each one's line."""
        formulas, firsts = models.reshape(-1, WIDTH), dict[bytes, int]()
        twins = np.array([firsts.setdefault(one.tobytes(), row) for row, one in enumerate(formulas)], np.int64)
        distinct = np.array(list(firsts.values()), np.int64)
        lines = np.searchsorted(distinct, twins).reshape(len(models), models.shape[1] // WIDTH)
        scores = np.empty((len(distinct), len(rows.target)), dtype=np.float32)
        return assess(formulas[distinct], self.code, *rows, cuts, _work(0), scores)[lines], scores, lines


LOG_LOSS, SOFTMAX_LOSS, SQUARED_LOSS, RELATIVE_LOSS = Loss(LOGISTIC), Softmax(RIVALLED), Loss(SQUARED), Loss(RELATIVE)


def _work(candidates: int) -> Array:
    return aligned_floats(slots_needed(candidates) * SLOT)


def _batches(models: Array, rows: Rows) -> list[slice]:
    step = 1 + MOST_SCORES * WIDTH // (models.shape[1] * max(len(rows.target), 1))
    return [slice(start, start + step) for start in range(0, max(len(models), 1), step)]


@inline
def _log_sum(scores: Array, lines: Array, model: int, offset: int, left_out: int) -> tuple[Floats, Floats]:
    """The logarithm of the sum of the exponentials of all formulas but one, and the highest of their scores."""
    formulas, rows = lines.shape[1], scores.shape[1]
    highest, summed = repeat(-3e38), repeat(0.0)
    for formula in range(formulas):
        if formula != left_out:
            score = load(scores, lines[model, formula] * rows + offset)
            highest = if_above(score, highest, score, highest)
    for formula in range(formulas):
        if formula != left_out:
            summed += exp(load(scores, lines[model, formula] * rows + offset) - highest)
    return highest + log(summed), highest


@kernel
def _rivals(scores: Array, lines: Array, chosen: Array) -> Array:
    rows = scores.shape[1]
    rivals = np.empty((len(lines), rows), dtype=np.float32)
    for model in range(len(lines)):
        for offset in range(0, rows, FLOATS):
            store(rivals, model * rows + offset, _log_sum(scores, lines, model, offset, chosen[model])[0])
    return rivals


@kernel
def _softmax_losses(scores: Array, lines: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    (models, formulas), rows = lines.shape, scores.shape[1]
    losses, mistakes = np.zeros(models), np.zeros(models)
    for model in range(models):
        for offset in range(0, rows, FLOATS):
            summed, highest = _log_sum(scores, lines, model, offset, -1)
            own, wanted, share = highest, load(target, offset), load(weight, offset)
            for formula in range(formulas):
                score = load(scores, lines[model, formula] * rows + offset)
                own = if_above(magnitude(wanted - formula), 0.5, own, score)
            losses[model] += total(share * (summed - own))
            mistakes[model] += total(if_above(share, 0.0, if_above(highest, own, 1.0, 0.0), 0.0))
    return losses, mistakes
