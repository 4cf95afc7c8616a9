"""A recipe: everything that is fixed about how one island searches."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from ...base.validation import checked, checked_arguments
from ...operators import Chain, Generational, PackedStrategy, Selection, Start, Survival, Variation
from ...operators.registry import as_table, build
from ...problems import Problem
from .defaults.general import GENERATIONAL_POPULATION
from .overlay import names_other_strategy, only
from .schema import GENERATIONAL_KEYS, GenerationalSettings, RecipeSettings, Weights

MAX_LABELS = 63  # a child's operators are the bits of one integer
MAX_POPULATION_BYTES = 4 * 2**30


@dataclass(frozen=True, eq=False)
class Recipe:
    """One kind of island."""

    strategy: PackedStrategy
    name: str  # the strategy's
    population: int  # 0 if it is left to the strategy
    view: str | None
    weights: Array
    initial: Array | None  # packed genomes to evaluate and admit before the strategy's first round
    share: float | None
    opening_share: float | None
    noisy_share: float | None
    after: int
    labels: tuple[str, ...]  # the operators' names in the logs

    @property
    def fixed_brood(self) -> int | None:
        """The genomes of each round after the first, if that is known beforehand."""
        return self.strategy.fixed_brood(self.population)


def make_recipe(problem: Problem, table: Mapping[str, Any]) -> tuple[Recipe, dict[str, Any]]:
    """The recipe that a table describes, and the table with every default filled in."""
    resolved = checked_arguments(RecipeSettings, {k: v for k, v in table.items() if k not in GENERATIONAL_KEYS}, "")
    settings = RecipeSettings(**resolved)
    if settings.view is not None:
        if settings.view not in problem.views():
            raise unknown("view", settings.view, problem.views())
        problem = problem.views()[settings.view]
    weights = objective_weights(settings.weights, problem.objectives)
    initial = _initial(problem, settings.initial)
    resolved["weights"] = weights.tolist()
    resolved["initial"] = None if initial is None else problem.space.decode(initial).tolist()
    if names_other_strategy(table):
        if misplaced := list(only(table, GENERATIONAL_KEYS)):
            raise SkerryError(f"{misplaced[0]} is a setting of the generational strategy alone. Leave one out.")
        strategy, resolved["strategy"] = build(PackedStrategy, settings.strategy, "strategy")
    else:
        checked_arguments(lambda name=None: None, as_table(settings.strategy), "strategy.")
        resolved["strategy"] = None  # the operators imply it
        resolved["population"] = settings.population or GENERATIONAL_POPULATION
        if initial is not None and len(initial) > resolved["population"]:
            raise SkerryError(f"initial has {len(initial)} solutions, more than the population. Raise population.")
        strategy, operators = _generational(only(table, GENERATIONAL_KEYS), initial)
        resolved |= operators
        initial = None
    strategy.check(problem)
    population = resolved["population"] or 0
    if population * problem.space.genome_bytes > MAX_POPULATION_BYTES:
        raise SkerryError(f"A population of {population} takes over 4 GB. Lower population.")
    recipe = Recipe(
        strategy=strategy,
        name=getattr(strategy, "own", strategy).name,
        population=population,
        view=settings.view,
        weights=weights,
        initial=initial,
        share=settings.share,
        opening_share=settings.opening_share,
        noisy_share=settings.noisy_share,
        after=settings.after or 0,
        labels=_distinct_labels(strategy.labels()),
    )
    return recipe, resolved


def objective_weights(given: Any, objectives: tuple[str, ...]) -> Array:
    """One weight per objective, from a list or a table by name. Without any, all are 1."""
    if given is None:
        return np.ones(len(objectives))
    if isinstance(given, Mapping):
        for name in given:
            if name not in objectives:
                raise unknown("objective", name, objectives)
        given = [given.get(name) for name in objectives if name in given]
    weights = checked(Weights, given, "weights")
    if len(weights) != len(objectives) or not any(weights):
        raise SkerryError(f"weights needs a number for each of {', '.join(objectives)}, and not all zero.")
    return np.array(weights)


def _generational(table: Mapping[str, Any], initial: Array | None) -> tuple[PackedStrategy, dict[str, Any]]:
    resolved = checked_arguments(GenerationalSettings, table, "")
    start, resolved["start"] = build(Start, resolved["start"], "start")
    selection, resolved["selection"] = build(Selection, resolved["selection"], "selection")
    survival, resolved["survival"] = build(Survival, resolved["survival"], "survival")
    steps = []
    for key in ("crossover", "mutation", "variation"):
        if as_table(resolved[key]).get("name") == "none":
            checked_arguments(lambda name: None, as_table(resolved[key]), f"{key}.")
            resolved[key] = "none"
        else:
            step, resolved[key] = build(Variation, resolved[key], key)
            steps.append(step)
    variation = steps[0] if len(steps) == 1 else Chain(tuple(steps))
    return Generational(start, selection, variation, survival, initial), resolved


def _initial(problem: Problem, solutions: Any) -> Array | None:
    if solutions is None:
        return None
    try:
        return problem.parse(solutions)
    except SkerryError as error:
        raise SkerryError(f"initial must list solutions of this problem. {error}") from None


def _distinct_labels(labels: list[str]) -> tuple[str, ...]:
    if len(labels) > MAX_LABELS:
        raise SkerryError(f"An island can have at most {MAX_LABELS} variation operators, not {len(labels)}.")
    names, seen = [], Counter[str]()
    for label in labels:
        seen[label] += 1
        names.append(label if labels.count(label) == 1 else f"{label}_{seen[label]}")
    return tuple(names)
