"""The rule of `formulas.worth` for trees, as a factor on their errors. Each node's own price is left to the caller."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.kernels import kernel
from ..compiled.maths import exp, log
from ..formulas.worth import free_share
from ..spaces.trees.least_squares import Workspace
from ..spaces.trees.nodes import COS, POW, SIN, constant_value, is_constant
from ..spaces.trees.own_functions import OwnFunction, callable_from_kernels
from .poles import has_pole

WAVE_PRICE = 3.0  # in log-likelihood, plus the logarithm of the rows: there are about as many frequencies to try


class Judge(NamedTuple):
    """Errors are shares of the variance."""

    rows: int  # that differ
    evidence: int  # the rows that count towards a price
    exact: float  # the error that is all rounding
    probes: Array  # see `probes_of`
    constants: int = 0  # that were fitted, if not all that the tree shows


@kernel
def free_constants(tree: Array) -> Array:
    """Per node, whether it is a constant that a fit may move: not 0, 1, -1, or an exponent in whole halves."""
    found = np.zeros(len(tree) - 1, np.bool_)
    for place in range(1, tree[0] + 1):
        value, is_exponent = constant_value(tree[place]), place < tree[0] and tree[place + 1] == POW
        is_round = value == 0 or abs(value) == 1 or (is_exponent and np.rint(2 * value) == 2 * value)
        found[place - 1] = is_constant(tree[place]) and not is_round
    return found


@kernel
def priced(error: float, tree: Array, judge: Judge) -> float:
    """Infinite for a tree with more constants than the rows can bear. An exact one pays nothing."""
    share, waves = free_share(judge.constants or np.count_nonzero(free_constants(tree)), judge.rows), 0
    if not share or error <= judge.exact:
        return error if share else np.inf
    for place in range(1, tree[0] + 1):
        waves += tree[place] in (SIN, COS)
    price = 2 * waves * (WAVE_PRICE + log(float(judge.evidence))) / judge.evidence
    return error * exp(price + (share - 1) * min(log(error), 0.0))


def judged(errors: Array, trees: Array, judge: Judge, own: Sequence[OwnFunction]) -> Array:
    """The priced errors, which are infinite for a tree with a pole unless it is exact."""
    space = Workspace.of(int(trees[:, 0].max(initial=1)))
    with callable_from_kernels(own, space.work) as address:
        return _judged(errors, trees, judge, space, address)


@kernel
def _judged(errors: Array, trees: Array, judge: Judge, space: Workspace, own: int) -> Array:
    found = np.empty(len(trees))
    for row in range(len(trees)):
        found[row] = priced(errors[row], trees[row], judge)
        if judge.exact < found[row] < np.inf and has_pole(
            trees[row], judge.probes, space.program, space.links, space.work, own
        ):
            found[row] = np.inf
    return found
