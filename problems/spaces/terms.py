"""Sums of weighted terms, each a product of up to four simple factors.

A formula is a row of float64: the intercept, then for each term its weight and four factor codes. A genome is one
formula, or one for each class, end to end.
Factors and terms are sorted, with zeros for the unused ones, so that equal models are equal rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import inline, kernel
from ..compiled.random import below, uniform
from .space import Space, as_rows

MAX_TERMS, MAX_FACTORS, MAX_CUTS = 24, 4, 64
STRIDE = 1 + MAX_FACTORS
WIDTH = 1 + STRIDE * MAX_TERMS

# x, not x, x > c, x <= c, max(x, c), min(x, c), max(x - c, 0), max(c - x, 0)
PLAIN, NEGATED, ABOVE, AT_MOST, AT_LEAST_CUT, AT_MOST_CUT, HINGE_UP, HINGE_DOWN = range(8)
FACTOR_NODES = np.array([1, 2, 3, 3, 3, 3, 5, 5])
# How freely each kind's threshold is chosen, where a product counts 1. A bend changes less with it than a step does.
THRESHOLD_CHOICES = np.array([0, 0, 0.67, 0.67, 0.33, 0.33, 0.33, 0.33])
NUMERIC_KINDS = np.array([PLAIN, PLAIN, ABOVE, AT_MOST, AT_LEAST_CUT, AT_MOST_CUT, HINGE_UP, HINGE_DOWN])


@dataclass(frozen=True, eq=False)
class Terms(Space):
    """`cuts` has each feature's number of thresholds, or 0 for a yes-or-no test. `max_size` holds for each formula."""

    cuts: Array
    max_size: int
    formulas: int = 1

    @property
    def genome_bytes(self) -> int:
        return 8 * WIDTH * self.formulas

    def sample(self, random: Array, count: int) -> Array:
        return _one_random_term(random, count * self.formulas, self.cuts, self.max_size).reshape(count, -1)

    def encode(self, genomes: Any) -> Array:
        models = np.array(as_rows(genomes, WIDTH * self.formulas), dtype=np.float64, order="C")
        codes = models.reshape(-1, WIDTH)[:, 1:].reshape(-1, STRIDE)[:, 1:]
        known = (codes % 1 == 0) & (codes >= 0) & (codes <= 8 * MAX_CUTS * len(self.cuts))
        if not known.all() or _sizes(models.reshape(-1, WIDTH)).max() > self.max_size:
            raise SkerryError(f"Expected sums of terms over this table, of at most {self.max_size} nodes.")
        return models

    def sizes(self, models: Array) -> Array:
        """The nodes of each model's formulas together."""
        return self._summed(_sizes, models)

    def choices(self, models: Array) -> Array:
        """Likewise the sum of `term_choices`."""
        return self._summed(_choices, models)

    def defaults(self, objectives: int) -> dict[str, Any]:
        return {
            "start": "intercept",
            "selection": "everyone",
            "mutation": moves(candidates=16),
            "survival": {"name": "grid", "contest": "loss"},
        }

    def _summed(self, of_formulas: Callable[[Array], Array], models: Array) -> Array:
        found = of_formulas(models.reshape(-1, WIDTH))
        return found if self.formulas == 1 else found.reshape(-1, self.formulas).cumsum(axis=1)[:, -1]

    def __repr__(self) -> str:
        return f"Terms({len(self.cuts)} features, max_size={self.max_size})"


def moves(candidates: int) -> dict[str, Any]:
    """The settings of the usual mix of moves, each of which chooses among so many terms."""
    add, replace, mutate = ({"name": f"{verb}_term", "candidates": candidates} for verb in ("add", "replace", "mutate"))
    return {"name": "mix", "of": [add, "drop_term", replace, mutate], "weights": [25, 10, 15, 50]}


def constant_counts(models: Array) -> Array:
    """Of models that are one formula: the intercept, the weights and the thresholds."""
    codes = models[:, 1:].reshape(len(models), MAX_TERMS, STRIDE)[..., 1:]
    cuts = (codes > 0) & ((codes.astype(np.int64) - 1) & 7 >= ABOVE)
    return np.asarray(1 + np.count_nonzero(codes[..., 0], axis=1) + cuts.sum(axis=(1, 2)))


@inline
def factor_code(feature: int, kind: int, cut: int) -> int:
    return 1 + kind + 8 * (cut + MAX_CUTS * feature)


@inline
def factor_parts(code: int) -> tuple[int, int, int]:
    """The feature, the kind and the cut."""
    return (code - 1) // (8 * MAX_CUTS), (code - 1) & 7, ((code - 1) >> 3) & (MAX_CUTS - 1)


@inline
def random_factor_of(random: Array, cuts: Array, feature: int) -> int:
    if not cuts[feature]:
        return factor_code(feature, NEGATED if uniform(random) < 0.4 else PLAIN, 0)
    kind = NUMERIC_KINDS[below(random, len(NUMERIC_KINDS))]
    return factor_code(feature, kind, 0 if kind == PLAIN else below(random, cuts[feature]))


@inline
def term_count(models: Array, row: int) -> int:
    count = 0
    while count < MAX_TERMS and models[row, 2 + STRIDE * count]:
        count += 1
    return count


@inline
def term_size(codes: Array, start: int) -> int:
    """Of the term whose codes begin at `start`: its weight, a plus, and each factor with a times sign."""
    size = 2
    for place in range(start, start + MAX_FACTORS):
        if codes[place]:
            size += 1 + FACTOR_NODES[(int(codes[place]) - 1) & 7]
    return size if size > 2 else 0


@inline
def term_choices(codes: Array, start: int) -> float:
    """How freely the search could shape a term: 1 for each factor after the first, and a share for each threshold."""
    choices = 0.0
    for place in range(start, start + MAX_FACTORS):
        if codes[place]:
            choices += (place > start) + THRESHOLD_CHOICES[(int(codes[place]) - 1) & 7]
    return choices


@inline
def model_size(models: Array, row: int) -> int:
    size = 1
    for term in range(term_count(models, row)):
        size += term_size(models[row], 2 + STRIDE * term)
    return size


@inline
def sort_terms(model: Array, count: int) -> None:
    for term in range(1, count):
        at = 1 + STRIDE * term
        while at > 1 and _precedes(model, at + 1, at + 1 - STRIDE):
            for place in range(at, at + STRIDE):
                model[place], model[place - STRIDE] = model[place - STRIDE], model[place]
            at -= STRIDE


@inline
def _precedes(model: Array, one: int, other: int) -> bool:
    factor = 0
    while factor < MAX_FACTORS - 1 and model[one + factor] == model[other + factor]:
        factor += 1
    return bool(model[one + factor] < model[other + factor])


@kernel
def _sizes(models: Array) -> Array:
    sizes = np.empty(len(models), np.int64)
    for row in range(len(models)):
        sizes[row] = model_size(models, row)
    return sizes


@kernel
def _choices(models: Array) -> Array:
    choices = np.zeros(len(models))
    for row in range(len(models)):
        for term in range(term_count(models, row)):
            choices[row] += term_choices(models[row], 2 + STRIDE * term)
    return choices


@kernel
def _one_random_term(random: Array, count: int, cuts: Array, max_size: int) -> Array:
    models = np.zeros((count, WIDTH))
    for row in range(count):
        models[row, 2] = random_factor_of(random, cuts, below(random, len(cuts)))
        if model_size(models, row) > max_size:
            models[row, 2] = 0
    return models
