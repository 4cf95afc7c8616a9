"""A table as it was read, before any column is interpreted."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ...base.errors import SkerryError, unknown


def name_key(name: str) -> str:
    """Column names match whatever their letter case and spacing, and with or without the mark of a comment."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removeprefix("#").lstrip() or name.strip()


def speaks_arrow(frame: Any) -> bool:
    """Whether it is a data frame, but not one of pandas, whose columns may mix kinds."""
    return hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "iloc")


def without_marks(cells: Sequence[Any], texts: Sequence[str | None]) -> pa.ChunkedArray:
    """The `texts`, with each cell that is a typed fraction as in 2125e-3, which no decimal mark can misread."""

    def plain(value: float) -> str:
        sign, digits, exponent = Decimal(repr(float(value))).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"

    pairs = zip(cells, texts, strict=True)
    spelt = [plain(cell) if isinstance(cell, float) and "." in (text or "") else text for cell, text in pairs]
    return pa.chunked_array([spelt], pa.string())


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length, and where they came from."""

    columns: Mapping[str, pa.ChunkedArray]  # text, or numbers where the source has types
    origin: str = "the table"
    line_of: Callable[[int], int] | None = None  # a row's line in the file, if that is not its number
    delimiter: str = ""
    declared_categories: frozenset[str] = field(default_factory=frozenset)
    notes: tuple[str, ...] = ()  # what in the file was not taken for data
    has_header: bool = True
    typed: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)  # columns of text with typed numbers among them
    weight: str | None = None  # the column of row weights, if the file's format has them

    @classmethod
    def from_frame(cls, frame: Any, origin: str = "the table") -> "Table":
        """From a pandas data frame, any other that speaks Arrow, or a dictionary of columns."""
        if speaks_arrow(frame):
            arrow = pa.table(frame)
            pairs = list(zip(arrow.column_names, arrow.columns, strict=True))
        elif hasattr(frame, "items"):
            pairs = [(str(name), values) for name, values in frame.items()]
        else:
            raise SkerryError(f"Expected a file, a data frame or a dictionary of columns, not {frame!r:.60}.")
        if not pairs or len(dict(pairs)) < len(pairs):
            raise SkerryError(f"{origin} needs at least one column, and a different name for each.")
        return cls.from_columns(dict(pairs), origin)

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], origin: str = "the table") -> "Table":
        """From Arrow, NumPy or pandas columns, or lists."""
        arrays = {name: _as_arrow(values) for name, values in columns.items()}
        coded = frozenset(name for name, array in arrays.items() if pa.types.is_dictionary(array.type))
        plain = {name: _numbers_or_text(name, array, origin) for name, array in arrays.items()}
        typed = {
            name: without_marks(list(values), plain[name].to_pylist())
            for name, values in columns.items()
            if _is_mixed(values, arrays[name])
        }
        return cls(plain, origin, declared_categories=coded, typed=typed)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def numerals(self, name: str) -> pa.ChunkedArray:
        """A column's cells, for reading them as numbers."""
        return self.typed.get(name, self.columns[name])

    def find(self, name: str, what: str = "column") -> str:
        """The table's own spelling of a column's name."""
        if name in self.columns:
            return name
        matches = [own for own in self.columns if name_key(own) == name_key(name)]
        if len(matches) > 1:
            raise SkerryError(f"{self.origin}: {name!r} could be {matches[0]!r} or {matches[1]!r}. Rename one.")
        if not matches and not self.has_header:
            raise SkerryError(
                f"{self.origin} has no header: its first row looks like data, so there is no {what} {name!r}. "
                f"Add a line of names, or call the columns 'column 1' to 'column {len(self.columns)}'."
            )
        if not matches:
            raise SkerryError(f"{self.origin}, header: {unknown(what, name, self.columns)}")
        return matches[0]

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.origin}, " + (f"line {self.line_of(row)}" if self.line_of else f"row {row + 1}")


def _as_arrow(values: Any) -> pa.ChunkedArray:
    if isinstance(values, pa.ChunkedArray):
        return values
    if hasattr(values, "cat") and values.cat.categories.dtype.name == "interval":
        values = values.cat.rename_categories(str)
    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException:  # Python objects of several kinds
        array = pa.array([None if one is None else str(one) for one in np.asarray(values, dtype=object)], pa.string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _is_mixed(values: Any, array: pa.ChunkedArray) -> bool:
    if not pa.types.is_string(array.type) or isinstance(values, pa.ChunkedArray | pa.Array):
        return False
    return any(isinstance(one, float) and one == one for one in values)


def _numbers_or_text(name: str, array: pa.ChunkedArray, origin: str) -> pa.ChunkedArray:
    if pa.types.is_integer(array.type) or pa.types.is_float64(array.type):
        return array
    if pa.types.is_floating(array.type):
        return array.cast(pa.float64())
    if pa.types.is_decimal(array.type):
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(array.type):  # as seconds
        return array.cast(pa.duration("s"), safe=False).cast(pa.int64())
    try:
        if pa.types.is_dictionary(array.type) and pa.types.is_string_view(array.type.value_type):
            array = array.cast(pa.dictionary(pa.int32(), pa.string()))  # Arrow cannot decode views directly
        return array.cast(pa.string())
    except pa.ArrowException:
        raise SkerryError(
            f"{origin}: the column {name!r} holds {array.type}, not numbers or text. Remove it."
        ) from None
