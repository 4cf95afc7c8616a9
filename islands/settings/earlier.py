"""Evaluations that were made before a run, and are handed to it for free."""

import functools
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.tables import as_lists
from ...base.text import tell
from ...problems import Choice, Evaluation, Problem, Variables
from ...problems.assessment import assess_constraints, complete

if TYPE_CHECKING:
    from .earlier_table import EarlierTable

FILE = "earlier.parquet"
OWN_COPY = {b"skerry": b"earlier"}  # in the metadata of that file
RECORD_COLUMNS = ("generation", "island", "constraint_violation", "seconds", "error", "genome")  # of `evaluations`


@dataclass(frozen=True, eq=False)
class Earlier:
    """Packed genomes with their scores."""

    genomes: Array
    evaluation: Evaluation

    @property
    def digest(self) -> str:
        """Changes with any genome or score."""
        arrays = self.genomes, self.evaluation.objectives, self.evaluation.violation
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()

    def recall(self, genome: Array) -> Evaluation | None:
        """The evaluation, of one row, if this genome is among them."""
        row = self._rows.get(genome.tobytes())
        return None if row is None else self.evaluation.take([row])

    def table(self, problem: Problem) -> pa.Table:
        """As the run folder keeps them."""
        columns = dict(zip(problem.objectives, (self.evaluation.objectives * problem.signs).T, strict=True))
        genomes = as_lists(problem.space.decode(self.genomes))
        columns |= {"constraint_violation": self.evaluation.violation, "genome": genomes}
        return pa.table(columns, metadata=OWN_COPY | {b"genes": _meaning_of_genes(problem)})

    @functools.cached_property
    def _rows(self) -> dict[bytes, int]:
        return {genome.tobytes(): row for row, genome in enumerate(self.genomes)}


def load_earlier(source: Any, problem: Problem) -> Earlier:
    """From a result, a run's folder, a table in a file, a data frame, a dict of columns or a list of dicts."""
    from .earlier_table import EarlierTable  # most runs read no table, and need not import the reader

    variables = problem.space.variables if isinstance(problem.space, Variables) else {}
    table = EarlierTable(source, [*problem.objectives, *variables])
    if OWN_COPY.items() <= (table.metadata or {}).items():
        return _own_copy(table, problem)
    # The constraints may not be those of the earlier run, so its verdict on them does not count.
    constraints = [name for name, one in (problem.constraints | problem.equalities).items() if isinstance(one, str)]
    outputs = {name: _output_columns(table, name) for name in (*problem.objectives, *constraints)}
    measured = [column for columns in outputs.values() for column in columns]
    inputs = _variable_columns(table, list(variables), measured)
    choices = {name: one for name, one in variables.items() if name in inputs and isinstance(one, Choice)}
    numeric = [column for name, column in inputs.items() if name not in choices]
    numbers = table.numbers([*measured, *numeric], [inputs[name] for name in choices])
    values = {name: table.or_cells(column, numbers[column]) for name, column in inputs.items()}
    values |= {name: table.options(inputs[name], one, numbers[inputs[name]]) for name, one in choices.items()}
    solutions = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    rows, genomes = _packed(table, solutions if inputs else table.genomes(), problem)
    returned = {name: np.column_stack([numbers[one] for one in columns])[rows] for name, columns in outputs.items()}
    found = complete(problem, assess_constraints(problem, genomes), returned, is_summed=True)
    return Earlier(genomes, Evaluation(found.objectives, found.violation))


def _meaning_of_genes(problem: Problem) -> bytes:
    variables = problem.space.variables if isinstance(problem.space, Variables) else {}
    tables = {name: one.table() for name, one in variables.items()}
    return repr([(name, table if "step" in table else table.get("choice")) for name, table in tables.items()]).encode()


def _own_copy(table: "EarlierTable", problem: Problem) -> Earlier:
    if (table.metadata or {}).get(b"genes") not in (None, _meaning_of_genes(problem)):
        raise SkerryError(
            f"Cannot use {FILE}: the problem has changed in its variables or their order. "
            "Restore them or, for a new run, pass the evaluations that the file was made from."
        )
    rows, genomes = _packed(table, table.genomes(), problem)
    objectives = np.column_stack([table.cells[name] for name in table.find(problem.objectives)]) * problem.signs
    return Earlier(genomes, Evaluation(objectives[rows], np.array(table.cells["constraint_violation"])[rows]))


def _recorded(table: "EarlierTable", name: str, taken: Sequence[str] = ()) -> str:
    """In a run's record, a user's name that was taken has an underscore after it."""
    return f"{name}_" if name in (*RECORD_COLUMNS, *taken) and f"{name}_" in table.cells else name


def _output_columns(table: "EarlierTable", name: str) -> list[str]:
    parts = [column for column in table.cells if re.fullmatch(rf"{re.escape(name)}\[\d+\]", column)]
    return parts or table.find([_recorded(table, name)])


def _variable_columns(table: "EarlierTable", names: list[str], measured: list[str]) -> dict[str, str]:
    """Each variable's column. There are none where only `genome` can hold the solutions, in their order."""
    columns = list(table.cells)
    others = [column for column in columns if column not in (*measured, *RECORD_COLUMNS)]
    if not names or ("genome" in table.cells and not others):
        return {}
    found = table.find([_recorded(table, name, measured) for name in names])
    unused = [column for column in others if column not in found]
    if table.is_record:
        if "weighted_sum" not in columns:  # the variables end a table of solutions, but not one of evaluations
            columns = columns[: columns.index("constraint_violation")]
        width = max((len(genome) for genome in table.genomes() if genome is not None), default=0)
        if dropped := [column for column in columns[::-1][:width] if column in unused]:
            raise SkerryError(
                f"earlier has the variable {dropped[0]!r}, which this problem lacks. If its results still hold, "
                "pass the table of evaluations without that column."
            )
    elif unused:
        tell(f"These columns of earlier are not used: {', '.join(unused):.300}.")
    return dict(zip(names, found, strict=True))


def _packed(table: "EarlierTable", solutions: list[Any], problem: Problem) -> tuple[list[int], Array]:
    """The rows that are solutions of this problem, whose bounds may be narrower now, and their packed genomes."""
    packed, complaint = {}, ""
    for row, solution in enumerate(solutions):
        try:
            packed[row] = problem.parse([solution])
        except SkerryError as error:
            complaint = complaint or f"{table.layout.place(row)}: {error}"
    if not packed:
        raise SkerryError(f"earlier holds no solution of this problem. {complaint or 'It has no rows.'}")
    if left_out := len(solutions) - len(packed):
        tell(f"Left out {left_out:,} earlier evaluations that lie outside this space. {complaint}")
    return list(packed), np.concatenate(list(packed.values()))
