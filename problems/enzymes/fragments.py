"""The table of fragment lengths: a row per sequence and a lane per enzyme."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from .digestion import Molecule, Products
from .lanes import CutMap, Lane
from .restriction import Catalogue, Enzyme, commercial_enzymes

FILE = "fragments.json"  # its name in a run folder
HPV_TYPES = 48

Column = tuple[Lane, ...]  # one enzyme's lane for each sample


@dataclass(frozen=True)
class Sample:
    """One record that is in use."""

    name: str
    type: str
    accession: str = ""


class Columns(Mapping[str, Column]):
    """Each enzyme's lanes, made when first asked for: reading a gel needs only a few of some 240."""

    def __init__(self, names: Iterable[str], make: Callable[[str], Column]) -> None:
        self._made: dict[str, Column | None] = dict.fromkeys(names)
        self._make = make

    def __getitem__(self, name: str) -> Column:
        column = self._made[name] = self._made[name] or self._make(name)
        return column

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True)
class FragmentTable:
    """Samples, and what every enzyme of the catalogue does to each."""

    samples: tuple[Sample, ...]
    catalogue: Catalogue
    lanes: Mapping[str, Column]  # by the enzyme's own name
    notes: dict[str, Any]  # how the samples came about, as the summary of a run or digest gives it
    strays: "FragmentTable | None" = None  # records that are nearer another type: tried, but in no key
    allowed: tuple[str, ...] = ()  # the enzymes of the search that it served

    @classmethod
    def from_products(
        cls, samples: Sequence[Sample], molecules: Sequence[Sequence[Molecule]], notes: dict[str, Any]
    ) -> "FragmentTable":
        """From each sample's molecules."""
        catalogue, products = commercial_enzymes(), Products(molecules)
        lanes = Columns((one.name for one in catalogue.enzymes), lambda name: products.digest(catalogue.find(name)[0]))
        return cls(tuple(samples), catalogue, lanes, notes)

    @property
    def types(self) -> list[str]:
        """In the order of their first samples."""
        return list(dict.fromkeys(sample.type for sample in self.samples))

    @functools.cached_property
    def type_numbers(self) -> Array:
        """For each sample, its type's place in alphabetical order."""
        return np.unique([sample.type for sample in self.samples], return_inverse=True)[1]

    @property
    def has_true_sizes(self) -> bool:
        """False if the records were cropped to a common window, which is no product of any PCR."""
        return "cropped_to" not in self.notes

    @functools.cached_property
    def offered(self) -> Sequence[str]:
        """The enzymes that may be suggested: a search's, or else those that are widely sold and cut well."""
        usual = (one.usual_name for one in self.catalogue.enzymes)
        return self.allowed or [name for name in usual if name and not self.cuts_poorly(name)]

    def require_true_sizes(self) -> None:
        """Raise unless the table can type a sample."""
        if not self.has_true_sizes:
            raise SkerryError(
                "These records are only a part of the product, so their sizes are no real product's and there is "
                "no typing key. Run again with --forward, --reverse and --product-size, or add a full-length record."
            )

    def cuts_poorly(self, name: str) -> bool:
        """Whether the enzyme needs two sites, and some molecule has only one."""
        enzyme, spelt = self.catalogue.find(name)
        maps = (one for lane in self.lanes[enzyme.name] for one in lane.maps)
        return enzyme.needs_two_sites(spelt) and any(len(one.cuts) == 1 for one in maps)

    def lanes_of(self, lane: str) -> Column:
        """By any of an enzyme's names, or by several joined with `+` for a digest with them all in one tube."""
        columns = [self.lanes[self.catalogue.find(name)[0].name] for name in lane.split("+")]
        if len(columns) == 1:
            return columns[0]
        if not columns[0][0].maps:
            raise SkerryError(f"This folder holds lengths but no cut sites, which {lane} needs. Run skerry digest.")
        rows = list(zip(*columns, strict=True))
        joined = {lanes: _cut_by_all(lanes) for lanes in set(rows)}
        return tuple(joined[lanes] for lanes in rows)

    def first(self, count: int) -> "FragmentTable":
        """The table of the first `count` samples."""
        lanes = Columns(self.lanes, lambda name: self.lanes[name][:count])
        return replace(self, samples=self.samples[:count], lanes=lanes)

    @classmethod
    def from_json(cls, text: str | bytes) -> "FragmentTable":
        """Cut sites lie under `cuts`. An old table has only lengths, under `lanes`, from which no sites follow."""
        stored = json.loads(text)
        enzymes = tuple(Enzyme(**one) for one in stored["enzymes"])
        catalogue = Catalogue(enzymes, stored["suppliers"], stored.get("source", ""))

        def table(rows: Mapping[str, Any]) -> FragmentTable:
            columns, read = (rows["cuts"], _read_maps) if "cuts" in rows else (rows["lanes"], _read_lengths)

            def column(name: str) -> Column:
                patterns, kinds = columns[name]
                lanes = [read(pattern) for pattern in patterns]
                return tuple(lanes[kind] for kind in kinds)

            samples = tuple(Sample(**sample) for sample in rows["samples"])
            strays = table(rows["strays"]) if "strays" in rows else None
            return cls(
                samples, catalogue, Columns(columns, column), rows["notes"], strays, tuple(rows.get("allowed", ()))
            )

        return table(stored)

    def to_json(self) -> bytes:
        """An enzyme's lanes are stored as its distinct patterns, and each sample's place among them."""
        stored = self._rows() | {key: getattr(self.catalogue, key) for key in ("enzymes", "suppliers", "source")}
        return json.dumps(stored, separators=(",", ":"), default=vars).encode() + b"\n"

    def _rows(self) -> dict[str, Any]:
        cuts = {}
        for name, column in self.lanes.items():
            numbers: dict[tuple[CutMap, ...], int] = {}
            kinds = [numbers.setdefault(lane.maps, len(numbers)) for lane in column]
            cuts[name] = [[one if any(one[2:]) else one[:2] for one in maps] for maps in numbers], kinds
        rows = {"notes": self.notes, "samples": self.samples, "allowed": self.allowed, "cuts": cuts}
        return rows | {"strays": self.strays._rows()} if self.strays else rows


@functools.cache
def hpv_table(name: str) -> FragmentTable:
    """The shipped table of `hpv-lineages`, or of `hpv`, whose reference genomes come first in it."""
    if name == "hpv":
        return hpv_table("hpv-lineages").first(HPV_TYPES)
    return FragmentTable.from_json(resources.files(str(__package__)).joinpath("hpv.json").read_bytes())


def _cut_by_all(lanes: Sequence[Lane]) -> Lane:
    molecules = zip(*(lane.maps for lane in lanes), strict=True)
    return Lane.from_maps([functools.reduce(CutMap.with_cuts_of, maps) for maps in molecules])


def _read_maps(pattern: list[list[Any]]) -> Lane:
    fields = ([tuple(field) if isinstance(field, list) else field for field in one] for one in pattern)
    return Lane.from_maps([CutMap(*one) for one in fields])  # type: ignore[arg-type]


def _read_lengths(pattern: list[list[int]]) -> Lane:
    return Lane.of(*pattern)
