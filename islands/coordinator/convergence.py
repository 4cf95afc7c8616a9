"""Whether a run has converged: its front gained nothing of note over the last third of its evaluations."""

import numpy as np

from ...base.arrays import Array
from ...operators.ranking.coverage import mean_gap
from ...operators.ranking.scales import on_scale, scales_of
from ..settings.plan import Plan
from .state import RunState

GROWTH = 1.5  # of the evaluations from one look to the next
OF_VALUE, OF_VIOLATION = 1e-10, 1e-7  # what counts as a gain in one objective, and in the violation
FLAT_PATIENCES = 20  # for which a run looks for a second value
OF_FRONT = 3e-4  # in several: the mean advance, as a share of the front's extent
OF_NOISY_FRONT = 0.02  # luck alone moves such a front for ever
NARROWEST_FRONT = 1e-10  # the least extent, as a share of the values, so that rounding is no advance
POINTS = 2000  # from which the advance is measured


def review(plan: Plan, state: RunState) -> dict[str, Array]:
    """The notes to keep at the end of an epoch."""
    return _review_of_front(plan, state) | _review_of_best_score(plan, state)


def has_stalled(plan: Plan, state: RunState) -> bool:
    """Whether `stagnation` generations brought no new point to the front, or less than `least_gain`."""
    wait = plan.stopping.stagnation
    return bool(wait and (state.generation - state.improved >= wait or state.convergence.get("gained_little", False)))


def _review_of_best_score(plan: Plan, state: RunState) -> dict[str, Array]:
    limits, before, scores = plan.stopping, state.convergence, state.front.population.score
    if not (limits.stagnation and limits.least_gain and len(scores)):
        return {}
    now = {"score_at": np.array(state.generation), "score": np.array(scores.min())}
    if "score" not in before:
        return now
    if state.generation < max(before["score_at"] + limits.stagnation, 2 * before["score_at"]):
        return {}
    return now | {"gained_little": np.array(before["score"] - now["score"] < limits.least_gain * np.ptp(scores))}


def _review_of_front(plan: Plan, state: RunState) -> dict[str, Array]:
    """The front as it was at the last look, and whether it had gained since the one before."""
    before, front = state.convergence, state.front.population
    if plan.stopping.patience is None or not len(front):
        return before
    if not before.get("is_varied", False):
        before = before | {"is_varied": np.array(_is_varied(state)), "has_converged": np.array(False)}
    if "at" in before and state.evaluations < max(before["at"] + plan.stopping.patience, GROWTH * before["at"]):
        return before
    now = {"at": np.array(state.evaluations), "front": front.objectives, "violation": front.violation[:1]}
    return before | now | {"has_converged": np.array("at" in before and not _has_gained(plan, before, now))}


def reason_to_give_up(plan: Plan, state: RunState) -> str | None:
    """Whether the last look found no gain, or else the run has long seen only one value, or only failures."""
    patience = plan.stopping.patience
    if patience and len(state.front) and state.convergence.get("is_varied", True):
        return "convergence" if state.convergence.get("has_converged", False) else None
    return (
        "flatness" if patience and state.evaluations >= patience * (FLAT_PATIENCES if len(state.front) else 1) else None
    )


def _is_varied(state: RunState) -> bool:
    """Whether the run has seen two values, as far as its front, its best and its latest genomes show."""
    first, looked_at = state.front.population, state.convergence.get("front", state.front.population.objectives)
    seen = [one for one in (first, state.best.population, *(island.population for island in state.islands)) if len(one)]
    return bool((looked_at != first.objectives[0]).any()) or any(
        ((one.objectives != first.objectives[0]).any(axis=1) | (one.violation != first.violation[0]))[
            one.violation < np.inf
        ].any()
        for one in seen
    )


def _has_gained(plan: Plan, before: dict[str, Array], now: dict[str, Array]) -> bool:
    if before["violation"][0] > 0:
        return bool(now["violation"][0] < before["violation"][0] * (1 - OF_VIOLATION))
    old, new = (np.clip(notes["front"], -1e300, 1e300) for notes in (before, now))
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
