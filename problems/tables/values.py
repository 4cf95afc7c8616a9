"""Reading new rows by the columns of a trained model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...base.arrays import Array
from ...base.dates import date_text
from ...base.errors import SkerryError
from .cells import decimal_marks, distinct, folded, matches, parse_dates, parse_numbers, possible_orders
from .columns import CategoryColumn, Column, NumberColumn
from .table import Table, name_key

FAR = 0.25  # of the training range's width, beyond either end

Values = dict[str, Array]  # by column: numbers with NaN for blanks, or category codes
Leaf = Sequence[Any]  # ("column", name), ("blank", name), ("is", name, category) or ("in", name, *categories)


def leaf_values(leaf: Leaf, column: Column, values: Array) -> Array:
    """What a formula reads from a column's `values`, in float64."""
    if isinstance(column, CategoryColumn):
        chosen = set(leaf[2:])
        return np.array([category in chosen for category in column.spellings] + [False], dtype=np.float64)[values]
    return np.isnan(values) * 1.0 if leaf[0] == "blank" else np.where(np.isnan(values), column.fill, values)


def category_codes(column: CategoryColumn, cells: pa.ChunkedArray) -> Array:
    """Each cell's position among the categories, or -1 if it is unseen."""
    known = [(text, code) for code, texts in enumerate(column.spellings.values()) for text in texts]
    text, places = distinct(cells)
    found = pc.fill_null(pc.index_in(text, pa.array([text for text, _ in known], pa.string())), -1)
    codes = np.array([code for _, code in known] + [-1], dtype=np.int8 if len(column.spellings) < 128 else np.int32)
    return codes[np.asarray(found)][places]


def read_values(
    table: Table, columns: Sequence[Column], decimal: str | None = None, dates: str | None = None
) -> Values:
    """Columns are matched by name, and dates have the order of training unless `dates` gives another.

    Raises `SkerryError` for a column that is missing, or for an unreadable cell.
    """
    own = {column.name: _needed(table, column.name) for column in columns}
    numeric = [column for column in columns if isinstance(column, NumberColumn) and not column.dates]
    usual = {column.spelling.decimal for column in numeric if table.delimiter != ","} or {"."}
    units = {own[column.name]: column.spelling.unit for column in numeric}
    marks = decimal_marks(table, units, decimal, min(usual), units)
    values = {}
    for column in columns:
        name = own[column.name]
        if isinstance(column, CategoryColumn):
            values[column.name] = category_codes(column, table.columns[name])
            continue
        if column.dates:
            parsed = parse_dates(table.columns[name], dates or column.dates, column.first_year, column.zone)
        else:
            parsed = parse_numbers(table.numerals(name), marks[name], units[name])
            _refuse_other_percent(table, name, column, parsed.values, "%" in parsed.spelling.ignored)
        if len(parsed.unreadable):
            wanted, remedy = "a number", "Correct the cell, or leave it blank."
            if column.dates:
                wanted = f"a date in the order {dates}" if dates else "a date written as in training"
                remedy = "Correct the cell, leave it blank, or give this table's order: --dates dmy, mdy or ymd."
            raise unreadable_cell(table, name, parsed.unreadable[0], wanted, remedy)
        if column.dates == "ymd" and not (dates or column.is_order_shown):
            _refuse_year_first(table, name, column, parsed.values)
        values[column.name] = parsed.values
    return values


def far_outside(columns: Sequence[Column], values: Values) -> dict[str, Array]:
    """By column, whether each row lies far outside the training range. A column without such a row is left out."""
    found = {}
    for column in columns:
        if isinstance(column, NumberColumn) and column.usual:
            (low, high), own = column.usual, values[column.name]
            least = low - FAR * (high - low)
            if low > 0 and not column.dates:  # near zero, a law such as 1 / x can be far off within a short distance
                least = max(least, low / 10)
            found[column.name] = (own < least) | (own > high + FAR * (high - low))
    return {name: is_far for name, is_far in found.items() if is_far.any()}


def extrapolation_notes(columns: Mapping[str, Column], far: Mapping[str, Array]) -> list[str]:
    """What `far_outside` found, in words."""
    parts = []
    for name, is_far in far.items():
        column = columns[name]
        assert isinstance(column, NumberColumn)
        low, high = (date_text(end) if column.dates else f"{end:.15g}" for end in column.usual or ())
        parts.append(f"{name!r} in {is_far.sum():,} (trained on {low} to {high})")
    count = np.any(list(far.values()), axis=0).sum()
    start = f"{count:,} of the rows lie far outside the training range, where the formula is untested"
    return [f"{start}: {', '.join(parts)}."] if parts else []


def surprises(table: Table, columns: Sequence[Column], values: Values) -> list[str]:
    """What new rows hold that training did not prepare for."""
    notes = []
    for column in columns:
        own = values[column.name]
        if isinstance(column, CategoryColumn) and (unseen := np.flatnonzero(own < 0)).size:
            example = table.columns[table.find(column.name)][unseen[0]].as_py()
            notes.append(
                f"{column.name!r} equals no known category in {len(unseen):,} of the rows, as in {example!r:.40}."
            )
        elif isinstance(column, NumberColumn) and np.isnan(own).any():
            notes.append(
                f"{column.name!r} is blank in {np.isnan(own).sum():,} of the rows, and counts as its training median."
            )
    return notes


def doubtful_dates(table: Table, columns: Sequence[Column], values: Values) -> list[str]:
    """A note for each column of dates that was read in the order of training, and would fit another as well."""
    notes = []
    for column in columns:
        if not (isinstance(column, NumberColumn) and column.dates):
            continue
        cells, days = table.columns[table.find(column.name)], values[column.name]
        for order, _, row in islice(_other_readings(cells, column, days), 1):
            notes.append(
                f"{column.name!r} was read in the order of training, so that {cells[row].as_py()!r} is "
                f"{date_text(days[row])}. If this table has another order, give it, as in --dates {order}."
            )
    return notes


def _other_readings(cells: pa.ChunkedArray, column: NumberColumn, days: Array) -> Iterator[tuple[str, Array, int]]:
    """Each order that fits every cell and gives other days, with those and the first row that differs."""
    for order in sorted(set(possible_orders(folded(cells))) - {column.dates, "ymd"}):
        other = parse_dates(cells, order, column.first_year, column.zone)
        if not len(other.unreadable) and len(rows := np.flatnonzero(np.abs(other.values - days) > 0)):
            yield order, other.values, int(rows[0])


def _refuse_year_first(table: Table, name: str, column: NumberColumn, days: Array) -> None:
    """Training on 2022-05-01 says nothing of 01/05/22. Only dates that then lie nearest to its own keep its order."""
    low, high = column.usual or (column.fill, column.fill)
    for order, other, row in _other_readings(table.columns[name], column, days):
        as_trained, otherwise = (np.nansum(np.abs(one - one.clip(low, high))) for one in (days, other))
        if otherwise < as_trained:
            raise SkerryError(
                f"{table.place(row)}: {table.columns[name][row].as_py()!r} in the column {name!r} could be "
                f"{date_text(other[row])} or {date_text(days[row])}. Give the table's order, as in --dates {order}."
            )


def unreadable_cell(table: Table, name: str, row: int, wanted: str, remedy: str) -> SkerryError:
    """The error for a cell that is not what is `wanted`."""
    cell = table.columns[name][row].as_py()
    return SkerryError(f"{table.place(row)}: {cell!r:.40} in the column {name!r} is not {wanted}. {remedy}")


def _needed(table: Table, name: str) -> str:
    if name not in table.columns and name_key(name) not in map(name_key, table.columns):
        raise SkerryError(f"The formula needs the column {name!r}, which {table.origin} lacks. Add or rename it.")
    return table.find(name)


def _refuse_other_percent(table: Table, name: str, column: NumberColumn, values: Array, has_percent: bool) -> None:
    had_percent, sizes = "%" in column.spelling.ignored, np.abs(values)
    is_doubtful = has_percent and column.refuses_percent
    if had_percent and not has_percent:
        is_doubtful = 0 < np.nanmax(sizes, initial=0) <= 1
    if column.refuses_fractions and not is_doubtful:
        fractions = table.columns[name].take(np.flatnonzero((sizes > 0) & (sizes < 1)))
        is_doubtful = not matches(fractions.cast(pa.string()), "%").all()
    if is_doubtful:
        raise SkerryError(
            f"{table.origin}: the column {column.name!r} was {'' if had_percent else 'not '}written with % in "
            "training, so these numbers may be 100 times off. Write it the same way."
        )
