"""The picture of a run's Pareto front."""

from typing import Any

import numpy as np

from ..islands import Result
from .charts import CHOSEN, COLOURS, Chart, chart, literal
from .scales import is_wide, set_log_with_zero

# By kind of problem, the objective whose best values would crowd together on a straight axis.
ERRORS = {"regressor": "error", "panel": "missed"}


def front_chart(result: Result) -> Chart:
    """The Pareto front, with the recommended solution marked."""
    points, names = result.front.objectives, [literal(name, 30) for name in result.front.names]
    best = np.array(list(result.best["objectives"].values()))

    def scatter(axes: Any) -> None:
        # Of three objectives, the one with the fewest values reads best as a colour.
        *shade, across, up = np.argsort([len(np.unique(one)) for one in points.T], kind="stable")
        across, up = sorted([across, up], reverse=names[-1] in ("size", "features"))
        colours = {"c": points[:, shade[0]]} if shade else {"color": COLOURS[0]}
        drawn = axes.scatter(points[:, across], points[:, up], s=22, rasterized=len(points) > 2000, **colours)
        if shade:
            bar = axes.figure.colorbar(drawn, ax=axes, label=names[shade[0]])
            bar.ax.locator_params("y", integer=not (points[:, shade[0]] % 1).any())
        axes.scatter(best[across], best[up], **CHOSEN)
        axes.set(xlabel=names[across], ylabel=names[up])
        if (error := ERRORS.get(result.summary["kind"])) and error in (names[across], names[up]):
            errors = points.T[names.index(error)]
            if is_wide(errors[errors > 0]):  # an exact law has no error at all
                set_log_with_zero(axes, "y" if error == names[up] else "x", errors)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1))  # outside, where its star is not taken for a point

    def parallel(axes: Any) -> None:
        low, span = points.min(axis=0), np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
        axes.plot(((points[:: 1 + len(points) // 300] - low) / span).T, "-", color=COLOURS[0], alpha=0.3, linewidth=0.6)
        axes.plot((best - low) / span, "-o", color=COLOURS[1], label="recommended")
        axes.set(xticks=range(len(names)), xticklabels=names, yticks=[0, 1], yticklabels=["lowest", "highest"])
        axes.legend()

    caption = f"The {len(points):,} solutions that no other beats in every objective."
    return chart("front", "Pareto front", caption, scatter if len(names) <= 3 else parallel)
