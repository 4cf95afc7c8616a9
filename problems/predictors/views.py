"""Other ways for an island to search a sum of terms."""

import numpy as np

from ...base.arrays import Array
from ..formulas.notation import as_text
from ..guidance import Change, FitsTerms
from ..problem import View
from ..spaces import Bits
from ..spaces.terms import MAX_TERMS, PLAIN, STRIDE, WIDTH, factor_code, factor_parts
from .terms_search import TermsSearch


class OneSign(View, FitsTerms):
    """Models whose weights are all positive, or all negative.

    Such a model is a list of reasons for one class, which free weights tend to approximate and never find.
    """

    common: TermsSearch

    def __init__(self, common: TermsSearch, sign: int) -> None:
        super().__init__(common, common.space)
        self.sign, self.hints = sign, common.hints

    def to_common(self, genomes: Array) -> Array:
        return genomes

    def from_common(self, genomes: Array) -> Array:
        return self.fitted(genomes)

    def fitted(self, models: Array) -> Array:
        return self.common.fitted(self.common.newton_step(models, self.sign, self.common.rows), self.sign)

    def best_children(self, parents: Array, change: Change) -> Array:
        return self.common.best_children(parents, change, self.sign)

    def text(self, genome: Array) -> str:
        return self.common.text(genome)


class Columns(View):
    """Subsets of the features, each standing for the linear model on them."""

    common: TermsSearch
    space: Bits

    def __init__(self, common: TermsSearch) -> None:
        most = max(1, min(MAX_TERMS, (common.space.max_size - 1) // 4))  # a plain term has four nodes
        super().__init__(common, Bits(len(common.features.leaves), max_ones=most))

    def to_common(self, genomes: Array) -> Array:
        chosen = self.space.decode(genomes)
        rows, features = np.nonzero(chosen)
        terms = chosen.cumsum(axis=1)[rows, features] - 1
        fits = terms < self.space.largest_subset
        models = np.zeros((len(genomes), WIDTH))
        models[rows[fits], 2 + STRIDE * terms[fits]] = factor_code(features[fits], PLAIN, 0)
        return self.common.fitted(models)

    def from_common(self, genomes: Array) -> Array:
        chosen = np.zeros((len(genomes), self.space.length), dtype=bool)
        for row, model in enumerate(genomes):
            codes = model[1:].reshape(-1, STRIDE)[:, 1:].ravel()
            features = list(dict.fromkeys(factor_parts(int(code))[0] for code in codes if code))
            chosen[row, features[: self.space.largest_subset]] = True
        return self.space.encode(chosen)

    def text(self, genome: Array) -> str:
        return ", ".join(as_text(self.common.features.leaves[feature]) for feature in np.flatnonzero(genome))
