"""The space of expression trees."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ....base.arrays import Array
from ....base.errors import SkerryError
from ....base.kernels import Call, kernel
from ....base.validation import Count, Number, checked
from ...compiled.random import below
from ...formulas.expression import HEADS, PLAIN, Expression
from ...formulas.notation import as_text
from ...formulas.parsing import parse_formula
from ..space import Space, as_rows
from .function_set import SYMBOLS, FunctionChoice, FunctionSet
from .interpreter import OUTPUTS, SQUARED_ERROR, run_trees
from .measurements import Measurements, outputs_of, suits_float32
from .nodes import (
    IF,
    NUMBER,
    VARIABLE,
    arity,
    constant_node,
    depth_of,
    is_constant,
    printed_constant,
    write_random_tree,
    written_node,
)

STANDARD_FUNCTIONS = ("add", "sub", "mul", "div", "sin", "cos", "log")
START_DEPTH = 6
CONSTANT_SHARE = 0.2  # of the leaves

Depth = Annotated[Count, Field(ge=2, le=50)]
Nodes = Annotated[Count, Field(ge=4, le=10_000)]
Names = Annotated[tuple[str, ...], Field(min_length=1)]
Range = tuple[Number, Number] | None


@dataclass(frozen=True)
class Trees(Space):
    """Expression trees. A fitness gets them as rows of integers, for `outputs`, `mean_squared_error` or `fitted`.

    Args:
        variables: Their names.
        functions: Names such as `"+"` or `"tanh"`, functions of one to three arrays, or pairs of a name and such a
            function. They mean what they say: `pdiv`, `plog`, `psqrt` and `pexp` are the protected ones.
        constants: The range from which constants are drawn, or None.
        max_depth: No tree is ever deeper.
        max_nodes: Nor larger.
    """

    statistic_name = "mean_size"
    node_type: ClassVar[type] = np.int64

    variables: Sequence[str]
    functions: Sequence[FunctionChoice] = STANDARD_FUNCTIONS
    constants: tuple[float, float] | None = (-1.0, 1.0)
    max_depth: int = 17
    max_nodes: int = 255

    def __post_init__(self) -> None:
        kinds: dict[str, Any] = {"variables": Names, "max_depth": Depth, "max_nodes": Nodes, "constants": Range}
        for key, kind in kinds.items():
            object.__setattr__(self, key, checked(kind, getattr(self, key), key))
        _ = self.function_set  # which checks them
        named = (SYMBOLS.get(one, one) if isinstance(one, str) else one for one in self.functions)
        object.__setattr__(self, "functions", tuple(named))

    @functools.cached_property
    def function_set(self) -> FunctionSet:
        """The functions, as nodes and as the heads of expressions."""
        return FunctionSet.of(self.functions)

    @functools.cached_property
    def primitives(self) -> tuple[Array, int, Array]:
        """What a kernel needs to draw nodes: the functions, the number of variables, the constants."""
        constants = (0.0, 0.0, 0.0, False)
        if self.constants:
            is_extreme = not 1e-16 < max(map(abs, self.constants)) < 1e15 and self.node_type is np.int64
            constants = (*self.constants, CONSTANT_SHARE, is_extreme)
        return np.array(self.function_set.nodes), len(self.variables), np.array(constants)

    @property
    def genome_bytes(self) -> int:
        return np.dtype(self.node_type).itemsize * (self.max_nodes + 1)

    def sample(self, random: Array, count: int) -> Array:
        return self.random_trees(random, count, 2, START_DEPTH, share_full=0.5)

    def random_trees(self, random: Array, count: int, shallowest: int, deepest: int, share_full: float) -> Array:
        """Of depths spread evenly over a range; a share of them has every branch at full length."""
        trees: Array = np.zeros((count, self.max_nodes + 1), dtype=self.node_type)
        deepest = min(deepest, self.max_depth)
        _fill(random, trees, min(shallowest, deepest), deepest, round(share_full * count), *self.primitives)
        return trees

    def encode(self, genomes: Any) -> Array:
        if isinstance(genomes, str) or (isinstance(genomes, list | tuple) and any(isinstance(g, str) for g in genomes)):
            return self.parse(genomes)
        trees: Array = np.ascontiguousarray(as_rows(genomes, self.max_nodes + 1), dtype=self.node_type)
        if not _are_well_formed(trees, len(self.variables), self.primitives[0], self.max_depth):
            raise SkerryError(f"Expected well-formed trees of at most {self.max_depth} levels.")
        return trees

    def parse(self, formulas: str | Sequence[str]) -> Array:
        """The trees of written formulas, such as `["2.5 * x**2 + sin(y)"]`. `initial` takes these too."""
        functions, trees = self.function_set, []
        heads = HEADS | dict(zip(functions.names, functions.heads, strict=True))
        for formula in [formulas] if isinstance(formulas, str) else formulas:
            if not isinstance(formula, str):
                trees.append(self.encode([formula])[0])
                continue
            expression = parse_formula(formula, self.variables, heads)
            try:
                trees.append(self.tree(expression))
            except SkerryError as error:
                raise SkerryError(f"The formula {formula!r:.200} does not fit these trees. {error}") from None
        return np.array(trees)

    def tree(self, expression: Expression) -> Array:
        """The reverse of `expression`. Raises `SkerryError` if it breaks the limits, or has another function."""
        nodes = list(self._nodes(expression, 1))
        tree: Array = np.zeros(self.max_nodes + 1, dtype=self.node_type)
        if len(nodes) > self.max_nodes:
            raise SkerryError(f"It has {len(nodes)} nodes, and max_nodes is {self.max_nodes}.")
        tree[: len(nodes) + 1] = len(nodes), *nodes
        return tree

    def sizes(self, trees: Array) -> Array:
        """The number of nodes of each tree."""
        return trees[:, 0].astype(np.int64)

    def depths(self, trees: Array) -> Array:
        """The number of levels of each tree."""
        return _depths(trees)

    def outputs(self, trees: Array, inputs: Any, out: Array | None = None) -> Array:
        """The (trees, rows) values on `inputs`, which has a row per case and a column per variable.

        They are NaN where a tree is undefined. They are float32 if the functions are those of standard GP, which are
        defined everywhere, and the inputs are of ordinary size; otherwise they are float64.
        """
        trees, columns, nothing = self._checked(trees), self.columns_of(inputs), np.zeros(0, dtype=np.float32)
        shape, is_single = (len(trees), columns.shape[1]), self.function_set.is_standard and suits_float32(columns)
        if out is not None and not (out.shape == shape and out.dtype.kind == "f" and out.flags.carray):
            raise SkerryError(f"out must be a writable array of floats of shape {shape}, in C order.")
        if is_single and (out is None or out.dtype == np.float32):
            return run_trees(trees, np.array(columns, "f4", order="C"), self.max_depth, OUTPUTS, nothing, nothing, out)
        return outputs_of(trees, columns, self.function_set.own, np.empty(shape) if out is None else out)

    def mean_squared_error(self, trees: Array, inputs: Any, targets: Any) -> Array:
        """Of each tree. It is infinite for one that is undefined in any row."""
        trees, columns = self._checked(trees), self.columns_of(inputs)
        wanted = self.targets_of(targets, columns)
        if self.function_set.is_standard and suits_float32(columns) and suits_float32(wanted[None]):
            columns, wanted = np.array(columns, "f4", order="C"), wanted.astype(np.float32)
            return run_trees(trees, columns, self.max_depth, SQUARED_ERROR, wanted, np.ones_like(wanted)) / len(wanted)
        measurements = Measurements(columns, wanted, self.function_set.own)
        return measurements.errors(trees) * measurements.variance

    def fitted(self, trees: Array, inputs: Any, targets: Any) -> Array:
        """The trees with their constants fitted by least squares, starting from those that they have."""
        trees, columns = self._checked(trees).astype(np.int64), self.columns_of(inputs)
        Measurements(columns, self.targets_of(targets, columns), self.function_set.own).fit(trees)
        return trees

    def expression(self, tree: Array, leaves: Sequence[Expression] | None = None) -> Expression:
        """`leaves` says what each variable stands for, if not a column of its name."""
        stack: list[Expression] = []
        for node in tree[1 : tree[0] + 1].tolist():
            if node & 255 == VARIABLE:
                stack.append(leaves[node >> 8] if leaves else ("column", self.variables[node >> 8]))
            elif is_constant(node):
                stack.append(("number", printed_constant(node)))
            else:
                stack[-arity(node) :] = [(self.function_set.head_of(node), *stack[-arity(node) :])]
        return stack[0]

    def text(self, genome: Array) -> str:
        return as_text(self.expression(genome))

    def statistic(self) -> Call:
        return Call(_mean_size)

    def defaults(self, objectives: int) -> dict[str, Any]:
        operators = ["subtree_crossover", "subtree_mutation", "point_mutation", "hoist_mutation", "constant_mutation"]
        return {
            "population": 500,
            "generations": 100,
            "start": "ramped_half_and_half",
            "selection": {"name": "tournament", "size": 5},
            "variation": {"name": "mix", "of": operators, "weights": [5, 2, 1, 1, 1 if self.constants else 0]},
            "survival": {"name": "dynamic_depth", "elites": 2} if objectives == 1 else "nsga2",
        }

    def columns_of(self, inputs: Any) -> Array:
        """A user's inputs as (variables, rows) float64. A dict or a data frame is read by name, if it has the names."""
        if hasattr(inputs, "keys") and all(name in inputs for name in self.variables):
            inputs = np.transpose([inputs[name] for name in self.variables])
        table = _numbers(inputs, "inputs")
        table = table[:, None] if table.ndim == 1 else table
        if table.ndim != 2 or table.shape[1] != len(self.variables) or not len(table):
            raise SkerryError(f"Expected inputs with a column for each of {self.variables}, but got {table.shape}.")
        return table.T

    def targets_of(self, targets: Any, columns: Array) -> Array:
        """A user's targets as (rows,) float64."""
        wanted = _numbers(targets, "targets")
        if wanted.shape != columns.shape[1:]:
            raise SkerryError(f"Expected a target for each of {columns.shape[1]} rows, but got {wanted.shape}.")
        return wanted

    def _checked(self, trees: Any) -> Array:
        is_written = isinstance(trees, str) or (len(trees) > 0 and isinstance(trees[0], str))
        return self.parse(trees) if is_written else self.encode(np.atleast_2d(trees))

    def _nodes(self, expression: Expression, level: int) -> Iterator[int]:
        if level > self.max_depth:
            raise SkerryError(f"It is deeper than max_depth, which is {self.max_depth}.")
        head, *arguments = self.function_set.respelt(expression)
        if head == "number":
            yield written_node(arguments[0]) if self.node_type is np.int64 else constant_node(arguments[0])
        elif head == "column":
            yield self.variables.index(arguments[0]) << 8 | VARIABLE
        else:
            for argument in arguments:
                yield from self._nodes(argument, level + 1)
            yield self.function_set.node_of(head, len(arguments))


class ProtectedTrees(Trees):
    """For standard GP: `div`, `log`, `exp` and `sqrt` are the protected ones, and constants have four digits."""

    node_type = np.int32

    @functools.cached_property
    def function_set(self) -> FunctionSet:
        names = [SYMBOLS.get(str(one), str(one)) for one in self.functions]
        return FunctionSet.of([f"p{name}" if name in PLAIN else name for name in names])


def _numbers(given: Any, name: str) -> Array:
    try:
        return np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise SkerryError(f"{name} must be an array of numbers: {error}.") from None


@kernel
def _fill(
    random: Array,
    trees: Array,
    shallowest: int,
    deepest: int,
    full: int,
    functions: Array,
    variables: int,
    constants: Array,
) -> None:
    stack = np.empty(trees.shape[1], np.int64)
    for row in range(len(trees)):
        depth = shallowest + below(random, deepest - shallowest + 1)
        write_random_tree(random, trees, row, depth, row < full, functions, variables, constants, stack)


@kernel
def _mean_size(trees: Array, best: int) -> float:
    nodes = 0
    for row in range(len(trees)):
        nodes += trees[row, 0]
    return nodes / len(trees)


@kernel
def _depths(trees: Array) -> Array:
    depths, stack = np.empty(len(trees), np.int64), np.empty(trees.shape[1], np.int64)
    for row in range(len(trees)):
        depths[row] = depth_of(trees, row, stack)
    return depths


@kernel
def _are_well_formed(trees: Array, variables: int, functions: Array, max_depth: int) -> bool:
    valid, stack = True, np.empty(trees.shape[1] + 3, np.int64)
    for row in range(len(trees)):
        size, stacked = trees[row, 0], 0
        for place in range(1, min(size + 1, trees.shape[1])):
            node = trees[row, place]
            stacked += 1 - arity(node)
            valid &= stacked > 0 and node & 255 > 0
            if node & 255 > IF and node & 255 != NUMBER:  # the others run in every space
                is_known = False
                for function in functions:
                    is_known |= function == node
                valid &= is_known
            valid &= node & 255 != VARIABLE or 0 <= node >> 8 < variables
        valid &= stacked == 1 and size < trees.shape[1]
        valid = valid and (size <= max_depth or depth_of(trees, row, stack) <= max_depth)
    return valid
