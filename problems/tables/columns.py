"""What a model knows of each of its columns. This is plain data, which is stored with a run."""

from dataclasses import dataclass
from typing import Any, Literal

# Compared after trimming and lowering, like categories.
BLANK_TEXT = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?")
BLANK_NUMBERS = (
    *BLANK_TEXT,
    *("-", "--", "\u2013", "\u2014", ".", "none", "missing", "unknown", "inf", "-inf", "infinity", "-infinity"),
    *("#div/0!", "#value!", "#num!", "#ref!"),
)
BLANK = "(blank)"  # the category of the blank cells
FEW = 12  # distinct values, up to which a mixture of numbers and words is a set of categories

ORNAMENTS = "%$€£¥ \u00a0\u202f'\u2019"  # units and digit grouping
MINUS = "\u2212"
# The grammar of a number, for Arrow's regular expressions and for Python's alike. After UNDRESSING, which
# leaves a sign, digits and marks, it must match READABLE for its decimal mark.
UNDRESSING = (
    (MINUS, "-"),
    # Fortran writes 1.5D+03, and drops the letter from an exponent of three digits.
    ("^([+-]?[0-9]*[.][0-9]*)d([+-]?[0-9]+)$", r"\1e\2"),
    ("^([+-]?[0-9]?[.][0-9]{3,})([+-][1-3][0-9]{2})$", r"\1e\2"),
    ("^[<>≤≥]=? ?([$€£¥]? ?[0-9.,])", r"\1"),
    ("^([(+-]?) ?[$€£¥][ \u00a0]?", r"\1"),
    ("[ \u00a0\u202f]?[%$€£¥]([)]?)$", r"\1"),
    ("^[(] ?(.*?) ?[)]$", r"-\1"),
    ("[ \u00a0\u202f'\u2019]([0-9]{3})", r"\1"),
)
READABLE = {
    ".": r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)(e[+-]?\d+)?$",
    ",": r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?$",
}
BELOW_LIMIT = "^[<≤]"  # such a number counts as half its limit

DateOrder = Literal["ymd", "dmy", "mdy"]


@dataclass(frozen=True)
class Spelling:
    """How a column writes its numbers."""

    decimal: str = "."
    ignored: str = ""  # the ornaments and grouping marks that were met
    unit: str = ""  # a currency or unit beside the numbers, in lower case
    always_percent: bool = False


@dataclass(frozen=True)
class NumberColumn:
    """Numbers, or dates as days since 1970."""

    name: str
    fill: float  # the training median, which stands in for a blank
    spelling: Spelling
    dates: DateOrder | None = None
    origin: float = 0.0  # formulas measure from here, if the values lie far from zero
    first_year: int = 1969  # of the hundred that a year of two digits can mean
    zone: int | None = None  # of its times, in minutes east, if training named any
    usual: tuple[float, float] | None = None  # the training range, rounded outwards
    is_order_shown: bool = False  # whether training had dates such as 01/02/24, or was told their order

    @property
    def refuses_percent(self) -> bool:
        """Whether 30% could mean 0.3 as well as 30."""
        return "%" not in self.spelling.ignored and self.fill <= 1

    @property
    def refuses_fractions(self) -> bool:
        """Whether a bare 0.3 could mean 30% as well as 0.3%."""
        return self.spelling.always_percent


@dataclass(frozen=True)
class CategoryColumn:
    """Text, or numbers that are codes."""

    name: str
    spellings: dict[str, list[str]]  # each category as it is shown, to the trimmed lower-case texts that mean it


Column = NumberColumn | CategoryColumn


def column_from_json(stored: dict[str, Any]) -> Column:
    """The inverse of `dataclasses.asdict`."""
    if "fill" in stored:
        fields: dict[str, Any] = stored | {"spelling": Spelling(**stored["spelling"])}
        return NumberColumn(**fields)
    return CategoryColumn(**stored)
