"""The commands for tables: formulas and feature selection."""

import json
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..base.text import tell
from ..reports.summaries.run import summary_of
from .options import RunFolder, Search, spread

if TYPE_CHECKING:
    from ..islands import Result

TableFile = Annotated[Path, Argument(metavar="TABLE", help="A CSV, TSV, Excel, Parquet, Feather or ARFF file.")]
Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet, if several could be meant.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark, if the file leaves it open.")]
Encoding = Annotated[str | None, Option(help="Such as cp932, if the file is not Unicode or Windows-1252.")]
Size = Annotated[int | None, Option(help="Take the best formula of at most this many nodes instead.")]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")]
Folds = Annotated[int | None, Option(min=2, help="Train on every row, and cross-validate the whole search.")]


@dataclass
class Reading:
    """How a table is read, and how its rows are held out."""

    test_size: Annotated[float | None, Option(help="The share held out; 0 trains on every row. [default: 0.3]")] = None
    group: Annotated[str | None, Option(metavar="COLUMN", help="Keep rows that are equal in it on one side.")] = None
    time: Annotated[str | None, Option(metavar="COLUMN", help="Hold out the latest rows by this column.")] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out.")] = None
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Use one that looks like an identifier.")] = None
    categorical: Annotated[list[str] | None, Option(metavar="COLUMN", help="Read its numbers as categories.")] = None
    sheet: Sheet = None
    decimal: Decimal = None
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="Their order, if the file leaves it open.")] = None
    first_year: Annotated[int | None, Option(help="The earliest year that two digits can mean.")] = None
    encoding: Encoding = None


@spread
def classify(
    table: TableFile,
    target: Target,
    reading: Reading,
    search: Search,
    folds: Folds = None,
    weight: Weight = None,
    positive: Annotated[str | None, Option(metavar="CLASS", help="[default: yes, true or 1, else the rarer]")] = None,
    threshold: Annotated[
        float | None,
        Option(help="The probability above which a row is positive. [default: 0.5, unless a class is rare]"),
    ] = None,
    class_weight: Annotated[str | None, Option(metavar="balanced", help="Count all classes equally.")] = None,
    max_nodes: Annotated[int | None, Option(help="The largest formula, for each class. [default: 100]")] = None,
) -> str:
    """Evolve a readable formula that predicts a class."""
    if folds and reading.test_size is None:
        reading.test_size = 0
    own = {"positive": positive, "threshold": threshold, "class_weight": class_weight, "max_nodes": max_nodes}
    result = search.evolve("classify", table.stem, table=table, target=target, weight=weight, **own, **asdict(reading))
    return summary_of(_checked(result, folds, search), search.as_json)


@spread
def regress(
    table: TableFile,
    target: Target,
    reading: Reading,
    search: Search,
    model: Annotated[
        str | None, Option(metavar="terms|tree", help="A sum of terms for noisy tables, or a law. [default: terms]")
    ] = None,
    functions: Annotated[str | None, Option(metavar="NAME,…", help="Those of a law, such as div,exp,sin.")] = None,
    initial: Annotated[
        list[str] | None, Option(metavar="FORMULA", help='Start a law from this, such as "2 * exp(-t / 3)".')
    ] = None,
    form: Annotated[str | None, Option(metavar="FORMULA", help='Fit your own, such as "top * x / (half + x)".')] = None,
    scale: Annotated[
        str | None, Option(metavar="linear|log", help="On which errors count. [default: as the rows favour]")
    ] = None,
    folds: Folds = None,
    weight: Weight = None,
    max_nodes: Annotated[int | None, Option(help="The largest formula. [default: 100, or 50 for a law]")] = None,
) -> str:
    """Evolve a readable formula for a quantity, or find its law."""
    from ..applications.checks import try_other_model

    if folds and reading.test_size is None:
        reading.test_size = 0
    own = {
        "model": model or ("tree" if functions or initial or form else None),
        "functions": functions and [name.strip() for name in functions.split(",")],
        "max_nodes": max_nodes,
        "weight": weight,
        "form": form,
        "scale": scale,
    }
    if initial:
        search.changes = [f"initial={json.dumps(initial, ensure_ascii=False)}", *(search.changes or ())]
    result = search.evolve("regress", table.stem, table=table, target=target, **own, **asdict(reading))
    return summary_of(try_other_model(_checked(result, folds, search)), search.as_json)


def predict(
    folder: RunFolder,
    table: TableFile,
    size: Size = None,
    explain: Annotated[bool, Option("--explain", help="Add the three terms that moved each score most.")] = False,
    interval: Annotated[bool, Option("--interval", help="Add the ends of a quantity's 95% interval.")] = False,
    sheet: Sheet = None,
    decimal: Decimal = None,
    dates: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="Their order, if not that of training.")] = None,
    encoding: Encoding = None,
) -> str:
    """Print a table as CSV, with each row's prediction.

    A classifier adds its scores and probabilities.
    """
    from ..applications.models import load_model
    from ..base.spreadsheet import table_as_csv

    model = load_model(folder, size)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        found = model.predictions(
            table, explain=explain, interval=interval, sheet=sheet, decimal=decimal, dates=dates, encoding=encoding
        )
    for note in notes:
        tell(f"Note: {note.message}")
    return table_as_csv(found)


def export(
    folder: RunFolder,
    to: Annotated[str, Option(metavar="python|sympy|latex|sql|spreadsheet", help="The language.")] = "python",
    size: Size = None,
    table: Annotated[str, Option(help="The table that the SQL selects from.")] = "data",
) -> str:
    """Print the formula in another language."""
    from ..applications.models import load_model

    return load_model(folder, size).export(to, table)


@spread
def select(
    table: TableFile,
    target: Target,
    reading: Reading,
    search: Search,
    max_features: Annotated[int | None, Option(help="The most columns to choose. [default: 20]")] = None,
    score: Annotated[str | None, Option(metavar="additive|linear|separability", help="How to judge a subset.")] = None,
    estimator: Annotated[
        str | None, Option(help="Judge by cross-validating this, such as sklearn.svm.SVC or FILE.py:NAME.")
    ] = None,
    scoring: Annotated[str | None, Option(help="Cross-validate this score of scikit-learn's, such as roc_auc.")] = None,
    folds: Annotated[int | None, Option(help="Of that cross-validation. [default: 5]")] = None,
    quantity: Annotated[
        bool | None, Option("--quantity/--classes", help="[default: a quantity if it has over 20 distinct numbers]")
    ] = None,
) -> str:
    """Find the few columns that predict another."""
    own = {"max_features": max_features, "score": score, "quantity": quantity}
    own |= {"estimator": estimator, "scoring": scoring, "folds": folds}
    result = search.evolve("select", table.stem, table=table, target=target, **own, **asdict(reading))
    return summary_of(result, search.as_json)


def _checked(result: "Result", folds: int | None, search: Search) -> "Result":
    from ..applications.checks import cross_validate, refit_without_deciding_columns

    how = {"backend": search.backend, "address": search.address}
    if folds:
        tell(f"Repeating the search for {folds} folds.")
        result = cross_validate(result, folds, **how)
    return refit_without_deciding_columns(result, **how)
