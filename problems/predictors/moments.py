"""Passes over the rows for a sum of terms: its loss, and the sums that a Newton step needs.

Rows go through in blocks. The working space has a slot per term, holding the term's values less their
mean in the first block; without that, float32 sums would drown a column such as a year in its mean.
"""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel, subroutine
from ..compiled.lane_maths import Floats, clamp, exp, log
from ..compiled.lanes import FLOATS, if_above, load, magnitude, repeat, square_root, store, total
from ..compiled.maths import log as precise_log
from ..spaces.terms import (
    ABOVE,
    AT_LEAST_CUT,
    AT_MOST,
    AT_MOST_CUT,
    HINGE_DOWN,
    HINGE_UP,
    MAX_FACTORS,
    MAX_TERMS,
    NEGATED,
    STRIDE,
    factor_parts,
    term_count,
)

BLOCK = 512
SLOT = BLOCK + FLOATS

# The losses: of two classes, of one class against the score of its rivals, of a quantity, and of its logarithm.
LOGISTIC, RIVALLED, SQUARED, RELATIVE = range(4)
LEAST_VARIANCE = 1e-11  # of the residuals, where the target's is about 1; float32 can tell no less

# Rows of the sums: against the row weights, the residuals, and then each of the model's slots times
# the curvature. Slot 0 holds ones, for the intercept.
PLAIN_SUMS, GRADIENT, HESSIAN = 0, 1, 2
LEFT_ROWS = 28  # HESSIAN + 1 + MAX_TERMS, up to a multiple of four


def slots_needed(candidates: int) -> int:
    return LEFT_ROWS + 1 + MAX_TERMS + candidates + 1


@inline
def copy_terms(models: Array, row: int, codes: Array) -> int:
    """Write the model's factor codes to `codes[1:]`, and return its number of terms."""
    terms = term_count(models, row)
    for term in range(terms):
        for factor in range(MAX_FACTORS):
            codes[1 + term, factor] = int(models[row, 2 + STRIDE * term + factor])
    return terms


@inline
def _at(slot: int) -> int:
    return (LEFT_ROWS + slot) * SLOT


@subroutine
def _fill_slots(
    features: Array, cuts: Array, weight: Array, start: int, count: int,
    codes: Array, slots: int, centres: Array, work: Array,
) -> None:  # fmt: skip
    if start == 0:
        for offset in range(0, count, FLOATS):
            store(work, _at(0) + offset, repeat(1.0))
    for slot in range(1, slots):
        out, source = _at(slot), _at(0)
        for factor in range(MAX_FACTORS):
            if codes[slot, factor]:
                is_last = factor == MAX_FACTORS - 1 or not codes[slot, factor + 1]
                centre = centres[slot] if is_last and start else 0.0
                _multiply(features, cuts, codes[slot, factor], start, count, work, source, centre, out)
                source = out
        if start == 0:
            weighted, weights = repeat(0.0), repeat(0.0)
            for offset in range(0, count, FLOATS):
                weighted += load(work, out + offset) * load(weight, offset)
                weights += load(weight, offset)
            centre = centres[slot] = np.float32(total(weighted) / total(weights))
            for offset in range(0, count, FLOATS):
                store(work, out + offset, load(work, out + offset) - centre)


@inline
def _multiply(
    features: Array, cuts: Array, code: int, start: int, count: int, work: Array, source: int, centre: float, out: int
) -> None:
    """`out = source * factor - centre`, where a factor is either a step or a clipped ramp."""
    feature, kind, index = factor_parts(code)
    column, cut = feature * features.shape[1] + start, 0.0 if kind == NEGATED else cuts[feature, index]
    if NEGATED <= kind <= AT_MOST:
        above = 1.0 if kind == ABOVE else 0.0
        for offset in range(0, count, FLOATS):
            value = if_above(load(features, column + offset), cut, above, 1.0 - above)
            store(work, out + offset, load(work, source + offset) * value - centre)
        return
    low = cut if kind in (AT_LEAST_CUT, HINGE_UP) else -np.inf
    high = cut if kind in (AT_MOST_CUT, HINGE_DOWN) else np.inf
    shift, sign = cut if kind >= HINGE_UP else 0.0, -1.0 if kind == HINGE_DOWN else 1.0
    for offset in range(0, count, FLOATS):
        value = load(features, column + offset)
        value = if_above(value, low, value, low)
        value = (if_above(high, value, value, high) - shift) * sign
        store(work, out + offset, load(work, source + offset) * value - centre)


@inline
def centred_intercept(model: Array, terms: int, centres: Array) -> float:
    intercept = model[0]
    for term in range(terms):
        intercept += model[1 + STRIDE * term] * centres[1 + term]
    return float(intercept)


@inline
def _write_scores(model: Array, terms: int, centres: Array, count: int, work: Array, out: int) -> None:
    intercept = centred_intercept(model, terms, centres)
    for offset in range(0, count, FLOATS):
        store(work, out + offset, repeat(intercept))
    for term in range(terms):
        weight, values = model[1 + STRIDE * term], _at(1 + term)
        for offset in range(0, count, FLOATS):
            store(work, out + offset, load(work, out + offset) + load(work, values + offset) * weight)


@inline
def weight_penalty(square: Any) -> Any:
    """Of a standardised weight's square, times the stiffness. It is that for small weights, and then grows only as
    the weight's root, so that nothing is gained by sharing a large weight between terms that say the same.
    """
    return 4 * np.sqrt(np.sqrt(1 + square)) - 4


@inline
def variance(plain_sum: float, square_sum: float, weights: float) -> float:
    return max(square_sum / weights - (plain_sum / weights) * (plain_sum / weights), 0.0)


@inline
def _deviance(score: Floats, wanted: Floats, shift: float) -> tuple[Floats, Floats]:
    """Tweedie's of the power 1.5, which lies between a count's and a price's; and the mean."""
    mean = exp(clamp(score, -30.0, 20.0))
    root = square_root(mean + shift)
    miss = square_root(wanted + shift) - root
    return 4.0 * miss * miss / root, mean


@kernel
def squared_loss(squares: float, weights: float) -> float:
    """The negative log-likelihood of normal residuals, with their variance fitted too. An exact fit has 0."""
    return weights / 2 * precise_log(1 + squares / weights / LEAST_VARIANCE)


@kernel
def assess(
    models: Array, loss: int, features: Array, target: Array, weight: Array, stiffness: float, shift: float,
    cuts: Array, work: Array, scores: Array,
) -> Array:  # fmt: skip
    """Per formula: the penalised loss and the error, and then each term's mean and variance.

    The `RIVALLED` loss depends on other formulas, so it is only the penalty, and (formulas, rows) `scores` are filled.
    """
    codes, centres = np.zeros((1 + MAX_TERMS, MAX_FACTORS), np.int64), np.zeros(1 + MAX_TERMS)
    found = np.zeros((len(models), 1 + MAX_TERMS, 2))
    for row in range(len(models)):
        terms, sums, weights = copy_terms(models, row, codes), found[row], 0.0
        for start in range(0, len(target), BLOCK):
            count = min(BLOCK, len(target) - start)
            _fill_slots(features, cuts, weight, start, count, codes, 1 + terms, centres, work)
            _write_scores(models[row], terms, centres, count, work, 0)
            losses, mistakes, shares = repeat(0.0), repeat(0.0), repeat(0.0)
            for offset in range(0, count, FLOATS):
                score, wanted, share = load(work, offset), load(target, start + offset), load(weight, start + offset)
                if loss == LOGISTIC:
                    is_wrong = magnitude(if_above(score, 0.0, 1.0, 0.0) - wanted)
                    losses += share * (is_wrong * magnitude(score) + log(1.0 + exp(0.0 - magnitude(score))))
                    mistakes += if_above(share, 0.0, is_wrong, 0.0)
                elif loss == SQUARED:
                    square = if_above(share, 0.0, (wanted - score) * (wanted - score), 0.0)
                    losses += share * square
                    mistakes += square
                elif loss == RELATIVE:
                    deviance, mean = _deviance(score, wanted, shift)
                    losses += share * deviance
                    mistakes += if_above(share, 0.0, (wanted - mean) * (wanted - mean), 0.0)
                else:
                    store(scores, row * len(target) + start + offset, score)
                shares += share
            sums[0, 0] += total(losses)
            sums[0, 1] += total(mistakes)
            weights += total(shares)
            for slot in range(1, 1 + terms):
                plain, squares = repeat(0.0), repeat(0.0)
                for offset in range(0, count, FLOATS):
                    value = load(work, _at(slot) + offset)
                    weighted = value * load(weight, start + offset)
                    plain += weighted
                    squares += weighted * value
                sums[slot, 0] += total(plain)
                sums[slot, 1] += total(squares)
        if loss >= SQUARED:
            sums[0, 0] = squared_loss(sums[0, 0], weights)
        for slot in range(1, 1 + terms):
            sums[slot, 1] = variance(sums[slot, 0], sums[slot, 1], weights)
            sums[slot, 0] = centres[slot] + sums[slot, 0] / weights
            term_weight = models[row, 1 + STRIDE * (slot - 1)]
            sums[0, 0] += weight_penalty(stiffness * term_weight * term_weight * sums[slot, 1])
    return found


@subroutine
def gather_moments(
    model: Array, terms: int, codes: Array, slots: int, loss: int, own_class: int,
    features: Array, target: Array, weight: Array, shift: float, rivals: Array, cuts: Array,
    work: Array, centres: Array, sums: Array, squares: Array,
) -> None:  # fmt: skip
    """Fill `sums` (left rows, slots), and `squares` (slots, 2): against the curvature and the row weights.

    `own_class` and the `rivals`' score in each row are for the `RIVALLED` loss.
    """
    left_rows, residuals = HESSIAN + 1 + terms, 0.0
    sums[:] = 0
    squares[:] = 0
    for start in range(0, len(target), BLOCK):
        count = min(BLOCK, len(target) - start)
        _fill_slots(features, cuts, weight, start, count, codes, slots, centres, work)
        _write_scores(model, terms, centres, count, work, 0)
        missed = repeat(0.0)
        for offset in range(0, count, FLOATS):
            score, wanted, share = load(work, offset), load(target, start + offset), load(weight, start + offset)
            store(work, PLAIN_SUMS * SLOT + offset, share)
            if loss == SQUARED:
                store(work, GRADIENT * SLOT + offset, share * (wanted - score))
                store(work, HESSIAN * SLOT + offset, share)
                missed += share * (wanted - score) * (wanted - score)
                continue
            if loss == RELATIVE:
                deviance, mean = _deviance(score, wanted, shift)
                slope = share * mean / (mean + shift) / square_root(mean + shift)
                store(work, GRADIENT * SLOT + offset, slope * (wanted - mean))
                store(work, HESSIAN * SLOT + offset, slope * mean * (0.5 + 0.5 * (wanted + shift) / (mean + shift)))
                missed += share * deviance
                continue
            if loss == RIVALLED:
                score, wanted = score - load(rivals, start + offset), if_above(magnitude(wanted - own_class), 0.5, 0, 1)
            # Held away from zero, where float32 arithmetic turns slow.
            odds = exp(0.0 - if_above(25.0, magnitude(score), magnitude(score), 25.0))
            likelier = 1.0 / (1.0 + odds)
            chance = if_above(score, 0.0, likelier, odds * likelier)
            store(work, GRADIENT * SLOT + offset, share * (wanted - chance))
            store(work, HESSIAN * SLOT + offset, share * odds * likelier * likelier)
        residuals += total(missed)
        for slot in range(1, slots):
            curved, plain = repeat(0.0), repeat(0.0)
            for offset in range(0, count, FLOATS):
                value = load(work, _at(slot) + offset)
                bent = value * load(work, HESSIAN * SLOT + offset)
                if slot <= terms:
                    store(work, (HESSIAN + slot) * SLOT + offset, bent)
                curved += bent * value
                plain += value * value * load(work, PLAIN_SUMS * SLOT + offset)
            squares[slot, 0] += total(curved)
            squares[slot, 1] += total(plain)
        for left in range(0, left_rows, 4):
            for slot in range(max(left - HESSIAN, 0), slots, 2):  # the Hessian is symmetric
                _add_products(work, left, slot, count, sums)
    if loss >= SQUARED:  # the likelihood counts in units of the residuals' variance
        precision = 1 / (residuals / sums[PLAIN_SUMS, 0] + LEAST_VARIANCE)
        for slot in range(slots):
            squares[slot, 0] *= precision
            for left in range(GRADIENT, left_rows):
                sums[left, slot] *= precision


@inline
def _add_products(work: Array, left: int, slot: int, count: int, sums: Array) -> None:
    """Four left rows by two slots at once, which loads each vector once for several products."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = repeat(0.0)
    for offset in range(0, count, FLOATS):
        a, b = load(work, _at(slot) + offset), load(work, _at(slot + 1) + offset)
        at = left * SLOT + offset
        x0, x1, x2, x3 = load(work, at), load(work, at + SLOT), load(work, at + 2 * SLOT), load(work, at + 3 * SLOT)
        a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
        b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
    first, second = (total(a0), total(a1), total(a2), total(a3)), (total(b0), total(b1), total(b2), total(b3))
    for index in range(4):
        sums[left + index, slot] += first[index]
        sums[left + index, slot + 1] += second[index]
