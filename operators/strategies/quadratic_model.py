"""A trust-region search on a quadratic model, which makes the most of the first few hundred evaluations."""

from typing import Annotated

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...problems import Problem, Reals
from ..population import Brood
from ..roles import Context
from .continuous.cube import leading_point, leading_score
from .continuous.frames import drawn_frame, first_points
from .continuous.trust_region import REGION, Region, new_region, propose, take
from .state import State, empty
from .strategy import PackedStrategy

MOST_VARIABLES = 50
FIRST_RADIUS, LEAST_RADIUS = 0.2, 1e-13
STRETCH, SLOW = 4, 0.05  # a run ends once so many evaluations for each variable gain less than this share of its lag


class Regions(State):
    numbers_in = "tally"
    runs: int = 0
    radius: float = FIRST_RADIUS  # with which the run is to begin
    judged_at: int = 0  # the island's evaluations
    judged_best: float = np.inf
    trials: Array = empty()
    region: Annotated[Region | None, "region/"] = None


class QuadraticModel(PackedStrategy):
    """Fits a quadratic to the points near the best one, and steps to its lowest point within a radius of trust.

    It learns from every evaluation, where a gradient takes n, and noise or rounding do not mislead it.
    """

    spaces, spares_rows = (Reals,), True

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if problem.is_constrained or problem.space.genome_bytes > 8 * MOST_VARIABLES:
            raise SkerryError(f"{self.name} takes no constraints, and at most {MOST_VARIABLES} variables.")

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return min(batch, problem.space.genome_bytes // 8)

    def ask(self, random: Array, context: Context) -> Array:
        state = Regions.of(context)
        if run := state.region:
            state.trials = np.empty((context.batch, context.space.length))
            propose(random, run.numbers, run.points, run.values, run.vectors, run.curvature, state.trials)
        elif state.runs:
            frame = drawn_frame(random, context)
            state.trials, state.radius = frame.points(random, context.batch), FIRST_RADIUS * frame.scale
        else:
            leader = leading_point(context)
            state.trials = first_points(random, context) if leader is None else leader[None]
        genomes: Array = context.space.from_unit(state.trials)
        return genomes

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state = Regions.of(context)
        if run := state.region:
            if brood.is_in is not None and not brood.is_in[0]:  # the model's own step
                run.numbers.view(REGION)[0]["hoped"] = 0.0
            take(run.numbers, run.points, run.values, state.trials[brood.rows_in], brood.score[brood.rows_in])
            if context.evaluations >= state.judged_at + STRETCH * context.space.length:
                is_slow = state.judged_best - run.best < SLOW * (run.best - leading_score(context))
                if is_slow or run.numbers.view(REGION)[0]["radius"] < LEAST_RADIUS:
                    state.region = None
                state.judged_at, state.judged_best = context.evaluations, run.best
            return
        best, state.runs = int(brood.score.argmin()), state.runs + 1
        if abs(brood.score[best]) < np.inf:
            state.region = new_region(state.trials[best], brood.score[best], state.radius)
            state.judged_at, state.judged_best = context.evaluations, np.inf
