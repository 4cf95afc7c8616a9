"""Every genome that an island has asked for, by a 64-bit hash, with its outcome."""

from dataclasses import field

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel
from ....problems import Problem
from ....problems.compiled.bitwise import float_bits
from ....problems.compiled.random import scramble
from ...population import Brood, Population
from ..continuous.cube import signed_values
from ..state import State

# The columns of an outcome, after which come the signed constraints.
VIOLATION, SCORE, LIMITS = range(3)
FIRST_ROWS = 256
MOST_BYTES = 2**28  # in use, beyond which it starts empty again: eight million genomes, or fewer with constraints


class Record(State):
    """Genomes are numbered in the order of entry."""

    # An open-addressed table of each genome's number plus one; and the hashes and outcomes by number.
    slots: Array = field(default_factory=lambda: np.zeros(2 * FIRST_ROWS, np.int32))
    hashes: Array = field(default_factory=lambda: np.zeros(FIRST_ROWS, np.uint64))
    outcomes: Array = field(default_factory=lambda: np.zeros((FIRST_ROWS, LIMITS)))
    count: Array = field(default_factory=lambda: np.zeros(1, np.int64))  # an array, since kernels change it

    def __len__(self) -> int:
        return int(self.count[0])

    def forget_if_full(self) -> None:
        """Call it between rounds, when nobody holds a number."""
        if len(self) * (16 + self.outcomes[0].nbytes) > MOST_BYTES:
            vars(self).update(vars(Record()))

    def reserve(self, more: int) -> None:
        """Make room, before a kernel calls `enter`."""
        if (count := len(self)) + more > len(self.hashes):
            added = (1 << (count + more).bit_length()) - len(self.hashes)
            self.hashes, self.outcomes = np.pad(self.hashes, (0, added)), np.pad(self.outcomes, ((0, added), (0, 0)))
            self.slots = np.zeros(2 * len(self.hashes), np.int32)
            _index(self.slots, self.hashes, count)

    def enter_all(self, genomes: Array, most: int = 2**62) -> tuple[Array, Array]:
        """Each genome's number, and the rows that were new. It stops once `most` were."""
        self.reserve(len(genomes))
        numbers, new = np.empty((2, len(genomes)), np.int64)
        return numbers, new[: _enter_all(self.slots, self.hashes, self.count, genomes, most, numbers, new)]

    def enter_news(self, found: Population) -> tuple[Array, Array]:
        """Each one's number, and the rows whose outcomes the island has not heard of."""
        numbers, new = self.enter_all(found.genomes)
        return numbers, np.arange(len(found)) if isinstance(found, Brood) else new

    def store(self, numbers: Array | slice, outcomes: Array) -> None:
        """Keep the outcomes of the genomes with these numbers."""
        self.outcomes = widened(self.outcomes, outcomes.shape[1])
        self.outcomes[numbers] = widened(outcomes, self.outcomes.shape[1])


def outcomes_of(found: Population, problem: Problem) -> Array:
    """(n, LIMITS + constraints). Of migrants only the violation is known, which then stands for a constraint."""
    columns = [found.violation[:, None], found.score[:, None]]
    if problem.is_constrained:
        columns.append(signed_values(found, problem.tolerance, 1) if isinstance(found, Brood) else columns[0])
    return np.concatenate(columns, axis=1)


def widened(outcomes: Array, width: int) -> Array:
    """With at least `width` columns. The violation stands for constraints that were not known, as after a failure."""
    if outcomes.shape[1] >= width:
        return outcomes
    return np.hstack([outcomes, outcomes[:, [VIOLATION] * (width - outcomes.shape[1])]])


@inline
def hash_of(genomes: Array, row: int) -> np.uint64:
    """Of one packed genome of a box."""
    word = np.uint64(0x9E3779B97F4A7C15)
    for at in range(genomes.shape[1]):
        word = scramble(word + float_bits(genomes[row, at]))
    return word


@inline
def slot_of(slots: Array, hashes: Array, word: np.uint64) -> int:
    """The slot that holds a hash or, if that is zero, would hold it."""
    slot = int(word >> np.uint64(33)) & (len(slots) - 1)
    while slots[slot] and hashes[slots[slot] - 1] != word:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inline
def enter(slots: Array, hashes: Array, count: Array, genomes: Array, row: int) -> bool:
    """Give a genome the next number if it is new, and return whether it was."""
    word = hash_of(genomes, row)
    slot = slot_of(slots, hashes, word)
    if slots[slot]:
        return False
    hashes[count[0]] = word
    count[0] += 1
    slots[slot] = count[0]
    return True


@kernel
def _enter_all(slots: Array, hashes: Array, count: Array, genomes: Array, most: int, numbers: Array, new: Array) -> int:
    found = 0
    for row in range(len(genomes)):
        if found == most:
            break
        if enter(slots, hashes, count, genomes, row):
            numbers[row], new[found] = count[0] - 1, row
            found += 1
        else:
            numbers[row] = slots[slot_of(slots, hashes, hash_of(genomes, row))] - 1
    return found


@kernel
def _index(slots: Array, hashes: Array, count: int) -> None:
    for number in range(count):
        slots[slot_of(slots, hashes, hashes[number])] = number + 1
