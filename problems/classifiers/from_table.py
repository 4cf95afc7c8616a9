"""From a table to the problem of classifying its rows."""

from pathlib import Path

from ...base.errors import SkerryError
from ...base.validation import Text
from ..catalog import built_in, with_options
from ..predictors.predictor import Predictor
from ..predictors.sum_of_terms import SumOfTerms
from ..tables import Table, read_table
from ..tables.dataset import make_dataset
from ..tables.features import Features
from ..tables.targets import read_classes
from .options import ClassifierOptions
from .tasks import ManyClassTask, TwoClassTask
from .tree_classifier import TreeClassifier


def make_classifier(table: Table, target: str, options: ClassifierOptions, name: str) -> Predictor:
    """The problem of finding a formula for the column `target`."""
    if options.model == "terms" and (options.functions or options.constants or options.max_depth):
        raise SkerryError('functions, constants and max_depth shape trees. Set problem.model = "tree", or use gplab.')
    if options.model == "tree" and isinstance(options.threshold, float):
        raise SkerryError("A tree is evolved for its sign, so it takes no threshold. Use --class-weight instead.")
    classes = read_classes(table, target, options.positive)
    count = len(classes.classes)
    if count > 2 and (options.model == "tree" or isinstance(options.threshold, float)):
        what = "A tree's sign" if options.model == "tree" else "A threshold"
        raise SkerryError(f"{what} tells two classes apart, and {classes.name!r} has {count}. Use the default instead.")
    if isinstance(options.class_weight, tuple) and len(options.class_weight) != count:
        raise SkerryError(f"class_weight needs a number for each of {', '.join(map(repr, classes.classes))}, in order.")
    dataset = make_dataset(table, classes, options)
    if options.model == "tree":
        return TreeClassifier(Features.of(dataset), options, name)
    task = (TwoClassTask if count == 2 else ManyClassTask)(dataset, options)
    return SumOfTerms(Features.of(dataset, with_sets=True), task, options, name)


@built_in("classify")
@with_options(ClassifierOptions)
def classify(
    options: ClassifierOptions, table: Path, target: Text, sheet: Text | None = None, encoding: Text | None = None
) -> Predictor:
    """A formula for one column of your own table; what `skerry classify` runs."""
    return make_classifier(read_table(table, [target], sheet, encoding), target, options, table.stem)
