"""A given set of enzymes on a table's sequences: what a laboratory needs in order to use it."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.spreadsheet import as_csv
from .fragments import FragmentTable, Sample
from .gel import Gel
from .groups import Group, Likeness, lane_text
from .lanes import Lane
from .rare_patterns import RARE
from .trial import Readings, Trial

CLOSEST_PAIRS = 5


class Pattern(NamedTuple):
    """Records of one type whose lanes no eye would tell apart, and the lanes of the commonest of them."""

    type: str
    lanes: tuple[Lane, ...]
    rows: list[int]


class KeyRow(NamedTuple):
    """A pattern in the typing key, as the cells of a table."""

    lanes: list[str]
    type: str
    records: int
    looks_like: str
    group: str
    further_lane: str


@dataclass(frozen=True, eq=False)
class Panel:
    """Each of `enzymes` is a lane, which may join several with `+`."""

    table: FragmentTable
    gel: Gel
    enzymes: list[str]
    known: FragmentTable  # the table, and any further variants that a sample could be
    shared_likeness: Likeness | None = None  # where many panels are described

    @functools.cached_property
    def likeness(self) -> Likeness:
        """Of the known records."""
        return self.shared_likeness or Likeness(self.known, self.gel)

    def groups(self, classes: Mapping[str, int] | None = None) -> list[tuple[Group, Array]]:
        """The types that these lanes cannot tell apart, and their known records that are to blame."""
        confused = self.on_all_known().confused()
        if classes:
            numbers = np.array([classes[sample.type] for sample in self.known.samples])
            confused &= numbers[:, None] != numbers
        return self.likeness.groups(confused)

    def on_all_known(self) -> "Panel":
        """The same enzymes on every sequence that a sample could be."""
        return replace(self, table=self.known)

    def confused_variants(self) -> int | None:
        """The pairs left confused among all known sequences, if those are more than the table's."""
        return int(self.on_all_known().confused().sum()) // 2 if self.known.samples != self.table.samples else None

    def rows(self) -> list[tuple[Sample, tuple[Lane, ...]]]:
        """Each sample with its lanes."""
        columns = [self.table.lanes_of(enzyme) for enzyme in self.enzymes]
        return [(sample, tuple(lanes)) for sample, *lanes in zip(self.table.samples, *columns, strict=True)]

    def records(self) -> list[dict[str, Any]]:
        """Each sample's name, type and bands, as JSON values."""
        return [
            {
                "name": sample.name,
                "type": sample.type,
                "lanes": {enzyme: list(lane.bands) for enzyme, lane in zip(self.enzymes, lanes, strict=True)},
                "doubtful_lanes": [name for name, lane in zip(self.enzymes, lanes, strict=True) if lane.is_doubtful],
            }
            for sample, lanes in self.rows()
        ]

    def patterns(self) -> list[Pattern]:
        """Type by type, the commonest first. Sizes within half of what the gel resolves make one pattern."""
        fine, rows = replace(self.gel, percent=self.gel.percent / 2), self.rows()
        is_same = ~self._of_different_types()
        for enzyme in self.enzymes:
            is_same &= fine.alike([lane.as_read() for lane in self.table.lanes_of(enzyme)])
        copies = Counter((sample.type, lanes) for sample, lanes in rows)
        rank = [(any(lane.is_doubtful for lane in lanes), -copies[sample.type, lanes]) for sample, lanes in rows]
        is_left, by_type = np.ones(len(rows), dtype=bool), defaultdict(list)
        for row in sorted(range(len(rows)), key=rank.__getitem__):
            if is_left[row]:
                members = np.flatnonzero(is_same[row] & is_left)
                is_left[members] = False
                by_type[rows[row][0].type].append(Pattern(rows[row][0].type, rows[row][1], members.tolist()))
        return [one for name in self.table.types for one in sorted(by_type[name], key=lambda one: -len(one.rows))]

    def trial(self) -> Trial | None:
        """How often the known records are typed rightly."""
        if len(self.table.types) < 2:
            return None
        trial = Readings(self.known, self.gel, self.enzymes).trial(np.ones(len(self.enzymes), dtype=bool))
        trial["hidden_mixtures"] = self.likeness.hidden_mixtures(self.enzymes)
        return trial

    def odd_records(self) -> list[dict[str, Any]]:
        """The records with a pattern that is rare in their type, and looks like another type's."""
        alike, others = self._alike(), self._of_different_types()
        is_rare = (alike & ~others).sum(axis=1) < RARE * (~others).sum(axis=1)
        samples, odd = self.table.samples, []
        for row in np.flatnonzero(is_rare & (alike & others).any(axis=1)):
            types = dict.fromkeys(one.type for one in itertools.compress(samples, alike[row] & others[row]))
            odd.append({"name": samples[row].name, "type": samples[row].type, "looks_like": list(types)})
        return odd

    def summary(self) -> dict[str, Any]:
        """What `skerry digest --json` prints."""
        samples, confused, catalogue = self.table.samples, self.confused(), self.table.catalogue
        pairs = [(samples[first], samples[second]) for first, second in np.argwhere(np.triu(confused)).tolist()]
        by_types = {frozenset((first.type, second.type)): (first, second) for first, second in reversed(pairs)}
        examples = list(reversed(by_types.values()))
        names = dict.fromkeys(name for lane in self.enzymes for name in lane.split("+"))
        return self.table.notes | {
            "sequences": len(samples),
            "types": len(self.table.types),
            "gel": vars(self.gel),
            "enzymes": self.enzymes,
            "enzymes_from": catalogue.source,
            "enzyme_details": {name: catalogue.details(name) for name in names},
            "lone_sites": [name for name in names if self.table.cuts_poorly(name)],
            # A download of hundreds of records would give tens of thousands of pairs.
            "confused": [
                [one.name for one in pair] for pair in (examples if self.table.notes.get("prepared") else pairs)
            ],
            "confused_types": [[one.type for one in pair] for pair in examples],
            "confused_variants": self.confused_variants(),
            "closest_pairs": self.closest_pairs(self._of_different_types() & ~confused),
            "groups": [group for group, _ in self.groups()],
            "odd_records": self.odd_records(),
            "trial": self.trial(),
            "records": self.records(),
        }

    def confused(self) -> Array:
        """(n, n): the sequences of different types that look the same in every lane."""
        return np.asarray(self._alike() & self._of_different_types())

    def closest_pairs(self, among: Array) -> list[dict[str, Any]]:
        """The pairs of types whose clearest lane is least clear. `among` says which pairs of sequences count."""
        margins, clearest = np.zeros(among.shape, dtype=np.float32), np.zeros(among.shape, dtype=np.uint8)
        for number, enzyme in enumerate(self.enzymes):
            own = self.gel.margins(self.table.lanes_of(enzyme))
            clearest[own > margins] = number
            np.maximum(margins, own, out=margins)
        places = np.flatnonzero(np.triu(among))
        pairs: dict[frozenset[str], dict[str, Any]] = {}
        for place in places[np.argsort(margins.flat[places], kind="stable")]:
            first, second = (self.table.samples[index] for index in divmod(place, len(among)))
            pair = {"types": [first.type, second.type], "sequences": [first.name, second.name]}
            pair |= {"enzyme": self.enzymes[clearest.flat[place]], "margin": round(float(margins.flat[place]), 1)}
            pairs.setdefault(frozenset((first.type, second.type)), pair)
            if len(pairs) == CLOSEST_PAIRS:
                break
        return list(pairs.values())

    def band_table(self) -> str:
        """CSV with every fragment of every sequence, the invisible ones too."""
        rows = [
            (
                sample.name,
                sample.type,
                _product(lanes[0]),
                *(_cell(lane, ([band] for band in lane.bands)) for lane in lanes),
            )
            for sample, lanes in self.rows()
        ]
        return as_csv(("name", "type", "product", *self.enzymes), rows)

    def key_rows(self) -> list[KeyRow]:
        """The typing key: the bands as a gel shows them, sorted lane by lane for looking up."""
        everything = self.on_all_known()
        confused, types = everything.confused(), self.likeness.types
        group_of = {row: group for group, members in self.groups() for row in np.flatnonzero(members).tolist()}
        rows = []
        for pattern in everything.patterns():
            seen = [self.gel.visible_groups(lane.bands) for lane in pattern.lanes]
            cells = list(map(_cell, pattern.lanes, seen))
            others = "; ".join(dict.fromkeys(types[confused[pattern.rows].any(axis=0)]))
            group = next((group_of[row] for row in pattern.rows if row in group_of), None)
            advice = (" / ".join(group["types"]), lane_text(group["further_lane"])) if group else ("", "")
            rows.append((seen, KeyRow(cells, pattern.type, len(pattern.rows), others, *advice)))
        return [row for _, row in sorted(rows, reverse=True)]

    def typing_key(self) -> str:
        """The key as CSV."""
        self.table.require_true_sizes()
        header = [*self.enzymes, "type", "sequences", "looks the same as", "group", "further lane"]
        return as_csv(header, [(*row.lanes, *row[1:]) for row in self.key_rows()])

    def _alike(self) -> Array:
        alike = np.ones((len(self.table.samples),) * 2, dtype=bool)
        for enzyme in self.enzymes:
            alike &= self.gel.alike(self.table.lanes_of(enzyme))
        return alike

    def _of_different_types(self) -> Array:
        return np.asarray(self.table.type_numbers[:, None] != self.table.type_numbers)


def _product(lane: Lane) -> int | str:
    return lane.uncut[0] if len(lane.uncut) == 1 else " + ".join(map(str, lane.uncut)) + " bp"


def _cell(lane: Lane, groups: Iterable[list[int]]) -> str:
    """With the unit, a spreadsheet takes no cell for a date or a number."""
    listed = " + ".join("/".join(map(str, group)) for group in groups)
    text = f"{listed} bp" if listed else "no visible band"
    if lane.open_band:
        text += f" ({lane.open_band.listed} is a lower bound)"
    return f"{text} (may be cut further)" if lane.is_doubtful else text
