"""The table of fragment lengths: a row per sequence and a lane per enzyme."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from .gel import Lane
from .restriction import Enzyme


@dataclass(frozen=True)
class Sample:
    name: str
    type: str
    accession: str = ""


@dataclass(frozen=True)
class FragmentTable:
    samples: tuple[Sample, ...]
    lanes: dict[str, tuple[Lane, ...]]  # enzyme to a lane per sample
    credit: str = ""

    @classmethod
    def from_products(
        cls, samples: Sequence[Sample], products: Sequence[str], enzymes: Iterable[Enzyme], credit: str = ""
    ) -> "FragmentTable":
        """Digest every product with every enzyme, and leave out the enzymes that cut nothing."""
        lanes = {enzyme.name: tuple(map(enzyme.digest, products)) for enzyme in enzymes}
        cutting = {name: column for name, column in lanes.items() if any(len(lane) > 1 for lane in column)}
        return cls(tuple(samples), cutting, credit)

    @classmethod
    def from_json(cls, text: str) -> "FragmentTable":
        stored = json.loads(text)
        lanes = {name: tuple(map(tuple, column)) for name, column in stored["lanes"].items()}
        return cls(tuple(Sample(**sample) for sample in stored["samples"]), lanes, stored["credit"])

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":")) + "\n"
