"""An operator as one function, in a mix whose rates adapt. own_operator.toml uses it from a run file."""

import numpy as np

from skerry import evolve


def set_block(rng, genomes, width=5):
    """Makes a random block all ones or all zeros."""
    blocks = np.arange(genomes.shape[1]) // width
    chosen = blocks == rng.integers(blocks[-1] + 1, size=(len(genomes), 1))
    return np.where(chosen, rng.random((len(genomes), 1)) < 0.5, genomes)


if __name__ == "__main__":
    result = evolve(
        "trap", seed=1, generations=60, mutation={"name": "mix", "of": ["bit_flip", set_block], "adaptive": True}
    )
    print(result.best)
    print(
        result.table("operators").group_by("operator").aggregate([("tries", "sum"), ("successes", "sum")]).to_pylist()
    )
