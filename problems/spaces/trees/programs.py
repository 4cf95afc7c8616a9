"""Running a tree in float64, with its derivatives.

A *program* is a tree as a (nodes, 4) float64 array in postfix order. Each node has a `KIND`, a `DETAIL` (the position
of its variable or of its user's function, or its exponent), and hands on `FACTOR * result + OFFSET`. The result of a
`NUMBER` is 1. So a program can hold a tree node for node, or hold its constants inside the other nodes.

A *table* has a row for each variable, then the targets, then each case's weight in the residuals; see `table_of`.
Cases go through in blocks. `work` has a slot for each node's results, and then one for each node's derivatives.
Callers write `np.int64(0)` for a constant argument, since Numba would compile a kernel again for a literal.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ...compiled.double_maths import Doubles, exp, finite, log, power, tanh, wave
from ...compiled.lanes import DOUBLES, aligned_doubles, if_above, load, magnitude, repeat_double, square_root, store
from .nodes import (
    ABS,
    ADD,
    AND,
    COS,
    DIV,
    EXP,
    EXPONENTIAL,
    GT,
    IF,
    LE,
    LN,
    LOG,
    MAX,
    MIN,
    MUL,
    NOT,
    NUMBER,
    OR,
    OWN,
    POW,
    POWER,
    QUOTIENT,
    ROOT,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
    VARIABLE,
    arity,
    constant_value,
    is_constant,
)

KIND, DETAIL, FACTOR, OFFSET = range(4)
FIELDS = 4
BLOCK = 128
SLOT = BLOCK + DOUBLES  # the spare line keeps slots from landing on the same cache sets
FIRST, PARENT = 3, 4  # columns of `links` after the three arguments: where the subtree starts, and the parent or -1
EXP_LIMIT = 80.0


def table_of(columns: Array, targets: Array, weights: Array) -> Array:
    """From (variables, cases) values, padded to whole vectors with copies of the last case that have no weight."""
    cases = len(targets)
    table = aligned_doubles(len(columns) + 2, -(-cases // DOUBLES) * DOUBLES)
    table[:-2, :cases], table[-2, :cases], table[-1, :cases] = columns, targets, weights
    table[:-1, cases:] = table[:-1, cases - 1 : cases]
    table.flags.writeable = False  # as it is when a node's actors share it
    return table


@inline
def kind_of(program: Array, node: int) -> int:
    """As a whole number."""
    return int(program[node, KIND])


@inline
def set_node(program: Array, node: int, kind: int, detail: float, factor: float, offset: float) -> int:
    """Returns the next place."""
    program[node, KIND], program[node, DETAIL] = kind, detail
    program[node, FACTOR], program[node, OFFSET] = factor, offset
    return node + 1


@inline
def load_tree(trees: Array, row: int, program: Array) -> int:
    """Write a tree to `program` node for node, and return their number."""
    for place in range(trees[row, 0]):
        node = trees[row, 1 + place]
        if is_constant(node):
            set_node(program, place, NUMBER, 0.0, constant_value(node), 0.0)
        else:
            set_node(program, place, node & 255, float(node >> 8), 1.0, 0.0)
    return int(trees[row, 0])


@kernel
def link(program: Array, count: int, links: Array) -> None:
    """Fill the (nodes, 5) `links` with each node's arguments, `FIRST` and `PARENT`."""
    for node in range(count):
        first = node
        links[node, 0] = links[node, 1] = links[node, 2] = node
        for argument in range(arity(kind_of(program, node)) - 1, -1, -1):
            links[node, argument], links[first - 1, PARENT] = first - 1, node
            first = links[first - 1, FIRST]
        links[node, FIRST], links[node, PARENT] = first, -1


@inline
def value_of(program: Array, node: int, work: Array, at: int) -> Doubles:
    """What a node hands on, for the eight cases from `at` in the block."""
    return load(work, node * SLOT + at) * program[node, FACTOR] + program[node, OFFSET]


@intrinsic
def _call(_: Any, address: Any, function: Any, cases: Any, argument: Any) -> Any:
    """Of the C function that `callable_from_kernels` provides."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 3)
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(*[types.int64] * 4), generate


@inline
def _call_own(program: Array, links: Array, node: int, cases: int, work: Array, own: int, argument: int) -> int:
    """Leave a user's function, or its slope in `argument` unless that is -1, at the returned place in `work`."""
    shared = len(work) - 3 * SLOT
    for index in range(arity(kind_of(program, node))):
        for at in range(0, cases, DOUBLES):
            store(work, shared + index * SLOT + at, value_of(program, links[node, index], work, at))
    _call(own, int(program[node, DETAIL]), cases, argument)
    return shared


@kernel
def run_block(
    program: Array, links: Array, first: int, count: int, table: Array, start: int, cases: int, work: Array, own: int
) -> None:
    """Fill the slots of the nodes from `first` up to `count`, for so many cases from `start`."""
    for node in range(first, count):
        kind, out, left, right = kind_of(program, node), node * SLOT, links[node, 0], links[node, 1]
        a, a_factor, a_offset = left * SLOT, program[left, FACTOR], program[left, OFFSET]
        b, b_factor, b_offset = right * SLOT, program[right, FACTOR], program[right, OFFSET]
        # The kind is tested outside the loops over cases, which would otherwise branch for every vector.
        if kind == VARIABLE:
            column = int(program[node, DETAIL]) * table.shape[1] + start
            for at in range(0, cases, DOUBLES):
                store(work, out + at, load(table, column + at))
        elif kind == NUMBER:
            for at in range(0, cases, DOUBLES):
                store(work, out + at, repeat_double(1.0))
        elif kind in (ADD, SUB):
            b_factor, b_offset = (b_factor, b_offset) if kind == ADD else (-b_factor, -b_offset)
            for at in range(0, cases, DOUBLES):
                x, y = load(work, a + at) * a_factor + a_offset, load(work, b + at) * b_factor + b_offset
                store(work, out + at, x + y)
        elif kind == MUL:
            for at in range(0, cases, DOUBLES):
                x, y = load(work, a + at) * a_factor + a_offset, load(work, b + at) * b_factor + b_offset
                store(work, out + at, x * y)
        elif kind == QUOTIENT:
            for at in range(0, cases, DOUBLES):
                x, y = load(work, a + at) * a_factor + a_offset, load(work, b + at) * b_factor + b_offset
                store(work, out + at, finite(x / y))
        elif kind in (SIN, COS):
            for at in range(0, cases, DOUBLES):
                store(work, out + at, wave(load(work, a + at) * a_factor + a_offset, 0.0 if kind == SIN else 0.5))
        elif kind == EXPONENTIAL:
            for at in range(0, cases, DOUBLES):
                store(work, out + at, exp(load(work, a + at) * a_factor + a_offset))
        elif kind in (POW, POWER):
            for at in range(0, cases, DOUBLES):
                y = value_of(program, right, work, at) if kind == POW else repeat_double(program[node, DETAIL])
                store(work, out + at, power(load(work, a + at) * a_factor + a_offset, y))
        elif kind >= OWN:
            shared = _call_own(program, links, node, cases, work, own, -1)
            for at in range(0, cases, DOUBLES):
                store(work, out + at, finite(load(work, shared + at)))
        else:
            for at in range(0, cases, DOUBLES):
                x, y = load(work, a + at) * a_factor + a_offset, load(work, b + at) * b_factor + b_offset
                z = value_of(program, links[node, 2], work, at) if kind == IF else x
                store(work, out + at, _other_function(kind, x, y, z))


@inline
def _other_function(kind: int, x: Doubles, y: Doubles, z: Doubles) -> Doubles:
    if kind == SQUARE:
        return x * x
    if kind in (ROOT, SQRT):
        return square_root(x if kind == ROOT else magnitude(x))
    if kind in (LN, LOG):
        return log(x if kind == LN else if_above(magnitude(x), 0.0, magnitude(x), 1.0 + x))
    if kind == TANH:
        return tanh(x)
    if kind == ABS:
        return magnitude(x)
    if kind == DIV:
        return x / if_above(magnitude(y), 0.0, y, 1.0 + y)
    if kind == EXP:
        return exp(if_above(x, EXP_LIMIT, EXP_LIMIT, x))
    # A choice is undefined where any argument is, so that it cannot hide the logarithm of a negative number.
    undefined = (x - x) + (z - z) if kind == NOT else (x - x) + (y - y) + (z - z)
    if kind in (MIN, MAX):
        return (if_above(x, y, y, x) if kind == MIN else if_above(y, x, y, x)) + undefined
    if kind in (GT, LE):
        return (if_above(x, y, 1.0, 0.0) if kind == GT else if_above(x, y, 0.0, 1.0)) + undefined
    if kind in (AND, OR):
        second = if_above(y, 0.0, 1.0, 0.0)
        return (if_above(x, 0.0, second, 0.0) if kind == AND else if_above(x, 0.0, 1.0, second)) + undefined
    return (if_above(x, 0.0, y, z) if kind == IF else if_above(x, 0.0, 0.0, 1.0)) + undefined


@subroutine
def differentiate_block(program: Array, links: Array, count: int, cases: int, work: Array, own: int) -> None:
    """Reverse-mode differentiation, after `run_block`.

    Given the root's slot, it fills slot `count + node` with the derivative by what each node hands on.
    """
    for node in range(count - 1, 0, -1):
        kind, factor, above = kind_of(program, node), program[node, FACTOR], (count + node) * SLOT
        for index in range(arity(kind)):
            argument, other = links[node, index], links[node, 1 - min(index, 1)]
            out = (count + argument) * SLOT
            if kind == ADD:
                for at in range(0, cases, DOUBLES):
                    store(work, out + at, load(work, above + at) * factor)
            elif kind == MUL:
                for at in range(0, cases, DOUBLES):
                    store(work, out + at, load(work, above + at) * factor * value_of(program, other, work, at))
            elif OWN <= kind < POWER:
                shared = _call_own(program, links, node, cases, work, own, index)
                for at in range(0, cases, DOUBLES):
                    store(work, out + at, load(work, above + at) * factor * load(work, shared + at))
            else:
                for at in range(0, cases, DOUBLES):
                    x = value_of(program, links[node, 0], work, at)
                    y = (
                        repeat_double(program[node, DETAIL])
                        if kind == POWER
                        else value_of(program, links[node, 1], work, at)
                    )
                    slope = _slope(kind, index, x, y, load(work, node * SLOT + at))
                    slope = if_above(np.inf, magnitude(slope), slope, 0.0)  # such as that of a root at zero
                    store(work, out + at, load(work, above + at) * factor * slope)


@inline
def _slope(kind: int, index: int, x: Doubles, y: Doubles, result: Doubles) -> Doubles:
    """Of a function of x and y, by its argument `index`."""
    if kind in (QUOTIENT, DIV):
        return (0.0 - result if index else repeat_double(1.0)) / y
    if kind in (POW, POWER):
        return result * log(x) if index else y * result / x
    if kind in (EXPONENTIAL, EXP):
        return result
    if kind in (SIN, COS):
        return wave(x, 0.5 if kind == SIN else 0.0) * (1.0 if kind == SIN else -1.0)
    if kind == SQUARE:
        return 2.0 * x
    if kind in (ROOT, SQRT):
        return 0.5 * result / x
    if kind in (LN, LOG):
        return 1.0 / x
    if kind == TANH:
        return 1.0 - result * result
    if kind == ABS:
        return result / x
    if kind == SUB:
        return repeat_double(-1.0 if index else 1.0)
    if kind in (MIN, MAX):
        return if_above(magnitude(result - (y if index else x)), 0.0, 0.0, 1.0)
    return if_above(x, 0.0, 2.0 - index, index - 1.0) if kind == IF and index else repeat_double(0.0)


@kernel
def write_outputs(trees: Array, table: Array, program: Array, links: Array, work: Array, own: int, out: Array) -> None:
    """Fill the (trees, cases) `out`."""
    for row in range(len(trees)):
        count = load_tree(trees, row, program)
        link(program, count, links)
        for start in range(0, out.shape[1], BLOCK):
            run_block(program, links, np.int64(0), count, table, start, min(BLOCK, table.shape[1] - start), work, own)  # type: ignore[arg-type]
            for case in range(min(BLOCK, out.shape[1] - start)):
                out[row, start + case] = work[(count - 1) * SLOT + case] * program[count - 1, FACTOR]
