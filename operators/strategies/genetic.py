"""A genetic algorithm on bits that keeps no duplicates, and starts again with a larger population when it stalls."""

from typing import Self

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ...problems import Bits
from ...problems.compiled.bitwise import ALL, ZERO
from ...problems.compiled.random import below, random_word, uniform
from ..bits.edits import flip_some, heavy_tailed, keep_within, log_uniform
from ..bits.starts import first_strings
from ..population import Brood, Population, is_better
from ..ranking.ordering import best_first
from ..roles import Context
from .state import State, record_of
from .strategy import PackedStrategy

FIRST_SIZE, LARGEST_SIZE, LARGEST_BROOD = 30, 2000, 120
LARGEST_BYTES = 2**24  # of a population that has doubled
MUTATED_SHARE = 0.2  # of the children that differ from both parents already
# The population that it aims at, and the evaluations since a gain.
PROGRESS = record_of("size", "stalled", kind=np.int64)


class Members(State):
    """The population since the last restart, best first."""

    genomes: Array
    violation: Array
    score: Array
    progress: Array
    unborn: int  # random genomes that are yet to be tried

    @classmethod
    def first(cls, context: Context, size: int = 0) -> Self:
        size = size or context.size or FIRST_SIZE
        return cls(np.empty((0, context.space.words), np.uint64), np.empty(0), np.empty(0), np.array([size, 0]), size)

    def take_in(self, newcomers: Population, evaluations: int) -> None:
        """Let them compete. They come first, so that they win ties."""
        self.genomes, self.violation, self.score = _survive(
            np.concatenate((newcomers.genomes, self.genomes)),
            np.concatenate((newcomers.violation, self.violation)),
            np.concatenate((newcomers.score, self.score)),
            len(newcomers), evaluations, self.progress,
        )  # fmt: skip
        self.unborn -= evaluations


class Genetic(PackedStrategy):
    """Parents and children compete. Crossover is uniform or two-point, and the number of flips follows a power law.

    Restarts double the population, as in Auger and Hansen (2005), "A restart CMA evolution strategy with increasing
    population size". `population` sets the first size.
    Unless it `takes_migrants`, no other island can lead it into a trap.
    """

    spaces, first_batch = (Bits,), 64
    takes_migrants: bool = True

    def ask(self, random: Array, context: Context) -> Array:
        members, space = Members.of(context), context.space
        size, _ = members.progress.tolist()
        count = context.filled(min(size, max(LARGEST_BROOD, context.size)))
        if members.unborn > 0:
            return first_strings(random, count, space)
        children = np.empty((count, space.words), np.uint64)
        _breed(random, members.genomes, children, space.length, space.max_ones or 0)
        return children

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        members, space = Members.of(context), context.space
        members.take_in(brood, len(brood))
        size, stalled = members.progress.tolist()
        if stalled > size * max(space.length // 2, 20):
            largest = min(LARGEST_SIZE, LARGEST_BYTES // space.genome_bytes)
            context.state = Members.first(context, max(min(2 * size, largest), size))

    def admit(self, random: Array, migrants: Population, context: Context) -> None:
        if self.takes_migrants or not context.evaluations:
            Members.of(context).take_in(migrants, 0)


@inline
def _are_equal(genome: Array, other: Array) -> bool:
    difference = ZERO
    for word in range(len(genome)):
        difference |= genome[word] ^ other[word]
    return bool(difference == ZERO)


@inline
def _bits_from(place: int, word: int) -> np.uint64:
    """The mask, within a word, of the bits from `place` on."""
    shift = place - 64 * word
    return ALL if shift <= 0 else ZERO if shift >= 64 else ALL << np.uint64(shift)


@kernel
def _breed(random: Array, parents: Array, children: Array, length: int, most_ones: int) -> None:
    for row in range(len(children)):
        mother, father = parents[below(random, len(parents))], parents[below(random, len(parents))]
        child, is_uniform = children[row], below(random, 2) == 1
        span = log_uniform(random, length) if below(random, 2) else 1 + below(random, length)
        first = below(random, length + span - 1) - span + 1
        for word in range(len(child)):
            mask = random_word(random) if is_uniform else _bits_from(first, word) & ~_bits_from(first + span, word)
            child[word] = (father[word] & mask) | (mother[word] & ~mask)
        if _are_equal(child, mother) or _are_equal(child, father) or uniform(random) < MUTATED_SHARE:
            flip_some(random, child, length, heavy_tailed(random, length // 2) if below(random, 2) else 1)
        keep_within(random, child, length, most_ones, -1)


@kernel
def _survive(
    genomes: Array, violation: Array, score: Array, newcomers: int, evaluations: int, entries: Array
) -> tuple[Array, Array, Array]:
    """The best distinct individuals, best first. The former best follows the newcomers."""
    progress = entries.view(PROGRESS)[0]
    order, size = best_first(violation, score), min(progress.size, len(score))
    if newcomers < len(score) and is_better(
        violation[order[0]], score[order[0]], violation[newcomers], score[newcomers]
    ):
        progress.stalled = 0
    progress.stalled += evaluations
    kept, kept_violation, kept_score = np.empty((size, genomes.shape[1]), np.uint64), np.empty(size), np.empty(size)
    count = 0
    for row in order:
        tied = count - 1
        while tied >= 0 and kept_score[tied] == score[row] and not _are_equal(kept[tied], genomes[row]):
            tied -= 1
        if tied >= 0 and kept_score[tied] == score[row]:
            continue
        for word in range(genomes.shape[1]):
            kept[count, word] = genomes[row, word]
        kept_violation[count], kept_score[count] = violation[row], score[row]
        count += 1
        if count == size:
            break
    return kept[:count], kept_violation[:count], kept_score[:count]
