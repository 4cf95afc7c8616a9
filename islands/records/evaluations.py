"""`evaluations.parquet`: every genome that was tried, with all that the fitness said of it."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...base.arrays import Array
from ...base.tables import as_lists, column_of, free_name
from ...problems import Choice, Evaluation, Problem, Variables
from ..island.messages import Evaluated
from ..settings.earlier import RECORD_COLUMNS


def evaluations_table(problem: Problem, evaluated: list[tuple[int, Evaluated]], most: int) -> pa.Table:
    """The first `most` rows, in order of generation and island, of parts that come by segment and island."""
    if not evaluated:
        return pa.table({"generation": np.empty(0, np.int64), "island": np.empty(0, np.int64)})
    generation = np.concatenate([part.generations for _, part in evaluated])
    island = np.concatenate([np.full(len(part.genomes), number) for number, part in evaluated])
    order = np.argsort(generation, kind="stable")[:most]
    genomes = np.concatenate([part.genomes for _, part in evaluated])
    found = Evaluation.join([part.evaluation for _, part in evaluated])
    if len(order) < len(island) or (generation[1:] < generation[:-1]).any():
        generation, island, genomes, found = generation[order], island[order], genomes.take(order, 0), found.take(order)
    genomes = problem.space.decode(genomes)

    columns: dict[str, Any] = {"generation": generation, "island": island}

    def add(name: str, values: Any) -> None:
        columns[free_name(name, (*columns, *RECORD_COLUMNS))] = values

    for name, values in zip(problem.objectives, (found.objectives * problem.signs + 0.0).T, strict=True):
        if problem.kind != "sweep":  # whose outputs are all among the named blocks
            add(name, values)
    if isinstance(space := problem.space, Variables):
        for (name, one), genes, is_active in zip(
            space.variables.items(), genomes.T, space.active(genomes).T, strict=True
        ):
            values = column_of(one.labels(genes)) if isinstance(one, Choice) else pa.array(one.values(genes))
            add(name, values if is_active.all() else values.take(pa.array(np.arange(len(genes)), mask=~is_active)))
    columns["constraint_violation"] = found.violation
    columns["seconds"] = found.durations
    errors = found.errors
    columns["error"] = pa.array(map(errors.get, range(len(order))), pa.string()) if errors else _no_text(len(order))
    columns["genome"] = as_lists(genomes)
    for name, block in ((found.constraints or {}) | (found.equalities or {})).items():
        for label, values in _labelled(name, block).items():
            add(label, pa.array(values, from_pandas=True))
    for name in dict.fromkeys(key for row in found.extras or () for key in row):
        add(name, column_of([row.get(name) for row in found.extras or ()]))
    return pa.table(columns)


def _labelled(name: str, block: Array) -> dict[str, Array]:
    if np.isnan(block).all():  # of genomes that failed, which do not even show its width
        return {}
    return {name: block[:, 0]} if block.shape[1] == 1 else {f"{name}[{at}]": one for at, one in enumerate(block.T)}


def _no_text(count: int) -> pa.Array:
    return pa.nulls(count, pa.string())
