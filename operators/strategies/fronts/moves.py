"""The ways to make a child in one kind of space."""

from abc import ABC, abstractmethod

from ....base.arrays import Array
from ...roles import Context


class Moves(ABC):
    """Several moves, each with a first share of the children."""

    weights: Array  # they add up to 1

    @abstractmethod
    def breed(self, random: Array, genomes: Array, families: Array, moves: Array, context: Context) -> Array:
        """A child of each of the (n, 4) `families` of `genomes` that `mating.draw_families` gives, by its move."""

    def sample(self, random: Array, count: int, context: Context) -> Array:
        """Random genomes."""
        return context.problem.space.sample(random, count)
