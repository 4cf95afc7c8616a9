"""The default score: how well a least-squares model on the subset would predict new rows."""

from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.kernels import inline, kernel
from ..compiled.bitwise import is_set, list_ones
from ..compiled.cholesky import reduce_row, substitute_forward
from ..compiled.lanes import FLOATS, aligned_floats, load, repeat, total
from ..compiled.maths import log, power
from ..compiled.random import below, uniform
from ..guidance import SuggestsItems
from ..tables.dataset import Dataset, Part, search_sample
from .curves import Curve
from .subsets import ColumnSubsets, Predicted

RIDGE = 1e-4
CURVE_DEGREE = 3
SEARCH_ROWS = 20_000
WORK = 4e10  # multiplications, by which the default number of generations is set


class LinearSubsets(ColumnSubsets, SuggestsItems):
    """If `curved`, each number column also brings a cubic in its rank, which makes the model an additive one."""

    def __init__(self, dataset: Dataset, max_features: int, name: str, curved: bool) -> None:
        super().__init__(dataset, max_features, name)
        rows = search_sample(dataset.training, SEARCH_ROWS)
        read, self.curved = self.features.reader(dataset.training, rows), curved
        self.rows = len(dataset.training.target[rows])
        self.independent_rows = self.rows / dataset.design_effect
        self.curves = [Curve.of(read(leaf), CURVE_DEGREE if curved else 0) for leaf in self.features.leaves]
        widths = [1 + curve.degree for curve in self.curves]
        basis = (
            one
            for leaf, curve in zip(self.features.leaves, self.curves, strict=True)
            for one in curve.basis(read(leaf))
        )
        self.values = _unit_rows(basis, sum(widths), self.rows)
        targets = [response[rows] for response in dataset.responses]
        self.links = _products(self.values, _unit_rows(targets, len(targets), self.rows))
        self.starts = np.searchsorted(self.column_of_feature.repeat(widths), np.arange(len(self.names) + 1))
        strength = np.maximum.reduceat((self.links**2).sum(axis=1), self.starts[:-1])
        self.strongest_first = np.argsort(-strength, kind="stable")
        self.most_features = int(np.sort(np.diff(self.starts))[-max_features:].sum())
        # The extended Bayesian information criterion: the best of many useless columns gains less than this.
        self.price = round(float(np.log(len(self.names)) + np.log(self.rows) / 2), 2)
        # Each class is evidence of its own, though the error is their mean.
        self._evidence = self.independent_rows * (len(targets) - 1 if curved and len(targets) > 2 else 1)

    @property
    def error_meaning(self) -> str:
        model = "an additive model, with a curve for each column," if self.curved else "a linear model"
        return f"the share of the target's variance that {model} leaves, by generalised cross-validation"

    def errors(self, genomes: Array) -> Array:
        return _errors(genomes, self.values, self.links, self.starts, self.independent_rows, self.most_features)

    def scale(self, objectives: Array) -> Array:
        return _as_log_likelihood(objectives, self._evidence)

    def suggest_items(self, random: Array, parents: Array, kept: Array) -> Array:
        return _suggest(random, parents, self.strongest_first)

    def helps(self, error: float, size: int) -> bool:
        without_columns = (self.independent_rows / max(self.independent_rows - 1, 1e-3)) ** 2
        return bool(self._evidence / 2 * np.log(without_columns / error) > self.price * size)

    def matrix(self, part: Part, chosen: Array) -> Array:
        read, features = self.features.reader(part), np.flatnonzero(chosen[self.column_of_feature])
        return np.column_stack(
            [one for at in features for one in self.curves[at].basis(read(self.features.leaves[at]))]
        )

    def predict_test_rows(self, chosen: Array) -> Predicted:
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        data = self.dataset
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000) if data.classes else Ridge())
        model.fit(self.matrix(data.training, chosen), data.training.target)
        return Predicted.by(model, self.matrix(data.test, chosen))

    def defaults(self) -> dict[str, Any]:
        affordable = WORK / (400 * self.rows * (1 + self.most_features**2 / 6))
        generations = int(np.clip(min(affordable, 20 * len(self.names)), 20, 400))
        return super().defaults() | {"population": 100, "generations": generations, "weights": [1, self.price]}


def _unit_rows(columns: Any, count: int, rows: int) -> Array:
    """Each centred and of length one, so that a product of two is their correlation."""
    values = aligned_floats(count, -(-rows // FLOATS) * FLOATS)
    for at, column in enumerate(columns):
        centred = column - np.mean(column)
        values[at, :rows] = centred / (np.sqrt((centred**2).sum()) or 1)
    values.flags.writeable = False
    return values


@inline
def _product(left: Array, one: int, right: Array, other: int) -> float:
    width, sums = left.shape[1], repeat(0.0)
    for offset in range(0, width, FLOATS):
        sums += load(left, one * width + offset) * load(right, other * width + offset)
    return float(total(sums))


@kernel
def _products(values: Array, targets: Array) -> Array:
    links = np.empty((len(values), len(targets)))
    for feature in range(len(values)):
        for target in range(len(targets)):
            links[feature, target] = _product(values, feature, targets, target)
    return links


@kernel
def _errors(genomes: Array, values: Array, links: Array, starts: Array, rows: float, most: int) -> Array:
    """Builds the Cholesky factor of the correlations a row at a time, skipping redundant features."""
    columns, used = np.empty(len(starts) + 4, np.int64), np.empty(most + 1, np.int64)
    factor, solutions = np.empty((most + 1, most + 1)), np.empty((links.shape[1], most + 1))
    errors = np.empty(len(genomes))
    for genome in range(len(genomes)):
        count, explained = 0, 0.0
        for column in columns[: list_ones(genomes, genome, columns)]:
            for feature in range(starts[column], starts[column + 1]):
                for earlier in range(count):
                    factor[count, earlier] = _product(values, feature, values, used[earlier])
                rest = reduce_row(factor, count, 1 + RIDGE)
                if rest > 10 * RIDGE:
                    factor[count, count], used[count] = np.sqrt(rest), feature
                    for target, solution in enumerate(solutions):
                        substitute_forward(factor, count, links[feature, target], solution)
                        explained += solution[count] * solution[count] / len(solutions)
                    count += 1
        freedom = max(rows - count - 1, 1e-3) / rows
        errors[genome] = max(1 - explained, RIDGE) / (freedom * freedom)
    return errors


@kernel
def _as_log_likelihood(objectives: Array, rows: float) -> Array:
    scaled = objectives.copy()
    for row in range(len(scaled)):
        scaled[row, 0] = rows / 2 * log(scaled[row, 0])
    return scaled


@kernel
def _suggest(random: Array, parents: Array, strongest_first: Array) -> Array:
    """Half of the time, favour the columns that say most on their own; else leave it to chance."""
    suggestions = np.full(len(parents), -1)
    for row in range(len(parents)):
        rank = int(power(len(strongest_first) + 1.0, uniform(random))) - 1
        column = strongest_first[min(rank, len(strongest_first) - 1)]
        if below(random, 2) and not is_set(parents, row, column):
            suggestions[row] = column
    return suggestions
