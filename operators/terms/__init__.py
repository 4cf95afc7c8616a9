"""Operators on sums of terms. They propose structure; the problem judges it and fits the weights."""

from .moves import AddTerm, DropTerm, Intercept, MutateTerm, ReplaceTerm

__all__ = ["AddTerm", "DropTerm", "Intercept", "MutateTerm", "ReplaceTerm"]
