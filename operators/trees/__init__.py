"""Operators on expression trees. A child that would break the space's limits is its parent again."""

from .starts import Full, Grow, RampedHalfAndHalf
from .survival import DynamicDepth
from .variation import ConstantMutation, HoistMutation, PointMutation, SubtreeCrossover, SubtreeMutation

__all__ = [
    "ConstantMutation", "DynamicDepth", "Full", "Grow", "HoistMutation", "PointMutation", "RampedHalfAndHalf",
    "SubtreeCrossover", "SubtreeMutation",
]  # fmt: skip
