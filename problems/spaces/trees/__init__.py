"""Expression trees, for genetic programming."""

from .space import Trees

__all__ = ["Trees"]
