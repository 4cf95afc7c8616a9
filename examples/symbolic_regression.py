"""Trees for a problem of your own: finding a formula for measured values."""

import numpy as np

from skerry import Problem, Trees, evolve

inputs = np.random.default_rng(0).uniform(-2, 2, (200, 2))
targets = inputs[:, 0] ** 2 * inputs[:, 1] + np.sin(inputs[:, 1])
space = Trees(["x", "y"], functions=["+", "-", "*", "sin"], max_nodes=31)


def error_and_size(trees):
    return space.mean_squared_error(trees, inputs, targets), space.sizes(trees)


problem = Problem(space, error_and_size, objectives=("error", "size"))

if __name__ == "__main__":
    print(evolve(problem, seed=1, generations=60, weights=[1, 1e-4]).best)
