"""The HPV problem as a user of another library would write it, from the same fragment table."""

import numpy as np

from skerry import load_problem

PROBLEM = load_problem("hpv", proof=False)
LENGTH, TYPES = PROBLEM.space.length, len(PROBLEM.types)
LANES = [PROBLEM.table.lanes_of(enzyme) for enzyme in PROBLEM.enzymes]
FRAGMENTS = np.array([np.mean([len(lane.bands) for lane in lanes]) for lanes in LANES])


def masks_on(gel):
    """Per enzyme and type, a bit for each other type that looks the same."""
    alike = np.array([gel.alike(lanes) & ~np.eye(TYPES, dtype=bool) for lanes in LANES])
    return (alike * (np.uint64(1) << np.arange(TYPES, dtype=np.uint64))).sum(axis=2, dtype=np.uint64)


MASKS = masks_on(PROBLEM.gel)


def score(count, fragments, unseparated):
    return 0.8 * count + 0.05 * fragments**5 + 0.15 * 205 * unseparated / TYPES


def score_one(individual):
    chosen = [index for index, bit in enumerate(individual) if bit]
    if not chosen:
        return (score(0, 0, TYPES),)
    confused = np.count_nonzero(np.bitwise_and.reduce(MASKS[chosen]))
    return (score(len(chosen), FRAGMENTS[chosen].max(), confused),)


def objectives_of_batch(genomes, masks=MASKS):
    rows, enzymes = np.nonzero(genomes)
    count = np.bincount(rows, minlength=len(genomes))
    fragments, unseparated = np.zeros(len(genomes)), np.full(len(genomes), TYPES)
    if len(rows):
        starts = (np.cumsum(count) - count)[count > 0]
        fragments[count > 0] = np.maximum.reduceat(FRAGMENTS[enzymes], starts)
        unseparated[count > 0] = np.count_nonzero(np.bitwise_and.reduceat(masks[enzymes], starts), axis=1)
    return count, fragments, unseparated


def score_batch(genomes):
    return score(*objectives_of_batch(genomes))


def check_agreement():
    genomes = np.random.default_rng(0).random((500, LENGTH)) < 0.02
    expected = PROBLEM.scale(PROBLEM.evaluate(genomes)) @ [0.8, 0.05, 0.15]
    assert np.allclose(score_batch(genomes), expected)
    assert np.allclose([score_one(genome)[0] for genome in genomes], expected)
