"""The points of a sweep that a user gives as a table."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.text import tell
from ...problems import Choice, Problem


def points_in(source: Any, problem: Problem, most_genes: int) -> Array:
    """Its rows as packed genomes. Variables are found by name, and those without names are the columns in turn."""
    from .earlier_table import EarlierTable

    if isinstance(source, np.ndarray) or (
        isinstance(source, list) and not any(isinstance(row, dict) for row in source)
    ):
        return problem.parse(source)
    if isinstance(source, str | os.PathLike) and not Path(source).expanduser().exists():
        raise SkerryError(f"There is no file {source}. A design is effects, grid, latin, sobol or a table.")
    variables = getattr(problem.space, "variables", {})
    try:
        table = EarlierTable(source, list(variables))
        columns = table.find(list(variables)) if variables else list(table.cells)
    except SkerryError as error:
        raise SkerryError(str(error).replace("earlier", "The design", 1)) from None
    if not 0 < sum(len(table.cells[column]) for column in columns) <= most_genes:
        raise SkerryError(f"The design's table must have at least one row, and at most {most_genes:,} cells.")
    choices = {column: one for column, one in zip(columns, variables.values(), strict=False) if isinstance(one, Choice)}
    numbers = table.numbers([column for column in columns if column not in choices], list(choices))
    cells = [
        table.options(column, choices[column], numbers[column])
        if column in choices
        else table.or_cells(column, numbers[column])
        for column in columns
    ]
    if unused := [column for column in table.cells if column not in columns]:
        tell(f"These columns of the design are not used: {', '.join(unused):.300}.")
    points = [dict(zip(variables, row, strict=True)) if variables else row for row in zip(*cells, strict=True)]
    try:
        return problem.parse(points)
    except SkerryError:
        for row, point in enumerate(points):
            try:
                problem.parse([point])
            except SkerryError as error:
                raise SkerryError(f"{table.layout.place(row)}: {error}".replace("earlier", "the design", 1)) from None
        raise
