"""The table of fragment lengths: a row per sequence and a lane per enzyme."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .digestion import Lane, Products
from .restriction import Catalogue, Enzyme, commercial_enzymes

FILE = "fragments.json"  # its name in a run folder


@dataclass(frozen=True)
class Sample:
    name: str
    type: str
    accession: str = ""


@dataclass(frozen=True)
class FragmentTable:
    samples: tuple[Sample, ...]
    catalogue: Catalogue
    lanes: dict[str, tuple[Lane, ...]]  # for every enzyme of the catalogue, a lane per sample
    notes: dict[str, Any]  # how the samples came about, and which records need a second look

    @classmethod
    def from_products(
        cls, samples: Sequence[Sample], sequences: Sequence[str], notes: dict[str, Any]
    ) -> "FragmentTable":
        catalogue, products = commercial_enzymes(), Products(sequences)
        return cls(tuple(samples), catalogue, {one.name: products.digest(one) for one in catalogue.enzymes}, notes)

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys(sample.type for sample in self.samples))

    def lanes_of(self, enzyme: str) -> tuple[Lane, ...]:
        """By any of the enzyme's names."""
        return self.lanes[self.catalogue.find(enzyme)[0].name]

    def first(self, count: int) -> "FragmentTable":
        lanes = {name: column[:count] for name, column in self.lanes.items()}
        return replace(self, samples=self.samples[:count], lanes=lanes)

    @classmethod
    def from_json(cls, text: str | bytes) -> "FragmentTable":
        stored, lanes = json.loads(text), {}
        for name, (patterns, kinds) in stored["lanes"].items():
            lanes[name] = tuple(map([Lane.of(*pattern) for pattern in patterns].__getitem__, kinds))
        catalogue = Catalogue(tuple(Enzyme(**one) for one in stored["enzymes"]), stored["suppliers"])
        return cls(tuple(Sample(**sample) for sample in stored["samples"]), catalogue, lanes, stored["notes"])

    def to_json(self) -> bytes:
        """An enzyme's lanes are stored as its distinct patterns, and each sample's place among them."""
        lanes = {}
        for name, column in self.lanes.items():
            numbers: dict[Lane, int] = {}
            kinds = [numbers.setdefault(lane, len(numbers)) for lane in column]
            lanes[name] = [lane if lane.is_doubtful else lane[:1] for lane in numbers], kinds
        sold = {"enzymes": self.catalogue.enzymes, "suppliers": self.catalogue.suppliers}
        stored = {"notes": self.notes, "samples": self.samples, **sold, "lanes": lanes}
        return json.dumps(stored, separators=(",", ":"), default=vars).encode() + b"\n"
