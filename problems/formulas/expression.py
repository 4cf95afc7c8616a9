"""Expressions, and their meaning in float64.

An expression is a nested sequence, which JSON holds as it is: a function's name followed by its
arguments, or a leaf. The constant leaves are `("number", 2.5)` and `("date", days since 1970)`. Those that read a
column are `("column", name)`, `("blank", name)`, `("is", name, category)` and `("in", name, *categories)`.
In a model's outputs, `("score", name)` is the value of one of its formulas.

The heads `div`, `log`, `exp` and `sqrt` are the protected functions of standard GP, and are printed with a `p` before
them. The plain ones are `quotient`, `ln`, `exponential` and `root`, which give NaN where they are undefined.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from . import elementary

Expression = Sequence[Any]

CONSTANTS = ("number", "date")
TESTS = ("blank", "is", "in")
LEAVES = (*CONSTANTS, *TESTS, "column", "score")
EXP_LIMIT = 80.0
POWER_BINDING = 3
PLAIN = {"div": "quotient", "log": "ln", "exp": "exponential", "sqrt": "root"}  # by the head of the protected one


@dataclass(frozen=True)
class Function:
    """One function in every language. A value is true if it is above zero."""

    arity: int
    compute: Callable[..., Any]
    text: str
    latex: str
    python: str
    sql: str
    spreadsheet: str
    sympy: str | None = None  # if SymPy has the function
    binding: int = 9  # how tightly the text and LaTeX forms hold their arguments; brackets hold tightest


def _by_libm(name: str) -> Callable[[Array], Array]:
    def compute(values: Array) -> Array:
        from .libm import by_libm

        return by_libm(name, values, EXP_LIMIT)

    return compute


def logistic(log_odds: Array) -> Array:
    """The probability that has these log-odds."""
    return np.asarray(1 / (1 + elementary.exp(np.minimum(-log_odds, EXP_LIMIT))))


def _plain(compute: Callable[..., Array]) -> Callable[..., Array]:
    def where_defined(*arguments: Array) -> Array:
        values = compute(*arguments)
        return np.where(np.isfinite(values), values, np.nan)

    return where_defined


def _test(symbol: str, latex: str, compare: Callable[..., Array]) -> Function:
    condition = f"{{}} {symbol} {{}}"
    return Function(
        2, lambda a, b: compare(a, b) * 1.0,
        f"[{condition}]", rf"[{{}} {latex} {{}}]",
        f"float({condition})", f"(CASE WHEN {condition} THEN 1.0 ELSE 0.0 END)", f"IF({{}}{symbol}{{}},1,0)",
    )  # fmt: skip


# fmt: off
FUNCTIONS = {
    "add": Function(
        2, np.add, "{} + {}", "{} + {}",
        "({} + {})", "({} + {})", "({}+{})", "sympy.Add({}, {})", binding=1,
    ),
    "sub": Function(
        2, np.subtract, "{} - {}", "{} - {}",
        "({} - {})", "({} - {})", "({}-{})", "sympy.Add({}, sympy.Mul(-1, {}))", binding=1,
    ),
    "mul": Function(
        2, np.multiply, "{} * {}", r"{} \cdot {}",
        "({} * {})", "({} * {})", "{}*{}", "sympy.Mul({}, {})", binding=2,
    ),
    "div": Function(
        2, lambda a, b: a / np.where(b == 0, 1.0, b), "pdiv({}, {})", r"\operatorname{{pdiv}}({}, {})",
        "({} / ({} or 1.0))", "({} / COALESCE(NULLIF({}, 0.0), 1.0))", "({0}/IF({1}=0,1,{1}))",
    ),
    "sin": Function(
        1, _by_libm("sin"), "sin({})", r"\sin({})",
        "_or_nan(math.sin, {})", "SIN({})", "SIN({})", "sympy.sin({})",
    ),
    "cos": Function(
        1, _by_libm("cos"), "cos({})", r"\cos({})",
        "_or_nan(math.cos, {})", "COS({})", "COS({})", "sympy.cos({})",
    ),
    "log": Function(
        1, _by_libm("log"), "plog({})", r"\operatorname{{plog}}({})",
        "math.log(abs({}) or 1.0)", "LN(COALESCE(NULLIF(ABS({}), 0.0), 1.0))", "IF({0}=0,0,LN(ABS({0})))",
    ),
    "exp": Function(
        1, _by_libm("exp"), "pexp({})", r"\operatorname{{pexp}}({})",
        f"math.exp(min({{}}, {EXP_LIMIT}))", f"EXP(CASE WHEN {{0}} > {EXP_LIMIT} THEN {EXP_LIMIT} ELSE {{0}} END)",
        f"EXP(MIN({{}},{EXP_LIMIT:g}))",
    ),
    "sqrt": Function(
        1, lambda a: np.sqrt(np.abs(a)), "psqrt({})", r"\sqrt{{|{}|}}",
        "math.sqrt(abs({}))", "SQRT(ABS({}))", "SQRT(ABS({}))",
    ),
    "min": Function(
        2, lambda a, b: np.where(b < a, b, a), "min({}, {})", r"\min({}, {})",
        "min({}, {})", "(CASE WHEN {1} < {0} THEN {1} ELSE {0} END)", "MIN({},{})", "sympy.Min({}, {})",
    ),
    "max": Function(
        2, lambda a, b: np.where(b > a, b, a), "max({}, {})", r"\max({}, {})",
        "max({}, {})", "(CASE WHEN {1} > {0} THEN {1} ELSE {0} END)", "MAX({},{})", "sympy.Max({}, {})",
    ),
    "gt": _test(">", ">", np.greater),
    "le": _test("<=", r"\le", np.less_equal),
    "and": Function(
        2, lambda a, b: ((a > 0) & (b > 0)) * 1.0, "and({}, {})", r"\operatorname{{and}}({}, {})",
        "float({} > 0 and {} > 0)", "(CASE WHEN {} > 0 AND {} > 0 THEN 1.0 ELSE 0.0 END)", "IF(AND({}>0,{}>0),1,0)",
    ),
    "or": Function(
        2, lambda a, b: ((a > 0) | (b > 0)) * 1.0, "or({}, {})", r"\operatorname{{or}}({}, {})",
        "float({} > 0 or {} > 0)", "(CASE WHEN {} > 0 OR {} > 0 THEN 1.0 ELSE 0.0 END)", "IF(OR({}>0,{}>0),1,0)",
    ),
    "not": Function(
        1, lambda a: np.where(a > 0, 0.0, 1.0), "not({})", r"\operatorname{{not}}({})",
        "float(not {} > 0)", "(CASE WHEN {} > 0 THEN 0.0 ELSE 1.0 END)", "IF({}>0,0,1)",
    ),
    "if": Function(
        3, lambda a, b, c: np.where(a > 0, b, c), "if({}, {}, {})", r"\operatorname{{if}}({}, {}, {})",
        "({1} if {0} > 0 else {2})", "(CASE WHEN {} > 0 THEN {} ELSE {} END)", "IF({}>0,{},{})",
    ),
    "quotient": Function(
        2, _plain(np.divide), "{} / {}", r"\frac{{{}}}{{{}}}",
        "({} / ({} or math.nan))", "({} / NULLIF({}, 0.0))", "({}/({}))", "sympy.Mul({}, sympy.Pow({}, -1))", binding=2,
    ),
    "pow": Function(
        2, _plain(elementary.power), "{}**{}", "{{{}}}^{{{}}}",
        "_or_nan(math.pow, {}, {})",
        "(CASE WHEN {0} > 0 OR ({0} = 0 AND {1} >= 0) OR ({0} < 0 AND {1} = FLOOR({1})) THEN POW({0}, {1}) END)",
        "POWER({},{})", "sympy.Pow({}, {})", binding=POWER_BINDING,
    ),
    "square": Function(
        1, np.square, "{}**2", "{{{}}}^2",
        "_or_nan(math.pow, {}, 2)", "POW({}, 2)", "POWER({},2)", "sympy.Pow({}, 2)", binding=POWER_BINDING,
    ),
    "ln": Function(
        1, _plain(elementary.log), "log({})", r"\ln({})",
        "_or_nan(math.log, {})", "(CASE WHEN {0} > 0 THEN LN({0}) END)", "LN({})", "sympy.log({})",
    ),
    "exponential": Function(
        1, _plain(elementary.exp), "exp({})", r"\exp({})",
        "_or_nan(math.exp, {})", "(CASE WHEN {0} < 709.782712893384 THEN EXP({0}) END)", "EXP({})", "sympy.exp({})",
    ),
    "root": Function(
        1, np.sqrt, "sqrt({})", r"\sqrt{{{}}}",
        "_or_nan(math.sqrt, {})", "(CASE WHEN {0} >= 0 THEN SQRT({0}) END)", "SQRT({})", "sympy.sqrt({})",
    ),
    "tanh": Function(
        1, elementary.tanh, "tanh({})", r"\tanh({})", "math.tanh({})", "TANH({})", "TANH({})", "sympy.tanh({})"
    ),
    "abs": Function(1, np.abs, "abs({})", r"\left|{}\right|", "abs({})", "ABS({})", "ABS({})", "sympy.Abs({})"),
}
# For reading and for a model's outputs, and not for the search.
ALL_FUNCTIONS = FUNCTIONS | {
    "neg": Function(1, np.negative, "-{}", "-{}", "(-{})", "(0 - {})", "(0-{})", "sympy.Mul(-1, {})", binding=2),
    "logistic": Function(
        1, logistic, "logistic({})", r"\sigma({})",
        f"(1 / (1 + math.exp(min(-{{}}, {EXP_LIMIT}))))",
        f"(1.0 / (1.0 + EXP(CASE WHEN {{0}} < -{EXP_LIMIT} THEN {EXP_LIMIT} ELSE 0 - {{0}} END)))",
        f"(1/(1+EXP(MIN(-({{}}),{EXP_LIMIT:g}))))",
    ),
}
# fmt: on
# Each function's head, by the name that users give and see.
HEADS = {head: head for head in FUNCTIONS if head not in PLAIN.values()} | PLAIN | {f"p{head}": head for head in PLAIN}


def evaluate(expression: Expression, leaf: Callable[[Expression], Array]) -> Array:
    """`leaf` gives the values of the leaves that read a column."""
    head, *arguments = expression
    if head in LEAVES:
        return np.array(float(arguments[0])) if head in CONSTANTS else leaf(expression)
    values = [evaluate(argument, leaf) for argument in arguments]
    with np.errstate(all="ignore"):
        return ALL_FUNCTIONS[head].compute(*values)


def inputs(expression: Expression) -> list[tuple[str, ...]]:
    """The distinct leaves that read a column, from left to right."""
    return list(dict.fromkeys(tuple(leaf) for leaf in _leaves(expression) if leaf[0] not in CONSTANTS))


def with_leaves(expression: Expression, replacement: Callable[[Expression], Expression]) -> Expression:
    """With the `replacement` of each leaf in its place."""
    head, *arguments = expression
    return replacement(expression) if head in LEAVES else (head, *(with_leaves(one, replacement) for one in arguments))


def substituted(expression: Expression, columns: Mapping[str, Expression]) -> Expression:
    """With other expressions in the place of some columns."""
    return with_leaves(expression, lambda leaf: columns.get(leaf[1], leaf) if leaf[0] == "column" else leaf)


def has_dates(expression: Expression) -> bool:
    """Whether any of its constants is a date."""
    return any(leaf[0] == "date" for leaf in _leaves(expression))


def summands(expression: Expression) -> list[tuple[str, Expression]]:
    """A sum as its parts, each with the `add` or `sub` that joins it to those before."""
    if expression[0] in ("add", "sub"):
        return [*summands(expression[1]), (expression[0], expression[2])]
    return [("add", expression)]


def bare_sum(expression: Expression) -> Expression:
    """Of `exp(min(sum, cap))` or `max(sum, floor)`. Any other expression is its own."""
    inner = expression[1] if expression[0] == "exponential" else expression
    is_bounded = inner[0] == ("max" if inner is expression else "min") and inner[2][0] == "number"
    return inner[1] if is_bounded and inner[1][0] in ("add", "sub") else expression


def written(expression: Expression, leaf: Callable[[Expression], str], template: Callable[[str], str]) -> str:
    """In a language that brackets everything, given its leaves and its template for each function."""
    head, *arguments = expression
    if head in LEAVES:
        return leaf(expression)
    return template(head).format(*(written(argument, leaf, template) for argument in arguments))


def _leaves(expression: Expression) -> Iterator[Expression]:
    if expression[0] in LEAVES:
        yield expression
    else:
        for argument in expression[1:]:
            yield from _leaves(argument)
