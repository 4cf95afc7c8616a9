import itertools

import numpy as np
import pytest

from skerry.problems.compiled.bitwise import pack
from skerry.problems.compiled.random import random_state
from skerry.problems.separation import Confusion


def random_instance(seed, samples, classes, tests=9):
    rng = np.random.default_rng(seed)
    outcomes = rng.integers(0, 3, (tests, samples))
    outcomes[:, 1] = outcomes[:, 0]  # one pair that nothing separates
    labels, costs = np.arange(samples) % classes, rng.integers(1, 5, tests) / 2
    return outcomes, labels, Confusion(pack(outcomes[:, :, None] == outcomes[:, None, :]), labels, costs)


def confused_by_hand(outcomes, labels, panel):
    return [
        (one, other)
        for one, other in itertools.combinations(range(len(labels)), 2)
        if labels[one] != labels[other]
        and (outcomes[:, one] != outcomes[:, other]).any()
        and (outcomes[panel, one] == outcomes[panel, other]).all()
    ]


@pytest.mark.parametrize(("samples", "classes"), [(5, 5), (64, 64), (70, 70), (30, 7), (130, 40)])
def test_objectives_agree_with_comparing_every_pair(samples, classes):
    outcomes, labels, confusion = random_instance(samples, samples, classes)
    panels = np.random.default_rng(0).random((12, 9)) < np.linspace(0, 1, 12)[:, None]
    assert (0, 1) in confusion.inseparable
    for panel, objectives in zip(panels, confusion.objectives(pack(panels)), strict=True):
        pairs = confused_by_hand(outcomes, labels, panel)
        assert confusion.confused_pairs(np.flatnonzero(panel).tolist()) == pairs
        expected = [panel.sum(), confusion.costs[panel].max(initial=0), len(set(labels[np.ravel(pairs).astype(int)]))]
        assert objectives.tolist() == expected


def test_a_suggestion_is_new_and_splits_a_confused_pair():
    outcomes = np.zeros((6, 4), dtype=int)
    outcomes[0], outcomes[4] = [0, 1, 2, 2], [0, 0, 0, 1]
    confusion = Confusion(pack(outcomes[:, :, None] == outcomes[:, None, :]), np.arange(4), np.ones(6))
    parents = pack(np.tile(np.arange(6) == 0, (500, 1)))
    suggestions = confusion.suggest(random_state(1), parents, parents, always_allowed=2)
    assert 0 not in suggestions
    assert (suggestions == 4).mean() > 0.95
