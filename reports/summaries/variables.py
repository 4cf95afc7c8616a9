"""A solution's named variables."""

from typing import TYPE_CHECKING, Any

from .sections import Table
from .text import listed, number, shortened

if TYPE_CHECKING:
    from ...islands import Result
    from ..charts import Chart

TERMINAL_ROWS = 40


def variables_table(result: "Result") -> Table:
    """The best solution's values beside their ranges, so that one which is pressed against a bound stands out."""
    ranges = result.attachment["variables"]
    rows = [
        (name, shortened(number(value), 60), searched_range(ranges[name]))
        for name, value in result.best["variables"].items()
    ]
    return Table("", ("variable", "value", "searched"), rows, TERMINAL_ROWS)


def charts_of_variables(result: "Result") -> list["Chart"]:
    """The objective against each variable."""
    from ..variable_charts import variable_charts

    return variable_charts(result)


def searched_range(table: dict[str, Any]) -> str:
    if "choice" in table:
        return listed([str(option) for option in table["choice"]], 6, ", ", "")
    lower, upper = table.get("real") or table["integer"]
    step = f", in steps of {number(table['step'])}" if "step" in table else ""
    return f"{number(lower)} to {number(upper)}{step}" + (", log scale" if table.get("log") else "")
