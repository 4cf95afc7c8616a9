"""One Newton step on the loss that also chooses a term.

The loss is taken as quadratic around the parent's weights. One more row of the Cholesky factor of the
Hessian then gives what a candidate term would gain, without another pass over the data.
"""

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from ..compiled.cholesky import reduce_row, substitute_forward
from ..spaces.terms import MAX_FACTORS, MAX_TERMS, STRIDE, sort_terms, term_choices, term_size
from .moments import GRADIENT, HESSIAN, LEFT_ROWS, PLAIN_SUMS, centred_intercept, copy_terms, gather_moments, variance

SIZE = 2 + MAX_TERMS
SAME_TERM = 0.99  # a squared correlation


@kernel
def newton_children(
    parents: Array, classes: Array, dropped: Array, proposals: Array, prices: Array, choice_price: float, sign: int,
    loss: int, features: Array, target: Array, weight: Array, stiffness: float, shift: float,
    rivals: Array, cuts: Array, work: Array,
) -> Array:  # fmt: skip
    """Each parent less its `dropped` term (or -1), plus the proposal that gains most beyond its price a node.

    Unless `sign` is 0, terms whose weight has the other sign are left out. For the `RIVALLED` loss, each parent is the
    formula of one of the `classes`, and has a row of `rivals`.
    """
    most = 1 + MAX_TERMS + proposals.shape[1]
    codes, centres = np.zeros((most, MAX_FACTORS), np.int64), np.zeros(most)
    sums, squares = np.zeros((LEFT_ROWS, most + 1)), np.zeros((most, 2))
    pull, diagonal = np.empty(most), np.empty(most)
    factor, solution, active = np.empty((SIZE, SIZE)), np.empty(SIZE), np.empty(SIZE, np.int64)
    children = np.zeros_like(parents)
    for row in range(len(parents)):
        parent, terms = parents[row], copy_terms(parents, row, codes)
        slots = _add_proposals(proposals[row], codes, 1 + terms)
        gather_moments(
            parent, terms, codes, slots, loss, classes[row], features, target, weight, shift, rivals[row : row + 1],
            cuts, work, centres, sums, squares,
        )  # fmt: skip
        _quadratic(parent, terms, dropped[row], slots, stiffness, centres, sums, squares, pull, diagonal)
        count = 0
        for slot in range(1 + terms):
            active[count] = slot
            count += (slot == 0 or slot - 1 != dropped[row]) and diagonal[slot] > 0
        count = _factorise(sums, diagonal, pull, active, count, factor, solution)
        best, best_gain = -1, -np.inf
        for slot in range(1 + terms, slots):
            active[count] = slot
            if _repeats_a_term(sums, squares, active, count):
                continue
            if _extend(sums, diagonal, pull, active, count, factor, solution) and solution[count] * sign >= 0:
                gain = solution[count] * solution[count] / 2 - prices[row] * term_size(codes[slot], 0)
                gain -= choice_price * term_choices(codes[slot], 0)
                if gain > best_gain:
                    best, best_gain = slot, gain
        active[count] = best
        count = _solve(sums, diagonal, pull, active, count + (best >= 0), factor, solution, sign)
        child = children[row]
        child[0] = solution[0]
        for term in range(count - 1):
            slot = active[1 + term]
            child[0] -= solution[1 + term] * centres[slot]
            child[1 + STRIDE * term] = solution[1 + term]
            for place in range(MAX_FACTORS):
                child[2 + STRIDE * term + place] = codes[slot, place]
        sort_terms(child, count - 1)
    return children


@inline
def _add_proposals(proposals: Array, codes: Array, slots: int) -> int:
    """Give a slot to each proposal that is not there yet."""
    for proposal in range(len(proposals)):
        for place in range(MAX_FACTORS):
            codes[slots, place] = int(proposals[proposal, place])
        is_new = codes[slots, 0] > 0
        for slot in range(1, slots):
            differs = False
            for place in range(MAX_FACTORS):
                differs |= codes[slot, place] != codes[slots, place]
            is_new &= differs
        slots += is_new
    return slots


@inline
def _hessian(sums: Array, one: int, other: int) -> float:
    return float(sums[HESSIAN + min(one, other), max(one, other)])


@inline
def _repeats_a_term(sums: Array, squares: Array, active: Array, count: int) -> bool:
    """Whether `active[count]` is another term in disguise, which would gain by sharing its ridge penalty."""
    new, total, repeats = active[count], _hessian(sums, 0, 0), False
    new_spread = squares[new, 0] - _hessian(sums, 0, new) * _hessian(sums, 0, new) / total
    for place in range(1, count):
        old = active[place]
        shared = _hessian(sums, old, new) - _hessian(sums, 0, old) * _hessian(sums, 0, new) / total
        old_spread = squares[old, 0] - _hessian(sums, 0, old) * _hessian(sums, 0, old) / total
        repeats |= shared * shared > SAME_TERM * old_spread * new_spread
    return repeats


@subroutine
def _quadratic(
    parent: Array,
    terms: int,
    dropped: int,
    slots: int,
    stiffness: float,
    centres: Array,
    sums: Array,
    squares: Array,
    pull: Array,
    diagonal: Array,
) -> None:
    """The right-hand side and the penalised diagonal of the Newton system. A constant term's diagonal is 0.

    The penalty is taken as a ridge that touches it at the term's weight, or for a candidate at the dropped term's.
    """
    dropped_square = 0.0
    for slot in range(slots):
        pull[slot] = sums[GRADIENT, slot] + _hessian(sums, 0, slot) * centred_intercept(parent, terms, centres)
        for term in range(terms):
            pull[slot] += _hessian(sums, 1 + term, slot) * parent[1 + STRIDE * term]
        spread = variance(sums[PLAIN_SUMS, slot], squares[slot, 1], sums[PLAIN_SUMS, 0])
        varies = spread > 1e-12 * centres[slot] * centres[slot] + 1e-30
        square = dropped_square
        if 0 < slot <= terms:
            square = parent[1 + STRIDE * (slot - 1)] * parent[1 + STRIDE * (slot - 1)] * spread
            dropped_square = square if slot - 1 == dropped else dropped_square
        root = np.sqrt(1 + stiffness * square)
        diagonal[slot] = squares[slot, 0] + 2 * stiffness * spread / (root * np.sqrt(root)) if varies else 0.0
    diagonal[0] = sums[HESSIAN, 0] + 1e-9


@inline
def _extend(sums: Array, diagonal: Array, pull: Array, active: Array, row: int, factor: Array, solution: Array) -> bool:
    """Add `active[row]` to the factor and to the forward solution, unless the others already explain it."""
    slot = active[row]
    for column in range(row):
        factor[row, column] = _hessian(sums, active[column], slot)
    rest = reduce_row(factor, row, diagonal[slot])
    if not rest > 1e-6 * diagonal[slot]:
        return False
    factor[row, row] = np.sqrt(rest)
    substitute_forward(factor, row, pull[slot], solution)
    return True


@subroutine
def _factorise(
    sums: Array, diagonal: Array, pull: Array, active: Array, count: int, factor: Array, solution: Array
) -> int:
    """Returns how many of `active` are left, without the redundant ones."""
    kept = 0
    for index in range(count):
        active[kept] = active[index]
        kept += _extend(sums, diagonal, pull, active, kept, factor, solution)
    return kept


@subroutine
def _solve(
    sums: Array, diagonal: Array, pull: Array, active: Array, count: int, factor: Array, solution: Array, sign: int
) -> int:
    while True:
        count = _factorise(sums, diagonal, pull, active, count, factor, solution)
        for row in range(count - 1, -1, -1):
            for later in range(row + 1, count):
                solution[row] -= factor[later, row] * solution[later]
            solution[row] /= factor[row, row]
        kept = min(count, 1)
        for row in range(1, count):
            active[kept] = active[row]
            kept += not solution[row] * sign < 0
        if kept == count:
            return count
        count = kept
