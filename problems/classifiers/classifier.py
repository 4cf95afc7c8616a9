"""What the two kinds of formula share: the printed formula is the model, and every reported figure is its own."""

import functools
from abc import abstractmethod
from dataclasses import asdict
from typing import Any

import numpy as np

from ..compiled import Array
from ..compiled.random import random_state, shuffled_range
from ..formulas.expression import Expression
from ..formulas.model import Model
from ..problem import CompiledProblem
from ..spaces import Space
from ..tables.dataset import Part
from .features import Features
from .metrics import figures, roc_curve


class Classifier(CompiledProblem):
    """`measure` is the search's float32 estimate; `evaluate` scores the formula itself, on every training row."""

    kind = "classifier"
    monitored = ("train_error", "test_error")
    space: Any

    def __init__(self, space: Space, objectives: tuple[str, str], features: Features, name: str) -> None:
        super().__init__(space, objectives=objectives, name=name)
        self.features, self.dataset = features, features.dataset
        self._columns = {column.name: column for column in self.dataset.columns}

    @abstractmethod
    def expression(self, genome: Array) -> Expression: ...

    @abstractmethod
    def error_rates(self, genomes: Array) -> Array:
        """The (n, 2) shares of wrong training and test rows, as the search computes them."""

    def model(self, genome: Array) -> Model:
        return Model.over(self.expression(genome), self._columns, self.dataset.target, self.dataset.classes)

    def scores(self, genome: Array, part: Part) -> Array:
        return self.model(genome).scores(part.values, len(part))

    def monitor(self, genomes: Array) -> Array:
        is_new = np.append(True, (genomes[1:] != genomes[:-1]).any(axis=1))
        return self.error_rates(genomes[is_new])[np.cumsum(is_new) - 1]

    def text(self, genome: Array) -> str:
        return str(self.model(genome))

    def describe(self, genome: Array) -> dict[str, Any]:
        model = self.model(genome)
        described = {"formula": str(model), "size": self.space.sizes(genome[None])[0], "columns": list(model.columns)}
        for prefix, part in (("train", self.dataset.training), ("test", self.dataset.test)):
            found = figures(self.scores(genome, part), part.is_positive)
            described |= {f"{prefix}_{name}": value for name, value in found.items()}
        return described | {"expression": model.expression}

    def facts(self) -> dict[str, Any]:
        data = self.dataset
        majority = int(data.training.is_positive.mean() > 0.5)
        baselines = [
            (part.is_positive == majority).mean() if len(part) else None for part in (data.training, data.test)
        ]
        return {
            "target": data.target,
            "negative_class": data.classes[0],
            "positive_class": data.classes[1],
            "majority_class": data.classes[majority],
            "train_rows": len(data.training),
            "test_rows": len(data.test),
            "train_baseline": baselines[0],
            "test_baseline": baselines[1],
            "left_out": data.left_out,
            "unlabelled_rows": data.unlabelled,
        }

    def attachment(self, recommended: Array) -> dict[str, Any]:
        parts = {"training": self.dataset.training, "test": self.dataset.test}
        return {
            "columns": {name: asdict(column) for name, column in self._columns.items()},
            "roc": {name: roc_curve(self.scores(recommended, p), p.is_positive) for name, p in parts.items() if len(p)},
        }

    def fingerprint(self) -> dict[str, str]:
        return super().fingerprint() | {"data": self._digest}

    @functools.cached_property
    def _digest(self) -> str:
        return self.dataset.digest()


def search_sample(part: Part, limit: int) -> Array | slice:
    """At most `limit` rows, in the classes' own proportions."""
    if len(part) <= limit:
        return slice(None)
    rows = shuffled_range(random_state("search rows"), len(part))
    rows = rows[np.argsort(part.is_positive[rows], kind="stable")]
    return np.sort(rows[np.linspace(0, len(rows) - 1, limit).astype(int)])
