"""The end of a least-squares run. The residuals' slopes are measured at the best point, whichever search found it."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from ...base.arrays import Array, jsonable
from ...operators.strategies.continuous.damped_step import free_variables, natural_scales
from ...problems.spaces.numeric import Box
from ..runners.runner import Runner
from ..settings.plan import Plan
from .afterwards import Trial, affordable
from .intervals import Linearisation, conclusions, without_intervals
from .state import RunState, Segment

FIRST_STRIDE, FINE_STRIDE = 1e-2, 1e-5  # of a variable's own size
LEAST_SCALE, WIDE_STRIDE = 1e-5, 0.02  # of its range
ATTEMPTS, PRECISE = 4, 1e-6
# The three multiples of a stride that are tried beside the point itself. By side: both, upwards and downwards.
OFFSETS = np.array([[-1, 1, 2], [1, 2, 3], [-1, -2, -3]])
# The weights of the changes there that give the slope, the second difference and the third.
WEIGHTS = np.array([
    [[-1 / 3, 1, -1 / 6], [1, 1, 0], [-1, -3, 1]],
    [[3, -3 / 2, 1 / 3], [-2, 1, 0], [3, -3, 1]],
    [[-3, 3 / 2, -1 / 3], [-2, 1, 0], [3, -3, 1]],
])  # fmt: skip


def with_intervals(
    plan: Plan, runner: Runner, state: RunState
) -> Generator[None, None, tuple[Segment, RunState] | None]:
    """For a stopped run: the state whose best solution has intervals in its notes. It yields when the runner pauses."""
    space, front = plan.problem.space, state.front
    if not (plan.problem.has_residuals and len(front) and isinstance(space, Box)) or plan.problem.noisy:
        return None
    genome, trial = front.population.genomes[0], Trial(plan, runner, state.generation + 1)
    free = free_variables(space, genome)
    most = affordable(plan, state, 1 + 3 * ATTEMPTS * len(free))
    if front.population.violation[0] or not len(free):
        notes = without_intervals("nothing feasible was found" if len(free) else "no variable is a real number")
    elif most <= 3 * len(free):
        notes = without_intervals(f"they take {3 * len(free) + 1} evaluations, and too few were left")
    elif found := (yield from _measured(trial, space, genome, free, most)):
        ends = [end for island in state.islands for end in island.memory.get("ends", ())]  # of `levenberg_marquardt`
        notes = conclusions(space, found, front.population.objectives[0, 0], sorted(ends, key=lambda end: end[0]))
    else:
        notes = without_intervals("the best solution failed when it was evaluated again")
    notes = jsonable(notes) | (front.notes[0] or {} if front.notes is not None else {})
    front = replace(front.take(slice(1)), notes=np.array([notes], dtype=object))
    after = replace(state, front=front, unlogged=state.unlogged + trial.spent, failed=state.failed + trial.failed)
    return Segment(trial.generation, state.generation, [], [], trial.evaluated() if trial.spent else None), after


def _measured(
    trial: Trial, space: Box, genome: Array, free: Array, most: int
) -> Generator[None, None, Linearisation | None]:
    """A cubic through four points gives each slope, and its third difference the error of that.

    While evaluations are left, a poor slope is measured again: further out if rounding or a solver's tolerance
    spoilt it, nearer if curvature did, and on one side if the other failed.
    """
    centre, point = (yield from trial.evaluate(genome[None])), space.to_unit(genome[None])[0]
    if centre.residuals is None:
        return None
    count, here = centre.residuals.shape[1], np.hstack([centre.residuals, *(centre.equalities or {}).values()])[0]
    sizes = np.maximum(natural_scales(space, point)[free], LEAST_SCALE)
    strides, was_wide = FIRST_STRIDE * sizes, np.zeros(len(free), bool)
    slopes, errors, sides = np.zeros((len(free), len(here))), np.full(len(free), np.inf), np.zeros(len(free), int)
    for _ in range(ATTEMPTS):
        rows = np.argsort(-errors, kind="stable")[: min((most - trial.spent) // 3, int((errors > PRECISE).sum()))]
        if not len(rows):
            break
        sides[point[free] < 3 * strides], sides[point[free] > 1 - 3 * strides] = 1, 2
        points = np.tile(point, (len(rows), 3, 1))
        points[np.arange(len(rows)), :, free[rows]] += OFFSETS[sides[rows]] * strides[rows, None]
        points = points.reshape(-1, len(point))
        found = yield from trial.evaluate(np.where(points == point, genome, space.from_unit(points)))
        values = np.hstack([found.residual_rows(count), *(found.equalities or {}).values()])
        for row, three in zip(rows, values.reshape(len(rows), 3, -1), strict=True):
            if three.shape[1] != len(here) or not np.isfinite(three).all():
                if sides[row]:
                    strides[row] /= 30
                sides[row] = 1 if sides[row] == 2 or (sides[row] == 0 and np.isfinite(three[1:]).all()) else 2
                continue
            differences = (WEIGHTS[sides[row], :, :, None] * (three - here)).sum(axis=1)
            first, second, third = np.sqrt(np.square(differences[:, :count]).sum(axis=1))
            error = min(third / (6 if sides[row] == 0 else 1) / first, 1.0) if first else 1.0
            if error < errors[row]:
                slopes[row], errors[row] = differences[0] / strides[row], error
            # Noise in the residuals cannot be much larger than they are.
            if third < second / 2 or third * third > 100 * centre.objectives[0, 0] or was_wide[row]:
                strides[row] = strides[row] / 30 if error < 0.1 else FINE_STRIDE * sizes[row]
            else:
                strides[row], was_wide[row] = max(WIDE_STRIDE, 5 * FIRST_STRIDE * sizes[row]), True
    return Linearisation(genome, free, here[:count], slopes[:, :count].T, np.minimum(errors, 1), slopes[:, count:].T)
