"""A model as a Python module, with plain arithmetic or with SymPy."""

from collections.abc import Callable

from ..tables.cells import BLANK_NUMBERS
from ..tables.columns import CategoryColumn
from .expression import FUNCTIONS, LEAVES, Expression, inputs, summands
from .model import Model
from .notation import as_text

READERS = f'''
BLANKS = {BLANK_NUMBERS!r}


def _number(cell, fill, replacements=()):
    """A blank counts as `fill`, the median of the training rows."""
    if cell is None or str(cell).strip().lower() in BLANKS:
        return fill
    if isinstance(cell, str):
        for old, new in replacements:  # a point or comma is dropped only where it groups digits
            grouping = r"(?=(\\d\\d,)*\\d{{3}}\\b)" if old in ".," and not new else ""
            cell = re.sub(re.escape(old) + grouping, new, cell)
    return float(cell) if math.isfinite(float(cell)) else fill


def _is(cell, spellings):
    """An unseen category equals none."""
    return float("".join(letter.lower()[0] for letter in str("" if cell is None else cell).strip()) in spellings)


def _wave(function, value):
    return function(value) if math.isfinite(value) else math.nan
'''

PREDICT = '''

def predict(row: dict) -> str:
    """The class of one row, given as a dictionary by column name."""
    return {positive!a} if score(row) > 0 else {negative!a}
'''

SYMPY_FUNCTIONS = {"add": "Add", "mul": "Mul", "sin": "sin", "cos": "cos", "min": "Min", "max": "Max"}
SYMPY_VALUE = """

def _value(part, values):
    return part.func(*(_value(one, values) for one in part.args)) if part.args else values.get(part, part)
"""
SYMPY_CLASS = """

class {name}(sympy.Function):
    @classmethod
    def eval(cls, {arguments}):
        if all(argument.is_Number for argument in [{arguments}]):
            return sympy.Float({value})
"""


def as_python(model: Model) -> str:
    names = {leaf: f"x{number}" for number, leaf in enumerate(inputs(model.expression), 1)}
    lines = [f"    {name} = {_reading(model, leaf)}" for leaf, name in names.items()]
    for index, (head, part) in enumerate(summands(model.expression)):
        assignment = "=" if not index else "+=" if head == "add" else "-="
        lines.append(f"    g {assignment} {_code(part, names, lambda name: FUNCTIONS[name].python)}")
    score = "\n\ndef score(row: dict) -> float:\n" + "\n".join(lines) + "\n    return g\n"
    return f'"""A classifier found by Skerry."""\n\nimport math\nimport re\n{READERS}{score}{_predict(model)}'


def as_sympy(model: Model) -> str:
    """Protected and logical functions become SymPy functions of their own, which wait for numbers."""
    names = {leaf: f"x{number}" for number, leaf in enumerate(inputs(model.expression), 1)}
    classes = {}

    def template(name: str) -> str:
        function = FUNCTIONS[name]
        if name == "sub":
            return "sympy.Add({}, sympy.Mul(-1, {}))"
        if name not in SYMPY_FUNCTIONS:
            arguments = "abc"[: function.arity]
            value = function.python.format(*(f"float({argument})" for argument in arguments))
            classes[name] = SYMPY_CLASS.format(name=name.title(), arguments=", ".join(arguments), value=value)
        called = f"sympy.{SYMPY_FUNCTIONS[name]}" if name in SYMPY_FUNCTIONS else name.title()
        return f"{called}({', '.join(['{}'] * function.arity)})"

    formula = _code(model.expression, names, template)
    symbols = "".join(
        f"{name} = sympy.Symbol({leaf[1] if leaf[0] == 'column' else as_text(leaf)!a})\n"
        for leaf, name in names.items()
    )
    values = "".join(f"        {name}: sympy.Float({_reading(model, leaf)}),\n" for leaf, name in names.items())
    return (
        f'"""A classifier found by Skerry. `formula` is the SymPy expression."""\n\nimport math\nimport re\n\n'
        f"import sympy\n{READERS}{SYMPY_VALUE}{''.join(classes.values())}\n\n{symbols}\nwith sympy.evaluate(False):\n"
        f"    formula = sympy.sympify({formula})\n\n\ndef score(row: dict) -> float:\n"
        f"    values = {{\n{values}    }}\n    return float(_value(formula, values))\n{_predict(model)}"
    )


def _predict(model: Model) -> str:
    return PREDICT.format(negative=model.classes[0], positive=model.classes[1])


def _reading(model: Model, leaf: Expression) -> str:
    column, cell = model.columns[leaf[1]], f"row[{leaf[1]!a}]"
    if isinstance(column, CategoryColumn):
        return f"_is({cell}, {column.spellings[leaf[2]]!a})"
    spelling = f", {column.spelling.replacements()!a}" if column.spelling.replacements() else ""
    if leaf[0] == "blank":
        return f"float(_number({cell}, None{spelling}) is None)"
    return f"_number({cell}, {column.fill!r}{spelling})"


def _code(expression: Expression, names: dict[tuple[str, ...], str], template: Callable[[str], str]) -> str:
    head, *arguments = expression
    if head in LEAVES:
        return repr(float(arguments[0])) if head == "number" else names[tuple(expression)]
    return template(head).format(*(_code(argument, names, template) for argument in arguments))
