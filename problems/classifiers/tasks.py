"""Targets of two classes, and of more."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..formulas.outcomes import Calibration, ManyClasses, Outcome, TwoClasses
from ..predictors.deciding import foretelling_columns
from ..predictors.losses import Loss, Softmax
from ..predictors.moments import LOGISTIC
from ..predictors.task import Task
from ..tables.dataset import Dataset, Part
from ..tables.intervals import Interval, mean_interval, share_interval
from . import metrics
from .decisions import class_weights, cut_for, deciding_columns
from .options import ClassifierOptions

SHIFT_STEPS = 10
FULL_PRICE_ROWS, PUZZLE_ROWS = 70, 12


def _is_puzzle(training: Part) -> bool:
    """Whether the rows ask for their rule rather than sample one: a truth table, or a handful of discrete cases."""
    cells = np.nan_to_num(np.array(list(training.values.values()), dtype=np.float64))
    cases = np.unique(cells, axis=1).shape[1]
    if (cells % 1).any() or np.unique(np.vstack([cells, training.target]), axis=1).shape[1] > cases:
        return False
    return len(training) < PUZZLE_ROWS or 2 * cases >= math.prod(len(np.unique(column)) for column in cells)


class _Classes(Task):
    kind = "classifier"

    def __init__(self, dataset: Dataset, options: ClassifierOptions) -> None:
        super().__init__(dataset)
        self.options, self.class_weights = options, class_weights(dataset, options.class_weight)
        self._weights = self.evidence(dataset.training)
        if len(dataset.training) < FULL_PRICE_ROWS and _is_puzzle(dataset.training):
            self.discount = (len(dataset.training) / FULL_PRICE_ROWS) ** 2

    def emphasis(self, part: Part) -> Array:
        return self.class_weights[part.target]

    def training_loss(self, scores: Array) -> float:
        return self._softmax(scores)[0]

    def best_shifts(self, scores: Array) -> Array:
        """By iterative scaling: each class's probabilities should add up to its rows."""
        shifts = np.zeros(len(scores))
        for _ in range(SHIFT_STEPS):
            steps = self._softmax(scores + shifts[:, None])[1]
            shifts += steps if len(scores) > 1 else steps[1] - steps[0]
        return shifts

    def _softmax(self, scores: Array) -> tuple[float, Array]:
        """Of two classes, the first has the score 0."""
        scores = np.pad(scores, ((len(self.dataset.classes) - len(scores), 0), (0, 0)))
        return metrics.softmax_loss(scores, self.dataset.training.target, self._weights)

    def term_effect(self, change: float) -> dict[str, float]:
        return {"odds_ratio": math.exp(min(change, 700))}

    def facts(self) -> dict[str, Any]:
        data = self.dataset
        majority = int(np.bincount(data.training.target, data.training.weights).argmax())
        baselines = [
            np.average(part.target == majority, weights=part.weights) if len(part) else None
            for part in (data.training, data.test)
        ]
        return {"majority_class": data.classes[majority], "train_baseline": baselines[0], "test_baseline": baselines[1]}


class TwoClassTask(_Classes):
    """One formula gives the log-odds of the positive class."""

    loss = Loss(LOGISTIC)

    @property
    def plain_outcome(self) -> Outcome:
        return TwoClasses(self.dataset.classes)

    def calibration(self, scores: Array) -> Calibration:
        """The score is log-odds already, but for the shift that class weights cause."""
        return Calibration(shift=round(math.log(self.class_weights[0] / self.class_weights[1]), 3))

    def outcome(self, scores: Array) -> TwoClasses:
        calibration = self.calibration(scores[0])
        cut = cut_for(self.options.threshold, calibration, scores[0], self.dataset.training)
        return TwoClasses(self.dataset.classes, cut, calibration)

    def figures(self, scores: Array, part: Part, outcome: TwoClasses) -> dict[str, Any]:
        return metrics.figures(scores[0], part, outcome)

    def intervals(self, scores: Array, part: Part, outcome: TwoClasses) -> dict[str, Interval]:
        return metrics.intervals(scores[0], part, outcome)

    def stated(self, outcome: TwoClasses) -> dict[str, Any]:
        assert outcome.calibration
        threshold = round(float(outcome.calibration.probabilities(np.array(outcome.cut))), 10)
        return {
            "cut": outcome.cut,
            "threshold": None if outcome.calibration.stepped else threshold,
            "calibration": asdict(outcome.calibration),
        }

    def facts(self) -> dict[str, Any]:
        return super().facts() | {
            "negative_class": self.dataset.classes[0],
            "positive_class": self.dataset.classes[1],
            "threshold_rule": self.options.threshold,
            "deciding_columns": deciding_columns(self.dataset),
        }

    def curves(self, scores: Array, part: Part, outcome: TwoClasses) -> dict[str, Any]:
        assert outcome.calibration
        chances = outcome.calibration.probabilities(scores[0])
        return {"roc": metrics.roc_curve(scores[0], part), "calibration": metrics.calibration_curve(chances, part)}

    def effect_scale(self, scores: Array, outcome: TwoClasses) -> Array:
        assert outcome.calibration
        return outcome.calibration.log_odds(scores)


class SignTask(TwoClassTask):
    """Only the formula's sign is evolved."""

    def calibration(self, scores: Array) -> Calibration:
        """The probability is the share of positives on that side of 0."""
        training = self.dataset.training
        counts = np.bincount(2 * (scores > 0) + training.target, training.weights / training.weights.mean(), 4) + 0.5
        below, above = np.log(counts[1::2] / counts[::2]).round(3).tolist()
        return Calibration(round(above - below, 3), below, stepped=True)


class ManyClassTask(_Classes):
    """Each class has a formula, and the probabilities are their softmax."""

    choice_factor, stiffness = 0.5, 2.0  # a boundary needs its shapes in several formulas, and steep ones

    def __init__(self, dataset: Dataset, options: ClassifierOptions) -> None:
        super().__init__(dataset, options)
        self.loss = Softmax()

    @property
    def plain_outcome(self) -> ManyClasses:
        shifts = [round(math.log(self.class_weights[0] / weight), 3) for weight in self.class_weights]
        return ManyClasses(self.dataset.classes, tuple(shifts))

    def figures(self, scores: Array, part: Part, outcome: ManyClasses) -> dict[str, Any]:
        """`confusion` counts rows: a row per actual class and a column per predicted one."""
        if not len(part):
            return dict.fromkeys(("accuracy", "balanced_accuracy", "log_loss", "confusion"))
        count = len(scores)
        cells = count * part.target + scores.argmax(axis=0)
        weighted = np.bincount(cells, part.weights, count**2).reshape(count, count)
        actual = weighted.sum(axis=1)
        return {
            "accuracy": weighted.trace() / actual.sum(),
            "balanced_accuracy": (weighted.diagonal()[actual > 0] / actual[actual > 0]).mean(),
            "log_loss": np.average(self._losses(scores, part, outcome), weights=part.weights),
            "confusion": np.bincount(cells, minlength=count**2).reshape(count, count).tolist(),
        }

    def intervals(self, scores: Array, part: Part, outcome: ManyClasses) -> dict[str, Interval]:
        if not len(part):
            return {}
        return {
            "accuracy": share_interval(scores.argmax(axis=0) == part.target, part),
            "log_loss": mean_interval(self._losses(scores, part, outcome), part),
        }

    def facts(self) -> dict[str, Any]:
        return super().facts() | {
            "classes": self.dataset.classes,
            "shifts": self.plain_outcome.shifts,
            "deciding_columns": foretelling_columns(self.dataset),
        }

    def curves(self, scores: Array, part: Part, outcome: ManyClasses) -> dict[str, Any]:
        """Of the predicted class: its probability against its being right."""
        predicted = scores.argmax(axis=0)
        chances = outcome.probabilities(scores)[predicted, np.arange(len(part))]
        return {"calibration": metrics.calibration_curve(chances, Part({}, predicted == part.target, part.weights))}

    def effect_scale(self, scores: Array, outcome: ManyClasses) -> Array:
        """A score means nothing without its rivals, so effects are on the probabilities."""
        return outcome.probabilities(scores)

    def _losses(self, scores: Array, part: Part, outcome: ManyClasses) -> Array:
        return np.asarray(-np.log(np.maximum(outcome.probabilities(scores)[part.target, np.arange(len(part))], 1e-300)))
