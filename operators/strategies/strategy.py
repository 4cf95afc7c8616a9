"""The role of a strategy, as the engine and the built-in strategies know it."""

import math
from abc import abstractmethod
from typing import ClassVar

from ...base.arrays import Array
from ...problems import Problem
from ..population import Brood, Population
from ..roles import Context, Operator


class PackedStrategy(Operator):
    """An island's whole search, on packed genomes. For a strategy of your own, see `Strategy`.

    All its state is one `State`, or else named arrays in `context.memory`, and may be edited in place. `tell`
    follows each `ask` at once, but between rounds the state may be stored and restored in another process.
    `context.population` holds the best individual that the island knows of, migrants included, and then the last
    brood, best first. It is empty at first.
    """

    keeps_population: ClassVar[bool] = False  # if true, the strategy itself sets `context.population`
    spares_rows: ClassVar[bool] = False  # whether it can be told of a round of which up to half is late
    first_batch: ClassVar[float] = math.inf  # if finite, its rounds grow from this to a larger batch as the run goes on

    @abstractmethod
    def ask(self, random: Array, context: Context) -> Array:
        """The (n, width) genomes of the next round, in a new array. With no rows, it has nothing to try for now."""

    @abstractmethod
    def tell(self, random: Array, brood: Brood, context: Context) -> Array | None:
        """Take in the scores of those genomes. Returns the (labels, 2) tries and successes, if it has `labels`."""

    def admit(self, random: Array, migrants: Population, context: Context) -> Array | None:
        """Take in individuals from elsewhere, perhaps before the first round, and return whether each was kept.

        With None, those count as kept that are better than any that the island knew. A `Brood` is news to the
        island even if it has asked for those genomes, as when they were late for their round.
        """
        return None

    def can_go_on(self, is_in: Array, context: Context) -> bool:
        """Whether it can be told of its open round with only these rows."""
        return self.spares_rows and bool(is_in.mean() > 0.5)

    def suited_batch(self, batch: int, problem: Problem) -> int:
        """The size of its rounds, where it shares so many workers with other strategies."""
        return batch

    def emigrants(self, context: Context) -> Population | None:
        """What the island would send to others now, best first. With None, they are chosen from its population."""
        return None

    def make_room(self, random: Array, count: int, policy: str, context: Context) -> None:
        """Before `count` migrants are admitted, drop residents as `migration.replace` says, if that applies."""

    def labels(self) -> list[str]:
        """The names of the moves whose tries and successes it counts."""
        return []

    def fixed_brood(self, size: int) -> int | None:
        """If the first round has `size` genomes and all later ones have one same number: that number."""
        return None

    def resting_memory(self, memory: dict[str, Array]) -> dict[str, Array]:
        """What it keeps while another recipe takes its turn on the island."""
        return memory
