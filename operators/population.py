"""Genomes with their scores, sliced and joined as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..base.arrays import Array
from ..base.kernels import inline, kernel
from ..problems import Evaluation, Problem

COLUMNS = ("genomes", "objectives", "violation", "score")
NARROW = 4


@dataclass(slots=True, eq=False)
class Population:
    """Treated as a value: nothing writes to its arrays. An island keeps its rows best first."""

    genomes: Array  # (n, width), packed
    objectives: Array  # (n, k), minimised
    violation: Array  # (n,): 0 if feasible, infinite if the fitness failed or was NaN
    score: Array  # (n,): the weighted sum of the scaled objectives, never NaN

    @classmethod
    def scored(cls, problem: Problem, weights: Array, genomes: Array, objectives: Array, violation: Array) -> Self:
        """From packed genomes, their minimised objectives (n, k) and their violation (n,)."""
        scored = cls(genomes, objectives, violation.copy(), np.empty(len(genomes)))
        weigh(problem.scale(objectives), weights, scored.violation, scored.score)
        return scored

    @classmethod
    def join(cls, parts: Sequence["Population"]) -> "Population":
        """End to end."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.genomes for part in parts]),
            np.concatenate([part.objectives for part in parts]),
            np.concatenate([part.violation for part in parts]),
            np.concatenate([part.score for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Array | slice) -> "Population":
        """The given rows, in their order."""
        if isinstance(rows, slice):
            return Population(self.genomes[rows], self.objectives[rows], self.violation[rows], self.score[rows])
        return Population(
            self.genomes.take(rows, 0), self.objectives.take(rows, 0), self.violation[rows], self.score[rows]
        )

    def take_with(self, other: "Population", rows: Array) -> "Population":
        """`join([self, other]).take(rows)`, without the copy in between."""
        count = len(rows)
        genomes = np.empty((count, self.genomes.shape[1]), self.genomes.dtype)
        taken = Population(genomes, np.empty((count, self.objectives.shape[1])), np.empty(count), np.empty(count))
        gather(
            rows,
            self.genomes, other.genomes, genomes,
            self.objectives, other.objectives, taken.objectives,
            self.violation, other.violation, taken.violation,
            self.score, other.score, taken.score,
        )  # fmt: skip
        return taken

    def reweighed(self, problem: Problem, weights: Array) -> "Population":
        """The same individuals, scored by other weights."""
        return Population.scored(problem, weights, self.genomes, self.objectives, self.violation)

    def standing(self, row: int = 0) -> tuple[float, float]:
        """A key by which the better individual is the smaller. An empty population's is the worst."""
        return (self.violation[row], self.score[row]) if len(self.score) else (np.inf, np.inf)

    def best_row(self) -> int:
        """The first of the least violating, with the lowest score."""
        return int(np.lexsort((self.score, self.violation))[0])


@dataclass(slots=True, eq=False)
class Brood(Population):
    """The genomes of one round with their scores, in the order in which they were asked for.

    An infeasible genome whose fitness failed, or was skipped, keeps its violation and has infinite objectives.
    """

    evaluation: Evaluation = field(init=False)
    is_in: Array | None = None  # (n,), if the round has gone on without some rows, which stand here as failures

    @property
    def rows_in(self) -> Array | slice:
        """Those that are not late."""
        return slice(None) if self.is_in is None else np.flatnonzero(self.is_in)

    @property
    def constraints(self) -> Array:
        """(n, m) signed values that should be at most 0. They are NaN, or m is smaller, where genomes failed."""
        return self._side_by_side(self.evaluation.constraints)

    @property
    def equalities(self) -> Array:
        """(n, p) signed values that should be within the problem's `tolerance` of 0; otherwise like `constraints`."""
        return self._side_by_side(self.evaluation.equalities)

    def _side_by_side(self, blocks: dict[str, Array] | None) -> Array:
        return np.hstack(list(blocks.values())) if blocks else np.empty((len(self), 0))


NOBODY = Population(np.empty((0, 0)), np.empty((0, 0)), np.empty(0), np.empty(0))  # of an island yet to start


@inline
def is_better(violation: float, score: float, other_violation: float, other_score: float) -> bool:
    """The one ranking rule: the less violating, then the lower score."""
    return (violation < other_violation) | ((violation == other_violation) & (score < other_score))


@kernel
def weigh(scaled: Array, weights: Array, violation: Array, score: Array) -> None:
    for row in range(len(scaled)):
        total, failed = 0.0, violation[row] != violation[row]
        for objective in range(len(weights)):
            value = scaled[row, objective]
            failed |= value != value
            if weights[objective]:  # an ignored objective may be infinite
                total += weights[objective] * value
        violation[row] = np.inf if failed else violation[row]
        score[row] = np.inf if failed or total != total else total


@kernel
def gather(
    rows: Array,
    genomes: Array, more_genomes: Array, new_genomes: Array,
    objectives: Array, more_objectives: Array, new_objectives: Array,
    violation: Array, more_violation: Array, new_violation: Array,
    score: Array, more_score: Array, new_score: Array,
) -> None:  # fmt: skip
    for place in range(len(rows)):
        row = rows[place]
        if row < len(score):
            new_violation[place], new_score[place] = violation[row], score[row]
            copy_row(genomes, row, new_genomes, place)
            copy_row(objectives, row, new_objectives, place)
        else:
            row -= len(score)
            new_violation[place], new_score[place] = more_violation[row], more_score[row]
            copy_row(more_genomes, row, new_genomes, place)
            copy_row(more_objectives, row, new_objectives, place)


@kernel
def take_rows(source: Array, rows: Array) -> Array:
    taken = np.empty((len(rows), source.shape[1]), source.dtype)
    for place in range(len(rows)):
        copy_row(source, rows[place], taken, place)
    return taken


@inline
def copy_row(source: Array, row: int, target: Array, place: int) -> None:
    width, source_row, target_row = source.shape[1], np.uint64(row), np.uint64(place)
    if 0 < width <= NARROW:  # setting up a vectorised loop would cost more than these few cells
        for step in range(NARROW):
            column = np.uint64(min(step, width - 1))
            target[target_row, column] = source[source_row, column]
    else:
        for at in range(width):
            target[target_row, at] = source[source_row, at]
