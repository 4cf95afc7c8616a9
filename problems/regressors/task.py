"""A target that is a quantity."""

import functools
import math
from typing import Any

import numpy as np

from ...base.arrays import Array
from ..compiled.scalars import exponential, logarithm
from ..formulas.elementary import exp
from ..formulas.expression import Expression
from ..formulas.outcomes import Outcome, Quantity
from ..formulas.worth import free_share, likeliest_floor
from ..predictors.deciding import foretelling_columns
from ..predictors.losses import Loss, Rows
from ..predictors.moments import LEAST_VARIANCE, RELATIVE, SQUARED, squared_loss
from ..predictors.task import Task
from ..spaces.terms import constant_counts
from ..spaces.trees.measurements import mean_of
from ..tables.dataset import Dataset, Part
from ..tables.intervals import Interval, mean_interval, student

FAR_FROM_ZERO = 4  # standard deviations, from which the search measures the target from its mean
RANKED_ROWS = 40  # from which residuals show their own 2.5% and 97.5% points
HEADROOM = 2  # times the largest target, at which a prediction on the log scale is capped
DRAWN_GROUPS, FEWEST_DRAWN = 40, 4  # and the rows in each


class QuantityTask(Task):
    """The formula is the prediction. In the figures, a row where it is undefined counts as the training mean."""

    kind = "regressor"
    loss = Loss(SQUARED)
    # Real residuals have heavy tails and uneven spread, so a shape gains more by chance than under normal noise.
    choice_factor = 2.2
    least_odds = 4.5  # which noise reaches in about one table of 40

    def __init__(self, dataset: Dataset, floor: float | None = None) -> None:
        super().__init__(dataset)
        self.floor, training = floor, dataset.training
        self._weights, self.mean = self.evidence(training), mean_of(training.target, training.weights)
        spread = math.sqrt(mean_of((training.target - self.mean) ** 2, training.weights))
        self.unit = math.ldexp(1.0, math.frexp(spread)[1] - 1)  # dividing by a power of two is exact
        self.origin = self.mean if abs(self.mean) > FAR_FROM_ZERO * spread else 0.0
        self.stiffness *= (self.unit / spread) ** 2  # so that weights count in the target's standard deviations

    @property
    def plain_outcome(self) -> Outcome:
        return Quantity()

    def finished(self, total: Expression) -> Expression:
        return total if self.floor is None or total[0] == "number" else ("max", total, ("number", self.floor))

    def borne(self, losses: Array, models: Array) -> Array:
        gains = np.maximum(self._constant_loss - losses, 0)
        return np.asarray(losses + gains * (1 - free_share(constant_counts(models), len(self.dataset.training))))

    def resolution(self, loss: float) -> float:
        """The residuals' standard deviation."""
        return max(math.sqrt(LEAST_VARIANCE * (exponential(2 * loss / float(self._weights.sum())) - 1)), 1e-4)

    def noise(self, scores: Array, freedom: float) -> dict[str, Any]:
        """`noise` is that of `Quantity`. Training residuals are too small, by the freedom that the fit had."""
        training, rows = self.dataset.training, len(self.dataset.training)
        misses = self._misses(scores, training)
        predicted = training.target - misses
        floor = likeliest_floor(predicted, training.target, training.weights)
        relative = misses / np.hypot(predicted / floor, 1)
        used = min(1 + freedom, 0.6 * rows)
        if rows < RANKED_ROWS:
            ends = np.array([-1, 1]) * student(rows - used) * math.sqrt(mean_of(relative**2))
        else:
            ends = np.quantile(relative, [0.025, 0.975], method="weibull")
        low, high = (float(f"{end:.3g}") for end in ends * math.sqrt((rows + used) / (rows - used)))
        floor, is_positive = float(f"{floor:.3g}"), bool(training.target.min() >= 0)
        return {
            "noise": {"low": low, "high": high, "floor": floor if floor < np.inf else None, "is_positive": is_positive}
        }

    def chance_share(self, gain: float) -> float:
        """From the ratio of the explained variance to the rest, which for a close fit is far above the gain."""
        rows = float(self._weights.sum())
        return 1 / (rows * max(math.expm1(2 * gain / rows), 1e-9))

    def training_loss(self, scores: Array) -> float:
        rows = float(self._weights.sum())
        return float(squared_loss(self.mean_square(scores) * rows, rows))

    def best_shifts(self, scores: Array) -> Array:
        return np.array([mean_of(self.dataset.training.target - scores[0], self._weights)])

    def error_rate(self, errors: Array, rows: Rows) -> Array:
        """The share of the variance that is left."""
        target = rows.target[rows.weight > 0].astype(np.float64)
        return errors / (len(target) * target.var() or np.nan)

    def figures(self, scores: Array, part: Part, outcome: Quantity) -> dict[str, Any]:
        """`unexplained` is 1 - `r2`, which keeps its digits for an exact fit."""
        if not len(part):
            return dict.fromkeys(("r2", "unexplained", "rmse", "mae", "baseline", "undefined"))
        misses, variance = self._misses(scores, part), self._variance(part)
        square = float(np.average(misses**2, weights=part.weights))
        return {
            "r2": 1 - square / variance if variance else None,
            "unexplained": square / variance if variance else None,
            "rmse": math.sqrt(square),
            "mae": np.average(np.abs(misses), weights=part.weights),
            "baseline": math.sqrt(np.average((part.target - self.mean) ** 2, weights=part.weights)),
            "undefined": int(np.isnan(scores).sum()),
        }

    def intervals(self, scores: Array, part: Part, outcome: Quantity) -> dict[str, Interval]:
        if len(part) < 2:
            return {}
        misses = self._misses(scores, part)
        low, high = mean_interval(misses**2, part)
        found = {"rmse": (math.sqrt(low), math.sqrt(high)), "mae": mean_interval(np.abs(misses), part)}
        if len(part) > 2 and self._variance(part):
            low, high = mean_interval(misses**2, part, of_variance=True)
            found["r2"] = 1 - high, 1 - low
        return found

    def term_effect(self, change: float) -> dict[str, float]:
        return {"effect": change}

    def facts(self) -> dict[str, Any]:
        return {"deciding_columns": foretelling_columns(self.dataset)}

    def curves(self, scores: Array, part: Part, outcome: Quantity) -> dict[str, Any]:
        """`fit` has, for groups of rows with like predictions, the mean prediction, mean target and residuals' spread.

        No row's own values are stored, so that the run can be passed on.
        """
        rows = np.argsort(scores[0], kind="stable")[: np.count_nonzero(~np.isnan(scores[0]))]
        groups = np.array_split(rows, min(len(rows) // FEWEST_DRAWN, DRAWN_GROUPS)) if len(rows) >= FEWEST_DRAWN else []
        pairs = [(scores[0, group], part.target[group]) for group in groups]
        drawn = [(predicted.mean(), actual.mean(), (actual - predicted).std()) for predicted, actual in pairs]
        return {"fit": np.reshape(drawn, (-1, 3)).T.tolist()}

    def effect_scale(self, scores: Array, outcome: Quantity) -> Array:
        return np.where(np.isnan(scores), self.mean, scores)

    def _misses(self, scores: Array, part: Part) -> Array:
        return np.clip(part.target - np.where(np.isnan(scores[0]), self.mean, scores[0]), -1e150, 1e150)

    def _variance(self, part: Part) -> float:
        centred = part.target - np.average(part.target, weights=part.weights)
        return float(np.average(centred**2, weights=part.weights)) if np.ptp(part.target) else 0.0

    def mean_square(self, scores: Array) -> float:
        """What the loss is the logarithm of."""
        return mean_of((self._misses(scores, self.dataset.training) / self.unit) ** 2, self._weights)

    @functools.cached_property
    def _constant_loss(self) -> float:
        scores = np.full((1, len(self._weights)), self.origin)
        return self.training_loss(scores + self.best_shifts(scores))


class LogScaleTask(QuantityTask):
    """The sum is the logarithm of the mean of a price or a count, whose noise grows with it.

    Both the mean and the target are shifted by the share of zeros, or any chance run of zeros would earn a term.
    """

    loss = Loss(RELATIVE)
    _trust = 1.0

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.stiffness *= (self.mean / self.unit) ** 2
        self.origin, self.unit = logarithm(self.mean), 1.0
        target = dataset.training.target
        self.shift = float(np.mean(target == 0))
        # In a long tail, chance gains follow the variance, which may be far above the deviance.
        variance = mean_of((target / self.mean - 1) ** 2, self._weights) / (1 + self.shift) / math.sqrt(1 + self.shift)
        self._trust = min(round(self.deviance(np.full(len(target), self.mean)) / variance, 2), 1.0)
        self._weights = self.evidence(dataset.training)
        self._cap = round(logarithm(HEADROOM * float(target.max())), 1)

    def emphasis(self, part: Part) -> float:
        return max(self._trust, 0.01)

    def searched(self, target: Array) -> Array:
        return np.maximum(target / self.mean, 0)

    def finished(self, total: Expression) -> Expression:
        """The cap keeps one mistyped row from being priced beyond all bounds."""
        if total[0] == "number":
            return ("number", float(f"{exponential(total[1]):.3g}"))
        return ("exponential", ("min", total, ("number", self._cap)))

    def deviance(self, predictions: Array) -> float:
        """The kernels' own, as a mean over the training rows."""
        root, wanted = (np.sqrt(one / self.mean + self.shift) for one in (predictions, self.dataset.training.target))
        return mean_of(4 * (wanted - root) ** 2 / root, self._weights)

    def mean_square(self, scores: Array) -> float:
        return self.deviance(self._predictions(scores))

    def best_shifts(self, scores: Array) -> Array:
        """So that the predictions add up to the targets."""
        sums = [mean_of(values, self._weights) for values in (self.dataset.training.target, self._predictions(scores))]
        return np.array([logarithm(sums[0] / sums[1])])

    def term_effect(self, change: float) -> dict[str, float]:
        return {"factor": math.exp(min(change, 700))}

    def _predictions(self, scores: Array) -> Array:
        return exp(np.clip(scores[0], self.origin - 30, self._cap))
