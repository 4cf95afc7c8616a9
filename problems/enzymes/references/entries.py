"""A record on its way to becoming a reference, and the account of what was done with it."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ....base.arrays import Array
from ....base.spreadsheet import as_csv
from ..bases import base_sets, reverse_complement
from ..digestion import Molecule
from ..records import Record
from .words import commonness, words_of


class Reason(StrEnum):
    """Why a record is set aside."""

    LEFT_OUT = "left out"
    NO_SPECIES = "no species named"
    NO_PRODUCT = "no product"
    AMBIGUOUS = "ambiguous bases"
    NEARER_ANOTHER = "nearer another type"
    OFF_TARGET = "off target"
    SHORT = "short"


@dataclass(eq=False)
class Entry:
    """`bases` is the stretch that is compared with others: the product if there is one, else the record."""

    name: str
    type: str
    record: Record
    molecules: list[Molecule] = field(default_factory=list)  # what is digested
    reason: Reason | None = None
    remarks: list[str] = field(default_factory=list)
    is_reversed: bool = False
    is_completed: bool = False
    is_cropped: bool = False
    spans_origin: bool = False
    stray: str = ""  # why it is to be set aside as nearer another type, once it has its molecules for the trial

    def __post_init__(self) -> None:
        self.bases = base_sets(self.record.sequence)

    @functools.cached_property
    def words(self) -> Array:
        """Of `bases`."""
        return words_of(self.bases)

    def compare_by(self, bases: Array) -> None:
        """Replace `bases`."""
        self.bases = bases
        vars(self).pop("words", None)

    def turn_round(self) -> None:
        """Read it from the other strand."""
        self.compare_by(reverse_complement(self.bases))
        self.is_reversed = not self.is_reversed

    def set_aside(self, reason: Reason, remark: str = "") -> None:
        """Keep it out of the design and the key."""
        self.reason, self.molecules = reason, []
        self.remarks = [remark] if remark else []

    @property
    def label(self) -> str:
        """The first word of its name, which is mostly an accession."""
        return re.sub(r"^gi\|\d+\|\w+\|([^|]+)\|.*", r"\1", self.name.split()[0])

    @property
    def outcome(self) -> str:
        """In a word or two."""
        if self.reason:
            return "set aside"
        return "completed" if self.is_completed else "cropped" if self.is_cropped else "used"


def in_use(entries: Iterable[Entry]) -> list[Entry]:
    """Those that are not set aside."""
    return [entry for entry in entries if not entry.reason]


def by_type(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """In the order of the file."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.type].append(entry)
    return dict(groups)


def most_typical_first(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Each type's entries by how common their words are in it. Of equals, the least like other types leads."""
    overall = dict(zip(entries, commonness([entry.words for entry in entries]), strict=True))
    ranked = {}
    for name, group in by_type(entries).items():
        order = np.lexsort(([overall[entry] for entry in group], -commonness([entry.words for entry in group])))
        ranked[name] = [group[place] for place in order]
    return ranked


def records_csv(entries: Iterable[Entry]) -> str:
    """For every record, what was done and why."""
    rows = []
    for entry in entries:
        turned = ["read from the other strand"] if entry.is_reversed and not entry.reason else []
        products = " + ".join(str(len(one.sequence)) for one in entry.molecules)
        outcome = entry.outcome, str(entry.reason or ""), "; ".join([*entry.remarks, *turned])
        rows.append((entry.name, entry.type, *outcome, len(entry.record.sequence), products, entry.record.file.name))
    return as_csv(("name", "type", "outcome", "reason", "details", "record length", "product", "file"), rows)
