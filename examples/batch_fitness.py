"""A NumPy function of a whole population. Also: skerry run examples/batch_fitness.py:problem"""

from skerry import Bits, Problem, evolve


def zeros(genomes):
    return (~genomes).sum(axis=1)


problem = Problem(Bits(64), zeros)

if __name__ == "__main__":
    print(evolve(problem, seed=1).best)
