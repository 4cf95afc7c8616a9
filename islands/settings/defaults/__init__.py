"""What a run gets where its settings are silent: the archipelago for its space, the presets, and general limits."""

from typing import Any

from ....operators import ParetoSearch
from ....problems import Bits, Integers, Permutations, Problem, Reals, Variables
from .discrete import discrete_archipelago
from .fronts import fronts_archipelago
from .least_squares import least_squares_archipelago
from .mixed import mixed_archipelago
from .reals import reals_archipelago
from .request import Request


def default_archipelago(problem: Problem, islands: int | None, batch: int) -> dict[str, Any] | None:
    """Run-file settings, or None where the problem's or the space's own generational search is the default.

    They do not depend on the budget, so that a run which is extended equals one that is made at once.
    """
    if type(problem).defaults is not Problem.defaults:
        return None
    request = Request(problem, islands, batch)
    if problem.has_residuals and (found := least_squares_archipelago(request)):
        return found
    if len(problem.objectives) > 1 and isinstance(problem.space, ParetoSearch.spaces):
        return fronts_archipelago(request)
    if isinstance(problem.space, Reals) and len(problem.objectives) == 1:
        return reals_archipelago(request)
    if len(problem.objectives) == 1 and isinstance(problem.space, Bits | Permutations):
        return discrete_archipelago(request)
    if isinstance(problem.space, Variables | Integers):
        return mixed_archipelago(request)
    return None
