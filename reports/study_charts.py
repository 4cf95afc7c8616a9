"""The charts of a study, for one of its problems."""

import itertools
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.storage import Folder
from ..base.storage.analysis import REBUILD, Factor, Findings, Ranked
from ..base.storage.folder import DamagedFile
from .charts import COLOURS, Chart, chart, literal, set_heading
from .scales import Lines, converging, set_scale

MOST_RANKED, MOST_CURVES, MOST_LEVELS, CURVE_POINTS = 50, 6, 24, 200
CURVES = {
    "score": "best score so far",
    "train_error": "training error",
    "test_error": "test error",
    "mean_size": "mean nodes",
}
AVERAGES: dict[str, Any] = {"Mean": np.mean, "Median": np.median}
WIDTH = 12.0
LEADING, WORSE, DROPPED = "first, or not told from it", "significantly worse", "dropped"
MARKS = {LEADING: ("o", COLOURS[0]), WORSE: ("s", COLOURS[1]), DROPPED: ("x", COLOURS[7])}

Run = dict[str, Array]  # one run's rows of `curves.parquet`, by column


def study_charts(folder: Folder, found: Findings, seeds: range, suffix: str) -> list[Chart]:
    """The ranking, the distributions, the factors' effects and the curves. `suffix` ends the name of each.

    Raises:
        DamagedFile: If runs that the analysis covers are no longer stored.
    """
    ranking = [one for one in found.ranking if one.median is not None]
    if not ranking:
        return []
    measure = f"{found.measure.replace('_', ' ')} ({'higher' if found.higher_is_better else 'lower'} is better)"
    shown, factors = ranking[:MOST_RANKED], [_factors(found.factors, measure, suffix)] if found.factors else []
    if found.instances:
        return [_instances(found, suffix), *factors]
    traced = [ranking[place] for place in np.unique(np.linspace(0, len(ranking) - 1, MOST_CURVES).round().astype(int))]
    charts = [_ranking(shown, measure, suffix)] if len(shown) > 1 else []
    try:
        if found.is_final:
            charts.append(_distributions(shown, _samples(folder, shown, found.measure, seeds), measure, suffix))
        return charts + factors + _curves(traced, _runs(folder, traced, seeds), suffix)
    except DamagedFile as error:
        raise DamagedFile(f"{error} {REBUILD}") from None


def _samples(folder: Folder, ranking: list[Ranked], measure: str, seeds: range) -> list[Array]:
    """For each configuration, the measure of the runs that have one."""
    table = folder.read_table("measures.parquet")
    if measure not in table.column_names:
        raise DamagedFile(f"measures.parquet in {folder} lacks {measure}.")
    numbers, values = table["configuration"].to_numpy(), table[measure].to_numpy()
    is_known = np.isfinite(values) & np.isin(table["seed"], seeds)
    return [values[(numbers == one.configuration) & is_known] for one in ranking]


def _runs(folder: Folder, ranking: list[Ranked], seeds: range) -> list[list[Run]]:
    """For each configuration, the curves of its runs."""
    runs: dict[int, list[Run]] = {one.configuration: [] for one in ranking}
    for part in folder.read_parts("curves.parquet"):
        part = part.filter(np.isin(part["configuration"], list(runs)) & np.isin(part["seed"], seeds))
        columns = {name: part[name].to_numpy() for name in part.column_names}
        starts = np.flatnonzero(np.diff(columns["configuration"], prepend=-1) | np.diff(columns["seed"], prepend=-1))
        for start, end in itertools.pairwise([*starts, len(part)]):
            runs[columns["configuration"][start]].append({name: one[start:end] for name, one in columns.items()})
    if any(len(runs[one.configuration]) < (one.runs or len(seeds)) - one.without_result for one in ranking):
        raise DamagedFile(f"curves.parquet in {folder} has lost runs.")
    return list(runs.values())


def _name(entry: Ranked, width: int = 70) -> str:
    failed = f" ({entry.failed} failed)" if entry.failed else ""
    return literal(f"#{entry.configuration} {entry.label}", width) + failed


def _rows(axes: Any, ranking: list[Ranked], measure: str, values: Any) -> None:
    axes.set_yticks(range(len(ranking)), map(_name, ranking), fontsize=8.5)
    axes.set(xlabel=literal(measure), ylim=(len(ranking) - 0.4, -0.6))
    set_scale(axes, "x", values)
    axes.grid(axis="x", alpha=0.3)


def _ranking(ranking: list[Ranked], measure: str, suffix: str) -> Chart:
    def draw(axes: Any) -> None:
        standings = [WORSE if one.is_worse else DROPPED if one.is_dropped else LEADING for one in ranking]
        for label, (marker, colour) in MARKS.items():
            if rows := [row for row, standing in enumerate(standings) if standing == label]:
                ends = np.array([ranking[row].interval or [None, None] for row in rows], dtype=float)
                axes.hlines(rows, *ends.T, color=colour)
                axes.scatter([ranking[row].median for row in rows], rows, marker=marker, color=colour, label=label)
        _rows(axes, ranking, measure, [one.median for one in ranking])
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)

    caption = "Medians with any 95% intervals, in order of mean rank. One without a median is not drawn."
    return chart(f"ranking{suffix}", "Ranking", caption, draw, size=(WIDTH, 1.3 + 0.2 * len(ranking)))


def _instances(found: Findings, suffix: str) -> Chart:
    ranking, instances = found.ranking[:MOST_RANKED], found.instances[:MOST_RANKED]

    def draw(axes: Any) -> None:
        ranks = np.array([one.ranks[: len(ranking)] for one in instances], dtype=float).T
        drawn = axes.imshow(ranks, aspect="auto", cmap="viridis_r", vmin=0, vmax=1)
        axes.figure.colorbar(drawn, ax=axes, label="mean rank (0 is best)")
        axes.set_yticks(range(len(ranking)), map(_name, ranking), fontsize=8.5)
        axes.set_xticks(
            range(len(instances)), [literal(one.label, 40) for one in instances], rotation=30, ha="right", fontsize=8.5
        )

    caption = "Each configuration's runs, ranked among all the runs on that instance."
    return chart(f"instances{suffix}", "Instances", caption, draw, size=(WIDTH, 2.6 + 0.2 * len(ranking)))


def _distributions(ranking: list[Ranked], samples: list[Array], measure: str, suffix: str) -> Chart:
    def draw(axes: Any) -> None:
        solid = {f"{part}props": {"linestyle": "-", "color": "black"} for part in ("box", "whisker", "cap", "median")}
        axes.boxplot(
            samples, positions=range(len(samples)), orientation="horizontal", showfliers=False, widths=0.7, **solid
        )
        for row, sample in enumerate(samples):
            spread = row + np.linspace(-0.25, 0.25, len(sample))
            axes.scatter(sample, spread, s=7, color=COLOURS[0], alpha=0.6, linewidths=0, rasterized=len(sample) > 100)
        _rows(axes, ranking, measure, np.concatenate(samples))

    caption = "A dot for each seed; the box holds the middle half of them."
    return chart(f"distributions{suffix}", "Distributions", caption, draw, size=(WIDTH, 1.3 + 0.2 * len(ranking)))


def _factors(factors: list[Factor], measure: str, suffix: str) -> Chart:
    heights = [min(len(factor.levels), MOST_LEVELS) + 1 for factor in factors]

    def draw(figure: Any) -> None:
        set_heading(figure, "Each factor's effect")
        panels = figure.subplots(len(factors), sharex=True, squeeze=False, height_ratios=heights).flat
        for axes, factor in zip(panels, factors, strict=True):
            levels = factor.levels[:MOST_LEVELS]
            rows, colour = range(len(levels)), COLOURS[0] if factor.matters else COLOURS[7]
            axes.hlines(rows, *np.array([one.quartiles for one in levels], dtype=float).T, color=colour)
            axes.scatter(np.array([one.median for one in levels], dtype=float), rows, color=colour)
            axes.set_yticks(rows, [literal(one.value, 50) for one in levels], fontsize=8.5)
            verdict = "matters" if factor.matters else "no significant effect"
            axes.set_title(f"{literal(factor.key)}: {verdict} (p = {factor.p:.2g})", fontsize=9.5, weight="normal")
            axes.set_ylim(len(levels) - 0.4, -0.6)
            axes.grid(axis="x", alpha=0.3)
        axes.set_xlabel(literal(measure))
        set_scale(axes, "x", [level.median for factor in factors for level in factor.levels])

    caption = "The median and the middle half of the runs at each value of each key."
    return Chart(f"factors{suffix}", caption, draw, (WIDTH, 0.9 + 0.18 * sum(heights) + 0.35 * len(factors)))


def _curves(ranking: list[Ranked], runs: list[list[Run]], suffix: str) -> list[Chart]:
    every = [run for own in runs for run in own]
    # Where a generation is not the same amount of work in every run, a chart by generation would favour the largest.
    points = np.unique(np.hstack([[run["generation"], run["evaluations"]] for run in every]).T, axis=0)
    unit = "generation" if len(np.unique(points[:, 0])) == len(points) else "evaluations"
    spans = [(max(run[unit][0] for run in own), max(run[unit][-1] for run in own)) for own in runs]
    first, last = np.min(spans), np.max(spans)
    even, early = np.linspace(first, last, CURVE_POINTS), np.geomspace(max(first, 1), max(last, 1), CURVE_POINTS)
    clock = np.unique(np.concatenate([even, early, np.ravel(spans)]).round())
    is_drawn = np.column_stack([(start <= clock) & (clock <= end) for start, end in spans])
    charts = []
    for name, label in CURVES.items():
        if all(name in run for run in every):
            values = [np.array([_sampled(run, unit, name, clock) for run in own]) for own in runs]
            averages = np.column_stack([average(own, axis=0) for average in AVERAGES.values() for own in values])
            averages[~(np.isfinite(averages) & np.tile(is_drawn, len(AVERAGES)))] = np.nan
            lines = converging(averages, label) if name == "score" else Lines(averages, label)
            if lines.has_change:
                charts.append(_curve(ranking, lines, clock, unit, name, suffix))
    return charts


def _sampled(run: Run, unit: str, name: str, clock: Array) -> Array:
    return np.asarray(run[name][np.searchsorted(run[unit], clock, side="right") - 1])


def _curve(ranking: list[Ranked], lines: Lines, clock: Array, unit: str, name: str, suffix: str) -> Chart:
    """`lines` has each configuration's mean, and then each one's median."""

    def draw(figure: Any) -> None:
        places = figure.subplots(1, len(AVERAGES), sharex=True, sharey=True)
        for axes, average, values in zip(places, AVERAGES, np.hsplit(lines.values, len(AVERAGES)), strict=True):
            drawn = [axes.plot(clock[~np.isnan(own)], own[~np.isnan(own)])[0] for own in values.T]
            axes.set(title=f"{average}: {CURVES[name]}", xlabel=unit, ylabel=lines.label)
        lines.set_axes(places[0], clock)
        figure.legend(drawn, [_name(one, 55) for one in ranking], loc="outside lower center", ncols=2, fontsize=8.5)

    caption = (
        "Across the seeds, for configurations from the first to the last. A run that has ended keeps its last value."
    )
    return Chart(f"curves-{name}{suffix}", caption, draw, (WIDTH, 4.2))
