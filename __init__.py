"""Skerry: fast, exactly repeatable island-model evolution."""

import importlib
from typing import TYPE_CHECKING, Any

from skerry.base.lazy import lazy_name
from skerry.base.plotting import Plottable

if TYPE_CHECKING:
    from skerry.applications.checks import cross_validate
    from skerry.applications.estimators import FeatureSelector, FormulaClassifier
    from skerry.applications.identification import identify, identify_samples
    from skerry.applications.models import load_model
    from skerry.applications.panels import digest, load_panel
    from skerry.base.errors import SkerryError
    from skerry.islands import FitnessError, Optimizer, Result, evolve, open_run, resume
    from skerry.operators import Strategy
    from skerry.problems import (
        Binary,
        Bits,
        Gray,
        Integers,
        Permutations,
        Problem,
        Reals,
        Segments,
        Trees,
        load_problem,
    )
    from skerry.problems.laws import Law
    from skerry.problems.spaces.variables import Choice, Integer, Real, Variables
    from skerry.reports.api import plot, report
    from skerry.studies import Study, open_study, study, sweep

# Each name is imported on first use, so that `skerry --help` does not wait for Numba.
_NAMES_BY_MODULE = {
    ".applications.checks": ("cross_validate",),
    ".applications.estimators": ("FeatureSelector", "FormulaClassifier", "FormulaRegressor"),
    ".applications.models": ("load_model",),
    ".applications.identification": ("identify", "identify_samples"),
    ".applications.panels": ("digest", "load_panel"),
    ".base.errors": ("SkerryError",),
    ".islands": ("FitnessError", "Optimizer", "Result", "evolve", "open_run", "resume"),
    ".operators": ("Strategy",),
    ".problems": ("Problem", "load_problem"),
    ".problems.laws": ("Law",),
    ".problems.spaces": ("Binary", "Bits", "Gray", "Integers", "Permutations", "Reals", "Segments", "Trees"),
    ".problems.spaces.variables": ("Choice", "Integer", "Real", "Variables"),
    ".reports.api": ("plot", "report"),
    ".studies": ("Study", "open_study", "study", "sweep"),
}

__all__ = [
    "Binary",
    "Bits",
    "Choice",
    "FeatureSelector",
    "FitnessError",
    "FormulaClassifier",
    "FormulaRegressor",
    "Gray",
    "Integer",
    "Integers",
    "Law",
    "Optimizer",
    "Permutations",
    "Problem",
    "Real",
    "Reals",
    "Result",
    "Segments",
    "SkerryError",
    "Strategy",
    "Study",
    "Trees",
    "Variables",
    "cross_validate",
    "digest",
    "evolve",
    "identify",
    "identify_samples",
    "load_model",
    "load_panel",
    "load_problem",
    "open_run",
    "open_study",
    "plot",
    "report",
    "resume",
    "study",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("skerry")
    return lazy_name(__name__, _NAMES_BY_MODULE, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


Plottable.plotter = lambda result: __getattr__("plot")(result)
