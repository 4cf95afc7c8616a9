"""Two objectives, one of them maximised, with a constraint and a starting solution: the shape of a can."""

import numpy as np

from skerry import Problem, Reals, evolve


def can(genomes):
    radius, height = genomes.T
    return 2 * np.pi * radius * (radius + height), np.pi * radius**2 * height


def too_squat(genomes):
    return 3 * genomes[:, 0] - genomes[:, 1]  # positive where violated


problem = Problem(
    Reals([1, 1], [6, 15]), can, objectives=("metal", "volume"), maximize=("volume",), constraints=too_squat
)

if __name__ == "__main__":
    result = evolve(problem, seed=1, generations=100, initial=[[3.3, 11.5]])
    print(result.front)
    print(
        min((one for one in result.front if one.objectives["volume"] >= 330), key=lambda one: one.objectives["metal"])
    )
