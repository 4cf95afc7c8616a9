"""Operators on packed bit strings."""

from .crossover import KPoint, OnePoint, TwoPoint, UniformCrossover
from .mutation import BitFlip
from .starts import Empty, Sparse
from .subset import Add, Drop, Swap

__all__ = [
    "Add",
    "BitFlip",
    "Drop",
    "Empty",
    "KPoint",
    "OnePoint",
    "Sparse",
    "Swap",
    "TwoPoint",
    "UniformCrossover",
]
