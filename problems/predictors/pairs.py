"""Pairs of columns that tell of the target only together. Among many columns, random terms would not come upon them."""

import numpy as np

from ...base.arrays import Array
from ..spaces.terms import ABOVE, MAX_TERMS, PLAIN, STRIDE, WIDTH, factor_code
from .losses import Rows

MOST_COLUMNS, MOST_ROWS = 2000, 3000
LEVELS = 4  # to a standard deviation
CLEAR = 4.5  # standard errors, which noise reaches in one pair of 150,000


def clear_pairs(rows: Rows, cuts: Array) -> Array:
    """A model with the products of the pairs that stand out, and of their tests at the middle; or no model at all."""
    chosen = np.flatnonzero(rows.weight)
    chosen = chosen[:: 1 + len(chosen) // MOST_ROWS]
    columns, target = _coarse(rows.features[:MOST_COLUMNS, chosen]), _coarse(rows.target[None, chosen])
    # These are sums of small whole numbers, so BLAS gives the same bits on every machine.
    weighed = columns * target
    sums, variances = weighed @ columns.T, (weighed * weighed) @ (columns * columns).T
    strengths = np.triu(np.abs(sums) / np.sqrt(variances + 1), 1)
    pairs = np.argwhere(strengths > CLEAR)
    pairs = pairs[np.argsort(-strengths[tuple(pairs.T)], kind="stable")[: MAX_TERMS // 2]]
    model = np.zeros((min(len(pairs), 1), WIDTH))
    for number, pair in enumerate(pairs.tolist()):
        plain = [factor_code(column, PLAIN, 0) for column in pair]
        tests = [factor_code(column, ABOVE if cuts[column] else PLAIN, cuts[column] // 2) for column in pair]
        for term, codes in enumerate((plain, tests), 2 * number):
            model[0, 2 + STRIDE * term : 4 + STRIDE * term] = codes
    return model


def _coarse(values: Array) -> Array:
    """Each row as whole numbers about its mean, with outliers drawn in."""
    offsets = values.astype(np.float64)
    offsets -= offsets.mean(axis=1, keepdims=True)
    spread = np.sqrt((offsets * offsets).mean(axis=1, keepdims=True)) + 1e-300
    return np.asarray(np.round(LEVELS * np.clip(offsets / spread, -3, 3)))
