"""Races, replayed on recorded runs of the classic study and on drawn numbers: their cost, winners and false claims."""

import harness

from pathlib import Path

import numpy as np

from skerry import study
from skerry.studies.statistics import compare, looks, survivors

CLASSIC = Path(__file__).parents[1] / "examples/studies/classic-ga.toml"
REPEATS, SEEDS = 20, 30


def raced(table):
    """The runs that a race makes of a (configurations, seeds) table, and its comparison."""
    table, alive = table.copy(), np.arange(len(table))
    ends = looks(len(table), 1, table.shape[1])
    for end in ends:
        stays = survivors(table[alive, :end], ends, len(table))
        table[alive[~stays] if stays.sum() > 1 else alive, end:] = np.nan
        if len(alive := alive[stays]) == 1:
            break
    return int((~np.isnan(table)).sum()), compare(table, ends)


def classic(scores):
    runs, good = [], 0
    for table in np.hsplit(scores, scores.shape[1] // SEEDS):
        count, found = raced(table)
        runs.append(count)
        good += not compare(table).is_worse[found.leader]
    header = ("repeats", "median runs of 1,110", "most", "winners that the full study cannot tell from its own")
    harness.show("The classic study as a race", header, [(len(runs), int(np.median(runs)), max(runs), good)])


def drawn(trials=400):
    rng, rows = np.random.default_rng(1), []
    for count in (2, 3, 8, 37):
        alike = [raced(rng.lognormal(size=(count, SEEDS)))[1] for _ in range(trials)]
        row = [np.mean([one.has_winner for one in alike]), np.mean([one.is_worse.any() for one in alike])]
        for lead in (1, 2):
            tables = rng.normal(size=(trials // 4, count, SEEDS)) - lead * (np.arange(count) == 0)[:, None]
            row.append(np.mean([raced(table)[1].leader == 0 for table in tables]))
        rows.append((count, *(f"{share:.1%}" for share in row)))
    header = ("configurations", "all alike: a winner", "any claim", "one ahead by 1 SD comes first", "by 2 SD")
    harness.show(f"Races of {SEEDS} seeds on drawn numbers", header, rows)


if __name__ == "__main__":
    classic(study(CLASSIC, seeds=REPEATS * SEEDS).table("measures")["score"].to_numpy().reshape(37, -1))
    drawn()
