"""Genomes with their scores, sliced and joined as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..problems import Problem
from ..problems.compiled import Array, kernel


@dataclass(slots=True, eq=False)
class Population:
    """Treated as a value: nothing writes to its arrays. An island keeps its rows best first."""

    genomes: Array  # (n, width), packed
    objectives: Array  # (n, k), minimised
    violation: Array  # (n,): 0 if feasible, infinite if the fitness failed or was NaN
    score: Array  # (n,): the weighted sum of the scaled objectives, never NaN

    @classmethod
    def scored(
        cls, problem: Problem, weights: Array, genomes: Array, objectives: Array, violation: Array
    ) -> "Population":
        return cls(genomes, objectives, *_weigh(problem.scale(objectives), violation, weights))

    @classmethod
    def join(cls, parts: Sequence["Population"]) -> "Population":
        return cls(
            np.concatenate([part.genomes for part in parts]),
            np.concatenate([part.objectives for part in parts]),
            np.concatenate([part.violation for part in parts]),
            np.concatenate([part.score for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.score)

    def take(self, rows: Array | slice) -> "Population":
        return Population(self.genomes[rows], self.objectives[rows], self.violation[rows], self.score[rows])

    def take_with(self, other: "Population", rows: Array) -> "Population":
        """`join([self, other]).take(rows)`, without the copy in between."""
        return Population(
            *_take_from_both(
                self.genomes, self.objectives, self.violation, self.score,
                other.genomes, other.objectives, other.violation, other.score,
                rows,
            )
        )  # fmt: skip

    def reweighed(self, problem: Problem, weights: Array) -> "Population":
        return Population.scored(problem, weights, self.genomes, self.objectives, self.violation)


@kernel
def is_better(violation: float, score: float, other_violation: float, other_score: float) -> bool:
    """The one ranking rule: the less violating, then the lower score."""
    return (violation < other_violation) | ((violation == other_violation) & (score < other_score))


@kernel
def take_rows(genomes: Array, rows: Array) -> Array:
    taken = np.empty((len(rows), genomes.shape[1]), genomes.dtype)
    for place in range(len(rows)):
        row = rows[place]
        for gene in range(genomes.shape[1]):
            taken[place, gene] = genomes[row, gene]
    return taken


@kernel
def _weigh(scaled: Array, violation: Array, weights: Array) -> tuple[Array, Array]:
    checked, score = np.empty(len(scaled)), np.empty(len(scaled))
    for row in range(len(scaled)):
        total, failed = 0.0, violation[row] != violation[row]
        for objective in range(len(weights)):
            value = scaled[row, objective]
            failed |= value != value
            if weights[objective]:  # an ignored objective may be infinite
                total += weights[objective] * value
        checked[row] = np.inf if failed else violation[row]
        score[row] = np.inf if failed or total != total else total
    return checked, score


@kernel
def _take_from_both(
    genomes: Array, objectives: Array, violation: Array, score: Array,
    more_genomes: Array, more_objectives: Array, more_violation: Array, more_score: Array,
    rows: Array,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    new_genomes = np.empty((len(rows), genomes.shape[1]), genomes.dtype)
    new_objectives = np.empty((len(rows), objectives.shape[1]))
    new_violation, new_score = np.empty(len(rows)), np.empty(len(rows))
    for place in range(len(rows)):
        row = rows[place]
        if row < len(score):
            new_violation[place], new_score[place] = violation[row], score[row]
            for gene in range(genomes.shape[1]):
                new_genomes[place, gene] = genomes[row, gene]
            for objective in range(objectives.shape[1]):
                new_objectives[place, objective] = objectives[row, objective]
        else:
            row -= len(score)
            new_violation[place], new_score[place] = more_violation[row], more_score[row]
            for gene in range(genomes.shape[1]):
                new_genomes[place, gene] = more_genomes[row, gene]
            for objective in range(objectives.shape[1]):
                new_objectives[place, objective] = more_objectives[row, objective]
    return new_genomes, new_objectives, new_violation, new_score
