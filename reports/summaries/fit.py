"""A model that was fitted by least squares: its values to the digits that the data bear, and what to beware of."""

import itertools
import math
from typing import TYPE_CHECKING, Any

from ...base.text import counted
from .generic import generic_sections
from .sections import Block, Code, Section, Table
from .text import listed, named_values, number, shortened
from .variables import TERMINAL_ROWS, searched_range

if TYPE_CHECKING:
    from ...islands import Result, Solution
    from ..charts import Chart

STRONG_CORRELATION = 0.95


def fit_sections(result: "Result") -> list[Section]:
    best = result.best
    if not best.get("intervals"):
        return generic_sections(result)

    def charts() -> list["Chart"]:
        from ..least_squares_charts import fit_charts

        return fit_charts(best)

    ranges = result.attachment.get("variables", {})
    values = best.get("variables") or {f"x[{at}]": value for at, value in enumerate(best["genome"].tolist())}
    rows = [
        (name, *_estimate(best, name, value), searched_range(ranges[name]) if ranges else "")
        for name, value in values.items()
    ]
    opening = (
        f"Best: {named_values(best['objectives'])}, the sum of {counted(best['residual_count'], 'squared residual')}, "
        f"whose standard deviation is {best['residual_deviation']:.3g}."
    )
    others = [(one["loss"], shortened(one["solution"], 200)) for one in best["alternatives"]]
    facts = [f"{key}: {named_values(best[key]):.300}" for key in ("constraints", "equalities", "extras") if key in best]
    blocks: list[Block | None] = [
        opening,
        Table("", ("variable", "value", "95% interval", "searched" if ranges else ""), rows, TERMINAL_ROWS),
        Code("\n".join(facts)) if facts else None,
        "\n".join(_cautions(best)),
        Table("Other optima fit as well:", (*best["objectives"], "solution"), others) if others else None,
        best["assumptions"],
    ]
    return [Section("The fit", blocks, charts)]


def _estimate(best: "Solution", name: str, value: Any) -> tuple[str, str]:
    """The value and its interval, to two digits of the interval's narrower side."""
    if name not in best["intervals"]:
        return shortened(number(value), 60), ""
    if name in best["unidentified"]:
        return "?", "not identified"
    low, high = best["intervals"][name]
    place = math.floor(math.log10((high - low) / 2 or 1e-300)) - 1

    def text(one: float) -> str:
        if -7 < place < 1 or not (rounded := round(one, -place)):
            return f"{round(one, -place) + 0.0:.{min(max(-place, 0), 6) if one else 0}f}"
        digits = min(max(math.floor(math.log10(abs(rounded))) - place, 0) + 1, 10)
        return f"{rounded:.0f}" if place > 0 and abs(rounded) < 1e7 else f"{rounded:.{digits}g}"

    return text(value), f"{text(low)} to {text(high)}"


def _cautions(best: "Solution") -> list[str]:
    lines, names = [], list(best["intervals"])
    if not (best["is_stationary"] or "constraints" in best or "equalities" in best):
        lines.append("The fit has not converged, so do not trust the intervals. Give it more evaluations.")
    if loose := listed(best["unidentified"], separator=", "):
        lines.append(f"The data do not pin down {loose}. Fix a value from other knowledge, or measure something else.")
    if pressed := listed(best["at_bound"], separator=", "):
        lines.append(f"At a bound: {pressed}. The fit may be better beyond it.")
    pairs = [
        (value, f"{one} and {other} ({max(min(value, 0.999), -0.999):.3f})")
        for (row, one), (column, other) in itertools.combinations(enumerate(names), 2)
        if abs(value := best["correlations"][row][column] or 0) >= STRONG_CORRELATION
    ]
    if strongest := listed([text for _, text in sorted(pairs, key=lambda pair: -abs(pair[0]))], 5):
        lines.append(f"Strongly correlated: {strongest}.")
    return lines
