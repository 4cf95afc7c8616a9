"""From a table to the problem of classifying its rows."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from ..catalog import built_in
from ..errors import SkerryError
from ..spaces.trees.space import STANDARD_FUNCTIONS, Depth, Nodes
from ..tables import Table, read_table
from ..tables.dataset import DataOptions, Names, Text, make_dataset
from ..validation import Count, Number
from .classifier import Classifier
from .features import Features
from .terms_classifier import TermsClassifier
from .tree_classifier import TreeClassifier

TERMS_NODES, TREE_NODES = 100, 255


@dataclass(frozen=True)
class ClassifierOptions(DataOptions):
    model: Literal["terms", "tree"] = "terms"
    max_nodes: Nodes | None = None
    search_rows: Annotated[Count, Field(ge=100)] = 50_000  # the final fit and the figures use every row
    # For trees only.
    functions: Names | None = None
    constants: tuple[Number, Number] | None = None
    max_depth: Depth | None = None


def make_classifier(table: Table, target: str, options: ClassifierOptions, name: str) -> Classifier:
    if options.model == "terms" and (options.functions or options.constants or options.max_depth):
        raise SkerryError('functions, constants and max_depth shape trees. Set problem.model = "tree", or use gplab.')
    features = Features.of(make_dataset(table, target, options))
    if options.model == "terms":
        return TermsClassifier(features, name, options.search_rows, options.max_nodes or TERMS_NODES)
    return TreeClassifier(
        features,
        name,
        options.search_rows,
        functions=options.functions or STANDARD_FUNCTIONS,
        constants=options.constants,
        max_depth=options.max_depth or 17,
        max_nodes=options.max_nodes or TREE_NODES,
    )


def with_options(kind: type, **defaults: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Spread a function's first parameter, a dataclass of options, into parameters of their own."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        shared = inspect.signature(kind).parameters

        @functools.wraps(function)
        def wrapper(**arguments: Any) -> Any:
            return function(kind(**{name: arguments.pop(name) for name in shared}), **arguments)

        own = list(inspect.signature(function).parameters.values())[1:]
        parameters = [*own, *(one.replace(default=defaults.get(name, one.default)) for name, one in shared.items())]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return wrapper

    return decorate


@built_in("classify")
@with_options(ClassifierOptions)
def classify(options: ClassifierOptions, table: Path, target: Text, sheet: Text | None = None) -> Classifier:
    """A formula for one column of your own table; what `skerry classify` runs."""
    return make_classifier(read_table(table, [target], sheet), target, options, table.stem)
