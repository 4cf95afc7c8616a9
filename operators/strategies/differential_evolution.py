"""Adaptive differential evolution, with constraints."""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ...base.validation import Rate
from ...problems import Problem
from ...problems.compiled.maths import sin_pi
from ...problems.compiled.random import below, normal, uniform
from ...problems.spaces.numeric import Box
from ..population import Brood, is_better
from ..ranking.ordering import best_first
from ..roles import Context
from .continuous.cube import grown, leading_point, leading_score, signed_values, uniform_points
from .continuous.frames import drawn_frame
from .continuous.progress import is_spent, new_watch
from .state import State, empty, new_record, record_of
from .strategy import PackedStrategy

FEWEST_MEMBERS, MOST_MEMBERS = 20, 100  # of the first population, unless the user sets it
GROWTH, LARGEST_GROWTH = 2, 32  # of the population, at one restart and in all
LEADING_SHARE, LEARNING_RATE = 0.25, 0.1
ALLOWED_QUANTILE, ALLOWANCE_DECAY, ALLOWANCE_GENERATIONS = 0.2, 0.955, 300  # it falls a millionfold, then to 0

NUMBERS = record_of("mean_weight", "mean_rate", "allowance", "generation", "archived")
# The layers of `points`.
MEMBERS, TRIALS, ARCHIVE = range(3)
# The rows of `notes`, with a column for each member: its standing, and how its trial was made.
EXCESS, SCORE, WEIGHT, RATE = range(4)


class Members(State):
    """The population of one run."""

    watch: Array
    numbers: Array
    points: Array  # (3, size, n)
    notes: Array  # (4, size)
    order: Array  # best first
    units: Array = empty()  # of each constraint's violation


class Evolutions(State):
    runs: int = 0  # that have finished
    members: Members | None = None


class DifferentialEvolution(PackedStrategy):
    """JADE (Zhang and Sanderson, 2009): current-to-pbest with an archive, whose weight and crossover rate adapt.

    The population doubles at each restart. Each constraint's violation is measured against its mean in the first
    population. With equalities, a falling allowance of violation counts as none (Takahama and Sakai, 2006).
    `rate` is the share of the variables that a trial changes at first.
    """

    spaces, spares_rows = (Box,), True
    rate: Rate = 0.8

    def suited_batch(self, batch: int, problem: Problem) -> int:
        return -(-3 * batch // 4)

    def ask(self, random: Array, context: Context) -> Array:
        state = Evolutions.of(context)
        state.members = state.members or self._start(random, state.runs, context)
        genomes: Array = context.space.from_unit(ask_members(random, state.members, context))
        return genomes

    def tell(self, random: Array, brood: Brood, context: Context) -> None:
        state = Evolutions.of(context)
        if state.members and tell_members(random, state.members, brood, context, leading_score(context)):
            state.runs, state.members = state.runs + 1, None

    def _start(self, random: Array, runs: int, context: Context) -> Members:
        length = context.space.length
        size = context.size or min(max(FEWEST_MEMBERS, 3 * length), MOST_MEMBERS)
        run = new_members(random, context.filled(grown(size, GROWTH, runs, LARGEST_GROWTH, length)), length, self.rate)
        if (frame := drawn_frame(random, context)).scale < 1:
            run.points[TRIALS] = frame.at(run.points[TRIALS])
        if not runs and context.evaluations and (leader := leading_point(context)) is not None:
            run.points[TRIALS, 0] = leader  # the user's `initial`
        return run


def new_members(random: Array, size: int, length: int, rate: float) -> Members:
    points = np.zeros((3, size, length))
    points[TRIALS] = uniform_points(random, size, length)
    numbers = new_record(NUMBERS, mean_weight=0.6, mean_rate=rate)
    return Members(new_watch(10, 100 + length), numbers, points, np.full((4, size), np.inf), np.arange(size))


def ask_members(random: Array, run: Members, context: Context) -> Array:
    """The points of the next generation, in the unit cube."""
    if len(run.order) < context.batch:  # which has grown since the run began
        rows = np.arange(context.batch) % len(run.order)
        run.points, run.notes = run.points.take(rows, 1), run.notes.take(rows, 1)
        run.order = best_first(run.notes[EXCESS], run.notes[SCORE])
    if run.numbers.view(NUMBERS)[0]["generation"]:
        _propose(random, run.numbers, run.points, run.notes, run.order)
    trials: Array = run.points[TRIALS]
    return trials


def tell_members(random: Array, run: Members, brood: Brood, context: Context, score_to_beat: float) -> bool:
    """Returns whether the run is over."""
    excess = _excess(brood, run, context) if context.problem.is_constrained else brood.violation
    if context.problem.equalities and not (numbers := run.numbers.view(NUMBERS)[0])["generation"]:
        allowance = np.sort(excess)[int(ALLOWED_QUANTILE * len(excess))]
        numbers["allowance"] = allowance if allowance < np.inf else 0.0
    return _select(random, run.numbers, run.points, run.notes, run.order, run.watch, excess, brood.score, score_to_beat)


def _excess(brood: Brood, run: Members, context: Context) -> Array:
    """(n,) violations, with each constraint in units of its mean violation when it was first seen."""
    beyond = np.maximum(signed_values(brood, context.problem.tolerance, max(len(run.units), 1)), 0)
    if beyond.shape[1] > len(run.units):
        is_violated = (beyond > 0) & (beyond < 1e300)
        means = np.where(is_violated, beyond, 0).sum(axis=0) / np.maximum(is_violated.sum(axis=0), 1)
        run.units = np.where(means > 0, means, 1.0)
    with np.errstate(over="ignore"):
        return np.where(brood.violation < np.inf, (beyond / run.units).sum(axis=1), np.inf)


@kernel
def _propose(random: Array, entries: Array, points: Array, notes: Array, order: Array) -> None:
    """Make a trial for each member."""
    (_, size, length), numbers = points.shape, entries.view(NUMBERS)[0]
    for row in range(size):
        weight, rate = _draw_weight(random, numbers.mean_weight), numbers.mean_rate + 0.1 * normal(random)
        notes[WEIGHT, row], notes[RATE, row] = weight, min(max(rate, 0.0), 1.0)
        good = points[MEMBERS, order[below(random, max(2, int(LEADING_SHARE * size)))]]
        first = (row + 1 + below(random, size - 1)) % size
        second = (first + 1 + below(random, size + int(numbers.archived) - 1)) % (size + int(numbers.archived))
        taken = points[MEMBERS, second] if second < size else points[ARCHIVE, second - size]
        certain = below(random, length)
        for at in range(length):
            own = points[MEMBERS, row, at]
            value = own + weight * (good[at] - own + points[MEMBERS, first, at] - taken[at])
            value = own / 2 if value < 0 else (own + 1) / 2 if value > 1 else value  # so as not to pile up on a bound
            points[TRIALS, row, at] = value if (uniform(random) < rate) | (at == certain) else own


@inline
def _draw_weight(random: Array, centre: float) -> float:
    """From a Cauchy distribution, between 0 and 1."""
    while True:
        half_turns = uniform(random) - 0.5
        weight = centre + 0.1 * sin_pi(half_turns) / sin_pi(half_turns + 0.5)
        if weight > 0:
            return min(weight, 1.0)


@kernel
def _select(
    random: Array, entries: Array, points: Array, notes: Array, order: Array, watch: Array,
    excess: Array, score: Array, leading_score: float,
) -> bool:  # fmt: skip
    """Let each trial that is no worse replace its member, and learn from the better. Returns whether to restart."""
    (_, size, length), numbers = points.shape, entries.view(NUMBERS)[0]
    allowance, left = numbers.allowance, np.empty(size)
    wins = weights = squares = rates = 0.0
    for row in range(size):
        new, left[row] = max(excess[row] - allowance, 0.0), max(notes[EXCESS, row] - allowance, 0.0)
        if is_better(left[row], notes[SCORE, row], new, score[row]):
            continue
        if numbers.generation and is_better(new, score[row], left[row], notes[SCORE, row]):
            weight = notes[WEIGHT, row]
            wins, weights, squares, rates = wins + 1, weights + weight, squares + weight**2, rates + notes[RATE, row]
            place = int(numbers.archived) if numbers.archived < size else below(random, size)
            numbers.archived = min(numbers.archived + 1, size)
            for at in range(length):
                points[ARCHIVE, place, at] = points[MEMBERS, row, at]
        notes[EXCESS, row], notes[SCORE, row], left[row] = excess[row], score[row], new
        for at in range(length):
            points[MEMBERS, row, at] = points[TRIALS, row, at]
    if wins:
        numbers.mean_weight += LEARNING_RATE * (squares / weights - numbers.mean_weight)
        numbers.mean_rate += LEARNING_RATE * (rates / wins - numbers.mean_rate)
    numbers.generation += 1
    numbers.allowance *= ALLOWANCE_DECAY if numbers.generation < ALLOWANCE_GENERATIONS else 0.0
    for rank, row in enumerate(best_first(left, notes[SCORE])):
        order[rank] = row
    return not allowance and is_spent(watch, left, notes[SCORE], order, leading_score)
