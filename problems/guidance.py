"""Optional knowledge that a problem can offer to operators, by inheriting from one of these."""

from abc import ABC, abstractmethod

from .compiled import Array


class SuggestsItems(ABC):
    """A subset problem that knows which items are worth adding."""

    @abstractmethod
    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        """Per row, an item outside `parents` to join `kept` (the parent, perhaps less one), or -1."""
