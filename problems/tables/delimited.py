"""Text files of rows. Python's `csv` looks at the first rows to find the layout, and Arrow parses the data."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...base.errors import SkerryError
from ...base.spreadsheet import text_bytes
from .columns import BLANK_NUMBERS
from .layout import SAMPLE_ROWS, Header, Row, find_header, fit_of, refuse_size

DELIMITERS = ",;\t|"
BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Text:
    """A file's content in UTF-8, and how its cells are marked off."""

    origin: str
    content: bytes = dataclasses.field(repr=False)
    delimiter: str
    quote: str | None = '"'

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty. This is slow, and serves for the first rows and for messages."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="")
        reader, line = csv.reader(lines, **self._dialect()), 1  # type: ignore[arg-type]
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error:  # a cell of over 128 KB, which is Arrow's to judge
            yield line, ["..."]

    def sample(self) -> list[Row]:
        """The first rows."""
        return list(itertools.islice(self.rows(), SAMPLE_ROWS))

    def cells_of(self, row: str) -> list[str]:
        """One row's cells."""
        return next(dataclasses.replace(self, content=row.encode()).rows(), (0, []))[1]

    def line_of(self, header: Header, row: int) -> int:
        """The line on which a row of data begins."""
        lines = [line for line, _ in itertools.islice(self.rows(), SAMPLE_ROWS + row + 1)]
        lines = [line for line in lines if line >= header.first_data_line]
        return lines[min(row, len(lines) - 1)]

    def _dialect(self) -> dict[str, object]:
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return {"delimiter": self.delimiter, "quotechar": self.quote, "quoting": quoting, "skipinitialspace": True}


def read_delimited(origin: str, content: bytes, wanted: set[str]) -> tuple[Text, Header, list[pa.ChunkedArray]]:
    """The dialect that was found, the header, and a column of text for each of its names."""
    if b"\0" in content[:4096]:
        raise SkerryError(
            f"{origin} holds NUL bytes, so it is no text. Save it as CSV, TSV, Excel or Parquet, or give --encoding."
        )
    if re.match(rb"(\s*%[^\n]*\n)*\s*@relation\s", content[:100_000], re.IGNORECASE):
        text, header = _arff(origin, content)
    else:
        text, notes = _without_comments(_dialect(origin, content, wanted), wanted)
        header = find_header(origin, text.sample(), wanted)
        header = dataclasses.replace(header, notes=(*header.notes, *notes))
    columns = _parse(text, header)
    swallowing = _row_with_open_quote(text, columns)
    if swallowing is not None and text.delimiter == "\t":  # tab-separated files often have no quoting at all
        text = dataclasses.replace(text, quote=None)
        columns = _parse(text, header)
    elif swallowing is not None:
        raise SkerryError(
            f"{origin}, line {text.line_of(header, swallowing)}: a quote opens here and runs over the next rows. "
            "Look for an unclosed quote."
        )
    return text, header, columns


def _dialect(origin: str, content: bytes, wanted: set[str]) -> Text:
    fits = {delimiter: fit_of(Text(origin, content, delimiter).sample(), wanted) for delimiter in DELIMITERS}
    delimiter = max(fits, key=fits.__getitem__)
    # Spaces are also found inside cells, so they separate only where nothing else does.
    names, rows, _ = fit_of(Text(origin, content, " ").sample(), wanted)
    if names >= max(fits[delimiter][0], bool(wanted)) and rows > max(2 * fits[delimiter][1], 1):
        content = re.sub(rb'("[^"\n]*")|(?m:^ +| +(?=\r?$))|( +)', lambda m: m[1] or (b"\t" if m[2] else b""), content)
        delimiter = "\t"
    return Text(origin, content, delimiter)


def _without_comments(text: Text, wanted: set[str]) -> tuple[Text, list[str]]:
    """Lines that start with # emptied, but for a header and for rows whose first cell may just start so. And notes."""
    if not (text.content.startswith(b"#") or b"\n#" in text.content or b"\r#" in text.content):
        return text, []
    lines = text.content.splitlines(keepends=True)
    starts = {at for at, line in enumerate(lines, 1) if re.match(rb"(?i)#(?!(n/a|div/0!|value!|num!|ref!))", line)}
    last = max(starts, default=0) + SAMPLE_ROWS
    rows = dict(itertools.takewhile(lambda row: row[0] < last, text.rows()))
    marked = {line: cells for line, cells in rows.items() if line in starts}
    plain = [(line, cells) for line, cells in rows.items() if line not in starts]
    if len(plain) < 2:
        return text, []
    names, _, width = fit_of(plain[:SAMPLE_ROWS], wanted)
    above = [line for line in marked if line < plain[0][0]]
    header = max(above[::-1], key=lambda line: fit_of([(line, marked[line])], wanted)[0], default=0)
    if header and not names and (fit_of([(header, marked[header])], wanted)[0] or _is_numeric(plain[0][1])):
        cells = marked.pop(header)
        # As NumPy writes it, and not as in "# of rooms" or a column named "#".
        if len(cells) > width or (re.match(r"# ?(?!of )\S", cells[0]) and _is_numeric(plain[0][1])):
            lines[header - 1] = lines[header - 1].lstrip(b"# \t")
    else:
        header = plain[0][0]
    firsts = {cells[0].strip() for line, cells in plain if line > header}
    are_numbers = _is_numeric([cell for cell in firsts if cell.lower() not in BLANK_NUMBERS])
    skipped, kept = [], []
    for line, cells in marked.items():
        is_row = line > header and len(cells) >= width
        if is_row and not (are_numbers or re.match("#([ #]|$)", cells[0]) or cells[0][1:] in firsts):
            kept.append(line)
        else:
            lines[line - 1] = lines[line - 1][len(lines[line - 1].rstrip(b"\r\n")) :]
            skipped += [line] if is_row else []
    notes = [
        f"Rows that start with # were {what}: {len(found):,}, from line {found[0]} on."
        for found, what in ((skipped, "taken for comments"), (kept, "read as data"))
        if found
    ]
    return dataclasses.replace(text, content=b"".join(lines)), notes


def _is_numeric(cells: list[str]) -> bool:
    """Whether they all start as a number or a date does."""
    return all(re.match(r"\s*[-+.]*\d", cell) for cell in cells)


def _arff(origin: str, content: bytes) -> tuple[Text, Header]:
    """Weka's format, whose header is a list of attributes. Its rows are rewritten as CSV."""
    start = re.search(rb"(?im)^\s*@data\b.*", content)
    if not start or re.match(rb"\s*\{", content[start.end() :]):
        raise SkerryError(f"{origin} is an ARFF file without rows under @data, or with sparse ones. Save it as CSV.")
    above, rows = content[: start.end()].decode(), content[start.end() :].decode()
    quoted = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""

    def unquoted(word: str) -> str:
        return (
            re.sub(r"\\(.)", lambda one: " " if one[1] in "nrt" else one[1], word[1:-1]) if word[0] in "'\"" else word
        )

    attributes = re.findall(rf"(?im)^\s*@attribute\s+({quoted}|[^\s{{]+)\s*(\{{?)", above)
    names, line = [unquoted(name) for name, _ in attributes], above.count("\n") + 1
    categories = frozenset(unquoted(name) for name, brace in attributes if brace)
    rows = re.sub(r"(?m)^%.*", "", rows)
    rows = re.sub(quoted, lambda word: '"' + unquoted(word[0]).replace('"', '""') + '"', rows)
    weight = None
    if re.search(r"(?m)\} *\r?$", rows):  # a row may end in its weight
        names.append(weight := "(weight)")
        rows = re.sub(r"(?m)^(.*?\S)(?:\s*,\s*\{(.*)\})? *\r?$", lambda row: f"{row[1]},{row[2] or 1}", rows)
    header = Header(names, line, line + 1, categories=categories, weight=weight)
    return Text(origin, (above + rows).encode(), ","), header


def _parse(text: Text, header: Header) -> list[pa.ChunkedArray]:
    width = len(header.names)
    first_rows = [cells for line, cells in text.sample() if line >= header.first_data_line]
    # Every row may end in separators that the header lacks.
    usual_width = max(width, min(map(len, first_rows), default=0))
    body, is_padded = _body(text, header)
    ragged: list[tuple[int, list[str]]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number - 1, text.cells_of(row.text)))
        return "skip"

    names = [str(number) for number in range(usual_width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            # One thread, since Arrow numbers the ragged rows only then.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=max(BLOCK_BYTES, 200 * width)),
            pyarrow.csv.ParseOptions(
                delimiter=text.delimiter,
                quote_char=text.quote or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        raise SkerryError(f"Cannot read {text.origin}: {error!s:.200}. Look for an unclosed quote.") from None
    refuse_size(text.origin, len(table), width)
    if any(cell.strip() for column in table.columns[width:] for cell in column.unique().to_pylist()):
        raise _ragged_row(text, header)
    table = _with_ragged_rows(text, header, table.select(range(width)), ragged)
    columns = [pc.utf8_ltrim(column, " ") for column in table.columns] if is_padded else table.columns
    return _without_empty_rows(columns)


def _body(text: Text, header: Header) -> tuple[pa.Buffer, bool]:
    """The content from the first row of data, and whether a space follows each separator."""
    line_ends = itertools.islice(re.finditer(rb"\r\n|\r|\n", text.content), header.first_data_line - 1)
    body = pa.py_buffer(text.content)[max((found.end() for found in line_ends), default=0) :]
    delimiter, quote = text.delimiter.encode(), (text.quote or "").encode()
    start = bytes(body[: min(len(body), 65_536)])
    if quote and delimiter + b" " + quote in start:  # Arrow knows a quote only at the very start of a cell
        pattern = rb"(%b[^%b]*%b)|(?<=%b) +(?=%b)" % (quote, quote, quote, re.escape(delimiter), quote)
        body = pa.py_buffer(re.sub(pattern, rb"\1", bytes(body)))
    return body, delimiter + b" " in start


def _with_ragged_rows(text: Text, header: Header, table: pa.Table, ragged: list[tuple[int, list[str]]]) -> pa.Table:
    """Put back the rows that differ only in empty cells at their end. Single cells below the last row are notes."""
    width, rows = len(header.names), len(table) + len(ragged)
    while ragged and ragged[-1][0] == rows - 1 and len(ragged[-1][1]) < min(2, header.named_width) and len(table):
        if text.quote and "\n" in "".join(ragged[-1][1]):
            break  # an unclosed quote has taken the rest of the file
        ragged.pop()
        rows -= 1
    if any(cells and not header.fits(cells) for _, cells in ragged):
        raise _ragged_row(text, header)
    if not ragged:
        return table
    mended = zip(*((cells + [""] * width)[:width] for _, cells in ragged), strict=True)
    joined = pa.concat_tables([table, pa.table([pa.array(cells, pa.string()) for cells in mended], table.schema.names)])
    places = [place for place, _ in ragged]
    return joined.take(np.argsort(np.concatenate([np.delete(np.arange(rows), places), places])))


def _ragged_row(text: Text, header: Header) -> SkerryError:
    for line, cells in text.rows():
        if line >= header.first_data_line and not header.fits(cells):
            remedy = f"Complete or remove the row, or quote a cell that holds {text.delimiter!r}."
            if "\n" in "".join(cells) or cells == ["..."]:
                remedy = "Look for an unclosed quote."
            return SkerryError(
                f"{text.origin}, line {line}: this row has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, "
                f"but the header on line {header.line} has {len(header.names)}. {remedy}"
            )
    return SkerryError(f"{text.origin} has rows of unequal length. Look for an unclosed quote.")


def _without_empty_rows(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    empty = np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(columns[0]), ""))
    for column in columns[1:]:
        if not len(empty):
            return columns
        empty = empty[np.asarray(pc.equal(pc.utf8_trim_whitespace(column.take(empty)), ""))]
    kept = np.delete(np.arange(len(columns[0])), empty)
    return [column.take(kept) for column in columns] if len(empty) else columns


def _row_with_open_quote(text: Text, columns: list[pa.ChunkedArray]) -> int | None:
    """The first row with a cell whose lines would be whole rows, were its quotes ordinary characters."""
    if not text.quote or text.quote.encode() not in text.content or len(columns) < 2:
        return None
    for at, column in enumerate(columns):
        if not any(b"\n" in text_bytes(chunk) for chunk in column.chunks):
            continue
        rows = np.flatnonzero(pc.match_substring(column, text.delimiter))
        for row, cell in zip(rows.tolist(), column.take(rows).to_pylist(), strict=True):
            first, *later = (line.count(text.delimiter) for line in cell.rstrip("\r\n").split("\n"))
            whole = len(columns) - 1
            if later and first == whole - at and set(later[:-1]) <= {whole} and later[-1] in (at, whole):
                return row
    return None
