import itertools

import numpy as np
import pytest
from helpers import assert_same_run, trade_off

from skerry import Bits, Choice, Integer, Permutations, Problem, Real, Reals, Variables, evolve, load_problem, resume
from skerry.operators.ranking.pareto import non_dominated

TWO = ("a", "b")


def run(problem, **settings):
    return evolve(problem, **{"seed": 1, "checks_noise": False, "backend": "local"} | settings)


def off_sphere(objectives):
    return np.median(np.linalg.norm(objectives, axis=1)) - 1


def front_of(objectives):
    return objectives[non_dominated(objectives, np.zeros(len(objectives)))].tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"strategy": {"name": "pareto_search", "survival": "reference_directions"}},
        {"survival": "coverage", "islands": 1, "population": 60},
        {"survival": "reference_directions", "islands": 1, "population": 60},
    ],
)
def test_six_objectives_of_wild_scales_reach_the_whole_front(settings):
    inner, units = load_problem("dtlz2", objectives=6), 10.0 ** np.arange(-9, 9, 3)
    problem = Problem(inner.space, lambda genomes: inner.evaluate(genomes) * units, objectives=inner.objectives)
    front = run(problem, evaluations=10_000, front_size=60, **settings).front.objectives / units
    assert len(front) == 60
    assert off_sphere(front) < 0.04
    assert front.max(axis=0).min() > 0.7


def test_many_islands_or_a_batch_do_little_harm():
    for settings in ({"islands": 16, "evaluations": 16 * 1000}, {"batch": 32, "evaluations": 6000}):
        assert off_sphere(run("dtlz2", **settings).front.objectives) < 0.02


def test_a_topology_gets_the_four_islands_that_it_was_written_for():
    assert run("zdt1", generations=2, migration={"topology": [[0, 3]]}).settings["islands"] == 4


def test_a_front_on_the_edge_of_a_constraint():
    problem = Problem(Reals([0] * 2, 5), lambda g: g, objectives=TWO, constraints=lambda g: 1 - (g * g).sum(axis=1))
    front = run(problem, evaluations=5000).front.objectives
    assert 0 <= off_sphere(front) < 0.01
    assert np.diff(np.sort(np.arctan2(*front.T)), prepend=0, append=np.pi / 2).max() < 0.2


def test_a_front_along_a_curved_equality():
    problem = Problem(Reals([-2] * 5, 2), lambda g: g[:, :2], objectives=TWO, equalities=lambda g: (g * g).sum(1) - 1)
    front = run(problem, evaluations=12_000).front.objectives
    assert abs(off_sphere(front)) < 0.01
    assert (front.min(axis=0) < -0.95).all()


def test_failed_rounds_and_skipped_fitness_do_not_stop_the_repairs():
    def balance(genomes):
        return np.where(genomes[:, 2] > 0.2, np.nan, genomes[:, 0] + genomes[:, 1] ** 2 - 1)

    problem = Problem(Reals([0] * 3, 1), lambda g: g[:, :2], objectives=TWO, equalities=balance, skip_infeasible=True)
    result = run(problem, evaluations=2000)
    run(problem, evaluations=30, out="run")
    assert_same_run(resume("run", problem, evaluations=2000, backend="local"), result)
    assert (result.best.feasible, len(result.front) > 100) == (True, True)


def test_luck_does_not_keep_a_noisy_run_going():
    def noisy(genomes):
        return genomes + np.random.normal(0, 0.1, genomes.shape)

    result = run(Problem(Reals([0, 0], 1), noisy, objectives=TWO, noisy=True))
    assert (result.stopped_by, result.evaluations < 300_000) == ("convergence", True)


def test_named_variables_of_every_kind():
    def fitness(v):
        waste = np.log10(v["rate"] / 1e-4) ** 2 + (v["kind"] != "c") + abs(v["width"] - 300) / 100
        return v["size"] + waste, 6 - v["size"] + waste

    kinds = {"rate": Real(1e-8, 1, log=True), "width": Integer(1, 10**4, log=True), "kind": Choice(list("abcde"))}
    front = run(Problem(Variables(size=Integer(1, 5), **kinds), fitness, objectives=TWO), evaluations=4000).front
    assert front.objectives == pytest.approx(np.array([[size, 6 - size] for size in range(1, 6)]), abs=0.03)


@pytest.mark.parametrize("space", [Bits(9), Bits(12, max_ones=3), Permutations(6)], ids=repr)
def test_a_small_space_gives_its_exact_front_and_nothing_is_tried_twice(space):
    prices = np.random.default_rng(0).integers(1, 99, (space.length, 2)) * [1.0, -1.0]
    if isinstance(space, Permutations):
        genomes = np.array(list(itertools.permutations(range(space.length))))
    else:
        genomes = np.array(list(itertools.product([0, 1], repeat=space.length)))
        genomes = genomes[np.isin(genomes.sum(axis=1), (1, 2, 3))] if space.max_ones else genomes
    result = run(Problem(space, lambda g: g @ prices, objectives=TWO), evaluations=5000)
    assert result.front.objectives.tolist() == front_of(genomes @ prices)
    assert (result.stopped_by, result.evaluations <= len(genomes)) == ("exhaustion", True)


@pytest.mark.parametrize("evaluations", [1, 20])
def test_a_tiny_budget_is_kept(evaluations):
    assert run(trade_off(), evaluations=evaluations).evaluations == evaluations


def test_without_a_budget_it_stops_once_the_front_stands_still():
    result = run("zdt1")
    first, second = result.front.objectives.T
    assert (result.stopped_by, result.evaluations < 100_000) == ("convergence", True)
    assert np.median(second - (1 - np.sqrt(first))) < 1e-4


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_model_finds_a_front_within_200_evaluations(seed):
    def fitness(genomes):
        lag = np.square(genomes[:, 1:] - 0.3).sum(axis=1)
        return genomes[:, 0] + lag, 1 - genomes[:, 0] + lag

    front = run(Problem(Reals([0] * 8, 1), fitness, objectives=TWO), seed=seed, evaluations=200).front.objectives
    assert np.median(front.sum(axis=1)) < 1.05  # on the true front it is 1, and at a random point 2.7
    assert np.ptp(front[:, 0]) > 0.9
