"""The squared error of programs, and fitting their constants by Levenberg-Marquardt.

Marquardt, Journal of the Society for Industrial and Applied Mathematics 11, 1963. The damping is in proportion to the
diagonal, so the steps do not depend on the constants' units. LAPACK's last bits differ between machines, so the
Cholesky factorisation is written here.
"""

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.kernels import inline, kernel, subroutine
from ...compiled.double_maths import log
from ...compiled.lanes import DOUBLES, aligned_doubles, if_above, load, magnitude, repeat_double, store, total
from .nodes import NUMBER, number_node
from .programs import (
    BLOCK,
    DETAIL,
    FACTOR,
    FIELDS,
    OFFSET,
    SLOT,
    differentiate_block,
    kind_of,
    link,
    load_tree,
    run_block,
    value_of,
)

MAX_CONSTANTS = 128  # that are fitted in one tree
FIRST_DAMPING, LEAST_DAMPING = 1e-3, 1e-14
PERFECT = 1e-29  # an error that is all rounding, where a constant's is 1


class Effort(NamedTuple):
    """A fit ends after `steps` steps, or once `patience` of them have gained less than the share `gain`."""

    steps: int
    patience: int
    gain: float


THOROUGH = Effort(200, 12, 1e-4)


class Workspace(NamedTuple):
    """The arrays in which kernels run and fit one program at a time."""

    program: Array  # (nodes, 4)
    links: Array  # (nodes, 5)
    free: Array  # (constants, 2): the node and the field of each that is fitted
    systems: Array  # (3, constants + 1, constants + 1): the normal equations, their factor, and the last constants
    work: Array

    @classmethod
    def of(cls, nodes: int) -> "Workspace":
        """For programs of up to so many nodes."""
        constants = min(3 * nodes, MAX_CONSTANTS)
        return cls(
            np.zeros((nodes, FIELDS)),
            np.zeros((nodes, 5), np.int64),
            np.zeros((constants, 2), np.int64),
            np.empty((3, constants + 1, constants + 1)),
            aligned_doubles((2 * nodes + constants + 4) * SLOT),
        )


@subroutine
def squared_error(
    program: Array, links: Array, count: int, table: Array, cases: int, work: Array, own: int, bar: float
) -> float:
    """Over the first `cases`. It is infinite where the program is undefined, or does not stay below `bar`."""
    error, targets, weights = 0.0, (len(table) - 2) * table.shape[1], (len(table) - 1) * table.shape[1]
    for start in range(0, cases, BLOCK):
        block, squares = min(BLOCK, cases - start), repeat_double(0.0)
        run_block(program, links, np.int64(0), count, table, start, block, work, own)  # type: ignore[arg-type]
        for at in range(0, block, DOUBLES):
            miss = load(table, targets + start + at) - value_of(program, count - 1, work, at)
            miss = miss * load(table, weights + start + at)
            squares += miss * miss
        error += total(squares)
        if not error < bar:
            return np.inf
    return error


@inline
def _write_normal_equations(
    program: Array, links: Array, count: int, free: Array, constants: int,
    table: Array, cases: int, work: Array, own: int, system: Array,
) -> None:  # fmt: skip
    """The lower triangle. If the cases make one block, its results must be in `work`."""
    targets, weights, jacobian = (len(table) - 2) * table.shape[1], (len(table) - 1) * table.shape[1], 2 * count * SLOT
    for start in range(0, cases, BLOCK):
        block = min(BLOCK, cases - start)
        if cases > BLOCK:
            run_block(program, links, np.int64(0), count, table, start, block, work, own)  # type: ignore[arg-type]
        for at in range(0, block, DOUBLES):
            weight = load(table, weights + start + at)
            miss = load(table, targets + start + at) - value_of(program, count - 1, work, at)
            store(work, (2 * count - 1) * SLOT + at, weight)
            store(work, jacobian + constants * SLOT + at, miss * weight)
        differentiate_block(program, links, count, block, work, own)
        for index in range(constants):
            node, field = free[index, 0], free[index, 1]
            for at in range(0, block, DOUBLES):
                slope = load(work, (count + node) * SLOT + at)
                if field != OFFSET:
                    slope = slope * load(work, node * SLOT + at)
                if field == DETAIL:
                    base = magnitude(value_of(program, node - 1, work, at))
                    slope = slope * program[node, FACTOR] * if_above(base, 0.0, log(base), 0.0)
                store(work, jacobian + index * SLOT + at, slope)
        for row in range(constants + 1):
            for column in range(min(row + 1, constants)):
                products = repeat_double(0.0)
                for at in range(0, block, DOUBLES):
                    products += load(work, jacobian + row * SLOT + at) * load(work, jacobian + column * SLOT + at)
                system[row, column] = total(products) + (system[row, column] if start else 0.0)


@inline
def _solve(system: Array, constants: int, damping: float, factor: Array) -> None:
    """Leave the step in `factor[constants]`. A constant that the others make redundant does not move."""
    for row in range(constants + 1):
        for column in range(min(row + 1, constants)):
            entry = system[row, column] * (1 + damping if row == column else 1.0)
            for earlier in range(column):
                entry -= factor[row, earlier] * factor[column, earlier]
            if row == column:  # the diagonal holds reciprocals
                factor[row, row] = 1 / np.sqrt(entry) if entry > 1e-15 * system[row, row] else 0.0
            else:
                factor[row, column] = entry * factor[column, column]
    for column in range(constants - 1, -1, -1):
        entry = factor[constants, column]
        for later in range(column + 1, constants):
            entry -= factor[later, column] * factor[constants, later]
        factor[constants, column] = entry * factor[column, column]


@kernel
def fit(space: Workspace, count: int, constants: int, table: Array, cases: int, own: int, effort: Effort) -> float:
    """Move the first `constants` of `space.free`, in a linked program, and return the squared error."""
    program, links, free, systems, work = space
    system, factor, before = systems[0], systems[1], systems[2, 0]
    error = squared_error(program, links, count, table, cases, work, own, np.inf)
    damping, patience, has_moved = FIRST_DAMPING if effort.steps > 1 else 1e-9, effort.patience, True
    for _ in range(effort.steps):
        if not (PERFECT < error < np.inf and patience and constants):
            break
        if has_moved:
            _write_normal_equations(program, links, count, free, constants, table, cases, work, own, system)
        _solve(system, constants, damping, factor)
        for index in range(constants):
            before[index] = program[free[index, 0], free[index, 1]]
            program[free[index, 0], free[index, 1]] += factor[constants, index]
        trial = squared_error(program, links, count, table, cases, work, own, error)
        # A step that overshoots just after a good one only corrects the damping.
        patience -= not trial < error * (1 - effort.gain) and (trial < error or not has_moved)
        has_moved = trial < error
        if has_moved:
            error, damping = trial, max(damping / 10, LEAST_DAMPING)
        else:
            damping *= 10
            for index in range(constants):
                program[free[index, 0], free[index, 1]] = before[index]
    return error


@kernel
def squared_errors(trees: Array, table: Array, program: Array, links: Array, work: Array, own: int) -> Array:
    """Of each tree as it is."""
    errors = np.empty(len(trees))
    for row in range(len(trees)):
        count = load_tree(trees, row, program)
        link(program, count, links)
        errors[row] = squared_error(program, links, count, table, table.shape[1], work, own, np.inf)
    return errors


@kernel
def fit_trees(trees: Array, is_fixed: Array, table: Array, space: Workspace, own: int, effort: Effort) -> Array:
    """Fit the constants in place, but for the (trees, nodes) `is_fixed`. Returns the squared errors."""
    errors, program, free = np.empty(len(trees)), space.program, space.free
    for row in range(len(trees)):
        count, constants = load_tree(trees, row, program), 0
        link(program, count, space.links)
        for node in range(count):
            if kind_of(program, node) == NUMBER and not is_fixed[row, node] and constants < len(free):
                free[constants, 0], free[constants, 1] = node, FACTOR
                constants += 1
        errors[row] = fit(space, count, constants, table, table.shape[1], own, effort)
        for index in range(constants):
            trees[row, 1 + free[index, 0]] = number_node(program[free[index, 0], FACTOR])
    return errors
