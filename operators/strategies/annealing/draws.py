"""How large a move is, and where it falls."""

import math
from typing import Any

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from ....problems.compiled.maths import power
from ....problems.compiled.random import below, uniform
from ..state import record_of

SWEEP = record_of("place", "stride", "left", "most_ones", kind=np.int64)  # most_ones is 0 where any string is allowed


@inline
def log_uniform(random: Array, largest: int) -> int:
    """A whole number from 1 to `largest`, with every order of magnitude as likely."""
    return max(min(int(power(largest + 1.0, uniform(random))), largest), 1)


@inline
def heavy_tailed(random: Array, largest: int) -> int:
    """A whole number from 1 to `largest`, by the power law of Doerr et al. (2017), "Fast genetic algorithms"."""
    root = 1 - uniform(random) * (1 - 1 / np.sqrt(largest + 1.0))
    return max(min(int(1 / (root * root)), largest), 1)


@inline
def next_in_sweep(random: Array, sweep: Any, length: int) -> int:
    """Each bit once, in steps of a random stride, and then again with another."""
    if not sweep.left:
        sweep.place, sweep.stride, sweep.left = below(random, length), 1 + below(random, length), length
        while math.gcd(sweep.stride, length) != 1:
            sweep.stride += 1
    sweep.left -= 1
    sweep.place = (sweep.place + sweep.stride) % length
    return int(sweep.place)
