"""Sums of terms during the search: scoring them, fitting their weights, and writing them as formulas."""

import numpy as np

from ...base.arrays import Array
from ..formulas.expression import Expression
from ..guidance import Change, FitsTerms
from ..spaces import terms
from ..spaces.terms import MAX_CUTS, MAX_FACTORS, STRIDE, WIDTH, Terms, factor_parts
from ..tables.dataset import search_sample
from ..tables.features import Features
from .effects import TermValues
from .losses import Rows
from .moments import weight_penalty
from .options import FormulaOptions
from .pairs import clear_pairs
from .predictor import Predictor
from .prices import CHOICE_PRICE, ChancePrices
from .task import Task
from .thresholds import scale_of, thresholds_of, with_sharpest_cut

MAX_NODES = 100
MIN_SUPPORT, SUPPORT_SHARE = 10, 5  # rows, or one in so many
PRICE_FREEDOM = 0.8  # degrees of freedom for each unit of a price
LOSS_STEP = 2e-4  # a row: the least gain that keeps a search going
DEAR_ROWS = 2000  # from which a generation costs enough to ask up to three times that
FIT_STEPS = 25


class TermsSearch(Predictor, FitsTerms):
    """`loss` is the task's, plus penalties for large weights and for choices, and `size` the number of nodes.

    Weights in a genome apply to features divided by `scales`; the formula has them in the user's units.
    """

    def __init__(self, features: Features, task: Task, options: FormulaOptions, name: str) -> None:
        training, test = features.dataset.training, features.dataset.test
        chosen = search_sample(training, options.search_rows)
        read = features.reader(training, chosen)
        self.thresholds = [thresholds_of(read(leaf)) for leaf in features.leaves]
        for response in features.dataset.responses:
            self.thresholds = [
                with_sharpest_cut(own, read(leaf), response[chosen]) if own else own
                for leaf, own in zip(features.leaves, self.thresholds, strict=True)
            ]
        self.scales = np.array([scale_of(read(leaf) - features.origin(leaf)) for leaf in features.leaves])
        self.cuts = np.zeros((len(self.scales), MAX_CUTS))
        for feature, (leaf, thresholds) in enumerate(zip(features.leaves, self.thresholds, strict=True)):
            from_origin = np.array(thresholds) - features.origin(leaf)
            self.cuts[feature, : len(thresholds)] = from_origin / self.scales[feature]
        formulas = len(task.plain_outcome.score_names)
        space = Terms(np.array(list(map(len, self.thresholds))), options.max_nodes or MAX_NODES, formulas)
        super().__init__(space, ("loss", "size"), features, task, name)
        self.rows = self.rows_of(training, self.scales, chosen)
        self.test_rows = self.rows_of(test, self.scales, search_sample(test, options.search_rows))
        self.hints = clear_pairs(self.rows, space.cuts) if formulas == 1 else np.zeros((0, WIDTH))
        self.searched = min(len(training), options.search_rows)
        # Losses count as if over every training row, so that the search's and the published ones compare.
        self.to_all_rows = len(training) / self.searched
        self.min_support = (
            min(MIN_SUPPORT, len(training) // SUPPORT_SHARE) if options.min_support is None else options.min_support
        )

        is_too_rare = np.array([TermValues.of(read(leaf)).rows < self.min_support for leaf in features.leaves])
        self._chance_prices = ChancePrices.of(features, is_too_rare, task.discount, formulas)
        self._choice_price = CHOICE_PRICE * task.choice_factor * task.discount
        step = LOSS_STEP * min(max(self.searched / DEAR_ROWS, 1), 3)
        self._loss_step = step * self.searched / self.dataset.design_effect

    def measure(self, genomes: Array) -> tuple[Array, Array]:
        loss = self.task.borne(self._losses(genomes, self.rows) * self.to_all_rows, genomes)
        loss = loss / self.to_all_rows + self._choice_price * self.space.choices(genomes)
        loss += self._chance_prices.while_searching(genomes)
        loss = np.round(loss / self._loss_step) * self._loss_step  # or the front would go on gaining in the last digits
        return np.column_stack([loss * self.to_all_rows, self.space.sizes(genomes)]), np.zeros(len(genomes))

    def evaluate(self, genomes: Array) -> Array:
        genomes = self.space.encode(genomes)
        variances = self.task.loss.assess(genomes, self.rows, self.cuts)[2][..., 1]
        losses = np.array([self.task.training_loss(self.sum_scores(genome)) for genome in genomes])
        penalties = (
            weight_penalty(self.formulas_of(genomes)[..., 1::STRIDE] ** 2 * variances * self.task.stiffness)
            .sum(axis=2)
            .sum(axis=1)
        )
        losses = self.task.borne(losses + penalties, genomes)
        return np.column_stack([losses + self.to_all_rows * self.prices(genomes), self.space.sizes(genomes)])

    def freedom(self, genome: Array) -> float:
        weights = np.count_nonzero(self.formulas_of(genome[None])[..., 2::STRIDE])
        return float(self.task.discount * weights + PRICE_FREEDOM * self.prices(genome[None])[0])

    def sum_scores(self, genome: Array) -> Array:
        """The (formulas, training rows) values of the bare sums."""
        return self.model_of(self._sums(genome)).scores(self.dataset.training.values, len(self.dataset.training))

    def prices(self, models: Array) -> Array:
        """What each model pays for its choices, in the searched rows' loss."""
        choices = self.space.choices(models)
        return np.asarray(self._choice_price * choices + self._chance_prices.of_models(models, choices))

    def best_children(self, parents: Array, change: Change, sign: int = 0) -> Array:
        return self.task.loss.children(parents, change, self._choice_price, sign, self.rows, self.cuts)

    def fitted(self, models: Array, sign: int = 0, rows: Rows | None = None) -> Array:
        """Newton steps, halved where they overshoot, until each model has settled."""
        rows, models = rows or self.rows, models.copy()
        losses, moving = self._losses(models, rows), np.arange(len(models))
        for _ in range(FIT_STEPS):
            old = models[moving]
            new = self.newton_step(old, sign, rows)
            new_losses = self._losses(new, rows)
            same_terms = (new != 0).sum(axis=1) >= (old != 0).sum(axis=1)
            for _ in range(6):
                if (worse := ~(new_losses <= losses[moving] + 1e-3) & same_terms).any():
                    new[worse] = (new[worse] + old[worse]) / 2
                    new_losses[worse] = self._losses(new[worse], rows)
            gains = np.where(same_terms, losses[moving] - new_losses, np.inf)
            models[moving[gains > 0]], losses[moving[gains > 0]] = new[gains > 0], new_losses[gains > 0]
            moving = moving[gains > 1e-3 + 1e-6 * new_losses]
            if not len(moving):
                break
        return models

    def newton_step(self, models: Array, sign: int, rows: Rows, dropped: Array | None = None) -> Array:
        """One step on the weights of each formula in turn, after taking out the (models, formulas) `dropped` terms."""
        count = len(models)
        dropped = np.full((count, self.space.formulas), -1) if dropped is None else dropped
        for formula, own in enumerate(dropped.T):
            change = Change(np.full(count, formula), own.copy(), np.zeros((count, 0, MAX_FACTORS)), np.zeros(count))
            models = self.task.loss.children(models, change, 0.0, sign, rows, self.cuts)
        return models

    def formulas_of(self, models: Array) -> Array:
        """A view of the shape (models, formulas, width)."""
        return models.reshape(len(models), self.space.formulas, WIDTH)

    def expressions(self, genome: Array) -> list[Expression]:
        return list(map(self.task.finished, self._sums(genome)))

    def _sums(self, genome: Array) -> list[Expression]:
        return [self._expression(formula) for formula in genome.reshape(-1, WIDTH)]

    def _expression(self, genome: Array) -> Expression:
        intercept = float(genome[0]) * self.task.unit
        if self.task.origin:  # without the last digits, which adding it spoils
            intercept = float(f"{intercept + self.task.origin:.14g}")
        formula: Expression = ("number", intercept)
        for weight, *codes in genome[1:].reshape(-1, STRIDE).tolist():
            if codes[0]:
                term: Expression = ("number", abs(weight) / self._unit(codes))
                for code in filter(None, codes):
                    term = ("mul", term, self._factor(int(code)))
                formula = ("sub" if weight < 0 else "add", formula, term)
        return formula

    def error_rates(self, genomes: Array) -> Array:
        rates = np.full((len(genomes), 2), np.nan)
        for column, rows in enumerate((self.rows, self.test_rows)):
            if len(rows.target):
                rates[:, column] = self.task.error_rate(self.task.loss.assess(genomes, rows, self.cuts)[1], rows)
        return rates

    def _losses(self, models: Array, rows: Rows) -> Array:
        return self.task.loss.assess(models, rows, self.cuts)[0]

    def _unit(self, codes: Array | list[float]) -> float:
        """What a term's features were divided by, all together, over what the target was divided by."""
        unit = 1 / self.task.unit
        for feature, kind, _ in (factor_parts(int(code)) for code in codes if code):
            unit *= 1.0 if terms.NEGATED <= kind <= terms.AT_MOST else float(self.scales[feature])
        return unit

    def _factor(self, code: int) -> Expression:
        feature, kind, index = factor_parts(code)
        leaf, zero = self.features.leaves[feature], ("number", 0.0)
        if kind <= terms.NEGATED:
            return ("not", leaf) if kind else self.features.from_origin(leaf)
        value = float(self.thresholds[feature][index])
        cut = self.features.constant(leaf, value)
        if kind == terms.HINGE_UP:
            is_negative = value < 0 and cut[0] == "number"
            return ("max", ("add", leaf, ("number", -value)) if is_negative else ("sub", leaf, cut), zero)
        if kind == terms.HINGE_DOWN:
            return ("max", ("sub", cut, leaf), zero)
        factor = (("gt", "le", "max", "min")[kind - terms.ABOVE], leaf, cut)
        return factor if kind <= terms.AT_MOST else self.features.from_origin(leaf, factor)
