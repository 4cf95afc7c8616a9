"""Select, vary and survive: the strategy of genetic algorithms and genetic programming."""

import functools

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel
from ...problems import Problem
from ...problems.compiled.random import shuffled_range
from ..population import Brood, Population, is_better
from ..roles import Context, Selection, Start, Survival, Variation
from .strategy import PackedStrategy


class Generational(PackedStrategy):
    """A population that breeds, by the recipe's `start`, `selection`, variations and `survival`."""

    keeps_population = True
    start: Start
    selection: Selection
    variation: Variation
    survival: Survival
    initial: Array | None = None  # packed genomes that join the first population

    def check(self, problem: Problem) -> None:
        for operator in (self.start, self.selection, self.variation, self.survival):
            operator.check(problem)

    def labels(self) -> list[str]:
        return self.variation.labels()

    def fixed_brood(self, size: int) -> int:
        return self.survival.offspring(size)

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        return len(context.population) > 0 and bool(is_in.mean() > 0.5)

    def resting_memory(self, memory: dict[str, Array]) -> dict[str, Array]:
        return {}  # the other recipe changes the population, so adaptive rates start afresh

    def ask(self, random: Array, context: Context) -> Array:
        residents = context.population.genomes
        if not len(residents):
            genomes = self.start.start(random, context.size, context)
            if self.initial is not None:
                genomes[: len(self.initial)] = self.initial
            return genomes
        count = self.survival.offspring(context.size)
        parents = context.parents = self.selection.select(random, count, context)
        applied = context.applied = np.zeros(count, np.int64)
        return self.variation.breed(random, residents.take(parents, 0), context, applied, 0)

    def tell(self, random: Array, brood: Brood, context: Context) -> Array | None:
        residents = context.population
        if not len(residents.score):
            self.admit(random, brood, context)
            return None
        counts = np.empty((self._label_count, 2), np.int64)
        count_successes(
            context.applied, context.parents, residents.violation, residents.score, brood.violation, brood.score, counts
        )
        self.variation.learn(counts, context, 0)
        context.population = residents.take_with(brood, self.survival.survive(random, residents, brood, context))
        return counts

    def admit(self, random: Array, migrants: Population, context: Context) -> Array:
        residents = context.population if len(context.population) else migrants.take(slice(0))
        rows = self.survival.admit(random, residents, migrants, context)
        context.population = residents.take_with(migrants, rows)
        kept = np.zeros(len(residents) + len(migrants), dtype=bool)
        kept[rows] = True
        return kept[len(residents) :]

    def make_room(self, random: Array, count: int, policy: str, context: Context) -> None:
        residents = context.population
        staying = max(len(residents) - count, 1)  # the best resident never makes way
        if policy == "worst":
            context.population = residents.take(slice(staying))
        elif policy == "random":
            others = 1 + shuffled_range(random, len(residents) - 1)[: staying - 1]
            context.population = residents.take(np.sort(np.append(others, 0)))

    @functools.cached_property
    def _label_count(self) -> int:
        return len(self.labels())


@kernel
def count_successes(
    applied: Array, parents: Array, violation: Array, score: Array,
    child_violation: Array, child_score: Array, counts: Array,
) -> None:  # fmt: skip
    """Fill the (variations, 2) `counts` with the children that each changed, and those that beat their parent."""
    for account in range(len(counts)):
        tries = successes = 0
        for child in range(len(applied)):
            tried, parent = (applied[child] >> account) & 1, np.uint64(parents[child])
            tries += tried
            successes += tried & is_better(child_violation[child], child_score[child], violation[parent], score[parent])
        counts[account, 0], counts[account, 1] = tries, successes
