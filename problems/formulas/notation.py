"""Expressions written for people: plain text and LaTeX."""

import functools
import json
import re
from collections.abc import Callable

from ...base.dates import date_text
from .expression import ALL_FUNCTIONS, HEADS, LEAVES, POWER_BINDING, TESTS, Expression, bare_sum, summands

_LATEX_SPECIALS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
}  # fmt: skip


def as_text(expression: Expression) -> str:
    """On one line, with the user's names quoted where they are not plain words."""
    return _written(expression, "text", _text_leaf)


def as_lines(expression: Expression, language: str = "text") -> list[str]:
    """A line for each part of a sum."""
    leaf = _text_leaf if language == "text" else _latex_leaf
    (_, first), *rest = summands(inner := bare_sum(expression))
    later = [f"{'+' if head == 'add' else '-'} {_written(part, language, leaf, 2)}" for head, part in rest]
    lines = [_written(first, language, leaf), *later]
    if inner is expression:
        return lines
    before, _, after = _written(expression, language, leaf).partition(_written(inner, language, leaf))
    return [before, *(f"    {line}" for line in lines), after]


def latex_text(text: str) -> str:
    """A user's text, which LaTeX will not take for commands."""
    return r"\text{" + "".join(_LATEX_SPECIALS.get(c, c if c.isprintable() else " ") for c in text) + "}"


def number_text(value: float) -> str:
    """With all its digits, and no others."""
    return repr(float(value)).removesuffix(".0")


def _written(expression: Expression, language: str, leaf: Callable[[Expression, bool], str], needed: int = 0) -> str:
    """`needed` is how tightly the expression must hold together to go without brackets."""
    head, *arguments = expression
    if head == "not" and arguments[0][0] in TESTS:
        return leaf(arguments[0], True)
    if head in LEAVES:
        text = leaf(expression, False)
        return f"({text})" if needed > 1 and text.startswith("-") else text
    if head not in ALL_FUNCTIONS:  # a user's own, whose head is its name and a pair of brackets
        return f"{head[:-1]}{', '.join(_written(argument, language, leaf) for argument in arguments)})"
    function = ALL_FUNCTIONS[head]
    is_infix = function.binding < 9 and (language, head) != ("latex", "quotient")
    holds = [function.binding + index if is_infix else 0 for index in range(len(arguments))]
    if function.binding == POWER_BINDING:
        holds = [POWER_BINDING + 1, 0 if language == "latex" else POWER_BINDING + 1]
    parts = [_written(argument, language, leaf, hold) for argument, hold in zip(arguments, holds, strict=False)]
    text = getattr(function, language).format(*parts)
    is_loose = function.binding < needed if is_infix else head == "quotient" and needed > POWER_BINDING
    return f"({text})" if is_loose else str(text)


@functools.lru_cache(maxsize=4096)
def _word(text: str, pattern: str) -> str:
    """As it is if it has this pattern, and else quoted."""
    if re.fullmatch(pattern, text) and text not in HEADS:
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))


def _text_leaf(leaf: Expression, negated: bool) -> str:
    if leaf[0] == "number":
        return number_text(leaf[1])
    if leaf[0] == "date":
        return date_text(leaf[1])
    name = _word(leaf[1], r"[^\W\d]\w*")
    if leaf[0] == "in":
        categories = ", ".join(_word(category, r"\w+") for category in leaf[2:])
        return f"[{name} {'not in' if negated else 'in'} {{{categories}}}]"
    if leaf[0] == "is":
        return "[" + name + (" != " if negated else " = ") + _word(leaf[2], r"\w+") + "]"
    return name if leaf[0] == "column" else f"[{name} {'is not' if negated else 'is'} blank]"


def _latex_leaf(leaf: Expression, negated: bool) -> str:
    if leaf[0] == "number":
        return re.sub(r"e([+-]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", number_text(leaf[1]))
    if leaf[0] == "is":
        return "[" + latex_text(leaf[1]) + (r" \ne " if negated else " = ") + latex_text(leaf[2]) + "]"
    if leaf[0] == "in":
        relation = r" \notin \{" if negated else r" \in \{"
        return "[" + latex_text(leaf[1]) + relation + ", ".join(map(latex_text, leaf[2:])) + r"\}]"
    if leaf[0] == "blank":
        return "[" + latex_text(f"{leaf[1]} {'is not' if negated else 'is'} blank") + "]"
    return latex_text(date_text(leaf[1]) if leaf[0] == "date" else leaf[1])
