"""The covariance matrix adaptation evolution strategy, with restarts."""

from typing import Literal

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.validation import Positive
from ...problems import Problem
from ...problems.compiled.scalars import logarithm
from ...problems.spaces.numeric import Box
from ..population import Brood
from ..roles import Context
from .continuous.cube import (
    first_point,
    grown,
    leading_point,
    leading_score,
    log_uniform,
    uniform_points,
    whole_steps,
)
from .continuous.frames import drawn_frame
from .continuous.gaussian import Gaussian, adapt, new_gaussian, resize, sample
from .state import State
from .strategy import PackedStrategy

MOST_CORRELATED = 100  # variables for which a whole matrix is learnt unasked
LARGEST_MATRIX = 5000  # variables; its two arrays then take 400 MB
GROWTH, LARGEST_GROWTH = 3, 1000  # of the population, at one restart and in all
SHORTEST = 0.01  # of the steps with which small runs start, as a share of `step`


class Restarts(State):
    """The finished runs of each kind with their evaluations, and the present run."""

    numbers_in = "tally"
    large_runs: int = 0
    small_runs: int = 0
    large_spent: int = 0
    small_spent: int = 0
    is_small: bool = False
    started_at: int = 0  # the island's evaluations
    gaussian: Gaussian | None = None


class CmaEs(PackedStrategy):
    """Active CMA-ES with diagonal decoding (Akimoto and Hansen, 2020), restarted much as in Hansen's BIPOP (2009).

    `step` is the first standard deviation, as a share of each variable's range. With `restarts` "large" the population
    triples each time, which finds the trend beneath many local optima; "small" takes shorter steps from the best point
    and from random ones in turn; "both" gives each kind half of the evaluations. With `diagonal`, as by default beyond
    100 variables, it learns a scale for each variable and no correlations.
    """

    spaces, spares_rows = (Box,), True
    step: Positive = 0.2
    restarts: Literal["large", "small", "both"] = "both"
    diagonal: bool | None = None

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.step > 1:
            raise SkerryError(f"strategy.step is a share of each variable's range, at most 1, not {self.step:g}.")
        if self.diagonal is False and problem.space.genome_bytes > 8 * LARGEST_MATRIX:
            raise SkerryError(f"cma_es learns correlations of at most {LARGEST_MATRIX} variables. Leave out diagonal.")

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return -(-3 * batch // (8 if problem.is_constrained or self.restarts == "small" else 2))

    def ask(self, random: Array, context: Context) -> Array:
        state = Restarts.of(context)
        state.gaussian = state.gaussian or self._start(random, state, context)
        return ask_gaussian(random, state.gaussian, context)

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state = Restarts.of(context)
        if state.gaussian and tell_gaussian(state.gaussian, brood.violation, brood.score, leading_score(context)):
            state.gaussian, spent = None, context.evaluations - state.started_at
            if state.is_small:
                state.small_runs, state.small_spent = state.small_runs + 1, state.small_spent + spent
            else:
                state.large_runs, state.large_spent = state.large_runs + 1, state.large_spent + spent

    def _start(self, random: Array, state: Restarts, context: Context) -> Gaussian:
        state.is_small = state.small_spent < state.large_spent if self.restarts == "both" else self.restarts == "small"
        state.started_at, length = context.evaluations, context.space.length
        size, sigma = context.size or usual_size(length), self.step
        frame, point = drawn_frame(random, context), uniform_points(random, 1, length)[0]
        if state.is_small:
            sigma *= log_uniform(random, SHORTEST, 1.0)
            leader = None if state.small_runs % 2 else leading_point(context)
            point = frame.at(point) if leader is None else leader
        else:
            size = grown(size, GROWTH, state.large_runs, LARGEST_GROWTH, length)
            point = frame.at(0.1 + 0.8 * point) if state.large_runs else first_point(random, context)
        is_diagonal = length > MOST_CORRELATED if self.diagonal is None else self.diagonal
        return new_gaussian(point, sigma * frame.sides, context.filled(size), is_diagonal, whole_steps(context.space))


def usual_size(length: int) -> int:
    return 4 + int(3 * logarithm(float(length)))


def ask_gaussian(random: Array, run: Gaussian, context: Context) -> Array:
    space = context.space
    if run.samples.shape[1] <= context.batch:  # which has grown since the run began
        resize(run, context.batch, whole_steps(space))
    genomes = np.empty((run.samples.shape[1] - 1, space.length))
    sample(random, run.numbers, run.vectors, run.matrices, run.samples, space.lower, space.upper, space.kinds, genomes)
    return genomes


def tell_gaussian(run: Gaussian, violation: Array, score: Array, score_to_beat: float) -> bool:
    """Returns whether the run is over."""
    arrays = run.watch, run.numbers, run.vectors, run.matrices, run.weights, run.samples
    return adapt(*arrays, violation, score, score_to_beat)
