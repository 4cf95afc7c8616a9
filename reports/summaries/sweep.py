"""A sweep, in words."""

import functools
import itertools
from typing import TYPE_CHECKING, Any

from .sections import Block, Section, Table
from .text import listed

if TYPE_CHECKING:
    from ...islands import Result
    from ..charts import Chart

Row = dict[str, Any]  # of `effects.parquet`

NEGLIGIBLE, WORTH_A_WORD = 0.01, 0.05  # shares of the variance
TERMINAL_ROWS, MOST_CHARTED = 12, 6
_few = functools.partial(listed, most=6, separator=", ", rest="")
METHOD = (
    "An effect is a share of an output's variance over the ranges swept. The first-order effect is a variable's alone, "
    "and the total includes all that it does together with others."
)


def sweep_sections(result: "Result") -> list[Section]:
    """A table and a conclusion for each output. The terminal has the tables only while they fit on a screen."""
    rows = result.table("effects").to_pylist() if result.folder.exists("effects.parquet") else []
    outputs = [sorted(own, key=_size, reverse=True) for _, own in itertools.groupby(rows, lambda row: row["output"])]
    is_short = len(outputs) == 1 or len(rows) + 5 * len(outputs) <= 3 * TERMINAL_ROWS
    sections = [_section(result, own, place, is_short) for place, own in enumerate(outputs)]
    if not is_short:
        lines = [f"{own[0]['output']}: {_conclusion(own)[0]}" for own in outputs[:TERMINAL_ROWS]]
        if len(outputs) > len(lines):
            lines.append(f"... and {len(outputs) - len(lines):,} more outputs")
        sections.append(Section("", ["\n".join(lines)], only_in="terminal"))
    files = "Every row is in evaluations.parquet" + (", and every effect in effects.parquet" if rows else "")
    return [
        *sections,
        Section("Method", [METHOD if rows else "There are too few numbers to tell any effect."]),
        Section("", [f"{files}. For charts: skerry report {result.folder}"], only_in="terminal"),
    ]


def _section(result: "Result", rows: list[Row], place: int, is_short: bool) -> Section:
    def charts() -> list["Chart"]:
        from ..sweep_charts import sweep_charts

        return sweep_charts(result, rows, _strongest_pair(rows), place) if place < MOST_CHARTED else []

    columns = {"variable": [row["variable"] for row in rows]}
    for name in ("first_order", "total"):
        if rows[0][name] is not None:
            columns[name.replace("_", " ")] = [_with_interval(row, name) for row in rows]
    intervals = "" if rows[0]["total_low"] is None else ", with 95% intervals"
    caption = f"{rows[0]['output']}: shares of its variance{intervals}"
    table = Table(caption, list(columns), list(zip(*columns.values(), strict=True)), TERMINAL_ROWS)
    words = "\n".join(_conclusion(rows))
    blocks: list[Block] = [table, words] if len(columns) > 1 else [f"{rows[0]['output']}: {words}"]
    return Section(rows[0]["output"], blocks, charts, only_in=None if is_short else "page")


def _strongest_pair(rows: list[Row]) -> list[str]:
    """The two variables that do most together or, if none do much, the two with the largest effects."""
    top = max(rows, key=lambda row: row["with_partner"] or 0)
    if (top["with_partner"] or 0) >= WORTH_A_WORD:
        return [top["variable"], top["partner"]]
    return [row["variable"] for row in rows[:2]]


def _conclusion(rows: list[Row]) -> list[str]:
    first = rows[0]
    lines = _effects(rows) if first["first_order"] is not None else ["It does not vary measurably with the variables."]
    if (first["noise"] or 0) >= NEGLIGIBLE:
        lines.append(f"Noise makes {first['noise']:.0%} of one evaluation's variance, and is left out of the effects.")
    if first["used"] < 1:
        lines = lines if first["first_order"] is not None else ["Too few points have a value to tell any effect."]
        lines[0] += f" This rests on {min(first['used'], 0.99):.0%} of the design, as the rest has missing values."
    elif first["total"] is not None and first["total_low"] is None:
        lines[0] += " These are rough, as the points are too few for intervals."
    return lines


def _effects(rows: list[Row]) -> list[str]:
    has_totals = rows[0]["total"] is not None
    large = [f"{row['variable']} ({_size(row):.0%})" for row in rows if _size(row) >= NEGLIGIBLE]
    small = [row["variable"] for row in rows if _size(row) < NEGLIGIBLE]
    lines = [f"What matters, most first: {_few(large)}." if large else "No variable is seen to matter alone."]
    if small and large:
        lines.append(f"{'Under 1%' if has_totals else 'No effect seen alone'}: {_few(small)}.")
    rest = 1 - sum(row["first_order"] for row in rows)
    if has_totals and (together := max(row["with_partner"] or 0 for row in rows)) >= WORTH_A_WORD:
        pair = " with ".join(_strongest_pair(rows))
        lines.append(f"The strongest pair is {pair}, which together make {together:.0%}.")
    if rest >= WORTH_A_WORD and not has_totals:
        lines.append(f"The other {rest:.0%} is noise, or comes from variables together. --design effects tells which.")
    elif has_totals and rows[0]["noise"] is None and min(_size(row) - row["first_order"] for row in rows) >= NEGLIGIBLE:
        lines.append("If the model is noisy, that has raised every total. Repeats would take it out.")
    return lines


def _size(row: Row) -> float:
    return float(row["total"] or row["first_order"] or 0)


def _with_interval(row: Row, name: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return f"{row[name]:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")
