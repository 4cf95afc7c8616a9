"""From a table to the problem of choosing its columns."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...base.validation import Count, Text
from ..catalog import built_in, with_options
from ..tables import Table, read_table
from ..tables.dataset import Dataset, make_dataset
from ..tables.options import DataOptions
from ..tables.targets import read_target, read_two_classes
from .cross_validated import CrossValidatedSubsets, curved_estimator, load_estimator
from .linear import LinearSubsets
from .separability import SeparatingSubsets
from .subsets import ColumnSubsets


@dataclass(frozen=True)
class SelectionOptions(DataOptions):
    """Those of the table, and then how a subset is judged."""

    max_features: Count = 20
    score: Literal["additive", "linear", "separability"] = "additive"
    quantity: bool | None = None  # whether the target is a number to predict rather than a class
    # Giving an estimator, a scoring or a cv has subsets judged by cross-validation instead.
    estimator: Any = None
    scoring: Any = "auto"  # one of scikit-learn's, or "own" for the estimator's `score`
    folds: Annotated[Count, Field(ge=2)] = 5
    cv: Any = None  # a scikit-learn splitter, in place of `folds`


def make_selection(
    table: Table, target: str, options: SelectionOptions, name: str, labels: Array | None = None
) -> ColumnSubsets:
    """The problem of finding the few columns that predict the column `target`, which may number some `labels`."""
    is_cross_validated = (
        options.estimator is not None or options.cv is not None or options.scoring not in ("auto", "own")
    )
    if options.weight or table.weight not in (None, *options.ignore):
        remedy = "Leave out problem.weight" if options.weight else f"Pass --ignore {table.weight!r}"
        raise SkerryError(f"Feature selection counts every row alike. {remedy}.")
    if options.score == "separability":
        if is_cross_validated:
            raise SkerryError("The separability score uses no estimator, scoring or cv. Leave one of the two out.")
        classes = read_target(table, target, is_numeric=False)
        if options.test_size is None and classes.smallest_class < 4:  # a table of one row a class has none to spare
            options = dataclasses.replace(options, test_size=0.0)
        return SeparatingSubsets(make_dataset(table, classes, options), options.max_features, name)
    estimator, is_quantity = None, options.quantity
    if options.estimator is not None:
        from sklearn.base import is_regressor

        estimator = load_estimator(options.estimator)
        is_quantity = is_regressor(estimator)
    dataset = make_dataset(table, read_target(table, target, is_quantity, options.decimal), options)
    if not is_cross_validated:
        return LinearSubsets(dataset, options.max_features, name, curved=options.score == "additive")
    estimator = curved_estimator(not dataset.classes) if estimator is None else estimator
    cv = options.folds if options.cv is None else options.cv
    labels = _labels(table, dataset, estimator) if labels is None else labels[list(map(int, dataset.classes))]
    return CrossValidatedSubsets(dataset, options.max_features, name, estimator, cv, options.scoring, labels)


def _labels(table: Table, dataset: Dataset, estimator: Any) -> Array:
    """Whole numbers stay, as do words that class weights name. Other words are numbered, with the positive one as 1."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in dataset.classes):
        return np.array(list(map(int, dataset.classes)))
    weights = [value for key, value in estimator.get_params().items() if key.endswith("class_weight")]
    if any(isinstance(value, dict) and value.keys() & set(dataset.classes) for value in weights):
        return np.array(dataset.classes)
    order = read_two_classes(table, dataset.target, None).classes if len(dataset.classes) == 2 else dataset.classes
    return np.array(list(map(order.index, dataset.classes)))


@built_in("select")
@with_options(SelectionOptions)
def select(
    options: SelectionOptions, table: Path, target: Text, sheet: Text | None = None, encoding: Text | None = None
) -> ColumnSubsets:
    """The few columns of your own table that predict another; what `skerry select` runs."""
    return make_selection(read_table(table, [target], sheet, encoding), target, options, table.stem)
