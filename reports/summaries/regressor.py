"""A regressor's result, in words: the formula first, then how well it does, then the other sizes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...base.text import counted
from .formula import figures_table, how_tested, legend, other_sizes, terms_table
from .generic import front_charts
from .sections import Block, Code, Section, Table
from .table_use import left_out
from .text import shortened

if TYPE_CHECKING:
    from ...islands import Result, Solution
    from ..charts import Chart

FIGURES = {"r2": "R²", "rmse": "root mean squared error", "mae": "mean absolute error"}
CLEARLY_WORTHIER = 5  # in log-likelihood
ALL_BUT_EXACT = 1e-9  # of the variance: what is left by rounding to five digits


def regressor_sections(result: "Result") -> list[Section]:
    """For a sum of terms and for a law alike."""
    best = result.best
    if any("factor" in term for term in best.get("terms", ())):
        terms = terms_table(best, "how it multiplies the prediction", "factor", lambda term: f"{term['factor']:.3g}")
    else:
        terms = terms_table(best, "what it adds to the prediction", "effect", lambda term: f"{term['effect']:+.3g}")
    figures = figures_table(result, FIGURES | {"baseline": "root mean squared error of the mean"}, _written)
    sizes = other_sizes(result, {"r2": "R²"}, _written, with_formulas="terms" not in best)
    return [
        Section(
            "The formula",
            [*_formula(best), *_form(result), terms, _deciding(result), _other_model(result)],
            lambda: _effects(result),
        ),
        Section(
            "How well it does", [how_tested(result), figures, _cautions(best), left_out(best)], lambda: _fit(result)
        ),
        Section("Other sizes", [sizes], lambda: front_charts(result)),
    ]


def _formula(best: "Solution") -> list[Block]:
    from ...problems.formulas.notation import as_lines

    lines = legend(best)
    if best.get("worth", 0) is None:
        lines.append("It has a pole, too fast a wave, or over half as many constants as rows, so trust it little.")
    elif "exact_error" in best and best["objectives"]["error"] <= best["exact_error"]:
        lines.append("It fits the training rows exactly.")
    elif best["train_unexplained"] < ALL_BUT_EXACT:
        lines.append("It fits the training rows to about five digits or more.")
    if best.get("is_relative"):
        lines.append(
            "The noise grows with the value, so the fit counts relative errors. For plain ones, use --scale linear."
        )
    rule = f"{best['target']} is predicted by this formula of {counted(best['size'], 'node')}:"
    return [rule, Code("\n".join(as_lines(best["expression"]))), "\n".join(lines)]


def _form(result: "Result") -> list[Block]:
    best = result.best
    if "form" not in best:
        return []
    rows = [
        (
            name,
            f"{one['value']:.13g}",
            "not fixed by the data" if one["standard_error"] is None else f"{one['standard_error']:.3g}",
        )
        for name, one in best["constants"].items()
    ]
    rival = max(result.front, key=lambda one: one["worth"] or 0)
    verdict = "A short search found no law that does clearly better."
    # No search chose the form's nodes, so the same curve in fewer of them is no better.
    refund = best.get("node_price", 0) * max(best["size"] - rival["size"], 0)
    if (rival["worth"] or 0) > (0 if best["worth"] is None else best["worth"] + refund) + CLEARLY_WORTHIER:
        verdict = f"A short search found a law of {rival['size']} nodes that is worth more, with {_brief(rival)}"
    return [Table(f"The constants of {best['form']}", ("", "value", "standard error"), rows), verdict]


def _written(name: str, value: float) -> str:
    if name != "r2":
        return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:.3g}"
    if 0.999 < value <= 0.99999:
        return f"{value:.6f}"
    if value > 0.999:
        return "1" if value == 1 else f"1 - {1 - value:.1e}"
    return f"{value:z.3f}" if value > -100 else f"{value:.2g}"


def _brief(found: Mapping[str, Any]) -> str:
    part, label = ("test", "held-out") if found["test_r2"] is not None else ("train", "training")
    return f"a {label} R² of {_written('r2', found[f'{part}_r2'])}:\n  {shortened(found['formula'], 300)}"


def _deciding(result: "Result") -> str | None:
    deciding, without = result.best["deciding_columns"], result.summary.get("without_deciding")
    lines = [f"{name!r} alone explains {share:.1%} of the variance." for name, share in list(deciding.items())[:5]]
    if lines:
        lines.append("If such a column is worked out from the target, leave it out with --ignore.")
    if without:
        lines.append(f"Without {'it' if len(deciding) == 1 else 'them'}, this has {_brief(without)}")
    return "\n".join(lines)


def _other_model(result: "Result") -> str | None:
    other = result.summary.get("other_model")
    if not (other and (other["is_better"] or other.get("is_simpler"))):
        return None
    what = "A law" if other["model"] == "tree" else "A sum of terms"
    verdict = "clearly better" if other["is_better"] else "as well with far fewer nodes"
    return f"{what} would do {verdict}: try --model {other['model']}. A short search found this, with {_brief(other)}"


def _cautions(best: "Solution") -> str:
    lines = []
    if not best["columns"]:
        lines.append("No column helps by more than chance would, so the formula is a constant.")
    elif best["test_rows"] and best["test_rmse"] >= best["test_baseline"]:
        lines.append("On the held-out rows, the formula does no better than the mean.")
    if undefined := best["train_undefined"] + (best["test_undefined"] or 0):
        lines.append(
            f"The formula is undefined in {counted(undefined, 'row')}, where the figures take the mean instead."
        )
    return "\n".join(lines)


def _effects(result: "Result") -> list["Chart"]:
    from ..formula_charts import effects_chart, importance_chart

    effects = result.attachment["effects"]
    return [effects_chart(effects, "prediction"), importance_chart(effects, "prediction")] if effects else []


def _fit(result: "Result") -> list["Chart"]:
    from ..prediction_charts import fit_chart, residuals_chart

    return [fit_chart(result), residuals_chart(result)]
