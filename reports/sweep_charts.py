"""The charts of a sweep, for one of its outputs."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.tables import as_matrix
from ..islands import Result
from ..islands.results.effects import sample_of, steps_of
from .charts import COLOURS, Chart, chart, literal, panels
from .variable_charts import label_values

MOST_BARS, MOST_PANELS, MOST_POINTS, COLUMNS = 30, 9, 1500, 3


def sweep_charts(result: Result, rows: list[dict[str, Any]], pair: list[str], place: int) -> list[Chart]:
    """`rows` are the output's in `effects.parquet`, the largest first."""
    output, tried = rows[0]["output"], sample_of(result.folder, result.evaluations)
    tried = tried.filter(np.isfinite(tried[output].to_numpy()))
    if rows[0]["first_order"] is None or not len(tried):
        return []
    names = dict.fromkeys(result.table("effects")["variable"].to_pylist())
    genes, values = dict(zip(names, as_matrix(tried["genome"]).T, strict=True)), tried[output].to_numpy()
    tables, suffix = result.attachment.get("variables", {}), f"-{place + 1}" if place else ""
    for (name, table), column in zip(tables.items(), tried.columns[2:], strict=False):  # NaN where it does not exist
        own = np.where(column.is_valid(), genes[name], np.nan) if "when" in table else genes[name]
        genes[name] = own if "choice" in table else column.cast(pa.float64()).to_numpy()
    largest = {row["variable"]: genes[row["variable"]] for row in rows[:MOST_PANELS]}
    charts = [_bars(rows[:MOST_BARS], suffix), _each(output, values, largest, tables, suffix)]
    if len(pair) == 2:
        charts.append(_pair(output, values, {name: genes[name] for name in pair}, tables, suffix))
    return charts


def _bars(rows: list[dict[str, Any]], suffix: str) -> Chart:
    def draw(axes: Any) -> None:
        names = [name for name in ("first_order", "total") if rows[0][name] is not None]
        for at, name in enumerate(names):
            places = np.arange(len(rows)) + 0.4 * at - 0.2 * (len(names) - 1)
            axes.barh(places, [row[name] for row in rows], 0.38, color=COLOURS[at], label=name.replace("_", " "))
            ends = np.array([[row[f"{name}_low"], row[f"{name}_high"]] for row in rows], dtype=float)
            axes.hlines(places, *ends.T, color="black", linewidth=1)
        axes.set_yticks(range(len(rows)), [literal(row["variable"], 30) for row in rows])
        axes.set(xlabel="share of the variance", ylim=(len(rows) - 0.4, -0.6))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)

    caption = "Each variable's effect, with its 95% interval where there is one."
    return chart(
        f"effects{suffix}", f"Effects on {rows[0]['output']}", caption, draw, size=(7.4, 1.4 + 0.35 * len(rows))
    )


def _each(output: str, values: Array, genes: dict[str, Array], tables: dict[str, Any], suffix: str) -> Chart:
    columns = min(len(genes), COLUMNS)
    lines = -(-len(genes) // columns)
    shown = np.random.default_rng(0).permutation(len(values))[:MOST_POINTS]

    def draw(figure: Any) -> None:
        places = panels(figure, len(genes), columns, literal(output, 30))
        for axes, (name, own) in zip(places, genes.items(), strict=True):
            table, steps = tables.get(name, {"real": []}), steps_of(own, min(max(len(own) // 100, 6), 24))
            axes.scatter(own[shown], values[shown], s=6, color=COLOURS[7], alpha=0.4, linewidths=0, rasterized=True)
            means = [np.bincount(steps, one) / np.bincount(steps) for one in (own, values)]
            axes.plot(*means, marker="o", markersize=4, color=COLOURS[0], linestyle="" if "choice" in table else "-")
            axes.set(xlabel=literal(name, 30), xscale="log" if table.get("log") else "linear")
            label_values(axes, table)

    caption = f"The mean {output} along each variable, over some of the evaluations in grey."
    return Chart(f"variables{suffix}", caption, draw, size=(7.4, 0.4 + 2.3 * lines))


def _pair(output: str, values: Array, genes: dict[str, Array], tables: dict[str, Any], suffix: str) -> Chart:
    def draw(axes: Any) -> None:
        steps = [steps_of(own, min(max(int((len(own) / 20) ** 0.5), 5), 12)) for own in genes.values()]
        edges = [np.arange(own.max() + 2) for own in steps]
        counts, sums = (np.histogramdd(steps, edges, weights=one)[0] for one in (None, values))
        drawn = axes.imshow(np.where(counts, sums / np.maximum(counts, 1), np.nan).T, origin="lower", aspect="auto")
        axes.figure.colorbar(drawn, ax=axes, label=literal(f"mean {output}", 40))
        for axis, (name, own), step in zip((axes.xaxis, axes.yaxis), genes.items(), steps, strict=True):
            options, centres = tables.get(name, {}).get("choice"), np.bincount(step, own) / np.bincount(step)
            labels = [literal(options[round(at)], 14) if options else f"{at:.3g}" for at in centres[~np.isnan(centres)]]
            labels += ["none"] * (len(centres) - len(labels))
            is_crowded = axis is axes.xaxis and sum(map(len, labels)) > 70
            axis.set_ticks(range(len(labels)), labels, fontsize=8, rotation=45 if is_crowded else 0)
            axis.set_label_text(literal(name, 30))

    caption = f"The mean {output} over the strongest pair of variables."
    return chart(f"pair{suffix}", " with ".join(genes), caption, draw, size=(7.4, 4.6))
