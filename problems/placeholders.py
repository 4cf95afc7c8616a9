"""`{name}` and `{name:format}` in a command's arguments and templates."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


class Placeholders:
    """For some variables' names. `{{name}}` stands for the braces themselves, and any other brace is plain text."""

    def __init__(self, names: Sequence[str], escapes_any_word: bool) -> None:
        name = "|".join(map(re.escape, names))
        escaped = r"\w+" if escapes_any_word else f"(?:{name})"
        self._pattern = re.compile(rf"\{{(\{{{escaped}\}})\}}|\{{({name})(?::([^{{}}\s]+))?\}}")

    def names_in(self, text: str) -> set[str]:
        return {found[2] for found in self._pattern.finditer(text) if found[2]}

    def filled(self, text: str, values: Mapping[str, Any]) -> str:
        """In one pass, so that braces in a value stay as they are."""

        def value_of(found: re.Match[str]) -> str:
            braces, name, style = found.groups()
            if braces:
                return braces
            if name not in values:  # it is inactive, and a field of fixed width keeps the later ones in place
                width = re.match(r"(?:.?[<>=^])?[-+z#]*(\d+)", style or "")
                return " " * int(width[1]) if width else ""
            value = values[name]
            if style:
                return format(value, style)
            if isinstance(value, float):  # an argument such as -1e-05 would be taken for an option
                return str(np.format_float_positional(value, trim="0"))
            is_json = value is None or isinstance(value, bool | list | tuple | dict)
            return json.dumps(value, default=str) if is_json else str(value)

        return self._pattern.sub(value_of, text)
