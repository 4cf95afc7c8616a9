"""The surrogate, and the default search for named and whole variables."""

import itertools
import math

import numpy as np
import pytest
from helpers import assert_same_run

from skerry import Choice, Integer, Integers, Problem, Real, Reals, Variables, evolve, resume
from skerry.operators.strategies.mixed import gaussian_process, record
from skerry.operators.strategies.mixed.gaussian_process import BLOCK, CAPACITY, MOST_OUTPUTS
from skerry.operators.strategies.mixed.training import spread_over_ranks

SPACE = Variables(
    rate=Real(1e-6, 1, log=True), x=Real(-5, 5), width=Integer(1, 500, log=True), kind=Choice(list("abcde"))
)
SMALL = Variables(a=Integer(-3, 6), b=Integer(1, 9, log=True), c=Choice([None, "x", 2.5, True]), d=Real(2, 2))


def bowl(v):
    return (np.log10(v["rate"]) + 4) ** 2 + (v["x"] - 1.5) ** 2 + np.log(v["width"] / 40) ** 2 + (v["kind"] != "d")


def jagged(v):
    return np.sin(7.0 * v["a"] + v["b"] ** 2)


def run(problem, **settings):
    return evolve(problem, **{"seed": 1, "checks_noise": False, "backend": "local"} | settings)


def genomes_of(result):
    return list(map(tuple, result.table("evaluations")["genome"].to_pylist()))


def covariance(first, second, caps):
    return (1 + np.minimum((first[:, None] - second) ** 2, caps).sum(axis=2)) ** -2.0


@pytest.mark.parametrize("count", [5, 33, 70])
def test_the_process_agrees_with_dense_algebra(count):
    rng, caps, noise = np.random.default_rng(count), np.array([1e9, 1e9, 0.4]), 0.05
    points, places = (rng.normal(size=(rows, 3)) for rows in (count, BLOCK))
    points[:, 2], places[:, 2] = (100 * rng.integers(3, size=rows) for rows in (count, BLOCK))
    values = np.column_stack([np.sin(points[:, 0]), points[:, 1]])
    process, slopes = gaussian_process.new_process(3), np.zeros(4)
    process.coordinates[:, :count], process.caps[:], process.targets[:count, :2] = points.T, caps, values
    gaussian_process.condition(process, count, 2, noise, slopes)

    def likelihood(logs):
        scales = np.exp(logs[:3])
        matrix = covariance(points * scales, points * scales, caps * scales**2) + noise * np.exp(logs[3]) * np.eye(
            count
        )
        variances = (values * np.linalg.solve(matrix, values)).mean(axis=0)
        return -0.5 * (count * np.log(variances).mean() + np.linalg.slogdet(matrix)[1])

    expected = [(likelihood(step) - likelihood(-step)) / 2e-5 for step in 1e-5 * np.eye(4)]
    assert slopes == pytest.approx(expected, rel=2e-3, abs=2e-3)

    moments, cross = np.zeros((MOST_OUTPUTS + 1, BLOCK), np.float32), np.zeros((CAPACITY, BLOCK), np.float32)
    gaussian_process.predict(process, count, 2, np.ascontiguousarray(places.T, np.float32), cross, moments)
    towards = covariance(points, places, caps)
    solved = np.linalg.solve(covariance(points, points, caps) + noise * np.eye(count), towards)
    assert moments[:2] == pytest.approx(values.T @ solved, abs=1e-3)
    assert moments[2] == pytest.approx(1 - (towards * solved).sum(axis=0), abs=1e-3)


@pytest.mark.parametrize("count", [97, 130, 2000])
def test_a_model_of_many_evaluations_sees_the_best_and_the_latest(count):
    order = np.random.default_rng(count).permutation(count)
    rows = spread_over_ranks(order, 96).tolist()
    assert len(set(rows)) == 96
    assert rows == [row for row in order if row in rows]
    assert set(rows) >= {*order[:8], *range(count - 24, count)}


def test_the_record_numbers_genomes_as_a_dict_would():
    seen, known, rng = record.Record(), {}, np.random.default_rng(0)
    for _ in range(30):
        genomes = rng.integers(-20, 20, (100, 2)).astype(float)
        before, (numbers, new) = len(known), seen.enter_all(genomes)
        assert numbers.tolist() == [known.setdefault(tuple(genome), len(known)) for genome in genomes]
        assert numbers[new].tolist() == list(range(before, len(known)))


def test_sixty_evaluations_do_better_than_two_thousand_random_ones():
    found = [run(Problem(SPACE, bowl), seed=seed, evaluations=60).best.objectives["loss"] for seed in range(5)]
    assert np.median(found) < 0.05  # random search gets there once in 7,000 draws


def test_it_goes_on_to_full_precision_and_stops_by_itself():
    result = run(Problem(SPACE, bowl))
    assert result.stopped_by == "convergence"
    assert result.best.variables == {"rate": pytest.approx(1e-4), "x": pytest.approx(1.5), "width": 40, "kind": "d"}


def test_the_pressure_vessel_is_solved():
    def vessel(v):
        shell, head, radius, length = v["shell"] / 16, v["head"] / 16, v["radius"], v["length"]
        cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        cost += shell**2 * (3.1661 * length + 19.84 * radius)
        volume = math.pi * radius**2 * (length + 4 / 3 * radius)
        return {"loss": cost, "limits": [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]}

    space = Variables(shell=Integer(1, 99), head=Integer(1, 99), radius=Real(10, 200), length=Real(10, 200))
    best = run(Problem.per_genome(space, vessel, constraints="limits"), evaluations=10_000, target=6059.715).best
    assert best.feasible
    assert best.objectives["loss"] == pytest.approx(6059.714, abs=0.001)


def test_a_hundred_whole_variables_are_solved():
    wanted = np.random.default_rng(0).integers(0, 20, 120)
    problem = Problem(Integers([0] * 120, 20), lambda genomes: np.abs(genomes - wanted).sum(axis=1))
    assert run(problem, evaluations=40_000, target=0).best.genome.tolist() == wanted.tolist()


@pytest.mark.parametrize("settings", [{}, {"batch": 7}, {"islands": 3}, {"strategy": "surrogate"}], ids=str)
def test_a_small_space_is_evaluated_once_over_and_ends_the_run(settings):
    calls = []
    problem = Problem.per_genome(SMALL, lambda v: calls.append(repr(v)) or jagged(v))
    result = run(problem, evaluations=5000, initial={"a": 0, "b": 1, "c": None, "d": 2}, **settings)
    assert result.stopped_by == "exhaustion"
    assert len(calls) == len(set(calls)) == 360
    pairs = itertools.product(range(-3, 7), range(1, 10))
    assert result.best.objectives["loss"] == min(jagged({"a": a, "b": b}) for a, b in pairs)


@pytest.mark.parametrize("batch", [1, 5])
def test_resuming_repeats_nothing_and_changes_nothing(batch):
    problem = Problem(Integers([0] * 4, 9), lambda g: np.sin(g * [1, 2.3, 5, 7]).sum(axis=1))
    run(problem, evaluations=100, batch=batch, out="run")
    resume("run", problem, evaluations=700)
    extended = resume("run", problem, evaluations=2500)
    assert_same_run(extended, run(problem, evaluations=2500, batch=batch))
    assert len(set(genomes_of(extended))) == 2500


@pytest.mark.parametrize("batch", [1, 16])
def test_two_objectives_repeat_nothing_and_exhaust_a_space(batch):
    space = Variables(a=Integer(1, 100, log=True), b=Integer(0, 69), c=Choice(["x", "y", "z"]))
    problem = Problem(space, lambda v: (v["a"] + v["b"], 100 / v["a"] + (v["c"] != "y")), objectives=("f", "g"))
    result = run(problem, evaluations=30_000, batch=batch)
    assert (result.stopped_by, result.evaluations, len(set(genomes_of(result)))) == ("exhaustion", 21_000, 21_000)
    assert [one.variables for one in result.front] == [{"a": a, "b": 0, "c": "y"} for a in range(1, 101)]


def test_rounds_are_whole_batches_and_grow():
    generations = run(Problem(SPACE, bowl), evaluations=1000, batch=8).table("evaluations")["generation"]
    sizes = np.bincount(generations.to_numpy())[:-1]
    assert not (sizes % 8).any()
    assert sizes[:10].max() == 8
    assert sizes[-5:].min() >= 24


def test_it_learns_where_the_fitness_fails_and_meets_an_equality():
    def fragile(v):
        if v["x"] < 0 or v["kind"] in "ab":
            raise ArithmeticError
        return {"loss": bowl(v), "gap": v["x"] - v["width"] / 20}

    limits = {"evaluations": 8000, "target": 0.1}
    result = run(Problem.per_genome(SPACE, fragile, equalities="gap"), **limits, fitness={"on_error": "rank_last"})
    assert sum(error is not None for error in result.table("evaluations")["error"].to_pylist()[20:100]) < 25  # not 56
    assert result.best.feasible
    assert result.best.objectives["loss"] < 0.1


def test_a_noisy_fitness_is_searched_where_its_mean_is_low():
    def noisy(genomes):
        return ((genomes - 0.3) ** 2).sum(axis=1) + np.random.normal(0, 0.1, len(genomes))

    problem = Problem(Reals([-1] * 3, 1), noisy, noisy=True)
    late = np.array(genomes_of(run(problem, strategy="surrogate", evaluations=200))[100:150])
    assert np.median(((late - 0.3) ** 2).sum(axis=1)) < 0.1  # of random genomes it is 1.2


def test_a_full_record_starts_again_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(record, "MOST_BYTES", 10_000)
    assert run(Problem(SPACE, bowl), evaluations=2000).best.objectives["loss"] < 1e-8
