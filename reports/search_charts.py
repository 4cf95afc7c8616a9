"""How a run's search went. Logs are read part by part and thinned, however long they are."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..islands import Result
from .charts import COLOURS, Chart, chart, literal
from .scales import Lines, converging, label_log_axis

POINTS, NAMED_ISLANDS, MOST_ISLANDS, PERIODS = 600, 8, 64, 40
FIRST_GENERATIONS = 50
EVEN = 0.75  # if every island spent this share of the busiest one's evaluations, a chart of them says nothing
BELOW: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16)}  # a legend's place


def search_charts(result: Result) -> list[Chart]:
    """Those that have something to show."""
    log = _thinned_log(result)
    if len(log["generation"]) < 2:
        return []
    charts = (
        _convergence(result, log),
        _size(result, log) if "mean_size" in log or "train_error" in log else _diversity(result, log),
        _spending(result, log),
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
    names, best, violations = result.front.names, result.best, log["constraint_violation"]
    label, caption = "constraint violation", "The best that each island has held so far."
    sign, losses = 1, violations
    if (violations == 0).any():
        name, label = (names[0], literal(names[0], 24)) if len(names) == 1 else ("weighted_sum", "weighted sum")
        sign = -1 if len(names) == 1 and name in result.summary.get("maximized", ()) else 1
        losses = np.where(violations > 0, np.nan, sign * log[f"best_{name}"])
        if (violations > 0).any():
            caption = "The best feasible that each island has held so far."
        if "measurements" in best:
            losses = np.maximum(losses, sign * (best["objectives"][name] if len(names) == 1 else best[name]))
            caption += " A value that beats the mean measured at the end was luck, and is drawn at that mean."
    losses = np.fmin.accumulate(np.where(np.isfinite(losses), losses, np.nan), axis=0)
    return _by_island(result, log, converging(sign * losses, label), "convergence", "Convergence", caption)


def _size(result: Result, log: dict[str, Array]) -> Chart | None:
    column, whose = ("mean_size", "mean") if "mean_size" in log else ("best_size", "best formula's")
    return _by_island(result, log, Lines(log[column], "nodes"), "size", "Program size", f"Each island's {whose} size.")


def _diversity(result: Result, log: dict[str, Array]) -> Chart | None:
    if len(_strategies(result)) > 1:  # a solver's probes and a population do not compare
        return None
    caption = "How far an island's individuals lie from its best, as a share of the genome."
    return _by_island(result, log, Lines(log["diversity"], "distance from the best"), "diversity", "Diversity", caption)


def _by_island(
    result: Result, log: dict[str, Array], lines: Lines, name: str, title: str, caption: str
) -> Chart | None:
    """None if no island's value ever changes."""

    def draw(axes: Any) -> None:
        # Where rounds differ in size, evaluations are the fair clock.
        unit = "generation" if _is_generational(result) else "evaluations"
        clock = log[unit][:, 0] if unit == "generation" else np.nansum(log[unit], axis=1)
        values = lines.values
        if values.shape[1] <= NAMED_ISLANDS:
            for own, label in zip(values.T, _island_labels(result), strict=True):
                axes.plot(clock, own, label=label, linewidth=1.3, drawstyle="steps-post")
        else:
            axes.plot(clock, values[:, :MOST_ISLANDS], "-", color=COLOURS[5], linewidth=0.5, drawstyle="steps-post")
            middle = np.ma.median(np.ma.masked_invalid(values), axis=1)
            axes.plot(clock, middle, "-k", label="median of the islands", drawstyle="steps-post")
        axes.set_xlabel(unit)
        lines.set_axes(axes, clock)
        if values.shape[1] > 1:
            axes.legend(ncols=3 if len(_strategies(result)) > 1 else 4, **BELOW)

    return chart(name, title, caption, draw) if lines.has_change else None


def _strategies(result: Result) -> set[str]:
    """Format 1 names none, as it had only one."""
    return set(result.summary.get("strategies", ["generational"]))


def _is_generational(result: Result) -> bool:
    return _strategies(result) == {"generational"}


def _island_labels(result: Result) -> list[str]:
    if len(_strategies(result)) == 1:
        return [f"island {island}" for island in range(result.summary["islands"])]
    return [f"{island}: {literal(name, 24)}" for island, name in enumerate(result.summary["strategies"])]


def _spending(result: Result, log: dict[str, Array]) -> Chart | None:
    """None where the islands' shares were fixed beforehand, or came out even."""
    spent = np.nan_to_num(log["evaluations"])
    if _is_generational(result) or spent[-1].min() >= EVEN * spent[-1].max():
        return None
    return _allocation(result, spent) if spent.shape[1] <= NAMED_ISLANDS else _work(spent, log["generation"][:, 0])


def _allocation(result: Result, spent: Array) -> Chart:
    def draw(axes: Any) -> None:
        total = spent.sum(axis=1)
        axes.stackplot(total, 100 * spent.T / total, labels=_island_labels(result), colors=COLOURS)
        axes.set(xlabel="evaluations", ylabel="share of those spent so far (%)", xscale="log", ylim=(0, 100))
        axes.margins(x=0)
        label_log_axis(axes.xaxis)
        axes.legend(ncols=3, **BELOW)

    return chart("allocation", "Who spent what", "Each island's share of the evaluations, as the run went on.", draw)


def _work(spent: Array, generations: Array) -> Chart:
    def draw(axes: Any) -> None:
        ends = np.unique(np.searchsorted(generations, np.linspace(0, generations[-1], PERIODS + 1)[1:]))
        work = np.diff(spent[ends], axis=0, prepend=0)
        busy = 100 * work / np.maximum(work.max(axis=1, keepdims=True), 1)
        edges = np.append(0, generations[ends]), np.arange(spent.shape[1] + 1) - 0.5
        axes.figure.colorbar(axes.pcolormesh(*edges, busy.T, vmin=0, vmax=100), ax=axes, label="% of the busiest")
        axes.set(xlabel="generation", ylabel="island", yticks=range(0, spent.shape[1], 1 + spent.shape[1] // 17))

    caption = "Each island's evaluations as the run went on. In a dark stretch it did little."
    return chart("work", "The islands' work", caption, draw)


def _errors(result: Result, log: dict[str, Array]) -> Chart | None:
    if "train_error" not in log:
        return None
    measure = "variance left (%)" if result.summary["kind"] == "regressor" else "wrong rows (%)"
    generations = log["generation"][:, 0]
    leading = np.arange(len(generations)), np.nan_to_num(log["best_weighted_sum"], nan=np.inf).argmin(axis=1)
    errors = Lines(100 * np.column_stack([log["train_error"][leading], log["test_error"][leading]]), measure)

    def draw(axes: Any) -> None:
        for own, label in zip(errors.values.T, ("training rows", "held-out rows"), strict=True):
            if not np.isnan(own).all():
                axes.plot(generations, own, label=label)
        axes.set_xlabel("generation")
        errors.set_axes(axes, generations)
        axes.legend()

    caption = "The errors of each generation's best formula. A growing gap between them is overfitting."
    return chart("errors", "Training and test error", caption, draw) if errors.has_change else None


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
        axes.legend(ncols=2, **BELOW)

    caption = "Each operator's share of successes among the children that it changed."
    has_succeeded = any(own[:, 1].any() for own in totals.values())
    return chart("operators", "Operator success", caption, draw) if has_succeeded else None
