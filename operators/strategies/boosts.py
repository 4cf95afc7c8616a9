"""Whose share of the evaluations is raised: that of the searches whose latest gains were largest for their cost."""

import numpy as np

from ...base.arrays import Array

# The rows of a ledger, with a column for each search. All are of its latest gain.
WHEN, SPENT, RATE = range(3)

Standing = tuple[float, float]  # a violation and a score


def new_ledger(searches: int) -> Array:
    ledger = np.zeros((3, searches))
    ledger[WHEN] = -np.inf
    return ledger


def note_gain(ledger: Array, search: int, before: Standing, after: Standing, spent: float, now: float) -> None:
    """A search that has `spent` so many of the `now` evaluations of all has improved the best."""
    gain = before[0] - after[0] if before[0] > after[0] else before[1] - after[1]
    rate = gain / max(spent - ledger[SPENT, search], 1) if gain < np.inf else 0.0
    if before[0] > 0 == after[0]:  # gains in violation and in score cannot be compared
        ledger[RATE], rate = 0.0, 0.0
    ledger[:, search] = now, spent, rate


def boosts(ledger: Array, now: float, boost: float, lasts: float) -> Array:
    """A factor from 1 to `boost` for each. A gain counts for `lasts` evaluations, or a tenth of all if that is more."""
    rates = (ledger[RATE] + 1e-300) * (now - ledger[WHEN] <= max(lasts, now / 10))
    factors: Array = 1 + (boost - 1) * np.sqrt(rates / max(rates.max(), 1e-300))
    return factors
