"""Switches, a Gray-coded real number and a whole number in one bit string."""

from skerry import Binary, Bits, Gray, Problem, Segments, evolve

space = Segments(Bits(3), Gray(-5, 5), Binary(1, 20, whole=True))


def loss(genomes):
    switches, offset, copies = genomes[:, :3], genomes[:, 3], genomes[:, 4]
    return abs(switches - [1, 0, 1]).sum(axis=1) + (offset - 1.25) ** 2 + abs(copies - 12)


problem = Problem(space, loss)

if __name__ == "__main__":
    print(evolve(problem, seed=1, generations=100).best)
