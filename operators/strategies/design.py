"""A fixed design of experiments, which learns nothing from its results."""

import base64
import functools
import math
import threading
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.validation import Count
from ...problems import Problem
from ...problems.spaces.numeric import Box
from ..population import Brood
from ..roles import Context
from .strategy import PackedStrategy

FIRST_ROUND, ROUND_GENES = 64, 2**18
MOST_VARIABLES = 1000


class Design(PackedStrategy):
    """The points of a sweep, in a fixed order. `effects` is the design of Saltelli and others (2010).

    Its rows come in groups: two points A and B of a Sobol sequence, and then A with each variable in turn from B.
    """

    spaces = (Box,)
    keeps_population = True

    kind: Literal["effects", "sobol", "latin", "grid", "table"] = "effects"
    repeats: Count = 1
    size: Count = 1024  # of each Latin hypercube
    levels: tuple[tuple[float, ...], ...] = ()  # of a grid: each variable's genes
    rows: str = ""  # of a table, or of a grid without its duplicates: packed genomes, in base 64

    def check(self, problem: Problem) -> None:
        if not isinstance(problem.space, Box):
            raise SkerryError(f"A design takes Variables, Reals or Integers, not {type(problem.space).__name__}.")
        if (width := problem.space.length) > MOST_VARIABLES:
            raise SkerryError(f"A design takes at most {MOST_VARIABLES:,} variables, not {width:,}.")
        if (self.kind == "grid" and len(self.levels) != width) or (self.kind == "table" and not self.rows):
            raise SkerryError(f"The design lacks its {self.kind}. Let skerry sweep, or sweep(), fill it in.")

    def ask(self, random: Array, context: Context) -> Array:
        """`random` is never advanced, so a row depends on its number alone."""
        space, done = context.space, context.evaluations
        # Rounds grow, so that a costly fitness soon has results to show and a cheap one pays for few rounds.
        count = min(max(FIRST_ROUND, 8 * context.batch, done // 4), ROUND_GENES // (space.length + 1))
        group = self.group(space.length)
        genomes = self._genomes(space, int(random[0]), done // group, done // group + max(count // group, 1))
        return (genomes.repeat(self.repeats, axis=0) if self.repeats > 1 else genomes)[done % group :]

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        context.population = brood.take(np.zeros(1, np.int64))

    def group(self, width: int) -> int:
        """How many rows belong together."""
        return self.repeats * (width + 2 if self.kind == "effects" else 1)

    def _genomes(self, space: Box, key: int, first: int, end: int) -> Array:
        width = space.length
        if self.rows:
            return self._table.reshape(-1, width)[first:end].copy()
        if self.kind == "grid":
            return grid_points(space, self.levels, first, end)
        if self.kind == "latin":
            blocks = range(first // self.size, -(-end // self.size))
            parts = [_hypercube(key, block, self.size, width)[max(first - block * self.size, 0) :] for block in blocks]
            return space.from_unit(np.concatenate([own[: end - first] for own in parts])[: end - first])
        if self.kind == "sobol":
            return space.from_unit(sobol_points(key, width, first, end))
        one, other = paired_points(key, width, first, end)
        points = np.repeat(one[:, None], width + 2, axis=1)
        points[:, 1] = other
        points[:, np.arange(width) + 2, np.arange(width)] = other
        return space.from_unit(points.reshape(-1, width))

    @functools.cached_property
    def _table(self) -> Array:
        return np.frombuffer(base64.b64decode(self.rows), "<f8")


def grid_points(space: Box, levels: Sequence[Sequence[float]], first: int, end: int) -> Array:
    """Packed genomes, of which the last variable changes fastest."""
    numbers, columns = np.arange(first, min(end, math.prod(map(len, levels)))), []
    for own in reversed(levels):
        numbers, places = np.divmod(numbers, len(own))
        columns.append(np.array(own)[places])
    return space.encode(np.column_stack(columns[::-1]))


def paired_points(key: int, width: int, first: int, end: int) -> tuple[Array, Array]:
    """A and B in the unit cube. Taking the sequence's dimensions in turn gives both some of its best."""
    points = sobol_points(key, 2 * width, first, end)
    return points[:, ::2], points[:, 1::2]


def sobol_points(key: int, width: int, first: int, end: int) -> Array:
    sequence = _sequence(key, width, threading.get_ident())
    if sequence.num_generated > first:
        sequence.reset()
    if first > sequence.num_generated:
        sequence.fast_forward(first - sequence.num_generated)
    if not first:  # SciPy warns unless the first draw is a power of two
        return np.concatenate([sequence.random(1), sequence.random(end - 1)])
    return np.asarray(sequence.random(end - first))


@functools.lru_cache(maxsize=4)
def _sequence(key: int, width: int, thread: int) -> Any:
    """Kept, since skipping to a point takes nearly as long as drawing all before it. Each `thread` has its own."""
    from scipy.stats import qmc

    return qmc.Sobol(width, rng=key)


@functools.lru_cache(maxsize=1)
def _hypercube(key: int, block: int, size: int, width: int) -> Array:
    from scipy.stats import qmc

    return np.asarray(qmc.LatinHypercube(width, rng=np.random.default_rng([key, block])).random(size))
