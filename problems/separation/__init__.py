"""Choosing few tests that together tell classes apart: enzymes for virus types, or columns of a table."""

from .confusion import Confusion
from .proof import Proof

__all__ = ["Confusion", "Proof"]
