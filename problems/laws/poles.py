"""Finding a pole within the range of the data, by running a tree at points between and around the rows."""

import math

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, subroutine
from ..compiled.random import generator, random_state
from ..spaces.trees.nodes import ABS, ADD, COS, EXPONENTIAL, LN, MUL, POW, QUOTIENT, ROOT, SIN, SQUARE, SUB
from ..spaces.trees.programs import BLOCK, FACTOR, SLOT, kind_of, link, load_tree, run_block, table_of

NEAR_ZERO = 0.02  # of a sum's least size in the rows themselves
MOST_RANKED = 100  # columns, among which dependence is looked for
LOW, HIGH, IN_ROWS, BETWEEN = range(4)


def probes_of(columns: Array, blocks: int) -> Array:
    """A table with a block of the rows, `blocks` between pairs of rows, and twice as many in their box.

    A column that depends on another stays between rows throughout, since no data may be possible in its corners.
    In the place of targets stands the widest angle that the distinct rows can follow, at half a turn each.
    """
    random, rows, count = generator(random_state("probes")), columns.shape[1], blocks * BLOCK
    one, other = (columns[:, random.integers(rows, size=3 * count)] for _ in range(2))
    low, high = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
    between = np.clip(one + random.random(3 * count) * (other - one), low, high)
    places = random.random((len(columns), 2 * count))
    places[:, :count] = np.rint(places[:, :count])  # the corners
    is_free = ~_are_dependent(columns)
    between[is_free, count:] = np.clip(low + places * (high - low), low, high)[is_free]
    is_test = ((columns == low) | (columns == high)).all(axis=1)
    between[is_test] = one[is_test]
    widest = np.full(BLOCK + 3 * count, math.pi * (np.unique(columns, axis=1).shape[1] - 1))
    return table_of(np.hstack([columns[:, np.arange(BLOCK) % rows], between]), widest, np.zeros_like(widest))


def _are_dependent(columns: Array) -> Array:
    """Whether each one's ranks follow another's beyond chance. Whole numbers make the products exact."""
    if len(columns) > MOST_RANKED:
        return np.ones(len(columns), dtype=bool)
    rows = columns.shape[1]
    ranks = np.array([sum(np.searchsorted(np.sort(one), one, side) for side in ("left", "right")) for one in columns])
    products = ((ranks - rows) @ (ranks - rows).T).astype(np.float64)
    limit = round(6 + 4 * math.log(len(columns)), 2) / rows
    return np.asarray(
        (products**2 > min(limit, 0.5) * np.outer(products.diagonal(), products.diagonal())).sum(axis=1) > 1
    )


@inline
def _divisor_of(program: Array, links: Array, node: int) -> int:
    """The argument at whose zero this node is infinite, or -1."""
    kind = kind_of(program, node)
    is_negative_power = kind == POW and program[links[node, 1], FACTOR] < 0
    return int(links[node, 1] if kind == QUOTIENT else links[node, 0] if kind == LN or is_negative_power else -1)


@subroutine
def has_pole(tree: Array, probes: Array, program: Array, links: Array, work: Array, own: int) -> bool:
    """Whether a divisor reaches or nears zero at any probe, or the tree is undefined between two rows.

    A wave of over half a turn a row is as wild between them: on evenly spaced rows it stands in for a slower one.
    """
    count = load_tree(tree.reshape(1, -1), 0, program)
    link(program, count, links)
    found, is_needed = np.full((count, 4), np.inf), np.zeros(count, np.bool_)
    is_phase = np.zeros(count, np.bool_)
    for node in range(count - 1, -1, -1):
        found[node, HIGH], kind = -np.inf, kind_of(program, node)
        if kind in (SIN, COS):
            is_phase[links[node, 0]] = True
        divisor = _divisor_of(program, links, node)
        if divisor >= 0:
            is_needed[divisor] = True
        if is_needed[node] and kind in (MUL, QUOTIENT, POW, SQUARE, ROOT, ABS):  # it vanishes if a factor does
            is_needed[links[node, 0]] = is_needed[links[node, 1 if kind == MUL else 0]] = True
    for start in range(0, probes.shape[1], BLOCK):
        run_block(program, links, np.int64(0), count, probes, start, np.int64(BLOCK), work, own)  # type: ignore[arg-type]
        is_between = 3 * start < probes.shape[1] + 2 * BLOCK
        for at in range(BLOCK):
            if is_between and not abs(work[(count - 1) * SLOT + at]) < np.inf:
                return True
        for node in range(count):
            if not (is_needed[node] or is_phase[node]):
                continue
            low, high, least = found[node, LOW], found[node, HIGH], np.inf
            for at in range(BLOCK):
                value = work[np.uint64(node * SLOT + at)] * program[node, FACTOR]
                if value == value:
                    low, high, least = min(low, value), max(high, value), min(least, abs(value))
            side = BETWEEN if start else IN_ROWS
            found[node, LOW], found[node, HIGH], found[node, side] = low, high, min(found[node, side], least)
    for node in range(count):
        kind = kind_of(program, node)
        vanishes = found[node, LOW] <= 0 <= found[node, HIGH] and kind != EXPONENTIAL
        vanishes |= kind in (ADD, SUB) and found[node, BETWEEN] < NEAR_ZERO * found[node, IN_ROWS]
        if (is_needed[node] and vanishes) or (is_phase[node] and found[node, HIGH] - found[node, LOW] > probes[-2, 0]):
            return True
    return False
