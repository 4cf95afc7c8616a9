"""Starting and resuming runs from Python."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from ..base.errors import SkerryError
from ..base.exits import never_silent_exit
from ..base.interrupts import interruptible
from ..base.storage import Folder
from ..base.storage.migration import migrate
from ..base.text import tell
from ..base.user_code import is_reference
from ..problems import Problem
from .continuation import Continuation, stored_settings
from .execution import FolderRun, advising, how_to_continue
from .island.kept_folders import KeptFolders
from .records.arrivals import copy_arrivals
from .records.checkpoint import whole_checkpoints
from .records.recorder import Beginning
from .records.resume_check import refuse_changes
from .results.display import watcher_for
from .results.progress import Watcher
from .results.result import Result, require_run
from .runners.placement import Placement, Workers
from .runners.runner import running, to_the_end
from .settings.overlay import overlay, override
from .settings.plan import Plan, fitness_policy, make_plan
from .settings.run_file import read_run_file

Location = str | os.PathLike[str]


def evolve(
    problem: Problem | Location,
    *,
    seed: int | None = None,
    evaluations: int | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    islands: int | None = None,
    population: int | None = None,
    strategy: Any = None,
    preset: str | None = None,
    workers: Workers = None,
    batch: int | None = None,
    stragglers: str | None = None,
    earlier: Any = None,
    run_file: Location | None = None,
    out: Location | None = None,
    backend: str = "auto",
    address: str | None = None,
    executor: Executor | None = None,
    setup: Callable[[], Any] | None = None,
    callback: Watcher | None = None,
    progress: Watcher | bool | None = None,
    **settings: Any,
) -> Result:
    """Search a problem.

    Args:
        problem: A `Problem`, a built-in's name, `"FILE.py:NAME"` or a run file.
        seed: With the settings, it decides the result. One is drawn if it is not given.
        evaluations, generations, seconds, target: The run stops at the first of these limits that it meets.
            Without a budget, the default search stops once it has converged.
        islands, population: How many islands there are, and the individuals on each.
        strategy: A name such as `"cma_es"`, a table with its settings, or a `Strategy` of your own.
        preset: A named bundle of settings, such as `"sga"`.
        workers: In how many other processes the fitness may run at once, or `"all"` for one on each core. Without
            it, your code stays in this process. With the same `batch` it never changes the result.
        batch: How many genomes the islands keep ready for evaluation. By default it is `workers`, unless you give
            at least as many `islands`.
        stragglers: `"wait"`, or `"overtake"` for rounds that go on without their slowest calls. The seed alone then
            no longer decides the result, but the run's folder repeats it.
        earlier: Evaluations already made, which cost nothing: a result, a run's folder or a table.
        run_file: A run file, over which the other settings are laid.
        out: A new folder in which to keep the run.
        backend, address: `"auto"`, `"local"` or `"ray"`, and a Ray cluster to join.
        executor: A `concurrent.futures.Executor`, such as Dask's, whose workers take the place of Skerry's.
        setup: Is called once in each worker, before its first evaluation.
        callback: Called with a `Progress` after each epoch. It stops the run by returning True.
        progress: True shows progress on standard error. A function is called with a `Progress` now and then.
        **settings: Any other key of a run file, such as `migration={...}`. Keys may be dotted.

    Raises:
        SkerryError: For a mistake in the problem or the settings, before any work where possible.
        FitnessError: If the fitness raises and `fitness.on_error` is `"stop"`.
    """
    settings |= {"seed": seed, "evaluations": evaluations, "generations": generations, "seconds": seconds}
    settings |= {"target": target, "islands": islands, "population": population, "strategy": strategy}
    settings |= {"preset": preset, "batch": batch, "stragglers": stragglers, "earlier": earlier}
    where = Placement(backend, address, workers, executor, setup)
    return start(plan_for(problem, run_file, settings, where), out, where, callback, progress)


def resume(
    run: Location,
    problem: Problem | None = None,
    *,
    evaluations: int | None = None,
    generations: int | None = None,
    accept_code: bool = False,
    workers: Workers = None,
    backend: str = "auto",
    address: str | None = None,
    executor: Executor | None = None,
    setup: Callable[[], Any] | None = None,
    callback: Watcher | None = None,
    progress: Watcher | bool | None = None,
    **settings: Any,
) -> Result:
    """Continue an interrupted run, or extend one to a new total of `generations` or `evaluations`.

    A problem or operators that were Python objects must be passed again, and be unchanged. With `accept_code`,
    edited code is taken, as after mending a bug that had stopped the run, and the fitness is not asked again.
    More `workers` than before enlarge the batch from here on, unless you give or gave a `batch`.
    The other arguments are those of `evolve`.
    """
    where, folder = Placement(backend, address, workers, executor, setup), Folder(run)
    require_run(folder)
    with folder.claimed():
        settings |= {"evaluations": evaluations, "generations": generations}
        stored = Continuation(folder, problem, settings, accept_code, where)
        if stored.finished and not stored.plan.problem.calls_user_code:
            return stored.finished
        return _carry_out(stored.plan, folder, stored, where, callback, progress)


def continue_as_asked(run: Location, problem: Location, settings: Mapping[str, Any], **how: Any) -> Result:
    """Resume the run that `evolve` began with these arguments. Arguments that ask for another run are refused."""
    folder = Folder(run)
    migrate(folder)
    checkpoints = list(whole_checkpoints(folder))
    stored = stored_settings(folder, checkpoints)
    kept = {"batch": stored.get("batch")} | ({"seed": stored.get("seed")} if settings.get("seed") is None else {})
    asked = plan_for(problem, None, {**settings, **kept})
    limits = {key: asked.resolved[key] for key in ("generations", "evaluations")}
    if checkpoints and not checkpoints[0].origin.began_migrated:  # else the same words may now mean other defaults
        refuse_changes(asked, checkpoints[0].origin)
    is_extended = any(limit is not None and limit != stored.get(key) for key, limit in limits.items())
    return resume(run, **how, batch=settings.get("batch"), **(limits if is_extended else {}))


def start(
    plan: Plan, out: Location | None, where: Placement, callback: Watcher | None, progress: Watcher | bool | None
) -> Result:
    """Run a plan in a new folder, or in a temporary one."""
    with new_folder(plan, out) as folder:
        return _carry_out(plan, folder, None, where, callback, progress)


def _carry_out(
    plan: Plan,
    folder: Folder,
    stored: Continuation | None,
    where: Placement,
    callback: Watcher | None,
    progress: Watcher | bool | None,
) -> Result:
    run: FolderRun | None = None
    plan = replace(plan, kept=KeptFolders.of(plan.problem, plan.weights, folder))

    def interruption() -> str:
        state = run.recorder.state if run else None
        reached = f"after generation {state.generation}" if state and state.islands else "at the start"
        return f"Interrupted {reached}. {advice()}"

    def advice() -> str:
        return how_to_continue(plan, folder, where.workers)

    with (
        watcher_for(progress) as watcher,
        interruptible(interruption),
        never_silent_exit(),
        advising(advice),
        running(plan, where) as runner,
    ):
        if stored:
            stored.check_fitness(runner)
            if stored.finished:
                return stored.finished
        run = FolderRun(runner, folder, stored.begin() if stored else Beginning(), callback, watcher)
        with contextlib.closing(run.steps()) as steps:
            return to_the_end(steps)


@contextlib.contextmanager
def new_folder(plan: Plan, out: Location | None) -> Iterator[Folder]:
    """A folder that holds nothing but the plan's run file, claimed for as long as this lasts."""
    folder = Folder(out)
    if folder.durable:
        folder.require_empty()
    with folder.claimed():
        if folder.durable:
            folder.require_empty()
        if plan.earlier:
            folder.write_table(plan.resolved["earlier"], plan.earlier.table(plan.problem))
        if plan.run.arrivals and not copy_arrivals(Folder(plan.run.arrivals), folder):
            tell(f"{plan.run.arrivals} holds no record of late calls, so this run may differ from the one it repeats.")
        folder.write_when_needed("run.toml", lambda: plan.store_in(folder))
        yield folder


def plan_for(
    problem: Problem | Location, run_file: Location | None, settings: Mapping[str, Any], where: Placement | None = None
) -> Plan:
    """The plan for `evolve`'s arguments."""
    return make_plan(table_for(problem, run_file, settings, where), problem if isinstance(problem, Problem) else None)


def table_for(
    problem: Problem | Location, run_file: Location | None, settings: Mapping[str, Any], where: Placement | None
) -> dict[str, Any]:
    """The run table for `evolve`'s arguments. Settings that are None are left out."""
    table = read_run_file(Path(run_file)) if run_file else {}
    settings = {key: value for key, value in settings.items() if value is not None}
    if isinstance(problem, Problem):
        if options := [key for key in settings if key.startswith("problem.")]:
            raise SkerryError(f"{options[0]} cannot change a Problem that is already made. Make it that way.")
    elif not isinstance(problem, str | os.PathLike):
        raise SkerryError(f"evolve needs a Problem, such as Problem(Bits(64), fitness), not {problem!r:.60}.")
    elif (name := os.fspath(problem)).lower().endswith(".toml") and not is_reference(name):
        table = overlay(table, read_run_file(Path(name)))
    else:
        table = overlay(table, {"problem": {"name": name}})
    table = override(table, settings)
    if where and where.workers and not table.keys() & {"batch", "format"}:  # a stored run file has settled its batch
        workers, islands = where.worker_count(fitness_policy(table)) or 1, table.get("islands", 1)
        if not (isinstance(islands, Integral) and workers <= int(islands)):
            table |= {"batch": workers, "later_batches": []}
    return table
