"""Vectors of real or whole numbers between bounds."""

import math
from collections.abc import Container
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import Call, kernel
from ..compiled.random import uniform
from .conditions import CHILD, NO_RULES, PARENT, REST, VALUE, at_rest
from .space import Space, as_rows
from .unit_cube import REAL, WHOLE, from_unit, to_unit

MOST_VARIABLES = 500_000  # the default search takes about 5 kB for each


class Box(Space):
    """A lower and an upper bound for each variable, both included. One number stands for all variables."""

    is_whole: ClassVar[bool]
    rules = unit_rules = NO_RULES  # for genomes and for points of the unit cube; see `conditions`

    def __init__(self, lower: Any, upper: Any) -> None:
        name = type(self).__name__
        try:
            bounds = np.array(np.broadcast_arrays(lower, upper), dtype=np.float64)
        except OverflowError:
            raise SkerryError(f"{name} takes bounds {self._limit_text()}.") from None
        except (TypeError, ValueError):
            bounds = np.empty(0)
        if bounds.ndim != 2 or not bounds.size:
            raise SkerryError(f"{name} takes two sequences of numbers of one length, such as {name}([0, 0], [5, 9]).")
        if bounds.shape[1] > MOST_VARIABLES:
            raise SkerryError(f"{name} takes at most {MOST_VARIABLES:,} variables, not {bounds.shape[1]:,}.")
        self.lower, self.upper = bounds[0].copy(), bounds[1].copy()
        limit = 2.0**53 if self.is_whole else 1e300
        wrong = ~(np.abs(bounds) < limit).all(axis=0) | (self.lower > self.upper)
        if wrong.any() or (self.is_whole and (wrong := (bounds % 1).any(axis=0)).any()):
            at = int(wrong.argmax())
            raise SkerryError(
                f"Variable {at} of {name} has the bounds {self.lower[at]:g} and {self.upper[at]:g}. "
                f"They must be in rising order, and {self._limit_text()}."
            )
        self.length = len(self.lower)
        self.dependents_first = np.arange(self.length)  # each variable comes before those that it depends on
        self.kinds = np.full(self.length, WHOLE if self.is_whole else REAL)

    def _limit_text(self) -> str:
        return "whole and within ±2^53" if self.is_whole else "finite and within ±1e300"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.lower.tolist()}, {self.upper.tolist()})"

    @property
    def genome_bytes(self) -> int:
        return 8 * self.length

    @property
    def names(self) -> list[str]:
        """Of the variables."""
        return [f"x[{place}]" for place in range(self.length)]

    def text(self, genome: Array, unknown: Container[int] = ()) -> str:
        """With a question mark for each variable whose place is `unknown`."""
        return " ".join("?" if at in unknown else str(one) for at, one in enumerate(genome.tolist()))

    def size_up_to(self, limit: int) -> float:
        size = math.prod(np.where(self.kinds >= WHOLE, self.upper - self.lower + 1, np.inf).tolist())
        return int(size) if size <= limit else np.inf

    def sample(self, random: Array, count: int) -> Array:
        return _between(random, count, self.lower, self.upper, self.is_whole)

    def encode(self, genomes: Any) -> Array:
        values = np.add(as_rows(genomes, self.length), 0.0, dtype=np.float64, order="C")
        wrong = ~((values >= self.lower) & (values <= self.upper))
        if wrong.any() or (self.is_whole and (wrong := values % 1 != 0).any()):
            row, at = np.argwhere(wrong)[0]
            raise SkerryError(
                f"Expected variable {at} to be a {'whole ' * self.is_whole}number from {self.lower[at]:g} to "
                f"{self.upper[at]:g}, but got {values[row, at]:g}."
            )
        return self.canonical(values)

    def canonical(self, genomes: Array) -> Array:
        return at_rest(genomes, self.rules) if len(self.rules) else genomes

    def active(self, genomes: Array) -> Array:
        """(n, length): whether each variable exists in each genome."""
        is_active = np.ones(genomes.shape, dtype=bool)
        rows, rules = np.nonzero(genomes[:, self.rules[:, PARENT].astype(int)] == self.rules[:, VALUE])
        is_active[rows, self.rules[rules, CHILD].astype(int)] = False
        return is_active

    def _follow(self, rules: Array) -> None:
        self.rules, self.unit_rules = rules, rules.copy()
        self.dependents_first = np.argsort(-np.bincount(rules[:, CHILD].astype(int), None, self.length), kind="stable")
        for place, value in ((PARENT, VALUE), (CHILD, REST)):
            at = rules[:, place].astype(int)
            genes = np.array([rules[:, value]])
            self.unit_rules[:, value] = to_unit(genes, self.lower[at], self.upper[at], self.kinds[at])[0]

    def to_unit(self, genomes: Array) -> Array:
        """Packed genomes as points of the unit cube, in which every variable has the same scale."""
        return to_unit(genomes, self.lower, self.upper, self.kinds)

    def from_unit(self, points: Array) -> Array:
        """The packed genomes at (n, length) points of the unit cube. Points outside it are moved to its surface."""
        return self.canonical(from_unit(points, self.lower, self.upper, self.kinds))

    def statistic(self) -> Call:
        return Call(_mean_scaled_distance, (self.lower, self.upper))

    def defaults(self, objectives: int) -> dict[str, Any]:
        settings: dict[str, Any] = {"selection": {"name": "tournament", "size": 2}, "crossover": "sbx"}
        settings |= {"mutation": "polynomial_mutation", "survival": "elitism" if objectives == 1 else "nsga2"}
        return settings


class Reals(Box):
    is_whole = False

    def text(self, genome: Array, unknown: Container[int] = ()) -> str:
        if unknown:
            return " ".join("?" if at in unknown else f"{one:.6g}" for at, one in enumerate(genome.tolist()))
        return ("%.6g " * len(genome) % tuple(genome.tolist()))[:-1]  # three times as fast as joining

    def defaults(self, objectives: int) -> dict[str, Any]:
        if objectives > 1:
            return super().defaults(objectives) | {"population": 30, "generations": 500, "migration": {"every": 10}}
        # Changing few variables at a time solves separable landscapes, and changing most follows valleys.
        steps = [
            {"name": "differential", "rate": 0.05, "toward_best": False},
            {"name": "differential", "rate": 0.95, "toward_best": True},
        ]
        return {
            "population": 30,
            "generations": 1000,
            "selection": "everyone",
            "mutation": {"name": "mix", "of": steps, "adaptive": True},
            "survival": "one_to_one",
            "migration": {"every": 50, "migrants": 1},
        }


class Integers(Box):
    is_whole = True

    def decode(self, genomes: Array) -> Array:
        return genomes.astype(np.int64)


@kernel
def _between(random: Array, count: int, lower: Array, upper: Array, is_whole: bool) -> Array:
    values = np.empty((count, len(lower)))
    for row in range(count):
        for at in range(len(lower)):
            step = uniform(random) * (upper[at] - lower[at] + is_whole)
            values[row, at] = min(lower[at] + (np.floor(step) if is_whole else step), upper[at])
    return values


@kernel
def _mean_scaled_distance(genomes: Array, best: int, lower: Array, upper: Array) -> float:
    distances, leader = np.zeros(len(lower)), genomes[best]
    for row in range(len(genomes)):
        for at in range(len(lower)):
            distances[at] += abs(genomes[row, at] - leader[at])
    total = 0.0
    for at in range(len(lower)):
        total += distances[at] / (upper[at] - lower[at]) if upper[at] > lower[at] else 0.0
    return total / genomes.size
