"""What every operator promises. A new operator is found and tested here without an edit."""

import functools

import numpy as np
import pytest
from helpers import context_of

from skerry import Binary, Bits, Gray, Integers, Permutations, Problem, Reals, Segments, SkerryError, load_problem
from skerry.operators import Population, Selection, Start, Survival, Variation
from skerry.operators.population import COLUMNS
from skerry.operators.ranking.ordering import best_first
from skerry.operators.registry import build, built_in_operators
from skerry.problems.compiled.random import random_state

SIZES = (1, 2, 3, 8, 131)


def two_sums(genomes):
    return genomes[:, ::2].sum(axis=1) * 1.0, -genomes[:, :3].sum(axis=1)


@functools.cache
def problems():
    spaces = [
        *(Bits(1), Bits(64), Bits(70), Bits(70, max_ones=3), Segments(Bits(2), Gray(-1, 1), Binary(0, 5, whole=True))),
        *(Reals([-1, 0, 2], [1, 0, 2.5]), Integers([-3, 0, 7], [3, 1, 7]), Permutations(2), Permutations(9)),
    ]
    trees = load_problem("balloons", model="tree", constants=(-1, 1), max_depth=4, max_nodes=11)
    made = [Problem(space, two_sums, objectives=("a", "b")) for space in spaces]
    return [*made, load_problem("hpv"), trees, load_problem("tic-tac-toe", max_nodes=12)]


def served(role, name):
    """The operator with each problem that it accepts."""
    pairs = []
    for problem in problems():
        parts = {"of": ["reproduction", "reproduction"]} if name in ("mix", "chain") else {}
        operator = build(role, {"name": name, **parts}, "operator")[0]
        try:
            operator.check(problem)
        except SkerryError:
            continue
        pairs.append((operator, problem))
    assert pairs, f"{name} accepts none of the problems here"
    return pairs


def sampled(problem, size, label):
    genomes = problem.space.sample(random_state(label, size), size)
    population = Population.scored(problem, np.ones(len(problem.objectives)), genomes, *problem.measure(genomes))
    return population.take(best_first(population.violation, population.score))


def answers(role, name, act):
    """Each answer of `act(operator, random, context, others)`, once shown to be repeatable and harmless."""
    for operator, problem in served(role, name):
        for size in SIZES:
            inputs = sampled(problem, size, "residents"), sampled(problem, size, "others")
            before = [getattr(one, column).tobytes() for one in inputs for column in COLUMNS]
            first, second = (
                act(operator, random_state(size), context_of(inputs[0], problem), inputs[1]) for _ in range(2)
            )
            assert np.array_equal(first, second)
            assert before == [getattr(one, column).tobytes() for one in inputs for column in COLUMNS]
            yield first, inputs[0], problem


def assert_valid(genomes, like, problem):
    assert (genomes.shape, genomes.dtype, genomes.flags.c_contiguous) == (like.shape, like.dtype, True)
    assert not np.shares_memory(genomes, like)
    seen = problem.space.decode(genomes)
    assert np.array_equal(problem.space.decode(problem.space.encode(seen)), seen)
    if type(problem.space) is Bits:
        assert np.array_equal(problem.space.encode(seen), genomes), "a spare bit is set"


@pytest.mark.parametrize("name", built_in_operators(Start))
def test_starts(name):
    for genomes, like, problem in answers(Start, name, lambda op, r, context, _: op.start(r, context.size, context)):
        assert_valid(genomes, like.genomes, problem)


@pytest.mark.parametrize("name", built_in_operators(Variation))
def test_variations(name):
    def vary(operator, random, context, _):
        return operator.vary(random, context.population.genomes, context)

    changed = False
    for children, parents, problem in answers(Variation, name, vary):
        assert_valid(children, parents.genomes, problem)
        changed |= not np.array_equal(children, parents.genomes)
    assert changed != (name in ("reproduction", "mix", "chain"))


@pytest.mark.parametrize("name", built_in_operators(Selection))
def test_selections(name):
    for rows, population, _ in answers(Selection, name, lambda op, r, context, _: op.select(r, 7, context)):
        assert (rows.shape, rows.dtype) == ((7,), np.int64)
        assert set(rows) <= set(range(len(population)))


@pytest.mark.parametrize("step", ["admit", "survive"])
@pytest.mark.parametrize("name", built_in_operators(Survival))
def test_survivals(name, step):
    def choose(operator, random, context, others):
        children = others.take(slice(operator.offspring(context.size)))
        context.parents = np.arange(len(children))
        return getattr(operator, step)(random, context.population, children, context)

    for rows, residents, _ in answers(Survival, name, choose):
        assert rows.dtype == np.int64
        assert 0 < len(rows) <= 2 * len(residents)
        assert set(rows) <= set(range(2 * len(residents)))
