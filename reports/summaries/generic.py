"""The answer to any problem that has no wording of its own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...base.text import counted
from .sections import Block, Code, Section, Table
from .text import named_values, number, shortened
from .variables import charts_of_variables, variables_table

if TYPE_CHECKING:
    from ...islands import Result, Solution
    from ..charts import Chart

SHOWN_OF_FRONT = 12
COMMON_KEYS = (
    *("objectives", "feasible", "solution", "weighted_sum"),
    *("constraint_violation", "island", "generation", "genome", "measurements", "standard_error"),
)


def generic_sections(result: "Result") -> list[Section]:
    """The best solution and, with several objectives, a sample of the front."""
    best, front = result.best, result.front
    lines = []
    if not best["feasible"]:
        lines.append(
            f"Nothing feasible was found. This is infeasible by {best['constraint_violation']:.6g}, the least."
        )
    if len(front) > 1:
        weights = named_values(dict(zip(front.names, result.summary["weights"], strict=True)))
        lines.append(f"With the weights {weights}:")
    lines.append(f"Best: {_objectives_text(best)}")
    is_named = "variables" in best and "variables" in result.attachment
    shown_apart = (*COMMON_KEYS, "variables") if is_named else COMMON_KEYS
    facts = [
        f"{key}: {_fact_text(value)}" for key, value in best.items() if key not in shown_apart and value is not None
    ]
    if is_named:
        blocks: list[Block | None] = [
            "\n".join(lines),
            variables_table(result),
            Code("\n".join(facts)) if facts else None,
        ]
        answer = Section("The best solution", blocks, lambda: charts_of_variables(result))
    else:
        solution = Code("\n".join([shortened(best["solution"], 2000), *facts]))
        answer = Section("The best solution", ["\n".join(lines), solution])
    if len(front) == 1:
        return [answer]
    shown = min(len(front), SHOWN_OF_FRONT)
    spread = [front[place * (len(front) - 1) // (shown - 1)] for place in range(shown)]
    caption = f"The Pareto front has {len(front)} solutions" + (f"; here are {shown}." if shown < len(front) else ".")
    return [answer, Section("The trade-off", [front_table(result, caption, spread)], lambda: front_charts(result))]


def _objectives_text(best: "Solution") -> str:
    if "measurements" not in best:
        return named_values(best["objectives"])
    errors = {name: "" if error is None else f" ± {error:.2g}" for name, error in best["standard_error"].items()}
    means = ", ".join(f"{name} {number(value)}{errors[name]}" for name, value in best["objectives"].items())
    return f"{means} (mean and standard error of {counted(best['measurements'], 'fresh measurement')})"


def _fact_text(value: Any) -> str:
    return shortened(named_values(value) if isinstance(value, dict) else number(value), 300)


def front_table(result: "Result", caption: str, solutions: Sequence["Solution"]) -> Table:
    """Solutions of the front, with their objectives."""
    rows = [(*one["objectives"].values(), shortened(one["solution"], 80)) for one in solutions]
    return Table(caption, (*result.front.names, "solution"), rows)


def front_charts(result: "Result") -> list["Chart"]:
    """The picture of the front, if it has more than one solution."""
    from ..front_chart import front_chart

    return [front_chart(result)] if len(result.front) > 1 else []
