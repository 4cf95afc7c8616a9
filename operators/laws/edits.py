"""Changing the shape of a skeleton, so that it starts near where its parent ended.

An edit builds a *piece* at the start of the workspace's program, to take the place of one of the parent's subtrees.
A new function gets an argument of a size on which it bends, and the piece is scaled to resemble what it replaces.
"""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, subroutine
from ...problems.compiled.maths import exp
from ...problems.compiled.random import below, uniform
from ...problems.laws.judge import Judge
from ...problems.spaces.trees.least_squares import Workspace
from ...problems.spaces.trees.nodes import (
    ADD,
    COS,
    EXPONENTIAL,
    LN,
    MUL,
    NUMBER,
    POWER,
    QUOTIENT,
    ROOT,
    SIN,
    SQUARE,
    VARIABLE,
    arity,
)  # fmt: skip
from ...problems.spaces.trees.programs import (
    FACTOR,
    FIELDS,
    FIRST,
    OFFSET,
    PARENT,
    SLOT,
    kind_of,
    link,
    run_block,
    set_node,
)  # fmt: skip

# The edits, and how often each is drawn.
ADD_TERM, MULTIPLY, WRAP, REPLACE, HOIST, SWAP_FUNCTION, SHIFT = range(7)
EDITS = np.repeat(np.arange(7), [5, 7, 4, 3, 3, 2, 2])
EXPONENTS = np.array([1.0, 1.0, 1.0, 2.0, 0.5, -1.0, -1.0, -2.0, -0.5, 3.0])
SPARE_NODES = 16  # that a piece may have beyond two subtrees


class Material(NamedTuple):
    """What edits draw on."""

    table: Array  # in the skeletons' units
    cases: int  # the first so many are looked at
    functions: Array  # the nodes that may wrap a subtree, as often as they are to be drawn; `QUOTIENT` is 1 / x
    products: Array  # likewise `MUL`, `QUOTIENT`, and `POWER` for a factor that gets an exponent
    own: int  # see `callable_from_kernels`
    judge: Judge


@inline
def copy_nodes(source: Array, first: int, end: int, target: Array, place: int) -> int:
    """Returns the next place."""
    for node in range(end - first):
        for field in range(FIELDS):
            target[np.uint64(place + node), field] = source[np.uint64(first + node), field]
    return place + end - first


@inline
def _pick(random: Array, choices: Array) -> int:
    return int(choices[below(random, len(choices))])


@inline
def _sign(random: Array) -> float:
    return 1.0 if uniform(random) < 0.5 else -1.0


@inline
def _between(random: Array, low: float, high: float) -> float:
    """From e to the power of `low`, up to e to the power of `high`."""
    return exp(low + (high - low) * uniform(random))


@subroutine
def _look_at(space: Workspace, count: int, material: Material) -> tuple[float, float, float, float]:
    """The mean, standard deviation, least and greatest value of the last subtree."""
    program, links, work, cases = space.program, space.links, space.work, material.cases
    link(program, count, links)
    run_block(program, links, links[count - 1, FIRST], count, material.table, np.int64(0), cases, work, material.own)  # type: ignore[arg-type]
    first = low = high = work[(count - 1) * SLOT]
    plain = squares = 0.0
    for case in range(cases):
        value = work[np.uint64((count - 1) * SLOT + case)]
        plain, squares = plain + (value - first), squares + (value - first) * (value - first)
        low, high = min(low, value), max(high, value)
    spread = np.sqrt(max(squares / cases - (plain / cases) * (plain / cases), 0.0))
    factor, offset = program[count - 1, FACTOR], program[count - 1, OFFSET]
    low, high = low * factor + offset, high * factor + offset
    return (first + plain / cases) * factor + offset, spread * abs(factor), min(low, high), max(low, high)


@inline
def _transform(program: Array, node: int, factor: float, offset: float) -> None:
    program[node, FACTOR] *= factor
    program[node, OFFSET] = program[node, OFFSET] * factor + offset


@inline
def _add_variable(random: Array, program: Array, count: int, material: Material) -> int:
    return set_node(program, count, VARIABLE, float(below(random, len(material.table) - 2)), 1.0, 0.0)


@subroutine
def _wrap(random: Array, space: Workspace, count: int, function: int, material: Material) -> int:
    """Make the last subtree the argument of a function."""
    program, kind, top = space.program, function & 255, count - 1
    if uniform(random) < 0.5:
        program[top, OFFSET] = 0.0
    mean, spread, low, high = _look_at(space, count, material)
    size, sign = np.sqrt(mean * mean + spread * spread), _sign(random)
    if kind in (SIN, COS):
        factor = _between(random, -1.0, 1.0 if uniform(random) < 0.6 else 3.0) / spread
        _transform(program, top, factor, 6.283 * uniform(random))
    elif kind == EXPONENTIAL:
        factor = sign * _between(random, -1.5, 1.2) / spread
        _transform(program, top, factor, -factor * mean)
    elif kind in (POWER, ROOT, LN, QUOTIENT):
        if uniform(random) < 0.6 and (high < 0 or low > 0 or (low == 0 and kind in (POWER, ROOT))):
            _transform(program, top, (1.0 if mean > 0 else -1.0) / size, 0.0)
        else:  # shifted to be positive
            edge = low if uniform(random) < 0.7 else high
            factor = (1.0 if edge == low else -1.0) / spread
            _transform(program, top, factor, _between(random, -2.0, 2.0) - factor * edge)
    elif kind == SQUARE and uniform(random) < 0.5:
        _transform(program, top, 1 / size, 0.0)
    else:
        factor = sign * _between(random, -1.0, 1.0) / spread
        _transform(program, top, factor, -factor * (low + (high - low) * uniform(random)))
    if kind == QUOTIENT:
        first = space.links[top, FIRST]
        for node in range(top, first - 1, -1):
            copy_nodes(program, node, node + 1, program, node + 1)
        set_node(program, first, NUMBER, 0.0, 1.0, 0.0)
        count += 1
    else:
        for _ in range(arity(kind) - 1):
            count = _add_variable(random, program, count, material)
            if uniform(random) < 0.4:
                set_node(program, count - 1, NUMBER, 0.0, 2 * uniform(random) - 1, 0.0)
    detail = EXPONENTS[below(random, len(EXPONENTS))] if kind == POWER else float(function >> 8)
    return set_node(program, count, kind, detail, 1.0, 0.0)


@subroutine
def _add_novelty(random: Array, space: Workspace, count: int, donor: Array, material: Material) -> int:
    """Append a variable, two of them joined, or a subtree of the `donor`; at times inside a function or two."""
    program, draw = space.program, uniform(random)
    if draw < 0.2 and len(donor):
        last = first = below(random, len(donor))
        missing = arity(kind_of(donor, last))
        while missing:
            first -= 1
            missing += arity(kind_of(donor, first)) - 1
        count = copy_nodes(donor, first, last + 1, program, count)
        program[count - 1, FACTOR], program[count - 1, OFFSET] = 1.0, 0.0
    else:
        count = _add_variable(random, program, count, material)
        if draw > 0.75:
            count = _add_variable(random, program, count, material)
            kind = ADD if draw > 0.92 else _pick(random, material.products)
            program[count - 1, FACTOR] = _sign(random) if kind == ADD else 1.0
            count = set_node(program, count, MUL if kind == POWER else kind, 0.0, 1.0, 0.0)
    for chance in (0.5 if draw >= 0.2 else 0.2, 0.15):
        if not len(material.functions) or uniform(random) >= chance:
            break
        count = _wrap(random, space, count, _pick(random, material.functions), material)
    return count


@subroutine
def edit(random: Array, parent: Array, donor: Array, space: Workspace, old: Array, material: Material) -> int:
    """Write a child of the skeleton `parent` to `space.program`, and return its nodes, or 0 if nothing came of it.

    `old` is working space for the values that the piece is to resemble.
    """
    program, links, work = space.program, space.links, space.work
    move, node = _pick(random, EDITS), len(parent) - 1 if uniform(random) < 0.15 else below(random, len(parent))
    link(parent, len(parent), links)
    first, above, arguments = links[node, FIRST], links[node, PARENT], arity(kind_of(parent, node))
    kept = links[node, below(random, max(arguments, 1))]
    kept_first, is_summand = links[kept, FIRST], above < 0 or kind_of(parent, above) == ADD
    count = copy_nodes(parent, first, node + 1, program, 0)
    mean, spread, _, _ = _look_at(space, count, material)
    size, offset = np.sqrt(mean * mean + spread * spread), parent[node, OFFSET]
    for case in range(material.cases):
        old[case] = work[np.uint64((count - 1) * SLOT + case)] * parent[node, FACTOR] + offset
    is_constant = kind_of(parent, node) == NUMBER

    if move == SHIFT:
        if is_summand or is_constant:
            return 0
        program[count - 1, OFFSET] = 0.0 if offset else size * _sign(random) * _between(random, -4.0, 0.5)
    elif move == ADD_TERM and not is_constant:
        count = _add_novelty(random, space, count, donor, material)
        new_mean, new_spread, _, _ = _look_at(space, count, material)
        factor = _sign(random) * _between(random, -4.0, 0.0) * spread / np.sqrt(new_mean**2 + new_spread**2)
        _transform(program, count - 1, factor, 0.0)
        count = set_node(program, count, ADD, 0.0, 1.0, 0.0)
    else:
        if move == MULTIPLY and not is_constant:
            if above < 0 or uniform(random) < 0.5:
                program[count - 1, OFFSET] = 0.0
            count = _add_factor(random, space, _add_novelty(random, space, count, donor, material), material)
        elif move == REPLACE or is_constant or (move != WRAP and not arguments):
            count = _add_novelty(random, space, np.int64(0), donor, material)  # type: ignore[arg-type]
        else:
            if move != WRAP:
                count = copy_nodes(parent, kept_first, kept + 1, program, 0)
            if move != HOIST and len(material.functions):
                count = _wrap(random, space, count, _pick(random, material.functions), material)
        if not _resemble(space, count, old, is_summand or offset != 0, material):
            return 0
    if first + count + len(parent) - node - 1 > len(program):
        return 0
    for place in range(count - 1, -1, -1):
        copy_nodes(program, place, place + 1, program, first + place)
    copy_nodes(parent, 0, first, program, 0)
    return copy_nodes(parent, node + 1, len(parent), program, first + count)


@inline
def _add_factor(random: Array, space: Workspace, count: int, material: Material) -> int:
    """Multiply or divide the last subtree but one by the last: as it is, to some power, or as a small correction."""
    program, kind = space.program, _pick(random, material.products)
    _, _, low, high = _look_at(space, count, material)
    if kind == POWER and low > 0 and kind_of(program, count - 1) not in (POWER, ROOT, EXPONENTIAL):
        count = set_node(program, count, POWER, 0.3 * _sign(random), 1.0, 0.0)
    elif uniform(random) < 0.3:
        _transform(program, count - 1, _sign(random) * _between(random, -2.5, 0.0) / max(high, -low), 1.0)
    return set_node(program, count, MUL if kind == POWER else kind, 0.0, 1.0, 0.0)


@inline
def _resemble(space: Workspace, count: int, old: Array, may_shift: bool, material: Material) -> bool:
    """Scale the piece to the least squares of its distance from `old`. Returns whether it is defined and varies."""
    program, top, cases = space.program, count - 1, material.cases
    program[top, FACTOR], program[top, OFFSET] = 1.0, 0.0
    mean, spread, _, _ = _look_at(space, count, material)
    centre, products, old_sum = mean if may_shift else 0.0, 0.0, 0.0
    for case in range(cases):
        products += (space.work[np.uint64(top * SLOT + case)] - centre) * old[case]
        old_sum += old[case]
    factor = products / cases / (spread * spread + (mean - centre) * (mean - centre))
    program[top, FACTOR], program[top, OFFSET] = factor, old_sum / cases - factor * mean if may_shift else 0.0
    return bool(spread > 1e-9 * abs(mean) and 0 < abs(factor) < np.inf)
