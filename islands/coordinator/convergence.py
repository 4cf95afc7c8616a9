"""Whether a run has converged: its front gained nothing of note over the last third of its evaluations."""

from dataclasses import replace

import numpy as np

from ...base.arrays import Array
from ...operators import Population
from ...operators.ranking.coverage import mean_gap
from ...operators.ranking.scales import on_scale, scales_of
from ..settings.plan import Plan
from .state import Convergence, RunState

GROWTH = 1.5  # of the evaluations from one look to the next
OF_VALUE, OF_VIOLATION = 1e-10, 1e-7  # what counts as a gain in one objective, and in the violation
FLAT_PATIENCES = 20  # for which a run looks for a second value
OF_FRONT = 3e-4  # in several: the mean advance, as a share of the front's extent
OF_NOISY_FRONT = 0.02  # luck alone moves such a front for ever
NARROWEST_FRONT = 1e-10  # the least extent, as a share of the values, so that rounding is no advance
POINTS = 2000  # from which the advance is measured


def review(plan: Plan, state: RunState) -> Convergence:
    """At the end of an epoch."""
    notes = replace(state.convergence)
    if plan.stopping.patience is not None and len(state.front):
        _look_at_front(plan, state, notes)
    if plan.stopping.least_gain and len(state.front):
        _look_at_best_score(state, notes, plan.stopping.stagnation, plan.stopping.least_gain)
    return notes


def has_stalled(plan: Plan, state: RunState) -> bool:
    """Whether `stagnation` generations brought no new point to the front, or less than `least_gain`."""
    wait = plan.stopping.stagnation
    return bool(wait and (state.generation - state.improved >= wait or state.convergence.gained_little))


def reason_to_give_up(plan: Plan, state: RunState) -> str | None:
    """Whether the last look found no gain, or else the run has long seen only one value, or only failures."""
    if not (patience := plan.stopping.patience):
        return None
    if len(state.front) and not state.convergence.is_flat:
        return "convergence" if state.convergence.has_converged else None
    return "flatness" if state.evaluations >= patience * (FLAT_PATIENCES if len(state.front) else 1) else None


def _look_at_best_score(state: RunState, notes: Convergence, wait: int | None, least_gain: float) -> None:
    scores, is_first = state.front.population.score, notes.score_at < 0
    if wait and (is_first or state.generation >= max(notes.score_at + wait, 2 * notes.score_at)):
        notes.gained_little = not is_first and bool(notes.score - scores.min() < least_gain * np.ptp(scores))
        notes.score_at, notes.score = state.generation, scores.min()


def _look_at_front(plan: Plan, state: RunState, notes: Convergence) -> None:
    front, patience = state.front.population, plan.stopping.patience or 0
    if not notes.is_varied:
        notes.is_varied, notes.has_converged = _is_varied(state), False
        notes.is_flat = not notes.is_varied
    if notes.front is None or state.evaluations >= max(notes.at + patience, GROWTH * notes.at):
        notes.has_converged = notes.front is not None and not _has_gained(plan, notes.front, notes.violation[0], front)
        notes.at, notes.front, notes.violation = state.evaluations, front.objectives, front.violation[:1]


def _is_varied(state: RunState) -> bool:
    """Whether the run has seen two values, as far as its front, its best and its latest genomes show."""
    first, looked_at = state.front.population, state.convergence.front
    if looked_at is not None and (looked_at != first.objectives[0]).any():
        return True
    for seen in filter(len, (first, state.best.population, *(island.population for island in state.islands))):
        differs = (seen.objectives != first.objectives[0]).any(axis=1) | (seen.violation != first.violation[0])
        if differs[seen.violation < np.inf].any():
            return True
    return False


def _has_gained(plan: Plan, objectives: Array, violation: float, front: Population) -> bool:
    """Over an earlier front's objectives and violation."""
    if violation > 0:
        return bool(front.violation[0] < violation * (1 - OF_VIOLATION))
    old, new = (np.clip(values, -1e300, 1e300) for values in (objectives, front.objectives))
    if new.shape[1] == 1:
        return bool(old[0, 0] - new[0, 0] > OF_VALUE * abs(new[0, 0]))
    return _advance(old, new) > (OF_NOISY_FRONT if plan.problem.noisy else OF_FRONT)


def _advance(old: Array, new: Array) -> float:
    """How much better the new front stands in for the old than the old for the new.

    Thinning leaves gaps in both fronts alike, so only the difference shows an advance.
    """
    both = np.vstack([old, new])
    scales = scales_of(both, np.arange(len(both)))
    scales[1] = np.maximum(scales[1], NARROWEST_FRONT * np.abs(scales[0]))

    def shortfall(front: Array, wanted: Array) -> float:
        sample = np.arange(0, len(wanted), 1 + len(wanted) // POINTS)
        return mean_gap(on_scale(wanted, sample, scales), on_scale(front, np.arange(len(front)), scales))

    return shortfall(old, new) - shortfall(new, old)
