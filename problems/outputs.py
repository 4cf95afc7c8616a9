"""Numbers in the files that a program writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SkerryError
from ..base.validation import Count, Number, checked, checked_arguments

# Fortran writes 1D+3, drops the letter from an exponent of three digits, and may leave no space before a sign.
NUMERAL = r"(?!\d{4}-\d\d-)([-+]?(?:\d+\.?\d*|\.\d+))(?:[edq]([-+]?\d+)|([-+]\d{3})(?![\d.]))?(?!\w|[.:/]\d)"
FIELD = re.compile(rf"[\s,;|\"]*(?:(\d+)\*)?(?:{NUMERAL}|([-+]?(?:nan|inf|infinity))\b|(\*{{1,30}})(?!\*))", re.I)


class CommandError(Exception):
    """The program failed on one genome."""


@dataclass(frozen=True)
class Output:
    """Where a number, or a column or list of them, stands."""

    file: str | None = None  # None for the standard output
    after: str | None = None
    column: Count | None = None
    observed: Any = None  # values to subtract; where one is NaN, the number is left out

    def numbers(self, path: Path, is_vector: bool) -> list[float]:
        """One number, or all of a table's."""
        place = self.file or "the standard output"
        if not path.is_file() or not path.stat().st_mtime:
            raise CommandError(f"It wrote no {place}.")
        text = path.read_text("utf-8-sig", errors="replace")
        if self.after:
            _, found, text = text.rpartition(self.after)
            if not found:
                raise CommandError(f"There is no {self.after!r} in {place}.")
            place, text = f"{place}, after {self.after!r},", re.sub(r"^[ \t]*[=:]", "", text)
        lines = [line for line in text.splitlines() if line.strip()]
        rows = _table(
            lines if is_vector else lines[:1] if self.after else lines[-1:],
            is_vector,
            is_vector or bool(self.column),
            place,
        )
        if not rows:
            start = repr(lines[0 if self.after or is_vector else -1].strip()[:60]) if lines else "nothing"
            raise CommandError(f"Expected a number in {place} but found {start}.")
        if self.column and min(map(len, rows)) < (needed := max(self.column, *map(len, rows))):
            raise CommandError(f"A line in {place} has fewer than {needed} numbers.")
        if not (is_vector or self.after or self.column) and len(rows[0]) > 1:
            raise CommandError(f"The last line of {place} has {len(rows[0])} numbers. Choose one with `column`.")
        numbers = [row[self.column - 1] for row in rows] if self.column else [one for row in rows for one in row]
        if None in (numbers := numbers if is_vector else numbers[:1]):
            raise CommandError(f"A number in {place} was too large for its field, and is written as asterisks.")
        if self.observed is not None and len(numbers) != len(self.observed):
            raise CommandError(f"{len(self.observed)} values are observed, but {place} has {len(numbers)}.")
        pairs = zip(numbers, self.observed or [0.0] * len(numbers), strict=True)
        return [number - seen for number, seen in pairs if seen == seen]


def _table(lines: list[str], is_vector: bool, may_list: bool, place: str) -> list[list[Any]]:
    """The first run of lines that hold only numbers, with None for asterisks. A single line may end in text."""
    rows: list[list[Any]] = []
    for number, line in enumerate(lines):
        row, end = list[float | None](), 0
        while found := FIELD.match(line, end):
            times, digits, exponent, long_exponent, word, stars = found.groups()
            value = None if stars else float(word or f"{digits}e{exponent or long_exponent or 0}")
            row, end = row + [value] * min(int(times or 1), 10**6), found.end()
        is_whole = not line[end:].strip(' \t,;|"')
        if row and (is_whole or not is_vector or (len(row) > 1 and not number)):
            if re.search(r"\d,\d", line[:end]) and not (
                may_list and "." in "".join(lines[max(number - 9, 0) : number + 9])
            ):
                raise CommandError(f"A comma in {place} may be part of a number: {line.strip()[:60]!r}.")
            rows.append(row)
        if rows and not is_whole:
            break
    return rows


def outputs_of(tables: Any, folder: Path) -> dict[str, list[Output]]:
    """From a command's `outputs`. Only the residuals may have several parts, which are joined."""
    outputs: dict[str, list[Output]] = {}
    for name, given in checked(dict[str, Any], tables, "outputs").items():
        for table in given if name == "residuals" and isinstance(given, list | tuple) and given else [given]:
            if not isinstance(table, Mapping):
                raise SkerryError(f'outputs.{name} must be like {{ file = "fort.7", after = "COST =" }}.')
            table = {key: str(one) if isinstance(one, Path) else one for key, one in table.items()}
            settings = checked_arguments(Output, table, f"outputs.{name}.")
            if (file := Path(settings["file"] or "")).is_absolute() or ".." in file.parts:
                raise SkerryError(f"outputs.{name}.file must lie within the folder of an evaluation, unlike {file}.")
            if settings["observed"] is not None:
                if name != "residuals":
                    raise SkerryError(f"outputs.{name} has `observed`, which only an output named residuals takes.")
                settings["observed"] = _observed(settings["observed"], folder)
            outputs.setdefault(name, []).append(Output(**settings))
    return outputs


def _observed(given: Any, folder: Path) -> list[float]:
    """A list of numbers, or a column of a user's table."""
    if not isinstance(given, Mapping):
        return list(checked(list[Number], given.tolist() if isinstance(given, np.ndarray) else given, "observed"))
    from .tables.cells import decimal_marks, matches, parse_numbers
    from .tables.read import read_table

    if given.keys() != {"file", "column"}:
        raise SkerryError('observed takes numbers, or a table\'s column as { file = "data.csv", column = "flow" }.')
    table = read_table(folder / given["file"], [str(given["column"])])
    name = table.find(str(given["column"]))
    cells = table.numerals(name)
    parsed = parse_numbers(cells, decimal_marks(table, {name: cells}, None)[name])
    if wrong := [*parsed.unreadable, *np.flatnonzero(matches(cells, r"[<>≤≥]\s*[-+.\d]|%"))]:
        raise SkerryError(f"{table.place(min(wrong))}: the cell in the column {name!r} is not a plain number.")
    return list(parsed.values.tolist())
