import numpy as np
import pytest
from helpers import context_of, population_of

from skerry import Permutations, Problem, Reals, evolve, load_problem
from skerry.operators import Variation
from skerry.operators.registry import build
from skerry.problems.compiled.random import random_state

WIDE = Reals([-1000] * 4, 1000)


def varied(space, table, genomes):
    context = context_of(population_of(np.zeros(len(genomes)), genomes=genomes), Problem(space, len))
    return build(Variation, table, "")[0].vary(random_state(1), genomes, context)


def test_sbx_keeps_the_mean_and_spreads_by_its_law():
    parents = np.tile([[0.0] * 4, [1.0] * 4], (5000, 1))
    children = varied(WIDE, {"name": "sbx", "rate": 1, "eta": 2}, parents)
    assert np.allclose(children[::2] + children[1::2], 1)
    spread = np.abs(children[::2] - children[1::2])[children[::2] != 0]
    assert len(spread) == pytest.approx(10_000, rel=0.03)
    assert [(spread < limit).mean() for limit in (0.5, 1, 2)] == pytest.approx([1 / 16, 1 / 2, 15 / 16], abs=0.015)


def test_discrete_crossover_only_exchanges():
    parents = WIDE.sample(random_state(2), 1000)
    children = varied(WIDE, {"name": "discrete_crossover", "rate": 1}, parents)
    assert np.array_equal(np.sort(children.reshape(-1, 2, 4), axis=1), np.sort(parents.reshape(-1, 2, 4), axis=1))
    assert (children != parents).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("name", ["polynomial_mutation", "gaussian_mutation"])
def test_mutations_keep_their_rate_and_have_no_drift(name):
    steps = varied(WIDE, {"name": name, "rate": 0.3}, np.zeros((10_000, 4)))
    assert (steps != 0).mean() == pytest.approx(0.3, abs=0.01)
    assert (steps > 0).mean() == pytest.approx(0.15, abs=0.01)


def test_inversion_reverses_one_stretch():
    for child in varied(Permutations(12), "inversion", np.tile(np.arange(12, dtype=np.int32), (200, 1))):
        moved = np.flatnonzero(child != np.arange(12))
        assert child[moved[0] : moved[-1] + 1].tolist() == list(range(moved[-1], moved[0] - 1, -1))


def test_the_test_problems_are_the_textbook_ones():
    x = np.random.default_rng(0).random((50, 12))
    g = 1 + 9 * x[:, 1:].mean(axis=1)
    r, radius, angle = x[:, 0] / g, 1 + ((x[:, 2:] - 0.5) ** 2).sum(axis=1), x * np.pi / 2
    cos, sin = np.cos(angle), np.sin(angle)
    expected = {
        "rastrigin": [(x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)],
        "rosenbrock": [(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)],
        "zdt1": [x[:, 0], g * (1 - r**0.5)],
        "zdt2": [x[:, 0], g * (1 - r**2)],
        "zdt3": [x[:, 0], g * (1 - r**0.5 - r * np.sin(10 * np.pi * x[:, 0]))],
        "dtlz2": [radius * cos[:, 0] * cos[:, 1], radius * cos[:, 0] * sin[:, 1], radius * sin[:, 0]],
    }
    for name, columns in expected.items():
        problem = load_problem(name, **({} if name == "dtlz2" else {"variables": 12}))
        assert np.allclose(problem.evaluate(x), np.column_stack(columns)), name
    trap = load_problem("trap", blocks=2, block_size=3)
    assert trap.evaluate(np.array([[1] * 6, [0] * 6, [1, 1, 0, 1, 1, 1]])).ravel().tolist() == [0, 2, 3]


@pytest.mark.parametrize(("name", "bar"), [("onemax", 0), ("rastrigin", 1e-3), ("rosenbrock", 1e-3), ("tsp", 9)])
def test_the_defaults_do_well(name, bar):
    assert evolve(name, seed=1, evaluations=240_000, target=bar, backend="local").best.objectives["loss"] <= bar


def test_an_adaptive_mix_favours_the_operator_that_succeeds():
    mix = {"name": "mix", "of": ["bit_flip", "reproduction"], "adaptive": True}
    log = evolve("onemax", seed=1, islands=1, generations=20, variation=mix).table("operators").to_pandas()
    totals = log[log.generation > 5].groupby("operator")[["tries", "successes"]].sum()
    assert totals.successes["reproduction"] == 0 < totals.successes["bit_flip"]
    assert 0 < totals.tries["reproduction"] < totals.tries["bit_flip"] / 4
