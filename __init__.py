"""Skerry: fast, exactly repeatable island-model evolution."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skerry.islands import FitnessError, Result, evolve, open_run, resume
    from skerry.problems import Bits, Problem, SkerryError, load_problem

__all__ = [
    "Bits",
    "FitnessError",
    "Problem",
    "Result",
    "SkerryError",
    "evolve",
    "load_problem",
    "open_run",
    "resume",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `skerry --help` does not wait for Numba.
    if name in __all__:
        for package in ("problems", "islands"):
            module = importlib.import_module(f"skerry.{package}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'skerry' has no attribute {name!r}")
