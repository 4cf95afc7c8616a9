"""Progress on standard error: a live bar on a terminal, and a line now and then in a log."""

import contextlib
import datetime
import sys
import time
from typing import Any

from ...base.kernels import compiling_status, seconds_since_compiling
from ...base.text import printable, tell
from .progress import Progress, Watcher

LIVE_SECONDS, FIRST_LOG_SECONDS, LOG_SECONDS = 0.1, 2.0, 10.0
SHOWN_OBJECTIVES = 3
SETTLING_SECONDS = 5.0  # that one kernel may take to compile, without a trace in the cache
SHORTEST_PACE_SECONDS = 1.0


class Display(contextlib.ExitStack):
    """A watcher that shows a run. Leave it as a context manager, to clear its bar."""

    def __init__(self) -> None:
        super().__init__()
        self._is_live = sys.stderr.isatty()
        self._due: float | None = None
        self._bar: Any = None
        self._paced_from: tuple[float, float] | None = None  # a time, and the fraction that was done by then

    def __call__(self, progress: Progress) -> None:
        if self._due is None:
            work = "Sweeping" if progress.kind == "sweep" else "Searching"
            tell(f"{work} with seed {progress.seed}.")
        if self._due is None or time.monotonic() >= self._due:
            self.show(_status(progress), progress.fraction, progress.may_stop_early)

    def show(self, status: str, fraction: float | None, at_most: bool = False) -> None:
        """Show any work's status, if it is time to."""
        if self._due is not None and time.monotonic() < self._due:
            return
        if fraction is not None and (seconds_left := self._seconds_left(fraction)) is not None:
            status += f"; {'at most ' * at_most}{datetime.timedelta(seconds=round(min(seconds_left, 1e9)))} left"
        if self._is_live:
            self._bar = self._bar or self._open_bar()
            self._bar.update(self._bar.task_ids[0], description=_Caption(status), completed=fraction or 0)
            wait = LIVE_SECONDS
        elif self._due is None:
            wait = FIRST_LOG_SECONDS
        else:
            tell(status if fraction is None else f"{fraction:4.0%} {status}")
            wait = LOG_SECONDS
        self._due = time.monotonic() + wait

    def _seconds_left(self, fraction: float) -> float | None:
        """At the pace since the last kernel was compiled. Before that, nobody knows how many will follow."""
        now = time.monotonic()
        if self._paced_from is None or seconds_since_compiling() < now - self._paced_from[0] + SETTLING_SECONDS:
            self._paced_from = now, fraction
        since, before = self._paced_from
        if fraction <= before or now - since < SHORTEST_PACE_SECONDS:
            return None
        return (now - since) * (1 - fraction) / (fraction - before)

    def _open_bar(self) -> Any:
        from rich import progress
        from rich.console import Console

        columns = (
            progress.BarColumn(bar_width=12),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        bar = self.enter_context(progress.Progress(*columns, console=Console(stderr=True), transient=True))
        bar.add_task("", total=1.0)
        return bar


class _Caption(str):
    """The bar redraws itself in a thread, and so can say what holds the run up."""

    def __format__(self, _: str) -> str:
        return compiling_status() or str(self)


def watcher_for(progress: Watcher | bool | None) -> contextlib.AbstractContextManager[Any]:
    """The watcher that the argument `progress` stands for."""
    return Display() if progress is True else contextlib.nullcontext(progress or None)


def _status(progress: Progress) -> str:
    parts = [f"{progress.evaluations:,} evaluations" + (" on Ray" if progress.backend == "ray" else "")]
    if progress.front_size and progress.kind != "sweep":
        shown = list(progress.best_objectives.items())[:SHOWN_OBJECTIVES]
        parts.append(", ".join(f"{name} {_few_digits(value)}" for name, value in shown))
    if progress.workers > 1:
        parts.append(f"{progress.busy} of {progress.workers} workers busy")
    return printable("; ".join(parts))


def _few_digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
