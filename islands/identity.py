"""Whether a run about to be resumed is still the run that was checkpointed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..problems import SkerryError
from .findings import Findings
from .fitness import Fitness
from .plan import STOP_KEYS, Plan
from .runfile import plain
from .settings import FitnessPolicy


def identity_of(plan: Plan) -> dict[str, Any]:
    """All that shapes the course of a run. Limits only say where it ends, and files may move."""
    settings = plain({key: value for key, value in plan.resolved.items() if key not in STOP_KEYS})
    for key, value in plan.resolved["problem"].items():
        if key == "name" or hasattr(value, "__fspath__"):
            del settings["problem"][key]
    return {"settings": settings, "problem": plan.problem.fingerprint()}


def refuse_changes(plan: Plan, stored: dict[str, Any], probes: Findings) -> None:
    current = identity_of(plan)
    for key, was, now in differences(stored["settings"], current["settings"], ""):
        raise SkerryError(f"Cannot resume: the setting {key} was {was!r:.80} and is now {now!r:.80}. Restore it.")
    for key, _, _ in differences(stored["problem"], current["problem"], ""):
        raise SkerryError(f"Cannot resume: the problem has changed in its {key}. Restore it, or start a new run.")
    _refuse_changed_fitness(plan, probes)


def _refuse_changed_fitness(plan: Plan, probes: Findings) -> None:
    """Code and the data behind it cannot be hashed, but they can be asked again."""
    known, problem = probes.population, plan.problem
    if not len(known):
        return
    fitness = Fitness(problem, FitnessPolicy(timeout=plan.fitness.timeout, on_error="rank_last"))

    def answers() -> np.ndarray:
        return np.column_stack(fitness.measure(known.genomes)[:2])

    try:
        was, now = np.column_stack([known.objectives, known.violation]), answers()
        changed = ~np.isclose(was, now, rtol=1e-9, atol=1e-12) & ~np.isnan(now)
        is_noisy = changed.any() and not np.array_equal(now, answers(), equal_nan=True)
    finally:
        fitness.close()
    if changed.any() and not is_noisy:
        row, column = np.argwhere(changed)[0]
        name, sign = (*problem.objectives, "constraint violation")[column], (*problem.signs, 1)[column]
        raise SkerryError(
            f"Cannot resume: the fitness or its data has changed. A solution whose {name} was "
            f"{sign * was[row, column]:.10g} now gets {sign * now[row, column]:.10g}. Restore it, or start a new run."
        )


def differences(was: Any, now: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        was, now = dict(enumerate(was)), dict(enumerate(now))
    if isinstance(was, dict) and isinstance(now, dict):
        for inner in was | now:
            yield from differences(was.get(inner), now.get(inner), f"{key}.{inner}".lstrip("."))
    elif was != now:
        yield key, was, now
