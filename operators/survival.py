"""Survival by score."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..problems.compiled import Array, kernel
from ..problems.validation import Rate, Whole
from .ordering import best_first
from .population import Population, is_better
from .protocols import Context, Survival


class Truncation(Survival):
    """Parents and children compete, and the best stay."""

    def admit(self, random: Array, residents: Population, newcomers: Population, context: Context) -> Array:
        return best_of_both(residents, len(residents), newcomers, len(newcomers), context.size)


class GenerationGap(Truncation):
    """Each generation, children replace the worst `gap` of the population."""

    gap: Annotated[Rate, Field(gt=0)] = 0.8

    def offspring(self, size: int) -> int:
        return max(1, round(self.gap * size))

    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        return best_of_both(residents, context.size - len(children), children, len(children), context.size)


class Elitism(Truncation):
    """The best `elites` stay, and the best of a full brood of children fill the other places."""

    elites: Whole = 2

    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        elites = min(self.elites, context.size - 1)
        return best_of_both(residents, elites, children, context.size - elites, context.size)


class OneToOne(Truncation):
    """A child replaces its own parent if it is no worse, as in differential evolution."""

    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        return _duels(residents.violation, residents.score, children.violation, children.score, context.parents)


def best_of_both(residents: Population, staying: int, others: Population, entering: int, size: int) -> Array:
    """At most `size` rows, from the first `staying` residents and the best `entering` others."""
    staying, entering = min(staying, len(residents.score)), min(entering, len(others.score))
    rows = np.empty(min(size, staying + entering), np.int64)
    _merge(residents.violation, residents.score, staying, others.violation, others.score, entering, rows)
    return rows


@kernel
def _merge(
    violation: Array, score: Array, staying: int, new_violation: Array, new_score: Array, entering: int, rows: Array
) -> None:
    newcomers = best_first(new_violation, new_score)[:entering]
    old = new = 0
    for place in range(len(rows)):
        # Ties go to the newcomer, so that a population drifts across plateaus.
        resident_wins = new == len(newcomers) or (
            old < staying
            and is_better(violation[old], score[old], new_violation[newcomers[new]], new_score[newcomers[new]])
        )
        rows[place] = old if resident_wins else len(score) + newcomers[new]
        old += resident_wins
        new += not resident_wins


@kernel
def _duels(violation: Array, score: Array, child_violation: Array, child_score: Array, parents: Array) -> Array:
    rows, violation, score = np.arange(len(score)), violation.copy(), score.copy()
    for child in range(len(parents)):
        place = parents[child]
        if not is_better(violation[place], score[place], child_violation[child], child_score[child]):
            rows[place], violation[place], score[place] = len(rows) + child, child_violation[child], child_score[child]
    order = best_first(violation, score)
    for place in range(len(order)):
        order[place] = rows[order[place]]
    return order
