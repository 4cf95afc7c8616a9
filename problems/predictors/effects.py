"""What each column and each term of a formula does in the training rows, whatever the target."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array
from ..tables.columns import CategoryColumn, Column
from ..tables.dataset import Part, search_sample
from ..tables.values import Values

BACKGROUND_ROWS = 200
CURVE_POINTS = 50
SHOWN_CATEGORIES = 12


@dataclass(frozen=True)
class TermValues:
    """A term's values in the training rows, in brief."""

    rows: int  # of support: those in which it differs from its most common value
    nonzero: int
    mean: float
    step: float | None  # a round number near its standard deviation, or None if it is only ever 0 or 1

    @classmethod
    def of(cls, values: Array) -> "TermValues":
        """From its value in each row."""
        support = len(values) - int(np.unique(values, return_counts=True)[1].max())
        is_test = bool(((values == 0) | (values == 1)).all())
        step = None if is_test else float(f"{values.std():.0e}")
        return cls(support, int(np.count_nonzero(values)), float(values.mean()), step)


@dataclass(frozen=True)
class Effect:
    """A column's partial dependence (Friedman, Annals of Statistics 29, 2001), less its mean."""

    column: str
    kind: str  # "number", "date" or "category"
    points: list[float] | list[str]
    effects: list[float] | list[list[float]]  # at each point; with many classes, such a list for each
    importance: float  # the mean change of the score when the column's values are shuffled


def column_effects(columns: list[Column], score: Callable[[Values, int], Array], training: Part) -> list[Effect]:
    """The most important first. `score` gives the (formulas, rows) values for so many rows."""
    if not columns:
        return []
    rows = search_sample(training, BACKGROUND_ROWS)
    background = {column.name: training.values[column.name][rows] for column in columns}
    count = len(training.target[rows])
    usual, effects = score(background, count), []

    def scores_with(name: str, values: Array) -> Array:
        """(formulas, values, background rows)"""
        repeated = {other: np.tile(own, len(values)) for other, own in background.items()}
        return score(repeated | {name: values.repeat(count)}, len(values) * count).reshape(-1, len(values), count)

    for column in columns:
        values = training.values[column.name]
        typical = np.sort(values)[((np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS * len(values)).astype(int)]
        shuffled = scores_with(column.name, typical)
        if isinstance(column, CategoryColumn):
            counts = np.bincount(values[values >= 0])
            grid = np.argsort(-counts, kind="stable")[:SHOWN_CATEGORIES]
            kind, points = "category", [list(column.spellings)[code] for code in grid]
        else:
            known = values[~np.isnan(values)]
            low, high = np.quantile(known, [0.01, 0.99])
            grid = np.unique(np.linspace(low, high, 2 * CURVE_POINTS))
            kind, points = "date" if column.dates else "number", grid.tolist()
        curves = scores_with(column.name, grid).mean(axis=2) - shuffled.mean(axis=(1, 2))[:, None]
        importance = float(np.abs(shuffled - usual[:, None]).mean())
        effects.append(
            Effect(column.name, kind, points, (curves if len(curves) > 1 else curves[0]).tolist(), importance)
        )
    return sorted(effects, key=lambda effect: -effect.importance)
