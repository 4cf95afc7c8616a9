"""The default archipelago for real numbers with one objective."""

import math

import numpy as np
import pytest
from helpers import assert_same_run, distance, sphere

from skerry import Problem, Reals, evolve, resume

HERE = {"seed": 1, "backend": "local"}


def off_the_sphere(x):
    return (x**2).sum(axis=1) - 1


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    "constraint", [{"constraints": lambda x: abs(off_the_sphere(x)) - 1e-4}, {"equalities": off_the_sphere}]
)
def test_a_curved_equality_however_it_is_written(constraint, seed):
    best = evolve(Problem(Reals([-2] * 4, 2), lambda x: x.sum(axis=1), **constraint), seed=seed, backend="local").best
    assert best.feasible
    assert best.objectives["loss"] == pytest.approx(-2 * math.sqrt(1 + 1e-4), abs=1e-6)


@pytest.mark.parametrize("islands", [{"islands": 1}, {}])
def test_a_fitness_that_is_undefined_where_infeasible(islands):
    def excess(x):
        return np.abs(x - 3).sum() - 1

    def model(x):
        math.sqrt(-excess(x))
        return float((x**2).sum())

    problem = Problem.per_genome(Reals([-5] * 6, 5), model, constraints=excess)
    best = evolve(problem, generations=150, fitness={"on_error": "rank_last"}, **islands, **HERE).best
    assert best.feasible
    assert best.objectives["loss"] < 6 * (3 - 1 / 6) ** 2 + 0.1


@pytest.mark.parametrize(
    "settings", [{"batch": 64}, {"islands": 64}, {"batch": 64, "islands": 64}, {"islands": 1}, {"islands": 2}]
)
def test_any_batch_and_any_number_of_islands_solve_a_sphere(settings):
    assert evolve(sphere(10), evaluations=9600, target=1e-8, **settings, **HERE).best.objectives["loss"] <= 1e-8


def test_a_sphere_of_five_variables_takes_about_as_many_evaluations_as_a_quadratic_has_coefficients():
    found = [evolve(sphere(5), target=1e-6, **HERE | {"seed": seed}).evaluations for seed in range(1, 8)]
    assert np.median(found) <= 1.5 * 21


@pytest.mark.parametrize(("length", "evaluations"), [(1, 20), (5, 40), (2000, 10_000)])
def test_from_one_variable_to_thousands(length, evaluations):
    assert evolve(sphere(length), evaluations=evaluations, **HERE).best.objectives["loss"] < 1e-6


def test_without_a_budget_it_converges_on_the_best_of_many_optima():
    def rugged(x):
        return distance(x) + 20 * (np.sin(np.pi * x) ** 2).sum(axis=1)

    result = evolve(Problem(Reals([-5] * 8, 5), rugged), **HERE)
    assert result.summary["stopped_by"] == "convergence"
    assert result.best.objectives["loss"] < 1e-10


@pytest.mark.parametrize("spoil", [lambda values, noise: values + 0.01 * noise, lambda values, _: values.round(2)])
def test_noise_and_rounding_do_not_stop_it(spoil):
    random = np.random.default_rng(0)
    problem = Problem(Reals([-5] * 5, 5), lambda x: spoil(distance(x), random.normal(size=len(x))))
    assert distance(evolve(problem, evaluations=3000, **HERE).best.genome[None])[0] < 0.03


@pytest.mark.parametrize("constraints", [None, off_the_sphere])
def test_an_extended_run_equals_one_made_at_once(constraints):
    problem = Problem(Reals([-5] * 2, 5), distance, constraints=constraints)
    evolve(problem, evaluations=20, out="run", **HERE)
    for evaluations in (300, 1500, 4000):
        extended = resume("run", problem, evaluations=evaluations, backend="local")
    assert_same_run(extended, evolve(problem, evaluations=4000, **HERE))


def test_a_population_sizes_the_default_search_and_does_not_replace_it():
    result = evolve("rosenbrock", seed=1, population=20)
    assert "generational" not in result.summary["strategies"]
    assert result.best.objectives["loss"] < 1e-6
