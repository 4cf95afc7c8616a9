"""The roles that an operator can have. Operators work on whole arrays and never change their input.

A subclass is a frozen dataclass whose annotated fields are its settings. If it is defined in this
package, run files know it by its name in snake case, and the contract tests cover it.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, dataclass_transform, final

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from ..base.kernels import Call, inline, kernel
from ..problems import Problem, Space
from .population import NARROW, NOBODY, Population


@dataclass(slots=True)
class Context:
    """What an operator or a strategy may know about its island."""

    problem: Problem
    size: int  # the `population` setting; 0 if it is left to the strategy
    population: Population = NOBODY  # best first
    memory: dict[str, Array] = field(default_factory=dict)  # named arrays that travel with the island
    weights: Array = field(default_factory=lambda: np.ones(1))  # (objectives,), by which this island scores
    island: int = 0
    islands: int = 1
    evaluations: int = 0  # that this island has spent
    remaining: float = np.inf  # of its share of the run's budget
    batch: int = 1  # the fewest genomes that a round should have, to keep the workers busy
    copies: int = 1  # of each genome, where a round needs them all and the first to come in will do
    state: Any = None  # a built-in strategy's `State`, which takes the place of `memory` once it is unpacked
    parents: Array = field(init=False)  # per genome in hand, the row of `population` it descends from
    applied: Array = field(init=False)  # per child, a bit for each variation that changed it

    def stored(self) -> dict[str, Array]:
        """The named arrays that travel on from here."""
        return self.memory if self.state is None else self.state.packed()

    def filled(self, count: int) -> int:
        """The least size of a round, from `count` up, that keeps the workers busy."""
        return -(-count // self.batch) * self.batch if self.islands == 1 else max(count, self.batch)

    @property
    def space(self) -> Any:
        """The problem's space, which `Operator.check` has shown to be one of the operator's `spaces`."""
        return self.problem.space


@dataclass_transform(frozen_default=True)
class Operator(ABC):
    """What all roles share: a name, settings as annotated fields, and the spaces that it serves."""

    name: ClassVar[str]
    spaces: ClassVar[tuple[type[Space], ...]] = (Space,)

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
        # The base class refuses changes itself, so a subclass may say `@dataclass(frozen=True)` once more.
        del cls.__setattr__, cls.__delattr__
        cls.name = re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", cls.__name__).lower()

    def __setattr__(self, name: str, value: Any) -> None:
        raise SkerryError(
            f"{type(self).__name__} cannot set self.{name}, which would not travel with its island. "
            "Declare settings as annotated fields, and keep what changes in the island's memory."
        )

    def check(self, problem: Problem) -> None:
        """Refuse a problem that this operator cannot serve, before any work starts."""
        if not isinstance(problem.space, self.spaces):
            needed = " or ".join(space.__name__ for space in self.spaces)
            raise SkerryError(f"{self.name} works on {needed}, not on {type(problem.space).__name__}.")


class Start(Operator):
    """Makes the first population."""

    @abstractmethod
    def start(self, random: Array, count: int, context: Context) -> Array:
        """The first `count` genomes."""


class Selection(Operator):
    """Chooses parents."""

    @abstractmethod
    def select(self, random: Array, count: int, context: Context) -> Array:
        """`count` rows of the population, in random order."""


class Variation(Operator):
    """Makes children of parents: a crossover or a mutation."""

    @abstractmethod
    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        """A child for each row. A crossover mates row 0 with 1, 2 with 3, and an odd last row with 0."""

    def labels(self) -> list[str]:
        """The accounts that this variation keeps: one, unless it is made of others."""
        return [self.name]

    def breed(self, random: Array, genomes: Array, context: Context, applied: Array, account: int) -> Array:
        """`vary`, setting bit `account` of `applied` for each child that changed."""
        children = self.vary(random, genomes, context)
        mark_changed(genomes, children, applied, account)
        return children

    def learn(self, counts: Array, context: Context, account: int) -> None:
        """Take in a generation's (accounts, 2) tries and successes, of which the own start at `account`."""


class Survival(Operator):
    """Chooses rows, best first, where the children are numbered after the residents."""

    def offspring(self, size: int) -> int:
        """The number of children a generation."""
        return size

    @abstractmethod
    def admit(self, random: Array, residents: Population, newcomers: Population, context: Context) -> Array:
        """Who stays when both compete on equal terms, as migrants and the first population do."""

    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        """Who stays after a generation."""
        return self.admit(random, residents, children, context)


class CompiledSelection(Selection):
    """One kernel, `(random, violation, score, count) -> rows`. Compiled operators can join the compiled loop."""

    @abstractmethod
    def compiled(self, context: Context) -> Call: ...

    @final
    def select(self, random: Array, count: int, context: Context) -> Array:
        (choose, settings), population = self.compiled(context), context.population
        rows: Array = choose(random, population.violation, population.score, count, *settings)
        return rows


class CompiledVariation(Variation):
    """One kernel, `(random, parents, children, pool)`, which edits the copies in `children`; `pool` is the island's."""

    @abstractmethod
    def compiled(self, context: Context) -> Call: ...

    @final
    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        (edit, settings), children = self.compiled(context), genomes.copy()
        edit(random, genomes, children, context.population.genomes, *settings)
        return children


class CompiledSurvival(Survival):
    """One kernel from the objectives, violation and score of the residents and of the children, and `parents`."""

    @abstractmethod
    def compiled(self, context: Context) -> Call: ...

    @final
    def survive(self, random: Array, residents: Population, children: Population, context: Context) -> Array:
        choose, settings = self.compiled(context)
        rows: Array = choose(
            residents.objectives, residents.violation, residents.score,
            children.objectives, children.violation, children.score, context.parents, *settings,
        )  # fmt: skip
        return rows


@inline
def mate_of(row: int, count: int) -> int:
    return row ^ 1 if row ^ 1 < count else 0


@kernel
def mark_changed(parents: Array, children: Array, applied: Array, account: Any) -> None:
    for row in range(len(children)):
        changed = False
        for step in range(NARROW):
            last = np.uint64(max(children.shape[1] - 1 - step, 0))
            changed |= parents[row, last] != children[row, last]
        for gene in range(children.shape[1] - NARROW):
            changed |= parents[row, gene] != children[row, gene]
        applied[row] |= np.int64(changed) << account
