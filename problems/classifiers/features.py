"""A data set's columns as numbers that kernels read: one float32 row per feature."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiled import Array
from ..compiled.lanes import FLOATS, aligned_floats
from ..errors import SkerryError
from ..formulas.expression import Expression
from ..formulas.model import leaf_values
from ..spaces.terms import MAX_CUTS
from ..tables.columns import CategoryColumn
from ..tables.dataset import Dataset, Part

MAX_MATRIX_BYTES = 8 * 2**30


class Rows(NamedTuple):
    """Padded to whole vectors with rows of no weight. Read-only, as they are when actors share them."""

    features: Array  # (features, rows)
    target: Array  # 1 for the positive class
    weight: Array


@dataclass(frozen=True, eq=False)
class Features:
    """A number column, its being blank, and each category are a feature each."""

    dataset: Dataset
    leaves: list[Expression]

    @classmethod
    def of(cls, dataset: Dataset) -> "Features":
        leaves: list[Expression] = []
        for column in dataset.columns:
            values = dataset.training.values[column.name]
            if isinstance(column, CategoryColumn):
                categories = list(column.spellings)
                one_says_all = len(categories) == 2 and (values >= 0).all()
                leaves += [("is", column.name, category) for category in categories[int(one_says_all) :]]
            else:
                leaves += [("column", column.name)] + [("blank", column.name)] * bool(np.isnan(values).any())
        if 4 * len(leaves) * (len(dataset.training) + len(dataset.test)) > MAX_MATRIX_BYTES:
            raise SkerryError(
                f"With a test for each category, the table takes over 8 GB ({len(leaves):,} features). Use fewer rows or columns."
            )
        return cls(dataset, leaves)

    def reader(self, part: Part, chosen: Array | slice = slice(None)) -> Callable[[Expression], Array]:
        columns = {column.name: column for column in self.dataset.columns}
        return lambda leaf: leaf_values(leaf, columns[leaf[1]], part.values[leaf[1]][chosen])

    def rows(self, part: Part, scales: Array, chosen: Array | slice = slice(None)) -> Rows:
        """Each feature is divided by its scale."""
        is_positive, read = part.is_positive[chosen], self.reader(part, chosen)
        padded = -(-len(is_positive) // FLOATS) * FLOATS
        rows = Rows(aligned_floats(len(self.leaves), padded), aligned_floats(padded), aligned_floats(padded))
        for feature, leaf in enumerate(self.leaves):
            rows.features[feature, : len(is_positive)] = np.clip(read(leaf) / scales[feature], -3e38, 3e38)
        rows.target[: len(is_positive)] = is_positive
        rows.weight[: len(is_positive)] = np.array(self.dataset.class_weights)[is_positive.astype(int)]
        for array in rows:
            array.flags.writeable = False
        return rows


def scale_of(values: Array) -> float:
    """A power of two near the values' typical size. Dividing by it is exact, and keeps products within float32."""
    sizes = np.sort(np.abs(values))
    return math.ldexp(1.0, math.frexp(max(sizes[len(sizes) * 9 // 10], sizes[-1] / 256))[1] - 1) if sizes[-1] else 1.0


def thresholds_of(values: Array) -> list[float]:
    """Short numbers at evenly spaced quantiles. A feature of zeros and ones needs none."""
    distinct = np.unique(values)
    if set(distinct[:3].tolist()) <= {0, 1}:
        return []
    if len(distinct) <= MAX_CUTS:
        return [shortest_between(low, high) for low, high in zip(distinct, distinct[1:], strict=False)] or [distinct[0]]
    ordered, step = np.sort(values), len(values) / (MAX_CUTS + 1)
    thresholds = set()
    for quantile in range(1, MAX_CUTS + 1):
        low, high = ordered[int((quantile - 0.25) * step)], ordered[int((quantile + 0.25) * step)]
        if high < distinct[-1]:
            thresholds.add(shortest_between(low, distinct[np.searchsorted(distinct, high, side="right")]))
    return sorted(thresholds) or [distinct[-2]]


def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`; and of those the most central."""
    middle = float(low / 2 + high / 2)
    if low < 0 < high:
        return 0.0
    for digits in range(17):
        if low < (rounded := float(f"{middle:.{digits}e}")) < high:
            return rounded
        if float(f"{low:.{digits}e}") == low and high - low < 1.5 * 10.0 ** (
            int(f"{middle:e}".partition("e")[2]) - digits
        ):
            break  # such as 3 where the next value is 4
    return float(low) + 0.0
