"""How a tree is stored: a row of integers with its node count, its nodes in postfix order, then zeros.

A node's low byte is its kind. Above it lies the position of a variable or of a user's function, or a value. A drawn
`CONSTANT` is four decimal digits and a power of ten, so that it is exactly what is printed. A `NUMBER`, which was
written or fitted, is the upper 56 bits of a float64: 13 digits, at any scale.
"""

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline
from ...compiled.bitwise import bits_float, float_bits
from ...compiled.random import below, uniform

# Named as in expressions, where div, log, exp and sqrt are the protected functions.
KINDS = (
    *("", "variable", "constant"),
    *("add", "sub", "mul", "div", "min", "max", "gt", "le", "and", "or"),
    *("sin", "cos", "log", "exp", "sqrt", "not"),
    *("if", "number"),
    *("quotient", "pow", "ln", "exponential", "root", "square", "tanh", "abs"),
    *("own of one", "own of two", "own of three"),
)
VARIABLE, CONSTANT, ADD, SUB, MUL, DIV, MIN, MAX, GT, LE, AND, OR, SIN, COS, LOG, EXP, SQRT, NOT, IF = range(1, 20)
NUMBER, QUOTIENT, POW, LN, EXPONENTIAL, ROOT, SQUARE, TANH, ABS, OWN = range(20, 30)
POWER = len(KINDS)  # only in programs: a power whose exponent is part of the node
ARITIES = np.zeros(256, np.int64)
ARITIES[ADD : POWER + 1] = [2] * 10 + [1] * 6 + [3, 0] + [2] * 2 + [1] * 6 + [1, 2, 3] + [1]

# How `constants` are drawn: their range, their share of the leaves, and whether only a `NUMBER` can hold them.
LOWEST, HIGHEST, SHARE, IS_EXTREME = range(4)
DIGITS_LIMIT = 9999.5
POWERS = np.array([float(f"1e{power}") for power in range(-20, 12)])


@inline
def arity(node: int) -> int:
    """The number of its arguments."""
    return int(ARITIES[node & 255])


@inline
def is_constant(node: int) -> bool:
    """Whether it is a drawn, written or fitted value."""
    return (node & 255 == CONSTANT) | (node & 255 == NUMBER)


@inline
def number_node(value: float) -> int:
    """To 13 significant digits."""
    return (np.int64(float_bits(value)) + 128) & -256 | NUMBER  # type: ignore[return-value]


@inline
def constant_node(value: float) -> int:
    """To four significant digits."""
    power = 0
    while power < len(POWERS) - 1 and abs(value) >= DIGITS_LIMIT * POWERS[power]:
        power += 1
    digits = int(np.floor(min(max(value / POWERS[power], -9999.0), 9999.0) + 0.5))
    return (digits << 13) | (power << 8) | CONSTANT


@inline
def constant_value(node: int) -> float:
    """Of either kind of constant."""
    if node & 255 == NUMBER:
        return float(bits_float(np.uint64(node & -256)))
    return float((node >> 13) * POWERS[(node >> 8) & 31])


def written_node(value: float) -> int:
    """`number_node`, outside kernels."""
    return (int(np.float64(value).view(np.int64)) + 128) & -256 | NUMBER


def printed_constant(node: int) -> float:
    """The shortest decimal that gives this node."""
    if node & 255 == CONSTANT:
        return float(f"{node >> 13}e{((node >> 8) & 31) - 20}")
    value = float(np.int64(node & -256).view(np.float64))
    shortened = (float(f"{value:.{digits}e}") for digits in range(16))
    return next((short for short in shortened if written_node(short) == node), value)


@inline
def subtree_start(trees: Array, row: int, root: int) -> int:
    """The place of the first node of the subtree that ends at `root`."""
    place, missing = root, arity(trees[row, root])
    while missing:
        place -= 1
        missing += arity(trees[row, place]) - 1
    return place


@inline
def depth_of(trees: Array, row: int, stack: Array) -> int:
    """A lone leaf has depth 1. `stack` is working space, as long as a row."""
    top = 0
    for place in range(1, trees[row, 0] + 1):
        taken = arity(trees[row, place])
        top -= taken
        # Without branches, which no processor can predict here. Unused places count as depth 0.
        first, second = stack[top] * (taken > 0), stack[min(top + 1, len(stack) - 1)] * (taken > 1)
        stack[top] = 1 + max(first, second, stack[min(top + 2, len(stack) - 1)] * (taken > 2))
        top += 1
    return int(stack[0])


@inline
def random_leaf(random: Array, variables: int, constants: Array) -> int:
    if uniform(random) < constants[SHARE]:
        value = constants[LOWEST] + uniform(random) * (constants[HIGHEST] - constants[LOWEST])
        return number_node(value) if constants[IS_EXTREME] else constant_node(value)
    return (below(random, variables) << 8) | VARIABLE


@inline
def write_random_tree(
    random: Array, trees: Array, row: int, depth: int, full: bool,
    functions: Array, variables: int, constants: Array, stack: Array,
) -> None:  # fmt: skip
    """Fill a zeroed row with a tree of at most `depth`. Unless `full`, a branch may end early."""
    size, waiting = 0, 1
    stack[0] = 1  # the level of each node that is yet to be drawn
    while waiting:
        waiting -= 1
        size += 1
        level, node = stack[waiting], functions[below(random, len(functions))]
        fits = level < depth and size + waiting + arity(node) < trees.shape[1]
        if not (fits and (full or level == 1 or below(random, 2))):
            node = random_leaf(random, variables, constants)
        trees[row, size] = node
        for _ in range(arity(node)):
            stack[waiting] = level + 1
            waiting += 1
    trees[row, 0] = size
    for place in range(1, size // 2 + 1):  # drawn root first, stored root last
        trees[row, place], trees[row, size + 1 - place] = trees[row, size + 1 - place], trees[row, place]
