"""Optional knowledge that a problem can offer to operators and to the engine, by inheriting from one of these."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from ..base.arrays import Array


class SuggestsItems(ABC):
    """A subset problem that knows which items are worth adding."""

    @abstractmethod
    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        """Per row, an item outside `parents` to join `kept` (the parent, perhaps less one), or -1."""


class ScoresCases(ABC):
    """A problem whose fitness is a total over cases, such as the rows of a table."""

    @abstractmethod
    def case_errors(self, random: Array, genomes: Array) -> Array:
        """The (genomes, cases) errors of packed genomes, on all cases or on a random part of them."""


class KeepsStarts(ABC):
    """A problem in which the user's own solutions are of interest, however they compare."""

    @abstractmethod
    def kept(self, initial: list[Array]) -> tuple[Array, Array] | None:
        """From the `initial` genomes, those that stay on the final front, and their minimised objectives."""


class Change(NamedTuple):
    """What a Newton step may do to each of some models, beside moving the weights of one formula."""

    formula: Array  # (n,): which
    dropped: Array  # (n,): a term of it, or -1
    proposals: Array  # (n, any, factors): terms, of which the best goes in
    prices: Array  # (n,): of a node


class FitsTerms(ABC):
    """A problem on sums of terms that can fit their weights."""

    hints: Array  # models whose terms are worth trying

    @abstractmethod
    def fitted(self, models: Array) -> Array:
        """The models with their best weights."""

    @abstractmethod
    def best_children(self, parents: Array, change: Change) -> Array:
        """Each parent less the dropped term, plus the proposed one that gains most beyond its price."""
