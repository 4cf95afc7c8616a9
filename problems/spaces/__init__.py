"""The kinds of genome."""

from .bits import Bits
from .space import Space
from .trees import Trees

__all__ = ["Bits", "Space", "Trees"]
