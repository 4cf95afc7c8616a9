"""A genetic algorithm on bits that learns which of them belong together, wherever they lie."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel
from ...problems import Bits
from ...problems.compiled.bitwise import ZERO
from ...problems.compiled.random import below, shuffled_range
from ..bits.edits import flip, keep_within
from ..bits.linkage import linkage_tree
from ..population import Brood, Population, copy_row, is_better
from ..roles import Context
from .state import State, empty
from .strategy import PackedStrategy

FIRST_COHORT, LARGEST_COHORT = 16, 256
EVALUATIONS_PER_PLACE = 2000  # after each of which cohorts have one more genome
MOST_MEMBERS = 4096


class Pyramid(State):
    members: Array = empty()  # of all levels, oldest first, and no two alike
    levels: Array = empty()  # of each
    genomes: Array = empty()  # of the cohort that is on its way up
    violation: Array = empty()
    score: Array = empty()
    has_gained: Array = empty()  # on this level
    level: int = -1  # below the pyramid, they climb bit by bit
    step: int = 0  # of this level's moves
    moves: Array = empty()  # places to flip, or else the masks of clusters
    donors: Array = empty()  # the members of this level

    def add(self, genomes: Array, level: int) -> None:
        if not len(self.members):
            self.members, self.levels = genomes[:0], np.empty(0, np.int64)
        members = np.concatenate([self.members, genomes])
        rows = np.sort(np.unique(members.view(f"V{members[0].nbytes}"), return_index=True)[1])[-MOST_MEMBERS:]
        self.members, self.levels = members[rows], np.append(self.levels, np.full(len(genomes), level))[rows]


class Genetic(PackedStrategy):
    """Random genomes climb bit by bit, and then borrow clusters of related bits from ever better earlier ones.

    This is the population pyramid of Goldman and Punch (2014), "Parameter-less population pyramid", with a cohort of
    `population` genomes at a time. Unless it `takes_migrants`, no other island can lead it into a trap.
    """

    spaces, first_batch = (Bits,), 64
    takes_migrants: bool = True

    def ask(self, random: Array, context: Context) -> Array:
        state, space = Pyramid.of(context), context.space
        if not len(state.genomes):
            size = min(FIRST_COHORT + context.evaluations // EVALUATIONS_PER_PLACE, LARGEST_COHORT)
            return space.sample(random, context.filled(context.size or size))
        if not len(state.moves):
            state.level, state.moves = -1, shuffled_range(random, space.length)
            state.has_gained = np.ones(len(state.genomes), bool)
        if state.level < 0:
            return _flipped(random, state.genomes, state.moves, state.step, space.max_ones or 0)
        return _mixed(random, state.genomes, state.donors, state.moves[state.step], space.length, space.max_ones or 0)

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state, length = Pyramid.of(context), context.space.length
        if not len(state.genomes):
            state.genomes = brood.genomes.copy()
            state.violation, state.score = brood.violation.copy(), brood.score.copy()
            return
        _keep_unless_worse(
            brood.genomes, brood.violation, brood.score, state.genomes, state.violation, state.score, state.has_gained
        )
        state.step += 1
        if state.step < len(state.moves):
            return
        state.level, state.step = state.level + 1, 0
        state.add(state.genomes[state.has_gained], state.level)
        state.donors, state.has_gained[:] = state.members[state.levels == state.level], False
        state.moves = linkage_tree(random, state.donors, length)
        if not len(state.moves):  # the top
            state.genomes = state.genomes[:0]

    def admit(self, random: Array, migrants: Population, context: Context) -> None:
        if len(migrants) and (self.takes_migrants or not context.evaluations):
            Pyramid.of(context).add(migrants.genomes, 0)


@kernel
def _flipped(random: Array, cohort: Array, places: Array, step: int, most_ones: int) -> Array:
    """Each genome goes through the places from a start of its own."""
    children, length = cohort.copy(), len(places)
    for row in range(len(children)):
        place = places[(step + row * length // len(children)) % length]
        flip(children[row], place)
        keep_within(random, children[row], length, most_ones, place)
    return children


@kernel
def _mixed(random: Array, cohort: Array, donors: Array, mask: Array, length: int, most_ones: int) -> Array:
    """Each genome takes the masked bits of a donor in which they differ."""
    children = cohort.copy()
    for row in range(len(children)):
        first, changed = below(random, len(donors)), ZERO
        for donor in range(first, first + len(donors)):
            for word in range(len(mask)):
                flips = (children[row, word] ^ donors[donor % len(donors), word]) & mask[word]
                children[row, word] ^= flips
                changed |= flips
            if changed != ZERO:
                break
        keep_within(random, children[row], length, most_ones, -1)
    return children


@kernel
def _keep_unless_worse(
    genomes: Array,
    violation: Array,
    score: Array,
    cohort: Array,
    own_violation: Array,
    own_score: Array,
    has_gained: Array,
) -> None:
    for row in range(len(cohort)):
        if not is_better(own_violation[row], own_score[row], violation[row], score[row]):
            has_gained[row] |= is_better(violation[row], score[row], own_violation[row], own_score[row])
            own_violation[row], own_score[row] = violation[row], score[row]
            copy_row(genomes, row, cohort, row)
