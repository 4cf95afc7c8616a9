"""Configurations that are ranked together, and how far each is run.

A *block* is one seed on one instance. Blocks have a fixed order, and each candidate runs on the first so many.
"""

import copy
from collections.abc import Container, Iterator, Mapping

import numpy as np

from ..base.arrays import Array
from .configurations import Configuration
from .design import Design
from .measures import Measures, Parts
from .record import RunId
from .statistics import looks, survivors


class Contest:
    """The candidates that share their problems. Without `[instances]`, there is one instance.

    Attributes:
        numbers: (candidates, instances) numbers of configurations.
        blocks: For each candidate, the blocks that it has been given.
        is_alive: Whether each is still in the race, as all are without one.
    """

    def __init__(self, design: Design, numbers: Array, configurations: Mapping[int, Configuration]) -> None:
        self.design, self.numbers, self.configurations = design, numbers, configurations
        count, instances = numbers.shape
        self.records = [configurations[number].record for number in numbers[:, 0]]  # of all, even in `so_far`
        self.total = design.seeds * instances
        self.blocks, self.is_alive = np.zeros(count, np.int64), np.ones(count, dtype=bool)
        # Instances are often listed from easy to hard, which must not decide the first looks of a race.
        self._order = np.argsort([configurations[number].record.seed_offset for number in numbers[0]], kind="stable")
        self.looks = looks(count, instances, self.total) if design.race and count > 1 else []

    @classmethod
    def all_of(cls, design: Design, configurations: Mapping[int, Configuration]) -> list["Contest"]:
        """`configurations` has all the candidates for the first instance, then all for the next, and so on."""
        groups: dict[tuple[str, ...], list[Array]] = {}
        for row in np.array(list(configurations)).reshape(len(design.instance_list), -1).T:
            groups.setdefault(tuple(configurations[number].task for number in row), []).append(row)
        return [cls(design, np.array(rows), configurations) for rows in groups.values()]

    @property
    def is_over(self) -> bool:
        return bool(self.blocks.max() == self.total or (self.looks and self.is_alive.sum() == 1))

    @property
    def runs_ahead(self) -> int:
        """The most that it can still be given."""
        return 0 if self.is_over else int((self.total - self.blocks[self.is_alive]).sum())

    def advance(self) -> Iterator[tuple[int, RunId]]:
        """Give the living their blocks up to the next look. Yields each new run after its block."""
        first = int(self.blocks.max())
        self.blocks[self.is_alive] = end = next((look for look in self.looks if look > first), self.total)
        return ((block, run) for block in range(first, end) for run in self._runs(block, self.is_alive))

    def look(self, parts: Parts) -> None:
        """Drop those that have lost. Only the blocks given count, whatever else is stored."""
        rows = np.flatnonzero(self.is_alive)
        costs = self.costs(self.measures(parts))[rows, : self.blocks.max()]
        self.is_alive[rows] = survivors(costs, self.looks, len(self.numbers))

    def so_far(self, stored: Container[RunId]) -> "Contest | None":
        """Cut to the blocks that are complete or, before the first is, to the candidates that have done it."""
        cut, given = copy.copy(self), range(self.blocks.max())
        whole = next(
            (block for block in given if not all(run in stored for run in self._runs(block, self.is_alive))), len(given)
        )
        cut.blocks = np.minimum(self.blocks, max(whole, 1))
        if not whole:
            rows = np.array([run in stored for run in self._runs(0, self.is_alive)])
            cut.numbers, cut.blocks, cut.is_alive = self.numbers[rows], cut.blocks[rows], self.is_alive[rows]
        return cut if cut.blocks.any() else None

    def measures(self, parts: Parts) -> list[Measures]:
        """For each instance."""
        places = np.arange(self.design.seeds)[:, None] * len(self._order) + np.argsort(self._order)
        return [
            Measures(parts, self.design, numbers, self.configurations[numbers[0]].record, own < self.blocks[:, None])
            for numbers, own in zip(self.numbers.T, places.T, strict=True)
        ]

    def costs(self, measures: list[Measures]) -> Array:
        """(candidates, blocks), lower being better, and NaN where not given. Instances are put on one scale."""
        tables = [one.costs(one.chosen()) for one in measures]
        return self.by_block(tables if len(tables) == 1 else [shares_of(table) for table in tables])

    def by_block(self, tables: list[Array]) -> Array:
        """From a (candidates, seeds) table for each instance."""
        return np.stack(tables, axis=2)[:, :, self._order].reshape(len(self.numbers), -1)

    def _runs(self, block: int, rows: Array) -> list[RunId]:
        seed, place = divmod(block, len(self._order))
        return [
            RunId(number, self.design.first_seed + seed) for number in self.numbers[rows, self._order[place]].tolist()
        ]


def shares_of(costs: Array) -> Array:
    """Each run's rank among all those on its instance, from 0 to 1."""
    from scipy import stats

    shares, is_given = np.full(costs.shape, np.nan), ~np.isnan(costs)
    shares[is_given] = (stats.rankdata(costs[is_given]) - 0.5) / is_given.sum()
    return shares
