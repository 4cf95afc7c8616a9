"""The losses of a sum of terms. Each is a negative log-likelihood, so that one set of prices fits all."""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ..compiled.lane_maths import Floats, exp, log
from ..compiled.lanes import FLOATS, aligned_floats, if_above, load, magnitude, repeat, store, total
from ..guidance import Change
from ..spaces.terms import MAX_TERMS, WIDTH
from .moments import RIVALLED, SLOT, assess, slots_needed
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


class Loss:
    """A loss of one formula's score. `code` tells the kernels which."""

    def __init__(self, code: int) -> None:
        self.code = code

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


class Softmax(Loss):
    """The log-loss with a formula for each class.

    While the other formulas stay as they are, it is the logistic loss of one class against its rivals, whose score is
    the logarithm of the sum of their exponentials. So each step is the one for two classes.
    """

    def __init__(self) -> None:
        super().__init__(RIVALLED)
        self._recent = _RecentScores()

    def assess(self, models: Array, rows: Rows, cuts: Array) -> tuple[Array, Array, Array]:
        parts = []
        for some in _batches(models, rows):
            lines = self._recent.of(models[some], rows, cuts)
            losses, mistakes = _softmax_losses(self._recent.scores, lines, rows.target, rows.weight)
            found = self._recent.found[lines]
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
            lines = self._recent.of(parents[some], rows, cuts)
            rivals = _rivals(self._recent.scores, lines, own.formula)
            given = formulas[places, own.formula], *own, choice_price, sign, self.code, *rows, rivals, cuts, work
            formulas[places, own.formula] = newton_children(*given)
        return children


class _RecentScores(threading.local):
    """A child differs from its parent in one formula, so nearly every formula has been scored a moment ago."""

    rows: Rows | None = None
    line_of: dict[bytes, int]
    found: Array
    scores: Array

    def __reduce__(self) -> tuple[Any, ...]:
        return _RecentScores, ()

    def of(self, models: Array, rows: Rows, cuts: Array) -> Array:
        """The (models, formulas) lines of `scores`, and of what `assess` has `found`. They hold until the next call."""
        keys = [formula.tobytes() for formula in models.reshape(-1, WIDTH)]
        if self.rows is not rows or len(self.line_of) + len(keys) > len(self.scores):
            room = max(len(keys), MOST_SCORES // (len(rows.target) + WIDTH))
            self.line_of = {}
            self.found, self.scores = np.empty((room, 1 + MAX_TERMS, 2)), np.empty((room, len(rows.target)), np.float32)
        first, self.rows = len(self.line_of), None  # so that nothing half filled is trusted after an interruption
        lines = np.array([self.line_of.setdefault(key, len(self.line_of)) for key in keys], np.int64)
        if (end := len(self.line_of)) > first:
            new = np.empty((end - first, WIDTH))
            new[lines[lines >= first] - first] = models.reshape(-1, WIDTH)[lines >= first]
            self.found[first:end] = assess(new, RIVALLED, *rows, cuts, _work(0), self.scores[first:end])
        self.rows = rows
        return lines.reshape(len(models), models.shape[1] // WIDTH)


@functools.cache
def _work(candidates: int) -> Array:
    """Threads may share it, since a kernel holds the interpreter's lock."""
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
