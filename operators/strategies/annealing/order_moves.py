"""The annealer's moves on permutations. Their tables are the items' `links` and the two `adjacency` models.

A move is drawn as (first, split, last, shape), and changes the places from `first` to `last`.
"""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from ....problems import Permutations
from ....problems.compiled.random import below
from ...permutations import reverse
from .adjacency import empty_model, learn_rise, note_change, sure_rise
from .chain import Moves, Tables
from .draws import heavy_tailed, log_uniform
from .state import Chain, Note

# Kinds: the first three shapes anywhere, the same from `NEAR` on over short spans, and three that rejoin neighbours.
KINDS = range(9)
NEAR, REJOINING_INVERSION, REJOINING_INSERTION, REJOINING_ROTATION = 3, 6, 7, 8
# Shapes. The last three exchange the stretch before `split` with that from it on, and may reverse one of the two.
INVERT, ROTATE, EXCHANGE, ROTATE_REVERSING_HEAD, ROTATE_REVERSING_TAIL = range(5)
NEIGHBOURS = 8
PLACE, OLDEST = NEIGHBOURS, NEIGHBOURS + 1  # the columns of `links` after an item's most recent neighbours
LONGEST_MOVED = 30

Move = tuple[int, int, int, int]


def order_tables(space: Permutations) -> Tables:
    """The tables at the start, when each item is its own only neighbour."""
    links = np.zeros((space.length, NEIGHBOURS + 2), np.int32)
    links[:, :NEIGHBOURS] = np.arange(space.length)[:, None]
    return links, empty_model(space.length, False), empty_model(space.length, True)


@inline
def _blind_move(random: Array, length: int, kind: int) -> Move:
    span = (
        log_uniform(random, length - 1) if kind >= NEAR else 1 + min(below(random, length - 1), below(random, length))
    )
    first = below(random, length - span)
    moved = heavy_tailed(random, min(span, LONGEST_MOVED)) if below(random, 2) else 1
    return first, first + moved if below(random, 2) else first + span + 1 - moved, first + span, kind % NEAR


@inline
def _rejoining_move(random: Array, order: Array, links: Array, kind: int) -> Move:
    """Bring an item next to one of its recent neighbours, or one of theirs. If it is there, `last` is -1."""
    length = len(links)
    item = other = below(random, length)
    for _ in range(1 + below(random, 2)):
        other = links[other, below(random, NEIGHBOURS)]
    here, there, side = int(links[item, PLACE]), int(links[other, PLACE]), below(random, 2)
    if abs(here - there) < 2:
        return 0, 0, -1, INVERT
    if kind == REJOINING_INVERSION:
        return min(here, there) + side, 0, max(here, there) - 1 + side, INVERT
    if kind == REJOINING_ROTATION:  # two stretches of any length change places, unreversed, to join a second pair too
        second = links[order[here + 1 if here < there else max(there - 1, 0)], below(random, NEIGHBOURS)]
        cut = int(links[second, PLACE])
        return (here + 1, there, cut, ROTATE) if here < there else (there, cut, here, ROTATE)
    # A stretch that ends in the item goes before the other (side 0) or after it, turned so that the two touch.
    extra, leads = heavy_tailed(random, LONGEST_MOVED) - 1, below(random, 2)
    if here < there:
        start, end = (here, min(here + extra, there - 1)) if leads else (max(here - extra, 0), here)
        return start, end + 1, there - 1 + side, ROTATE if leads == side else ROTATE_REVERSING_HEAD
    start, end = (here, min(here + extra, length - 1)) if leads else (max(here - extra, there + 1), here)
    return there + side, start, end, ROTATE if leads == side else ROTATE_REVERSING_TAIL


@inline
def _note_pairs(order: Array, move: Move, note: Note) -> None:
    """The neighbours that a move parts and joins, with the two ends as neighbours. It must leave one of them alone."""
    first, split, last, shape = move
    before, start, end, after = order[first - 1], order[first], order[last], order[(last + 1) % len(order)]
    note.reversed_from, note.reversed_to = 0, 0
    if shape in (INVERT, EXCHANGE):
        new_start, new_end = end, start
        if shape == EXCHANGE and last - first > 2:
            note_change(note, start, order[first + 1], end, order[first + 1])
            note_change(note, order[last - 1], end, order[last - 1], start)
        else:
            note.reversed_from, note.reversed_to = first, last
    else:
        head_start, head_end, tail_start, tail_end = start, order[split - 1], order[split], end
        if shape == ROTATE_REVERSING_HEAD:
            head_start, head_end = head_end, head_start
            note.reversed_from, note.reversed_to = first, split - 1
        elif shape == ROTATE_REVERSING_TAIL:
            tail_start, tail_end = tail_end, tail_start
            note.reversed_from, note.reversed_to = split, last
        new_start, new_end = tail_start, head_end
        note_change(note, order[split - 1], order[split], tail_end, head_start)
    note_change(note, before, start, before, new_start)
    note_change(note, end, after, new_end, after)


@inline
def _make(order: Array, move: Move) -> None:
    first, split, last, shape = move
    if shape == EXCHANGE:
        order[first], order[last] = order[last], order[first]
        return
    if shape in (ROTATE, ROTATE_REVERSING_TAIL):
        reverse(order, first, split - 1)
    if shape in (ROTATE, ROTATE_REVERSING_HEAD):
        reverse(order, split, last)
    reverse(order, first, last)


@inline
def _propose(random: Array, chain: Chain, tables: Tables, kind: int, limit: float, child: Array, note: Note) -> float:
    links, two_way, one_way = tables
    move = (0, 0, -1, INVERT)
    for _ in range(16 if kind == REJOINING_ROTATION else 4 if kind >= REJOINING_INVERSION else 0):
        move = _rejoining_move(random, child, links, kind)
        if move[0] < move[1] <= move[2] or (move[3] == INVERT and move[2] > 0):
            break
        move = (0, 0, -1, INVERT)
    if move[2] < 0:
        move = _blind_move(random, len(child), min(kind, REJOINING_INSERTION))
    note.changes = 0
    if len(two_way) and move[2] - move[0] < len(child) - 1:
        _note_pairs(child, move, note)
    predicted = sure_rise(two_way, one_way, child, note, limit)
    if move[0] == 0 or move[2] == len(child) - 1:  # the ends may not count as neighbours, so it teaches nothing
        note.changes = 0
    if not predicted:
        _make(child, move)
    return predicted


@inline
def _learn(tables: Tables, note: Note, rise: float) -> None:
    _, two_way, one_way = tables
    learn_rise(two_way, False, note, rise)
    learn_rise(one_way, True, note, rise)


@inline
def _link(links: Array, item: int, other: int) -> None:
    for column in range(NEIGHBOURS):
        if links[item, column] == other:
            return
    links[item, links[item, OLDEST]] = other
    links[item, OLDEST] = (links[item, OLDEST] + 1) % NEIGHBOURS


@inline
def _follow(tables: Tables, order: Array) -> None:
    links, _, _ = tables
    for place in range(1, len(order)):
        item, other = order[place - 1], order[place]
        if abs(links[item, PLACE] - links[other, PLACE]) != 1:
            _link(links, item, other)
            _link(links, other, item)
    for place in range(len(order)):
        links[order[place], PLACE] = place


@inline
def merge_places(tables: Tables, parent: Array, child: Array, merged: Array) -> bool:
    """Two moves merge if they change different places."""
    is_new = False
    for place in range(len(parent)):
        if child[place] != parent[place]:
            if merged[place] != parent[place]:
                return False
            is_new = True
    for place in range(len(parent)):
        if child[place] != parent[place]:
            merged[place] = child[place]
    return is_new


ORDER_MOVES = Moves(KINDS, _propose, merge_places, _learn, _follow)
