"""Iterated local search (Lourenço and others, 2003), which needs no order or smoothness in the variables."""

import numpy as np

from ....base.arrays import Array
from ....problems.compiled.random import shuffled_range
from ...roles import Context
from ..state import State
from .neighbours import untried_near
from .record import SCORE, VIOLATION, Record

PATIENCE, PATIENCE_BY_VARIABLE = 50, 15
LARGEST_KICK = 12  # variables
MOST_TIES = 6  # moves without a gain that are made at once, to cross a plateau sooner


class Climber(State):
    numbers_in = "state"
    violation: float = np.inf
    score: float = np.inf
    leading_violation: float = np.inf  # of the island's best, when the climber last moved there
    leading_score: float = np.inf
    stalled: int = 0  # tries since it gained
    genome: Array | None = None
    merged: Array | None = None  # one row: what its last good moves give together

    def suggest(self, random: Array, context: Context, record: Record, count: int) -> Array:
        """`count` new genomes, entered in the record; fewer only when the space is exhausted."""
        space, known = context.space, context.population
        if not len(known):
            return untried_near(random, space, record, space.sample(random, 1)[0], count, 3 * space.length)
        if self.genome is None or known.standing() < (self.leading_violation, self.leading_score):
            self.violation, self.score = self.leading_violation, self.leading_score = known.standing()
            self.genome, self.stalled = np.array(known.genomes[0]), 0
        if self.stalled > PATIENCE + PATIENCE_BY_VARIABLE * space.length or self.violation == np.inf:
            self.violation, self.score, self.stalled = np.inf, np.inf, 0
            changes = 2 + shuffled_range(random, min(space.length, LARGEST_KICK))[0]
            return untried_near(random, space, record, known.genomes[0].copy(), count, changes)
        merged = np.empty((0, space.length)) if self.merged is None else space.canonical(self.merged)
        merged, self.merged = merged[record.enter_all(merged)[1]], None
        return np.concatenate([merged, untried_near(random, space, record, self.genome, count - len(merged))])

    def learn(self, genomes: Array, outcomes: Array) -> None:
        """Move to the best of its suggestions unless that is worse, and merge its good moves."""
        if self.genome is None:
            return
        violation, score = outcomes[:, VIOLATION], outcomes[:, SCORE]
        order = np.lexsort((score, violation))
        gains = np.count_nonzero((violation < self.violation) | ((violation == self.violation) & (score < self.score)))
        self.stalled = 0 if gains else self.stalled + len(genomes)
        ties = np.count_nonzero((violation == self.violation) & (score == self.score))
        if gains + ties > 1 and self.score < np.inf:
            moves = genomes[order[: max(gains, min(gains + ties, MOST_TIES))]]
            first = (moves != self.genome).argmax(axis=0)  # for each variable, the best move that changes it
            self.merged = moves[first, np.arange(len(first))][None]
        if (violation[order[0]], score[order[0]]) <= (self.violation, self.score):
            self.violation, self.score, self.genome = violation[order[0]], score[order[0]], genomes[order[0]].copy()
