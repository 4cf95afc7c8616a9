"""A formula with all that it needs to predict new rows."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ..tables.columns import Column
from .definition import Definition, free_name
from .export import export
from .expression import Expression, bare_sum, evaluate, summands
from .notation import as_text
from .outcomes import Quantity

# Arrow is imported where rows are read, so that exporting does without it.
if TYPE_CHECKING:
    import pyarrow as pa

    from ..tables.table import Table
    from ..tables.values import Values

REASONS = 3


@dataclass(frozen=True)
class Model(Definition):
    """A blank number counts as its column's training median. An unseen category equals no category."""

    usual: Mapping[str, float] = field(default_factory=dict)  # by the text of each term, its mean in training

    @property
    def expression(self) -> Expression:
        """The formula of a model that has just one."""
        (expression,) = self.formulas.values()
        return expression

    @property
    def classes(self) -> tuple[str, ...]:
        """As the training table spelt them. Of two, the negative one comes first."""
        return self.outcome.classes

    def __str__(self) -> str:
        return "\n".join(map(as_text, self.formulas.values()))

    def value_of(self, expression: Expression, values: "Values", rows: int) -> Array:
        """Any expression over the model's columns, for each of the `rows`.

        Where it is undefined, a classifier's is 0, and a regressor's NaN.
        """
        from ..tables.values import leaf_values

        found = evaluate(expression, lambda leaf: leaf_values(leaf, self.columns[leaf[1]], values[leaf[1]]))
        found = np.array(np.broadcast_to(found, rows))
        if np.isfinite(found).all():
            return found
        return np.nan_to_num(found, nan=0.0) if self.classes else np.where(np.isfinite(found), found, np.nan)

    def scores(self, values: "Values", rows: int) -> Array:
        """The (formulas, rows) values."""
        return np.array([self.value_of(formula, values, rows) for formula in self.formulas.values()])

    def scores_of(self, table: "Table") -> Array:
        """The same for a table, whose columns are matched by name. Warns of rows far outside the training range."""
        from ..tables.values import extrapolation_notes, far_outside, read_values

        values = read_values(table, list(self.columns.values()))
        for note in extrapolation_notes(self.columns, far_outside(self._measured(), values)):
            warnings.warn(note, stacklevel=4)
        return self.scores(values, len(table))

    def predictions(
        self,
        data: Any,
        *,
        explain: bool = False,
        interval: bool = False,
        sheet: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        encoding: str | None = None,
    ) -> "pa.Table":
        """The rows of a file, a data frame or a dictionary of columns, with `score`, `probability` and `prediction`.

        With many classes, each has a score and a probability. A quantity has only the `prediction`, which is blank
        where its formula is undefined; `interval` adds `lower` and `upper`, between which 95% of new rows lie.

        If the table has a column of such a name, the new one gets `skerry_` before it. `explain` adds `reason_1`
        to `reason_3`: the terms that moved each row's score furthest from that of an average training row.
        If any row lies far outside the training range, `outside_range` names the columns in which each does.
        `dates` is their order, such as `"dmy"`, if it is not that of training.
        """
        import pyarrow as pa

        from ..tables.read import Table, read_table
        from ..tables.values import doubtful_dates, extrapolation_notes, far_outside, read_values, surprises

        if decimal not in (None, ".", ","):
            raise SkerryError(f"decimal cannot be {decimal!r}: it should be '.' or ','.")
        if dates not in (None, "dmy", "mdy", "ymd"):
            raise SkerryError(f"dates cannot be {dates!r}: it should be 'dmy', 'mdy' or 'ymd'.")
        if isinstance(data, str | os.PathLike):
            table = read_table(Path(data), [*self.columns] or [self.target], sheet, encoding)
        else:
            table = Table.from_frame(data)
        columns = list(self.columns.values())
        values = read_values(table, columns, decimal, dates)
        far = far_outside(self._measured(), values)
        unusual = surprises(table, columns, values) + ([] if dates else doubtful_dates(table, columns, values))
        for note in (*table.notes, *unusual, *extrapolation_notes(self.columns, far)):
            warnings.warn(note, stacklevel=2)
        scores = dict(zip(self.formulas, self.scores(values, len(table)), strict=True))
        added: dict[str, Any] = dict(scores) if self.classes else {}
        for name, working in self.outcome.working().items():
            scores[name] = evaluate(working, lambda leaf: scores[leaf[1]])
        for name, output in self.outcome.outputs().items():
            added[name] = evaluate(output, lambda leaf: scores[leaf[1]])
        predicted = added["prediction"]
        if self.classes:
            added["prediction"] = pa.array(self.classes).take(predicted.astype(np.int32))
        elif undefined := int(np.isnan(predicted).sum()):
            warnings.warn(
                f"The formula is undefined in {undefined:,} of the rows, which get no prediction.", stacklevel=2
            )
            added["prediction"] = pa.array(predicted, from_pandas=True)
        if interval:
            if not isinstance(self.outcome, Quantity):
                raise SkerryError("Only a quantity has intervals. For classes, read the probabilities.")
            lower, upper = (pa.array(end, from_pandas=True) for end in self.outcome.interval(predicted).T)
            added |= {"lower": lower, "upper": upper}
        if explain:
            added |= self._reasons(
                values, predicted.astype(int) if len(self.formulas) > 1 else np.zeros(len(table), int)
            )
        if far:
            kinds, places = np.unique(list(far.values()), axis=1, return_inverse=True)
            added["outside_range"] = pa.array(["; ".join(compress(far, kind)) for kind in kinds.T]).take(places.ravel())
        taken = tuple(table.columns)
        return pa.table({**table.columns, **{free_name(name, taken): cells for name, cells in added.items()}})

    def export(self, language: str, table: str = "data") -> str:
        """As `python`, `sympy`, `latex`, `sql` or `spreadsheet`. `table` is the one that the SQL selects from."""
        return export(self, language, table)

    def _measured(self) -> list[Column]:
        """The columns whose values enter a formula as numbers."""
        return [self.columns[leaf[1]] for leaf in self.inputs() if leaf[0] == "column"]

    def _reasons(self, values: "Values", formulas: Array) -> dict[str, Any]:
        """Cells such as `[Site = coast] (+1.25)`, from the terms of the given formula in each row."""
        import pyarrow as pa
        import pyarrow.compute as pc

        if not self.usual:
            raise SkerryError("This formula has no terms to give as reasons: it is a constant, a tree, or of format 1.")
        rows, sums = len(formulas), list(map(weighted_terms, self.formulas.values()))
        names, most = [as_text(term) for terms in sums for _, term in terms], max(map(len, sums))
        pushes, owners, number = np.zeros((rows, most)), np.full((rows, most), -1), 0
        for formula, terms in enumerate(sums):
            own = formulas == formula
            for place, (weight, term) in enumerate(terms):
                pushes[own, place] = weight * (self.value_of(term, values, rows)[own] - self.usual[names[number]])
                owners[own, place], number = number, number + 1
        strongest, reasons = np.argsort(-np.abs(pushes), axis=1, kind="stable"), {}
        for rank, chosen in enumerate(strongest.T[:REASONS], 1):
            amounts, terms_used = pushes[np.arange(rows), chosen], owners[np.arange(rows), chosen]
            sizes, places = np.unique(amounts.round(2) if self.classes else amounts, return_inverse=True)
            written = pa.array([f"({size:+.2f})" if self.classes else f"({size:+.3g})" for size in sizes]).take(places)
            named = pa.array(names).take(pa.array(terms_used, mask=terms_used < 0))
            reasons[f"reason_{rank}"] = pc.binary_join_element_wise(named, written, " ")
        return reasons


def weighted_terms(expression: Expression) -> list[tuple[float, Expression]]:
    """Of a sum of terms: after the intercept, each signed weight and the product that it multiplies."""

    def split(product: Expression) -> tuple[float, Expression]:
        if product[1][0] == "number":
            return product[1][1], product[2]
        weight, rest = split(product[1])
        return weight, ("mul", rest, product[2])

    parts = [(head, *split(part)) for head, part in summands(bare_sum(expression))[1:]]
    return [(-weight if head == "sub" else weight, term) for head, weight, term in parts]
