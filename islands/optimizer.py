"""The engine driven from outside, by ask and tell."""

import contextlib
import time
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from ..base.storage import Folder
from ..problems import Evaluation, Problem, Space
from ..problems.assessment import assess_constraints, complete_wanted, wanted_rows
from ..problems.constraints import Constraints
from ..problems.per_genome import COSTLY_SECONDS
from ..problems.problem import TOLERANCE
from .api import Location, new_folder, plan_for
from .continuation import Continuation
from .execution import FolderRun, advising, how_to_continue
from .records.recorder import Beginning
from .results.display import watcher_for
from .results.progress import Watcher
from .results.result import Result
from .runners.placement import Placement
from .runners.pool import Pool, Task
from .runners.runner import Runner
from .settings.schema import MAX_ISLANDS

_by_folder: "weakref.WeakValueDictionary[str, Optimizer]" = weakref.WeakValueDictionary()


class Optimizer:
    """A search whose genomes you evaluate yourself. It gives the answer that `evolve` gives on the same function.

        optimizer = Optimizer(Reals([-5, -5], [5, 5]), seed=1, evaluations=300)
        while not optimizer.done:
            optimizer.tell(fitness(optimizer.ask()))
        print(optimizer.result().best)

    It takes the keywords of `Problem` and of `evolve`, except those that say where the fitness runs. With `batch`,
    `ask` returns the rounds of all islands together. If `out` holds a run already, it is continued.
    """

    def __init__(
        self,
        space: Space,
        *,
        objectives: Sequence[str] = ("loss",),
        maximize: bool | Sequence[str] = False,
        constraints: Constraints = None,
        equalities: Constraints = None,
        tolerance: float = TOLERANCE,
        skip_infeasible: bool = False,
        noisy: bool = False,
        residuals: bool = False,
        name: str = "optimizer",
        seed: int | None = None,
        evaluations: int | None = None,
        batch: int | None = None,
        run_file: Location | None = None,
        out: Location | None = None,
        callback: Watcher | None = None,
        progress: Watcher | bool | None = None,
        **settings: Any,
    ) -> None:
        self.problem = _ToldProblem(
            space, objectives=objectives, maximize=maximize, constraints=constraints, equalities=equalities,
            tolerance=tolerance, skip_infeasible=skip_infeasible, noisy=noisy, residuals=residuals, name=name,
        )  # fmt: skip
        workers = settings.pop("workers", None)
        if settings.pop("backend", "local") == "ray" or settings.pop("address", None) or settings.pop("executor", None):
            raise SkerryError("An Optimizer runs in this process. To have workers evaluate, use evolve.")
        settings |= {"seed": seed, "evaluations": evaluations, "batch": batch or workers}
        self._stack, self._queue = contextlib.ExitStack(), _Queue()
        self._tasks: list[Task] = []  # whose pieces are asked for next
        self._asked_at: float | None = None
        self._result: Result | None = None
        with self._closed_on_error():
            if out is not None:  # as when a notebook's cell is run again
                if earlier := _by_folder.get(Folder(out).root):
                    earlier.close()
                _by_folder[Folder(out).root] = self
            if out is not None and (folder := Folder(out)).exists("run.toml"):
                self._stack.enter_context(folder.claimed())
                stored = Continuation(folder, self.problem, settings)
                self._result = stored.finished
                if self._result:
                    self.close()
                    return
                plan, beginning = stored.plan, stored.begin()
            else:
                plan, beginning = plan_for(self.problem, run_file, settings), Beginning()
                folder = self._stack.enter_context(new_folder(plan, out))
            runner = Runner(plan, self._queue, Placement("local"))
            self._run = FolderRun(runner, folder, beginning, callback, self._stack.enter_context(watcher_for(progress)))
            self._steps = self._run.steps()
            self._stack.callback(self._steps.close)
            self._go_on()

    @property
    def done(self) -> bool:
        """Whether the search has met a limit."""
        return self._result is not None

    def ask(self) -> Any:
        """The genomes to evaluate next, as a batch fitness would get them. Until `tell`, it returns the same."""
        if not self._tasks:
            raise SkerryError("The optimizer is done or closed, so there is nothing to ask for. Call result().")
        self._asked_at = self._asked_at or time.perf_counter()
        space = self.problem.space
        return space.argument(space.decode(self._genomes[wanted_rows(self.problem, self._known)]))

    def tell(self, values: Any) -> None:
        """Give what a batch fitness would return for the genomes of `ask`, in their order. NaN marks a failure.

        Raises:
            SkerryError: If the values do not fit the genomes. Nothing is then changed.
        """
        if self._asked_at is None:
            raise SkerryError("tell takes the values of the genomes that ask returned. Call ask first.")
        self._answer(values, time.perf_counter() - self._asked_at)
        with self._closed_on_error():
            self._go_on()

    def result(self) -> Result:
        """The result or, before the optimizer is done, the best of all that it has been told so far."""
        return self._result or self._run.snapshot()

    def close(self) -> None:
        """Commit what has been told, and release the folder. It happens by itself when the optimizer is done."""
        self._tasks, self._asked_at = [], None
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, values: Any, seconds: float) -> None:
        found = complete_wanted(self.problem, self._known, values)
        found = self._run.runner.evaluator.caller.settled(self.problem, self._genomes, found)
        # However quick the answer, it cannot be had again without the user, so it counts as costly.
        found.seconds, start = max(seconds / len(found), COSTLY_SECONDS), 0
        for task in self._tasks:
            self._queue.answer(task, found.take(np.arange(start, start + len(task.content))))
            start += len(task.content)
        self._tasks, self._asked_at = [], None

    def _go_on(self) -> None:
        """Run the engine until it can do nothing without a value from the user."""
        while not self._tasks:
            self._queue.is_awaited = False
            try:
                with advising(lambda: how_to_continue(self._run.plan, self._run.folder, None)):
                    while not self._queue.is_awaited:
                        next(self._steps)
            except StopIteration as end:
                self._result = end.value
                self.close()
                return
            self._tasks = self._queue.next_in_order()[: None if self._run.plan.island_batch > 1 else 1]
            self._genomes: Array = np.concatenate([task.content.genomes for task in self._tasks])
            self._known: Evaluation = assess_constraints(self.problem, self._genomes)
            if not len(wanted_rows(self.problem, self._known)):
                self._answer(None, 0.0)

    @contextlib.contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


class _ToldProblem(Problem):
    """A problem whose values come from outside."""

    def evaluate(self, genomes: Any) -> Any:
        raise SkerryError("This problem belongs to an Optimizer, and its values are given with tell.")


class _Queue(Pool):
    """The user, in the role of a pool that takes whole rounds."""

    backend, takes_whole_rounds, shares_objects = "local", True, True

    def __init__(self) -> None:
        super().__init__(MAX_ISLANDS)
        self.is_awaited = False
        self._open: list[Task] = []

    def next_in_order(self) -> list[Task]:
        """The rounds of the earliest generation, by island. How far other islands have run ahead is up to timing."""
        earliest = min(task.content.generation for task in self._open)
        tasks = [task for task in self._open if task.content.generation == earliest]
        return sorted(tasks, key=lambda task: task.content.island)

    def answer(self, task: Task, evaluation: Evaluation) -> None:
        self._open.remove(task)
        self._answered(task, evaluation)

    def collect(self, seconds: float) -> tuple[Task, Any] | None:
        self.is_awaited = bool(seconds and not self._finished)
        return super().collect(0.0)

    def close(self) -> None:
        self._open = []

    def _send(self, task: Task) -> bool:
        self._open.append(task)
        return True

    def _listen(self, seconds: float) -> None:
        """Only `tell` brings news."""
