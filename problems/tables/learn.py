"""Deciding what each column is. Its spelling is read from all rows, and all else is learnt from the training rows."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...base.arrays import Array
from ...base.errors import SkerryError
from .calendar import Dates, are_numbered_dates, read_dates
from .cells import (
    TELLING_ROWS,
    Parsed,
    decimal_marks,
    distinct,
    filled,
    folded,
    matches,
    parse_numbers,
    share_of_dates,
)
from .columns import BLANK, BLANK_TEXT, FEW, CategoryColumn, Column, NumberColumn
from .identifiers import is_named_id, is_saved_index, is_serial_number
from .options import DataOptions
from .table import Table
from .values import category_codes, unreadable_cell

MOST_CATEGORIES = 5000
FAR_FROM_ZERO = 1000  # times its own range, from which a column gets an origin
YES, NO = ("true", "yes", "y", "t", "1", "1.0"), ("false", "no", "n", "f", "0", "0.0")
CURRENCY = (
    "[a-z]{0,2}[$€£¥₹₩₽₺₪₫₱₦฿]|rs\\.?|rp\\.?|rm|kr\\.?|zł|usd|eur|gbp|jpy|cny|rmb|inr|chf|cad|aud|nzd|brl|mxn|zar|sek"
    "|nok|dkk|pln|czk|huf|rub|try|krw|sgd|hkd|aed|sar|idr|ngn|kes"
)
_WITH_UNIT = re.compile(rf"[(<>+-]*({CURRENCY})?\s?[(+-]?\d[\d.,]*\)?\s?([^\d\s()][^\s()]{{0,7}})?\)?")

Counts = dict[str, tuple[str, int]]  # by folded text: the most common spelling, and the number of cells


@dataclass(frozen=True)
class LeftOut:
    """Why a column is not offered to the search."""

    reason: str
    can_be_kept: bool = False


IDENTIFIER = LeftOut("it looks like an identifier", can_be_kept=True)
FREE_TEXT = LeftOut("it looks like an identifier or free text", can_be_kept=True)
SAVED_INDEX = LeftOut("it looks like a saved row index", can_be_kept=True)
DATES = LeftOut("it holds dates or times", can_be_kept=True)
CONSTANT, EMPTY = LeftOut("it never varies"), LeftOut("it is empty")


@dataclass(frozen=True, eq=False)
class ReadColumn:
    """A column's cells in all rows, with their values if they are numbers or dates."""

    name: str
    cells: pa.ChunkedArray
    numbers: Parsed | None = None
    dates: Dates | None = None
    is_declared: bool = False  # as categories
    is_trusted: bool = False  # to be no identifier

    def keys(self) -> Array:
        """Per row, a float that is equal where the cells mean the same, and NaN where they are blank."""
        if self.numbers:
            return self.numbers.values
        text, places = distinct(self.cells)
        keys = np.asarray(pc.rank(text, tiebreaker="dense")).astype(np.float64)
        keys[np.asarray(pc.is_in(text, pa.array(BLANK_TEXT)))] = np.nan
        return keys[places]


def read_columns(table: Table, names: Sequence[str], options: DataOptions) -> dict[str, ReadColumn]:
    """Each column as numbers, dates or text. Raises `SkerryError` for a stray word among numbers."""
    trusted, declared = ({table.find(name) for name in names} for names in (options.keep, options.categorical))
    declared |= table.declared_categories
    undeclared = [name for name in names if name not in declared]
    starts = {
        name: filled(folded(table.columns[name].slice(0, TELLING_ROWS)))
        for name in undeclared
        if pa.types.is_string(table.columns[name].type)
    }
    units = {name: _unit(start) for name, start in starts.items()}
    marks = decimal_marks(table, undeclared, options.decimal, units=units)
    columns = {}
    for name in names:
        column = ReadColumn(name, table.columns[name], is_declared=name in declared, is_trusted=name in trusted)
        if not (column.is_declared or (name in starts and _are_codes(starts[name]))):
            column = _interpreted(table, column, marks[name], units.get(name, ""), options)
        columns[name] = column
    return columns


def learn_column(table: Table, column: ReadColumn, training: Array) -> Column | LeftOut:
    """What a model needs to know of a column, or the reason for leaving it out."""
    if column.numbers:
        return _number_column(table, column, column.numbers, training)
    if not (column.is_declared or column.is_trusted) and share_of_dates(column.cells.slice(0, 10**5)) > 0.8:
        return DATES
    cells = column.cells.take(training)
    counts = category_counts(cells, _blanks(cells))
    cells_filled = sum(count for _, count in counts.values())
    if not counts or (len(counts) == 1 and cells_filled == len(training)):
        return CONSTANT if counts else EMPTY
    if not column.is_declared and len(counts) > FEW and (example := _dressed_number(counts)):
        raise SkerryError(
            f"{table.origin}: the column {column.name!r} holds numbers with and without a unit or brackets, such as "
            f"{example!r:.40}. Write them alike, or pass --categorical or --ignore with {column.name!r}."
        )
    mostly_unique = len(counts) == cells_filled > 4 or len(counts) > max(FEW, cells_filled / 2)
    is_identifier = mostly_unique or (is_named_id(column.name) and len(counts) > FEW)
    if is_identifier and not (column.is_trusted or column.is_declared):
        return FREE_TEXT
    spellings = _spellings(counts)
    if cells_filled < len(training):
        spellings[BLANK] = [*spellings.get(BLANK, ()), *(text for text in BLANK_TEXT if text not in counts)]
    return CategoryColumn(column.name, spellings)


def column_values(column: Column, read: ReadColumn) -> Array:
    """Its numbers or category codes in all rows."""
    if isinstance(column, CategoryColumn):
        return category_codes(column, read.cells)
    assert read.numbers
    return read.numbers.values


def category_counts(cells: pa.ChunkedArray, blanks: Sequence[str] = BLANK_TEXT) -> Counts:
    """In alphabetical order, without the `blanks`."""
    tally = pc.value_counts(pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), "")))
    spelt = tally.field("values")
    entries = zip(pc.utf8_lower(spelt).to_pylist(), tally.field("counts").to_pylist(), spelt.to_pylist(), strict=True)
    counts: Counts = {}
    for text, count, spelling in sorted(entries):
        if text not in blanks:
            counts[text] = spelling, count + counts.get(text, ("", 0))[1]
    return counts


def _interpreted(table: Table, column: ReadColumn, decimal: str, unit: str, options: DataOptions) -> ReadColumn:
    name = column.name
    parsed = parse_numbers(table.numerals(name), decimal, unit)
    if not len(parsed.unreadable):
        is_plain = not parsed.spelling.ignored and (decimal == "." or not (parsed.values % 1 > 0).any())
        if is_plain and are_numbered_dates(name, parsed.values):
            return _as_dates(table, column, options)
        if sum(sign in parsed.spelling.ignored for sign in "$€£¥") > 1:
            raise SkerryError(f"{table.origin}: the column {name!r} mixes currencies. Convert them, or pass --ignore.")
        return replace(column, numbers=parsed)
    if share_of_dates(column.cells.slice(0, 10**5)) > 0.8:
        return _as_dates(table, column, options)
    readable = np.count_nonzero(~np.isnan(parsed.values))
    if readable >= 4 * len(parsed.unreadable) and len(np.unique(parsed.values)) > FEW and not is_named_id(name):
        remedy = f"Correct the cell, or pass --categorical or --ignore with {name!r}."
        raise unreadable_cell(table, name, parsed.unreadable[0], "a number", remedy)
    return column


def _as_dates(table: Table, column: ReadColumn, options: DataOptions) -> ReadColumn:
    dates = read_dates(table, column.name, options)
    return replace(column, numbers=dates.parsed, dates=dates) if dates else column


def _number_column(table: Table, column: ReadColumn, parsed: Parsed, training: Array) -> Column | LeftOut:
    known = parsed.values[training]
    known = known[~np.isnan(known)]
    if not len(known) or (np.ptp(known) == 0 and len(known) == len(training)):
        return CONSTANT if len(known) else EMPTY
    if not (column.is_trusted or column.dates):
        if table.has_header and is_saved_index(column.name, known):
            return SAVED_INDEX
        if is_serial_number(column.name, known):
            return IDENTIFIER
    ordered = np.sort(known)
    median = float(ordered[(len(known) - 1) // 2]) + 0.0
    low, high = ordered[len(known) // 20], ordered[-1 - len(known) // 20]
    origin = 0.0
    if column.dates:
        origin = float(np.floor(median))
    elif 0 < FAR_FROM_ZERO * (high - low) < abs(median):
        origin = round(median, -int(np.floor(np.log10(high - low))))
    learnt = NumberColumn(column.name, median, parsed.spelling, origin=origin, usual=_rounded_range(ordered))
    if dates := column.dates:
        learnt = replace(learnt, dates=dates.order, is_order_shown=dates.is_order_shown)
        return replace(learnt, first_year=dates.first_year, zone=dates.zone)
    return learnt


def _rounded_range(ordered: Array) -> tuple[float, float] | None:
    """Outwards, to two digits of its width, so that it gives no row away. A small positive end stays positive."""
    low, high = Decimal(str(ordered[0])), Decimal(str(ordered[-1]))
    if low == high:
        return None
    step = Decimal(1).scaleb((high - low).adjusted() - 1)
    finer = min(step, Decimal(1).scaleb(low.adjusted())) if low > 0 else step
    return float(math.floor(low / finer) * finer), float(math.ceil(high / step) * step)


def _unit(text: pa.ChunkedArray) -> str:
    """The one currency that a column's numbers have, or the one unit that they all have. Or else nothing."""
    if not matches(text, "[^0-9.,e+-]").any():
        return ""
    found = [match for match in map(_WITH_UNIT.fullmatch, text.unique().to_pylist()) if match]
    units = Counter(match[1] or match[2] or "" for match in found)
    if len(units.keys() - {""}) != 1 or len(found) < 0.8 * len(text.unique()):
        return ""
    unit = max(units)
    if unit in "%$€£¥" or not (re.fullmatch(CURRENCY, unit) or ("" not in units and len(found) > FEW)):
        return ""  # 5k beside 500 is no unit, and 1a to 4a are names
    return unit


def _are_codes(text: pa.ChunkedArray) -> bool:
    """Digits with a leading zero, as in a postcode. Such codes have one length, and months have but two digits."""
    if not len(text) or not matches(text, "^0[0-9]{2,}$").any():
        return False
    return bool(matches(text, "^[0-9]+$").all()) and len(pc.unique(pc.utf8_length(text))) <= 3


def _blanks(cells: pa.ChunkedArray) -> Sequence[str]:
    """A file writes its blanks in one way, so beside empty cells NA is a value, such as North America."""
    has_empty = "" in folded(cells.unique()).to_pylist()
    return [text for text in BLANK_TEXT if text != "na"] if has_empty else BLANK_TEXT


def _spellings(counts: Counts) -> dict[str, list[str]]:
    by_frequency = sorted(counts, key=lambda text: -counts[text][1])
    yes, no = ([text for text in by_frequency if text in words] for words in (YES, NO))
    if yes and no and len(yes) + len(no) == len(counts):  # a database will hold these as 1 and 0
        return {counts[no[0]][0]: list(NO), counts[yes[0]][0]: list(YES)}
    alike: dict[str, list[str]] = {}
    for text in by_frequency:
        alike.setdefault(_loosely(text), []).append(text)
    spellings, taken = {}, set(counts)
    for key in sorted(list(alike)[:MOST_CATEGORIES]):
        texts = alike[key]
        others = [other for other in dict.fromkeys(_other_forms(texts[0])) if other not in taken]
        taken.update(others)
        shown = counts[texts[0]][0]
        spellings[unicodedata.normalize("NFC", shown)] = texts + others
    return spellings


def _loosely(text: str) -> str:
    """Texts that differ only in how accents are stored, in the width of letters, in spacing or in a full stop."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", plain)


def _other_forms(text: str) -> list[str]:
    """How a category may come back from another program."""
    forms = [f"{text}.0"] if text.isdecimal() else []  # from a table in which the column has a blank
    forms += [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    if re.fullmatch("0[0-9]+", text):
        forms += [text.lstrip("0") or "0", f"{text.lstrip('0') or '0'}.0"]
    return forms


def _dressed_number(counts: Counts) -> str | None:
    """An example, if all cells are numbers and some have one and the same unit, or an accountant's brackets."""
    found = [re.fullmatch(r"(\()?[-+$€£]*\d[\d.,]*(?(1)(\))|\s?([^\d\s]{0,8}))", text) for text in counts]
    units = {match[2] or match[3] for match in found if match} - {""}
    if not all(found) or len(units) != 1:
        return None
    return next(counts[match[0]][0] for match in found if match and (match[2] or match[3]))
