"""The default archipelago for real numbers with one objective."""

from typing import Any, NamedTuple

from ....operators.strategies.cma_es import usual_size
from ....operators.strategies.quadratic_model import MOST_VARIABLES
from .general import all_at_work
from .request import Request


class Member(NamedTuple):
    """One kind of island, and its shares."""

    strategy: str | dict[str, Any]
    share: float
    opening_share: float
    noisy_share: float | None = None
    population: int | None = None


LARGE_CMA, SMALL_CMA = ({"name": "cma_es", "restarts": kind} for kind in ("large", "small"))
# Smooth functions fall to the first, so CMA-ES is set for rugged ones; see also its population below.
UNCONSTRAINED = (
    Member("local_search", 0.15, 4, 0.1),
    Member(LARGE_CMA | {"step": 0.14}, 1, 1),
    Member("coordinate_search", 0.15, 0, 0.03),
    Member({"name": "elite_restarts", "complements": True}, 0.2, 0),
)
# With many variables, gradients and passes are dear, and one run of CMA-ES needs nearly all of any likely budget.
MANY_VARIABLES = 100
UNCONSTRAINED_AND_LARGE = (
    Member("local_search", 0.05, 4),
    Member(LARGE_CMA, 1, 1),
    Member("coordinate_search", 0.05, 0),
    Member(SMALL_CMA, 0.1, 0),
)
MODEL = Member("quadratic_model", 0.01, 0.2, 0.05)
FIRST_ALONE = 25  # evaluations for each variable, for which the model or the constrained descent has no company
WORKERS_TO_A_DESCENT, MOST_DESCENTS = 32, 8  # a local search has little use for a large batch, but several have
CONSTRAINED = (
    Member("local_search", 0.4, 2),
    Member("differential_evolution", 1, 1),
    Member("cma_es", 0.3, 0.3),
)


def reals_archipelago(request: Request) -> dict[str, Any]:
    """A local search for smooth functions, beside searches for rugged ones that take over once it has had its turn."""
    problem = request.problem
    variables = problem.space.genome_bytes // 8
    patience = 5000 + 2000 * min(variables, 50)
    if request.islands and request.is_spread:
        return all_at_work(request.islands) | {"strategy": "elite_restarts", "patience": patience * request.islands}
    members: tuple[Member, ...]
    if problem.is_constrained:
        members, opening = CONSTRAINED, 300
    elif variables > MANY_VARIABLES:
        members, opening = UNCONSTRAINED_AND_LARGE, 30
    else:
        local, large, *others = UNCONSTRAINED
        members, opening = (local, large._replace(population=usual_size(variables) * 8 // 5), *others), 100
    further = min(request.batch // WORKERS_TO_A_DESCENT, MOST_DESCENTS)
    recipes = [member._asdict() for member in (*members, *[members[0]._replace(share=0.0, noisy_share=None)] * further)]
    if problem.is_constrained or variables <= MOST_VARIABLES:
        first, *later = recipes if problem.is_constrained else (MODEL._asdict(), *recipes)
        recipes = [first, *(recipe | {"after": FIRST_ALONE * variables} for recipe in later)]
    if request.islands:  # a single one
        recipes = [{"strategy": "local_search" if problem.equalities else "cma_es"}]
    return {
        "islands": len(recipes),
        "island": recipes,
        "allocation": {
            "opening": opening * variables,
            "boost": 3.0 if problem.is_constrained else 6.0,
            "boost_lasts": 30 * variables,
        },
        "migration": {
            "topology": "best",
            "migrants": 1,
            "every": 4 if request.batch > 1 else 8,
            "longest": 256,
            "delay": int(request.batch > 1),
        },
        "patience": patience,
    }
