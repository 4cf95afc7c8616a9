"""A table made ready for learning: two classes, training and test rows, and the usable columns."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field

from ..compiled import Array
from ..errors import SkerryError, unknown
from ..validation import Positive, Rate, Whole
from .cells import decimal_marks, folded
from .columns import YES, Column, Values, category_counts, learn_column
from .table import Table

POSITIVE_WORDS = (*YES, "positive", "pos", "+", "+1")
BLANK_LABELS = ("", "na", "n/a", "#n/a", "nan", "null", "?")

Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
Names = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)]


@dataclass(frozen=True)
class DataOptions:
    test_size: Annotated[Rate, Field(lt=1)] = 0.3
    split_seed: Whole = 0  # a run's own seed, unless set
    positive: Text | None = None
    class_weight: tuple[Positive, Positive] | Literal["balanced"] | None = None  # negative, positive
    ignore: Names = ()
    keep: Names = ()  # columns to use although they look like identifiers
    categorical: Names = ()
    decimal: Literal[".", ","] | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """The training rows, or the test rows."""

    values: Values
    is_positive: Array

    def __len__(self) -> int:
        return len(self.is_positive)


@dataclass(frozen=True, eq=False)
class Dataset:
    target: str
    classes: tuple[str, str]  # negative, positive
    columns: tuple[Column, ...]
    training: Part
    test: Part
    class_weights: tuple[float, float]
    left_out: dict[str, str]  # column to reason
    unlabelled: int  # rows left out

    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.classes, self.columns, self.class_weights)).encode())
        for part in (self.training, self.test):
            for array in (part.is_positive, *part.values.values()):
                digest.update(array.data)
        return digest.hexdigest()


def make_dataset(table: Table, target: str, options: DataOptions) -> Dataset:
    target = table.find(target, "target column")
    classes, labels = _labels(table, target, options.positive)
    training, test = _split(table.origin, labels, classes, options)
    ignored, kept, categorical = (
        {table.find(name) for name in names} for names in (options.ignore, options.keep, options.categorical)
    )
    categorical |= table.declared_categories
    left_out = {name: "it was to be ignored" for name in table.columns if name in ignored}
    names = [name for name in table.columns if name != target and name not in ignored]
    marks = decimal_marks(table, [name for name in names if name not in categorical], options.decimal)
    columns, parts = [], (Part({}, labels[training] == 1), Part({}, labels[test] == 1))
    for name in names:
        learnt = learn_column(table, name, training, marks.get(name, "."), name in categorical, name in kept)
        if isinstance(learnt, str):
            left_out[name] = learnt
        else:
            columns.append(learnt[0])
            parts[0].values[name], parts[1].values[name] = learnt[1][training], learnt[1][test]
    if not columns:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:8])
        raise SkerryError(
            f"{table.origin} has no column to learn from besides {target!r}. "
            + (f"Left out: {reasons}. Use --keep for one that is no identifier." if reasons else "Check its separator.")
        )
    share = float(parts[0].is_positive.mean())
    weights = (
        (0.5 / (1 - share), 0.5 / share) if options.class_weight == "balanced" else options.class_weight or (1.0, 1.0)
    )
    return Dataset(target, classes, tuple(columns), *parts, weights, left_out, int((labels < 0).sum()))


def _labels(table: Table, target: str, positive: str | None) -> tuple[tuple[str, str], Array]:
    """The negative and positive class as the user spells them, and per row 0, 1, or -1 for a blank."""
    cells = table.columns[target]
    counts = category_counts(cells, blanks=("",))
    if len(counts) != 2:  # with two classes in all, even "NA" is one
        counts = category_counts(cells, BLANK_LABELS)
    if len(counts) != 2:
        found = [f"{spelling!r:.40} ({count})" for spelling, count in sorted(counts.values(), key=lambda c: -c[1])]
        raise SkerryError(
            f"{table.origin}: the target {target!r} must have two classes, but has {len(counts)}"
            f"{': ' * bool(found)}{', '.join(found[:10])}{', …' * (len(found) > 10)}. "
            "Choose another column, or recode this one."
        )
    if positive is None:
        chosen = max(reversed(counts), key=lambda text: (text in POSITIVE_WORDS, -counts[text][1]))
    elif (chosen := positive.strip().lower()) not in counts:
        raise unknown("class", positive, [spelling for spelling, _ in counts.values()])
    [other] = counts.keys() - {chosen}
    labels = np.asarray(pc.fill_null(pc.index_in(folded(cells), pa.array([other, chosen])), -1))
    return (counts[other][0], counts[chosen][0]), labels


def _split(origin: str, labels: Array, classes: tuple[str, str], options: DataOptions) -> tuple[Array, Array]:
    rows = np.flatnonzero(labels >= 0)
    if not options.test_size:
        return rows, rows[:0]
    from sklearn.model_selection import train_test_split

    # Classes are numbered by their spelling, so that the choice of the positive one does not move the split.
    strata = labels[rows] ^ (classes[0].lower() > classes[1].lower())
    try:
        training, test = train_test_split(
            rows, test_size=options.test_size, stratify=strata, random_state=options.split_seed % 2**32
        )
    except ValueError:
        training = test = rows[:0]
    if len(set(labels[training].tolist())) < 2:
        raise SkerryError(
            f"{origin} has too few rows of the class {classes[np.bincount(labels[rows]).argmin()]!r} to hold out "
            f"{options.test_size:.0%} for testing. Use --test-size 0 to train on every row."
        )
    return np.sort(training), np.sort(test)
