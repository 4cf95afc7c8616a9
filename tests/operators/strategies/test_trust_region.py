"""The kernels of the quadratic model, against plain linear algebra."""

import numpy as np
import pytest
from scipy.optimize import minimize

from skerry.operators.strategies.continuous import trust_region as kernels
from skerry.problems.compiled.random import random_state


def quadratic(seed, length=4):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(length, length))
    return rng.normal(size=length), roots @ roots.T - (seed % 2) * np.eye(length)


@pytest.mark.parametrize("seed", range(6))
def test_a_step_gains_nearly_all_that_the_radius_and_the_cube_allow(seed):
    (gradient, curvature), centre, step = quadratic(seed), np.array([0.5, 0.5, 0.02, 0.97]), np.zeros(4)
    kernels._step(gradient, curvature, centre, 0.2, step)

    def rise(step):
        return gradient @ step + step @ curvature @ step / 2

    within = {"type": "ineq", "fun": lambda step: 0.04 - step @ step}
    best = minimize(rise, np.zeros(4), bounds=np.column_stack([-centre, 1 - centre]), constraints=within).fun
    assert step @ step <= 0.0401
    assert (np.abs(centre + step - 0.5) <= 0.5).all()
    assert rise(step) <= 0.9 * best


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_the_model_of_a_quadratic_comes_to_have_its_curvature(seed):
    (gradient, curvature), random, trials = quadratic(seed), random_state(seed), np.empty((3, 4))
    run = kernels.new_region(np.full(4, 0.5), 0.0, 0.2)
    for _ in range(15):
        kernels.propose(random, run.numbers, run.points, run.values, run.vectors, run.curvature, trials)
        steps = trials - 0.5
        kernels.take(
            run.numbers,
            run.points,
            run.values,
            trials,
            steps @ gradient / 50 + ((steps @ curvature) * steps).sum(1) / 2,
        )
    assert run.curvature == pytest.approx(curvature, abs=0.15 * np.abs(curvature).max())
