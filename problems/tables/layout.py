"""Where the data lie in a sheet: below titles, the header and its remarks, and above footnotes and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...base.errors import SkerryError
from .cells import folded, parse_numbers
from .columns import BLANK_NUMBERS
from .table import name_key

SAMPLE_ROWS = 100  # in which the header is looked for
MOST_REMARK_ROWS = 2
MOST_FOOTER_ROWS = 10
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000

_NUMBER = re.compile(r"\s*[-+(<>$€£]*\d[\d.,]*([ed][-+]?\d+)?[)%]?\s*", re.IGNORECASE)
_TOTAL = re.compile(r"((grand|overall) )?(totals?|totaal|totale|sum|summe|gesamt|average|mean|合計|合计|итого)\W*")

Row = tuple[int, list[str]]  # a line number and the cells


@dataclass(frozen=True)
class Header:
    """The columns' names, of which some may be empty, and the line on which the data begin."""

    names: list[str]
    line: int
    first_data_line: int
    is_written: bool = True
    notes: tuple[str, ...] = ()
    categories: frozenset[str] = frozenset()  # the columns that it declares to be such
    weight: str | None = None  # likewise

    @property
    def named_width(self) -> int:
        """Up to the last column that has a name."""
        return max((at + 1 for at, name in enumerate(self.names) if name), default=len(self.names))

    def fits(self, cells: list[str]) -> bool:
        """Whether a row has a cell for each name, and only empty ones beyond the header."""
        return len(cells) >= self.named_width and not any(map(str.strip, cells[len(self.names) :]))


def fit_of(sample: list[Row], wanted: set[str]) -> tuple[int, int, int]:
    """How much the rows look like the table: the `wanted` names in one row, the rows of one width, and that width."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    width, rows = widths.most_common(1)[0] if widths else (1, 0)
    return max((_names_found(cells, wanted) for _, cells in sample), default=0), rows, width


def find_header(origin: str, sample: list[Row], wanted: set[str]) -> Header:
    """From a table's first rows that are not empty, and the keys of names that the header should have."""
    if not sample:
        raise SkerryError(f"{origin} is empty. It needs a header line and rows of data.")
    start = _header_index(sample, wanted)
    line, names = sample[start][0], [cell.strip() for cell in sample[start][1]]
    refuse_size(origin, 0, len(names))
    below = sample[start + 1 :]
    if not below:
        raise SkerryError(f"{origin} has a header on line {line} but no rows below it.")
    if all(len(cells) == len(names) + 1 for _, cells in below) and _are_row_names(below):
        names = ["", *names]  # R gives its row names no place in the header
    columns = [[cells[at].strip() for _, cells in below if len(cells) > at] for at in range(len(names))]
    if _is_data(names, columns):
        return Header([""] * len(names), line, line, is_written=False)
    remarks = 0
    while remarks < min(MOST_REMARK_ROWS, len(below) - 3) and _is_remark(columns, remarks):
        remarks += 1
    notes = tuple(f"Line {line} describes the columns, and was not read as data." for line, _ in below[:remarks])
    return Header(names, line, below[remarks][0], notes=notes)


def footer_rows(columns: Sequence[pa.ChunkedArray]) -> int:
    """How many of the last rows are footnotes or totals."""
    rows = len(columns[0])
    for count in range(min(MOST_FOOTER_ROWS, rows - 1)):
        row = rows - 1 - count
        cells = [column[row].as_py().strip() for column in columns]
        if not (_is_footnote(columns, cells) or _is_total(columns, cells, row)):
            return count
    return 0


def refuse_size(origin: str, rows: int, columns: int) -> None:
    """Raise if a table is past the limits."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise SkerryError(f"{origin} is past the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Use a part.")


def _names_found(cells: list[str], wanted: set[str]) -> int:
    return len(wanted & {name_key(cell) for cell in cells})


def _header_index(sample: list[Row], wanted: set[str]) -> int:
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    found = [_names_found(cells, wanted) for _, cells in sample]
    # A title may mention the target too, but it does not fill its row.
    full = [index for index, count in enumerate(filled) if count > 0.6 * max(filled)]
    best = max(full, key=found.__getitem__)
    if not found[best]:
        return next((index for index, count in enumerate(found) if count), best)
    # Under a row of group names, a name that is merged down stands in both rows.
    while best + 1 < len(sample) and found[best + 1] == found[best] and filled[best + 1] > filled[best]:
        best += 1
    return best


def _are_row_names(rows: list[Row]) -> bool:
    """As opposed to a separator at the end of each row."""
    return len({cells[0] for _, cells in rows}) == len(rows) and any(cells[-1].strip() for _, cells in rows)


def _is_data(names: list[str], columns: list[list[str]]) -> bool:
    """Whether each supposed name is a number, or a word that its column repeats."""
    if all(name.isdecimal() for name in names) and names == sorted(set(names), key=int):
        return False  # numbered columns, or years
    return all(_NUMBER.fullmatch(name) or cells.count(name) > 1 for name, cells in zip(names, columns, strict=True))


def _is_remark(columns: list[list[str]], row: int) -> bool:
    """Whether a row holds units or questions: words above numbers, and nothing that its column repeats."""
    words_above_numbers = 0
    for cells in columns:
        if len(cells) <= row or cells[row].lower() in BLANK_NUMBERS:
            continue
        later = [cell for cell in cells[MOST_REMARK_ROWS:] if cell.lower() not in BLANK_NUMBERS]
        if _NUMBER.fullmatch(cells[row]) or cells[row] in later:
            return False
        words_above_numbers += bool(later) and all(map(_NUMBER.fullmatch, later))
    return words_above_numbers > 0


def _is_footnote(columns: Sequence[pa.ChunkedArray], cells: list[str]) -> bool:
    """A sentence by itself in the first cell."""
    if len(cells) < 3 or any(cells[1:]) or not re.search(r"[:*]|\S+ \S+ \S+|^\(.*\)$", cells[0]):
        return False
    return not cells[0][0].isdigit() and pc.sum(pc.equal(columns[0], cells[0])).as_py() <= 1


def _is_total(columns: Sequence[pa.ChunkedArray], cells: list[str], row: int) -> bool:
    """A row that is the only one labelled as a total, or whose numbers are the sums of those above."""
    label = next(at for at, cell in enumerate(cells) if cell)
    if _TOTAL.fullmatch(cells[label].lower()):
        return bool(pc.sum(pc.equal(folded(columns[label]), cells[label].lower())).as_py() == 1)
    numbers = [at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
    if row < 5 or not numbers or numbers[0] == 0 or (len(numbers) == 1 and all(cells)):
        return False
    for at in numbers:
        values = parse_numbers(columns[at].slice(0, row + 1), ".").values
        if np.count_nonzero(values[:-1]) < 3 or not values[-1]:
            return False
        if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4):
            return False
    return True
