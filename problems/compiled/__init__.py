"""What every kernel builds on: the decorator, random numbers, bit tricks and portable arithmetic."""

from .cache import Array, Call, inline, joined, kernel, loading_seconds

__all__ = ["Array", "Call", "inline", "joined", "kernel", "loading_seconds"]
