"""What depends on the kind of target: the loss, the outcome and the figures.

*Scores* are the values of a model's formulas, as (formulas, rows) float64. The loss and the shifts take those of the
bare sums, which `finished` may yet put inside a function.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array
from ..formulas.expression import Expression
from ..formulas.outcomes import Outcome
from ..tables.dataset import Dataset, Part
from .losses import Loss, Rows

MOST_PER_GROUP = 4  # times the evidence that a group truly holds


class Task(ABC):
    """One kind of target. A sum of terms is searched and published in the same way for each."""

    kind: ClassVar[str]  # as in `Problem`
    loss: Loss
    # The search sees `(score - origin) / unit`.
    origin, unit = 0.0, 1.0
    stiffness, shift = 5.0, 0.0  # see `Rows`
    least_odds = 1.0  # of all formulas together against a constant, for one of them to be recommended
    discount = 1.0  # on all prices
    choice_factor = 1.0  # on the price of products and thresholds

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    @property
    @abstractmethod
    def plain_outcome(self) -> Outcome:
        """The outcome, as far as it does not depend on the formula."""

    def evidence(self, part: Part) -> Array:
        """Each row's weight in the loss. They add up to the number of independent rows that they are worth."""
        given = part.weights * (part.weights.sum() / (part.weights**2).sum()) if len(part) else part.weights
        redundancy: Array | float = self.dataset.design_effect
        if part is self.dataset.training:  # or a formula would gain by recalling one very large group
            redundancy = np.maximum(redundancy, self.dataset.redundancy / MOST_PER_GROUP)
        return np.asarray(given * self.emphasis(part) / redundancy)

    def emphasis(self, part: Part) -> Array | float:
        """A further factor on each row's weight."""
        return 1.0

    def searched(self, target: Array) -> Array:
        """The target as the kernels see it."""
        return (target - self.origin) / self.unit

    def finished(self, total: Expression) -> Expression:
        """The formula that a sum of terms stands for."""
        return total

    def borne(self, losses: Array, models: Array) -> Array:
        """The training losses, less only as much of their gain as the rows can bear with the models' constants."""
        return losses

    def resolution(self, loss: float) -> float:
        """The change in a searched score against which rounding is judged, given the training loss."""
        return 1.0

    def chance_share(self, gain: float) -> float:
        """The share of a gain in log-likelihood that one degree of freedom would bring by chance."""
        return 1 / (2 * max(gain, 1e-9))

    @abstractmethod
    def training_loss(self, scores: Array) -> float:
        """What `loss` estimates, in float64."""

    @abstractmethod
    def best_shifts(self, scores: Array) -> Array:
        """What to add to each formula for the least training loss."""

    def outcome(self, scores: Array) -> Outcome:
        """For a model that gives the training rows these scores."""
        return self.plain_outcome

    def error_rate(self, errors: Array, rows: Rows) -> Array:
        """The errors that `loss` found in these rows, as shares."""
        return errors / np.count_nonzero(rows.weight)

    @abstractmethod
    def figures(self, scores: Array, part: Part, outcome: Any) -> dict[str, Any]:
        """By name, each None if it is undefined or there are no rows."""

    @abstractmethod
    def intervals(self, scores: Array, part: Part, outcome: Any) -> dict[str, tuple[float, float]]:
        """At 95%, for some of the figures."""

    @abstractmethod
    def term_effect(self, change: float) -> dict[str, float]:
        """What it means that a term changes a score by so much."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """For the description of every solution."""

    @abstractmethod
    def curves(self, scores: Array, part: Part, outcome: Any) -> dict[str, Any]:
        """What the report draws, by name."""

    def stated(self, outcome: Any) -> dict[str, Any]:
        """What a solution's description must hold for the outcome to be made again."""
        return {}

    def noise(self, scores: Array, freedom: float) -> dict[str, Any]:
        """Likewise for the intervals of predictions, given the degrees of freedom that the fit has used."""
        return {}

    def effect_scale(self, scores: Array, outcome: Any) -> Array:
        """The scores on the scale on which the columns' effects are shown."""
        return scores
