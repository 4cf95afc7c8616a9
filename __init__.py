"""Skerry: fast, exactly repeatable island-model evolution."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skerry.islands import FitnessError, Result, evolve, load_model, open_run, resume
    from skerry.islands.estimators import FeatureSelector, FormulaClassifier
    from skerry.problems import (
        Binary,
        Bits,
        Gray,
        Integers,
        Permutations,
        Problem,
        Reals,
        Segments,
        SkerryError,
        Trees,
        load_problem,
    )

__all__ = [
    "Binary", "Bits", "FeatureSelector", "FitnessError", "FormulaClassifier", "Gray", "Integers", "Permutations",
    "Problem", "Reals", "Result", "Segments", "SkerryError", "Trees",
    "evolve", "load_model", "load_problem", "open_run", "resume",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Imported on first use and lightest first, so that `skerry --help` does not wait for Numba.
    if name in __all__:
        for home in ("problems", "islands", "islands.estimators"):
            module = importlib.import_module(f"skerry.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'skerry' has no attribute {name!r}")
