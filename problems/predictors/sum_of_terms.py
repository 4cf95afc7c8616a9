"""The default model: a short sum of evolved terms, with weights that are fitted to the task's loss."""

from collections import defaultdict
from functools import reduce
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ..formulas.elementary import exp
from ..formulas.expression import Expression
from ..formulas.model import weighted_terms
from ..formulas.notation import as_text
from ..problem import View
from ..spaces.terms import STRIDE, WIDTH, moves
from ..tables.features import Features
from .effects import TermValues
from .options import FormulaOptions
from .prices import SIZE_PRICE
from .task import Task
from .terms_search import TermsSearch
from .views import Columns, OneSign

NEGLIGIBLE = 0.002  # of what the best formula gains over a constant
TINY_ROWS = 50
ROUNDING = 0.01  # the most that rounding a weight may move a typical row's score


class SumOfTerms(TermsSearch):
    """Adds to the search what users get from it: rounded formulas, a recommendation, and each term's support."""

    def __init__(self, features: Features, task: Task, options: FormulaOptions, name: str) -> None:
        super().__init__(features, task, options, name)
        self._size_price = SIZE_PRICE * self.task.discount * self.to_all_rows
        self._term_values: dict[Expression, TermValues] = {}

    def preference(self, objectives: Array) -> Array:
        """Larger formulas come second where a smaller one is as good as the best."""
        if not len(objectives):
            return np.zeros(0)
        loss, size = objectives.T
        scores, is_constant = loss + self._size_price * size, size == self.space.formulas
        best = np.argmin(scores)
        # Several formulas that each fall a little short are evidence together.
        if is_constant.any() and exp(scores[is_constant].min() - scores[~is_constant]).sum() < self.task.least_odds:
            return ~is_constant * 1.0
        standard_error = self.task.discount * np.sqrt(loss[best] * self.to_all_rows / 2)
        # A weak signal may lie within a standard error altogether.
        as_good = loss <= loss[best] + min(standard_error, NEGLIGIBLE * (loss.max() - loss[best]))
        return (size > size[as_good].min(initial=np.inf)) * 1.0

    def publish(self, genomes: Array) -> tuple[Array, Array]:
        training = self.dataset.training
        all_rows = self.rows_of(training, self.scales) if self.searched < len(training) else None
        models = self.fitted(self._supported(genomes), rows=all_rows)
        models = self._rounded(self._shrunk(models))
        if len(training) < TINY_ROWS and (is_perfect := self.error_rates(models)[:, 0] == 0).any():
            # So few rows cannot show that a larger formula is better than one which gets them all right.
            sizes = self.space.sizes(models)
            smallest = np.flatnonzero(is_perfect)[sizes[is_perfect].argmin()]
            models[sizes > sizes[smallest]] = models[smallest]
        return models, self.evaluate(models)

    def describe(self, genome: Array) -> dict[str, Any]:
        """`terms` gives each one's effect for a rise of `per`, or for being true if that is None."""
        described = []
        for formula, expression in enumerate(self.expressions(genome)):
            for weight, term in weighted_terms(expression):
                values = self._values_of(term)
                effect = self.task.term_effect(weight * (values.step or 1))
                about = {"rows": values.rows, "mean": values.mean, **effect, "per": values.step}
                owner = {"class": self.dataset.classes[formula]} if self.space.formulas > 1 else {}
                described.append({**owner, "term": as_text(term), "weight": weight, **about})
        return super().describe(genome) | {"terms": described}

    def parse(self, solutions: Any) -> Array:
        if any(isinstance(one, str) for one in solutions):
            raise SkerryError('Only a law can start from a written formula. Use --model tree, or model="tree".')
        return super().parse(solutions)

    def views(self) -> dict[str, View]:
        if self.space.formulas > 1:
            return {}
        return {"positive": OneSign(self, 1), "negative": OneSign(self, -1), "columns": Columns(self)}

    def defaults(self) -> dict[str, Any]:
        settings = self.space.defaults(2) | {
            "population": 50,
            # A longer search only overfits a small table, and takes too long on a large one.
            "generations": min(max(self.searched // 3, 600), 700, max(4_000_000 // self.searched, 120)),
            "weights": [1, self._size_price],
            "migration": {"every": 20, "migrants": 5, "emigrants": "random"},
            "island": [{}, {"view": "positive"}, {}, {"view": "negative"}],
            # Patience is cheap on few rows, and a wide table needs more draws before all features have had a turn.
            "stagnation": max(min(60_000 // self.searched, 100), 15, len(self.scales) // 4),
            "least_gain": NEGLIGIBLE,  # on many rows some point of the front always gains a little, by fitting noise
        }
        if self.space.formulas > 1:
            return dict(settings | self._for_many_classes(settings))
        # A table of tests alone may follow an exact rule, which only the broad search finds.
        if self.dataset.classes and self.space.cuts.any():
            return dict(settings | self._for_two_classes(settings))
        return dict(settings)

    def _for_two_classes(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Small broods from parents near the best model, with each child chosen among many terms, get there sooner.

        The last gains in training do not hold out, so it also stops earlier.
        """
        usual, features = settings["generations"], len(self.scales)
        return {
            # Few rows leave time for more children, which a product of three columns needs in order to be found.
            "population": min(max(20_000 // self.searched, 8), 20),
            "generations": max(usual // 4, 120, min(usual, features)),
            "least_gain": 0.01,
            "mutation": moves(candidates=48),
            "migration": {"every": 10, "migrants": 3},
            "island": [
                _best_of(20),
                _best_of(8) | {"view": "positive"},
                _best_of(3),
                _best_of(8) | {"view": "negative"},
            ],
        }

    def _for_many_classes(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A step changes one formula of several, so a good model is the end of a much longer line of descent.

        Further islands mostly repeat that line, so unless the user asks for more, one follows the recipes in turn.
        """
        longer = 1 + self.space.formulas // 2
        return {key: settings[key] * longer for key in ("generations", "stagnation")} | {
            "islands": 1,
            "population": 12,
            "front_size": 40,
            "least_gain": 0.004,
            "mutation": moves(candidates=32),
            "migration": {"every": 20, "migrants": 3},
            "island": [_best_of(size) for size in (30, 12, 40, 2)],
        }

    def _values_of(self, term: Expression) -> TermValues:
        if term not in self._term_values:
            training = self.dataset.training
            self._term_values[term] = TermValues.of(self.model_of([term]).scores(training.values, len(training))[0])
        return self._term_values[term]

    def _supported(self, models: Array) -> Array:
        """The models without their terms, and tests within terms, that rest on too few rows."""
        models = models.copy()
        for formula_row in models.reshape(-1, WIDTH):
            terms, weights = formula_row[1:].reshape(-1, STRIDE), defaultdict[tuple[int, ...], float](float)
            for weight, *codes in terms[terms[:, 1] > 0].tolist():
                weights[self._without_narrow_tests(tuple(int(code) for code in codes if code))] += weight
            terms[:] = 0
            for term_row, kept in zip(terms, sorted(weights), strict=False):
                term_row[: 1 + len(kept)] = weights[kept], *kept
        while self.min_support:
            dropped = np.full((len(models), self.space.formulas), -1)
            for row, model in enumerate(models):
                for formula, expression in enumerate(self.expressions(model)):
                    support = [self._values_of(term).rows for _, term in weighted_terms(expression)]
                    if support and min(support) < self.min_support:
                        dropped[row, formula] = np.argmin(support)
            if not (weak := (dropped >= 0).any(axis=1)).any():
                break
            models[weak] = self.newton_step(models[weak], 0, self.rows, dropped[weak])
        return models

    def _without_narrow_tests(self, codes: tuple[int, ...]) -> tuple[int, ...]:
        """A test that switches a product off in only a few rows has been fitted to those rows."""

        def values(factors: tuple[int, ...]) -> TermValues:
            return self._values_of(reduce(lambda left, right: ("mul", left, right), map(self._factor, factors)))

        for place, code in enumerate(codes if len(codes) > 1 else ()):
            others = codes[:place] + codes[place + 1 :]
            if values((code,)).step is None and values(others).nonzero - values(codes).nonzero < self.min_support:
                return self._without_narrow_tests(others)
        return codes

    def _shrunk(self, models: Array) -> Array:
        """In place, with scores drawn towards their mean by the share of the gain that chance would have given.

        Terms that were chosen for fitting well look stronger than they are (van Houwelingen and le Cessie,
        Statistics in Medicine 9, 1990). Each choice's price counts among the degrees of freedom.
        """
        task = self.task
        constant = task.training_loss(self.sum_scores(self.fitted(np.zeros_like(models[:1]))[0]))
        for model in models:
            scores, formulas = self.sum_scores(model), model.reshape(-1, WIDTH)
            by_chance = self.freedom(model) * task.chance_share(constant - task.training_loss(scores))
            kept = round(max(1 - by_chance, 0.5), 2)
            if kept < 1:
                shifts = task.best_shifts(kept * (scores - task.origin) + task.origin)
                formulas[:, 0] = kept * formulas[:, 0] + shifts / task.unit
                formulas[:, 1::STRIDE] *= kept
        return models

    def _rounded(self, models: Array) -> Array:
        """In place, with the intercept making up for the change in each term's mean."""
        origin, target_unit = self.task.origin, self.task.unit
        losses, _, all_moments = self.task.loss.assess(models, self.rows, self.cuts)
        for model, loss, moments in zip(models, losses * self.to_all_rows, all_moments, strict=True):
            tolerance = ROUNDING * self.task.resolution(loss)
            for formula, spreads in zip(model.reshape(-1, WIDTH), moments, strict=True):
                for term, (mean, variance) in enumerate(spreads[: np.count_nonzero(formula[2::STRIDE])]):
                    at = 1 + STRIDE * term
                    unit = self._unit(formula[at + 1 : at + STRIDE])
                    rounded = _shortened(formula[at] / unit, tolerance / (np.sqrt(variance) * unit + 1e-300)) * unit
                    formula[0] += (formula[at] - rounded) * mean
                    formula[at] = rounded
                intercept = _shortened(formula[0] * target_unit + origin, tolerance * target_unit)
                formula[0] = (intercept * (abs(intercept) > tolerance * target_unit) - origin) / target_unit + 0.0
        return models


def _best_of(size: int) -> dict[str, Any]:
    """An island whose parents win tournaments of this size."""
    return {"selection": {"name": "tournament", "size": size}}


def _shortened(value: float, tolerance: float) -> float:
    """With two significant digits, or as many more as it takes to stay within the tolerance."""
    candidates = (float(f"{value:.{digits}e}") for digits in range(1, 17))
    return next((rounded for rounded in candidates if abs(rounded - value) <= tolerance), float(value)) + 0.0
