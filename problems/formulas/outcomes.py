"""What a model makes of its formulas' values. Predicting and every export work from `outputs` alone."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from .elementary import exp
from .expression import Expression, evaluate, logistic
from .notation import latex_text, number_text

SCORE = ("score", "score")


class Outcome(ABC):
    """One kind of target."""

    classes: tuple[str, ...]  # none for a quantity

    @property
    def score_names(self) -> tuple[str, ...]:
        """Of the formulas' values."""
        return ("score",)

    def working(self) -> dict[str, Expression]:
        """Values that several outputs share. Later expressions refer to them as to scores."""
        return {}

    @abstractmethod
    def outputs(self) -> dict[str, Expression]:
        """Expressions of the scores, by name. The last is `prediction`: a position in `classes`, or the quantity."""

    @abstractmethod
    def latex(self, target: str) -> list[str]:
        """Lines of an `align` that say how the target follows from the scores."""


@dataclass(frozen=True)
class Calibration:
    """The log-odds are `slope * value + shift`, where the value is the score or, if `stepped`, its being above 0."""

    slope: float = 1.0
    shift: float = 0.0
    stepped: bool = False

    def expression(self) -> Expression:
        """Of the log-odds."""
        value: Expression = ("gt", SCORE, ("number", 0.0)) if self.stepped else SCORE
        if self.slope != 1:
            value = ("mul", ("number", self.slope), value)
        return ("add", value, ("number", self.shift)) if self.shift else value

    def log_odds(self, scores: Array) -> Array:
        """Of the positive class."""
        return evaluate(self.expression(), lambda _: scores)

    def probabilities(self, scores: Array) -> Array:
        """Of the positive class."""
        return logistic(self.log_odds(scores))


@dataclass(frozen=True)
class TwoClasses(Outcome):
    """The second class is predicted where the score is above `cut`. Runs of format 1 stored no calibration."""

    classes: tuple[str, ...]
    cut: float = 0.0
    calibration: Calibration | None = None

    @classmethod
    def described_by(cls, solution: dict[str, Any]) -> "TwoClasses":
        """From a solution of a stored run."""
        calibration = Calibration(**solution["calibration"]) if "calibration" in solution else None
        return cls((solution["negative_class"], solution["positive_class"]), solution.get("cut", 0.0), calibration)

    def outputs(self) -> dict[str, Expression]:
        prediction = ("gt", SCORE, ("number", self.cut))
        if self.calibration is None:
            return {"prediction": prediction}
        return {"probability": ("logistic", self.calibration.expression()), "prediction": prediction}

    def latex(self, target: str) -> list[str]:
        negative, positive = map(latex_text, self.classes)
        lines = [
            rf"{latex_text(target)} &= \begin{{cases}} {positive} & \text{{if }} g > {number_text(self.cut)} \\ "
            rf"{negative} & \text{{otherwise}} \end{{cases}}"
        ]
        if self.calibration:
            slope, shift = self.calibration.slope, self.calibration.shift
            value = ("" if slope == 1 else rf"{slope:g} \cdot ") + ("[g > 0]" if self.calibration.stepped else "g")
            lines.append(rf"P({positive}) &= 1 / (1 + e^{{-({value}{f' {shift:+g}' if shift else ''})}})")
        return lines


@dataclass(frozen=True)
class ManyClasses(Outcome):
    """The class with the highest score is predicted, and of equals the first.

    The probabilities are the softmax of the scores plus `shifts`, which undo what class weights did.
    """

    classes: tuple[str, ...]
    shifts: tuple[float, ...]

    @property
    def labels(self) -> list[str]:
        """The classes as parts of names in any language, or else their numbers from 1."""
        labels = [re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") for name in self.classes]
        is_faithful = all(
            label and name.isascii() and name[0] != "-" for label, name in zip(labels, self.classes, strict=True)
        )
        return labels if is_faithful and len(set(labels)) == len(labels) else [str(n + 1) for n in range(len(labels))]

    @property
    def score_names(self) -> tuple[str, ...]:
        return tuple(f"score_{label}" for label in self.labels)

    def probabilities(self, scores: Array) -> Array:
        """Of (classes, rows) scores."""
        shifted = scores + np.array(self.shifts)[:, None]
        odds = exp(shifted - shifted.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def working(self) -> dict[str, Expression]:
        highest = _in_pairs("max", [("score", name) for name in self.score_names])
        return {"highest": highest, "total": _in_pairs("add", self._odds())}

    def outputs(self) -> dict[str, Expression]:
        chances = {
            f"probability_{label}": ("quotient", odds, ("score", "total"))
            for label, odds in zip(self.labels, self._odds(), strict=True)
        }
        places: list[Expression] = [
            ("if", ("gt", ("score", "highest"), ("score", name)), ("number", len(self.classes)), ("number", place))
            for place, name in enumerate(self.score_names)
        ]
        return chances | {"prediction": _in_pairs("min", places)}

    def latex(self, target: str) -> list[str]:
        score = "g_{0} + s_{0}" if any(self.shifts) else "g_{0}"
        lines = [
            rf"{latex_text(target)} &= \operatorname{{argmax}}_k g_k",
            rf"P(k) &= e^{{{score.format('k')}}} / \textstyle\sum_j e^{{{score.format('j')}}}",
        ]
        return [*lines, f"s &= ({', '.join(map(number_text, self.shifts))})"] if any(self.shifts) else lines

    def _odds(self) -> list[Expression]:
        """Measured from the highest score, so that none overflows."""
        behind = [("sub", ("score", name), ("score", "highest")) for name in self.score_names]
        return [
            ("exponential", ("add", one, ("number", shift)) if shift else one)
            for one, shift in zip(behind, self.shifts, strict=True)
        ]


@dataclass(frozen=True)
class Quantity(Outcome):
    """The score is the prediction.

    Of new rows, 95% lie from `noise["low"]` to `noise["high"]` above it, times `hypot(1, prediction / noise["floor"])`
    if the noise grows with the value.
    """

    classes: tuple[str, ...] = ()
    noise: Mapping[str, Any] | None = None

    def interval(self, predictions: Array) -> Array:
        """The (rows, 2) ends."""
        if not self.noise:
            raise SkerryError("This run stored nothing for intervals. Run `skerry regress` again.")
        growth = np.sqrt(1 + (predictions / (self.noise["floor"] or np.inf)) ** 2)
        ends = predictions[:, None] + growth[:, None] * [self.noise["low"], self.noise["high"]]
        return np.where(self.noise["is_positive"] & (predictions[:, None] >= 0), np.maximum(ends, 0), ends)

    def outputs(self) -> dict[str, Expression]:
        return {"prediction": SCORE}

    def latex(self, target: str) -> list[str]:
        return [f"{latex_text(target)} &= g"]


def outcome_of(solution: dict[str, Any]) -> Outcome:
    """From a solution of a stored run."""
    if "positive_class" in solution:
        return TwoClasses.described_by(solution)
    if "classes" in solution:
        return ManyClasses(tuple(solution["classes"]), tuple(solution["shifts"]))
    return Quantity(noise=solution.get("noise"))


def _in_pairs(head: str, parts: list[Expression]) -> Expression:
    """All joined by a function of two, in a shallow tree: spreadsheets and databases limit nesting."""
    half = len(parts) // 2
    return (head, _in_pairs(head, parts[:half]), _in_pairs(head, parts[half:])) if half else parts[0]
