"""Simulated annealing on bits, orders and choices, which sets its own temperature and chooses its own moves."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import kernel
from ...base.validation import Positive, Rate
from ...problems import Bits, Permutations, Problem, Space, Variables
from ..population import Brood, Population
from ..roles import Context
from .annealing.bit_moves import BIT_MOVES, bit_tables
from .annealing.chain import Kernels, Tables, kernels_for
from .annealing.choice_moves import CHOICE_MOVES, choice_tables, is_all_choices
from .annealing.order_moves import ORDER_MOVES, order_tables
from .annealing.recall import REMEMBERED, empty_table
from .annealing.state import CHAIN, NOTE_COLUMNS, Chain
from .state import EMPTY, State, empty, new_record
from .strategy import PackedStrategy

Acceptance = Annotated[Rate, Field(gt=0, lt=1)]

KERNELS = {Bits: kernels_for(BIT_MOVES), Permutations: kernels_for(ORDER_MOVES), Variables: kernels_for(CHOICE_MOVES)}
SMALLEST_ROUND, LARGEST_ROUND = 8, 256
GENES_IN_A_ROUND = 2**22  # at most, so that long genomes fit in memory as the fitness sees them
PASSES_IN_A_ROUND = 0.15  # at which few of them get in each other's way
NO_NOTES = np.empty((0, NOTE_COLUMNS))


class Walk(State):
    """What the kernels of `annealing/chain.py` work on."""

    state: Array  # a `CHAIN`
    held: Array  # the genomes in hand
    recalled: Array  # see `annealing/recall.py`
    records: Array  # a `RECORD` for each kind of move
    first_table: Array  # the moves' own
    second_table: Array
    third_table: Array = empty()
    notes: Array | None = None  # on this round's proposals

    @property
    def chain(self) -> Chain:
        """`state` by name. It may be written to."""
        return self.state.view(CHAIN)[0]

    def arguments(self) -> tuple[Array, Array, Array, Array, Tables]:
        """Those that both kernels take."""
        tables = self.first_table, self.second_table, self.third_table
        return self.state, self.held, self.recalled, self.records, tables


class Annealer(PackedStrategy):
    """Descends until it stalls, then anneals and descends in turn, each time for longer.

    The method is that of Kirkpatrick, Gelatt and Vecchi (1983), "Optimization by simulated annealing". In a cooling,
    the share of uphill moves that pass falls from `first_acceptance` to `last_acceptance`, which by default suit the
    space. It lasts `growth` times the evaluations made before it. `population` sets the moves of a round.
    """

    spaces, first_batch = (Bits, Permutations, Variables), 64
    first_acceptance: Acceptance | None = None
    last_acceptance: Acceptance | None = None
    growth: Positive = 0.7

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if isinstance(problem.space, Variables) and not is_all_choices(problem.space):
            raise SkerryError("annealer takes Variables only if all are a Choice without `when`. Use mixed_search.")

    def ask(self, random: Array, context: Context) -> Array:
        space = context.space
        if not (context.state or context.memory):
            count = context.filled(1)
            drawn = space.sample(random, count)
            return np.unique(drawn, axis=0) if count > 1 else drawn
        walk = self._walk(context)
        if context.problem.noisy:  # which may have been found out since the walk began
            walk.chain["is_noisy"], walk.chain["space_size"] = True, np.inf
        held, count = walk.held, context.filled(context.size or _round_size(walk.state))
        genomes, notes = np.empty((count, held.shape[1]), held.dtype), np.empty((count, NOTE_COLUMNS))
        count = _kernels(space).ask(random, *walk.arguments(), notes, genomes)
        if count:
            walk.notes = notes[:count]
        return genomes[:count]

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        self.admit(random, brood, context)

    def admit(self, random: Array, migrants: Population, context: Context) -> None:
        if not (context.state or context.memory):
            context.state = self._first_walk(context, migrants.genomes)
        walk = self._walk(context)
        notes, walk.notes = NO_NOTES if walk.notes is None else walk.notes, None
        _kernels(context.space).tell(*walk.arguments(), notes, migrants.genomes, migrants.violation, migrants.score)

    def _walk(self, context: Context) -> Walk:
        walk = Walk.of(context)
        if walk.third_table is EMPTY:  # format 2 had fewer moves
            first = self._first_walk(context, walk.held)
            walk.records, walk.third_table = first.records, first.third_table
        return walk

    def _first_walk(self, context: Context, genomes: Array) -> Walk:
        space, is_noisy = context.space, context.problem.noisy
        if isinstance(space, Bits):
            _, fields, _ = tables = bit_tables(space)
            kinds = BIT_MOVES.kinds if len(fields) else BIT_MOVES.kinds[:-1]  # the last steps coded numbers
            first, last, smallest = 0.1, 0.002, max(SMALLEST_ROUND, space.length // 32)
        elif isinstance(space, Variables):
            tables, kinds = choice_tables(space), CHOICE_MOVES.kinds
            first, last, smallest = 0.05, 0.002, SMALLEST_ROUND
        else:
            tables, kinds = order_tables(space), ORDER_MOVES.kinds
            first, last, smallest = min(2.5 / space.length, 0.1), min(0.1 / space.length, 0.01), SMALLEST_ROUND
        size, first = np.inf if is_noisy else space.size_up_to(REMEMBERED), self.first_acceptance or first
        chain = new_record(
            CHAIN, length=space.length, space_size=size, is_noisy=is_noisy,
            is_limited=isinstance(space, Bits) and bool(space.max_ones),
            smallest_round=smallest, largest_round=min(LARGEST_ROUND, max(GENES_IN_A_ROUND // space.length, 2)),
            first_acceptance=first, acceptance=first, last_acceptance=self.last_acceptance or last,
            growth=self.growth, best_violation=np.nan, pass_rate=1.0,
        )  # fmt: skip
        return Walk(chain, genomes[:1].repeat(4, 0), empty_table(size), np.ones((len(kinds), 3)), *tables)


def _kernels(space: Space) -> Kernels:
    return next(kernels for kind, kernels in KERNELS.items() if isinstance(space, kind))


@kernel
def _round_size(state: Array) -> int:
    """Tiny at first, for the smallest budgets; large once few moves pass, since each round has a cost of its own."""
    chain = state.view(CHAIN)[0]
    affordable = min(PASSES_IN_A_ROUND / (chain.pass_rate + 1e-9), chain.spent / 1000)
    return int(min(max(affordable, chain.smallest_round), 2 + chain.spent / 12, chain.largest_round))
