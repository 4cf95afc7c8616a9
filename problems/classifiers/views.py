"""Other ways for an island to search a sum of terms."""

from typing import TYPE_CHECKING

from ..compiled import Array
from ..guidance import FitsTerms
from ..problem import View

if TYPE_CHECKING:
    from .terms_classifier import TermsClassifier


class OneSign(View, FitsTerms):
    """Models whose weights are all positive, or all negative.

    Such a model is a list of reasons for one class, which free weights tend to approximate and never find.
    """

    common: "TermsClassifier"

    def __init__(self, common: "TermsClassifier", sign: int) -> None:
        super().__init__(common, common.space)
        self.sign = sign

    def to_common(self, genomes: Array) -> Array:
        return genomes

    def from_common(self, genomes: Array) -> Array:
        return self.fitted(genomes)

    def fitted(self, models: Array) -> Array:
        return self.common.fitted(self.common.newton_step(models, self.sign, self.common.rows), self.sign)

    def best_children(self, parents: Array, dropped: Array, proposals: Array, prices: Array) -> Array:
        return self.common.best_children(parents, dropped, proposals, prices, self.sign)

    def text(self, genome: Array) -> str:
        return self.common.text(genome)
