"""Reading a written formula. Python's parser finds its structure, and nothing in it is ever run."""

import ast
import json
import math
import re
from collections.abc import Mapping, Sequence

from ...base.errors import SkerryError, unknown
from .expression import Expression

MAX_LENGTH = 20_000
_QUOTED, _PLAIN = r'"(?:[^"\\]|\\.)*"', r"(?<![\w.])[^\W\d]\w*"
_WORD = re.compile(f"{_QUOTED}|{_PLAIN}")
_CATEGORY_TEST = re.compile(rf"{_QUOTED}|\[\s*({_WORD.pattern})\s*(!=|==?)\s*({_QUOTED}|[^\]\"]+?)\s*\]")
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "quotient", ast.Pow: "pow"}
_COMPARISONS = {ast.Gt: ("gt", 1), ast.LtE: ("le", 1), ast.Lt: ("gt", -1), ast.GtE: ("le", -1)}


def names_in(text: str) -> list[str]:
    """The distinct names that call no function, from left to right."""
    text = _CATEGORY_TEST.sub(lambda test: f"[{test[1]}]" if test[1] else test[0], text[:MAX_LENGTH])
    words = [word[0] for word in _WORD.finditer(text) if not re.match(r"\s*\(", text[word.end() :])]
    return list(dict.fromkeys(word[1:-1].replace('\\"', '"') if word.startswith('"') else word for word in words))


def _as_comparison(test: re.Match[str]) -> str:
    """`[site = coast]` as Python would write it. A quoted name is no test, whatever it holds."""
    if not test[1]:
        return test[0]
    category = test[3] if test[3].startswith('"') else json.dumps(test[3])
    return f"[{test[1]} {'!=' if test[2] == '!=' else '=='} {category}]"


def parse_formula(
    text: str, variables: Sequence[str], functions: Mapping[str, str], categories: bool = False
) -> Expression:
    """As `as_text` writes it; `^`, `e^`, `pi` and `log10` are understood too. `functions` has each name's head.

    With `categories`, so are `[site = coast]` and `[site != coast]`, whose names are left to the caller to check.

    Raises:
        SkerryError: If it is no formula, or has an unknown name.
    """
    if len(text) > MAX_LENGTH:
        raise SkerryError(f"A formula can have at most {MAX_LENGTH:,} characters.")
    words: list[str] = []

    def placeholder(word: re.Match[str]) -> str:
        """Python would take some names for keywords, and respell others."""
        words.append(json.loads(word[0]) if word[0].startswith('"') else word[0])
        return f"w{len(words) - 1}"

    def read(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int() | float() as number) if math.isfinite(number):
                return ("number", float(number))
            case ast.Name(id=name):
                word = words[int(name[1:])]
                if word not in (*variables, "pi"):
                    raise unknown("variable", word, variables)
                return ("column", word) if word in variables else ("number", math.pi)
            case ast.List(
                elts=[ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq() as relation], [ast.Name(category)])]
            ) if categories:
                test = ("is", words[int(name[1:])], words[int(category[1:])])
                return test if isinstance(relation, ast.Eq) else ("not", test)
            case ast.UnaryOp(op=ast.UAdd(), operand=inner) | ast.List(elts=[ast.Compare() as inner]):
                return read(inner)
            case ast.UnaryOp(op=ast.USub(), operand=inner):
                value = read(inner)
                return ("number", -value[1]) if value[0] == "number" else ("neg", value)
            case ast.BinOp(left=ast.Name(id=name), op=ast.Pow(), right=right) if (
                words[int(name[1:])] == "e" and "e" not in variables and "exp" in functions
            ):
                return (functions["exp"], read(right))
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return (_OPERATORS[type(operator)], read(left), read(right))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]) if type(comparison) in _COMPARISONS:
                head, direction = _COMPARISONS[type(comparison)]
                return (head, *(read(left), read(right))[::direction])
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if (word := words[int(name[1:])]) in {"log2", "log10"} - set(functions) and "log" in functions:
                    log = functions["log"]
                    return ("quotient", (log, *map(read, arguments)), (log, ("number", float(word[3:]))))
                if word not in functions:
                    raise unknown("function", word, functions)
                return (functions[word], *map(read, arguments))
        raise ValueError(node)

    try:
        plain = (
            _WORD.sub(placeholder, _CATEGORY_TEST.sub(_as_comparison, text)).replace("^", "**").replace("\u2212", "-")
        )
        return read(ast.parse(" ".join(plain.split()), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, OverflowError, MemoryError) as error:
        if isinstance(error, SkerryError):
            raise
        raise SkerryError(f'Cannot read the formula {text!r:.200}. Write it like "2.5 * x**2 + sin(y)".') from None
