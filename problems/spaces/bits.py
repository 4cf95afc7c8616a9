"""Bit strings, which also stand for subsets."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import Call, kernel
from ...base.validation import Count, checked
from ..compiled.bitwise import ALL, bit_mask, count_ones, pack, unpack
from ..compiled.random import below, random_word
from .space import Space, as_rows

Length = Annotated[Count, Field(le=10_000_000)]


@dataclass(frozen=True)
class Bits(Space):
    """`length` bits, seen by users as booleans. With `max_ones`, subsets of 1 to that many items."""

    length: int
    max_ones: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checked(Length, self.length, "The length of Bits"))
        object.__setattr__(self, "max_ones", checked(Count | None, self.max_ones, "max_ones"))

    @property
    def words(self) -> int:
        """The 64-bit words of a packed genome."""
        return -(-self.length // 64)

    @property
    def genome_bytes(self) -> int:
        return 8 * self.words

    @property
    def largest_subset(self) -> int:
        """The most bits that may be set."""
        return min(self.length, self.max_ones or self.length)

    def size_up_to(self, limit: int) -> float:
        """How many genomes are allowed, or infinity if they are more than `limit`."""
        size = 0
        for ones in range(1 if self.max_ones else 0, self.largest_subset + 1):
            size += math.comb(self.length, ones)
            if size > limit:
                return math.inf
        return size

    def sample(self, random: Array, count: int) -> Array:
        if self.max_ones:
            return random_subsets(random, count, self.length, self.largest_subset)
        return _random_bits(random, count, self.length)

    def encode(self, genomes: Any) -> Array:
        bits = as_rows(genomes, self.length)
        if bits.dtype != bool and not ((bits == 0) | (bits == 1)).all():
            raise SkerryError("Expected bits (0, 1, True or False), but got other values.")
        return pack(bits)

    def decode(self, genomes: Array) -> Array:
        return unpack(genomes, self.length)

    def text(self, genome: Array) -> str:
        return (genome.view(np.uint8) + ord("0")).tobytes().decode()

    def statistic(self) -> Call:
        return Call(_mean_distance, (self.length,))

    def defaults(self, objectives: int) -> dict[str, Any]:
        settings: dict[str, Any] = {"selection": "tournament"}
        settings["survival"] = "elitism" if objectives == 1 else "nsga2"
        if self.max_ones:
            return settings | {"start": "sparse", "mutation": SUBSET_MOVES}
        return settings | {"start": "uniform", "crossover": "two_point", "mutation": "bit_flip"}


SUBSET_MOVES = {"name": "mix", "of": ["add", "drop", "swap"], "weights": [1, 1, 2]}


@kernel
def _random_bits(random: Array, count: int, length: int) -> Array:
    """(count, words) packed genomes, with every string of `length` bits as likely."""
    genomes = np.empty((count, (length + 63) >> 6), np.uint64)
    for row in range(count):
        for word in range(genomes.shape[1]):
            genomes[row, word] = random_word(random)
        genomes[row, -1] &= ALL >> np.uint64(-length & 63)
    return genomes


@kernel
def random_subsets(random: Array, count: int, length: int, largest: int) -> Array:
    """(count, words) packed genomes, with every size from 1 to `largest` about as likely."""
    genomes = np.zeros((count, (length + 63) >> 6), np.uint64)
    for row in range(count):
        for _ in range(1 + below(random, largest)):
            position = below(random, length)
            genomes[row, position >> 6] |= bit_mask(position)
    return genomes


@kernel
def _mean_distance(genomes: Array, best: int, length: int) -> float:
    distance = 0
    for row in range(genomes.shape[0]):
        for word in range(genomes.shape[1]):
            distance += count_ones(genomes[row, word] ^ genomes[best, word])
    return distance / genomes.shape[0] / length
