"""From what a problem's functions return to an `Evaluation`: first its constraint functions, and then its fitness."""

import math
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from .constraints import Constraint, total_violation
from .evaluation import Evaluation
from .per_genome import RowByRow
from .returns import Answers, is_named, read_numbers, split_named, sums_of_squares
from .spaces import Bits, Space


class Assessed(Protocol):
    """What this module needs of a `Problem`."""

    kind: str
    space: Space
    objectives: tuple[str, ...]
    signs: Array
    constraints: dict[str, Constraint]
    equalities: dict[str, Constraint]
    tolerance: float
    skip_infeasible: bool
    has_residuals: bool

    def _fitness(self, genomes: Array, until: float) -> Any: ...


def assess(problem: Assessed, genomes: Array, until: float = math.inf) -> Evaluation:
    """All that the user's functions say of packed genomes. Their exceptions pass through.

    A function of one genome may give only the first rows; see `RowByRow`. If it was left after a costly call,
    `seconds` holds the time of that call alone.
    """
    if not (problem.constraints or problem.equalities or getattr(problem.space, "max_ones", None)):
        returned = problem._fitness(genomes, until)
        count = len(returned) if type(returned) is Answers else len(genomes)
        found, last = _unconstrained(problem, returned, count), count - 1
    else:
        known = assess_constraints(problem, genomes)
        wanted = wanted_rows(problem, known)
        returned = problem._fitness(genomes[wanted], until) if len(wanted) else None
        if type(returned) is Answers and len(returned) < len(wanted):
            known, wanted = known.take(np.arange(wanted[len(returned)])), wanted[: len(returned)]
        found, last = complete_wanted(problem, known, returned), wanted[-1] if len(wanted) else 0
    if type(returned) is Answers and returned.costly_seconds:
        found.seconds = np.where(np.arange(len(found)) == last, returned.costly_seconds, 0.0)
    return found


def assess_constraints(problem: Assessed, genomes: Array) -> Evaluation:
    """What is known of packed genomes without the fitness. The objectives are NaN."""
    space, count, errors = problem.space, len(genomes), dict[int, str]()
    known = Evaluation(np.full((count, len(problem.objectives)), np.nan), np.zeros(count))
    if problem.constraints or problem.equalities:
        constraints, equalities = (
            {
                name: read_numbers(called(one, space, space.decode(genomes)), count, None, _label(name), errors)
                for name, one in named.items()
                if callable(one)
            }
            for named in (problem.constraints, problem.equalities)
        )
        known.violation = total_violation(count, constraints, equalities, problem.tolerance)
        known.constraints, known.equalities, known.errors = constraints, equalities, errors or None
    if isinstance(space, Bits) and space.max_ones:
        ones = np.bitwise_count(genomes).sum(axis=1, dtype=int)
        known.violation += np.maximum(ones - space.max_ones, 0) + (ones == 0)
    return known


def wanted_rows(problem: Assessed, known: Evaluation) -> Array:
    """The rows on which the fitness is to be called, given what `assess_constraints` found."""
    return np.flatnonzero(known.violation == 0) if problem.skip_infeasible else np.arange(len(known))


def complete_wanted(problem: Assessed, known: Evaluation, returned: Any) -> Evaluation:
    """Like `complete`, where the fitness has returned its values for `wanted_rows` alone."""
    wanted = wanted_rows(problem, known)
    if len(wanted) == len(known):
        return complete(problem, known, returned)
    skipped = np.flatnonzero(known.violation != 0)
    parts = [known.take(skipped)]
    parts[0].objectives[:] = np.inf
    if len(wanted):
        parts.append(complete(problem, known.take(wanted), returned))
    return Evaluation.join(parts).take(np.argsort(np.concatenate([skipped, wanted])))


def complete(problem: Assessed, known: Evaluation, returned: Any, is_summed: bool = False) -> Evaluation:
    """What `assess_constraints` found, together with what the fitness returned for those genomes."""
    if problem.kind == "sweep":
        return cast(Evaluation, cast(Any, problem).with_outputs(known, returned))
    count, errors, residuals = len(known.violation), dict(known.errors or ()), None
    if problem.has_residuals and not is_summed:
        returned, residuals = sums_of_squares(returned, count, problem.objectives[0], errors)
    values, named, extras = read_answer(problem, returned, count, errors)
    found = Evaluation(values * problem.signs, known.violation, known.constraints, known.equalities, extras)
    found.residuals = residuals
    if named:
        constraints, equalities = (
            {name: named[one] for name, one in own.items() if isinstance(one, str)}
            for own in (problem.constraints, problem.equalities)
        )
        found.violation = known.violation + total_violation(count, constraints, equalities, problem.tolerance)
        found.constraints = (known.constraints or {}) | constraints
        found.equalities = (known.equalities or {}) | equalities
    if errors:
        found.errors = errors
        found.objectives[list(errors)] = np.nan
    return found


def called(function: Callable[[Any], Any], space: Space, decoded: Array) -> Any:
    """What a fitness or a constraint function returns for genomes as users see them."""
    return function(decoded if type(function) is RowByRow else space.argument(decoded))


def read_answer(
    problem: Assessed, returned: Any, count: int, errors: dict[int, str]
) -> tuple[Array, dict[str, Array], list[dict[str, Any]] | None]:
    """A fitness's answer as objectives (n, k) in the user's signs, constraints by name, and extra values."""
    wanted = [one for one in (*problem.constraints.values(), *problem.equalities.values()) if isinstance(one, str)]
    if not is_named(returned):
        values = read_numbers(returned, count, len(problem.objectives), "fitness", errors)
        if wanted and np.isfinite(values).any():
            raise SkerryError(f"The constraint {wanted[0]!r} is a name, so the fitness must return a dict with it.")
        return np.full_like(values, np.nan) if wanted else values, {}, None
    answers, extras = split_named(returned, count, problem.objectives, wanted, errors)
    columns = [read_numbers(answers[name], count, 1, f"objective {name}", errors) for name in problem.objectives]
    named = {name: read_numbers(answers[name], count, None, _label(name), errors) for name in wanted}
    return np.hstack(columns), named, extras


def _unconstrained(problem: Assessed, returned: Any, count: int) -> Evaluation:
    if problem.has_residuals or problem.kind == "sweep" or is_named(returned):
        return complete(problem, Evaluation(np.empty((count, 0)), np.zeros(count)), returned)
    errors: dict[int, str] = {}
    values = read_numbers(returned, count, len(problem.objectives), "fitness", errors)
    return Evaluation(values * problem.signs, np.zeros(count), None, None, None, errors or None)


def _label(name: str) -> str:
    return name if name.startswith(("constraint", "equality")) else f"constraint {name}"
