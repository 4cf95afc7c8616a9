"""Readings as people write them: on a command line, in Python, or in a sheet with a row for each sample."""

import difflib
import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...base.errors import SkerryError
from .readings import Reading
from .restriction import Catalogue

LONGEST_BAND = 50_000
UNCUT = r"un-?cut|un-?digested|no[ -]?cuts?|not[ -]cut"
NOT_RUN = re.compile(r"(?i)|-+|\u2013|\u2014|n/?a|n\.?d\.?|not run|[(\[]?bp[)\]]?")
SAMPLE_COLUMNS = ("sample", "sample id", "sample_id", "sample name", "name", "id", "isolate", "specimen", "strain")

SampleRow = tuple[str, dict[str, Reading]]


def read_lane(name: str, bands: str | Iterable[float]) -> Reading:
    """From numbers, or from text such as `310, 72, 70` or `uncut`."""
    if isinstance(bands, str):
        text, uncut = re.subn(UNCUT, " ", unicodedata.normalize("NFKC", bands).lower())
        words = re.sub(r"bp|no visible band|[,;+/~|]", " ", text).split()
        # 1,200 could be one band or two, and so could 1 200 and 250.150.
        wrong = [word for word in words if not re.fullmatch(r"[1-9]\d+(\.\d\d?)?|[1-9]", word)]
        wrong += re.findall(r"(?<![\d.])\d[,.\s]\d{3}\b|^\s*\d\s*$", text)
        sizes = [] if wrong else list(map(float, words))
    else:
        values, uncut = list(bands) if isinstance(bands, Iterable) else [bands], 0
        wrong = [repr(one) for one in values if not isinstance(one, numbers.Real) or isinstance(one, bool)]
        sizes = [] if wrong else list(map(float, values))
    wrong += [f"{size:g}" for size in sizes if not (math.isfinite(size) and 0 < size <= LONGEST_BAND)]
    if wrong:
        raise SkerryError(
            f"{wrong[0]!r:.40} in {name} is no band size. Write base pairs as in {name}=1200,310,72, or uncut."
        )
    return Reading(tuple(sizes), bool(uncut))


def split_lanes(arguments: Iterable[str]) -> dict[str, str]:
    """Each lane's text by its enzymes, from words such as `RsaI=310,72` and `EcoRI+BamHI=250,100`."""
    enzyme = rf"(?!(?i:bp|{UNCUT})\b)[A-Za-z][\w.-]*"
    stray, *parts = re.split(rf"\b({enzyme}(?:\s*\+\s*{enzyme})*)\s*[=:]", " ".join(arguments))
    if stray.strip():
        raise SkerryError(f"{stray.strip()!r} is neither a lane nor a file. Write each lane as in RsaI=310,72,70.")
    lanes: dict[str, str] = {}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        if name.lower() in map(str.lower, lanes):
            raise SkerryError(f"{name} is given twice. List each lane's bands once.")
        lanes[name] = text
    return lanes


def read_sheet(path: Path, catalogue: Catalogue, panel: Sequence[str]) -> tuple[list[SampleRow], list[str]]:
    """Each row's sample and readings, and the panel's lanes that have no column. An empty cell is a lane not run."""
    from ..tables import read_table
    from ..tables.table import name_key
    from .labels import text_columns

    table = read_table(path, [*SAMPLE_COLUMNS, *(name for one in catalogue.enzymes for name in one.sold_as)])
    columns = text_columns(table)
    lanes = {name: lane for name in columns if (lane := _lane_of(path, name, catalogue))}
    present = {catalogue.own_names(lane) for lane in lanes.values()}
    unread = [lane for lane in panel if catalogue.own_names(lane) not in present]
    for name in columns:
        if name not in lanes and name_key(name) not in SAMPLE_COLUMNS:
            _refuse_misspelt(path, name, columns[name], catalogue, unread)
    if not lanes:
        raise SkerryError(f"{path} has no column that names an enzyme. Give it a header such as sample,RsaI,DdeI.")
    if len(present) < len(lanes):
        raise SkerryError(f"{path} has two columns for one enzyme. Keep one.")
    others = sorted(
        (name for name in columns if name not in lanes), key=lambda name: name_key(name) not in SAMPLE_COLUMNS
    )
    samples = []
    for row in range(len(table)):
        cells = {lane: columns[name][row] for name, lane in lanes.items()}
        try:
            readings = {lane: read_lane(lane, cell) for lane, cell in cells.items() if not NOT_RUN.fullmatch(cell)}
        except SkerryError as error:
            raise SkerryError(f"{table.place(row)}: {error}") from None
        sample = columns[others[0]][row] if others else ""
        if sample or readings:  # else it holds units or remarks
            samples.append((sample or f"row {row + 1}", readings))
    return samples, unread


def _lane_of(path: Path, column: str, catalogue: Catalogue) -> str | None:
    """The lane that a column's name means."""
    try:
        lanes = catalogue.lane_names([_bare(column)])
    except SkerryError:
        return None
    if len(lanes) > 1:
        raise SkerryError(f"{path}, header: {column!r} names several enzymes. Join them with + if they share a tube.")
    return lanes[0] if lanes else None


def _refuse_misspelt(path: Path, column: str, cells: list[str], catalogue: Catalogue, unread: list[str]) -> None:
    """A lane must not pass for a column of remarks: one with numbers in it, and a name that is nearly an enzyme's."""
    if not any(re.match(rf"(?i)\d\d|{UNCUT}", cell) for cell in cells):
        return
    name = _bare(column)
    # In most typefaces a small L is the Roman one.
    as_meant = re.sub(r"[il|!]+$", lambda ones: "i" * len(ones[0]), name.lower())
    wanted = {lane.lower(): lane for lane in unread}
    known = {one.lower(): one for enzyme in catalogue.enzymes for one in enzyme.sold_as}
    near = difflib.get_close_matches(as_meant, wanted, 1, 0.6) or difflib.get_close_matches(as_meant, known, 1, 0.8)
    has_bands = any(re.fullmatch(rf"(?i)(\d\d+( ?bp)?[,;+ ]+)+\d\d+( ?bp)?|{UNCUT}", cell) for cell in cells)
    looks_like_enzyme = re.fullmatch(r"([A-Za-z]{3}\w{0,5}? ?[IVX][IVXl]*(-HF)?\s*\+?\s*){1,3}", name)
    if near or looks_like_enzyme or (unread and has_bands):
        lacking = f", and the panel's {' and '.join(unread)} has no column" if unread else ""
        remedy = f"Did you mean {(known | wanted)[near[0]]!r}?" if near else "Correct it, or remove the column."
        raise SkerryError(f"{path}, header: {column!r} is no enzyme for typing{lacking}. {remedy}")


def _bare(column: str) -> str:
    return re.sub(r"(?i)[\s_]*(\(bp\)|\[bp]|\bbp|bands?|digest|sizes?)$", "", column)
