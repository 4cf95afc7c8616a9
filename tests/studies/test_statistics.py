import numpy as np
import pytest
from scipy import stats

from skerry.studies.statistics import compare, holm, looks, median_interval, seeds_needed, survivors


def synthetic(rng, configurations, seeds, shifts=0.0):
    """Skewed results in which some seeds are harder for everyone, rounded so that there are ties."""
    noise = rng.lognormal(size=(configurations, seeds)) + 3 * rng.normal(size=seeds)
    return (noise + np.reshape(shifts, (-1, 1))).round(1)


@pytest.mark.parametrize(("configurations", "trials"), [(2, 1000), (3, 400), (8, 150)])
def test_without_a_true_difference_hardly_anything_is_declared(configurations, trials):
    rng = np.random.default_rng(configurations)
    declared = [compare(synthetic(rng, configurations, 20)).is_worse.any() for _ in range(trials)]
    assert np.mean(declared) <= 0.06


def test_one_terrible_configuration_does_not_make_the_equal_ones_differ():
    rng = np.random.default_rng(0)
    worse = np.array([compare(synthetic(rng, 6, 20, [0] * 5 + [50])).is_worse for _ in range(150)])
    assert worse[:, 5].all()
    assert worse[:, :5].any(axis=1).mean() <= 0.06


def test_a_planted_difference_is_found():
    rng = np.random.default_rng(1)
    comparisons = [compare(synthetic(rng, 5, 30, [0, 0, -2.5, 0, 0])) for _ in range(40)]
    assert np.mean([one.has_winner and one.leader == 2 for one in comparisons]) >= 0.9


@pytest.mark.parametrize("configurations", [2, 5, 37])
def test_the_seeds_needed_are_those_with_which_a_clean_sweep_counts(configurations):
    def sweep(seeds):
        return compare(np.outer(np.arange(configurations), 1.0 + np.arange(seeds) % 3))

    assert sweep(seeds_needed(configurations)).has_winner
    assert not sweep(seeds_needed(configurations) - 1).is_worse.any()


def test_holm_steps_down_and_identical_or_failed_runs_are_handled():
    assert holm(np.array([0.04, 0.01, 0.03]), 3).tolist() == pytest.approx([0.06, 0.03, 0.06])
    assert compare(np.ones((3, 9))).overall_p == 1
    assert compare(np.array([[np.inf] * 9, range(9)])).has_winner


@pytest.mark.parametrize("seeds", [6, 9, 17, 30])
def test_the_interval_covers_the_true_median_and_is_no_wider_than_that_needs(seeds):
    low, high = median_interval(np.arange(seeds)[::-1])
    below = stats.binom(seeds, 0.5)  # how many values lie below the true median
    assert below.cdf(high) - below.cdf(low) >= 0.95 > below.cdf(high - 1) - below.cdf(low + 1)


def test_five_seeds_have_no_interval():
    assert median_interval(np.arange(5.0)) == []


def raced(table):
    table, alive, ends = table.copy(), np.arange(len(table)), looks(len(table), 1, table.shape[1])
    for end in ends:
        stays = survivors(table[alive, :end], ends, len(table))
        table[alive[~stays] if stays.sum() > 1 else alive, end:] = np.nan
        if len(alive := alive[stays]) == 1:
            break
    return compare(table, ends)


@pytest.mark.parametrize(("configurations", "trials"), [(2, 200), (5, 100)])
def test_without_a_true_difference_a_race_hardly_declares_anything(configurations, trials):
    rng = np.random.default_rng(configurations)
    assert np.mean([raced(synthetic(rng, configurations, 25)).is_worse.any() for _ in range(trials)]) <= 0.06


def test_more_blocks_only_add_looks_and_each_covers_the_instances_evenly():
    assert looks(20, 1, 11) == [3, 4, 5, 6, 7, 8, 9, 10] == looks(20, 1, 99)[:8]
    assert looks(4, 6, 40) == [6, 12, 18, 24, 30, 36]


@pytest.mark.parametrize("seed", range(5))
def test_the_signed_rank_test_equals_scipys_exhaustive_one_also_with_ties(seed):
    differences = np.random.default_rng(seed).choice([-2, -1, 1, 2, 3, 3], 9)
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod()).pvalue
    assert compare(np.array([np.zeros(9), differences])).overall_p == pytest.approx(expected)
