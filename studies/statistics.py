"""Comparing configurations on paired blocks. Tables are (configurations, blocks), and lower is better.

In a race, a row ends in NaN from the block on which its configuration was dropped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array

ALPHA = 0.05
EXACT_UP_TO_SEEDS = 100
LAST_LOOK = 0.8  # its share of ALPHA in a race
LOST, LOST_OF_THREE = 0.1, 0.025  # the one-sided levels at which a race drops
MANY = 12  # candidates, beyond which the first look comes sooner


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each array has a value for each row of the table."""

    order: Array  # of the rows: those that ran longest first, and then by mean rank
    mean_ranks: Array  # among the rows that ran as long
    overall_p: float  # that all rows are alike
    p_values: Array  # against the first, corrected
    effects: Array  # rank-biserial correlation: 1 if the first wins on every block, 0 if neither does better
    is_worse: Array  # significantly
    has_winner: bool  # whether the first beats every other row that ran as long

    @property
    def leader(self) -> int:
        return int(self.order[0])


def compare(table: Array, looks: Sequence[int] = ()) -> Comparison:
    """Friedman's test, then Wilcoxon's of the leader against each other row, on the blocks that both have.

    The leader is picked after the fact, so Holm's correction counts every pair and not only the leader's.
    A race has `looks`, among which the level is shared out beforehand.
    """
    from scipy import stats

    lengths, table, mean_ranks = (~np.isnan(table)).sum(axis=1), finite(table), np.zeros(len(table))
    for length in np.unique(lengths):
        ranks = stats.rankdata(table[lengths >= length, :length], axis=0).mean(axis=1)
        mean_ranks[lengths >= length] = ranks
    order = np.lexsort((mean_ranks, -lengths))
    p_values, effects = np.array(
        [signed_rank((row - table[order[0]])[:n]) for row, n in zip(table, lengths, strict=True)]
    ).T
    p_values = holm(p_values / [_share_of_level(n, looks) for n in lengths], math.comb(len(table), 2))
    overall = overall_p(table[:, : lengths.min()])
    is_worse = (bool(looks) or overall < ALPHA) & (p_values < ALPHA) & (effects > 0)
    rivals = is_worse[order[1 : (lengths == lengths.max()).sum()]]
    return Comparison(order, mean_ranks, overall, p_values, effects, is_worse, bool(len(rivals) and rivals.all()))


def looks(candidates: int, instances: int, blocks: int) -> list[int]:
    """After how many blocks a race decides. More blocks only add looks. Ranks among many say more, and so sooner."""
    found, look = [], max(3 if candidates > MANY else 5, min(instances, 10))
    while look < blocks:
        found.append(look)
        look += max(look // 5, 1)
        look += -look % instances if look > instances else 0
    return found


def survivors(table: Array, looks: Sequence[int], candidates: int) -> Array:
    """Which rows stay in a race of so many candidates, by Conover's test of rank sums as in F-race (Birattari, 2002).

    The last two stay until one is significantly worse, so that a race can end with a claim.
    """
    from scipy import stats

    (count, blocks), table = table.shape, finite(table)
    ranks = stats.rankdata(table, axis=0)
    sums, free = ranks.sum(axis=1), (count - 1) * (blocks - 1)
    if count == 2:
        p_value = signed_rank(table[0] - table[1])[0] * math.comb(candidates, 2) / _share_of_level(blocks, looks)
        return np.asarray((sums == sums.min()) | (p_value >= ALPHA))
    error = math.sqrt(2 * blocks * ((ranks - sums[:, None] / blocks) ** 2).sum() / free)
    stays = sums - sums.min() <= stats.t.isf(LOST if count > 3 else LOST_OF_THREE, free) * error
    return np.asarray(stays | (sums <= np.sort(sums)[1]))


def _share_of_level(blocks: int, looks: Sequence[int]) -> float:
    if blocks not in looks:
        return LAST_LOOK if looks else 1.0
    place = looks.index(blocks) + 1
    return (1 - LAST_LOOK) / (place * (place + 1))


def overall_p(table: Array) -> float:
    """That all rows are alike: by Friedman's test (1937) or, for two rows, by Wilcoxon's (1945)."""
    from scipy import stats

    if (table == table[0]).all():
        return 1.0
    return signed_rank(table[1] - table[0])[0] if len(table) == 2 else float(stats.friedmanchisquare(*table).pvalue)


def unpaired_p(groups: list[Array]) -> float:
    """That independent groups are alike, by the test of Kruskal and Wallis (1952)."""
    from scipy import stats

    return float(stats.kruskal(*groups).pvalue) if np.ptp(np.concatenate(groups)) else 1.0


def holm(p_values: Array, family: int) -> Array:
    """Corrected as by Holm (1979) for a family of that many tests. Those not given are taken to have failed."""
    order, corrected = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    factors = np.maximum(family - np.arange(len(order)), 1)
    corrected[order] = np.minimum(np.maximum.accumulate(factors * p_values[order]), 1)
    return corrected


def seeds_needed(configurations: int, is_race: bool = False) -> int:
    """With fewer, not even a win on every seed is significant."""
    level = ALPHA * (LAST_LOOK if is_race else 1)
    return math.floor(math.log2(2 * math.comb(configurations, 2) / level)) + 1 if configurations > 1 else 1


def median_interval(values: Array) -> list[float]:
    """Two of the values, which hold the median at least 95% of the time. Five are too few to have one."""
    from scipy import stats

    outside = int(np.searchsorted(stats.binom.cdf(np.arange(len(values)), len(values), 0.5), ALPHA / 2, side="right"))
    return np.sort(values)[[outside - 1, -outside]].tolist() if outside else []


def finite(values: Array) -> Array:
    """A run without a result counts as far worse than the worst."""
    known = values[np.isfinite(values)]
    worst = known.max() + 2 * np.ptp(known) + abs(known.max()) + 1 if len(known) else 0.0
    return np.where(np.isfinite(values), values, worst)


def signed_rank(differences: Array) -> tuple[float, float]:
    """The two-sided p-value, and the rank-biserial correlation."""
    from scipy import stats

    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, 0.0
    ranks = stats.rankdata(np.abs(differences))
    is_exact = len(differences) <= EXACT_UP_TO_SEEDS
    p_value = _exact_p(ranks, differences > 0) if is_exact else stats.wilcoxon(differences).pvalue
    return float(p_value), float(ranks @ np.sign(differences) / ranks.sum())


def _exact_p(ranks: Array, is_positive: Array) -> float:
    """With ties, scipy either tries every pattern of signs, which is slow, or approximates, which loses power."""
    doubled = (2 * ranks).astype(int)
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    return min(1.0, 2 * float(chances[: min(doubled[is_positive].sum(), doubled[~is_positive].sum()) + 1].sum()))
