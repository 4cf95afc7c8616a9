"""What a fitness said of some genomes, joined to them by row."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from ..base.arrays import Array, jsonable
from ..base.errors import SkerryError

NOTHING: Mapping[Any, Any] = MappingProxyType({})


@dataclass(slots=True, eq=False)
class Evaluation:
    """A row for each of n genomes. The parts that most problems lack are None."""

    objectives: Array  # (n, objectives), minimised; NaN where the fitness failed
    violation: Array  # (n,): 0 where feasible
    constraints: dict[str, Array] | None = None  # by name, (n, width) signed values that should be at most 0
    equalities: dict[str, Array] | None = None  # by name, (n, width) signed values that should be 0
    extras: list[dict[str, Any]] | None = None  # per row, further values that are only recorded
    errors: dict[int, str] | None = None  # by row, why the fitness failed
    seconds: Array | float = 0.0  # that each genome took
    residuals: Array | None = None  # (n, m) of a least-squares problem; NaN where the fitness failed

    def __len__(self) -> int:
        return len(self.violation)

    @classmethod
    def failure(cls, count: int, objectives: int, error: str) -> "Evaluation":
        """Of `count` genomes about which nothing is known but the error."""
        errors = dict.fromkeys(range(count), error)
        return cls(np.full((count, objectives), np.nan), np.full(count, np.inf), errors=errors)

    @classmethod
    def join(cls, parts: Sequence["Evaluation"]) -> "Evaluation":
        """End to end. A constraint that some parts lack, because they failed, is NaN there."""
        if len(parts) == 1:
            return parts[0]
        sizes, seconds = [len(part.violation) for part in parts], [part.seconds for part in parts]
        is_even = not any(isinstance(one, np.ndarray) for one in seconds)
        joined = cls(
            np.concatenate([part.objectives for part in parts]), np.concatenate([part.violation for part in parts])
        )
        joined.seconds = (
            np.array(seconds).repeat(sizes) if is_even else np.concatenate([part.durations for part in parts])
        )
        if any(part.constraints or part.equalities for part in parts):
            joined.constraints = _joined_blocks([part.constraints for part in parts], sizes)
            joined.equalities = _joined_blocks([part.equalities for part in parts], sizes)
        if widths := [part.residuals.shape[1] for part in parts if part.residuals is not None]:
            width = common_length(widths)
            joined.residuals = np.concatenate([part.residual_rows(width) for part in parts])
        if any(part.extras for part in parts):
            joined.extras = [row for part in parts for row in part.extras or [{}] * len(part)]
        if any(part.errors for part in parts):
            starts = zip(itertools.accumulate(sizes, initial=0), parts, strict=False)
            joined.errors = {
                start + row: error for start, part in starts for row, error in (part.errors or NOTHING).items()
            }
        return joined

    @property
    def durations(self) -> Array:
        """(n,) seconds."""
        return self.seconds if isinstance(self.seconds, np.ndarray) else np.full(len(self), self.seconds)

    @property
    def longest(self) -> float:
        """The seconds of the slowest genome."""
        return self.seconds if type(self.seconds) is float else float(np.max(self.seconds, initial=0.0))

    @property
    def has_notes(self) -> bool:
        """Whether `notes` has anything to say."""
        return bool(self.constraints or self.equalities or self.extras)

    def residual_rows(self, width: int) -> Array:
        """(n, width) residuals, even if every genome failed."""
        return np.full((len(self), width), np.nan) if self.residuals is None else self.residuals

    def take(self, rows: Sequence[int] | Array) -> "Evaluation":
        """The given rows, in their order."""
        rows = np.asarray(rows, dtype=np.int64)
        errors = self.errors and {place: self.errors[row] for place, row in enumerate(rows) if row in self.errors}
        return Evaluation(
            self.objectives[rows],
            self.violation[rows],
            self.constraints and {name: block[rows] for name, block in self.constraints.items()},
            self.equalities and {name: block[rows] for name, block in self.equalities.items()},
            self.extras and [self.extras[row] for row in rows],
            errors or None,
            self.seconds[rows] if isinstance(self.seconds, np.ndarray) else self.seconds,
            None if self.residuals is None else self.residuals[rows],
        )

    def notes(self, row: int) -> dict[str, Any]:
        """One row's constraints, equalities and extra values by name, as JSON values."""
        notes: dict[str, Any] = {}
        for key, blocks in (("constraints", self.constraints), ("equalities", self.equalities)):
            known = {name: block[row] for name, block in (blocks or NOTHING).items() if not np.isnan(block[row]).all()}
            if known:
                notes[key] = {name: jsonable(one[0] if len(one) == 1 else one) for name, one in known.items()}
        if self.extras and self.extras[row]:
            notes["extras"] = self.extras[row]
        return notes


def common_length(lengths: Sequence[int]) -> int:
    """Of some vectors of residuals."""
    if min(lengths) != max(lengths):
        raise SkerryError(
            f"The residuals changed in length, between {min(lengths)} and {max(lengths)}. Return one for each "
            "observation, always in the same order, or NaN if the model cannot be solved."
        )
    return lengths[0]


def _joined_blocks(named: list[dict[str, Array] | None], sizes: list[int]) -> dict[str, Array] | None:
    widths: dict[str, int] = {}
    for known in sorted(filter(None, named), key=len, reverse=True):  # the fullest gives the order
        for name, block in known.items():
            widths[name] = max(widths.get(name, 0), block.shape[1])
    joined = {name: np.full((sum(sizes), width), np.nan) for name, width in widths.items()}
    start = 0
    for blocks, size in zip(named, sizes, strict=True):
        for name, block in (blocks or NOTHING).items():
            joined[name][start : start + size, : block.shape[1]] = block
        start += size
    return joined or None
