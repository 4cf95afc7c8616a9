"""Evaluations after the search, by which a run measures a noisy best again, or the slopes of a fit."""

import math
from collections.abc import Generator

import numpy as np

from ...base.arrays import Array, jsonable
from ...operators import Population
from ...problems import Evaluation
from ..island.archive import OUTSIDE_THE_SEARCH, Archive
from ..island.messages import Evaluated, Request
from ..runners.runner import Runner
from ..settings.plan import Plan
from .state import RunState


def affordable(plan: Plan, state: RunState, wanted: int) -> int:
    """As many of some further evaluations as a stopped run's limits allow."""
    if plan.stopping.evaluations:
        wanted = min(wanted, plan.stopping.evaluations - state.evaluations)
    if plan.stopping.seconds and state.evaluations:
        in_time = (plan.stopping.seconds - state.seconds) * state.evaluations / max(state.seconds, 1e-9)
        wanted = min(wanted, max(int(in_time), 2))
    return wanted


class Trial:
    """The evaluations that one run makes after its search."""

    def __init__(self, plan: Plan, runner: Runner, generation: int) -> None:
        self.plan, self.runner, self.generation = plan, runner, generation
        self.spent = self.failed = 0
        self._genomes: list[Array] = []
        self._evaluations: list[Evaluation] = []

    def measure(self, candidates: Archive, times: int) -> Generator[None, None, list[Evaluation]]:
        """For each candidate, an evaluation of `times` rows."""
        found = yield from self.evaluate(candidates.population.genomes.repeat(times, axis=0))
        return [found.take(np.arange(row * times, (row + 1) * times)) for row in range(len(candidates))]

    def evaluate(self, genomes: Array) -> Generator[None, None, Evaluation]:
        found = yield from self.runner.evaluate(
            Request(OUTSIDE_THE_SEARCH, self.generation, self.spent, None, genomes, is_repeat=True)
        )
        self._genomes.append(genomes)
        self._evaluations.append(found)
        self.spent += len(genomes)
        self.failed += int(np.isnan(found.objectives).any(axis=1).sum())
        return found

    def means(self, candidates: Archive, samples: list[Evaluation]) -> Archive:
        """The candidates with the mean of their measurements that succeeded."""
        problem = self.plan.problem
        objectives = np.full((len(samples), len(problem.objectives)), np.nan)
        violation, notes = np.full(len(samples), np.inf), np.full(len(samples), None)
        for row, sample in enumerate(samples):
            rows = np.flatnonzero(~np.isnan(sample.objectives).any(axis=1))
            if len(rows):
                values = sample.objectives[rows]
                objectives[row], violation[row] = values.mean(axis=0), sample.violation[rows].mean()
                errors = _standard_errors(values)
                notes[row] = sample.notes(rows[0]) | {"measurements": len(rows)}
                notes[row]["standard_error"] = dict(zip(problem.objectives, jsonable(errors), strict=True))
        scored = Population.scored(problem, self.plan.weights, candidates.population.genomes, objectives, violation)
        return Archive(scored, candidates.island, candidates.generation, notes)

    def evaluated(self) -> Evaluated:
        """All of them, for the record."""
        generations = np.full(self.spent, self.generation)
        return Evaluated(generations, np.concatenate(self._genomes), Evaluation.join(self._evaluations))


def _standard_errors(values: Array) -> Array:
    if len(values) < 2 or not np.isfinite(values).all():
        return np.full(values.shape[1], np.nan)
    errors: Array = values.std(axis=0, ddof=1) / math.sqrt(len(values))
    return errors
