"""Users' text on its way to a terminal or a picture."""

import re
import sys


def printable(text: str) -> str:
    """Control characters, which could drive a terminal or break an SVG file, written as escapes."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def tell(news: str) -> None:
    """A side remark, which stays out of a command's result."""
    print(printable(news), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    """Such as "1 island" or "1,024 islands"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
