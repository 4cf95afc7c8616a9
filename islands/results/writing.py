"""Writing a run's conclusions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ...base.arrays import jsonable
from ...base.errors import NoResult
from ...base.storage import FORMAT, Folder
from ...base.storage.folder import ANY_NAME
from ...base.tables import as_lists
from ...base.versions import versions
from ...operators import Population
from ..coordinator.state import RunState
from ..island.archive import Archive
from ..settings.plan import Plan
from .effects import effects_table
from .publishing import final_front, published, recommended_in, solution_table
from .result import INTERIM, Result
from .solutions import Front


def make_result(plan: Plan, folder: Folder, state: RunState, backend: str, stored: dict[str, Any]) -> Result:
    """The result at a state, which need not have stopped. `stored` is more for `problem.json`."""
    if not len(state.front):
        raise NoResult(_why_there_is_no_result(plan, folder, state))
    problem = plan.problem
    front, about = final_front(plan, state.front, state.best), stored | {"facts": jsonable(problem.facts())}
    row = recommended_in(problem, front.population)
    best = Front(solution_table(plan, front.take(slice(row, row + 1))), problem.objectives, about["facts"])[0]
    result = Result(folder, _summary(plan, state, backend), lambda: solution_table(plan, front), about, best)
    about["attachment"] = jsonable(problem.attachment(result.best["genome"]))
    result.summary |= {"front_size": len(front), "best": jsonable(result.best)}
    result.summary |= {"folder": str(folder) if folder.durable else None, "versions": versions()}
    return result


def write_interim(plan: Plan, result: Result) -> None:
    """Make a result the one that its folder shows, in one step."""
    for name, content in plan.problem.files().items():
        if not result.folder.exists(name):
            result.folder.write(name, content)
    _write_effects(plan, result)
    result.folder.write_table(INTERIM, result.as_one_table())


def write_final(plan: Plan, state: RunState, result: Result) -> None:
    """Write the files of a finished run. Until they are all in place, an interim file shows the same result."""
    folder = result.folder
    if folder.durable and folder.exists("summary.json"):
        write_interim(plan, result)
    writers: dict[str, Callable[[str], None]] = {
        "front.parquet": lambda name: folder.write_table(name, result.front.table),
        "best.parquet": lambda name: folder.write_table(name, _best_table(plan, state)),
        "populations.parquet": lambda name: folder.write_table(name, _populations_table(plan, state)),
        "problem.json": lambda name: folder.write_json(name, result.about),
    }
    for name, write in writers.items():
        folder.write_when_needed(name, functools.partial(write, name))
    _write_effects(plan, result)
    folder.write_when_needed(ANY_NAME, functools.partial(_write_files, plan, folder))
    folder.write_when_needed("summary.json", functools.partial(folder.write_json, "summary.json", dict(result.summary)))
    if folder.durable:
        folder.remove(INTERIM)


def _write_effects(plan: Plan, result: Result) -> None:
    if plan.problem.kind == "sweep":
        result.folder.write_table("effects.parquet", effects_table(plan, result.folder, result.evaluations))


def _write_files(plan: Plan, folder: Folder) -> None:
    for name, content in plan.problem.files().items():
        folder.write(name, content)


def generations_done(state: RunState) -> int:
    """A run that met its budget or target in mid-epoch ends with the last round, not with the epoch."""
    return state.generation if state.stopped_by == "generations" else state.last_round


def _summary(plan: Plan, state: RunState, backend: str) -> dict[str, Any]:
    problem = plan.problem
    return {
        "format": FORMAT,
        "problem": problem.name,
        "kind": problem.kind,
        "seed": plan.run.seed,
        "backend": backend,
        "islands": plan.run.islands,
        "generations": generations_done(state),
        "evaluations": state.evaluations,
        "failed_evaluations": state.failed,
        "seconds": state.seconds,
        "stopped_by": state.stopped_by,
        "objectives": list(problem.objectives),
        "maximized": [name for name, sign in zip(problem.objectives, problem.signs, strict=True) if sign < 0],
        "weights": plan.weights.tolist(),
        "strategies": [_strategies_of(plan, island) for island in range(plan.run.islands)],
        "island_evaluations": [island.evaluations for island in state.islands],
    }


def _strategies_of(plan: Plan, island: int) -> str:
    if plan.takes_turns:
        return ", ".join(dict.fromkeys(recipe.name for recipe in plan.recipes))
    return plan.recipe(island, 0).name


def _best_table(plan: Plan, state: RunState) -> pa.Table:
    overall = published(plan, state.best).best(plan.run.best_size)
    per_island = Archive.end_to_end(state.island_bests)
    if plan.lists_optima:
        overall = Archive.end_to_end([overall, per_island, state.optima]).distinct(
            plan.problem.space, plan.run.best_size
        )
    per_island = published(plan, per_island) if len(per_island) else per_island
    table = solution_table(plan, Archive.end_to_end([overall, per_island]))
    return table.add_column(0, "best_of", pa.array(["run"] * len(overall) + ["island"] * len(per_island)))


def _populations_table(plan: Plan, state: RunState) -> pa.Table:
    problem, islands, parts = plan.problem, [], []
    for number, island in enumerate(state.islands):
        if len(own := island.population):
            genomes = plan.in_common(plan.recipe(number, island.generation).view, own.genomes)
            parts.append(Population(genomes, own.objectives, own.violation, own.score))
            islands.append(np.full(len(own), number))
    everyone = Population.join(parts)
    columns = {"island": np.concatenate(islands)}
    columns |= zip(problem.objectives, (everyone.objectives * problem.signs + 0.0).T, strict=True)
    columns |= {"constraint_violation": everyone.violation, "genome": as_lists(problem.space.decode(everyone.genomes))}
    return pa.table(columns)


def _why_there_is_no_result(plan: Plan, folder: Folder, state: RunState) -> str:
    if not state.evaluations:
        return "No genome was evaluated, so there is no result."
    errors = folder.read_table("failures.parquet")["error"]
    remedy = f"The first error was {errors[0]}." if len(errors) else "Check the fitness."
    if plan.problem.has_residuals and not len(errors):
        remedy = "One residual that is NaN or masked spoils the sum, so leave out any observation that is missing."
    return f"All {state.evaluations} evaluations gave NaN, raised or timed out, so there is no result. {remedy}"
