"""A model as spreadsheet formulas, in functions that Excel, LibreOffice and Google Sheets share."""

import re
from collections.abc import Iterable

from ...base.errors import SkerryError
from ..tables.columns import BLANK_NUMBERS, CategoryColumn
from .definition import Definition, free_name
from .expression import ALL_FUNCTIONS, CONSTANTS, Expression, written
from .notation import number_text

MAX_LENGTH = 8192  # of a formula, in Excel
DAYS_TO_1970 = 25569  # from the day at which spreadsheets start


def as_spreadsheet(model: Definition) -> str:
    """Two lines of tab-separated cells, to paste into row 1 right of a table that is laid out as in training.

    The first line has names. The second has a working cell for each input, then the scores and the outputs.
    """
    header = model.header or tuple(model.columns)
    cells: dict[str, str] = {}
    places: dict[tuple[str, ...], str] = {}

    def add(name: str, formula: str) -> str:
        if len(formula) >= MAX_LENGTH:
            raise SkerryError(
                f"A spreadsheet formula holds at most {MAX_LENGTH:,} characters. Choose a smaller --size."
            )
        cells[free_name(name, header)] = f"={formula}"
        return _address(len(header) + len(cells) - 1)

    def code(expression: Expression) -> str:
        return written(
            expression,
            lambda leaf: _number(leaf[1]) if leaf[0] in CONSTANTS else places[tuple(leaf)],
            lambda head: ALL_FUNCTIONS[head].spreadsheet,
        )

    for number, leaf in enumerate(model.inputs(), 1):
        places[leaf] = add(f"skerry_{number}", _reading(model, leaf, _address(header.index(leaf[1]))))
    for name, formula in model.formulas.items():
        places["score", name] = add(name, code(formula))
    for name, working in model.outcome.working().items():
        places["score", name] = add(f"skerry_{name}", code(working))
    for name, output in model.outcome.outputs().items():
        if name == "prediction" and model.outcome.classes:
            add(name, f"CHOOSE(1+{code(output)},{','.join(map(_text, model.outcome.classes))})")
        else:
            add(name, code(output))
    return "\t".join(cells) + "\n" + "\t".join(cells.values()) + "\n"


def _reading(model: Definition, leaf: Expression, cell: str) -> str:
    """Text that the spreadsheet cannot read as a number gives #VALUE!."""
    column = model.columns[leaf[1]]
    if isinstance(column, CategoryColumn):
        return f"IF({_is_among(cell, (one for category in leaf[2:] for one in column.spellings[category]))},1,0)"
    is_blank = _is_among(cell, BLANK_NUMBERS)
    if leaf[0] == "blank":
        return f"IF({is_blank},1,0)"
    if column.dates:
        value = f"IF(ISNUMBER({cell}),{cell},VALUE({cell}))-{DAYS_TO_1970}"
    else:
        text = f"LOWER({cell})"
        for dropped in filter(None, (column.spelling.unit, *"<>", *column.spelling.ignored.strip(",.\u2212"))):
            text = f'SUBSTITUTE({text},{_text(dropped)},"")'
        marks = '".",","' if column.spelling.decimal == "." else '",","."'
        # A spreadsheet holds 30% as 0.3.
        typed = f"ROUND({cell}*100,12)" if column.spelling.always_percent else cell
        value = f'IF(ISNUMBER({cell}),{typed},NUMBERVALUE({text},{marks})/IF(LEFT(TRIM({cell}))="<",2,1))'
    return f"IF({is_blank},{_number(column.fill)},{value})"


def _is_among(cell: str, texts: Iterable[str]) -> str:
    """TRIM also closes up runs of spaces inside the text."""
    options = ",".join(dict.fromkeys(_text(" ".join(text.split())) for text in texts))
    spaced = f'SUBSTITUTE(SUBSTITUTE({cell},CHAR(9)," "),CHAR(10)," ")'
    return f"SUMPRODUCT(--EXACT(LOWER(TRIM({spaced})),{{{options}}}))>0"


def _address(column: int) -> str:
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}2"


def _number(value: float) -> str:
    text = number_text(value).upper()
    return f"({text})" if text.startswith("-") else text


def _text(text: str) -> str:
    """A tab or a line break would start a new cell when pasted."""
    return '"' + re.sub(r"[\t\r\n]", " ", text).replace('"', '""') + '"'
