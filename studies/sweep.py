"""Evaluating a model over a design: a run whose strategy is `design`."""

import base64
import bisect
import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError, unknown
from ..base.validation import Count, checked
from ..islands import Progress, Result
from ..islands.engine import (
    FEWEST_POINTS,
    Location,
    Placement,
    Workers,
    make_plan,
    override,
    points_in,
    start,
    table_for,
)
from ..operators.strategies.design import grid_points
from ..problems import Choice, Problem
from ..problems.spaces.unit_cube import from_unit

DESIGNS = ("effects", "grid", "latin", "sobol")
RUN_KEYS = ("problem", "fitness", "batch", "seed")
POINTS, LEVELS, NOISY_REPEATS = 1024, 5, 2  # by default
MOST_EVALUATIONS, MOST_LEVELS, MOST_HELD_GENES = 10**9, 10_000, 20_000_000


def sweep(
    problem: Problem | Location,
    *,
    design: Any = "effects",
    evaluations: int | None = None,
    levels: int | Mapping[str, int] | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    out: Location | None = None,
    workers: Workers = None,
    backend: str = "auto",
    address: str | None = None,
    executor: Executor | None = None,
    setup: Callable[[], Any] | None = None,
    progress: Callable[[Progress], Any] | bool | None = None,
    **settings: Any,
) -> Result:
    """Evaluate a model over a design. The result has the tables `evaluations` and `effects`.

    Args:
        problem: As for `evolve`, on `Variables`, `Reals` or `Integers`. All that its function returns is an output.
        design: `"effects"`, `"grid"`, `"latin"`, `"sobol"`, or a table of points: a file, a frame or a dict.
        evaluations: In all, repeats included. By default there are 1,024 points, and for `effects` so many groups.
        levels: How many values a grid gives each number, for all or by name. By default 5, or what the budget allows.
        repeats: The evaluations of each point. By default 1, or 2 for a problem with `noisy=True`.
        seed, out, workers, backend, address, executor, setup, progress: As for `evolve`.
        **settings: The `problem`, `fitness` and `batch` of a run file, such as `fitness={"on_error": "rank_last"}`.
    """
    where = Placement(backend, address, workers, executor, setup)
    budget: int | None = checked(Count | None, evaluations, "evaluations")
    for key in settings:
        if key.partition(".")[0] not in RUN_KEYS:
            raise unknown("setting of a sweep:", key, RUN_KEYS)
    table = table_for(problem, None, settings | {"seed": seed, "islands": 1}, where)
    table = {key: table[key] for key in RUN_KEYS if key in table}  # the rest of a run file describes a search
    table = override(table, {"preset": "sweep", "evaluations": 1, "fitness.record": True})
    plan = make_plan(table, problem if isinstance(problem, Problem) else None)
    model: Any = plan.problem.model  # type: ignore[attr-defined]
    repeats = checked(Count, (NOISY_REPEATS if model.noisy else 1) if repeats is None else repeats, "repeats")
    strategy, needed = _strategy(model, design, levels, repeats, budget)
    if strategy["kind"] in ("grid", "table"):
        if needed > (budget or MOST_EVALUATIONS):
            limit = f"{budget:,} are allowed" if budget else f"the limit is {MOST_EVALUATIONS:,}"
            raise SkerryError(f"This {strategy['kind']} needs {needed:,} evaluations, and {limit}. Make it smaller.")
        budget = needed
    strategy |= {"name": "design", "repeats": repeats}
    plan = make_plan(plan.resolved | {"strategy": strategy, "evaluations": budget or needed}, plan.problem)
    return start(plan, out, where, None, progress)


def _strategy(model: Any, design: Any, levels: Any, repeats: int, budget: int | None) -> tuple[dict[str, Any], int]:
    """The design's settings, and the evaluations that it takes by default."""
    is_named = isinstance(design, str) and design.isalpha()  # a file's name has a dot or a slash
    width, kind = model.space.length, design.lower() if is_named else "table"
    if levels is not None and kind != "grid":
        raise SkerryError('levels belongs to design="grid" (--design grid).')
    if kind == "grid":
        genes = _levels(model.space, levels, budget and budget // repeats)
        count = math.prod(map(len, genes))
        if not len(model.space.rules) or count * width > MOST_HELD_GENES:
            return {"kind": kind, "levels": genes}, count * repeats
        # Where a variable does not exist, its levels are all the same point.
        return _listed(np.unique(grid_points(model.space, genes, 0, count), axis=0), repeats, kind=kind, levels=genes)
    if kind == "effects":
        if budget and budget < (fewest := FEWEST_POINTS * (width + 2) * repeats):
            raise SkerryError(
                f"The effects of {width} variables need at least {fewest:,} evaluations. Try the design latin."
            )
        return {"kind": kind}, POINTS * (width + 2) * repeats
    if kind == "sobol":
        return {"kind": kind}, POINTS * repeats
    if kind == "latin":
        size = min(max(budget // repeats, 1) if budget else POINTS, MOST_HELD_GENES // width)
        return {"kind": kind, "size": size}, size * repeats
    if is_named:
        raise unknown("design", design, DESIGNS)
    return _listed(points_in(design, model, MOST_HELD_GENES), repeats, kind=kind)


def _listed(genomes: Array, repeats: int, **settings: Any) -> tuple[dict[str, Any], int]:
    return settings | {"rows": base64.b64encode(genomes.astype("<f8").tobytes()).decode()}, len(genomes) * repeats


def _levels(space: Any, levels: Any, points: int | None) -> list[list[float]]:
    """Each variable's genes in a grid: all of a choice, and evenly spaced numbers with both bounds among them."""
    names = space.names
    is_choice = [isinstance(getattr(space, "variables", {}).get(name), Choice) for name in names]
    asked = checked(Count | dict[str, Count] | None, levels, "levels")
    asked = asked if isinstance(asked, dict) else dict.fromkeys(names, asked) if asked else {}
    for name in asked.keys() - set(names):
        raise unknown("variable in levels:", name, names)

    def genes(at: int, usual: int) -> list[float]:
        if is_choice[at]:
            return list(range(int(space.upper[at]) + 1))
        return list(_spaced(space, at, asked.get(names[at], usual)).tolist())

    def size(usual: int) -> int:
        return math.prod(len(genes(at, usual)) for at in range(len(names)))

    # The most levels for which the grid has no more than so many points, and at least two.
    usual = 2 + bisect.bisect(range(3, min(points, MOST_LEVELS) + 1), points, key=size) if points else LEVELS
    return [genes(at, usual) for at in range(len(names))]


def _spaced(space: Any, at: int, count: int) -> Array:
    if count > MOST_LEVELS:
        raise SkerryError(f"A grid takes at most {MOST_LEVELS:,} levels of a variable, not {count:,}.")
    units = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    genes = from_unit(units[:, None], *(own[at : at + 1] for own in (space.lower, space.upper, space.kinds)))[:, 0]
    rounded = [float(f"{gene:.14g}") for gene in genes]  # 0.3, and not 0.30000000000000004
    return np.unique(np.clip(rounded, space.lower[at], space.upper[at]))
