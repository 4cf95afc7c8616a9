"""From what the islands found to the tables of solutions."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from ...base.arrays import Array, jsonable
from ...base.tables import as_lists, column_of, free_name
from ...operators import Population
from ...problems import Problem
from ...problems.guidance import KeepsStarts
from ..island.archive import OUTSIDE_THE_SEARCH, Archive
from ..settings.plan import Plan
from .solutions import recommended_row


def recommended_in(problem: Problem, front: Population) -> int:
    """The row of `best` in a front."""
    return recommended_row(problem.preference(front.objectives), front.score)


def published(plan: Plan, found: Archive) -> Archive:
    """Solutions in the final form that the problem gives them, scored in that form."""
    final = plan.problem.publish(found.population.genomes)
    if final is None:
        return found
    population = Population.scored(plan.problem, plan.weights, *final, found.population.violation)
    return Archive(population, found.island, found.generation, found.notes)


def published_front(plan: Plan, front: Archive, best: Archive) -> Archive:
    """In its final form a solution may score worse, and one of the runners-up then takes its place."""
    front = front.thinned(plan.run.front_size, plan.thins_by_coverage)
    both = Archive.join([front, best])
    final = published(plan, both)
    return front if final is both else final.front()


def final_front(plan: Plan, front: Archive, best: Archive) -> Archive:
    """The front as it is stored, with the solutions that the problem knows from elsewhere."""
    parts, known = [published_front(plan, front, best)], plan.problem.known_solutions()
    if known is not None and len(known):
        last = np.iinfo(np.int64).max  # so that an equal find of the search stays
        parts.append(Archive.from_outside(_scored(plan, known), last))
    front = Archive.front_of(parts)
    front.generation[front.island == OUTSIDE_THE_SEARCH] = 0
    return _with_kept_starts(plan, front)


def _with_kept_starts(plan: Plan, front: Archive) -> Archive:
    """They come first, and stay even if others dominate them."""
    starts = {one.tobytes(): one for recipe in plan.recipes if recipe.initial is not None for one in recipe.initial}
    kept = plan.problem.kept(list(starts.values())) if isinstance(plan.problem, KeepsStarts) else None
    if kept is None or not (count := len(kept[0])):
        return front
    population = Population.scored(plan.problem, plan.weights, *kept, np.zeros(count))
    is_new = ~(kept[1][:, None] == front.population.objectives).all(axis=2).any(axis=0)
    return Archive.end_to_end([Archive.from_outside(population), front.take(np.flatnonzero(is_new))])


def solution_table(plan: Plan, found: Archive) -> pa.Table:
    """A row for each solution, as `front.parquet` holds them."""
    problem, population = plan.problem, found.population
    genomes = problem.space.decode(population.genomes)
    variables = problem.space.named(genomes)
    descriptions = [dict(problem.describe(genome)) for genome in genomes]
    texts = [problem.text(genome) for genome in genomes]
    for row, description in enumerate(descriptions):
        if variables:
            description["variables"] = problem.space.settings(genomes[row])
        if found.notes is not None:
            description |= found.notes[row] or {}
            texts[row] = description.pop("solution") if "solution" in (found.notes[row] or ()) else texts[row]
    columns: dict[str, Any] = dict(
        zip(problem.objectives, (population.objectives * problem.signs + 0.0).T, strict=True)
    )
    columns |= {
        "solution": pa.array(texts, pa.string()),
        "genome": as_lists(genomes),
        "island": found.island,
        "generation": found.generation,
        "weighted_sum": population.score,
        "constraint_violation": population.violation,
        "scaled_objectives": as_lists(problem.scale(population.objectives)),
        "preference_tier": problem.preference(population.objectives),
        "description": pa.array([json.dumps(jsonable(one)) if one else "{}" for one in descriptions], pa.string()),
    }
    for name, values in variables.items():
        columns[free_name(name, (*columns, "best_of"))] = column_of(values)
    return pa.table(columns)


def _scored(plan: Plan, genomes: Array) -> Population:
    return Population.scored(plan.problem, plan.weights, genomes, *plan.problem.measure(genomes))
