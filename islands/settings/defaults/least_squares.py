"""The default archipelago for least squares."""

from typing import Any

from ....operators.strategies.levenberg_marquardt import MOST_VARIABLES
from ....problems.spaces.unit_cube import WHOLE
from .general import all_at_work
from .request import Request

MOST_FITS = 16  # at once, under a batch


def least_squares_archipelago(request: Request) -> dict[str, Any] | None:
    """Fits from many starts, beside a global search whose best point they take up. None where slopes are of no use."""
    space: Any = request.problem.space
    is_real = space.kinds < WHOLE
    if request.problem.noisy or space.length > MOST_VARIABLES or not is_real.any():
        return None
    # The differences of one fit keep only as many workers busy as there are variables.
    islands = request.islands or 1 + min(-(-request.batch // max(space.length, 4)), MOST_FITS)
    local: dict[str, Any] = {"strategy": "levenberg_marquardt"}
    rugged: dict[str, Any] = {"strategy": "elite_restarts" if is_real.all() else "mixed_search"}
    table = all_at_work(islands, every=2)
    if not request.is_spread:
        local["share"] = 1
        rugged |= {"share": 0.2, "opening_share": 0} if is_real.all() else {"share": 0.5, "opening_share": 0.5}
        table["allocation"] = {"opening": 60 * space.length}
        table["migration"] = {"topology": "best", "migrants": 1, "every": 10, "longest": 80}
    patience = 200 * (space.length + 2) * max(islands - 1, 1)
    return table | {"island": [local, rugged, local, local][:islands], "patience": patience}
