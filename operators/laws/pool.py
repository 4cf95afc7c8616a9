"""An island's pool of skeletons, and breeding from it.

The pool has a *shelf* for each size, with a few places. Place 0 holds the best that the island has ever known. The
others hold the best distinct shapes since the last restart, and give most of the parents.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from ...problems.compiled.random import below, scramble, uniform
from ...problems.laws.judge import priced
from ...problems.laws.poles import has_pole
from ...problems.laws.skeletons import list_constants, tidy, write_tree
from ...problems.spaces.trees.least_squares import Effort, Workspace, fit
from ...problems.spaces.trees.nodes import POWER, VARIABLE, depth_of
from ...problems.spaces.trees.programs import DETAIL, FIELDS, OFFSET, PARENT, kind_of, set_node
from .edits import Material, copy_nodes, edit

ERROR, NODES, SHAPE = range(3)  # the columns of `Pool.facts`
LINEAR, QUICK, CLOSER = Effort(1, 1, 0.0), Effort(30, 3, 0.1), Effort(60, 3, 0.02)
SAME_ERROR = 1e-3  # a share, within which two shapes are taken for one function
LARGEST_EXPONENT = 13.0
POLE_FACTOR = 4.0  # on the error: a shape with a pole stays only as the way to an exact law that has one
# Shares of the children: that start from a lone variable, that get a further edit, and that copy from their parent.
FRESH, EDITED_AGAIN, OWN_DONOR = 0.05, 0.25, 0.3


class Pool(NamedTuple):
    """Shelf `s` holds the skeletons whose trees have `2 * s` or `2 * s + 1` nodes."""

    skeletons: Array  # (shelves, places, nodes, 4)
    facts: Array  # (shelves, places, 3); an empty place has an infinite error

    @classmethod
    def empty(cls, largest: int, places: int) -> "Pool":
        """For trees of up to `largest` nodes."""
        facts = np.zeros((largest // 2 + 1, places, 3))
        facts[:, :, ERROR] = np.inf
        return cls(np.zeros((*facts.shape[:2], largest * 2 // 3 + 1, FIELDS)), facts)


@inline
def _shape(program: Array, links: Array, count: int) -> float:
    """A hash that ignores the values of constants, and the order of arguments."""
    shape = np.uint64(0)
    for node in range(count):
        kind, parent = kind_of(program, node), links[node, PARENT]
        code = kind + 64 * (program[node, OFFSET] != 0) + 128 * (kind_of(program, parent) if parent >= 0 else 0)
        if parent >= 0 and links[parent, PARENT] >= 0:
            code += 8192 * kind_of(program, links[parent, PARENT])
        shape += scramble(np.uint64(code + (0 if kind == POWER else int(program[node, DETAIL]) << 20)))
    return float(shape >> np.uint64(12))


@inline
def _put(pool: Pool, shelf: int, place: int, program: Array, count: int, error: float, shape: float) -> None:
    if error < pool.facts[shelf, place, ERROR]:
        copy_nodes(program, 0, count, pool.skeletons[shelf, place], 0)
        facts = pool.facts[shelf, place]
        facts[ERROR], facts[NODES], facts[SHAPE] = error, count, shape


@inline
def _rival(facts: Array, shelf: int, error: float, shape: float) -> int:
    """The place of the same shape or function, or else the worst."""
    worst = 1
    for place in range(1, facts.shape[1]):
        known = facts[shelf, place, ERROR]
        if known < np.inf and (facts[shelf, place, SHAPE] == shape or abs(known - error) < SAME_ERROR * error):
            return place
        worst = place if known > facts[shelf, worst, ERROR] else worst
    return worst


@subroutine
def _draw(random: Array, pool: Pool, from_best: float) -> Array:
    """A skeleton, or no nodes if the places drawn were empty. The smaller and the better are likelier."""
    facts = pool.facts
    for _ in range(20):
        shelf = min(below(random, len(facts)), below(random, len(facts)))
        place = 0
        if uniform(random) >= from_best:
            place, other = 1 + below(random, facts.shape[1] - 1), 1 + below(random, facts.shape[1] - 1)
            place = other if facts[shelf, other, ERROR] < facts[shelf, place, ERROR] else place
        if facts[shelf, place, ERROR] < np.inf:
            return pool.skeletons[shelf, place, : int(facts[shelf, place, NODES])]
    return pool.skeletons[0, 0, :0]


@kernel
def offer(
    pool: Pool, space: Workspace, count: int, material: Material, units: Array, depth: int, spare: Array, tree: Array
) -> float:
    """Fit the skeleton in the workspace, write its `tree`, and shelve it if it earns a place.

    Returns its error as a share of the least that was known up to its size, or infinity if it earned no place.
    """
    program, links, facts, table = space.program, space.links, pool.facts, material.table
    if not 0 < count <= pool.skeletons.shape[2]:
        return np.inf
    tidy(program, links, count, np.bool_(False))  # type: ignore[arg-type]
    copy_nodes(program, 0, count, spare, 0)
    size = write_tree(spare, links, count, units, tree)
    if not 0 < size < 2 * len(facts):
        return np.inf
    linear, constants = list_constants(space, count)
    if fit(space, count, linear, table, material.cases, material.own, LINEAR) == np.inf:
        return np.inf
    error = fit(space, count, constants, table, material.cases, material.own, QUICK) * table.shape[1] / material.cases
    shelf, shape = size // 2, _shape(program, links, count)
    error = priced(error, tree, material.judge)
    if not error < facts[shelf, _rival(facts, shelf, error, shape), ERROR] * (1 - SAME_ERROR):
        return np.inf
    error = fit(space, count, constants, table, table.shape[1], material.own, CLOSER)
    for node in range(count):
        if kind_of(program, node) == POWER and not abs(program[node, DETAIL]) < LARGEST_EXPONENT:
            return np.inf
    copy_nodes(program, 0, count, spare, 0)
    if not (error < np.inf and write_tree(spare, links, count, units, tree)):
        return np.inf
    if depth_of(tree.reshape(1, -1), 0, links.ravel()) > depth:
        return np.inf
    error, judge = priced(error, tree, material.judge), material.judge
    if not error < facts[shelf, _rival(facts, shelf, error, shape), ERROR]:
        return np.inf
    if error > judge.exact and has_pole(tree, judge.probes, spare, links, space.work, material.own):
        error *= POLE_FACTOR
    least = np.inf
    for smaller in range(shelf + 1):
        least = min(least, facts[smaller, 0, ERROR])
    _put(pool, shelf, _rival(facts, shelf, error, shape), program, count, error, shape)
    _put(pool, shelf, 0, program, count, error, shape)
    return error / max(least, 1e-300)


@kernel
def breed(
    random: Array, pool: Pool, space: Workspace, material: Material, units: Array, depth: int,
    tries: int, from_best: float, trees: Array,
) -> None:  # fmt: skip
    """Offer `tries` children for each row of `trees`, and leave there those that did most for the front."""
    spare, middle, old = np.empty_like(space.program), np.empty_like(space.program), np.empty(material.cases)
    tree, merits = np.zeros(trees.shape[1], trees.dtype), np.full(len(trees), np.inf)
    for _ in range(tries * len(trees)):
        parent = _draw(random, pool, from_best)
        if not len(parent) or uniform(random) < FRESH:
            parent = middle[: set_node(middle, 0, VARIABLE, float(below(random, len(units) - 1)), 1.0, 0.0)]
        while True:
            donor = parent if uniform(random) < OWN_DONOR else _draw(random, pool, from_best)
            count = edit(random, parent, donor, space, old, material)
            if not (0 < count <= pool.skeletons.shape[2] and uniform(random) < EDITED_AGAIN):
                break
            parent = middle[: copy_nodes(space.program, 0, count, middle, 0)]
        merit, row = offer(pool, space, count, material, units, depth, spare, tree), 0
        for other in range(len(trees)):
            row = other if merits[other] > merits[row] else row
        if merit < merits[row]:
            merits[row] = merit
            for place in range(len(tree)):
                trees[row, place] = tree[place]
