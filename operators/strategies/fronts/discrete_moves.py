"""The moves on bits and permutations, which are those of the generational search."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import kernel
from ....problems import Bits, Segments
from ....problems.compiled.random import below
from ...bits import Add, BitFlip, Drop, Sparse, Swap, TwoPoint, UniformCrossover
from ...combine import Chain
from ...permutations import Exchange, Insertion, Inversion, OrderCrossover, reverse
from ...roles import Context, Variation, mate_of
from .moves import Moves


class DiscreteMoves(Moves):
    """Variations with equal first shares."""

    def __init__(self, *variations: Variation) -> None:
        self.variations = variations
        self.weights = np.full(len(variations), 1 / len(variations))

    def breed(self, random: Array, genomes: Array, families: Array, moves: Array, context: Context) -> Array:
        children = np.empty((len(moves), genomes.shape[1]), genomes.dtype)
        for move, variation in enumerate(self.variations):
            (rows,) = (moves == move).nonzero()
            if len(rows):
                couples = genomes.take(families[rows, :2].ravel(), 0)
                children[rows] = variation.vary(random, couples, context)[::2]
        return children

    def sample(self, random: Array, count: int, context: Context) -> Array:
        """Half of all bit strings are sparse, since a front often reaches from few items to many."""
        space = context.space
        if not isinstance(space, Bits) or isinstance(space, Segments):
            return super().sample(random, count, context)
        genomes = Sparse().start(random, count, context)
        if not space.max_ones:
            genomes[::2] = space.sample(random, len(genomes[::2]))
        return genomes


class _BorrowedLink(Variation):
    """Reverses a stretch so that two items are neighbours as in the mate (inver-over: Tao and Michalewicz, 1998)."""

    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        return _borrow_links(random, genomes)


@kernel
def _borrow_links(random: Array, parents: Array) -> Array:
    children, length = parents.copy(), parents.shape[1]
    places = np.empty(length, np.int64)
    for row in range(len(parents)):
        for place in range(length):
            places[parents[row, place]] = place
        mate, start, is_after = mate_of(row, len(parents)), below(random, length - 1), below(random, 2)
        for step in range(length - 1):
            link = start + step - (length - 1) * (start + step >= length - 1)
            one, other = places[parents[mate, link]], places[parents[mate, link + 1]]
            if abs(one - other) > 1:
                reverse(children[row], min(one, other) + is_after, max(one, other) - 1 + is_after)
                break
    return children


BIT_MOVES = DiscreteMoves(BitFlip(), Swap(), Chain((UniformCrossover(rate=1.0), BitFlip())), TwoPoint(rate=1.0))
SUBSET_MOVES = DiscreteMoves(Add(), Drop(), Swap(), Chain((Swap(), Swap())))
PERMUTATION_MOVES = DiscreteMoves(Inversion(), Insertion(), Exchange(), OrderCrossover(rate=1.0), _BorrowedLink())
