"""A model as one SQL query."""

import string
from collections import defaultdict

from ..tables.cells import BLANK_NUMBERS
from ..tables.columns import CategoryColumn
from .expression import FUNCTIONS, LEAVES, Expression, inputs, summands
from .model import Model

MAX_NESTING = 5  # deeper parts become columns of their own, since parsers have small stacks
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def as_sql(model: Model, table: str) -> str:
    """The table's rows with working columns `skerry_1`, … and, last, `prediction`."""
    query = _Query(model)
    parts, step = [], 1
    for index, (head, part) in enumerate(summands(model.expression)):
        code, _, ready = query.write(part)
        parts.append(code if not index else f"{'+' if head == 'add' else '-'} {code}")
        step = max(step, ready)
    query.steps[step].append("\n      ".join(parts) + " AS skerry_score")
    sources = [f"{_name(table)} AS t", *(f"skerry_step{number}" for number in range(step + 1))]
    selects = [",\n    ".join(["SELECT *", *query.steps[number]]) for number in range(step + 1)]
    steps = ", ".join(f"{sources[n + 1]} AS (\n  {select}\n  FROM {sources[n]}\n)" for n, select in enumerate(selects))
    negative, positive = map(_text, model.classes)
    return (
        f"WITH {steps}\nSELECT *, CASE WHEN skerry_score > 0 THEN {positive} ELSE {negative} END AS prediction\n"
        f"FROM {sources[-1]};\n"
    )


class _Query:
    def __init__(self, model: Model) -> None:
        self.steps: dict[int, list[str]] = defaultdict(list)
        self.count = 0
        self.names = {leaf: self._column(_reading(model, leaf), 0) for leaf in inputs(model.expression)}

    def write(self, expression: Expression) -> tuple[str, int, int]:
        """The code, how deeply it nests, and the first step that has all the columns it reads."""
        head, *arguments = expression
        if head in LEAVES:
            return (_number(arguments[0]) if head == "number" else self.names[tuple(expression)]), 0, 1
        codes, nestings, steps = zip(*map(self.write, arguments), strict=True)
        code = FUNCTIONS[head].sql.format(*codes)
        nesting = max(nestings) + (1 if head in ("add", "sub", "mul") else 2)
        if nesting < MAX_NESTING:
            return code, nesting, max(steps)
        return self._column(code, max(steps)), 0, max(steps) + 1

    def _column(self, code: str, step: int) -> str:
        self.count += 1
        self.steps[step].append(f"{code} AS skerry_{self.count}")
        return f"skerry_{self.count}"


def _reading(model: Model, leaf: Expression) -> str:
    # With its table's name, a misspelt column is an error; alone, SQLite would take it for text.
    column, cell = model.columns[leaf[1]], f"t.{_name(leaf[1])}"
    text = f"LOWER(TRIM(CAST({cell} AS TEXT)))"
    if isinstance(column, CategoryColumn):
        # SQLite lowers ASCII letters only.
        known = column.spellings[leaf[2]]
        cased = {form for one in known for form in (leaf[2], one, one.upper(), one.title(), one.capitalize())}
        spellings = sorted({form.translate(_ASCII_LOWER) for form in cased if _folded(form) in known} | set(known))
        return f"CASE WHEN COALESCE({text}, '') IN ({', '.join(map(_text, spellings))}) THEN 1.0 ELSE 0.0 END"
    is_blank = f"COALESCE({text}, '') IN ({', '.join(map(_text, BLANK_NUMBERS))})"
    if leaf[0] == "blank":
        return f"CASE WHEN {is_blank} THEN 1.0 ELSE 0.0 END"
    number = f"CAST({cell} AS DOUBLE PRECISION)"
    if not column.spelling.replacements():
        return f"CASE WHEN {is_blank} THEN {_number(column.fill)} ELSE {number} END"
    plain = f"CAST({cell} AS TEXT)"
    for old, new in column.spelling.replacements():
        plain = f"REPLACE({plain}, {_text(old)}, {_text(new)})"
    # The training file's spelling applies to text only, and not to a point that groups no digits.
    is_plain = f"LOWER(TYPEOF({cell})) NOT IN ('text', 'varchar')"
    if column.spelling.ignored == ".":
        is_plain += f" OR ({text} LIKE '%._%' AND {text} NOT LIKE '%,%' AND {text} NOT LIKE '%.___')"
    return (
        f"CASE WHEN {is_blank} THEN {_number(column.fill)} WHEN {is_plain} THEN {number} "
        f"ELSE CAST({plain} AS DOUBLE PRECISION) END"
    )


def _folded(text: str) -> str:
    """Letter by letter, as the tables are read."""
    return "".join(letter.lower()[0] for letter in text)


def _number(value: float) -> str:
    return f"({float(value)!r})" if value < 0 else repr(float(value))


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
