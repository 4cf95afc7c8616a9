"""An island's late genomes: those that a round has gone on without, and which join it before a later one."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ...base.arrays import Array
from ...operators import Brood, Context, PackedStrategy
from ...operators.strategies.state import State, empty
from ...problems import Evaluation
from ...problems.compiled.random import random_state

LATE = "late/"  # in an island's memory
JUDGED, TOO_GOOD = 50, 0.8  # once this share of so many late results has beaten its round's median, rounds stay whole


class Late(State):
    numbers: Array = empty()  # among the island's evaluations; those of genomes from outside its rounds are negative
    genomes: Array = empty()
    medians: Array = empty()  # (n, 2): the violation and the score of each one's round, or NaN
    wins: Array = empty()  # whether each of the last results beat that

    @classmethod
    def within(cls, memory: dict[str, Array]) -> Self:
        return cls.unpacked(memory, LATE) if f"{LATE}numbers" in memory else cls()

    @property
    def favours_the_slow(self) -> bool:
        return len(self.wins) == JUDGED and self.wins.mean() >= TOO_GOOD


class Partial(NamedTuple):
    """The answer to a request where some genomes are late, or have been."""

    evaluation: Evaluation  # of those that are in: the late ones of earlier rounds, the round's own, and the added
    late: Array  # the numbers of the others
    added_numbers: Array  # of genomes from outside the island's rounds
    added: Array


class Leeway:
    """What an island lets the runner do with its open round."""

    def __init__(self, strategy: PackedStrategy, context: Context, late: Late, seed: int) -> None:
        self.late, self._strategy, self._context, self._seed = late, strategy, context, seed
        self.room = 0.0  # for further genomes, within the budget
        self.is_last = False  # if so, it waits for everything
        self.is_given = False  # whether the strategy has not asked for the round, as with the user's `initial`
        self._copy: tuple[int, Context, Array] | None = None

    def can_go_on(self, is_in: Array) -> bool:
        """Whether it would be told of the round with only these rows."""
        needs_all = self.is_last or self.is_given or self.late.favours_the_slow
        return not needs_all and self._strategy.can_go_on(is_in, self._context)

    def spare_genomes(self, count: int, known: set[bytes]) -> Array:
        """Up to `count` that are not known: what a copy of the strategy would ask for next, or else random ones."""
        context = self._context
        if not self._copy or self._copy[0] != context.evaluations:
            memory = {key: array.copy() for key, array in context.stored().items()}
            random = random_state(self._seed, "spare", context.island, context.evaluations)
            self._copy = context.evaluations, replace(context, memory=memory, state=None), random
        _, copy, random = self._copy
        for genomes in (self._strategy.ask(random, copy), context.space.sample(random, 4 * count)):
            if new := {key: genome for genome in genomes if (key := genome.tobytes()) not in known}:
                break
        return np.array(list(new.values())[:count])


def sorted_out(
    late: Late, first: int, genomes: Array, answer: Partial, context: Context
) -> tuple[Brood, Brood | None, Brood]:
    """The round with failures for its late rows; the others that have come in; and all that has. It updates `late`."""

    def scored(rows: Array, evaluation: Evaluation) -> Brood:
        brood = Brood.scored(context.problem, context.weights, every[rows], evaluation.objectives, evaluation.violation)
        brood.evaluation = evaluation
        return brood

    before = len(late.numbers)
    numbers = np.concatenate([late.numbers, first + np.arange(len(genomes)), answer.added_numbers]).astype(np.int64)
    every = np.concatenate([part for part in (late.genomes, genomes, answer.added) if len(part)])
    is_in, own = ~np.isin(numbers, answer.late), before + np.arange(len(genomes))
    places, arrived = np.cumsum(is_in) - 1, scored(is_in, answer.evaluation)
    missing = replace(Evaluation.failure(1, len(context.problem.objectives), ""), errors=None)
    brood = scored(own, Evaluation.join([answer.evaluation, missing]).take(np.where(is_in, places, len(arrived))[own]))
    brood.is_in = is_in[own]

    medians = np.full((len(numbers), 2), np.nan)
    medians[:before] = late.medians.reshape(-1, 2)
    if (order := np.lexsort((brood.score, brood.violation))[: brood.is_in.sum()]).size:
        medians[own] = brood.standing(order[len(order) // 2])
    joining = np.setdiff1d(np.flatnonzero(is_in), own)
    wins = [arrived.standing(places[row]) < tuple(medians[row]) for row in joining if numbers[row] >= 0]
    late.wins = np.append(late.wins, wins)[-JUDGED:]
    late.numbers, late.genomes, late.medians = numbers[~is_in], every[~is_in], medians[~is_in]
    return brood, scored(joining, answer.evaluation.take(places[joining])) if len(joining) else None, arrived
