"""Operators on real and whole numbers. Children stay within the bounds, and whole numbers stay whole."""

from .crossover import DiscreteCrossover, Sbx
from .differential import Differential
from .mutation import GaussianMutation, PolynomialMutation, RandomReset

__all__ = ["Differential", "DiscreteCrossover", "GaussianMutation", "PolynomialMutation", "RandomReset", "Sbx"]
