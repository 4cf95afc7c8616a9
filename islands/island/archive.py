"""The front and the best individuals, with who found each and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ...operators import Population
from ...operators.population import NOBODY, is_better
from ...operators.ranking.crowding import least_crowded
from ...operators.ranking.distinct import NEIGHBOURLY, distinct_rows
from ...operators.ranking.ordering import order_by
from ...operators.ranking.pareto import non_dominated
from ...operators.ranking.representatives import representatives
from ..settings.schema import MAX_ISLANDS

OUTSIDE_THE_SEARCH = -1  # the `island` of a solution or an evaluation that no island made


@dataclass(slots=True, eq=False)
class Archive:
    """Scored by the run's weights, in the problem's common space.

    Of equal solutions the one found first stays, so merging in any grouping gives one result.
    """

    population: Population
    island: Array
    generation: Array
    notes: Array | None = None  # per row, None or a dict of its constraints and extra values

    @classmethod
    def from_outside(cls, population: Population, generation: int = 0) -> "Archive":
        """Of solutions that no island has found."""
        return cls(population, np.full(len(population), OUTSIDE_THE_SEARCH), np.full(len(population), generation))

    @classmethod
    def join(cls, parts: Sequence["Archive"]) -> "Archive":
        """In order of generation, then of island."""
        joined = cls.end_to_end(parts)
        return joined.take(joined._order())

    @classmethod
    def front_of(cls, parts: Sequence["Archive"]) -> "Archive":
        """`join(parts).front()`, without moving the genomes that fall."""
        joined = cls.end_to_end(parts)
        if not len(joined):
            return joined
        order, population = joined._order(), joined.population
        return joined.take(order[non_dominated(population.objectives.take(order, 0), population.violation[order])])

    @classmethod
    def end_to_end(cls, parts: Sequence["Archive"]) -> "Archive":
        """In the order given."""
        parts = [part for part in parts if len(part.island)]
        if len(parts) < 2:
            return parts[0] if parts else EMPTY
        notes = None
        if any(part.notes is not None for part in parts):
            notes = np.concatenate([np.full(len(part), None) if part.notes is None else part.notes for part in parts])
        island = np.concatenate([part.island for part in parts])
        generation = np.concatenate([part.generation for part in parts])
        return cls(Population.join([part.population for part in parts]), island, generation, notes)

    def _order(self) -> Array:
        return order_by(self.generation + self.island / MAX_ISLANDS)

    def __len__(self) -> int:
        return len(self.island)

    def take(self, rows: Array | slice) -> "Archive":
        """The given rows, in their order."""
        notes = None if self.notes is None else self.notes[rows]
        return Archive(self.population.take(rows), self.island[rows], self.generation[rows], notes)

    def front(self) -> "Archive":
        """The non-dominated rows or, if none is feasible, the least violating."""
        return self.take(non_dominated(self.population.objectives, self.population.violation)) if len(self) else self

    def best(self, count: int) -> "Archive":
        """The best distinct genomes, best first."""
        return self.take(best_distinct(self.population, count)) if len(self) else self

    def distinct(self, space: Any, count: int) -> "Archive":
        """The best rows, best first, that lie near no better one in a box of numbers."""
        own = self.population
        points = space.to_unit(own.genomes)
        return self.take(distinct_rows(points, own.violation, own.score, NEIGHBOURLY, 0.0, count))

    def thinned(self, limit: int, by_coverage: bool) -> "Archive":
        """A front without its best covered, or else its most crowded, points. The best score always stays."""
        if len(self) <= limit:
            return self
        best = int(np.argmin(self.population.score))
        if by_coverage:
            return self.take(representatives(self.population.objectives, limit, best))
        rows = least_crowded(self.population.objectives, np.arange(len(self)), limit)
        if best not in rows:
            rows[-1] = best
        return self.take(np.sort(rows))


EMPTY = Archive(NOBODY, np.empty(0, np.int64), np.empty(0, np.int64))


def best_distinct(population: Population, count: int) -> Array:
    """The rows of the best distinct genomes, best first."""
    return _best_distinct(population.genomes, population.violation, population.score, count)


@kernel
def _best_distinct(genomes: Array, violation: Array, score: Array, limit: int) -> Array:
    rows, count = np.empty(limit + 1, np.int64), 0
    bar_violation, bar_score = np.inf, -np.inf  # what it takes to get in; a failed genome never does
    for row in range(len(score)):
        if not is_better(violation[row], score[row], bar_violation, bar_score):
            continue
        place = 0
        while place < count and not _same_genome(genomes, rows[place], row):
            place += 1
        if place < count and not is_better(violation[row], score[row], violation[rows[place]], score[rows[place]]):
            continue
        count = min(limit, max(count, place + 1))
        while place and is_better(violation[row], score[row], violation[rows[place - 1]], score[rows[place - 1]]):
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = row
        if count == limit:
            bar_violation, bar_score = violation[rows[limit - 1]], score[rows[limit - 1]]
    return rows[:count]


@inline
def _same_genome(genomes: Array, row: int, other: int) -> bool:
    gene = 0
    while gene < genomes.shape[1] and genomes[row, gene] == genomes[other, gene]:
        gene += 1
    return bool(gene == genomes.shape[1])
