"""Driving a run to its end in a folder, which is kept true whatever happens."""

import contextlib
import functools
import shlex
from collections.abc import Callable, Generator, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.errors import WorkersLost
from ..base.interrupts import held
from ..base.storage import Folder
from ..base.storage.commits import CommitClock, committed_at_the_end
from ..base.storage.folder import StorageError
from ..base.user_code import IN_PYTHON
from .coordinator.state import RunState
from .island.messages import Evaluated
from .records.arrivals import ArrivalWriter, stored_arrivals
from .records.evaluations import evaluations_table
from .records.recorder import Beginning, FolderRecorder
from .results.progress import Watcher
from .results.result import Result
from .results.writing import make_result, write_final, write_interim
from .run import Run
from .runners.overtaking import Arrival, Overtaking
from .runners.runner import Runner
from .settings.plan import Plan
from .settings.run_file import to_toml
from .settings.schema import ARRIVALS

FIRST_INTERIM_OF_BUILT_IN = 10.0  # seconds; describing its solutions can take longer than a short search does


class FolderRun:
    """A run under way in a folder that has been claimed."""

    def __init__(
        self, runner: Runner, folder: Folder, beginning: Beginning, callback: Watcher | None, progress: Watcher | None
    ) -> None:
        self.plan, self.runner, self.folder = runner.plan, runner, folder
        self.recorder = FolderRecorder(self.plan, folder, beginning)
        if self.recorder.journal is not None:
            runner.evaluator.use_journal(self.recorder.journal)
        stored = list(stored_arrivals(folder)) if self.plan.resolved["arrivals"] else []
        if stored or runner.overtaking or runner.pool.is_by_hand:
            self._arrivals = ArrivalWriter(folder) if folder.durable else None
            runner.overtaking = Overtaking(stored, self._store_arrival, self.plan.run.stragglers == "overtake")
        self.run = Run(runner, self.recorder, callback, progress)
        self._is_over = False
        self._shown_evaluations, self._shown_standing = beginning.shown_evaluations, beginning.shown_standing
        self._interim_clock = CommitClock(None if self.plan.problem.calls_user_code else FIRST_INTERIM_OF_BUILT_IN)

    def steps(self) -> Generator[None, None, Result]:
        """Yields as `Run.steps` does, and returns the result once it is stored."""
        steps = self.run.steps()
        with committed_at_the_end(self._commit), contextlib.closing(steps):
            try:
                while True:
                    next(steps)
                    if self._interim_clock.is_due and not self.recorder.state.stopped_by:
                        with held():
                            self._show_best_so_far()
                    yield
            except StopIteration as end:
                state, self._is_over = end.value, True
        self.runner.step_aside()
        self._note_where_it_stopped(state)
        result = self._result(self.folder, state)
        with held():
            write_final(self.plan.with_noise(state.noise), state, result)
        return result

    def result_now(self, folder: Folder) -> Result:
        """The best so far, as a result in that folder. Nothing is written."""
        state, activity = self.run.state_now()
        result = self._result(folder, replace(state, stopped_by=None))
        counted = state.evaluations - sum(len(island.late) for island in state.islands)
        result.evaluations = result.summary["evaluations"] = max(counted, activity.evaluations)
        return result

    def snapshot(self) -> Result:
        """The best so far in a temporary folder, whose table of evaluations has all the costly ones."""
        folder, unlogged = Folder(None), list(self.runner.findings.unlogged)
        if self.recorder.recorded_evaluations:
            logged = self.recorder.state.evaluations
            folder.write_when_needed("evaluations.parquet", functools.partial(self._copy, folder, logged, unlogged))
        return self.result_now(folder)

    def store_run_file(self) -> None:
        """After a change to the plan's `resolved`."""
        self.folder.write_when_needed("run.toml", lambda: self.plan.store_in(self.folder))

    def _store_arrival(self, arrival: Arrival) -> None:
        if self._arrivals:
            with held():
                if not self.plan.resolved["arrivals"]:
                    self.plan.resolved["arrivals"] = ARRIVALS
                    self.store_run_file()
                self._arrivals.write(arrival)

    def _copy(self, folder: Folder, logged: int, unlogged: list[Any]) -> None:
        unlogged.sort(key=lambda found: (found[0].island, found[0].numbers[0]))
        parts = [
            (one.island, Evaluated(np.full(len(one), one.generation), one.genomes, found)) for one, found in unlogged
        ]
        tables = [self.recorder.evaluations().slice(0, logged), evaluations_table(self.plan.problem, parts, 2**62)]
        folder.write_table("evaluations.parquet", pa.concat_tables(tables, promote_options="permissive"))

    def _result(self, folder: Folder, state: RunState) -> Result:
        origin = self.recorder.origin
        stored: dict[str, Any] = {"logs": self.recorder.log_ends, "origin": asdict(origin)} if origin else {}
        stored |= {"noise": state.noise} if state.noise else {}
        if usage := self.run.usage(state):
            stored["usage"] = usage
        result = make_result(self.plan, folder, state, self.runner.pool.backend, stored)
        if origin and len(origin.versions) > 1:
            result.summary["earlier_versions"] = origin.versions[:-1]
        return result

    def _commit(self) -> None:
        """The last commit. A run that has been broken off shows its best so far."""
        self.recorder.commit(self.runner.take_recoveries())
        if not self._is_over:
            self._show_best_so_far()

    def _show_best_so_far(self) -> None:
        state, activity = self.run.state_now()
        is_news = max(state.evaluations, activity.evaluations) > self._shown_evaluations
        if self.folder.durable and len(state.front) and is_news:
            with self._interim_clock.committing():
                self.recorder.commit()
                result = self.result_now(self.folder)
                # The last rounds of a shorter budget are replayed, and its best may not have come up yet.
                if (result.best["constraint_violation"], result.best["weighted_sum"]) <= self._shown_standing:
                    write_interim(self.plan, result)
                    self._shown_evaluations = result.evaluations

    def _note_where_it_stopped(self, state: RunState) -> None:
        """Where the settings did not decide the end, the run file gets limits that repeat the run to there."""
        if state.stopped_by in ("time", "callback"):
            limits = {"generations": state.generation, "seconds": None, "patience": None}
            spent = [island.evaluations for island in state.islands] if state.is_cut_short else None
            self.plan.store_in(self.folder, **limits, island_evaluations=spent)


@contextlib.contextmanager
def advising(advice: Callable[[], str]) -> Iterator[None]:
    """Within this, an error that may pass says how to go on."""
    try:
        yield
    except (StorageError, WorkersLost) as error:
        raise type(error)(f"{error}\nOnce that is put right: {advice()}") from None


def how_to_continue(plan: Plan, folder: Folder, workers: int | str | None) -> str:
    if not folder.durable:
        return "Pass out=... to keep a run that can be resumed."
    if IN_PYTHON in to_toml(plan.resolved):
        return f"To continue: skerry.resume({str(folder)!r}, problem{f', workers={workers!r}' if workers else ''})"
    return f"To continue: skerry resume {shlex.quote(str(folder))}{f' --workers {workers}' if workers else ''}"
