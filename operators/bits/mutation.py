"""Flipping bits."""

from ...problems import Bits
from ...problems.compiled import Array, kernel
from ...problems.compiled.bitwise import bit_mask
from ...problems.compiled.random import failures_before_success, wait_for
from ...problems.validation import Rate
from ..protocols import Context, Variation


class BitFlip(Variation):
    """Flips each bit with probability `rate`, by default one over the length."""

    spaces = (Bits,)
    rate: Rate | None = None

    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        length = context.space.length
        children = genomes.copy()
        _flip(random, children, length, 1 / length if self.rate is None else self.rate)
        return children


@kernel
def _flip(random: Array, children: Array, length: int, rate: float) -> None:
    wait = wait_for(rate)
    # One walk over the bits of all rows, skipping straight to each flip.
    place, end, rows_per_bit = failures_before_success(random, wait), len(children) * length, 1 / length
    while place < end:
        row = int((place + 0.5) * rows_per_bit)
        position = place - row * length
        children[row, position >> 6] ^= bit_mask(position)
        place += 1 + failures_before_success(random, wait)
