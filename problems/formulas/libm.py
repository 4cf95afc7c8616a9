"""The C library's functions over arrays. They need Numba, so they are imported only by a formula that has one."""

import math

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel

SIN, COS, LOG, EXP = range(4)
CODES = {"sin": SIN, "cos": COS, "log": LOG, "exp": EXP}


def by_libm(name: str, values: Array, exp_limit: float) -> Array:
    """Sine, cosine, or the protected log or exp, as the exports compute them. NumPy's own differ in the last digit."""
    return _apply(np.array(values, dtype=np.float64).ravel(), CODES[name], exp_limit).reshape(np.shape(values))


@kernel
def _apply(values: Array, function: int, exp_limit: float) -> Array:
    for row in range(len(values)):
        value = values[row]
        if function in (SIN, COS):
            values[row] = math.sin(value) if function == SIN else math.cos(value)
        elif function == LOG:
            values[row] = math.log(abs(value)) if value != 0 else 0.0
        else:
            values[row] = math.exp(exp_limit if value > exp_limit else value)
    return values
