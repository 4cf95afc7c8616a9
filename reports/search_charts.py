"""How a run's search went. Logs are read part by part and thinned, however long they are."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..islands import Result
from .charts import COLOURS, Chart, chart, label_log_axis, literal, scale_for

POINTS, NAMED_ISLANDS, MOST_ISLANDS, PERIODS = 600, 8, 64, 40
FIRST_GENERATIONS = 50
EARLY = 0.1  # of an axis: what happens within so little of it cannot be read


def search_charts(result: Result) -> list[Chart]:
    """Those that have something to show."""
    log = _thinned_log(result)
    if len(log["generation"]) < 2:
        return []
    charts = (
        _convergence(result, log),
        _size(result, log) if "mean_size" in log or "train_error" in log else _diversity(result, log),
        _allocation(result, log),
        _work(result, log),
        _errors(result, log),
        _migration(result),
        _operators(result),
    )
    return [one for one in charts if one]


def _thinned_log(result: Result) -> dict[str, Array]:
    """Each column as (generations, islands), where an island that did no round keeps its last row.

    The first generations all stay, since most happens in them.
    """
    step, islands, parts = result.generations // POINTS + 1, result.summary["islands"], []
    for part in result.folder.read_parts("generations.parquet"):
        generation = part["generation"].to_numpy()
        kept_as = np.where(generation < FIRST_GENERATIONS, generation, -(-generation // step) * step)
        cells = (
            np.minimum(kept_as, max(result.generations, generation.max(initial=0))) * islands
            + part["island"].to_numpy()
        )
        cells, from_the_end = np.unique(cells[::-1], return_index=True)
        parts.append(part.take(len(part) - 1 - from_the_end).append_column("cell", pa.array(cells)))
    table = pa.concat_tables(parts) if parts else pa.table({"cell": np.empty(0, np.int64)})
    generation, island = np.divmod(table["cell"].to_numpy(), islands)
    generations, line = np.unique(generation, return_inverse=True)
    rows = np.full((len(generations), islands), -1)
    np.maximum.at(rows, (line, island), np.arange(len(table)))
    rows = np.maximum.accumulate(rows, axis=0)
    log = {name: np.where(rows < 0, np.nan, table[name].to_numpy()[rows]) for name in table.column_names}
    return log | {"generation": generations[:, None].repeat(islands, axis=1)}


def _convergence(result: Result, log: dict[str, Array]) -> Chart | None:
    names = result.front.names
    best, label = (names[0], names[0]) if len(names) == 1 else ("weighted_sum", "weighted sum")
    sign = -1 if len(names) == 1 and best in result.summary.get("maximized", ()) else 1
    values, caption = log[f"best_{best}"], "The best that each island has held so far."
    if not (log["constraint_violation"] == 0).any():
        values, label, sign = log["constraint_violation"], "constraint violation", 1
    elif (infeasible := log["constraint_violation"] > 0).any():
        values, caption = np.where(infeasible, np.nan, values), "The best feasible that each island has held so far."
    losses = np.fmin.accumulate(np.where(np.isfinite(values), sign * values, np.nan), axis=0)
    levels = np.unique(losses[np.isfinite(losses)])
    # Where most steps are too small to be seen beside the first, the distance from the last shows them all.
    is_crowded = len(levels) > 2 and np.median(levels) - levels[0] < EARLY * (levels[-1] - levels[0])
    if is_crowded and scale_for(levels) == "linear":
        label = f"{literal(label, 24)}: distance from {sign * levels[0] + 0.0:.6g}"
        caption += " The axis is the distance from the best of all."
        return _by_island(result, log, losses - levels[0], "convergence", label, caption, levels[1] - levels[0])
    return _by_island(result, log, sign * losses, "convergence", literal(label), caption)


def _size(result: Result, log: dict[str, Array]) -> Chart | None:
    column, whose = ("mean_size", "mean") if "mean_size" in log else ("best_size", "best formula's")
    return _by_island(result, log, log[column], "size", "nodes", f"Each island's {whose} size.")


def _diversity(result: Result, log: dict[str, Array]) -> Chart | None:
    if len(set(result.summary.get("strategies", ()))) > 1:  # a solver's probes and a population do not compare
        return None
    caption = "How far an island's individuals lie from its best, as a share of the genome."
    return _by_island(result, log, log["diversity"], "diversity", "distance from the best", caption)


def _by_island(
    result: Result, log: dict[str, Array], values: Array, name: str, label: str, caption: str, least: float = 0
) -> Chart | None:
    """None if no island's value ever changes. With `least`, the axis is logarithmic down to it, and then has zero."""
    strategies = result.summary.get("strategies", ())
    are_unlike = set(strategies) - {"generational"}

    def draw(axes: Any) -> None:
        # Where rounds differ in size, evaluations are the fair clock.
        clock = np.nansum(log["evaluations"], axis=1) if are_unlike else log["generation"][:, 0]
        if values.shape[1] <= NAMED_ISLANDS:
            for island, own in enumerate(values.T):
                named = f"{island}: {literal(strategies[island], 24)}" if are_unlike else f"island {island}"
                axes.plot(clock, own, label=named, linewidth=1.3, drawstyle="steps-post")
        else:
            axes.plot(clock, values[:, :MOST_ISLANDS], "-", color=COLOURS[5], linewidth=0.5, drawstyle="steps-post")
            middle = np.ma.median(np.ma.masked_invalid(values), axis=1)
            axes.plot(clock, middle, "-k", label="median of the islands", drawstyle="steps-post")
        axes.set(xlabel="evaluations" if are_unlike else "generation", ylabel=label)
        if least:
            _log_with_zero(axes, "y", least, np.nanmax(values))
        else:
            axes.set_yscale(scale_for(values))
            label_log_axis(axes.yaxis)
        _stretch_start(axes, clock, values)
        if values.shape[1] > 1:
            axes.legend(ncols=3 if are_unlike else 4, loc="upper center", bbox_to_anchor=(0.5, -0.16))

    title = "Program size" if name == "size" else name.capitalize()
    return chart(name, title, caption, draw) if _changes(values).any() else None


def _changes(values: Array) -> Array:
    """By how much each line moves in each step."""
    return np.nan_to_num(np.abs(np.diff(values, axis=0)))


def _stretch_start(axes: Any, clock: Array, values: Array) -> None:
    """Make time logarithmic if half of the lines' movement on the page would be crowded at its left edge."""
    moved = _changes(axes.yaxis.get_transform().transform(values.ravel()).reshape(values.shape)).sum(axis=1).cumsum()
    if clock[-1] >= 1 / EARLY and clock[np.searchsorted(moved, moved[-1] / 2)] < EARLY * clock[-1]:
        if clock[0] > 0:
            axes.set_xscale("log")
            label_log_axis(axes.xaxis)
        else:
            _log_with_zero(axes, "x", 1, clock[-1])


def _log_with_zero(axes: Any, which: str, least: float, most: float) -> None:
    power = 10.0 ** np.floor(np.log10(max(least, most * 1e-30)))
    getattr(axes, f"set_{which}scale")("symlog", linthresh=power, linscale=np.log10(most / power) / 8 + 0.1)
    axis, decades = getattr(axes, f"{which}axis"), round(np.log10(most / power))
    axis.set_ticks([0, *power * 10.0 ** np.arange(0, decades + 1, 1 + decades // 8)])
    axis.set_major_formatter("{x:g}")
    axes.set(**{f"{which}lim": (-power / 4, 1.3 * most)})


def _allocation(result: Result, log: dict[str, Array]) -> Chart | None:
    spent, strategies = np.nan_to_num(log["evaluations"]), result.summary.get("strategies", ())
    if not 1 < len(strategies) <= NAMED_ISLANDS or set(strategies) == {"generational"}:
        return None

    def draw(axes: Any) -> None:
        total = spent.sum(axis=1)
        labels = [f"{island}: {literal(name, 24)}" for island, name in enumerate(strategies)]
        axes.stackplot(total, 100 * spent.T / total, labels=labels, colors=COLOURS)
        axes.set(xlabel="evaluations", ylabel="share of those spent so far (%)", xscale="log", ylim=(0, 100))
        axes.margins(x=0)
        label_log_axis(axes.xaxis)
        axes.legend(ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.16))

    return chart("allocation", "Who spent what", "Each island's share of the evaluations, as the run went on.", draw)


def _work(result: Result, log: dict[str, Array]) -> Chart | None:
    spent, generations = np.nan_to_num(log["evaluations"]), log["generation"][:, 0]
    # In one process no core is idle, and for a few islands the chart of their shares says the rest.
    fewest = NAMED_ISLANDS + 1 if result.summary["backend"] == "local" else 2
    if spent.shape[1] < fewest or set(result.summary.get("strategies", ())) <= {"generational"}:
        return None

    def draw(axes: Any) -> None:
        ends = np.unique(np.searchsorted(generations, np.linspace(0, generations[-1], PERIODS + 1)[1:]))
        work = np.diff(spent[ends], axis=0, prepend=0)
        busy = 100 * work / np.maximum(work.max(axis=1, keepdims=True), 1)
        edges = np.append(0, generations[ends]), np.arange(spent.shape[1] + 1) - 0.5
        axes.figure.colorbar(axes.pcolormesh(*edges, busy.T, vmin=0, vmax=100), ax=axes, label="% of the busiest")
        axes.set(xlabel="generation", ylabel="island", yticks=range(0, spent.shape[1], 1 + spent.shape[1] // 17))

    caption = "Each island's evaluations as the run went on. With a core for each, a dark stretch is an idle core."
    return chart("work", "The islands' work", caption, draw)


def _errors(result: Result, log: dict[str, Array]) -> Chart | None:
    if "train_error" not in log:
        return None
    measure = "variance left (%)" if result.summary["kind"] == "regressor" else "wrong rows (%)"
    leading = np.arange(len(log["generation"])), np.nan_to_num(log["best_weighted_sum"], nan=np.inf).argmin(axis=1)
    errors = 100 * np.column_stack([log["train_error"][leading], log["test_error"][leading]])

    def draw(axes: Any) -> None:
        for own, label in zip(errors.T, ("training rows", "held-out rows"), strict=True):
            if not np.isnan(own).all():
                axes.plot(log["generation"][:, 0], own, label=label)
        axes.set(xlabel="generation", ylabel=measure, yscale=scale_for(errors))
        label_log_axis(axes.yaxis)
        _stretch_start(axes, log["generation"][:, 0], errors)
        axes.legend()

    caption = "The errors of each generation's best formula. A growing gap between them is overfitting."
    return chart("errors", "Training and test error", caption, draw) if _changes(errors).any() else None


def _migration(result: Result) -> Chart | None:
    islands = min(result.summary["islands"], MOST_ISLANDS)
    sent, kept = np.zeros((2, islands, islands))
    for part in result.folder.read_parts("migrations.parquet"):
        route = np.array([part["source"], part["destination"]], dtype=int)
        shown = (route < islands).all(axis=0) & (route[0] != route[1])
        np.add.at(sent, tuple(route[:, shown]), 1)
        np.add.at(kept, tuple(route[:, shown]), np.array(part["kept"], dtype=float)[shown])

    def draw(axes: Any) -> None:
        share = 100 * kept / np.where(sent > 0, sent, np.nan)
        axes.figure.colorbar(axes.imshow(share, vmin=0, vmax=100, aspect="auto"), ax=axes, label="kept (%)")
        for source, destination in np.argwhere(sent) if islands <= NAMED_ISLANDS else ():
            text = f"{kept[source, destination]:,.0f} of\n{sent[source, destination]:,.0f}"
            colour = "white" if share[source, destination] < 60 else "black"
            axes.text(destination, source, text, ha="center", va="center", color=colour, fontsize=8)
        ticks = range(0, islands, 1 + islands // 17)
        axes.set(xlabel="to island", ylabel="from island", xticks=ticks, yticks=ticks)

    caption = "How many of the migrants on each route found a place on their new island."
    return chart("migration", "Migration", caption, draw) if 0 < kept.sum() < sent.sum() else None


def _operators(result: Result) -> Chart | None:
    length = -(-max(result.generations, 1) // PERIODS)
    totals: dict[str, Array] = {}
    for part in result.folder.read_parts("operators.parquet"):
        periods = part.append_column(
            "period", pa.array(np.minimum((part["generation"].to_numpy() - 1) // length, PERIODS - 1))
        )
        sums = periods.group_by(["operator", "period"]).aggregate([("tries", "sum"), ("successes", "sum")])
        for row in sums.to_pylist():
            own = totals.setdefault(row["operator"], np.zeros((PERIODS, 2)))
            own[row["period"]] += row["tries_sum"], row["successes_sum"]

    def draw(axes: Any) -> None:
        for name, own in sorted(totals.items()):
            if (tried := np.flatnonzero(own[:, 0])).size:
                label = f"{literal(name, 24)} ({own[:, 0].sum():,.0f} tries)"
                ends = np.minimum((tried + 1) * length, result.generations)
                axes.plot(ends, 100 * own[tried, 1] / own[tried, 0], label=label, marker=".", markersize=3)
        axes.set(xlabel="generation", ylabel="children better than their parent (%)", ylim=(0, None))
        axes.legend(ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.16))

    caption = "Each operator's share of successes among the children that it changed."
    has_succeeded = any(own[:, 1].any() for own in totals.values())
    return chart("operators", "Operator success", caption, draw) if has_succeeded else None
