"""What a run found: the front, and a classifier's ROC curve and tree."""

from typing import Any

import numpy as np

from ..islands import Result
from ..problems.formulas.expression import LEAVES, Expression
from ..problems.formulas.notation import as_text
from .charts import COLOURS, Chart, chart, literal

MOST_LEAVES = 40
SYMBOLS = {"add": "+", "sub": "\u2212", "mul": "\u00d7", "div": "/", "gt": ">", "le": "\u2264"}
CHOSEN: Any = {"marker": "*", "s": 260, "facecolor": COLOURS[1], "edgecolor": "black", "label": "recommended"}


def front_chart(result: Result) -> Chart:
    points, names = result.front.objectives, [literal(name, 30) for name in result.front.names]
    best = np.array(list(result.best["objectives"].values()))

    def scatter(axes: Any) -> None:
        # Of three objectives, the one with the fewest values reads best as a colour.
        *shade, across, up = np.argsort([len(np.unique(one)) for one in points.T], kind="stable")
        across, up = sorted([across, up], reverse=names[-1] in ("size", "features"))
        colours = {"c": points[:, shade[0]]} if shade else {"color": COLOURS[0]}
        drawn = axes.scatter(points[:, across], points[:, up], s=22, rasterized=len(points) > 2000, **colours)
        if shade:
            axes.figure.colorbar(drawn, ax=axes, label=names[shade[0]])
        axes.scatter(best[across], best[up], **CHOSEN)
        axes.set(xlabel=names[across], ylabel=names[up])
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1))  # outside, where its star is not taken for a point

    def parallel(axes: Any) -> None:
        low, span = points.min(axis=0), np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
        axes.plot(((points[:: 1 + len(points) // 300] - low) / span).T, "-", color=COLOURS[0], alpha=0.3, linewidth=0.6)
        axes.plot((best - low) / span, "-o", color=COLOURS[1], label="recommended")
        axes.set(xticks=range(len(names)), xticklabels=names, yticks=[0, 1], yticklabels=["lowest", "highest"])
        axes.legend()

    caption = f"The {len(points):,} solutions that no other beats in every objective."
    return chart("front", "Pareto front", caption, scatter if len(names) <= 3 else parallel)


def roc_chart(result: Result) -> Chart:
    def draw(axes: Any) -> None:
        for part, prefix, label in (("training", "train", "training rows"), ("test", "test", "held-out rows")):
            if result.best[f"{prefix}_auc"] is not None:
                axes.plot(*result.attachment["roc"][part], label=f"{label}, AUC {result.best[f'{prefix}_auc']:.3f}")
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
