"""Skerry: fast, exactly repeatable island-model evolution."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skerry.islands import FitnessError, Result, evolve, load_model, open_run, resume
    from skerry.islands.estimators import FeatureSelector, FormulaClassifier
    from skerry.islands.panels import digest, identify, load_panel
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
    from skerry.reports import plot, report
    from skerry.studies import Study, open_study, study

__all__ = [
    "Binary", "Bits", "FeatureSelector", "FitnessError", "FormulaClassifier", "Gray", "Integers", "Permutations",
    "Problem", "Reals", "Result", "Segments", "SkerryError", "Study", "Trees",
    "digest", "evolve", "identify", "load_model", "load_panel", "load_problem", "open_run", "open_study", "plot",
    "report", "resume", "study",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Imported on first use and lightest first, so that `skerry --help` does not wait for Numba.
    if name in __all__:
        for home in ("problems", "islands", "islands.panels", "studies", "reports", "islands.estimators"):
            module = importlib.import_module(f"skerry.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'skerry' has no attribute {name!r}")
