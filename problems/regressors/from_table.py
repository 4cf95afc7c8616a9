"""From a table to the problem of predicting one of its quantities."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...base.errors import SkerryError
from ...base.validation import Text
from ..catalog import built_in, with_options
from ..laws.law import LARGEST_VALUE
from ..predictors.predictor import Predictor
from ..predictors.sum_of_terms import SumOfTerms
from ..tables import Table, read_table
from ..tables.cells import parse_numbers
from ..tables.dataset import make_dataset
from ..tables.features import Features
from ..tables.identifiers import is_named_serial
from ..tables.targets import read_quantity
from .form_law import Form, FormLaw
from .options import RegressorOptions
from .scales import suitable_task
from .table_law import TableLaw


def make_regressor(table: Table, target: str, options: RegressorOptions, name: str) -> Predictor:
    """The problem of finding a formula for the column `target`."""
    if options.form:
        options = replace(options, model="tree")
    if options.model == "terms" and (options.functions or options.max_depth):
        raise SkerryError('functions and max_depth shape trees. Use --model tree, or model="tree".')
    quantity = read_quantity(table, target, options.decimal)
    if not 1 / LARGEST_VALUE < np.abs(quantity.values[quantity.labelled]).max() < LARGEST_VALUE:
        raise SkerryError(f"{table.origin}: {quantity.name!r} is beyond 1e100 or below 1e-100. Give it in other units.")
    others = [one for one in table.columns if one != quantity.name and one not in options.ignore]
    if options.model == "tree" or len(others) == 1:
        # Times such as 0, 1, 2, … look like row numbers, and here they are likelier to be what the target depends on.
        options = replace(options, keep=(*options.keep, *(one for one in others if _is_measured(table, one, options))))
    if options.form:
        form = Form.read(options.form, table, quantity.name)
        options = replace(options, keep=(*options.keep, *form.columns))
        return FormLaw(form, Features.of(make_dataset(table, quantity, options)), options, name)
    dataset = make_dataset(table, quantity, options)
    if options.model == "tree":
        return TableLaw(Features.of(dataset), options, name)
    features = Features.of(dataset, with_sets=True)
    return SumOfTerms(features, suitable_task(features, options), options, name)


@built_in("regress")
@with_options(RegressorOptions)
def regress(
    options: RegressorOptions, table: Path, target: Text, sheet: Text | None = None, encoding: Text | None = None
) -> Predictor:
    """A formula or a law for a quantity in your own table; what `skerry regress` runs."""
    return make_regressor(read_table(table, [target], sheet, encoding), target, options, table.stem)


def _is_measured(table: Table, name: str, options: RegressorOptions) -> bool:
    """Whether it holds whole numbers, under a name that does not say that they count or group the rows."""
    if is_named_serial(name) or name in (table.find(one) for one in (options.group, options.time) if one):
        return False
    values, unreadable, _ = parse_numbers(table.numerals(name), options.decimal or ".")
    return not len(unreadable) and not (values % 1).any()
