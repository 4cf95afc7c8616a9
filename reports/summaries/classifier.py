"""A classifier's result, in words: the model first, then how well it does, then the other sizes."""

from typing import TYPE_CHECKING, Any

from ...base.text import counted
from .formula import figure, figures_table, how_tested, legend, other_sizes, terms_table
from .generic import front_charts
from .sections import Block, Code, Section, Table
from .table_use import left_out, percent
from .text import shortened

if TYPE_CHECKING:
    from ...islands import Result, Solution
    from ..charts import Chart

MOST_COLUMNS = 10  # of a confusion matrix in words
FIGURES = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "log_loss": "log-loss",
}


def classifier_sections(result: "Result") -> list[Section]:
    """Runs of format 1 lack the intervals, the terms' support and the effects, which are then left out."""
    best = result.best
    formula = _class_formulas(best) if "classes" in best else _formula(best)
    terms = terms_table(best, "how it multiplies the odds", "odds ratio", _odds_ratio)
    figures = figures_table(result, FIGURES | {"baseline": f"accuracy of always {best['majority_class']!r}"}, _written)
    compared = {name: FIGURES[name] for name in ("log_loss" if "classes" in best else "auc", "accuracy")}
    return [
        Section("The formula", [*formula, terms, _deciding(result)], lambda: _model_charts(result)),
        Section(
            "How well it does",
            [how_tested(result), figures, _cautions(result), _confusion(best), left_out(best)],
            lambda: _figure_charts(result),
        ),
        Section("Other sizes", [other_sizes(result, compared, _written)], lambda: front_charts(result)),
    ]


def _class_formulas(best: "Solution") -> list[Block]:
    from ...problems.formulas.notation import as_lines

    rule = f"{best['target']} is the class whose formula is highest. Together they have {best['size']} nodes:"
    formulas = [
        f"{name!r}:\n" + "\n".join(f"    {line}" for line in as_lines(expression))
        for name, expression in zip(best["classes"], best["expressions"], strict=True)
    ]
    chances = "Each class's probability is exp(its value), divided by the sum of these over all classes."
    if any(best["shifts"]):
        chances += f" First add {', '.join(f'{shift:g}' for shift in best['shifts'])}, to undo the class weights."
    return [rule, Code("\n".join(formulas)), "\n".join([*legend(best), chances])]


def _formula(best: "Solution") -> list[Block]:
    from ...problems.formulas.notation import as_lines

    cut, calibration = best.get("cut", 0), best.get("calibration")
    rule = (
        f"{best['target']} is {best['positive_class']!r} (the positive class) where this formula of "
        f"{counted(best['size'], 'node')} is above {cut:.4g}, and {best['negative_class']!r} elsewhere:"
    )
    lines = legend(best)
    if calibration and not calibration["stepped"]:
        shifted = f"Its value {calibration['shift']:+g}" if calibration["shift"] else "Its value"
        lines.append(f"{shifted} is the log-odds, and the cut-off is a probability of {percent(best['threshold'])}.")
    if cut and best["threshold_rule"] == "auto":
        lines.append("One class is rare, so the cut-off was chosen on the training rows to find it; see --threshold.")
    return [rule, Code("\n".join(as_lines(best["expression"]))), "\n".join(lines)]


def _odds_ratio(term: dict[str, Any]) -> str:
    return f"{term['odds_ratio']:,.0f}" if 100 <= term["odds_ratio"] < 1e6 else f"{term['odds_ratio']:.3g}"


def _written(name: str, value: float) -> str:
    return f"{value:.3f}" if name in ("auc", "log_loss") else percent(value)


def _deciding(result: "Result") -> str | None:
    deciding, without = result.best.get("deciding_columns"), result.summary.get("without_deciding")
    if not deciding:
        return None
    lines = [
        f"{name!r} alone decides the class{'' if 'classes' in result.best else f' (training AUC {auc:.3f})'}."
        for name, auc in list(deciding.items())[:5]
    ]
    lines.append("If such a column is filled in after the class is known, leave it out with --ignore.")
    if without:
        part, label = ("test", "held-out") if without["test_accuracy"] is not None else ("train", "training")
        name = "log_loss" if "classes" in result.best else "auc"
        lines.append(
            f"Without {'it' if len(deciding) == 1 else 'them'}, the {label} {FIGURES[name]} is "
            f"{figure(without, part, name, _written)} and the accuracy {figure(without, part, 'accuracy', _written)}. "
            f"That formula is:\n  {shortened(without['formula'], 300)}"
        )
    return "\n".join(lines)


def _cautions(result: "Result") -> str | None:
    best = result.best
    interval = result.summary.get("cross_validation", best).get("test_intervals", {}).get("auc")
    if not best["columns"]:
        return "No column helps by more than chance would, so the formula is a constant."
    if interval and interval[0] <= 0.5:
        return "The interval of the AUC includes 0.5: these rows do not show that the formula beats chance."
    is_predicted = list(map(any, zip(*best["train_confusion"], strict=True)))
    if "classes" in best and not all(is_predicted):
        missed = ", ".join(
            repr(name) for name, is_ever in zip(best["classes"], is_predicted, strict=True) if not is_ever
        )
        return f"It never predicts {missed}. To find rare classes, try --class-weight balanced."
    if not all(is_predicted):
        return "It only ever predicts one class. To find the other, try --threshold or --class-weight balanced."
    return None


def _confusion(best: "Solution") -> Table | None:
    classes = best.get("classes") or (best["negative_class"], best["positive_class"])
    if len(classes) > MOST_COLUMNS:
        return None
    parts = [("training", best["train_confusion"]), ("held out", best["test_confusion"])]
    rows = [
        (label, repr(name), *counts)
        for label, matrix in parts
        for name, counts in zip(classes, matrix or (), strict=False)
    ]
    if len(classes) > 2:
        return Table(
            "Confusion matrix, with a column for each predicted class", ("", "actual", *map(repr, classes)), rows
        )
    return Table("Confusion matrix", ("", "actual", *(f"predicted {name!r}" for name in classes)), rows)


def _model_charts(result: "Result") -> list["Chart"]:
    from ..formula_charts import effects_chart, importance_chart, tree_chart

    charts = []
    if "error" in result.best["objectives"] and (tree := tree_chart(result.best["expression"])):
        charts.append(tree)
    if effects := result.attachment.get("effects"):
        classes = result.best.get("classes", ())
        measure = "probability" if classes else "log-odds"
        charts += [effects_chart(effects, measure, classes), importance_chart(effects, measure)]
    return charts


def _figure_charts(result: "Result") -> list["Chart"]:
    from ..prediction_charts import calibration_chart, confusion_chart, roc_chart

    if "classes" in result.best:
        return [confusion_chart(result), calibration_chart(result)]
    return [calibration_chart(result), roc_chart(result)] if "calibration" in result.attachment else [roc_chart(result)]
