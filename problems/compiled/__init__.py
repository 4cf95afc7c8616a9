"""What every kernel builds on: the decorator, random numbers, bit tricks and portable arithmetic."""

from .cache import Array, inline, kernel, loading_seconds

__all__ = ["Array", "inline", "kernel", "loading_seconds"]
