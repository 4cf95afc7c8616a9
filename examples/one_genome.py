"""A function of one genome, compiled by Numba: the order of jobs that is least late in total."""

import numba
import numpy as np

from skerry import Permutations, Problem, evolve

DURATIONS = np.array([4, 2, 7, 3, 5, 1, 6, 2])
DEADLINES = np.array([9, 4, 25, 12, 30, 3, 18, 6])


@numba.njit  # optional: a plain function works the same, more slowly
def lateness(order):
    return np.maximum(DURATIONS[order].cumsum() - DEADLINES[order], 0).sum()


problem = Problem.per_genome(Permutations(8), lateness, objectives=("lateness",))

if __name__ == "__main__":
    print(evolve(problem, seed=1, generations=100).best)
