"""The engine driven from outside, by ask and tell."""

import contextlib
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from ..base.storage import Folder
from ..base.validation import checked
from ..problems import Evaluation, Problem, Space
from ..problems.assessment import assess_constraints, complete, complete_wanted
from ..problems.compiled.random import random_state
from ..problems.constraints import Constraints
from ..problems.per_genome import COSTLY_SECONDS
from ..problems.problem import TOLERANCE
from ..problems.returns import Answers
from .api import Location, new_folder, plan_for
from .continuation import Continuation
from .execution import FolderRun, advising, how_to_continue
from .records.recorder import Beginning
from .results.display import watcher_for
from .results.progress import Watcher
from .results.result import Result
from .runners.overtaking import AtHome, Haste
from .runners.placement import Placement
from .runners.pool import Pool, Task
from .runners.runner import Runner
from .settings.plan import ENDLESS
from .settings.schema import MAX_ISLANDS, Batch

OMITTED: Any = ...
OVERDUE = 4  # times as many results as are outstanding, after which no round waits for one that was asked for before
SMALL_SPACE = 1000  # genomes
MOST_REMEMBERED = 10_000  # of those that were told, which are then no spare ones

_by_folder: "weakref.WeakValueDictionary[str, Optimizer]" = weakref.WeakValueDictionary()


class Row(NamedTuple):
    """A genome of an open round."""

    home: AtHome
    row: int


class Optimizer:
    """A search whose genomes you evaluate yourself. It gives the answer that `evolve` gives on the same function.

        optimizer = Optimizer(Reals([-5, -5], [5, 5]), seed=1, evaluations=300)
        while not optimizer.done:
            optimizer.tell(fitness(optimizer.ask()))
        print(optimizer.result().best)

    With `ask(n)` and `tell(genomes, values)`, results may be outstanding and may come in any order.
    It takes the keywords of `Problem` and of `evolve`, except those that say where the fitness runs. With `batch`,
    `ask()` returns the rounds of all islands together. If `out` holds a run already, it is continued.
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
        noisy: bool | None = None,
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
        self._stack, self._user = contextlib.ExitStack(), _User()
        self._last_asked: list[Row] = []
        self._asked_at: dict[Row, tuple[float, int]] = {}  # of the outstanding genomes: the time, and `_told`
        self._told = 0
        self._measured: set[bytes] = set()
        weakref.finalize(self, self._stack.close)  # at the program's end too, while its modules are still there
        self._is_open = False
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
            self._runner = runner = Runner(plan, self._user, Placement("local"))
            self._run = FolderRun(runner, folder, beginning, callback, self._stack.enter_context(watcher_for(progress)))
            self._steps = self._run.steps()
            self._stack.callback(self._steps.close)
            self._is_open = True
            self._go_on()

    @property
    def done(self) -> bool:
        """Whether the search has met a limit."""
        return self._result is not None

    def ask(self, n: int | None = None) -> Any:
        """The genomes to evaluate next, as a batch fitness would get them.

        Without `n` they are the search's next round, and the same until it is told. With `n` they are so many that
        are not outstanding yet: fewer, or none, only near the end of the budget, or in a small space.
        """
        if not self._is_open:
            raise SkerryError("The optimizer is done or closed, so there is nothing to ask for. Call result().")
        if n is None:
            rows = self._next_round()
        else:
            count = checked(Batch, n, "n")
            self._keep_ready(len(self._asked_at) + count)
            with self._closed_on_error():
                while len(rows := [one for one in self._open_rows() if one not in self._asked_at][:count]) < count:
                    if not self._make_more(count - len(rows)):
                        break
        self._last_asked, self._asked_at = rows, dict.fromkeys(rows, (time.perf_counter(), self._told)) | self._asked_at
        return self.problem.space.argument(self.problem.space.decode(self._genomes(rows)))

    def tell(self, genomes: Any = OMITTED, values: Any = OMITTED) -> None:
        """Give what a batch fitness would return for some genomes. NaN or None marks a failure.

        `tell(values)` is for those of the last `ask`, in their order. `tell(genomes, values)` is for any that are
        outstanding, or for others, which count toward the budget too. One genome and its value need no list.

        Raises:
            SkerryError: If the values do not fit the genomes. Nothing is then changed.
        """
        rows = None
        if genomes is OMITTED or values is OMITTED:
            if not self._last_asked:
                raise SkerryError("tell takes the values of the genomes that ask returned. Call ask first.")
            rows, values = self._last_asked, genomes if values is OMITTED else values
            packed = self._genomes(rows)
        elif self._is_open:
            packed, values = self._parsed(genomes, values)
        else:
            raise SkerryError("The optimizer is done or closed. Pass further results to a new one as earlier=.")
        if isinstance(values := _none_as_nan(values), list) and len(values) == len(packed):
            values = Answers(values)
        if len(packed):
            found = complete(self.problem, assess_constraints(self.problem, packed), values)
            found = self._runner.evaluator.caller.settled(self.problem, packed, found)
            rows = rows or self._rows_for(packed)
            with self._closed_on_error():
                self._answer(rows, found)
                self._go_on()

    def result(self) -> Result:
        """The result or, before the optimizer is done, the best of all that it has been told so far."""
        return self._result or self._run.snapshot()

    def close(self) -> None:
        """Commit what has been told, and release the folder. It happens by itself when the optimizer is done."""
        self._last_asked, self._is_open = [], False
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_rows(self) -> list[Row]:
        """All that have no value yet, by generation and island."""
        rounds = sorted(self._runner.at_home, key=lambda one: (one.round.request.generation, one.round.request.island))
        return [Row(one, row) for one in rounds for row in one.round.waiting]

    def _next_round(self) -> list[Row]:
        """Of the earliest generation, since how far other islands have run ahead is up to timing."""
        rows = self._open_rows()
        first, generation = rows[0].home, rows[0].home.round.request.generation
        if self._run.plan.batch_at(generation) > 1:
            return [one for one in rows if one.home.round.request.generation == generation]
        rows = [one for one in rows if one.home is first]
        return rows[: len(rows) - first.round.looks_square(len(rows))]

    def _genomes(self, rows: list[Row]) -> Array:
        none = self.problem.space.sample(random_state(0), 0)
        return np.array([one.home.round.request.genomes[one.row] for one in rows]) if rows else none

    def _keep_ready(self, count: int) -> None:
        """Have later rounds suit so many genomes under way, unless the user has fixed the batch."""
        plan = self._run.plan
        if plan.is_allocated and plan.run.batch is None and count > plan.batch_at(ENDLESS):
            plan.change_batch(self._runner.latest_generation + 1, count)
            self._run.store_run_file()

    def _make_more(self, count: int) -> bool:
        """Let a round go on without what is outstanding, or else add to one. Returns whether either could be done."""
        runner, plan = self._runner, self._run.plan
        rounds = [one for one in runner.at_home if one.job]
        for one in rounds:
            asked = [self._asked_at.get(Row(one, row)) for row in one.round.waiting]
            passed = min((self._told - at[1] if at else -1 for at in asked), default=-1)
            is_overdue = passed > OVERDUE * (len(self._asked_at) + count)
            if passed >= 0 and runner.go_on(one, Haste.ANYWAY if is_overdue else Haste.IF_ABLE):
                self._go_on()
                return self._is_open
        if self.problem.space.size_up_to(SMALL_SPACE) <= SMALL_SPACE and not self.problem.noisy:
            return False  # the search itself would soon ask for any spare genome
        known = {genome.tobytes() for genome in self._genomes(self._open_rows())} | self._measured
        for one in rounds[::-1] if plan.is_allocated or not plan.budget else ():
            assert one.arrival
            leeway = one.round.request.leeway
            assert leeway
            if (room := int(min(leeway.room - len(one.arrival.added), count))) > 0 and not leeway.is_last:
                known |= {genome.tobytes() for genome in one.round.request.genomes} | set(one.arrival.added)
                if len(spare := leeway.spare_genomes(room, known)):
                    self._add(one, spare)
                    self._go_on()
                    return True
        return False

    def _parsed(self, genomes: Any, values: Any) -> tuple[Array, Any]:
        """Packed genomes, and the values as a batch fitness returns them."""
        if isinstance(genomes, Mapping) and all(isinstance(column, np.ndarray | list) for column in genomes.values()):
            if len({len(column) for column in genomes.values()}) > 1:
                raise SkerryError("The variables of the genomes must all have as many values.")
            columns = [column.tolist() if isinstance(column, np.ndarray) else column for column in genomes.values()]
            genomes = [dict(zip(genomes, row, strict=True)) for row in zip(*columns, strict=True)]
        if not hasattr(genomes, "__len__"):
            raise SkerryError(f"tell takes the genomes first and then their values, not {genomes!r:.60}.")
        if not len(genomes):
            return self._genomes([]), values
        is_one = isinstance(genomes, Mapping) or (not hasattr(genomes, "columns") and np.isscalar(next(iter(genomes))))
        return (self.problem.parse([genomes]), [values]) if is_one else (self.problem.parse(genomes), values)

    def _rows_for(self, genomes: Array) -> list[Row]:
        """Each genome's place among the open ones, outstanding ones first. Those without one are added to a round."""
        places, decode = defaultdict(list), self.problem.space.decode  # several codes may stand for one value
        candidates = sorted(self._open_rows(), key=lambda one: one not in self._asked_at)
        for one, genome in zip(candidates, decode(self._genomes(candidates)), strict=True):
            places[genome.tobytes()].append(one)
        rows = [own.pop(0) if (own := places[genome.tobytes()]) else None for genome in decode(genomes)]
        if others := [place for place, one in enumerate(rows) if one is None]:
            hosts = [one for one in self._runner.at_home if one.job]
            if not hosts:
                raise SkerryError("The search is over, and only measures its best again. Tell just what was asked for.")
            added = iter(self._add(min(hosts, key=lambda one: one.round.request.generation), genomes[others]))
        return [one or Row(next(added), 0) for one in rows]

    def _add(self, host: AtHome, genomes: Array) -> list[AtHome]:
        assert self._runner.overtaking
        return self._runner.overtaking.add(host, genomes, self._runner.open_alone)

    def _answer(self, rows: list[Row], found: Evaluation) -> None:
        now, places = time.perf_counter(), defaultdict(list)
        # However quick the answer, it cannot be had again without the user, so it counts as costly.
        waits = np.array([now - self._asked_at.pop(one, (now, 0))[0] for one in rows])
        found.seconds, self._last_asked = np.maximum(waits / len(rows), COSTLY_SECONDS), []
        self._told += len(rows)
        if len(self._measured) < MOST_REMEMBERED:
            self._measured.update(genome.tobytes() for genome in self._genomes(rows))
        for place, one in enumerate(rows):
            places[one.home].append(place)
        for home, own in places.items():
            if home.round.is_complete:  # a genome of the user's own that was known already
                continue
            told = [rows[place].row for place in own]
            home.round.waiting = deque(sorted(set(home.round.waiting) - set(told)))
            self._runner.take_piece(home, home.round.piece(told), found.take(own))

    def _go_on(self) -> None:
        """Run the engine until it can do nothing without a value from the user."""
        while True:
            self._user.is_awaited = False
            try:
                with advising(lambda: how_to_continue(self._run.plan, self._run.folder, None)):
                    while not self._user.is_awaited:
                        next(self._steps)
            except StopIteration as end:
                self._result = end.value
                self.close()
                return
            rows = (
                [one for one in self._open_rows() if one not in self._asked_at] if self.problem.skip_infeasible else []
            )
            known = assess_constraints(self.problem, self._genomes(rows)) if rows else None
            if known is None or not (skipped := np.flatnonzero(known.violation != 0)).size:
                return
            self._answer([rows[place] for place in skipped], complete_wanted(self.problem, known.take(skipped), None))

    @contextlib.contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _none_as_nan(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    if type(values) in (list, tuple):
        return type(values)(map(_none_as_nan, values))
    return np.nan if values is None else values


class _ToldProblem(Problem):
    """A problem whose values come from outside."""

    def evaluate(self, genomes: Any) -> Any:
        raise SkerryError("This problem belongs to an Optimizer, and its values are given with tell.")


class _User(Pool):
    """In the place of a pool: it notes when the engine has to wait for the user."""

    backend, is_by_hand, shares_objects = "local", True, True
    is_awaited = False

    def __init__(self) -> None:
        super().__init__(MAX_ISLANDS)

    def collect(self, seconds: float) -> None:
        self.is_awaited = bool(seconds)

    def close(self) -> None:
        """It has started nothing."""

    def _send(self, task: Task) -> bool:
        return False

    def _listen(self, seconds: float) -> None:
        """Only `tell` brings news."""
