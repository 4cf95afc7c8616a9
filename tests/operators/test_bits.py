import numpy as np
import pytest
from helpers import context_of, one_max, population_of, zeros
from scipy import stats

from skerry import Bits, Optimizer, Problem
from skerry.operators import Mix
from skerry.operators.bits import Add, BitFlip, Drop, KPoint, OnePoint, Swap, TwoPoint, UniformCrossover
from skerry.problems.compiled.random import random_state

LENGTH = 130


def children_of(operator, parents, problem=None):
    problem = problem or one_max(parents.shape[1])
    context = context_of(population_of(np.zeros(len(parents))), problem)
    return problem.space.decode(operator.vary(random_state(1), problem.space.encode(parents), context))


def opposites(pairs):
    return np.tile([[False] * LENGTH, [True] * LENGTH], (pairs, 1))


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize(
    ("kind", "options", "cuts"), [(OnePoint, {}, 1), (TwoPoint, {}, 2), (KPoint, {"points": 7}, 7)]
)
def test_cuts_are_distinct_and_fall_evenly(kind, options, cuts, reduced):
    children = children_of(kind(rate=1, reduced_surrogate=reduced, **options), opposites(3000))
    assert (children[::2] != children[1::2]).all()
    switches = np.diff(children[::2], axis=1)
    assert (switches.sum(axis=1) == cuts).all()
    assert stats.chisquare(switches.sum(axis=0)).pvalue > 0.001


@pytest.mark.parametrize("kind", [OnePoint, TwoPoint, KPoint])
@pytest.mark.parametrize("differences", [0, 1, 2, 3, 9])
def test_a_reduced_surrogate_makes_new_children_whenever_it_can(kind, differences):
    rng = np.random.default_rng(differences)
    parents = (rng.random((100, LENGTH)) < 0.5).repeat(2, axis=0)
    for row in range(1, 200, 2):
        parents[row, rng.choice(LENGTH, differences, replace=False)] ^= True
    children = children_of(kind(rate=1), parents)
    mates = parents[np.arange(200) ^ 1]
    is_new = (children != parents).any(axis=1) & (children != mates).any(axis=1)
    assert (is_new == (differences > 1)).all()
    assert ((children == parents) | (children == mates)).all()


@pytest.mark.parametrize("kind", [OnePoint, UniformCrossover])
def test_the_rate_is_the_share_of_pairs_crossed(kind):
    assert children_of(kind(rate=0.7), opposites(5000))[::2].any(axis=1).mean() == pytest.approx(0.7, abs=0.02)


def test_uniform_crossover_swaps_half_of_the_bits():
    children = children_of(UniformCrossover(rate=1), opposites(2000))
    assert (children[::2] != children[1::2]).all()
    assert children[::2].mean(axis=0) == pytest.approx(np.full(LENGTH, 0.5), abs=0.05)


@pytest.mark.parametrize(
    ("rate", "expected"), [(0, 0), (1e-30, 0), (0.01, 0.01), (0.6, 0.6), (1, 1), (None, 1 / LENGTH)]
)
def test_bits_flip_at_the_rate_in_every_position(rate, expected):
    flips = children_of(BitFlip(rate=rate), np.zeros((20_000, LENGTH), dtype=bool))
    assert flips.mean() == pytest.approx(expected, rel=0.02)
    assert np.abs(flips.mean(axis=0) - expected).max() <= 5 * np.sqrt(expected * (1 - expected) / 20_000)


@pytest.mark.parametrize(
    ("move", "sizes"), [(Add(), [1, 2, 3, 3, 3]), (Drop(), [1, 1, 1, 2, 3]), (Swap(), [1, 1, 2, 3, 3])], ids=repr
)
def test_subset_moves_always_change_something_and_keep_to_the_limits(move, sizes):
    parents = np.tile(np.arange(LENGTH) < np.array([0, 1, 2, 3, 9])[:, None], (50, 1))
    children = children_of(move, parents, Problem(Bits(LENGTH, max_ones=3), zeros))
    assert children.sum(axis=1).tolist() == sizes * 50
    assert (children != parents).any(axis=1).all()


def test_random_subsets_keep_to_the_limits():
    space = Bits(LENGTH, max_ones=3)
    assert set(space.decode(space.sample(random_state(1), 200)).sum(axis=1)) == {1, 2, 3}
    with Optimizer(space, seed=1, evaluations=1000) as optimizer:  # it fills up with random genomes
        assert set(optimizer.ask(200).sum(axis=1)) == {1, 2, 3}


def test_a_mix_deals_children_by_weight():
    mix = Mix(of=(BitFlip(rate=0), BitFlip(rate=1), BitFlip(rate=0.5)), weights=(1, 3, 0))
    ones = children_of(mix, np.zeros((5000, LENGTH), dtype=bool)).sum(axis=1)
    assert set(ones) == {0, LENGTH}
    assert (ones > 0).mean() == pytest.approx(0.75, abs=0.02)
