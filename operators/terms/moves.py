"""Each move may take one term out of a model, and draws `candidates` of which the best goes in."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.kernels import inline, kernel
from ...base.validation import Count
from ...problems import Problem
from ...problems.compiled.random import below, uniform
from ...problems.guidance import Change, FitsTerms
from ...problems.spaces.terms import (
    ABOVE,
    MAX_FACTORS,
    MAX_TERMS,
    STRIDE,
    WIDTH,
    Terms,
    factor_code,
    factor_parts,
    model_size,
    random_factor_of,
    term_count,
    term_size,
)
from ..roles import Context, Operator, Start, Variation

ADD, DROP, REPLACE, MUTATE = range(4)
COPIED, EXTENDED = 0.25, 0.25  # shares of new terms: from any model, and a model's own with one more factor
HIGHEST_PRICE = 2.0  # per node; each child draws its own, so that both cheap and strong terms get their turn


class _OnTerms(Operator):
    spaces = (Terms,)

    def check(self, problem: Problem) -> None:
        if not isinstance(problem, FitsTerms):
            raise SkerryError(f"{self.name} works on the sums of terms of a classifier or a regressor only.")


class Intercept(_OnTerms, Start):
    """Models without any term."""

    def start(self, random: Array, count: int, context: Context) -> Array:
        assert isinstance(context.problem, FitsTerms)
        return context.problem.fitted(np.zeros((1, WIDTH * context.space.formulas))).repeat(count, axis=0)


class DropTerm(_OnTerms, Variation):
    """Takes a term out."""

    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        return _children(random, genomes, context, DROP, 0)


class AddTerm(_OnTerms, Variation):
    """Puts a new term in; a full model replaces one."""

    move: ClassVar[int] = ADD
    candidates: Annotated[Count, Field(le=256)] = 16

    def vary(self, random: Array, genomes: Array, context: Context) -> Array:
        return _children(random, genomes, context, self.move, self.candidates)


class ReplaceTerm(AddTerm):
    """Exchanges a term for a new one."""

    move = REPLACE


class MutateTerm(AddTerm):
    """Adds, drops or redraws a factor of one term, or moves its threshold."""

    move = MUTATE


def _children(random: Array, parents: Array, context: Context, move: int, candidates: int) -> Array:
    assert isinstance(context.problem, FitsTerms)
    space = context.space
    donors = np.concatenate([context.population.genomes.reshape(-1, WIDTH), context.problem.hints])
    formulas = parents.reshape(-1, WIDTH)
    change = _propose(random, formulas, space.formulas, donors, move, candidates, space.cuts, space.max_size)
    return context.problem.best_children(parents, Change(*change))


@kernel
def _propose(
    random: Array, parents: Array, classes: int, donors: Array, move: int, candidates: int, cuts: Array, max_size: int
) -> tuple[Array, Array, Array, Array]:
    """A `Change` to one formula of each parent, which has a row for each of the `classes`."""
    count = len(parents) // classes
    chosen, dropped, prices = np.zeros(count, np.int64), np.full(count, -1), np.empty(count)
    proposals = np.zeros((count, candidates, MAX_FACTORS))
    for child in range(count):
        if classes > 1:
            chosen[child] = below(random, classes)
        row = child * classes + chosen[child]
        terms, room = term_count(parents, row), max_size - model_size(parents, row)
        prices[child] = HIGHEST_PRICE * uniform(random)
        if terms and (move != ADD or terms == MAX_TERMS or room < 4):
            dropped[child] = below(random, terms)
            room += term_size(parents[row], 2 + STRIDE * dropped[child])
        for candidate in range(candidates):
            term = proposals[child, candidate]
            for _ in range(4):
                if move == MUTATE and terms:
                    _copy_term(parents, row, dropped[child], term)
                    _mutate(random, term, cuts)
                else:
                    _draw_term(random, parents, row, donors, term, cuts)
                _sort_factors(term)
                if 0 < term_size(term, 0) <= room:
                    break
                term[:] = 0
    return chosen, dropped, proposals, prices


@inline
def _copy_term(models: Array, row: int, index: int, term: Array) -> None:
    for factor in range(MAX_FACTORS):
        term[factor] = models[row, 2 + STRIDE * index + factor]


@inline
def _any_factor(random: Array, cuts: Array) -> int:
    return random_factor_of(random, cuts, below(random, len(cuts)))


@inline
def _draw_term(random: Array, parents: Array, row: int, donors: Array, term: Array, cuts: Array) -> None:
    source, donor = uniform(random), below(random, len(donors))
    if source < COPIED and term_count(donors, donor):
        _copy_term(donors, donor, below(random, term_count(donors, donor)), term)
    elif source < COPIED + EXTENDED and term_count(parents, row):
        _copy_term(parents, row, below(random, term_count(parents, row)), term)
        term[below(random, MAX_FACTORS)] = _any_factor(random, cuts)
    else:
        for factor in range(MAX_FACTORS):
            term[factor] = _any_factor(random, cuts)
            if uniform(random) < 0.55:
                break


@inline
def _mutate(random: Array, term: Array, cuts: Array) -> None:
    factors = 0
    for code in term:
        factors += code > 0
    place, action = below(random, factors), below(random, 5)
    feature, kind, cut = factor_parts(int(term[place]))
    if action == 0 and factors < MAX_FACTORS:
        term[factors] = _any_factor(random, cuts)
    elif action == 1 and factors > 1:
        term[place] = 0
    elif action == 2 and kind >= ABOVE:
        step = (1 + below(random, 6)) * (2 * below(random, 2) - 1)
        term[place] = factor_code(feature, kind, min(max(cut + step, 0), cuts[feature] - 1))
    elif action == 3 and cuts[feature]:
        term[place] = random_factor_of(random, cuts, feature)
    else:
        term[place] = _any_factor(random, cuts)


@inline
def _sort_factors(term: Array) -> None:
    """Ascending, with the unused places last."""
    for _ in range(MAX_FACTORS - 1):
        for place in range(MAX_FACTORS - 1):
            if term[place + 1] and (not term[place] or term[place + 1] < term[place]):
                term[place], term[place + 1] = term[place + 1], term[place]
