"""A growing population that searches for a whole front."""

import math
from typing import Annotated, Literal

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel
from ...base.validation import Rate
from ...problems import Bits, Integers, Permutations, Space, Variables
from ...problems.spaces.numeric import Box
from ..combine import adapt
from ..population import Brood, Population
from ..ranking.pareto import non_dominated
from ..roles import Context
from ..survival.coverage import Coverage
from ..survival.reference_directions import ReferenceDirections
from .fronts.box_moves import BoxMoves
from .fronts.discrete_moves import BIT_MOVES, PERMUTATION_MOVES, SUBSET_MOVES
from .fronts.mating import draw_families
from .fronts.model import is_modelled, suggest, teach
from .fronts.moves import Moves
from .fronts.novelty import empty_table, note_new
from .fronts.repair import plan_repairs
from .mixed.model import Model
from .mixed.neighbours import untried_near
from .mixed.record import Record
from .state import State, empty
from .strategy import PackedStrategy

NEVER_REPEATED = (Variables, Integers)  # for other spaces, a small table of the latest genomes will do
BOX_MOVES = BoxMoves()
SURVIVALS = {"coverage": Coverage(), "reference_directions": ReferenceDirections()}

# The population and the brood grow with the square root of the evaluations, so that any budget is well spent.
POPULATION_BY_ROOT, BROOD_BY_ROOT = 0.8, 1.2
SMALLEST_POPULATION, LARGEST_POPULATION = 6, 300
FIRST_ROUND, SMALLEST_BROOD, LARGEST_BROOD = 8, 4, 500
DESIGN, MODELLED_BROOD = 16, 8  # the first round where a model follows, and the most of its rounds
BREEDINGS = 3  # that a round may take to find new children, before random genomes make up the rest
MOST_REPAIRS = 0.6  # as a share of a round


class Breeding(State):
    shares: Array = empty()  # of each move
    evidence: Array = empty()  # (moves, 2) recent tries and successes
    moves: Array = empty()  # that made this round's children
    unbred: int = 0  # the rows before those children
    repairs: Array | None = None  # for the next round
    repaired_from: Array = empty()  # their violations before
    recent: Array = empty()  # evaluations, by which repairs are planned
    model: Annotated[Model | None, "model/"] = None  # in the opening
    seen: Array | None = None
    record: Annotated[Record | None, "record/"] = None  # in place of `seen`, where nothing is to be repeated


class ParetoSearch(PackedStrategy):
    """For several objectives: a growing population, whose neighbours on the front breed by the moves that succeed.

    On numbers, a Gaussian process chooses the first 256 genomes.
    `survival` is `coverage`, or `reference_directions` as in NSGA-III. Under constraints a further share of
    `scouts` is kept from the infeasible that nothing beats once violation counts as an objective, as in IDEA
    (Ray and others, 2009). They lead the search across infeasible stretches, and to a boundary from its other side.
    """

    keeps_population = spares_rows = True
    spaces, first_batch = (Box, Bits, Permutations), 32
    survival: Literal["coverage", "reference_directions"] = "coverage"
    scouts: Rate = 0.3

    def ask(self, random: Array, context: Context) -> Array:
        """A round holds the model's choices or repairs; then children; then random genomes, if those are too few."""
        state, moves = Breeding.of(context), _moves_for(context.space)
        if is_first := not len(state.shares):
            state.shares, state.evidence = moves.weights.copy(), np.zeros((len(moves.weights), 2))
        can_breed = not is_first and len(context.population) > 0 and context.population.violation[0] < np.inf
        brood = min(_grown_brood(context.evaluations), MODELLED_BROOD if state.model else LARGEST_BROOD)
        wanted = context.filled(
            context.size or (brood if can_breed else DESIGN if is_modelled(context) else FIRST_ROUND)
        )
        enough = wanted if context.batch > 1 else (wanted + 1) // 2
        parts, used, count = [], [np.empty(0, np.int64)], 0
        if state.model and can_breed and len(state.model.points):
            parts.append(suggest(random, state.model, wanted, context))
            parts[0] = parts[0].take(_new_rows(context, parts[0], wanted), 0)
            if (count := len(parts[0])) >= enough:
                state.moves = used[0]
                return parts[0]
        if state.repairs is not None:
            new = _new_rows(context, state.repairs, int(MOST_REPAIRS * wanted))
            parts.append(state.repairs.take(new, 0))
            state.repairs, state.repaired_from, count = None, state.repaired_from[new], len(new)
        state.unbred = count
        for _ in range(BREEDINGS if can_breed else 0):
            families, drawn = draw_families(random, context.population.objectives, wanted, state.shares)
            children = moves.breed(random, context.population.genomes, families, drawn, context)
            new = _new_rows(context, children, wanted - count)
            parts.append(children.take(new, 0))
            used.append(drawn[new])
            count += len(new)
            if count >= enough:
                break
        else:
            samples = moves.sample(random, 4 * wanted, context)
            parts.append(samples.take(_new_rows(context, samples, wanted - count), 0))
            if state.record is not None and (missing := wanted - count - len(parts[-1])):
                parts.append(untried_near(random, context.space, state.record, samples[0], missing))
        state.moves = np.concatenate(used)
        return np.concatenate(parts)

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state, weights = Breeding.of(context), _moves_for(context.space).weights
        kept, repaired_from = self._compete(brood, context), state.repaired_from
        _reward(state.moves, kept[state.unbred :], state.evidence, state.shares, weights)
        if context.problem.equalities and isinstance(context.space, Box):
            before = np.append(repaired_from, np.full(len(brood) - len(repaired_from), np.inf))
            state.repairs, state.repaired_from, state.recent = plan_repairs(brood, before, state.recent, context)

    def admit(self, random: Array, migrants: Population, context: Context) -> Array:
        new = _new_rows(context, migrants.genomes, len(migrants))
        new = np.arange(len(migrants)) if isinstance(migrants, Brood) else new
        kept = np.zeros(len(migrants), dtype=bool)
        kept[new] = self._compete(migrants.take(new), context)
        return kept

    def _compete(self, newcomers: Population, context: Context) -> Array:
        """Set the next population, and return whether each newcomer is in it."""
        state = Breeding.of(context)
        state.model = (state.model or Model()) if is_modelled(context) else None
        if state.model:
            teach(state.model, newcomers, context)
        residents = context.population if len(context.population) else newcomers.take(slice(0))
        objectives = np.concatenate([residents.objectives, newcomers.objectives])
        violation = np.concatenate([residents.violation, newcomers.violation])
        size = context.size or _grown_size(context.evaluations, objectives.shape[1])
        rows = SURVIVALS[self.survival].choose(objectives, violation, size)
        kept = np.zeros(len(violation), dtype=bool)
        kept[rows] = True
        if violation.any():
            scouts = _scouts(objectives, violation, int(self.scouts * size))
            rows = np.concatenate([rows, scouts[~kept[scouts]]])
            kept[scouts] = True
        context.population = residents.take_with(newcomers, rows)
        return kept[len(residents) :]


def _new_rows(context: Context, genomes: Array, most: int) -> Array:
    """The first `most` rows that have not been tried, which from now on count as tried."""
    state = Breeding.of(context)
    if not isinstance(context.space, NEVER_REPEATED):
        state.seen = empty_table() if state.seen is None else state.seen
        return note_new(state.seen, genomes, most)
    state.record = Record() if state.record is None else state.record
    state.record.forget_if_full()
    return state.record.enter_all(context.space.canonical(genomes), most)[1]


def _moves_for(space: Space) -> Moves:
    if isinstance(space, Bits):
        return SUBSET_MOVES if space.max_ones else BIT_MOVES
    return BOX_MOVES if isinstance(space, Box) else PERMUTATION_MOVES


@kernel
def _reward(moves: Array, kept: Array, evidence: Array, shares: Array, weights: Array) -> None:
    """Shift the shares toward the moves whose children were kept."""
    counts = np.zeros((len(weights), 2), np.int64)
    for child in range(len(moves)):
        counts[moves[child], 0] += 1
        counts[moves[child], 1] += kept[child]
    adapt(counts, evidence, shares, np.arange(len(weights) + 1), weights)


def _grown_brood(evaluations: int) -> int:
    return max(int(BROOD_BY_ROOT * math.sqrt(evaluations)), SMALLEST_BROOD)


def _grown_size(evaluations: int, objectives: int) -> int:
    size = max(int(POPULATION_BY_ROOT * math.sqrt(evaluations)), SMALLEST_POPULATION, 2 * objectives)
    return min(size, LARGEST_POPULATION)


def _scouts(objectives: Array, violation: Array, count: int) -> Array:
    """The root of the violation is their further objective, which puts more of them near the boundary."""
    widened = np.column_stack([objectives, np.sqrt(violation)])
    rows = non_dominated(widened, np.where(violation < np.inf, 0.0, np.inf))
    rows = rows[(violation[rows] > 0) & np.isfinite(widened[rows]).all(axis=1)]
    return rows[Coverage().choose(widened[rows], np.zeros(len(rows)), count)]
