"""The column to be predicted."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from .cells import decimal_marks, folded, parse_numbers
from .columns import BLANK_TEXT
from .learn import YES, Counts, category_counts
from .table import Table

POSITIVE_WORDS = (*YES, "positive", "pos", "+", "+1")
MOST_NUMBERED_CLASSES = 20  # more distinct numbers than this are a quantity
MOST_CLASSES = 100


@dataclass(frozen=True, eq=False)
class Target:
    """A column of classes, or a quantity."""

    name: str
    classes: tuple[str, ...]  # as the user spells them; none for a quantity
    values: Array  # per row, the class's position or the quantity
    labelled: Array  # the rows that are not blank

    @property
    def strata(self) -> Array:
        """The values, with classes numbered by their spelling, so that the choice of a positive one moves no split."""
        if not self.classes:
            return self.values
        return np.argsort(np.argsort([name.lower() for name in self.classes]))[self.values]

    @property
    def smallest_class(self) -> int:
        """Its number of rows."""
        return int(np.bincount(self.values[self.labelled]).min())


def read_two_classes(table: Table, name: str, positive: str | None) -> Target:
    """The negative class comes first. The positive one is yes, true or 1, or else the rarer."""
    name, counts = _count(table, name)
    if len(counts) != 2:
        raise _wrong_classes(table, name, counts, "two classes")
    if positive is None:
        chosen = max(reversed(counts), key=lambda text: (text in POSITIVE_WORDS, -counts[text][1]))
    elif (chosen := positive.strip().lower()) not in counts:
        raise unknown("class", positive, [spelling for spelling, _ in counts.values()])
    return _classes(table, name, dict(sorted(counts.items(), key=lambda entry: entry[0] == chosen)))


def read_classes(table: Table, name: str, positive: str | None) -> Target:
    """Two classes as `read_two_classes` orders them, or more. What looks like a quantity is refused."""
    name, counts = _count(table, name)
    if len(counts) == 2:
        return read_two_classes(table, name, positive)
    if len(counts) < 2:
        raise _wrong_classes(table, name, counts, "at least two classes")
    rows = sum(count for _, count in counts.values())
    is_fraction = all(re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", text) for text in counts)
    is_fraction &= any(re.search(r"[.,]\d*[1-9]", text) for text in counts)
    if len(counts) > MOST_CLASSES or (len(counts) > MOST_NUMBERED_CLASSES and (is_fraction or rows < 5 * len(counts))):
        raise SkerryError(
            f"{table.origin}: the target {name!r} has {len(counts):,} different values in {rows:,} rows. For a "
            f"quantity, use `skerry regress`. Classes may be at most {MOST_CLASSES}, with several rows each."
        )
    if positive is not None:
        raise _wrong_classes(table, name, counts, "two classes for one to be positive")
    return _classes(table, name, counts)


def read_quantity(table: Table, name: str, decimal: str | None = None) -> Target:
    """A column of numbers that are not all the same. Rows in which it is blank are left out."""
    name = table.find(name, "target column")
    values, unreadable, _ = parse_numbers(table.numerals(name), decimal_marks(table, [name], decimal)[name])
    if len(unreadable):
        cell = table.columns[name][unreadable[0]].as_py()
        raise SkerryError(
            f"{table.place(unreadable[0])}: the target {name!r} holds {cell!r:.40}, which is not a number. "
            "Correct the cell or, for classes, use `skerry classify`."
        )
    labelled = np.flatnonzero(~np.isnan(values))
    if not len(labelled) or not np.ptp(values[labelled]):
        raise SkerryError(f"{table.origin}: the target {name!r} never varies, so there is nothing to predict.")
    return Target(name, (), values, labelled)


def read_target(table: Table, name: str, is_numeric: bool | None, decimal: str | None = None) -> Target:
    """Any number of classes, or a quantity: by default if the column has many distinct numbers."""
    name, counts = _count(table, name)
    if len(counts) < 2:
        raise _wrong_classes(table, name, counts, "at least two classes")
    if is_numeric or (is_numeric is None and len(counts) > MOST_NUMBERED_CLASSES):
        is_words = len(parse_numbers(table.numerals(name), decimal_marks(table, [name], decimal)[name]).unreadable)
        if is_numeric or not is_words or len(counts) > MOST_CLASSES:
            return read_quantity(table, name, decimal)
    return _classes(table, name, counts)


def _count(table: Table, name: str) -> tuple[str, Counts]:
    name = table.find(name, "target column")
    counts = category_counts(_labels(table, name), blanks=("",))
    # With two labels in all, even "NA" is a class.
    return name, counts if len(counts) == 2 else {text: one for text, one in counts.items() if text not in BLANK_TEXT}


def _labels(table: Table, name: str) -> pa.ChunkedArray:
    """1.0 is the class 1, if the column has both."""
    cells = table.columns[name].cast(pa.string())
    whole = pc.replace_substring_regex(cells, r"^\s*(-?\d+)[.,]0+\s*$", r"\1")
    return whole if len(whole.unique()) < len(cells.unique()) else cells


def _classes(table: Table, name: str, counts: Counts) -> Target:
    values = pc.fill_null(pc.index_in(folded(_labels(table, name)), pa.array(list(counts))), -1).to_numpy()
    return Target(name, tuple(spelling for spelling, _ in counts.values()), values, np.flatnonzero(values >= 0))


def _wrong_classes(table: Table, name: str, counts: Counts, needed: str) -> SkerryError:
    found = [f"{spelling!r:.40} ({count})" for spelling, count in sorted(counts.values(), key=lambda one: -one[1])]
    listed = ": " + ", ".join(found if len(found) <= 10 else [*found[:10], "…"]) if found else ""
    return SkerryError(
        f"{table.origin}: the target {name!r} must have {needed}, but has {len(counts)}"
        f"{listed}. Choose another column, or recode it."
    )
