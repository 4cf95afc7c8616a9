"""Plain-text formatting."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def number(value: Any) -> str:
    """A value with six digits, or a list of them."""
    if isinstance(value, list):
        return f"[{', '.join(map(number, value))}]"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e12 else f"{value:.6g}"
    return str(value)


def named_values(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in values.items())


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(names: Sequence[str], most: int = 8, separator: str = "; ", rest: str = " (--json lists all)") -> str:
    shown = separator.join(shortened(name, 80) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more{rest}" if len(names) > most else shown


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, indented by two."""
    cells = [[number(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2)
