"""A model as a Python module, with plain arithmetic or with SymPy. It reads cells as `predict` does."""

import inspect
from collections.abc import Callable

from ...base.dates import days_of
from ..tables.columns import BELOW_LIMIT, BLANK_NUMBERS, READABLE, UNDRESSING, CategoryColumn, NumberColumn
from .definition import Definition
from .expression import ALL_FUNCTIONS, CONSTANTS, PLAIN, Expression, inputs, summands, written
from .notation import as_text

READERS = f'''
BLANKS = {BLANK_NUMBERS!a}
UNDRESSING = {UNDRESSING!a}
READABLE = {READABLE!a}


def _folded(cell):
    return "".join(letter.lower()[0] for letter in str("" if cell is None else cell).strip())


def _number(cell, fill, decimal=".", unit="", percent=None):
    """A blank counts as `fill`, the median of the training rows. `percent` says whether training had % signs."""
    text = bare = _folded(cell)
    if text in BLANKS:
        return fill
    if isinstance(cell, str):
        if unit:
            bare = re.sub(r"\\s?" + re.escape(unit) + r"\\s?", "", bare, count=1)
        for pattern, replacement in UNDRESSING:
            bare = re.sub(pattern, replacement, bare)
        marks = [mark for mark in (decimal, ".", ",") if re.match(READABLE[mark], bare, re.ASCII)]
        if not marks:
            raise ValueError(f"{{cell!r}} is not a number.")
        cell = bare.replace("," if marks[0] == "." else ".", "").replace(",", ".")
    value = float(cell) / (2 if re.match({BELOW_LIMIT!a}, text) else 1)
    if percent is False if "%" in text else percent and 0 < abs(value) < 1:
        raise ValueError(f"{{text!r}} may be 100 times off. Write it as in training, with or without %.")
    return value if math.isfinite(value) else fill


def _is(cell, spellings):
    """An unseen category equals none."""
    return float(_folded(cell) in spellings)


def _or_nan(function, *arguments):
    """Where a function is undefined, so is the formula."""
    try:
        return function(*arguments)
    except (ValueError, OverflowError):
        return math.nan
'''

DATE_READER = """

def _date(cell, fill, *settings):
    if _folded(cell) in (*BLANKS, "nat"):
        return fill
    days = days_of(_folded(cell), *settings)
    if days is None:
        raise ValueError(f"{cell!r} is not a date written as in training.")
    return days


"""

SYMPY_VALUE = """

def _value(part, values):
    value = part.func(*(_value(one, values) for one in part.args)) if part.args else values.get(part, part)
    return sympy.Float(float(value)) if value.is_real else sympy.nan
"""
SYMPY_CLASS = """

class {name}(sympy.Function):
    @classmethod
    def eval(cls, {arguments}):
        if all(argument.is_Number for argument in [{arguments}]):
            return sympy.Float({value})
"""


def as_python(model: Definition) -> str:
    """A module with a function of one row for each score and output, such as `probability` and `predict`."""
    names, functions = _input_names(model), []
    for name, formula in model.formulas.items():
        lines = [f"    {names[leaf]} = {_reading(model, leaf)}" for leaf in inputs(formula)]
        for index, (head, part) in enumerate(summands(formula)):
            assignment = "=" if not index else "+=" if head == "add" else "-="
            lines.append(f"    g {assignment} {_code(part, names, _plain_template)}")
        functions.append(f"\n\ndef {name}(row: dict) -> float:\n" + "\n".join(lines) + "\n    return g\n")
    return f'"""A model found by Skerry."""\n\n{_preamble(model, "")}{"".join(functions)}{_outputs(model)}'


def as_sympy(model: Definition) -> str:
    """Protected and logical functions become SymPy functions of their own, which wait for numbers."""
    names, classes = _input_names(model), {}

    def template(name: str) -> str:
        function, title = ALL_FUNCTIONS[name], (f"p{name}" if name in PLAIN else name).title()
        if function.sympy:
            return function.sympy
        arguments = "abc"[: function.arity]
        value = function.python.format(*(f"float({argument})" for argument in arguments))
        classes[name] = SYMPY_CLASS.format(name=title, arguments=", ".join(arguments), value=value)
        return f"{title}({', '.join(['{}'] * function.arity)})"

    parts = [
        f"{name} = sympy.Symbol({leaf[1] if leaf[0] == 'column' else as_text(leaf)!a})\n"
        for leaf, name in names.items()
    ]
    for name, formula in model.formulas.items():
        variable = name.replace("score", "formula", 1)
        values = "".join(f"        {names[leaf]}: sympy.Float({_reading(model, leaf)}),\n" for leaf in inputs(formula))
        parts.append(
            f"\nwith sympy.evaluate(False):\n    {variable} = sympy.sympify({_code(formula, names, template)})\n\n\n"
            f"def {name}(row: dict) -> float:\n    values = {{\n{values}    }}\n"
            f"    return float(_value({variable}, values))\n"
        )
    preamble = _preamble(model, "\nimport sympy\n")
    return (
        f'"""A model found by Skerry. `formula` is the SymPy expression."""\n\n{preamble}{SYMPY_VALUE}'
        f"{''.join(classes.values())}\n\n{''.join(parts)}{_outputs(model)}"
    )


def _preamble(model: Definition, imports: str) -> str:
    if not any(isinstance(column, NumberColumn) and column.dates for column in model.columns.values()):
        return f"import math\nimport re\n{imports}{READERS}"
    source = inspect.getsource(days_of).encode("ascii", "backslashreplace").decode()
    return f"import datetime\nimport math\nimport re\n{imports}{READERS}{DATE_READER}{source}"


def _outputs(model: Definition) -> str:
    working = model.outcome.working()
    if working:
        names: dict[tuple[str, ...], str] = {("score", name): f"g{n}" for n, name in enumerate(model.formulas, 1)}
        lines = [f"{variable} = {name}(row)" for (_, name), variable in names.items()]
        names |= {("score", name): name for name in working}
        lines += [f"{name} = {_code(one, names, _plain_template)}" for name, one in working.items()]
    else:
        names, lines = {("score", name): f"{name}(row)" for name in model.formulas}, []
    *outputs, (_, prediction) = (
        (name, _code(one, names, _plain_template)) for name, one in model.outcome.outputs().items()
    )
    shared, start = "", ""
    if working:
        variables = ", ".join(names.values())
        body = "".join(f"    {line}\n" for line in lines)
        shared, start = f"\n\ndef _scores(row):\n{body}    return {variables}\n", f"    {variables} = _scores(row)\n"
    functions = [f"\n\ndef {name}(row: dict) -> float:\n{start}    return {code}\n" for name, code in outputs]
    kind, code = (
        ("str", f"{model.outcome.classes!a}[int({prediction})]") if model.outcome.classes else ("float", prediction)
    )
    about = '"""The prediction for one row, given as a dictionary by column name."""'
    return (
        shared + "".join(functions) + f"\n\ndef predict(row: dict) -> {kind}:\n    {about}\n{start}    return {code}\n"
    )


def _input_names(model: Definition) -> dict[tuple[str, ...], str]:
    return {leaf: f"x{number}" for number, leaf in enumerate(model.inputs(), 1)}


def _reading(model: Definition, leaf: Expression) -> str:
    column, cell = model.columns[leaf[1]], f"row[{leaf[1]!a}]"
    if isinstance(column, CategoryColumn):
        return f"_is({cell}, {[text for category in leaf[2:] for text in column.spellings[category]]!a})"
    fill = None if leaf[0] == "blank" else column.fill
    if column.dates:
        value = f"_date({cell}, {fill!r}, {column.dates!r}, {column.first_year}, {column.zone})"
    else:
        percent = True if column.refuses_fractions else False if column.refuses_percent else None
        value = f"_number({cell}, {fill!r}, {column.spelling.decimal!r}, {column.spelling.unit!a}, {percent})"
    return f"float({value} is None)" if leaf[0] == "blank" else value


def _plain_template(name: str) -> str:
    return ALL_FUNCTIONS[name].python


def _code(expression: Expression, names: dict[tuple[str, ...], str], template: Callable[[str], str]) -> str:
    return written(
        expression, lambda leaf: repr(float(leaf[1])) if leaf[0] in CONSTANTS else names[tuple(leaf)], template
    )
