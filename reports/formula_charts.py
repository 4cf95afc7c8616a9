"""What a formula is made of: its tree, and the effects of its columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.lines import Line2D

from ..problems.formulas.expression import LEAVES, Expression
from ..problems.formulas.notation import as_text
from .charts import COLOURS, DASHES, Chart, chart, literal, panels

MOST_LEAVES, MOST_EFFECTS, MOST_BARS = 40, 9, 16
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


def effects_chart(effects: list[dict[str, Any]], measure: str, classes: Sequence[str] = ()) -> Chart:
    """A panel for each of the most important columns, on one scale. `measure` names what they change."""
    shown = effects[:MOST_EFFECTS]
    across = min(len(shown), 3)
    down = -(-len(shown) // across)

    def draw(figure: Any) -> None:
        for axes, effect in zip(panels(figure, len(shown), across, f"change in {measure}"), shown, strict=True):
            axes.set_title(literal(effect["column"], 36))
            axes.axhline(0, color=COLOURS[7], linewidth=0.6)
            _draw_effect(axes, effect)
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
