"""First populations of bit strings."""

import numpy as np

from ...base.arrays import Array
from ...problems import Bits
from ...problems.spaces.bits import random_subsets
from ..roles import Context, Start


class Empty(Start):
    """No bit set."""

    spaces = (Bits,)

    def start(self, random: Array, count: int, context: Context) -> Array:
        return np.zeros((count, context.space.words), dtype=np.uint64)


class Sparse(Start):
    """Random subsets, from one item up to the largest allowed."""

    spaces = (Bits,)

    def start(self, random: Array, count: int, context: Context) -> Array:
        return random_subsets(random, count, context.space.length, context.space.largest_subset)
