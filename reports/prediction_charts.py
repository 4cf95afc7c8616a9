"""How a formula's predictions meet the actual values: of a quantity, and of classes."""

from typing import Any

import numpy as np

from ..islands import Result
from .charts import COLOURS, Chart, chart, literal

# Each part of the rows: its key in the attachment, the prefix of its figures, and its label.
PARTS = (("training", "train", "training rows"), ("test", "test", "held-out rows"))
MARKERS = {"training": "o", "test": "^"}
MOST_WRITTEN = 12  # classes, for which a confusion matrix has room for its counts


def fit_chart(result: Result) -> Chart:
    """Actual against predicted values."""
    target = literal(result.best["target"], 30)

    def draw(axes: Any) -> None:
        _scatter(axes, result, lambda predicted, actual: actual)
        middle = float(np.mean(axes.get_xlim()))
        axes.axline((middle, middle), slope=1, linestyle=":", color=COLOURS[7], label="perfect")
        axes.set(xlabel=f"predicted {target}", ylabel=f"actual {target}")
        axes.legend(loc="upper left")

    return chart("fit", "Fit", f"Actual against predicted values{_grouping(result)}.", draw)


def residuals_chart(result: Result) -> Chart:
    """Residuals against predicted values."""

    def draw(axes: Any) -> None:
        _scatter(axes, result, lambda predicted, actual: actual - predicted)
        axes.axhline(0, linestyle=":", color=COLOURS[7])
        axes.set(xlabel=f"predicted {literal(result.best['target'], 30)}", ylabel="actual less predicted")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)

    caption = f"What the formula misses{_grouping(result)}. A curve means a missing shape, and a fan a growing error."
    return chart("residuals", "Residuals", caption, draw)


def confusion_chart(result: Result) -> Chart:
    """Of the held-out rows, if there are any."""
    best = result.best
    counts = np.array(best["test_confusion"] or best["train_confusion"])
    names, shares = [literal(name, 16) for name in best["classes"]], counts / np.maximum(counts.sum(axis=1), 1)[:, None]

    def draw(axes: Any) -> None:
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.figure.colorbar(image, ax=axes, label="share of the actual class")
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="predicted", ylabel="actual")
        for row, column in np.argwhere(counts) if len(names) <= MOST_WRITTEN else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)

    caption = f"Which classes are taken for which, in the {'held-out' if best['test_rows'] else 'training'} rows."
    side = max(3.8, 1 + 0.17 * len(names))
    return chart("confusion", "Confusion", caption, draw, size=(side + 2.6, side))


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


def _scatter(axes: Any, result: Result, height: Any) -> None:
    for colour, (part, _, label) in zip(COLOURS, PARTS, strict=False):
        if part in result.attachment["fit"]:
            predicted, actual, *spreads = np.array(result.attachment["fit"][part])
            style = {"s": 14, "alpha": 0.6, "linewidths": 0, "marker": MARKERS[part], "color": colour}
            axes.scatter(predicted, height(predicted, actual), label=label, **style)
            for spread in spreads:
                axes.errorbar(predicted, height(predicted, actual), spread, fmt="none", color=colour, alpha=0.4)


def _grouping(result: Result) -> str:
    is_grouped = len(result.attachment["fit"]["training"]) > 2
    return ", as the mean and standard deviation in groups of rows" if is_grouped else ", for up to 1,000 rows a part"
