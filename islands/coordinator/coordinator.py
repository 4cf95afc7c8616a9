"""The coordinator: merges the islands' work in a fixed order, shares out evaluations and decides when to stop."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from ..island.archive import EMPTY, Archive
from ..island.messages import Job, JobError, Report
from ..runners.runner import Runner
from ..settings.plan import Plan
from . import allocation, convergence
from .schedule import Schedule, thinning_period
from .state import RunState, Segment
from .stopping import reason_to_stop

Step = tuple[Segment, RunState]


def coordinate(
    plan: Plan, runner: Runner, state: RunState, *, is_watched: bool = False, recorded: int = 0
) -> Iterator[Step | None]:
    """Run on from a state. Yields each segment with the state after it, of which the last has stopped.

    It yields None whenever the runner pauses. If it `is_watched`, a segment ends with every epoch, even where
    nothing migrates. Reports hold at least the first `recorded` evaluations of the run.
    """
    origin = runner.clock() - state.seconds

    def seconds() -> float:
        return max(runner.clock() - origin, 0.0)

    plan = plan.with_noise(state.noise)
    if plan.earlier and not state.islands:
        state = _with_earlier(plan, state)
    if plan.meets_each_epoch and not state.allocation:
        state = replace(state, allocation=allocation.review(plan, state))
    schedule = Schedule(plan, runner, state, seconds, is_watched)
    schedule.grant, schedule.is_recorded = allocation.grant(plan, state), state.evaluations < recorded
    for segment in schedule.segments():
        if segment is None:
            yield None
            continue
        state = _merge(plan, state, segment, seconds())
        plan = schedule.plan = plan.with_noise(state.noise)
        if plan.epochs.is_end(segment.last):
            state = _reviewed(plan, state)
        if reason := reason_to_stop(plan, state):
            yield segment, replace(state, stopped_by=reason)
            return
        yield segment, state
        schedule.is_recorded = state.evaluations < recorded
        if segment.last == schedule.grant.until:
            schedule.renew(allocation.grant(plan, state))


def wait_for_late(plan: Plan, runner: Runner, state: RunState) -> Generator[None, None, Step]:
    """For a run that has stopped: one more generation, in which the genomes that islands went on without come in."""
    runner.drop_jobs()
    last, reports, origin = state.generation + 1, dict[int, Report](), runner.clock() - state.seconds
    for number, island in enumerate(state.islands):
        runner.submit(Job(number, island, last, [], is_recorded=plan.recorded_evaluations > 0, is_last=True))
    while len(reports) < len(state.islands):
        if (finished := runner.collect()) is None:
            yield
        elif isinstance(outcome := finished[1], JobError):
            raise outcome.error
        else:
            reports[finished[0].island] = outcome
    segment = Segment(last, last, [reports[number] for number in sorted(reports)], [])
    return segment, replace(_merge(plan, state, segment, runner.clock() - origin), stopped_by=state.stopped_by)


def _with_earlier(plan: Plan, state: RunState) -> RunState:
    found = Archive.from_outside(plan.earlier_population(plan.weights))
    return replace(state, front=found.front(), best=found.best(plan.run.best_size))


def _merge(plan: Plan, before: RunState, segment: Segment, seconds: float) -> RunState:
    reports = segment.reports
    front = Archive.front_of([before.front, *(report.front for report in reports)])
    improved = int(front.generation.max(initial=before.improved))
    if _is_thinned(plan, segment.last, len(front)):
        front = front.thinned(plan.working_front_size, plan.thins_by_coverage)
    island_bests = before.island_bests or [EMPTY] * len(reports)
    return RunState(
        islands=[report.state for report in reports],
        in_transit=segment.in_transit,
        front=front,
        best=Archive.join([before.best, *(report.best for report in reports)]).best(plan.kept_best),
        island_bests=[_better(held, report.best) for held, report in zip(island_bests, reports, strict=True)],
        optima=before.optima,
        improved=improved,
        failed=before.failed + sum(report.failed for report in reports),
        seconds=seconds,
        allocation=before.allocation,
        convergence=before.convergence,
        is_cut_short=any(report.is_cut_short for report in reports),
    )


def _reviewed(plan: Plan, state: RunState) -> RunState:
    if not (plan.is_allocated or plan.stopping.patience or plan.stopping.least_gain):
        return state
    paces = allocation.review(plan, state) if plan.meets_each_epoch else None
    return replace(state, allocation=paces, convergence=convergence.review(plan, state), optima=_optima(plan, state))


def _optima(plan: Plan, state: RunState) -> Archive:
    if not plan.lists_optima:
        return state.optima
    sent = [
        Archive(
            own.reweighed(plan.problem, plan.weights), np.full(len(own), number), np.full(len(own), state.generation)
        )
        for number, island in enumerate(state.islands)
        if (own := island.emigrants)
    ]
    return (
        Archive.end_to_end([state.optima, *sent]).distinct(plan.problem.space, plan.run.best_size)
        if sent
        else state.optima
    )


def _is_thinned(plan: Plan, generation: int, size: int) -> bool:
    if plan.is_allocated:
        return size > 2 * plan.working_front_size and plan.epochs.is_end(generation)
    return generation % thinning_period(plan) == 0


def _better(held: Archive, found: Archive) -> Archive:
    if len(found) and (not len(held) or found.population.standing() < held.population.standing()):
        return found.take(slice(1))
    return held
