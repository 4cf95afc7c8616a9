"""When two lanes of a gel can be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..compiled import Array, kernel
from ..errors import SkerryError, unknown

Lane = tuple[int, ...]


@dataclass(frozen=True)
class Gel:
    """Bands under `floor` bp are invisible, and bands within `percent` of each other run together.

    The `exact` gel has neither limit: lanes differ unless they hold the very same lengths.
    """

    name: str
    floor: int = 0
    percent: float = 0.0

    def alike(self, lanes: Sequence[Lane]) -> Array:
        """(n, n) booleans: whether each two lanes look the same."""
        distinct = {lane: index for index, lane in enumerate(dict.fromkeys(lanes))}
        kinds = np.array([distinct[lane] for lane in lanes])
        if self.name == "exact":
            return kinds[:, None] == kinds
        bands = np.zeros((len(distinct), max(map(len, distinct))), dtype=np.int64)
        for lane, index in distinct.items():
            bands[index, : len(lane)] = lane
        covered = _covered(bands, max(self.floor, 1), float(self.percent))
        return (covered & covered.T)[kinds][:, kinds]


GELS = {gel.name: gel for gel in (Gel("agarose", 50, 10.0), Gel("polyacrylamide", 50, 5.0), Gel("exact"))}


def make_gel(name: str, floor: int | None = None, percent: float | None = None) -> Gel:
    if name.lower() not in GELS:
        raise unknown("gel", name, GELS)
    gel = GELS[name.lower()]
    if gel.name == "exact" and (floor or percent):
        raise SkerryError("The exact gel has no floor or percent. Set them on agarose or polyacrylamide.")
    return Gel(gel.name, gel.floor if floor is None else floor, gel.percent if percent is None else percent)


@kernel
def _covered(bands: Array, floor: int, percent: float) -> Array:
    """Whether every visible band of one lane has a band beside it in the other. Zeros are padding."""
    covered = np.ones((len(bands), len(bands)), np.bool_)
    for lane in range(len(bands)):
        for other in range(len(bands)):
            for band in bands[lane]:
                matched = band < floor
                for neighbour in bands[other]:
                    matched |= neighbour > 0 and 100 * abs(band - neighbour) <= percent * max(band, neighbour)
                if not matched:
                    covered[lane, other] = False
                    break
    return covered
