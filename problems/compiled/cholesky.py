"""A Cholesky factor that grows a row at a time, for least squares that may skip a redundant column."""

from ...base.arrays import Array
from ...base.kernels import inline


@inline
def reduce_row(factor: Array, row: int, diagonal: float) -> float:
    """Turn the matrix's entries in `factor[row, :row]` into the factor's. Returns the square of its next pivot."""
    for column in range(row):
        entry = factor[row, column]
        for earlier in range(column):
            entry -= factor[row, earlier] * factor[column, earlier]
        entry = factor[row, column] = entry / factor[column, column]
        diagonal -= entry * entry
    return diagonal


@inline
def substitute_forward(factor: Array, row: int, right_side: float, solution: Array) -> None:
    """Fill `solution[row]`, once the row has its pivot."""
    for column in range(row):
        right_side -= factor[row, column] * solution[column]
    solution[row] = right_side / factor[row, row]
