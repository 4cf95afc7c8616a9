"""The kinds of genome."""

from .bits import Bits
from .numeric import Integers, Reals
from .permutations import Permutations
from .segments import Binary, Gray, Segments
from .space import Space
from .trees import Trees

__all__ = ["Binary", "Bits", "Gray", "Integers", "Permutations", "Reals", "Segments", "Space", "Trees"]
