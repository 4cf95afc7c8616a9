"""The annealer's moves on variables that are all choices. Their tables are the `sweep` and the numbers of `options`."""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from ....problems import Variables
from ....problems.compiled.random import below
from ....problems.spaces.unit_cube import CHOICE
from ..state import new_record
from .chain import Moves, Tables
from .draws import SWEEP, heavy_tailed, next_in_sweep
from .order_moves import merge_places
from .state import Chain, Note

CHANGE, CHANGES, EXCHANGE, DISPLACE = KINDS = range(4)
ATTEMPTS = 8  # to find a partner


def is_all_choices(space: Variables) -> bool:
    """Whether every variable is a choice that always exists."""
    return not len(space.rules) and bool((space.kinds == CHOICE).all())


def choice_tables(space: Variables) -> Tables:
    """The tables at the start."""
    return new_record(SWEEP, stride=1), space.upper.astype(np.int64) + 1, np.empty(0)


@inline
def _change(random: Array, child: Array, options: Array, place: int) -> None:
    child[place] = (int(child[place]) + 1 + below(random, options[place] - 1)) % options[place]


@inline
def _propose(random: Array, chain: Chain, tables: Tables, kind: int, limit: float, child: Array, note: Note) -> float:
    (swept, options, _), length = tables, len(child)
    place = next_in_sweep(random, swept.view(SWEEP)[0], length) if kind == CHANGE else below(random, length)
    for _ in range(ATTEMPTS if kind >= EXCHANGE else 0):
        other = below(random, length)
        if child[other] != child[place] and options[other] == options[place]:
            child[place], child[other] = child[other], child[place]
            if kind == DISPLACE:
                _change(random, child, options, other)
            return 0.0
    _change(random, child, options, place)
    for _ in range(heavy_tailed(random, length // 2) if kind == CHANGES else 0):
        _change(random, child, options, below(random, length))
    return 0.0


CHOICE_MOVES = Moves(KINDS, _propose, merge_places)
