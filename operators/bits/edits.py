"""Small edits of one packed bit string, for the kernels of strategies."""

from ...base.arrays import Array
from ...base.kernels import inline
from ...problems.compiled.bitwise import ONE, ZERO, bit_mask, count_ones, lowest_one
from ...problems.compiled.random import below


@inline
def flip(genome: Array, place: int) -> None:
    """Invert one bit."""
    genome[place >> 6] ^= bit_mask(place)


@inline
def ones_in(genome: Array) -> int:
    """How many bits are set."""
    total = 0
    for word in range(len(genome)):
        total += count_ones(genome[word])
    return total


@inline
def random_bit_of(random: Array, genome: Array, length: int, value: int) -> int:
    """The place of a random one, or of a random zero, or -1 if there is none."""
    for _ in range(4):  # guessing is quicker, unless they are rare
        place = below(random, length)
        if (genome[place >> 6] & bit_mask(place) != ZERO) == value:
            return place
    count = ones_in(genome) if value else length - ones_in(genome)
    if not count:
        return -1
    rank = below(random, count)
    for word in range(len(genome)):
        bits = genome[word] if value else ~genome[word]
        if rank < count_ones(bits):
            for _ in range(rank):
                bits &= bits - ONE
            return 64 * word + lowest_one(bits)
        rank -= count_ones(bits)
    return -1


@inline
def keep_within(random: Array, genome: Array, length: int, most_ones: int, spared: int) -> None:
    """Make it a subset of 1 to `most_ones` items, unless that is 0. The bit at `spared` is not cleared."""
    if not most_ones:
        return
    ones = ones_in(genome)
    if not ones:
        flip(genome, below(random, length))
    while ones > most_ones:
        place = random_bit_of(random, genome, length, 1)
        if place != spared:
            flip(genome, place)
            ones -= 1
