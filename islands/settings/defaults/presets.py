"""Named bundles of settings. A preset is a run file that the user's own settings are laid over."""

from typing import Any

from ....base.errors import unknown
from ....problems import Problem
from ....problems.spaces.bits import SUBSET_MOVES
from ..overlay import overlay

SUMMARIES = {
    "default": "The search that suits the problem's space, or the problem itself.",
    "sga": "The classic genetic algorithm on bit strings.",
    "gplab": "Standard tree GP with the defaults of GPLAB.",
    "mixed": "For classifiers: one island searches subsets of columns, and the others formulas.",
    "nsga2": "NSGA-II with the space's usual crossover and mutation.",
    "sweep": "No search: the design of `skerry sweep`, in which all that the fitness returns is an output.",
}

SGA = {
    "population": 100,
    "generations": 150,
    "start": "empty",
    "selection": "sus",
    "crossover": {"name": "one_point", "rate": 0.9, "reduced_surrogate": True},
    "mutation": {"name": "bit_flip", "rate": 0.01},
    "survival": {"name": "generation_gap", "gap": 0.8},
    "migration": {"every": 50, "replace": "worst"},
}

GPLAB = {
    "population": 500,
    "generations": 50,
    "start": {"name": "ramped_half_and_half", "depth": 6},
    "selection": {"name": "tournament", "size": 5},
    "variation": {
        "name": "mix",
        "of": ["subtree_crossover", "subtree_mutation", "reproduction"],
        "weights": [0.45, 0.45, 0.1],
    },
    "survival": {"name": "dynamic_depth", "depth": 6},
    "migration": {"every": 10},
}

SWEEP = {
    "islands": 1,
    "strategy": "design",
    "patience": None,
    "best_size": 1,
    "migration": {"every": 1},
    "fitness": {"record": True},
}

COLUMN_SUBSETS = {"view": "columns", "population": 12, "start": "sparse", "mutation": SUBSET_MOVES}


def implied_options(name: str) -> dict[str, Any]:
    """What a preset asks of a built-in problem that has these options."""
    if name not in SUMMARIES:
        raise unknown("preset", name, SUMMARIES)
    # A proof would hide what the classic GA finds by itself.
    options: dict[str, dict[str, Any]] = {"gplab": {"model": "tree"}, "sga": {"proof": False}}
    return options.get(name, {})


def preset_settings(name: str, problem: Problem) -> dict[str, Any]:
    """The generational search that a preset stands for."""
    if name not in SUMMARIES:
        raise unknown("preset", name, SUMMARIES)
    if name == "sweep":
        return SWEEP
    defaults = problem.defaults()
    if name == "default":
        return defaults
    if name == "mixed":
        return defaults | {"island": [{}, {"view": "positive"}, COLUMN_SUBSETS, {"view": "negative"}]}
    # These say what the problem wants, not how to search for it.
    wishes = {key: defaults[key] for key in ("weights", "front_size") if key in defaults}
    if name != "nsga2":
        return wishes | (SGA if name == "sga" else GPLAB)
    pareto = {"selection": {"name": "tournament", "size": 2}, "survival": "nsga2"}
    return wishes | overlay(problem.space.defaults(2), pareto)
