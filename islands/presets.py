"""Named bundles of settings. A preset is a run file that the user's own settings are laid over."""

from typing import Any

from ..problems import Problem
from ..problems.errors import unknown
from .layers import overlay

SUMMARIES = {
    "default": "The search that suits the problem's space, or the problem itself.",
    "sga": "The classic genetic algorithm on bit strings.",
    "nsga2": "NSGA-II with the space's usual crossover and mutation.",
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


def preset_settings(name: str, problem: Problem) -> dict[str, Any]:
    if name not in SUMMARIES:
        raise unknown("preset", name, SUMMARIES)
    defaults = problem.defaults()
    if name == "default":
        return defaults
    # These say what the problem wants, not how to search for it.
    wishes = {key: defaults[key] for key in ("weights", "front_size") if key in defaults}
    if name == "sga":
        return wishes | SGA
    pareto = {"selection": {"name": "tournament", "size": 2}, "survival": "nsga2"}
    return wishes | overlay(problem.space.defaults(2), pareto)
