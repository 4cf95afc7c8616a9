"""What a kind of genome must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import Call, kernel


class Space(ABC):
    """Samples and describes genomes.

    A population's genomes are one C-ordered 2-D array, a row per genome, and equal genomes have equal
    bytes. Operators and kernels see these *packed* rows; users see them through `decode`.
    """

    statistic_name: ClassVar[str] = "diversity"

    @property
    @abstractmethod
    def genome_bytes(self) -> int:
        """The size of one packed genome."""

    @abstractmethod
    def sample(self, random: Array, count: int) -> Array:
        """`count` uniformly random packed genomes."""

    @abstractmethod
    def encode(self, genomes: Any) -> Array:
        """Pack genomes that come from a user, raising `SkerryError` if they are not of this space."""

    def size_up_to(self, limit: int) -> float:
        """How many genomes there are, or infinity if they are more than `limit`, or not known."""
        return np.inf

    def canonical(self, genomes: Array) -> Array:
        """Packed genomes in the one form that stands for all those of the same meaning."""
        return genomes

    def decode(self, genomes: Array) -> Array:
        """Packed genomes as users see them, in a new array."""
        return genomes.copy()

    def argument(self, genomes: Array) -> Any:
        """Decoded genomes as a batch fitness gets them."""
        return genomes

    def arguments(self, genomes: Array) -> Iterable[Any]:
        """Decoded genomes as a function of one genome gets them, in turn."""
        return genomes

    def numbers(self, genomes: Array) -> Array:
        """Decoded genomes as a function compiled by Numba gets them."""
        return genomes

    def settings(self, genome: Array) -> dict[str, Any]:
        """For a space whose variables have names, those that exist in one decoded genome, as JSON values."""
        return {}

    def named(self, genomes: Array) -> dict[str, list[Any]]:
        """For a space whose variables have names, each one's values in decoded genomes, as JSON values."""
        return {}

    def attachment(self) -> dict[str, Any]:
        """What reports need to know of the space, as JSON values."""
        return {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"

    @abstractmethod
    def defaults(self, objectives: int) -> dict[str, Any]:
        """The run-file settings of a generational search that suits this space."""

    def text(self, genome: Array) -> str:
        """One decoded genome, on one line."""
        return " ".join(map(str, genome.tolist()))

    def statistic(self) -> Call:
        """`(genomes, best)` to what is logged of a population: by default the share of genes unlike the best's."""
        return Call(_share_of_unequal_genes)


def as_rows(genomes: Any, length: int) -> Array:
    """A user's genomes as a numeric array of `length` columns."""
    try:
        rows = np.asarray(genomes)
    except ValueError:
        raise SkerryError(f"Expected rows of {length} genes, but got rows of unequal length.") from None
    if rows.ndim != 2 or rows.shape[1] != length:
        raise SkerryError(f"Expected rows of {length} genes, but got the shape {rows.shape}.")
    if rows.dtype.kind not in "biuf":
        raise SkerryError(f"Expected genes that are numbers, but got {rows.flat[0]!r}.")
    return rows


@kernel
def _share_of_unequal_genes(genomes: Array, best: int) -> float:
    unequal = np.int64(0)
    for row in range(genomes.shape[0]):
        for gene in range(genomes.shape[1]):
            unequal += genomes[row, gene] != genomes[best, gene]
    return float(unequal / genomes.size)
