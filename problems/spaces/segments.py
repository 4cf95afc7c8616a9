"""Plain bits and coded numbers in one bit string."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import inline, kernel
from ...base.validation import Count, Number, checked_arguments
from ..compiled.bitwise import ZERO, bit_mask
from ..compiled.random import below
from .bits import Bits
from .numeric import Reals

REAL_BITS = 16
FIRST_BIT, WIDTH, IS_GRAY = range(3)  # the columns of `Segments.fields`
LOWER, UPPER, IS_WHOLE = range(3)  # and those of its ranges


@dataclass(frozen=True)
class Binary:
    """`count` numbers from `lower` to `upper`, in `bits` bits each: by default 16, or enough if `whole`."""

    is_gray: ClassVar[bool] = False

    lower: Number
    upper: Number
    bits: Annotated[Count, Field(le=50)] | None = None
    count: Annotated[Count, Field(le=100_000)] = 1
    whole: bool = False

    def __post_init__(self) -> None:
        checked_arguments(type(self), vars(self), f"{type(self).__name__}.")
        if self.lower >= self.upper or (self.whole and (self.lower % 1 or self.upper % 1)):
            raise SkerryError(f"{self!r} needs {'whole ' * self.whole}bounds in rising order.")
        if self.whole and not self.upper - self.lower < 2**self.width <= 2**50:
            raise SkerryError(f"{self!r} has too few bits for its range. Leave bits out, or narrow the range.")

    @property
    def width(self) -> int:
        """The bits of one number."""
        return self.bits or (int(self.upper - self.lower).bit_length() if self.whole else REAL_BITS)


class Gray(Binary):
    """As `Binary`, in a code in which neighbouring numbers differ by one bit."""

    is_gray = True


class Segments(Bits):
    """`Bits`, `Binary` and `Gray` parts in a row. Users see a float per variable; operators see bits."""

    parts: tuple[Bits | Binary, ...]
    fields: Array  # (variables, 3) whole numbers
    _ranges: Array  # (variables, 3)

    def __init__(self, *parts: Bits | Binary) -> None:
        if not parts or not all(
            isinstance(part, Binary) or (type(part) is Bits and not part.max_ones) for part in parts
        ):
            raise SkerryError("Segments takes Bits, Binary and Gray parts, as in Segments(Bits(4), Gray(-5, 5)).")
        coded = [Binary(0, 1, count=part.length, whole=True) if isinstance(part, Bits) else part for part in parts]
        variables = [part for part in coded for _ in range(part.count)]
        widths = np.array([part.width for part in variables])
        fields = np.column_stack([widths.cumsum() - widths, widths, [part.is_gray for part in variables]])
        super().__init__(int(widths.sum()))
        object.__setattr__(self, "parts", parts)
        object.__setattr__(self, "fields", fields)
        object.__setattr__(self, "_ranges", np.array([(p.lower, p.upper, p.whole) for p in variables], dtype=float))

    def __repr__(self) -> str:
        return f"Segments{self.parts!r}"

    def sample(self, random: Array, count: int) -> Array:
        """Every value of a variable is as likely, even where some have more codes than others."""
        genomes = super().sample(random, count)
        _redraw_whole_values(random, genomes, self.fields, self._ranges)
        return genomes

    def decode(self, genomes: Array) -> Array:
        return _decode(genomes, self.fields, self._ranges)

    def encode(self, genomes: Any) -> Array:
        """Each value becomes the nearest that its bits can hold."""
        values = Reals(self._ranges[:, LOWER], self._ranges[:, UPPER]).encode(genomes)
        packed = np.zeros((len(values), self.words), np.uint64)
        _encode(values, self.fields, self._ranges, packed)
        return packed

    def text(self, genome: Array) -> str:
        return " ".join(f"{value:.6g}" for value in genome.tolist())


@inline
def read_code(genome: Array, field: Array) -> int:
    """The number, from 0 up, in one of a packed genome's `Segments.fields`."""
    first, width, is_gray, code = field[FIRST_BIT], field[WIDTH], field[IS_GRAY], 0
    for place in range(first, first + width):
        code = 2 * code + ((genome[place >> 6] & bit_mask(place) != ZERO) ^ (code & is_gray))
    return code


@inline
def write_code(genome: Array, field: Array, code: int) -> None:
    """The inverse of `read_code`."""
    first, width, is_gray = field[FIRST_BIT], field[WIDTH], field[IS_GRAY]
    bits = code ^ (code >> 1) if is_gray else code
    for place in range(first, first + width):
        genome[place >> 6] &= ~bit_mask(place)
        if bits >> (first + width - 1 - place) & 1:
            genome[place >> 6] |= bit_mask(place)


@inline
def _first_code(rank: float, values: float, width: int) -> int:
    """The lowest code of the whole value that has `rank` of the `values` below it."""
    return int(np.ceil(rank * (1 << width) / values))


@kernel
def _redraw_whole_values(random: Array, genomes: Array, fields: Array, ranges: Array) -> None:
    for at in range(len(fields)):
        width, values = fields[at, WIDTH], int(ranges[at, UPPER] - ranges[at, LOWER] + 1)
        if ranges[at, IS_WHOLE] and (1 << width) % values:
            for row in range(len(genomes)):
                write_code(genomes[row], fields[at], _first_code(below(random, values), values, width))


@kernel
def _encode(values: Array, fields: Array, ranges: Array, genomes: Array) -> None:
    for row in range(len(values)):
        for at in range(len(fields)):
            width, lower = fields[at, WIDTH], ranges[at, LOWER]
            span, offset = ranges[at, UPPER] - lower, values[row, at] - lower
            if ranges[at, IS_WHOLE]:
                code = _first_code(np.rint(offset), span + 1, width)
            else:
                code = int(np.rint(offset / span * ((1 << width) - 1)))
            write_code(genomes[row], fields[at], code)


@kernel
def _decode(genomes: Array, fields: Array, ranges: Array) -> Array:
    values = np.empty((len(genomes), len(fields)))
    for row in range(len(genomes)):
        for at in range(len(fields)):
            width, lower, upper = fields[at, WIDTH], ranges[at, LOWER], ranges[at, UPPER]
            code = read_code(genomes[row], fields[at])
            if ranges[at, IS_WHOLE]:
                values[row, at] = lower + np.floor(code * (upper - lower + 1) / (1 << width))
            else:
                values[row, at] = min(lower + (upper - lower) * (code / ((1 << width) - 1)), upper)
    return values
