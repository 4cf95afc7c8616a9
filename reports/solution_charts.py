"""What a run found: the front, and a formula's effects, calibration, ROC curve and tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.lines import Line2D

from ..islands import Result
from ..problems.formulas.expression import LEAVES, Expression
from ..problems.formulas.notation import as_text
from .charts import COLOURS, DASHES, Chart, chart, literal, scale_for

MOST_LEAVES, MOST_EFFECTS, MOST_BARS = 40, 9, 16
PARTS = (("training", "train", "training rows"), ("test", "test", "held-out rows"))
SYMBOLS = {
    "add": "+",
    "sub": "\u2212",
    "mul": "\u00d7",
    "div": "pdiv",
    "log": "plog",
    "sqrt": "psqrt",
    "exp": "pexp",
    "gt": ">",
    "le": "\u2264",
}
CHOSEN: Any = {"marker": "*", "s": 260, "facecolor": COLOURS[1], "edgecolor": "black", "label": "recommended"}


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
        if result.summary["kind"] == "regressor" and names[up] == "error":
            errors = points[points[:, up] > 0, up]
            if scale_for(errors) == "log":  # an exact law may have no error at all
                axes.set_yscale("symlog", linthresh=errors.min())
                axes.set_ylim(bottom=-errors.min() / 2)
                axes.yaxis.get_major_locator().set_params(numticks=8)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1))  # outside, where its star is not taken for a point

    def parallel(axes: Any) -> None:
        low, span = points.min(axis=0), np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
        axes.plot(((points[:: 1 + len(points) // 300] - low) / span).T, "-", color=COLOURS[0], alpha=0.3, linewidth=0.6)
        axes.plot((best - low) / span, "-o", color=COLOURS[1], label="recommended")
        axes.set(xticks=range(len(names)), xticklabels=names, yticks=[0, 1], yticklabels=["lowest", "highest"])
        axes.legend()

    caption = f"The {len(points):,} solutions that no other beats in every objective."
    return chart("front", "Pareto front", caption, scatter if len(names) <= 3 else parallel)


def effects_chart(effects: list[dict[str, Any]], measure: str, classes: Sequence[str] = ()) -> Chart:
    """A panel for each of the most important columns, on one scale. `measure` names what they change."""
    shown = effects[:MOST_EFFECTS]
    across = min(len(shown), 3)
    down = -(-len(shown) // across)

    def draw(figure: Any) -> None:
        grid = figure.subplots(down, across, sharey=True, squeeze=False)
        for axes, effect in zip(grid.flat, shown, strict=False):
            axes.set_title(literal(effect["column"], 36))
            axes.axhline(0, color=COLOURS[7], linewidth=0.6)
            _draw_effect(axes, effect)
        for axes in grid.flat[len(shown) :]:
            axes.remove()
        for axes in grid[:, 0]:
            axes.set_ylabel(f"change in {measure}")
        if classes:
            keys = [Line2D([], [], **_style(number)) for number in range(len(classes))]
            figure.legend(keys, [literal(name, 20) for name in classes], loc="outside lower center", ncols=5)

    caption = f"How each column moves the {measure} from its usual value, averaged over the other columns."
    if len(shown) < len(effects):
        caption += f" These are the {len(shown)} most important of {len(effects)}."
    return Chart("effects", caption, draw, (max(3.9 * across, 6.4), 0.4 + 2.6 * down + 0.25 * -(-len(classes) // 5)))


def importance_chart(effects: list[dict[str, Any]], measure: str) -> Chart:
    """A bar for each column that the formula reads."""
    shown = effects[:MOST_BARS][::-1]

    def draw(axes: Any) -> None:
        axes.barh(range(len(shown)), [one["importance"] for one in shown], height=0.6, color=COLOURS[0])
        axes.set_yticks(range(len(shown)), [literal(one["column"], 30) for one in shown])
        axes.set(xlabel=f"mean change in {measure}", ylim=(len(shown) - max(len(shown), 4) - 0.5, len(shown) - 0.5))

    caption = f"The mean change in a row's {measure} when the column is given another row's value."
    return chart("importance", "Importance", caption, draw)


def calibration_chart(result: Result) -> Chart:
    """Predicted against observed shares of the positive class."""
    curves = result.attachment["calibration"]

    def draw(axes: Any) -> None:
        for part, _, label in PARTS:
            if part in curves:
                axes.plot(*curves[part][:2], marker="o", markersize=4, label=label)
        top = min(1.0, 1.1 * max(max(values) for curve in curves.values() for values in curve[:2]))
        axes.plot([0, top], [0, top], ":", color=COLOURS[7], label="perfect")
        axes.set(xlabel="predicted probability", ylabel="observed share")
        axes.legend(loc="upper left")

    event = (
        f"rows were {result.best['positive_class']!r}"
        if "positive_class" in result.best
        else "the prediction was right"
    )
    caption = f"How often {event}, in bins of like probability."
    return chart("calibration", "Calibration", caption, draw)


def roc_chart(result: Result) -> Chart:
    """Of the recommended formula."""

    def draw(axes: Any) -> None:
        for part, prefix, label in PARTS:
            if (auc := result.recommended[f"{prefix}_auc"]) is not None:
                axes.plot(*result.attachment["roc"][part], label=f"{label}, AUC {auc:.3f}")
        axes.plot([0, 1], [0, 1], ":", color=COLOURS[7], label="chance")
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        axes.legend(loc="lower right")

    caption = f"How well the formula's value finds {result.best['positive_class']!r}, at every threshold."
    return chart("roc", "ROC curve", caption, draw)


def tree_chart(expression: Expression) -> Chart | None:
    """None for a tree too wide to read."""
    nodes: list[tuple[float, int, str, bool]] = []
    edges: list[tuple[float, float, int]] = []

    def place(node: Expression, depth: int) -> float:
        if node[0] in LEAVES:
            across = float(sum(is_leaf for *_, is_leaf in nodes))
            nodes.append((across, depth, literal(as_text(node), 28), True))
            return across
        below = [place(child, depth + 1) for child in node[1:]]
        across = sum(below) / len(below)
        edges.extend((across, child, depth) for child in below)
        nodes.append((across, depth, SYMBOLS.get(node[0]) or node[0], False))
        return across

    place(expression, 0)
    leaves, deepest = [text for *_, text, is_leaf in nodes if is_leaf], max(depth for _, depth, *_ in nodes)
    hanging = max(map(len, leaves)) * 0.17  # in levels

    def draw(axes: Any) -> None:
        for parent, child, depth in edges:
            axes.plot([parent, child], [-depth, -depth - 1], "-", color=COLOURS[7], linewidth=1)
        for across, depth, text, is_leaf in nodes:
            box = {"boxstyle": "round", "facecolor": "#FFF3D6" if is_leaf else "#DCEEF9", "edgecolor": "none"}
            how = {"rotation": 90, "va": "top"} if is_leaf else {"va": "center"}
            axes.text(across, -depth, text, ha="center", bbox=box, fontsize=9, **how)
        axes.set(xlim=(-1, len(leaves)), ylim=(-deepest - hanging - 0.3, 0.5))
        axes.axis("off")

    size = max(6.4, 0.3 * len(leaves)), 1 + 0.42 * (deepest + hanging)
    caption = "The formula as a tree, with its columns and constants at the leaves."
    return chart("tree", "Tree", caption, draw, size=size) if len(leaves) <= MOST_LEAVES else None


def _style(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": DASHES[(number + number // len(COLOURS)) % len(DASHES)],
    }


def _draw_effect(axes: Any, effect: dict[str, Any]) -> None:
    """With a line, or a set of bars, for each formula."""
    points, curves = effect["points"], np.atleast_2d(effect["effects"])
    if effect["kind"] == "category":
        width = 0.6 / len(curves)
        for number, curve in enumerate(curves):
            places = np.arange(len(points)) + (number + 0.5) * width - 0.3
            axes.bar(places, curve, width=width, color=_style(number)["color"])
        slant = {"rotation": 45, "ha": "right"} if sum(map(len, points)) > 30 else {}
        axes.set_xticks(range(len(points)), [literal(point, 14) for point in points], **slant)
        return
    across = (np.array(points) * 86_400_000).astype("datetime64[ms]") if effect["kind"] == "date" else points
    for number, curve in enumerate(curves):
        axes.plot(across, curve, marker="o" if len(points) == 1 else "", **_style(number))
    if effect["kind"] == "date":
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=6))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axes.locator_params("x", nbins=3 if max(map(abs, points)) >= 1e5 else 6)
