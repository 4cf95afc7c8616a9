"""What the text in a cell means: a blank, a number in some spelling, or a date."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...base.arrays import Array
from ...base.dates import days_of
from ...base.errors import SkerryError
from ...base.spreadsheet import text_bytes
from .columns import BELOW_LIMIT, BLANK_NUMBERS, MINUS, ORNAMENTS, READABLE, UNDRESSING, DateOrder, Spelling
from .table import Table

TELLING_ROWS = 2000  # the first rows nearly always show how a column is written

_NO_ROWS = np.zeros(0, dtype=np.int64)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"^([a-z]+day,? )?(\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?:\d\d(:\d\d)?"
    rf"|(19|20)\d\d[-/](0[1-9]|1[0-2])|{_MONTH}[- ](19|20)?\d\d?"
    rf"|\d\d?[a-z.]*[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?[a-z]*,? \d{{4}})([t ,].*)?$"
)


class Parsed(NamedTuple):
    """A column as numbers, which are NaN where it is blank or unreadable."""

    values: Array
    unreadable: Array  # rows
    spelling: Spelling = Spelling()


def folded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells as trimmed text in lower case."""
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), "")))


def distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, Array]:
    """The different cells as folded text, and each row's position among them. Two may fold to the same text."""
    coded = cells.dictionary_encode("encode").combine_chunks()
    return folded(coded.dictionary), coded.indices.to_numpy()


def matches(text: pa.ChunkedArray, pattern: str) -> Array:
    """Per cell, whether a regular expression is found in it."""
    return np.asarray(pc.match_substring_regex(text, pattern), dtype=bool)


def filled(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The folded cells that would not be blank as numbers."""
    return text.filter(pc.invert(pc.is_in(text, pa.array(BLANK_NUMBERS))))


def share_of_dates(cells: pa.ChunkedArray) -> float:
    """Of the cells that are not blank, the share that look like a date or a time."""
    text = filled(folded(cells))
    return float(matches(text, _DATE).mean()) if len(text) else 0.0


def parse_numbers(cells: pa.ChunkedArray, decimal: str, unit: str = "") -> Parsed:
    """`unit` may stand beside any number."""
    if decimal == "." or not pa.types.is_string(cells.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return Parsed(_floats(cells), _NO_ROWS)
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):
            is_blank = pc.is_in(cells, pa.array(["", "NA", "N/A", "NULL", "null", "?"]))
            return Parsed(_floats(pc.if_else(is_blank, None, cells)), _NO_ROWS)
    text, places = distinct(cells)
    bare = _bare(text, unit)
    readable = matches(bare, READABLE[decimal])
    unreadable = ~readable & ~np.asarray(pc.is_in(text, pa.array(BLANK_NUMBERS)))
    grouping = "," if decimal == "." else "."
    plain = pc.replace_substring(pc.replace_substring(pc.if_else(readable, bare, None), grouping, ""), decimal, ".")
    values = _floats(plain)
    values[matches(text, BELOW_LIMIT)] /= 2
    met = "".join(text.filter(readable).to_pylist())
    always_percent = bool(readable.any() and matches(text, "%")[readable & (values != 0)].all() and "%" in met)
    ignored = "".join(character for character in ORNAMENTS + MINUS + grouping if character in met)
    return Parsed(values[places], np.flatnonzero(unreadable[places]), Spelling(decimal, ignored, unit, always_percent))


def parse_dates(cells: pa.ChunkedArray, order: str, first_year: int, zone: int | None) -> Parsed:
    """As days since 1970. The settings are those of `days_of`."""
    text, places = distinct(cells)
    try:  # Arrow reads the ISO form, in which a column of different timestamps usually comes, far faster
        seconds = _floats(pc.utf8_upper(text).cast(pa.timestamp("s")).cast(pa.int64()))
        days = seconds // 86400 + seconds % 86400 / 86400
    except pa.ArrowInvalid:
        days = np.array([days_of(one, order, first_year, zone) for one in text.to_pylist()], dtype=np.float64)
    unreadable = np.isnan(days) & ~np.asarray(pc.is_in(text, pa.array(BLANK_NUMBERS)))
    return Parsed(days[places], np.flatnonzero(unreadable[places]))


def possible_orders(text: pa.ChunkedArray) -> list[DateOrder]:
    """In which folded dates may be written, by their shape alone."""
    in_digits = matches(text, r"^([a-z]+,? )?\d\d?[-/.]\d\d?[-/.]\d")
    if not in_digits.any():
        return ["ymd"]
    orders: list[DateOrder] = ["dmy"]
    if "." not in text[int(in_digits.argmax())].as_py()[:6]:  # nobody writes the month first with points
        orders.append("mdy")
    is_short = matches(text, r"^([a-z]+,? )?\d\d[-/.]\d\d?[-/.]\d\d?(\D|$)")
    return [*orders, "ymd"] if is_short[in_digits].all() else orders


def decimal_marks(
    table: Table, names: Iterable[str], given: str | None, usual: str | None = None, units: Mapping[str, str] = {}
) -> dict[str, str]:
    """Each column's decimal mark. Where 1,234 could be either, the other columns or the `usual` one decide."""
    marks, doubtful = {}, {}
    for name in names:
        marks[name], doubtful[name] = (given, None) if given else _evidence(table.numerals(name), units.get(name, ""))
    proved = {mark for mark in marks.values() if mark}
    for name, row in doubtful.items():
        if row is not None:
            cell = table.columns[name][row].as_py()
            by_habit = {";": ","}.get(table.delimiter) if "," in cell else None if table.delimiter == ";" else "."
            marks[name] = next(iter(proved)) if len(proved) == 1 and table.delimiter else usual or by_habit
            if marks[name] is None:
                raise SkerryError(
                    f"{table.place(row)}: {cell!r} in the column {name!r} could hold decimals or thousands. "
                    "Say which mark is the decimal one: --decimal . or --decimal ,"
                )
    everywhere = "," if proved == {","} else "."
    return {name: mark or everywhere for name, mark in marks.items()}


def _evidence(cells: pa.ChunkedArray, unit: str) -> tuple[str | None, int | None]:
    """The decimal mark that a column proves, or else a row that needs one."""
    if not pa.types.is_string(cells.type):
        return None, None
    for part in (cells.slice(0, TELLING_ROWS), cells):
        if not any(b"." in content or b"," in content for content in map(text_bytes, part.chunks)):
            continue
        text, places = distinct(part)
        text = _bare(text, unit)
        point, comma = (matches(text, READABLE[mark])[places] for mark in ".,")
        half = np.count_nonzero(~np.asarray(pc.is_in(text, pa.array(BLANK_NUMBERS)))[places]) / 2
        if (point != comma).any() and (point | comma).sum() > half:
            return "." if point.sum() >= comma.sum() else ",", None
        marked = np.flatnonzero(point & comma & matches(text, "[.,]")[places])
        if len(part) == len(cells) and len(marked) and point.sum() > half:
            return None, int(marked[0])
    return None, None


def _bare(text: pa.Array, unit: str) -> pa.Array:
    """Only a sign, digits and marks."""
    if unit:
        text = pc.replace_substring_regex(text, f"[ \u00a0]?{_escaped(unit)}[ \u00a0]?", "", max_replacements=1)
    if matches(text, "[^0-9.,e+-]|[0-9][+-]").any():
        for pattern, replacement in UNDRESSING:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _escaped(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def _floats(cells: pa.ChunkedArray) -> Array:
    values = np.asarray(cells.cast(pa.float64(), safe=False)).copy()
    values[np.isinf(values)] = np.nan
    return values
