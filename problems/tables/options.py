"""The settings that every problem on a table shares."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ...base.validation import Count, Names, Rate, Text, Whole
from .columns import DateOrder


@dataclass(frozen=True)
class DataOptions:
    """How columns are read, and how rows are held out and counted."""

    test_size: Annotated[Rate, Field(lt=1)] | None = None
    split_seed: Whole = 0  # a run's own seed, unless set
    hold_out: Literal["auto", "rows"] = "auto"  # "rows" does not look for subjects and copies
    group: Text | None = None  # the column whose equal values stay on one side
    time: Text | None = None  # the column whose latest rows are held out
    fold: tuple[Count, Annotated[Count, Field(ge=2)]] | None = None  # hold out this one of so many parts
    weight: Text | None = None  # the column that says how much each row counts
    ignore: Names = ()
    keep: Names = ()  # columns to use although they look like identifiers
    categorical: Names = ()
    decimal: Literal[".", ","] | None = None
    dates: DateOrder | None = None
    first_year: Annotated[Count, Field(ge=1000, le=2100)] | None = None  # the earliest that two digits can mean
