"""How the objective depends on each named variable, over all that was tried."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.tables import as_matrix
from ..islands import Result
from .charts import CHOSEN, Chart, literal, panels, set_heading
from .scales import label_log_axis, set_scale

MOST_VARIABLES, MOST_OBJECTIVES, MOST_POINTS, NAMED_OPTIONS, COLUMNS = 12, 3, 2000, 12, 3


def variable_charts(result: Result) -> list[Chart]:
    """A chart for each of the first objectives, if the run kept its evaluations."""
    if not result.folder.exists("evaluations.parquet"):
        return []
    tried = result.table("evaluations")
    if not len(tried):
        return []
    rows = np.flatnonzero(tried["constraint_violation"].to_numpy() == 0)
    rows = rows[:: 1 + len(rows) // MOST_POINTS]
    if not len(rows):
        return []
    tried, tables = tried.take(rows), result.attachment["variables"].values()
    across, first = as_matrix(tried["genome"]), tried.column_names.index("constraint_violation") - len(tables)
    for at, table in enumerate(tables):
        across[:, at] = _position(across[:, at], table)
        if "when" in table and None not in table.get("choice", ()):
            across[tried.column(first + at).is_null().to_numpy(), at] = np.nan
    return [
        _chart(result, place, rows + 1, across, tried[name].to_numpy())
        for place, name in enumerate(result.front.names[:MOST_OBJECTIVES])
    ]


def _position(genes: Any, table: dict[str, Any]) -> Any:
    return (table.get("real") or table["integer"])[0] + genes * table["step"] if "step" in table else genes


def _chart(result: Result, place: int, numbers: Array, genomes: Array, values: Array) -> Chart:
    objective, best = result.front.names[place], result.best
    variables = list(result.attachment["variables"].items())[:MOST_VARIABLES]
    columns = 2 if len(variables) == 4 else min(len(variables), COLUMNS)
    lines = -(-len(variables) // columns)
    scatter = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))  # so that equal options do not hide each other

    def draw(figure: Any) -> None:
        places = panels(figure, len(variables), columns, literal(objective, 30))
        for at, (axes, (name, table)) in enumerate(zip(places, variables, strict=True)):
            across = genomes[:, at] + scatter if "choice" in table else genomes[:, at]
            drawn = axes.scatter(across, values, c=numbers, s=10, linewidths=0, rasterized=True)
            if name in best["variables"]:
                axes.scatter(_position(best["genome"][at], table), best["objectives"][objective], **CHOSEN | {"s": 130})
            axes.set(xlabel=literal(name, 30), xscale="log" if table.get("log") else "linear")
            label_values(axes, table)
        set_scale(places[0], "y", values)
        figure.colorbar(drawn, ax=places, label="evaluation")
        set_heading(figure, "The feasible evaluations")

    caption = f"The {objective} of feasible evaluations against each variable. The star marks the best solution."
    return Chart(f"variables-{place + 1}" if place else "variables", caption, draw, size=(7.4, 0.6 + 2.3 * lines))


def label_values(axes: Any, table: dict[str, Any]) -> None:
    if "choice" in table and len(table["choice"]) <= NAMED_OPTIONS:
        labels = [literal(option, 14) for option in table["choice"]]
        is_crowded = sum(map(len, labels)) > 18
        axes.set_xticks(range(len(labels)), labels, **({"rotation": 40, "ha": "right"} if is_crowded else {}))
    elif table.get("log"):
        axes.xaxis.set_minor_formatter("")
        lower, upper = table.get("real") or table["integer"]
        if upper <= 100 * lower:  # too few powers of ten to read the scale from
            ticks = np.geomspace(lower, upper, 4)
            axes.set_xticks(ticks.round() if "integer" in table else [float(f"{tick:.2g}") for tick in ticks])
            label_log_axis(axes.xaxis)
    elif "real" not in table:
        axes.locator_params("x", integer=True, nbins=5)
    if "choice" not in table and not table.get("log"):
        axes.ticklabel_format(axis="x", scilimits=(-3, 4))  # longer numbers run into each other on a narrow panel
