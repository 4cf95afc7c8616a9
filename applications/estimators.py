"""Skerry as scikit-learn estimators."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ..base.arrays import Array
from ..base.validation import checked_arguments
from ..islands.api import evolve
from ..islands.results.result import Result
from ..islands.settings.defaults.presets import implied_options
from ..problems import Problem
from ..problems.classifiers.from_table import make_classifier
from ..problems.classifiers.options import ClassifierOptions
from ..problems.features.from_table import SelectionOptions, make_selection
from ..problems.formulas.definition import free_name
from ..problems.formulas.outcomes import ManyClasses, Quantity, TwoClasses
from ..problems.regressors.from_table import make_regressor
from ..problems.regressors.options import RegressorOptions
from ..problems.tables.table import Table, speaks_arrow
from ..problems.tables.targets import MOST_NUMBERED_CLASSES
from .models import load_model

MOST_REPEATS = 10  # on average, up to which whole sample weights are counts of rows

Options = TypeVar("Options")


@dataclasses.dataclass(frozen=True)
class _Training:
    """What `fit` was given, as one table."""

    table: Table
    features: list[str]
    roles: dict[str, str]  # the names of the columns that are the "target", and perhaps "group" and "weight"
    classes: Array  # which the target column numbers


class _Evolving(BaseEstimator):
    """What the estimators share: reading X and y, and running the search."""

    random_state: Any
    islands: int | None
    population: int | None
    generations: int | None
    backend: str
    settings: Mapping[str, Any] | None
    _sorts_rows = False  # so that an array's rows give the same answer in any order

    def _evolve(self, problem: Problem, **more: Any) -> Result:
        is_whole = isinstance(self.random_state, int | np.integer)
        seed = int(self.random_state if is_whole else check_random_state(self.random_state).randint(2**31 - 1))
        own = {"seed": seed, "islands": self.islands, "population": self.population, "generations": self.generations}
        given = {key: value for key, value in (self.settings or {}).items() if not key.startswith("problem.")}
        settings: dict[str, Any] = own | more | given
        result = evolve(problem, backend=self.backend, **settings)
        for name in result.best["can_be_kept"]:
            reason = result.best["left_out"][name]
            warnings.warn(
                f"Left out {name!r}: {reason}. To use it: settings={{'problem.keep': [{name!r}]}}", stacklevel=3
            )
        return result

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """A data frame's columns as they are, text and all; anything else as checked numbers."""
        if hasattr(X, "iloc") and hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [X.iloc[:, index] for index in range(X.shape[1])]
        elif speaks_arrow(X):
            return self._arrow_columns(pa.table(X), reset)
        else:
            columns = list(validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan").T)
        if not (columns and len(columns[0])):
            raise ValueError(f"X has the shape {X.shape}, but needs at least one row and one column.")
        return dict(zip(self._names(), columns, strict=True))

    def _arrow_columns(self, table: pa.Table, reset: bool) -> dict[str, Any]:
        if not (table.num_rows and table.num_columns) or len(set(table.column_names)) < table.num_columns:
            raise ValueError("X needs at least one row and one column, and a different name for each column.")
        if reset:
            self.feature_names_in_, self.n_features_in_ = np.array(table.column_names, dtype=object), table.num_columns
        elif table.num_columns != self.n_features_in_ or (
            hasattr(self, "feature_names_in_") and table.column_names != self._names()
        ):
            raise ValueError(f"X has the columns {table.column_names}, but those in fit were {self._names()}.")
        return dict(zip(self._names(), table.columns, strict=True))

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]))

    def _training(self, X: Any, y: Any, groups: Any, weights: Any = None, is_quantity: bool = False) -> _Training:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        columns, y = self._columns(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(range(len(next(iter(columns.values())))), y, groups)
        if y.dtype == object and any(label is None or str(label) in ("nan", "<NA>") for label in y):
            raise ValueError("y has missing labels. Drop those rows.")
        if not is_quantity:
            check_classification_targets(y)
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) < 2 and is_quantity:
            raise ValueError(f"y never varies in these {len(y)} sample(s), so there is nothing to predict.")
        if len(classes) < 2:
            raise ValueError(f"y holds one class only, {classes[0]!r}, so there is nothing to tell apart.")
        # Padded, so that the classes keep their order as text.
        labels = numbers if len(classes) <= 10 else np.char.zfill(numbers.astype(str), len(str(len(classes))))
        added, rows = {"target": y if is_quantity else labels}, np.arange(len(y))
        if groups is not None:
            added["group"] = np.asarray(groups)
        if weights is not None:
            weights = _check_sample_weight(weights, y, ensure_non_negative=True)
            if (weights % 1).any() or weights.mean() > MOST_REPEATS:
                added["weight"] = weights
            else:
                rows = rows.repeat(weights.astype(int))
        if self._sorts_rows and not hasattr(self, "feature_names_in_") and not hasattr(X, "iloc"):
            rows = rows[np.lexsort([numbers[rows], *(column[rows] for column in columns.values())])]
        roles = {role: free_name(role, tuple(columns)) for role in added}
        table = Table.from_columns(columns | {roles[role]: values for role, values in added.items()}, "X")
        table = dataclasses.replace(table, columns={name: cells.take(rows) for name, cells in table.columns.items()})
        return _Training(table, list(columns), roles, classes)

    def _options(self, kind: type[Options], training: _Training, **given: Any) -> Options:
        """Every row is for training, and only a named column can look like an identifier."""
        fixed: dict[str, Any] = {
            "test_size": 0,
            "keep": () if hasattr(self, "feature_names_in_") else training.features,
        }
        fixed |= {role: name for role, name in training.roles.items() if role != "target"}
        own = {
            key.removeprefix("problem."): value
            for key, value in (self.settings or {}).items()
            if key.startswith("problem.")
        }
        return kind(**checked_arguments(kind, fixed | given | own, ""))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class _Formula(_Evolving):
    """What the classifier and the regressor share."""

    _sorts_rows = True

    def _keep(self, result: Result, training: _Training) -> None:
        best = result.best
        for name in best["deciding_columns"] if hasattr(self, "feature_names_in_") else ():
            warnings.warn(f"{name!r} alone decides the target. Was it known before the target was?", stacklevel=3)
        self.model_ = dataclasses.replace(load_model(result), header=tuple(training.features))
        self.formula_, self.size_, self.terms_ = best["formula"], best["size"], best.get("terms", [])
        self.front_ = [{"size": one["size"], "formula": one["formula"], **one["objectives"]} for one in result.front]
        self.front_.sort(key=lambda one: one["size"])
        self.left_out_ = _left_out(result, training)

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.scores_of(Table.from_columns(self._columns(X, reset=False), "X"))


class FormulaClassifier(ClassifierMixin, _Formula):
    """Evolves one readable formula for two classes, or one for each of more.

    It takes a data frame's text and blanks as they are.

    `threshold` is the probability above which `predict` gives `classes_[1]`. By default it is one half, unless a
    class has under a fifth of the rows: then it is chosen to find that class. `settings` are further keys of a
    run file.

    After `fit`, `formula_` is its text, `size_` its number of nodes, `terms_` each term's support and odds ratio,
    `threshold_` the cut-off, `left_out_` the columns that it was not offered, and `model_.export("sql")` writes
    it in another language. With many classes, `formula_` has a line for each of `classes_`.
    """

    def __init__(
        self,
        *,
        max_nodes: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: float | str = "auto",
        preset: str = "default",
        islands: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        backend: str = "local",
        settings: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_nodes, self.class_weight, self.threshold, self.preset = max_nodes, class_weight, threshold, preset
        self.islands, self.population, self.generations = islands, population, generations
        self.backend, self.settings, self.random_state = backend, settings, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Small whole weights count as repeated rows, and others as relative. Rows in `groups` count for less."""
        training = self._training(X, y, groups, sample_weight)
        classes = training.classes
        weights: Any = self.class_weight
        if isinstance(weights, Mapping):
            if strangers := [label for label in weights if label not in classes.tolist()]:
                raise ValueError(f"class_weight names {strangers[0]!r}, but the classes are {classes.tolist()}.")
            weights = [weights.get(label, 1.0) for label in classes.tolist()]
        given = {"class_weight": weights, "max_nodes": self.max_nodes, **implied_options(self.preset)}
        given["positive"] = "1" if len(classes) == 2 else None
        options = self._options(ClassifierOptions, training, threshold=self.threshold, **given)
        result = self._evolve(
            make_classifier(training.table, training.roles["target"], options, "X"), preset=self.preset
        )
        self._keep(result, training)
        outcome = self.model_.outcome
        assert isinstance(outcome, TwoClasses | ManyClasses)
        # A class whose rows all have the weight zero is missing from the model.
        self.classes_ = classes[list(map(int, outcome.classes))]
        self._outcome = dataclasses.replace(outcome, classes=tuple(map(str, self.classes_.tolist())))
        formulas = dict(zip(self._outcome.score_names, self.model_.formulas.values(), strict=True))
        self.model_ = dataclasses.replace(self.model_, outcome=self._outcome, formulas=formulas)
        self.terms_ = [one | {"class": classes[int(one["class"])]} if "class" in one else one for one in self.terms_]
        self.threshold_ = result.best.get("threshold")
        return self

    def decision_function(self, X: Any) -> Array:
        """The formula's value less its cut-off, which is above zero for `classes_[1]`; or (rows, classes) values."""
        scores = self._scores(X)
        return scores[0] - self._outcome.cut if isinstance(self._outcome, TwoClasses) else scores.T

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes), calibrated to the training rows whatever the class weights."""
        scores = self._scores(X)
        if isinstance(self._outcome, ManyClasses):
            return self._outcome.probabilities(scores).T
        assert self._outcome.calibration
        chance = self._outcome.calibration.probabilities(scores[0])
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        values = self.decision_function(X)
        return np.asarray(self.classes_[(values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)])


class FormulaRegressor(RegressorMixin, _Formula):
    """Evolves one readable formula for a quantity. It takes a data frame's text and blanks as they are.

    `model="terms"` is a sum of terms, for noisy tables. `model="tree"` looks for a law with fitted constants, over
    `functions`, and from the written formulas in `initial` if there are any. `form` fits a formula of your own, such
    as `"top * x / (half + x)"`. `scale` is `"linear"` or `"log"`, unless the training rows are to say on which errors
    count. `settings` are further keys of a run file.

    After `fit`, `formula_` is its text, `size_` its number of nodes, `front_` the best formula of each size, `terms_`
    each term's support and effect, `constants_` each `value` and `standard_error` of a form, and
    `model_.export("sql")` writes it in another language.
    """

    def __init__(
        self,
        *,
        model: str = "terms",
        max_nodes: int | None = None,
        functions: Sequence[str] | None = None,
        initial: Sequence[str] | None = None,
        form: str | None = None,
        scale: str = "auto",
        islands: int = 4,
        population: int | None = None,
        generations: int | None = None,
        backend: str = "local",
        settings: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.model, self.max_nodes, self.functions, self.initial = model, max_nodes, functions, initial
        self.form, self.scale = form, scale
        self.islands, self.population, self.generations = islands, population, generations
        self.backend, self.settings, self.random_state = backend, settings, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` and `groups` are as for `FormulaClassifier`."""
        if y is not None:
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", ensure_min_samples=0)
        training = self._training(X, y, groups, sample_weight, is_quantity=True)
        given = {"model": self.model, "max_nodes": self.max_nodes, "functions": self.functions}
        options = self._options(RegressorOptions, training, form=self.form, scale=self.scale, **given)
        problem = make_regressor(training.table, training.roles["target"], options, "X")
        result = self._evolve(problem, initial=self.initial)
        self._keep(result, training)
        self.constants_ = result.best.get("constants", {})
        return self

    def predict(self, X: Any) -> Array:
        """The formula's value in each row, or NaN where it is undefined."""
        return np.asarray(self._scores(X)[0])

    def predict_interval(self, X: Any) -> Array:
        """The (rows, 2) ends of intervals that hold 95% of new rows' targets."""
        predictions, outcome = self._scores(X)[0], self.model_.outcome
        assert isinstance(outcome, Quantity)
        return outcome.interval(predictions)


class FeatureSelector(SelectorMixin, _Evolving):
    """Chooses at most `max_features` columns, by a fast additive model or by cross-validating `estimator`.

    `scoring` and `cv` are scikit-learn's, and either one also has subsets cross-validated. Without `scoring`, a
    rare class is scored by AUC. `criterion="linear"` allows no curves, and `"separability"` asks that discrete
    columns tell every two classes apart.

    After `fit`, `features_` names the chosen columns, `helps_` says whether they do better than chance would,
    and `front_` has the error and columns at each size.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_features: int = 20,
        criterion: str = "additive",
        scoring: Any = None,
        cv: Any = 5,
        islands: int = 4,
        population: int | None = None,
        generations: int | None = None,
        backend: str = "local",
        settings: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.max_features, self.criterion = estimator, max_features, criterion
        self.scoring, self.cv = scoring, cv
        self.islands, self.population, self.generations = islands, population, generations
        self.backend, self.settings, self.random_state = backend, settings, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with equal `groups` stay in one fold. Warns if no column helps."""
        is_quantity = y is not None and (
            type_of_target(y) == "continuous" if self.estimator is None else is_regressor(self.estimator)
        )
        if self.estimator is None and self.criterion != "separability" and y is not None and not is_quantity:
            is_quantity = np.asarray(y).dtype.kind in "iuf" and len(np.unique(np.asarray(y))) > MOST_NUMBERED_CLASSES
        training = self._training(X, y, groups, is_quantity=is_quantity)
        given = {"max_features": self.max_features, "score": self.criterion, "estimator": self.estimator}
        given |= {
            "scoring": self.scoring or "auto",
            "folds" if isinstance(self.cv, int | np.integer) else "cv": self.cv,
        }
        options = self._options(SelectionOptions, training, quantity=is_quantity, **given)
        result = self._evolve(make_selection(training.table, training.roles["target"], options, "X", training.classes))
        self.features_, self.helps_ = result.best["features"], result.best["helps"]
        self.left_out_ = _left_out(result, training)
        if not self.helps_:
            warnings.warn(
                f"No column helps: {self.features_} does no better than the baseline and chance.", stacklevel=2
            )
        self.front_ = [{"error": one["objectives"]["error"], "features": one["features"]} for one in result.front[::-1]]
        self.support_ = np.isin(training.features, self.features_)
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns: of a pandas frame as one, of any other frame as an Arrow table, and else as an array."""
        check_is_fitted(self, "support_")
        if hasattr(X, "iloc"):  # scikit-learn's own would insist on numbers
            validate_data(self, X, reset=False, skip_check_array=True)
            return X.iloc[:, self.support_]
        if speaks_arrow(X):
            return pa.table(self._columns(X, reset=False)).select(self.features_)
        return super().transform(X)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_


def _left_out(result: Result, training: _Training) -> dict[str, str]:
    return {name: reason for name, reason in result.best["left_out"].items() if name in training.features}
