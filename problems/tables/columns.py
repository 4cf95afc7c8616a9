"""What each column is, learnt from the training rows, and how any table's cells are then read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..compiled import Array
from ..errors import SkerryError
from .cells import BLANK_TEXT, Spelling, decimal_marks, folded, parse_numbers, share_of_dates
from .table import Table

MAX_CATEGORIES = 64  # the most common ones get a test
FEW = 12  # distinct values, up to which a mixture of numbers and words is a set of categories
YES, NO = ("true", "yes", "y", "t", "1", "1.0"), ("false", "no", "n", "f", "0", "0.0")
ID_WORDS = {"id", "uuid", "guid", "identifier", "mrn", "ssn"}
SERIAL_WORDS = {
    *("no", "nr", "num", "number", "code", "key", "index", "idx", "row", "serial", "ref", "record", "unnamed"),
    *("patient", "customer", "client", "account", "sample", "case", "subject", "user", "order", "phone", "zip"),
}


@dataclass(frozen=True)
class NumberColumn:
    name: str
    fill: float  # the training median, which stands in for a blank
    spelling: Spelling


@dataclass(frozen=True)
class CategoryColumn:
    name: str
    spellings: dict[str, list[str]]  # each category as it is shown, to the folded texts that mean it

    def codes(self, cells: pa.ChunkedArray) -> Array:
        """Each cell's position among the categories, or -1 if it is blank or unseen."""
        known = [(text, code) for code, texts in enumerate(self.spellings.values()) for text in texts]
        found = pc.fill_null(pc.index_in(folded(cells), pa.array([text for text, _ in known], pa.string())), -1)
        return np.array([code for _, code in known] + [-1], dtype=np.int8)[np.asarray(found)]


Column = NumberColumn | CategoryColumn
Values = dict[str, Array]  # by column: numbers with NaN for blanks, or category codes


def column_from_json(stored: dict[str, Any]) -> Column:
    if "fill" in stored:
        return NumberColumn(stored["name"], stored["fill"], Spelling(**stored["spelling"]))
    return CategoryColumn(**stored)


def read_values(table: Table, columns: Sequence[Column], decimal: str | None = None) -> Values:
    """New rows, read by the columns of a trained model."""
    own = {column.name: table.find(column.name, "column, which the formula needs:") for column in columns}
    numeric = [column for column in columns if isinstance(column, NumberColumn)]
    usual = {column.spelling.decimal for column in numeric if table.delimiter != ","} or {"."}
    marks = decimal_marks(table, [own[column.name] for column in numeric], decimal, min(usual))
    values = {}
    for column in columns:
        cells = table.columns[own[column.name]]
        if isinstance(column, CategoryColumn):
            values[column.name] = column.codes(cells)
            continue
        values[column.name], unreadable, _ = parse_numbers(cells, marks[own[column.name]])
        if len(unreadable):
            raise _not_a_number(table, own[column.name], unreadable[0], "Correct the cell, or leave it blank.")
    return values


def learn_column(
    table: Table, name: str, training: Array, decimal: str, as_category: bool, trusted: bool
) -> tuple[Column, Array] | str:
    """The column with its values in all rows, or the reason for leaving it out. A `trusted` one is no identifier."""
    cells = table.columns[name]
    if not as_category:
        values, unreadable, spelling = parse_numbers(cells, decimal)
        if not len(unreadable):
            known = values[training][~np.isnan(values[training])]
            if not len(known) or (np.ptp(known) == 0 and len(known) == len(training)):
                return "it never varies" if len(known) else "it is empty"
            if not trusted and _is_serial_number(name, known):
                return "it looks like an identifier"
            return NumberColumn(name, float(np.sort(known)[(len(known) - 1) // 2]) + 0.0, spelling), values
        if not trusted and share_of_dates(cells) > 0.8:
            return "it holds dates or times"
        readable = np.count_nonzero(~np.isnan(values))
        if readable >= 4 * len(unreadable) and len(np.unique(values)) > FEW and not _words(name) & ID_WORDS:
            remedy = f"Correct the cell, or pass --categorical or --ignore with {name!r}."
            raise _not_a_number(table, name, unreadable[0], remedy)
    counts = category_counts(cells.take(training))
    filled = sum(count for _, count in counts.values())
    if not counts or (len(counts) == 1 and filled == len(training)):
        return "it never varies" if counts else "it is empty"
    mostly_unique = len(counts) == filled > 4 or len(counts) > max(FEW, filled / 2)
    if not (trusted or as_category) and (mostly_unique or (_words(name) & ID_WORDS and len(counts) > FEW)):
        return "it looks like an identifier or free text"
    column = CategoryColumn(name, _spellings(counts))
    return column, column.codes(cells)


def category_counts(cells: pa.ChunkedArray, blanks: Sequence[str] = BLANK_TEXT) -> dict[str, tuple[str, int]]:
    """By folded text, in alphabetical order: the most common spelling, and the number of cells."""
    tally = pc.value_counts(pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), "")))
    spelt = tally.field("values")
    entries = zip(pc.utf8_lower(spelt).to_pylist(), tally.field("counts").to_pylist(), spelt.to_pylist(), strict=True)
    counts: dict[str, tuple[str, int]] = {}
    for text, count, spelling in sorted(entries):
        if text not in blanks:
            counts[text] = spelling, count + counts.get(text, ("", 0))[1]
    return counts


def _spellings(counts: dict[str, tuple[str, int]]) -> dict[str, list[str]]:
    by_frequency = sorted(counts, key=lambda text: -counts[text][1])
    yes, no = ([text for text in by_frequency if text in words] for words in (YES, NO))
    if yes and no and len(yes) + len(no) == len(counts):  # a database will hold these as 1 and 0
        return {counts[no[0]][0]: list(NO), counts[yes[0]][0]: list(YES)}
    kept = sorted(by_frequency[:MAX_CATEGORIES])
    # A whole number comes back as 3.0 from a table in which the column has a blank.
    return {
        counts[text][0]: [text, f"{text}.0"] if text.isdecimal() and f"{text}.0" not in counts else [text]
        for text in kept
    }


def _words(name: str) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
    return words | ({"id"} if re.fullmatch(rf"({'|'.join(SERIAL_WORDS)}|passenger|p)id", name.lower()) else set())


def _is_serial_number(name: str, values: Array) -> bool:
    if (values % 1).any():
        return False
    distinct, words = len(np.unique(values)), _words(name)
    if words & ID_WORDS:
        return distinct > min(FEW, len(values) / 2)
    if words & SERIAL_WORDS and distinct > max(FEW, 0.95 * len(values)):
        return True
    # Measurements this many, in a range this narrow or in this order, would have repeated a value.
    is_dense, is_counted = np.ptp(values) < len(values) ** 2 / 20, (np.diff(values) > 0).all()
    return distinct == len(values) > FEW and bool(is_dense or is_counted)


def _not_a_number(table: Table, name: str, row: int, remedy: str) -> SkerryError:
    cell = table.columns[name][row].as_py()
    return SkerryError(f"{table.place(row)}: {cell!r:.40} in the column {name!r} is not a number. {remedy}")
