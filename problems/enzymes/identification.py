"""From the lanes of one sample to the types that could have made them."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from .fragments import FragmentTable
from .gel import Gel
from .groups import FurtherLane, Likeness
from .lanes import Lane
from .readings import Expected, Reading, mixed

MOST_ERROR = 50  # percent
LOST = 1.5  # times the floor: a band up to this size is easily missed
MOST_TRIPLES = 20_000  # with more, the lanes are too crowded to tell anything


@dataclass(frozen=True)
class Identification:
    """Only `matches` names a sample. The rest says what else would explain its bands."""

    matches: list[str]  # every type that fits alone, the one with most fitting records first
    sequences: list[str]  # those of their sequences that fit
    mixtures: list[list[str]]  # if no type surely fits: pairs that fit together, or threes if nothing else does
    doubtful: list[str]  # the matches that fit only by some reading of their ambiguous bases
    if_uncut: dict[str, list[str]]  # for each lane that shows no cut, further types that fit if its digest failed
    partial: dict[str, list[str]]  # types that fit if these lanes are partly digested, if no type surely fits
    hints: dict[str, list[str]]  # if nothing explains the bands: for each lane, the types that fit all the others
    records: dict[str, int]  # how many of each match's records fit
    further_lane: FurtherLane | None  # that would split the matches, if they are several
    hidden: list[str]  # further types that would add no band to a match, so that a mixture cannot be ruled out
    if_faint: dict[str, int]  # if no type fits: those that would on a gel with this higher floor
    unread: list[str] = field(default_factory=list)  # the panel's lanes for which a sheet has no column

    @property
    def verdict(self) -> str:
        """`match`, `mixture`, `partial digest` or `no match`."""
        if self.matches:
            return "match"
        return "mixture" if self.mixtures else "partial digest" if self.partial else "no match"


class _Column:
    """One enzyme's distinct lanes, and what each would look like under each mishap."""

    def __init__(self, lanes: Iterable[Lane], gel: Gel, error: float) -> None:
        numbers: dict[Lane, int] = {}
        self.kinds = np.array([numbers.setdefault(lane, len(numbers)) for lane in lanes])
        self.lanes, self.gel, self.error = list(numbers), gel, error
        self._expected: dict[Callable[[Lane], Lane] | None, Expected] = {}

    def fit(self, reading: Reading, change: Callable[[Lane], Lane] | None = None) -> Array:
        """For each sample, whether its lane fits after the change."""
        return np.asarray(self._after(change).fit_reading(reading)[self.kinds])

    def as_parts(self, reading: Reading) -> tuple[Array, Array]:
        """As `Expected.as_parts`, for each sample."""
        is_part, gives = self._after(Lane.as_read).as_parts(reading)
        return is_part[self.kinds], gives[self.kinds]

    def fit_together(self, reading: Reading, samples: Array) -> Array:
        """For each row of samples, whether they fit as a mixture."""
        distinct, kinds = np.unique(np.sort(self.kinds[samples]), axis=0, return_inverse=True)
        lanes = [mixed([self.lanes[kind].as_read() for kind in row]) for row in distinct]
        return np.asarray(Expected(lanes, self.gel, self.error).fit_reading(reading)[kinds.ravel()])

    def _after(self, change: Callable[[Lane], Lane] | None) -> Expected:
        if change not in self._expected:
            lanes = list(map(change, self.lanes)) if change else self.lanes
            self._expected[change] = Expected(lanes, self.gel, self.error)
        return self._expected[change]


class Identifier:
    """Reads any number of samples against one table. `error` is in percent."""

    def __init__(self, table: FragmentTable, gel: Gel, error: float) -> None:
        if isinstance(error, bool) or not isinstance(error, int | float) or not 0 <= error <= MOST_ERROR:
            raise SkerryError(f"error cannot be {error!r:.80}. Give a percentage from 0 to {MOST_ERROR}.")
        table.require_true_sizes()
        self.table, self.gel, self.error = table, gel, error / 100
        self._likeness = Likeness(table, gel)
        self._types = self._likeness.types
        self._columns: dict[str, _Column] = {}

    def identify(self, readings: Mapping[str, Reading]) -> Identification:
        """From each lane's reading, by its enzyme's name."""
        if not readings:
            raise SkerryError("There are no bands to identify. Give them by enzyme, as in RsaI=310,72,70.")
        names, lanes = list(readings), [(self._column(name), reading) for name, reading in readings.items()]

        def fits(change: Callable[[Lane], Lane] | None = None) -> Array:
            return np.array([column.fit(reading, change) for column, reading in lanes])

        fitting = fits()  # (lanes, records)
        alone = np.asarray(fitting.all(axis=0))
        is_sure = alone & fits(Lane.as_read).all(axis=0)  # also if no ambiguous base makes a cut
        records, sure = self._likeness.by_type(alone), self._types_where(is_sure)
        matches, parts = list(records), self._parts(lanes)

        only_misfit = ~fitting & ((~fitting).sum(axis=0) == 1) & ~np.isin(self._types, matches)
        failed = only_misfit & fits(Lane.undigested)

        # A record of each sure type, mixed with each record of another type that might add no band.
        examples = {self._types[row]: row for row in reversed(parts) if is_sure[row]}.values()
        with_match = itertools.product(examples, [row for row in parts if self._types[row] not in matches])
        hidden = dict.fromkeys(other for _, other in self._mixtures(lanes, with_match))

        mixtures, partial = [], dict[str, list[str]]()
        if not sure:
            mixtures = self._mixtures(lanes, _explaining(parts, lanes, 2))
            for row in np.flatnonzero((fitting | fits(Lane.partly_digested)).all(axis=0) & ~alone):
                partial.setdefault(self._types[row], list(itertools.compress(names, ~fitting[:, row])))
        if not (matches or mixtures or partial):
            mixtures = self._mixtures(lanes, itertools.islice(_explaining(parts, lanes, 3), MOST_TRIPLES))
        is_explained = matches or mixtures or partial or len(names) == 1
        return Identification(
            matches=matches,
            sequences=[sample.name for sample in itertools.compress(self.table.samples, alone)],
            mixtures=mixtures,
            doubtful=[name for name in matches if name not in sure],
            if_uncut=self._by_lane(names, failed),
            partial=partial,
            hints={} if is_explained else self._by_lane(names, only_misfit & ~failed),
            records=records,
            further_lane=self._further_lane(np.flatnonzero(alone)) if len(matches) > 1 else None,
            hidden=list(hidden),
            if_faint={} if matches else dict.fromkeys(self._faint._types_fitting(readings), self._faint.gel.floor),
        )

    @functools.cached_property
    def _faint(self) -> "Identifier":
        """For a gel on which the smallest bands were missed."""
        return Identifier(self.table, replace(self.gel, floor=round(LOST * self.gel.floor)), 100 * self.error)

    def _further_lane(self, rows: Array) -> FurtherLane | None:
        of_different_types = self._types[rows, None] != self._types[rows]
        return self._likeness.further_lane(rows[np.argwhere(np.triu(of_different_types))])

    def _types_fitting(self, readings: Mapping[str, Reading]) -> list[str]:
        return self._types_where(np.all([self._column(name).fit(one) for name, one in readings.items()], axis=0))

    def _column(self, name: str) -> _Column:
        if name not in self._columns:
            self._columns[name] = _Column(self.table.lanes_of(name), self.gel, self.error)
        return self._columns[name]

    def _types_where(self, chosen: Array) -> list[str]:
        return list(dict.fromkeys(self._types[chosen]))

    def _by_lane(self, names: list[str], chosen: Array) -> dict[str, list[str]]:
        return {name: self._types_where(row) for name, row in zip(names, chosen, strict=True) if row.any()}

    def _parts(self, lanes: list[tuple[_Column, Reading]]) -> dict[int, int]:
        """A record of each pattern that may be part of a mixture, and a bit for each band read that it may explain."""
        is_part, gives = zip(*(column.as_parts(reading) for column, reading in lanes), strict=True)
        patterns: dict[tuple[object, ...], int] = {}
        for row in np.flatnonzero(np.all(is_part, axis=0)).tolist():
            patterns.setdefault((self._types[row], *(column.kinds[row] for column, _ in lanes)), row)
        bits = np.packbits(np.hstack(gives), axis=1, bitorder="little")
        return {row: int.from_bytes(bits[row].tobytes(), "little") for row in patterns.values()}

    def _mixtures(self, lanes: list[tuple[_Column, Reading]], tried: Iterable[tuple[int, ...]]) -> list[list[str]]:
        """The types of those sets of records that fit together."""
        sets = np.array([rows for rows in tried if len({self._types[row] for row in rows}) == len(rows)])
        for column, reading in lanes:
            if len(sets):
                sets = sets[column.fit_together(reading, sets)]
        return list({frozenset(self._types[rows]): list(self._types[rows]) for rows in sets}.values())


def _explaining(parts: dict[int, int], lanes: list[tuple[_Column, Reading]], size: int) -> Iterator[tuple[int, ...]]:
    """The sets of records that between them may explain every band."""
    everything = (1 << sum(len(reading.sizes) for _, reading in lanes)) - 1
    if functools.reduce(operator.or_, parts.values(), 0) == everything:
        for rows in itertools.islice(itertools.combinations(parts, size), 100 * MOST_TRIPLES):
            if functools.reduce(operator.or_, map(parts.__getitem__, rows)) == everything:
                yield rows
