"""Numbers in the files that a program writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SkerryError
from ..base.validation import Count, Number, checked, checked_arguments

FIELD = re.compile(
    r"""
    [\s,;|"]* (?: (?P<times>\d+) \* )?      # Fortran's 2*0.5
    (?:
        (?! \d{4}-\d\d- )                                 # a date
        (?P<digits> [-+]? (?=\.?\d) \d*+ (?P<point>\.\d*+)?+ )
        (?:
            [edq] (?P<exponent> [-+]?\d+ | \ \d\d )
            | (?(point) (?P<bare> \+\d{1,3} | -\d{3} ) (?![\d.]) | (?!) )  # Fortran may drop the letter
            | (?(point) (?! -\d\d?(?![\d.]) ) )           # so 1.5-2 could be one number or two
        )
        (?! [\w\#] | [.:/']\d | \ [ed][-+]\d | \*\^ | \s*[x\u00d7*]\s*10\s*(?:\^|\*\*) )  # it would go on
        | (?P<word> [-+]? (?:nan|inf|infinity) ) \b
        | \*{1,30} (?!\*)                                 # too large for its field
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
SEPARATORS = ' \t,;|"'
EMPTY_CELL = re.compile(
    r"(^|[,;])[ \t]*(?=[,;])"
)  # which is read as asterisks are, so that the columns keep their places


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
        lines = [line for line in text.splitlines() if line.strip(" \t*" if self.observed else None)]
        if not is_vector:
            lines = lines[:1] if self.after else lines[-1:]
        may_end_in_text = not is_vector or bool(self.after and text.partition("\n")[0].strip())
        first, rows = _table(lines, may_end_in_text, is_vector)
        table = "\n".join(lines[first : first + len(rows)])
        comma = re.search(r"(?mi)^[-+.\d \t,;|\"ed]*?\d,\d\S*", table)
        if comma and not ((is_vector or self.column) and "." in table):
            raise CommandError(f"A comma in {place} may be part of a number: {comma[0].strip()[-60:]!r}.")
        if rows and not self.observed and (line := _garbled_beside(lines, first, rows)):  # else the count shows it
            raise CommandError(f"A row in {place} is not all numbers: {line[:60]!r}. If it is a header, set `after`.")
        if not rows:
            start = repr(lines[0 if self.after or is_vector else -1].strip()[:60]) if lines else "nothing"
            raise CommandError(f"Expected a number in {place} but found {start}.")
        if self.column and min(map(len, rows)) < (needed := max(self.column, *map(len, rows))):
            raise CommandError(f"A line in {place} has fewer than {needed} numbers.")
        if not (is_vector or self.after or self.column) and len(rows[0]) > 1:
            raise CommandError(f"The last line of {place} has {len(rows[0])} numbers. Choose one with `column`.")
        numbers = [row[self.column - 1] for row in rows] if self.column else [one for row in rows for one in row]
        if None in (numbers := numbers if is_vector else numbers[:1]):
            raise CommandError(f"A number in {place} is blank, or was too large for its field and became asterisks.")
        if self.observed is not None and len(numbers) != len(self.observed):
            raise CommandError(f"{len(self.observed)} values are observed, but {place} has {len(numbers)}.")
        pairs = zip(numbers, self.observed or [0.0] * len(numbers), strict=True)
        return [number - seen for number, seen in pairs if seen == seen]


def _table(lines: list[str], may_end_in_text: bool, is_vector: bool) -> tuple[int, list[list[Any]]]:
    """The first run of lines that hold only numbers, and where it starts. The very first line `may_end_in_text`."""
    first, rows = 0, list[list[Any]]()
    for number, line in enumerate(lines):
        row, end, line = list[float | None](), 0, EMPTY_CELL.sub(r"\1 * ", line.rstrip(SEPARATORS))
        while found := FIELD.match(line, end):
            numeral = found["digits"] and f"{found['digits']}e{(found['exponent'] or found['bare'] or '0').strip()}"
            value = float(text) if (text := numeral or found["word"]) else None
            row, end = row + [value] * min(int(found["times"] or 1), 10**6), found.end()
        if row and (end == len(line) or (may_end_in_text and not number and len(row) > is_vector)):
            first = number - len(rows)
            rows.append(row)
        if rows and end < len(line):
            break
    return first, rows


def _garbled_beside(lines: list[str], first: int, rows: list[list[Any]]) -> str | None:
    """The line just before or after a table, if it has a row's shape and no label. A total may hold more words."""
    for at, most_words in ((first - 1, 1.0), (first + len(rows), 0.49)):
        cells = re.findall(f"[^{SEPARATORS}]+", lines[at]) if 0 <= at < len(lines) else []
        is_word = [bool(re.match(r"[#(\[]|[^\W\d]", cell)) for cell in cells]
        is_like = len(cells) == len(rows[0]) and re.search(r"\d", lines[at])
        if is_like and not is_word[0] and sum(is_word) <= most_words * len(cells):
            return lines[at].strip()
    return None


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
                if np.isnan(settings["observed"]).all():
                    raise SkerryError("outputs.residuals.observed holds no number. Check its column.")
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
