"""The kinds of genome."""

from .bits import Bits
from .space import Space

__all__ = ["Bits", "Space"]
