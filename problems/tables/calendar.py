"""Deciding how a column writes its dates: the order of their parts, their century and their time zone."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.dates import days_of
from ...base.errors import SkerryError
from .cells import TELLING_ROWS, Parsed, folded, matches, parse_dates, possible_orders
from .columns import DateOrder
from .options import DataOptions
from .table import Table
from .values import unreadable_cell

# Spreadsheets read two digits as a year from 1930 on, and POSIX from 1969. Where they differ, the century is in doubt.
FIRST_YEARS = 1930, 1969
DAYS_A_YEAR = 365.2425


class Dates(NamedTuple):
    """A column's days since 1970, and the settings of `days_of` that read further rows alike."""

    parsed: Parsed
    order: DateOrder
    first_year: int
    zone: int | None
    is_order_shown: bool


def are_numbered_dates(name: str, values: Array) -> bool:
    """Written as 20240131, or under the name of a date as a spreadsheet's count of days."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low >= 10_000 and 25_569 <= high < 60_000:  # SAS and R count from later days, and so stay below
        return bool(re.search(r"(?i:(?<![a-z])(?<!to.)(date|datum|dob|fecha)(?![a-z])|birthd)|[a-z]Date", name))
    if not 19_000_101 <= low <= high <= 21_001_231:
        return False
    values = values[~np.isnan(values)]
    months, days = np.divmod(values % 10_000, 100)
    return bool(((values % 1 == 0) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def read_dates(table: Table, name: str, options: DataOptions) -> Dates | None:
    """The one reading in which every cell is a date, or None if most are none. Raises `SkerryError` if in doubt."""
    cells, text = table.columns[name], folded(table.columns[name])

    def doubt(rows: Array, question: str) -> None:
        if len(rows):
            cell = cells[rows[0]].as_py()
            raise SkerryError(f"{table.place(rows[0])}: {cell!r} in the column {name!r} could {question}")

    zone, first_year = _usual_zone(text.slice(0, TELLING_ROWS).to_pylist()), options.first_year or FIRST_YEARS[0]
    orders = [options.dates] if options.dates else possible_orders(text)
    readings = {order: parse_dates(cells, order, first_year, zone) for order in orders}
    fitting = [order for order in orders if not len(readings[order].unreadable)]
    if not fitting:
        parsed = min(readings.values(), key=lambda one: len(one.unreadable))
        if len(parsed.unreadable) > np.count_nonzero(~np.isnan(parsed.values)):
            return None  # times of day, say
        remedy = f"Correct the cell, or pass --dates dmy, mdy or ymd, or --ignore {name!r}."
        raise unreadable_cell(table, name, parsed.unreadable[0], "a date like the others", remedy)

    def differing(one: Parsed, other: Parsed) -> Array:
        return np.flatnonzero(np.abs(one.values - other.values) > 0)

    centuries = dict.fromkeys(fitting, np.zeros(0))
    if not options.first_year:
        yearless = np.flatnonzero(matches(text, r"^[a-z]+\.?( [0-3]?|-)\d$"))
        doubt(yearless, "end in a day or in a year. If a year, give --first-year; else add the year, or use --ignore.")
        for order in fitting if (readings[fitting[0]].values < 0).any() or len(fitting) > 1 else ():
            centuries[order] = differing(readings[order], parse_dates(cells, order, FIRST_YEARS[1], zone))
    # A 30th or a 31st is far likelier than a year that would be in doubt.
    order, *rivals = [order for order in fitting if not len(centuries[order])] or fitting
    for rival in rivals:
        parts = " or ".join({"d": "the day", "m": "the month", "y": "the year"}[one[0]] for one in (order, *rivals))
        choices = " or ".join(f"--dates {one}" for one in (order, *rivals))
        doubt(differing(readings[order], readings[rival]), f"have {parts} first. Say which: {choices}")
    doubt(centuries[order], "be in either century. Give the earliest year that it may be, as in --first-year 1930")
    days = readings[order].values
    middle = 1970 + (np.nanmin(days) + np.nanmax(days)) / 2 / DAYS_A_YEAR
    is_order_shown = bool(options.dates) or orders != ["ymd"]
    return Dates(readings[order], order, options.first_year or round(middle) - 50, zone, is_order_shown)


def _usual_zone(texts: list[str]) -> int | None:
    """The commonest that the cells name, in minutes east, so that cuts are printed by the user's own clock."""
    zones = Counter[int]()
    for text in texts:
        named = re.search(r":\d\d[\d.]* ?(?:[ap]m)? ?((?:z|utc|gmt|[+-]).*)", text)
        if named and (midnight := days_of(f"1970-01-01 00:00{named[1]}", "ymd", 0, 0)) is not None:
            zones[round(-1440 * midnight)] += 1
    return max(sorted(zones), key=zones.__getitem__, default=None)
