"""When a run stops. Only the clock's limit depends on timing."""

from ..island.island import meets_target
from ..settings.plan import Plan
from .convergence import has_stalled, reason_to_give_up
from .state import RunState

CHECK_EVERY = 100


def is_checked(plan: Plan, generation: int) -> bool:
    """Whether the limits that depend on what was found are looked at after this generation."""
    return plan.epochs.is_end(generation) or (not plan.is_allocated and generation % CHECK_EVERY == 0)


def reason_to_stop(plan: Plan, state: RunState) -> str | None:
    """The value of `stopped_by`, or None to go on."""
    limits = plan.stopping
    if not state.islands:
        return None
    if state.is_cut_short:
        return "time"
    is_last = state.generation >= plan.last_generation
    if is_checked(plan, state.generation) or (is_last and plan.is_allocated):
        if meets_target(plan, state.best.population):
            return "target"
        if has_stalled(plan, state):
            return "stagnation"
        if reason := reason_to_give_up(plan, state):
            return reason
        if plan.is_allocated and plan.budget and state.evaluations >= plan.budget:
            return "evaluations"
        if not is_last and all(island.is_halted or island.is_idle for island in state.islands):
            return "exhaustion" if state.can_continue else "evaluations"
    if is_last:
        return "generations" if plan.last_generation == limits.generations else "evaluations"
    return "time" if plan.search_seconds and state.seconds >= plan.search_seconds else None
