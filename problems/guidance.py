"""Optional knowledge that a problem can offer to operators."""

from typing import Protocol, runtime_checkable

from .compiled import Array


@runtime_checkable
class SuggestsItems(Protocol):
    """A subset problem that knows which items are worth adding."""

    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        """Per row, an item outside `parents` to join `kept` (the parent, perhaps less one), or -1."""
