"""What given lanes cannot do: the types that they leave together, and the mixtures that they hide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from ...base.arrays import Array
from .fragments import FragmentTable
from .gel import Gel, distinct_lanes
from .readings import SIZING_ERROR, Expected, padded

MOST_PAIRS = 5000  # of a group's records, on which further lanes are tried


class FurtherLane(TypedDict):
    """The enzyme that tells most of a group's look-alike records apart."""

    enzyme: str
    splits_all: bool


class Group(TypedDict):
    """Types of which each has a record that looks like one of another of them."""

    types: list[str]  # the one with most such records first
    records: int  # that look like another type
    further_lane: FurtherLane | None


def lane_text(lane: FurtherLane | None) -> str:
    """For a table's cell."""
    return "none" if lane is None else lane["enzyme"] + ("" if lane["splits_all"] else ", in part")


class Likeness:
    """Which of a table's records look alike, with each lane's comparisons made once."""

    def __init__(self, table: FragmentTable, gel: Gel) -> None:
        self.table, self.gel = table, gel
        self.types = np.array([sample.type for sample in table.samples], dtype=object)
        self._lanes: dict[str, tuple[Array, Array]] = {}

    def groups(self, confused: Array) -> list[tuple[Group, Array]]:
        """From (n, n) booleans on records of different types: each group and its records, the largest first."""
        left, groups = np.asarray(confused.any(axis=1)), []
        numbers = self.table.type_numbers
        while left.any():
            rows, reached = np.zeros_like(left), np.arange(len(left)) == left.argmax()
            while (reached != rows).any():
                rows, reached = reached, left & np.isin(numbers, numbers[reached | confused[reached].any(axis=0)])
            left &= ~rows
            lane = self.further_lane(np.argwhere(np.triu(confused & rows)))
            groups.append((Group(types=list(self.by_type(rows)), records=int(rows.sum()), further_lane=lane), rows))
        return sorted(groups, key=lambda one: -one[0]["records"])

    def by_type(self, chosen: Array) -> dict[str, int]:
        """How many of the marked records each type has, most first."""
        return dict(Counter(self.types[chosen]).most_common())

    def further_lane(self, pairs: Array) -> FurtherLane | None:
        """For (n, 2) records. Of enzymes that split as many, the one with the clearest gaps, and then fewest bands."""
        pairs = pairs[:: 1 + len(pairs) // MOST_PAIRS]
        standings = {}
        for name in self.table.offered:
            levels, kinds = self._lane(name)
            differences = levels[kinds[pairs[:, 0]], kinds[pairs[:, 1]]]
            bands = len(self.table.lanes_of(name)[pairs[0, 0]].bands)
            standings[name] = int(np.count_nonzero(differences)), int(differences.sum()), -bands
        best = max(standings, key=standings.__getitem__, default=None)
        if best is None or not standings[best][0]:
            return None
        return {"enzyme": best, "splits_all": standings[best][0] == len(pairs)}

    def hidden_mixtures(self, lanes: Sequence[str]) -> int:
        """The pairs of types in which some record adds no band to one of the other type, and yet is not named."""
        hides, fits = np.ones((2, len(self.types), len(self.types)), dtype=bool)
        for name in lanes:
            distinct, kinds = distinct_lanes([lane.as_read() for lane in self.table.lanes_of(name)])
            expected = Expected(distinct, self.gel, SIZING_ERROR / 100)
            sizes = padded([self.gel.seen(lane.bands) for lane in distinct])
            hides &= expected.fit(sizes, allow_missing=True)[kinds].take(kinds, axis=1)
            fits &= expected.fit(sizes).T[kinds].take(kinds, axis=1)
        numbers = self.table.type_numbers
        pairs = np.zeros((numbers.max() + 1,) * 2, dtype=bool)
        pairs[tuple(numbers[rows] for rows in np.nonzero(hides & ~fits))] = True
        return int(np.triu(pairs | pairs.T, 1).sum())

    def _lane(self, name: str) -> tuple[Array, Array]:
        """Between distinct lanes, 1 if they differ and 2 if also on a gel half as good; and each record's lane."""
        if name not in self._lanes:
            distinct, kinds = distinct_lanes(self.table.lanes_of(name))
            coarse = replace(self.gel, percent=min(2 * self.gel.percent, 99))
            self._lanes[name] = 2 - self.gel.alike(distinct).astype(np.int8) - coarse.alike(distinct), kinds
        return self._lanes[name]
