"""The default archipelago for least squares."""

from typing import Any

from ....operators.strategies.levenberg_marquardt import MOST_VARIABLES
from ....problems.spaces.unit_cube import WHOLE
from .general import all_at_work
from .request import Request


def least_squares_archipelago(request: Request) -> dict[str, Any] | None:
    """Fits from many starts, beside a global search whose best point they take up. None where slopes are of no use."""
    space: Any = request.problem.space
    is_real = space.kinds < WHOLE
    if request.problem.noisy or space.length > MOST_VARIABLES or not is_real.any():
        return None
    local, islands = {"strategy": "levenberg_marquardt"}, request.islands or 2
    rugged = {"strategy": "elite_restarts" if is_real.all() else "mixed_search"}
    table: dict[str, Any] = {"islands": islands, "patience": 200 * (space.length + 2)}
    if request.is_spread:
        recipes = [local, rugged, local, local][:islands]
        return table | all_at_work(islands, every=2) | {"island": recipes, "patience": table["patience"] * islands}
    # The other values of a whole variable are found sooner by the search that models them.
    shares = {"share": 0.2, "opening_share": 0} if is_real.all() else {"share": 0.5, "opening_share": 0.5}
    return table | {
        "island": [local | {"share": 1}, rugged | shares][:islands],
        "allocation": {"opening": 60 * space.length},
        "migration": {"topology": "best", "migrants": 1, "every": 10, "longest": 80},
    }
