"""An island's copy of the store that all islands share: the best distinct optima that any of them has found."""

import numpy as np

from ...base.arrays import Array
from ...problems.spaces.numeric import Box
from ..population import COLUMNS, NOBODY, Population
from ..ranking.distinct import ALIKE, NEIGHBOURLY, distinct_rows
from ..roles import Context
from .continuous.cube import log_uniform
from .state import State, empty

CAPACITY = 100


class Elites(State):
    """Best first. Outside a box of numbers, only their values tell two optima apart."""

    genomes: Array = empty()
    objectives: Array = empty()
    violation: Array = empty()
    score: Array = empty()
    is_news: Array = empty()  # whether it was found here, and has yet to come back from the other islands

    def __len__(self) -> int:
        return len(self.score)

    @property
    def population(self) -> Population:
        return Population(*(getattr(self, name) for name in COLUMNS)) if len(self) else NOBODY

    def add(self, found: Population, is_news: bool, context: Context) -> Array:
        """Returns whether each was kept. Of two equal ones the other islands' stays, which ends an island's news."""
        joined, news, first = found, np.full(len(found), is_news), 0
        if len(self) and is_news:
            joined, news, first = Population.join([self.population, found]), np.append(self.is_news, news), len(self)
        elif len(self):
            joined, news = Population.join([found, self.population]), np.append(news, self.is_news)
        rows = distinct_rows(points_of(joined, context), joined.violation, joined.score, NEIGHBOURLY, ALIKE, CAPACITY)
        self._hold(joined.take(rows))
        self.is_news = news[rows]
        is_kept = np.zeros(len(joined), bool)
        is_kept[rows] = True
        return is_kept[first : first + len(found)]

    def keep_best(self, brood: Population) -> None:
        """For a store of one: the best of a run."""
        row = brood.best_row()
        if brood.standing(row) < ((self.violation[0], self.score[0]) if len(self) else (np.inf, -np.inf)):
            self._hold(brood.take(slice(row, row + 1)))

    def news(self, running_best: Population) -> Population:
        """What the island has to tell: its own optima and, if that leads, the best of the run under way."""
        parts = [self.population.take(np.flatnonzero(self.is_news))] if len(self) else []
        if len(running_best) and not (len(self) and self.population.standing() <= running_best.standing()):
            parts.insert(0, running_best)
        return Population.join(parts) if parts else NOBODY

    def _hold(self, kept: Population) -> None:
        self.genomes, self.objectives, self.violation, self.score = (getattr(kept, name) for name in COLUMNS)


def points_of(population: Population, context: Context) -> Array:
    space = context.space
    return space.to_unit(population.genomes) if isinstance(space, Box) else np.empty((len(population), 0))


def drawn_rank(random: Array, count: int) -> int:
    """From 0 to `count` - 1, of which each doubling of the rank is as likely."""
    return min(int(log_uniform(random, 1.0, count + 1.0)) - 1, count - 1)


def two_ranks(random: Array, count: int) -> tuple[int, int]:
    """Two different ones, given at least two to draw from."""
    first, second = drawn_rank(random, count), drawn_rank(random, count - 1)
    return first, second + (second >= first)
