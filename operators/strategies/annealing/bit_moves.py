"""The annealer's moves on bit strings.

Their tables are the `sweep`, the numbers' `fields`, and the `stakes`: how much each bit's last flip changed the score.
"""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from ....problems import Bits, Segments
from ....problems.compiled.bitwise import ZERO, count_ones
from ....problems.compiled.random import below
from ....problems.spaces.segments import WIDTH, read_code, write_code
from ...bits.edits import flip, keep_within, ones_in, random_bit_of
from ..state import new_record
from .chain import Moves, Tables
from .draws import SWEEP, heavy_tailed, log_uniform, next_in_sweep
from .state import Chain, Note

FLIP, SWAP, FLIPS, BLOCK, RESIZE, LOOSE, STEP = KINDS = range(7)
LONGEST_BLOCK = 8  # of those that are scrambled rather than inverted
MOST_LOOSE = 12


def bit_tables(space: Bits) -> Tables:
    """The tables at the start."""
    fields = space.fields if isinstance(space, Segments) else np.empty((0, 3), np.int64)
    sweep = new_record(SWEEP, stride=1, most_ones=space.max_ones or 0)
    return sweep, fields[fields[:, WIDTH] > 1], np.full(space.length, np.nan)


@inline
def _change_block(random: Array, child: Array, length: int) -> None:
    """Invert a stretch, or scramble a short one."""
    is_inverted = below(random, 2) == 1
    span = min(1 + log_uniform(random, length // 2 if is_inverted else LONGEST_BLOCK - 1), length)
    first = below(random, length - span + 1)
    for place in range(span):
        if is_inverted or place == 0 or place == span - 1 or below(random, 2):
            flip(child, first + place)


@inline
def _step_numbers(random: Array, child: Array, fields: Array) -> None:
    """Move a few coded numbers up or down, by any amount, however many bits that changes."""
    for _ in range(heavy_tailed(random, len(fields) + 1)):
        field = fields[below(random, len(fields))]
        largest = (1 << field[WIDTH]) - 1
        step = log_uniform(random, largest) * (2 * below(random, 2) - 1)
        write_code(child, field, min(max(read_code(child, field) + step, 0), largest))


@inline
def _flip_loose(random: Array, child: Array, stakes: Array) -> None:
    """Flip several of the bits with the lowest stakes, wherever they lie, and at times scramble those with none."""
    highest, pool, scrambles = np.inf, 0, below(random, 2)
    for _ in range(log_uniform(random, len(stakes))):
        stake = stakes[below(random, len(stakes))]
        highest = stake if 0 < stake < highest else highest
    for place in range(len(stakes)):
        pool += (stakes[place] > 0) & (stakes[place] <= highest)
    wanted = 1 + log_uniform(random, min(pool, MOST_LOOSE))
    for place in range(len(stakes)):
        if 0 < stakes[place] <= highest:
            if below(random, pool) < wanted:
                flip(child, place)
                wanted -= 1
            pool -= 1
        elif scrambles and stakes[place] == 0 and below(random, 2):
            flip(child, place)


@inline
def _propose(random: Array, chain: Chain, tables: Tables, kind: int, limit: float, child: Array, note: Note) -> float:
    swept, fields, stakes = tables
    sweep, length, added = swept.view(SWEEP)[0], int(chain.length), -1
    kind = FLIP if kind == LOOSE and not chain.cooling_start else kind  # until it first stalls, single flips pay more
    note.changes = kind == FLIP
    if kind == FLIP:
        added = note.pairs[0] = next_in_sweep(random, sweep, length)
        flip(child, added)
    elif kind == LOOSE:
        _flip_loose(random, child, stakes)
    elif kind == FLIPS:
        for _ in range(1 + heavy_tailed(random, length // 2)):
            flip(child, below(random, length))
    elif kind == BLOCK:
        _change_block(random, child, length)
    elif kind == STEP:
        _step_numbers(random, child, fields)
    else:
        value, count = below(random, 2), 2
        if kind == RESIZE:  # a feasible subset may be far smaller or larger
            count = log_uniform(random, length) if chain.best_violation > 0 else heavy_tailed(random, length // 2)
        for step in range(count):
            place = random_bit_of(random, child, length, value ^ step if kind == SWAP else value)
            if place < 0:
                break
            flip(child, place)
    keep_within(random, child, length, sweep.most_ones, added)
    return 0.0


@inline
def _learn(tables: Tables, note: Note, rise: float) -> None:
    _, _, stakes = tables
    if note.changes:
        stakes[note.pairs[0]] = abs(rise)


@inline
def _merge(tables: Tables, parent: Array, child: Array, merged: Array) -> bool:
    swept, _, _ = tables
    most_ones, ones, is_new = swept.view(SWEEP)[0].most_ones, ones_in(merged), False
    for word in range(len(parent)):
        flips = parent[word] ^ child[word]
        if flips & (parent[word] ^ merged[word]) != ZERO:
            return False
        is_new |= flips != ZERO
        ones += count_ones(child[word]) - count_ones(parent[word])
    if most_ones and not 1 <= ones <= most_ones:
        return False
    for word in range(len(parent)):
        merged[word] ^= parent[word] ^ child[word]
    return is_new


BIT_MOVES = Moves(KINDS, _propose, _merge, _learn, informed=LOOSE)
