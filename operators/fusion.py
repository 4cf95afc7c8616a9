"""Joining compiled variations into one function, for the island's compiled loop.

A *breeder* is `(random, genomes, pool, applied, account, settings) -> children`, and does what `breed` does.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.kernels import Call, joined
from .combine import Chain, Mix, adapt, deal, put_rows
from .population import take_rows
from .roles import CompiledVariation, Context, Variation, mark_changed

Function = Callable[..., Any]


def breeder(variation: Variation, context: Context) -> Call | None:
    """None unless every part is compiled. A mix's memory is in its settings, which the breeder changes in place."""
    if isinstance(variation, CompiledVariation):
        call = variation.compiled(context)
        return Call(_single(call.kernel), call.settings)
    if not isinstance(variation, Chain | Mix) or not variation.of or any(map(_holds_mix, variation.of)):
        return None
    combined = Call(_unchanged if isinstance(variation, Chain) else _nobody, ())
    for part, offset in reversed(variation.parts):
        if (first := breeder(part, context)) is None:
            return None
        join = _then if isinstance(variation, Chain) else _or_else
        combined = Call(join(first.kernel, combined.kernel), (first.settings, offset, combined.settings))
    if isinstance(variation, Chain):
        return combined
    return Call(_mixed(combined.kernel), (combined.settings, *variation.own_memory(context, 0), variation.adaptive))


def learner(variation: Variation) -> Function:
    """`(counts, settings)`: what `learn` does, given the breeder's settings."""
    return _learn if isinstance(variation, Mix) else _learn_nothing


def _holds_mix(variation: Variation) -> bool:
    return isinstance(variation, Mix) or (isinstance(variation, Chain) and any(map(_holds_mix, variation.of)))


@functools.cache
def _single(vary: Function) -> Function:
    def single(random: Array, genomes: Array, pool: Array, applied: Array, account: int, settings: Any) -> Array:
        children = genomes.copy()
        vary(random, genomes, children, pool, *settings)
        mark_changed(genomes, children, applied, account)
        return children

    return joined(single)


@functools.cache
def _then(first: Function, rest: Function) -> Function:
    def then(random: Array, genomes: Array, pool: Array, applied: Array, account: int, settings: Any) -> Any:
        for_first, offset, for_rest = settings
        children = first(random, genomes, pool, applied, account + offset, for_first)
        return rest(random, children, pool, applied, account, for_rest)

    return joined(then)


@functools.cache
def _or_else(first: Function, rest: Function) -> Function:
    def or_else(
        random: Array, genomes: Array, children: Array, pool: Array, applied: Array,
        rows: Array, bounds: Array, settings: Any,
    ) -> None:  # fmt: skip
        for_first, offset, for_rest = settings
        dealt = rows[bounds[0] : bounds[1]]
        if len(dealt):
            their_applied = np.zeros(len(dealt), np.int64)
            bred = first(random, take_rows(genomes, dealt), pool, their_applied, offset, for_first)
            put_rows(children, applied, dealt, bred, their_applied)
        rest(random, genomes, children, pool, applied, rows, bounds[1:], for_rest)

    return joined(or_else)


@functools.cache
def _mixed(parts: Function) -> Function:
    def mixed(random: Array, genomes: Array, pool: Array, applied: Array, account: int, settings: Any) -> Array:
        for_parts, _, shares, _, _, _ = settings
        children = np.empty_like(genomes)
        rows, bounds = deal(random, len(genomes), shares)
        parts(random, genomes, children, pool, applied, rows, bounds, for_parts)
        return children

    return joined(mixed)


@joined
def _unchanged(random: Array, genomes: Array, pool: Array, applied: Array, account: int, settings: Any) -> Array:
    return genomes


@joined
def _nobody(
    random: Array,
    genomes: Array,
    children: Array,
    pool: Array,
    applied: Array,
    rows: Array,
    bounds: Array,
    settings: Any,
) -> None:
    pass


@joined
def _learn(counts: Array, settings: Any) -> None:
    _, evidence, shares, bounds, given, is_adaptive = settings
    if is_adaptive:
        adapt(counts, evidence, shares, bounds, given)


@joined
def _learn_nothing(counts: Array, settings: Any) -> None:
    pass
