import itertools

import numpy as np
import pytest

from skerry.problems.compiled.bitwise import pack
from skerry.problems.compiled.random import random_state
from skerry.problems.separation import Confusion, Proof, proof


def random_instance(seed, samples, classes, tests=9, twice=False):
    rng = np.random.default_rng(seed)
    outcomes = rng.integers(0, 3, (tests, samples))
    outcomes[:, 1] = outcomes[:, 0]  # one pair that nothing separates
    labels, costs = np.arange(samples) % classes, rng.integers(1, 5, tests) / 2
    return outcomes, labels, Confusion(pack(outcomes[:, :, None] == outcomes[:, None, :]), labels, costs, twice=twice)


def confused_by_hand(outcomes, labels, panel, needed=1):
    first, second = np.triu_indices(len(labels), 1)
    differ = (outcomes[:, first] != outcomes[:, second]) & (labels[first] != labels[second])
    return np.column_stack([first, second])[differ[panel].sum(axis=0) < np.minimum(differ.sum(axis=0), needed)].tolist()


@pytest.mark.parametrize("needed", [1, 2])
@pytest.mark.parametrize(("samples", "classes"), [(5, 5), (64, 64), (70, 70), (30, 7), (130, 40)])
def test_objectives_agree_with_comparing_every_pair(samples, classes, needed):
    outcomes, labels, confusion = random_instance(samples, samples, classes, twice=needed > 1)
    panels = np.random.default_rng(0).random((12, 9)) < np.linspace(0, 1, 12)[:, None]
    assert [0, 1] in confusion.inseparable.tolist()
    for panel, objectives in zip(panels, confusion.objectives(pack(panels)), strict=True):
        pairs = confused_by_hand(outcomes, labels, panel, needed)
        assert confusion.confused_pairs(panel).tolist() == pairs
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


@pytest.mark.parametrize("seed", range(40))
def test_the_proof_agrees_with_brute_force(seed, monkeypatch):
    monkeypatch.setattr(proof, "NEW_PAIRS", 1 + seed % 5 * 30)
    needed, required = 1 + seed % 2, np.arange(9) < seed % 3
    outcomes, labels, confusion = random_instance(seed, 4 + seed // 2, 3 + seed // 3, twice=needed > 1)
    panels = np.array(list(itertools.product([False, True], repeat=9)))
    panels = [one for one in panels if one[required].all() and not confused_by_hand(outcomes, labels, one, needed)]
    fewest, prover = min(map(sum, panels)), Proof(confusion, required)
    found, lowest = prover.cheapest_by_count(9)
    assert prover.minimum_count == fewest
    assert lowest == {
        count: min(confusion.costs[one].max() for one in panels if one.sum() <= count) for count in range(fewest, 10)
    }
    for panel, (count, cost) in zip(found, lowest.items(), strict=True):
        assert any((panel == one).all() for one in panels)
        assert (panel.sum() <= count, confusion.costs[panel].max()) == (True, cost)


def test_without_work_nothing_is_claimed_but_a_panel_is_still_given(monkeypatch):
    monkeypatch.setattr(proof, "WORK", 10)
    outcomes, labels, confusion = random_instance(1, 60, 60, tests=80)
    prover = Proof(confusion, np.zeros(80, dtype=bool))
    panels, lowest = prover.cheapest_by_count(9)
    assert (prover.minimum_count, lowest) == (None, {})
    assert not confused_by_hand(outcomes, labels, panels[0])
