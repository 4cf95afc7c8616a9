"""A run under way: the coordinator at work with a runner, followed by a recorder and by whoever watches."""

import time
from collections.abc import Generator
from dataclasses import replace
from typing import Protocol

from ..base.interrupts import held, raise_if_signalled
from ..base.kernels import working_clock
from ..base.machine import usable_cores
from ..base.text import tell
from .coordinator.coordinator import coordinate, wait_for_late
from .coordinator.noise import measured_again
from .coordinator.slopes import with_intervals
from .coordinator.state import RunState, Segment
from .coordinator.stopping import reason_to_stop
from .island.archive import Archive
from .results.display import Display
from .results.progress import Progress, Watcher
from .runners.costs import seconds_ahead
from .runners.findings import Activity
from .runners.runner import Recovery, Runner

LONG_SECONDS = 10.0  # behind and ahead, from which a run on one of several cores says how to use the others


class Recorder(Protocol):
    """Keeps what it wants of a run: all of it in a folder, or a curve for a study."""

    state: RunState  # the last that it was given, or else where the run sets out from
    recorded_evaluations: int  # how many of the first it wants one by one

    def record(self, segment: Segment, state: RunState, recoveries: list[Recovery]) -> None: ...


class Run:
    """`callback` is called after each epoch and stops the run with a true answer; `progress` whenever there is news."""

    def __init__(
        self, runner: Runner, recorder: Recorder, callback: Watcher | None = None, progress: Watcher | None = None
    ) -> None:
        self.plan, self.runner, self.recorder = runner.plan, runner, recorder
        self.callback, self.progress = callback, progress
        self._first, self._settled_at = recorder.state, time.monotonic()
        is_untold = self.plan.problem.calls_user_code and not isinstance(progress, Display)
        self._idle_cores = IdleCores(runner.where.spare_cores if is_untold else 1)

    def steps(self) -> Generator[None, None, RunState]:
        """Yields after each segment and whenever the runner pauses, and returns the last state."""
        plan, recorder = self.plan, self.recorder
        state = replace(
            recorder.state, stopped_by=reason_to_stop(plan.with_noise(recorder.state.noise), recorder.state)
        )
        if not state.stopped_by:
            if (
                isinstance(self.progress, Display) or self.runner.pool.backend == "ray"
            ) and plan.problem.kind != "sweep":
                self._say_what_cores_it_can_use()
            state = yield from self._search()
        plan = plan.with_noise(state.noise)
        waits = self.runner.pool.is_by_hand or state.stopped_by not in ("time", "callback")
        if waits and any(island.late for island in state.islands):
            segment, state = yield from wait_for_late(plan, self.runner, state)
            recorder.record(segment, state, [])
            self._settled_at = time.monotonic()
        if state.is_cut_short:  # workers may have finished rows that stand behind one which they have not
            state, activity = self.state_now()
            state = replace(state, unlogged=max(activity.evaluations - state.evaluations, 0))
            self._settled_at = time.monotonic()
        for ending in (measured_again, with_intervals):
            if step := (yield from ending(plan, self.runner, state)):
                state = step[1]
                recorder.record(*step, [])
        return replace(state, seconds=state.seconds + time.monotonic() - self._settled_at)

    def state_now(self) -> tuple[RunState, Activity]:
        """The last merged state with what has been found since. It serves to be shown, not to carry on from."""
        state, activity = self.recorder.state, self.runner.activity()
        state = replace(state, seconds=state.seconds + time.monotonic() - self._settled_at)
        if len(activity.front):
            best = Archive.join([state.best, activity.front]).best(self.plan.run.best_size)
            state = replace(state, front=Archive.front_of([state.front, activity.front]), best=best)
        return state, activity

    def usage(self, state: RunState) -> dict[str, float] | None:
        """The workers that it had, and the share of their time that they worked. None if it had none."""
        pool, seconds = self.runner.pool, state.seconds - self._first.seconds
        if not (pool.is_elsewhere and seconds > 0) or pool.is_by_hand:
            return None
        pace = self.runner.pace
        usage = {"workers": pool.size, "share": min(pace.busy_seconds / (pool.size * seconds), 1.0)}
        return usage | ({"straggling": pace.straggling} if pool.size > 1 and not self.runner.overtaking else {})

    def _say_what_cores_it_can_use(self) -> None:
        plan, pool, where = self.plan, self.runner.pool, self.runner.where
        cores = pool.room if pool.backend == "ray" else pool.size if where.executor else usable_cores()
        side_by_side = plan.side_by_side(plan.last_generation)
        allowed = pool.size if pool.is_elsewhere else where.spare_cores if plan.is_built_in else 1
        if (usable := min(cores, side_by_side, allowed)) < cores:
            islands = f"--islands {cores}" * (side_by_side < cores and not self._first.islands)
            if islands and (plan.is_built_in or (pool.backend == "ray" and not where.workers)):
                remedy = f"{islands} would use more"
            else:
                remedy = "--workers all would use more" + f", with {islands} for a quick fitness" * bool(islands)
            tell(f"This run can use {usable} of {cores} cores. {remedy}.")

    def _search(self) -> Generator[None, None, RunState]:
        plan, runner, recorder = self.plan, self.runner, self.recorder
        is_watched, recorded = self.callback is not None, recorder.recorded_evaluations
        for step in coordinate(plan, runner, recorder.state, is_watched=is_watched, recorded=recorded):
            if step:
                with held():
                    recorder.record(*step, runner.take_recoveries())
                    runner.findings.forget_logged(step[1].islands)
                if runner.overtaking:
                    runner.overtaking.forget_joined(step[1].islands)
                self._settled_at = time.monotonic()
            raise_if_signalled()
            if self.callback or (self.progress and not isinstance(self.progress, Display)):
                runner.step_aside()
            if self.progress:
                state, activity = self.state_now()
                self.progress(Progress(plan, state, runner.pool.backend, activity, self._first))
            if self._idle_cores.is_due:
                spent = max(runner.activity().evaluations, recorder.state.evaluations)
                seconds, evaluations = self._idle_cores.seconds, spent - self._first.evaluations
                self._idle_cores.mention("its evaluations", seconds_ahead(plan, seconds, evaluations, spent))
            if step and self._callback_asks_to_stop():
                return replace(recorder.state, stopped_by=recorder.state.stopped_by or "callback")
            yield
        return recorder.state

    def _callback_asks_to_stop(self) -> bool:
        state, backend = self.recorder.state, self.runner.pool.backend
        ends_epoch = state.stopped_by or (state.generation and self.plan.epochs.is_end(state.generation))
        return bool(
            self.callback and ends_epoch and self.callback(Progress(self.plan, state, backend, Activity(), self._first))
        )


class IdleCores:
    """Says once, in long work on one of several cores, which option would use the others."""

    def __init__(self, cores: int) -> None:
        self.cores, self._started, self._cpu = cores, working_clock(), time.process_time()

    @property
    def seconds(self) -> float:
        return working_clock() - self._started

    @property
    def is_due(self) -> bool:
        return self.cores > 1 and self.seconds >= LONG_SECONDS

    def mention(self, work: str, seconds_left: float) -> None:
        uses_several = time.process_time() - self._cpu > 1.5 * (time.monotonic() - self._started)
        if seconds_left >= LONG_SECONDS and not uses_several:
            option = '--workers all (workers="all" in Python)'
            tell(f"This uses 1 of {self.cores} cores. If {work} can run side by side, give {option}.")
        self.cores = 1
