"""The default search under noise, rounding, wide bounds, plateaus and whole numbers."""

import numpy as np
import pytest
from helpers import assert_same_run, distance, sphere

from skerry import Bits, Integer, Integers, Problem, Real, Reals, Variables, evolve, resume
from skerry.operators.strategies.boosts import boosts, new_ledger, note_gain
from skerry.operators.strategies.continuous.strides import FINE, gauge_points, suited_stride
from skerry.reports.summaries.run import heading

RNG = np.random.default_rng(3)
CENTRE, AXES = RNG.uniform(-3, 3, 8), np.linalg.qr(RNG.normal(size=(8, 8)))[0] * np.geomspace(1, 10, 8)
BOX = Reals([-5] * 8, 5)


def bowl(x):
    return np.square((x - CENTRE) @ AXES).sum(axis=-1)


def banana(x):
    return (100 * ((z := x - CENTRE)[..., 1:] - z[..., :-1] ** 2) ** 2 + (1 - z[..., :-1]) ** 2).sum(axis=-1)


def true_value(problem, truth=bowl, **settings):
    return np.median([truth(evolve(problem, seed=seed, **settings).best.genome) for seed in (1, 2, 3)])


BLEMISHES = {
    "slight noise": (lambda x: bowl(x) + np.random.normal(0, 1e-6, len(x)), 1e-4),
    "1% noise": (lambda x: bowl(x) * np.random.normal(1, 0.01, len(x)), 1e-3),
    "float32": (lambda x: bowl(x.astype(np.float32)).astype(np.float32), 1e-6),
    "four decimals": (lambda x: bowl(x).round(4), 1e-3),
    "a large offset": (lambda x: bowl(x) + 1e9, 1e-4),
}


@pytest.mark.parametrize("strategy", [None, "local_search", "quadratic_model"])
@pytest.mark.parametrize("name", BLEMISHES)
def test_noise_and_rounding_need_no_setting(name, strategy):
    function, wanted = BLEMISHES[name]
    allowance = 1000 if (name, strategy) == ("1% noise", "local_search") else 10 if strategy else 1
    assert true_value(Problem(BOX, function), evaluations=1500, strategy=strategy) < wanted * allowance


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-4])
def test_the_stride_balances_noise_and_curvature(noise):
    rng, point = np.random.default_rng(0), np.full(4, 0.3)
    offsets = gauge_points(point, np.arange(4), 1.0) - point
    rises = (offsets + 5 * offsets**2).sum(axis=1, keepdims=True) + rng.normal(0, noise, (len(offsets), 1))
    best = max(2 * np.sqrt(noise / 10), 1e-11)
    assert best / 10 < suited_stride(rises) < max(10 * best, FINE)


@pytest.mark.parametrize("settings", [{}, {"batch": 8}, {"islands": 3}])
def test_undeclared_noise_is_found_and_the_best_is_a_fresh_measurement(settings):
    problem = Problem(sphere().space, lambda x: distance(x) + np.random.normal(0, 1, len(x)))
    result = evolve(problem, seed=1, evaluations=1000, **settings)
    best = result.best
    assert abs(best.objectives["loss"] - distance(best.genome[None])[0]) < 4 * best.standard_error["loss"] < 0.6
    assert result.evaluations == 1000
    assert "counts as noisy" in heading(result)
    evolve(problem, seed=1, evaluations=400, out="run", **settings)
    assert_same_run(resume("run", problem, evaluations=1000), result)


@pytest.mark.parametrize(("noisy", "repeats"), [(None, 1), (False, 0)])
def test_one_genome_is_evaluated_twice_unless_the_user_says_that_there_is_no_noise(noisy, repeats):
    result = evolve(Problem(Bits(30), lambda g: g.sum(axis=1), noisy=noisy), seed=1, evaluations=50)
    genomes = result.table("evaluations")["genome"].to_pylist()
    assert (len(genomes), len(set(map(tuple, genomes))), "measurements" in result.best) == (50, 50 - repeats, False)


@pytest.mark.parametrize("noisy", [None, True])
def test_a_finite_space_spends_its_budget_on_repeats(noisy):
    space = Variables(k=Integer(1, 30))
    problem = Problem.per_genome(space, lambda v: abs(v["k"] - 11) / 2 + np.random.normal(), noisy=noisy)
    for seed in range(3):
        result = evolve(problem, seed=seed, evaluations=2000)
        assert (result.best.variables, result.evaluations) == ({"k": 11}, 2000)


@pytest.mark.parametrize("bounds", [(-7e5, 1e6), (-1e8, 1e8), (-10, 1e7)])
@pytest.mark.parametrize("islands", [None, 4])
def test_wide_bounds_cost_little(bounds, islands):
    problem = Problem(Reals([bounds[0]] * 8, bounds[1]), banana)
    assert true_value(problem, banana, evaluations=40_000 if islands else 5000, islands=islands) < 4


def test_vast_first_values_do_not_make_later_gains_count_for_nothing():
    result = evolve(Problem(Reals([2e5] * 8, 1e6), lambda x: banana(x - 5e5)), seed=1)
    assert (result.stopped_by, result.best.objectives["loss"] < 1e-6) == ("convergence", True)


@pytest.mark.parametrize("penalty", [1e6, np.inf])
def test_a_run_that_has_seen_one_value_has_not_converged(penalty):
    needle = Problem(Reals([-5] * 4, 5), lambda g: np.where((g > 3).all(axis=1), abs(g - 4).max(axis=1), penalty))
    assert evolve(needle, seed=3).best.objectives["loss"] < 1e-6
    flat = evolve(Problem(Reals([-5] * 2, 5), lambda g: np.full(len(g), penalty)), seed=1, patience=500)
    assert (flat.stopped_by, flat.evaluations >= 10_000) == ("flatness", True)


def test_declared_integers_are_no_worse_than_reals_that_are_rounded():
    def whole(x):
        return np.square((np.round(x) - np.round(200 * CENTRE)) @ AXES).sum(axis=-1)

    declared, by_hand = (Problem(kind([-1000] * 8, 1000), whole) for kind in (Integers, Reals))
    assert true_value(declared, whole, evaluations=2000) <= true_value(by_hand, whole, evaluations=2000) + 1e-9


def test_named_shares_that_add_up_to_one_are_found_at_once():
    def loss(v):
        return sum((share - wanted) ** 2 for share, wanted in zip(v.values(), (0.6, 0.3, 0.1), strict=True))

    problem = Problem.per_genome(
        Variables({name: Real(0, 1) for name in "abc"}), loss, equalities=lambda v: sum(v.values()) - 1
    )
    assert evolve(problem, seed=1, evaluations=60).best.objectives["loss"] < 1e-7


def test_cheap_constraints_are_met_before_the_budget_is_spent_on_a_genome():
    space = Variables({name: Real(0, 1) for name in "abcd"}, n=Integer(1, 9))
    options = {"constraints": lambda v: v["a"] + v["b"] + v["c"] + v["d"] - 1, "skip_infeasible": True}
    problem = Problem.per_genome(space, lambda v: sum((v[name] - 0.5) ** 2 for name in "abcd") + v["n"] / 9, **options)
    result = evolve(problem, seed=1, evaluations=50)
    assert np.count_nonzero(result.table("evaluations")["constraint_violation"]) <= 3
    assert result.best.objectives["loss"] < 0.25 + 1 / 9 + 0.1


def test_the_boost_goes_to_the_largest_gain_for_its_cost_while_that_is_recent():
    ledger = new_ledger(3)
    note_gain(ledger, 0, (0, 100), (0, 50), spent=10, now=10)
    note_gain(ledger, 1, (0, 50), (0, 49.5), spent=10, now=20)
    assert boosts(ledger, 20, 6, lasts=15).tolist() == pytest.approx([6, 1.5, 1])
    assert boosts(ledger, 30, 6, lasts=15).tolist() == [1, 6, 1]
    assert boosts(ledger, 40, 6, lasts=15).tolist() == [1, 1, 1]
