"""The residuals of a model that was fitted by least squares, and the correlations of its variables."""

from typing import Any

import numpy as np

from ..islands import Solution
from .charts import COLOURS, Chart, chart, literal

MOST_NAMED, MOST_WRITTEN = 30, 10  # variables


def fit_charts(best: Solution) -> list[Chart]:
    names, residuals = [literal(name, 16) for name in best["intervals"]], best["residuals"]
    correlations = np.array(best["correlations"], dtype=float)

    def draw_residuals(axes: Any) -> None:
        places = np.arange(0, best["residual_count"], -(-best["residual_count"] // len(residuals)))
        spread = 2 * best["residual_deviation"]
        axes.axhspan(-spread, spread, color=COLOURS[7], alpha=0.15, linewidth=0)
        axes.axhline(0, linestyle=":", color=COLOURS[7])
        axes.scatter(places, residuals, s=14 if len(places) < 500 else 3, linewidths=0, rasterized=True)
        axes.set(xlabel="place in the vector", ylabel="residual")
        axes.locator_params("x", integer=True)

    def draw_correlations(axes: Any) -> None:
        axes.set_facecolor("0.8")
        axes.figure.colorbar(axes.imshow(correlations, cmap="RdBu_r", vmin=-1, vmax=1))
        if len(names) <= MOST_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
            axes.set_yticks(range(len(names)), names)
        for (row, column), value in np.ndenumerate(correlations) if len(names) <= MOST_WRITTEN else ():
            text, colour = "?" if np.isnan(value) else f"{value:.2f}", "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)

    scatter = "The band is two standard deviations. A curve or a fan means that the intervals' assumptions fail."
    pairs = "Near 1 or -1, one variable can make up for the other. Grey ones have no effect of their own."
    charts = [chart("residuals", "Residuals", scatter, draw_residuals)]
    if len(names) > 1:
        charts.append(chart("correlations", "Correlations", pairs, draw_correlations))
    return charts
