"""The one rule for the size that the rows can bear, and the likelihood on which it rests.

A formula for a quantity is *worth* its gain in log-likelihood over a constant, times a share that falls as its
constants use up the rows, less a price for all that the search was free to choose. The worthiest is recommended.
"""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ..compiled.maths import exp, log

# The noise is even, or in proportion to sqrt(value**2 + floor**2), with the floor as a share of the typical value.
FLOORS = np.array([np.inf, 1.0, 0.2, 0.03, 3e-3, 1e-4, 1e-6])
UNEVEN_PRICE = 4.0  # in log-likelihood


@inline
def free_share(constants: Any, rows: int) -> Any:
    """Of its gain. It is 0 with constants for over half the rows, since such a formula could fit nearly anything."""
    used = (np.maximum(constants, 1) - 1) / max(rows - 1, 1)
    return (1 - used * (0.5 + used)) * (2 * constants <= max(rows, 2))


@kernel
def errors_under(floors: Array, values: Array, targets: Array, weights: Array) -> Array:
    """Of (formulas, rows) values, the (formulas, floors) mean squared errors that would be as likely under even noise.

    All are in units of the typical value. Callers copy a read-only array, for which it would be compiled again.
    """
    errors = np.empty((len(values), len(floors)))
    for formula in range(len(values)):
        for place, floor in enumerate(floors):
            squares, total, product, logarithm = 0.0, 0.0, 1.0, 2 * UNEVEN_PRICE if floor < np.inf else 0.0
            for row, value in enumerate(values[formula]):
                variance = value * value + floor * floor if floor < np.inf else 1.0
                squares += weights[row] * (targets[row] - value) * (targets[row] - value) / variance
                total, product = total + weights[row], product * variance
                if not 1e-100 < product < 1e100:
                    logarithm, product = logarithm + log(product), 1.0
            error = squares / total * exp((logarithm + log(product)) / len(targets))
            errors[formula, place] = error if error < np.inf else np.inf
    return errors


def likeliest_floor(values: Array, targets: Array, weights: Array, floors: Array = FLOORS) -> float:
    """Of the noise around some fitted `values`, in the targets' units."""
    unit = typical_value(targets)
    return unit * float(floors[errors_under(floors, values[None] / unit, targets / unit, weights.copy()).argmin()])


def typical_value(values: Array) -> float:
    """The root mean square, or 1 if that is 0."""
    largest = float(np.abs(values).max())
    return largest * float(np.sqrt(np.cumsum((values / largest) ** 2)[-1] / len(values))) if largest else 1.0


@kernel
def precisions(floor: float, values: Array) -> Array:
    """Each row's weight in a fit under that noise. Their geometric mean is 1, so errors compare across floors."""
    weights, logarithm = np.ones(len(values)), 0.0
    for row in range(len(values)):
        weights[row] = 1 / (1 + (values[row] / floor) ** 2)
        logarithm += log(weights[row])
    for row in range(len(values)):
        weights[row] *= exp(-logarithm / len(values))
    return weights
