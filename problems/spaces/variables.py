"""Named variables of mixed kinds: real numbers, whole numbers and choices."""

import contextlib
import json
import numbers
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError, unknown
from ...base.kernels import Call, kernel
from .conditions import rules_for
from .numeric import Box, Reals
from .unit_cube import CHOICE, LOG_REAL, LOG_WHOLE, REAL, WHOLE, unit_of

When = Mapping[str, Any] | None
MOST_PARENT_VALUES = 1000


@dataclass(frozen=True)
class _Number:
    """What `Real` and `Integer` share."""

    is_whole: ClassVar[bool]

    lower: float
    upper: float
    log: bool = False
    _: KW_ONLY
    step: float | None = None
    when: When = field(default=None, hash=False)

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step={self.step!r}"
        return f"{type(self).__name__}(lower={self.lower!r}, upper={self.upper!r}, log={self.log!r}{step})"

    def __post_init__(self) -> None:
        limit = 2.0**52 if self.is_whole else 1e300
        for bound in (self.lower, self.upper):
            if not _is_number(bound) or not abs(bound) < limit:
                raise SkerryError(f"{self!r} needs two finite numbers as its bounds, each below {limit:.2g} in size.")
            if self.is_whole and bound % 1:
                raise SkerryError(f"{self!r} needs whole bounds. For fractions, use Real.")
        if not isinstance(self.log, bool):
            raise SkerryError(f"{self!r} takes True or False for log. For a step, write step=...")
        if self.lower > self.upper:
            raise SkerryError(f"{self!r} needs its bounds in rising order.")
        if self.log and self.lower <= 0:
            raise SkerryError(f"{self!r} is on a log scale, so its lower bound must be above zero.")
        if (step := self.step) is not None:
            span = self.upper - self.lower
            if self.log or not (_is_number(step) and span / 2**40 < step < limit) or (self.is_whole and step % 1):
                raise SkerryError(f"{self!r} needs a {'whole ' * self.is_whole}step above zero, and no log scale.")
            if 0 < span < step * (1 - 1e-9):
                raise SkerryError(f"{self!r} has a step that is wider than its range.")
        for name in ("lower", "upper", "step"):  # so that 1, 1.0 and NumPy's 1 are alike
            if (number := getattr(self, name)) is not None:
                object.__setattr__(self, name, int(number) if self.is_whole else float(number))

    @property
    def kind(self) -> int:
        """How the unit cube maps it."""
        if self.is_whole or self.step:
            return LOG_WHOLE if self.log else WHOLE
        return LOG_REAL if self.log else REAL

    @property
    def genes(self) -> tuple[float, float]:
        """The bounds of its gene, which with a `step` counts the steps."""
        if self.step:
            return 0, np.floor((self.upper - self.lower) / self.step + 1e-6)
        return self.lower, self.upper

    def packed(self, value: Any) -> float:
        """The gene for a user's value. Raises ValueError, saying what was expected, if there is none."""
        if not _is_number(value) or not self.lower <= value <= self.upper or (self.is_whole and value % 1):
            raise ValueError(f"a {'whole ' if self.is_whole else ''}number from {self.lower} to {self.upper}")
        if not self.step:
            return float(value)
        steps = (value - self.lower) / self.step
        if abs(steps - round(steps)) > 1e-4:
            raise ValueError(f"{self.lower} plus a multiple of {self.step}")
        return float(min(round(steps), self.genes[1]))

    def table(self) -> dict[str, Any]:
        """As a run file describes it."""
        step = {"step": self.step} if self.step else {}
        return {"integer" if self.is_whole else "real": [self.lower, self.upper], "log": self.log} | step

    def values(self, genes: Array) -> Array:
        """(n,) genes as a fitness gets them, in a new array."""
        if self.step:  # to the decimals that were typed, so that three steps of 0.1 are 0.3
            decimals = max(-int(Decimal(repr(one)).as_tuple().exponent) for one in (self.lower, self.step, 1))
            genes = self.lower + genes * self.step
            genes = np.clip(genes.round(decimals) if decimals < 16 else genes, self.lower, self.upper) + 0.0
        return genes.astype(np.int64 if self.is_whole else np.float64)

    def labels(self, genes: Array) -> list[Any]:
        """(n,) genes as JSON values."""
        return list(self.values(genes).tolist())


class Real(_Number):
    """A number from `lower` to `upper`. With `log`, the search treats every factor of ten alike.

    With `step`, it is `lower` plus a multiple of that. With `when={"kind": "a"}`, or `["a", "b"]`, it exists only
    where the variable `kind` has such a value.
    """

    is_whole = False


class Integer(_Number):
    """A whole number from `lower` to `upper`, both included. `log`, `step` and `when` are as for `Real`."""

    is_whole = True


class Choice:
    """One of some options, whose order means nothing.

    The fitness gets the option itself, which may be any object. Results hold its label: text, a number, None or a
    list of those stands for itself, a function or class for its name, and anything else for its `repr`.
    """

    kind = CHOICE

    def __init__(self, options: Iterable[Any], *misplaced: Any, when: When = None) -> None:
        # The order of a set differs from one process to the next, and with it the answer would.
        if misplaced or isinstance(options, str | bytes | set | frozenset) or not isinstance(options, Iterable):
            raise SkerryError(f'Choice takes one list of options, such as Choice(["a", "b"]), not {options!r:.60}.')
        self.options = tuple(one.item() if isinstance(one, np.generic) else one for one in options)
        if not self.options:
            raise SkerryError("Choice needs at least one option.")
        self.genes, self.when = (0, len(self.options) - 1), when
        self._labels = [_label(option) for option in self.options]
        self._index_by_json: dict[str, int] = {}
        for index, (option, label) in enumerate(zip(self.options, self._labels, strict=True)):
            if (twin := self._index_by_json.get(json.dumps(label))) is not None:
                if option is self.options[twin] or _is_plain(option):
                    raise SkerryError(f"Choice lists {option!r:.60} twice. Leave one out.")
                self._labels[index] = f"{label} #{index}"  # two lambdas, say
            self._index_by_json[json.dumps(self._labels[index])] = index
        kinds = set(map(type, self.options))
        self._array = np.fromiter(self.options, dtype=object)
        if len(kinds) == 1 and kinds <= {str, int, float, bool}:
            typed = np.array(self.options)
            self._array = typed if typed.tolist() == list(self.options) else self._array

    def __repr__(self) -> str:
        return f"Choice({self._labels!r})"

    def packed(self, value: Any) -> float:
        """The index of an option or of its label. Raises ValueError, saying what was expected, if there is none."""
        for index, option in enumerate(self.options):
            if option is value:
                return index
        spellings = [json.dumps(_label(value))]
        if isinstance(value, str):  # a table holds options of unlike types as JSON text
            spellings.append(value)
        elif _is_number(value):  # a table holds 2 as 2.0 beside 2.5, and pandas holds None as NaN
            spellings += ["null"] if np.isnan(float(value)) else [repr(float(value)), f"{float(value):.17g}"]
        for spelling in spellings:
            if spelling in self._index_by_json:
                return self._index_by_json[spelling]
        raise ValueError(f"one of {', '.join(map(repr, self._labels)):.200}")

    def table(self) -> dict[str, Any]:
        """As a run file describes it."""
        return {"choice": list(self._labels)}

    def values(self, genes: Array) -> Array:
        """(n,) indices as options, in a new array."""
        return self._array[genes.astype(np.int64)]

    def labels(self, genes: Array) -> list[Any]:
        """(n,) indices as JSON values."""
        return [self._labels[index] for index in genes.astype(np.int64).tolist()]


Variable = Real | Integer | Choice


class Variables(Box):
    """Named variables, as in `Variables(rate=Real(1e-5, 1, log=True), kind=Choice(["relu", "tanh"]))`.

    A function of one genome gets a dict by name, and a batch fitness a dict of arrays. Names that are not Python
    identifiers go in a dict, as the first argument. A genome has a float for each variable, in the order given: its
    value, the index of a choice's option, or the number of its steps.
    """

    is_whole = False

    def __init__(self, variables: Mapping[str, Variable] | None = None, /, **by_keyword: Variable) -> None:
        if not isinstance(variables, Mapping | None) or not (variables or by_keyword):
            raise SkerryError("Variables takes variables by name, such as Variables(x=Real(0, 1), n=Integer(1, 8)).")
        self.variables = {**(variables or {}), **by_keyword}
        for name, variable in self.variables.items():
            if not isinstance(name, str) or not name:
                raise SkerryError(f"A variable's name must be text, not {name!r}.")
            if not isinstance(variable, Variable):
                raise SkerryError(
                    f"The variable {name} must be a Real(lower, upper), an Integer(lower, upper) or a "
                    f"Choice([...]), not {variable!r:.60}."
                )
        listed = self.variables.values()
        super().__init__([one.genes[0] for one in listed], [one.genes[1] for one in listed])
        self.kinds = np.array([one.kind for one in listed])
        self._rests = self.from_unit(np.full((1, self.length), 0.5))[0]
        self._when = {name: self._conditions(name) for name, one in self.variables.items() if one.when is not None}
        if self._when:
            excluded = {
                name: {parent: self._others(parent, genes) for parent, genes in self._when.get(name, {}).items()}
                for name in self.variables
            }
            self._follow(rules_for(excluded, self._rests))

    def __repr__(self) -> str:
        when = f", when={self._when}" if self._when else ""
        return f"Variables({', '.join(f'{name}={one!r}' for name, one in self.variables.items())}{when})"

    def sample(self, random: Array, count: int) -> Array:
        return self.from_unit(Reals(np.zeros(self.length), 1).sample(random, count))

    def encode(self, genomes: Any) -> Array:
        """From dicts by name, one such dict, a table with a column for each variable, or rows of genes."""
        if hasattr(genomes, "columns"):  # pandas, Arrow or Polars, perhaps with other columns too
            import pyarrow as pa

            names = getattr(genomes, "column_names", None) or list(genomes.columns)
            names = [name for name in self.variables if name in names]
            columns = [genomes[name].to_pylist() if isinstance(genomes, pa.Table) else genomes[name] for name in names]
            genomes = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)] if names else [{}]
        elif isinstance(genomes, Mapping):
            genomes = [genomes]
        if isinstance(genomes, Sequence) and any(isinstance(one, Mapping) for one in genomes):
            return super().encode([self._genes(one) for one in genomes])
        try:
            rows = super().encode(genomes)
        except SkerryError as error:
            raise SkerryError(f"{error} Give each solution as a dict of {', '.join(self.variables)}.") from None
        if (fractional := (rows % 1 != 0).any(axis=0) & (self.kinds >= WHOLE)).any():
            raise SkerryError(f"Expected a whole number for {list(self.variables)[fractional.argmax()]}.")
        return rows

    def argument(self, genomes: Array) -> dict[str, Array]:
        genomes = genomes if isinstance(genomes, np.ndarray) else self.encode(genomes)
        columns = {name: one.values(genomes[:, at]) for at, (name, one) in enumerate(self.variables.items())}
        for name, is_active in self._activity(genomes).items():
            columns[name] = np.ma.masked_array(columns[name], ~is_active)
        return columns

    def arguments(self, genomes: Array) -> Iterator[dict[str, Any]]:
        genomes = genomes if isinstance(genomes, np.ndarray) else self.encode(genomes)
        columns = [one.values(genomes[:, at]).tolist() for at, one in enumerate(self.variables.values())]
        rows = [dict(zip(self.variables, row, strict=True)) for row in zip(*columns, strict=True)]
        for name, is_active in self._activity(genomes).items():
            for row in np.flatnonzero(~is_active):
                del rows[row][name]
        return iter(rows)

    def numbers(self, genomes: Array) -> Array:
        for at, one in enumerate(self.variables.values()):
            if not isinstance(one, Choice) and one.step:
                genomes[:, at] = one.values(genomes[:, at])
        return genomes

    def settings(self, genome: Array) -> dict[str, Any]:
        activity = self._activity(genome[None])
        return {name: values[0] for name, values in self.named(genome[None]).items() if activity.get(name, True)}

    def named(self, genomes: Array) -> dict[str, list[Any]]:
        columns = {name: one.labels(genomes[:, at]) for at, (name, one) in enumerate(self.variables.items())}
        for name, is_active in self._activity(genomes).items():
            columns[name] = [label if exists else None for label, exists in zip(columns[name], is_active, strict=True)]
        return columns

    @property
    def names(self) -> list[str]:
        return list(self.variables)

    def text(self, genome: Array, unknown: Container[int] = ()) -> str:
        shown = self.settings(genome)
        shown |= {name: "?" for at, name in enumerate(self.variables) if at in unknown and name in shown}
        return ", ".join(f"{name}={one:.6g}" if type(one) is float else f"{name}={one}" for name, one in shown.items())

    def attachment(self) -> dict[str, Any]:
        tables = {name: one.table() for name, one in self.variables.items()}
        for name, when in self._when.items():
            tables[name]["when"] = {key: self.variables[key].labels(np.array(genes)) for key, genes in when.items()}
        return {"variables": tables}

    def statistic(self) -> Call:
        return Call(_mean_unit_distance, (self.lower, self.upper, self.kinds))

    def defaults(self, objectives: int) -> dict[str, Any]:
        return super().defaults(objectives) | {"population": 30, "migration": {"every": 10}}

    def _conditions(self, name: str) -> dict[str, list[int]]:
        """For each variable that its `when` names, the genes with which it exists."""
        when, conditions = self.variables[name].when, {}
        if not isinstance(when, Mapping):
            raise SkerryError(f'The `when` of {name} must be like {{"kind": "curved"}}, not {when!r:.60}.')
        for key, wanted in when.items():
            if key not in self.variables:
                raise unknown(f"variable in the `when` of {name}:", str(key), self.variables)
            parent = self.variables[key]
            if parent.kind < WHOLE or parent.genes[1] - parent.genes[0] >= MOST_PARENT_VALUES:
                raise SkerryError(f"{name} cannot depend on {key}, which has more than {MOST_PARENT_VALUES:,} values.")
            values = list(wanted) if isinstance(wanted, list | tuple | set | range) and wanted else [wanted]
            with contextlib.suppress(ValueError):  # an option may itself be a list
                parent.packed(wanted)
                values = [wanted]
            try:
                conditions[key] = sorted({int(parent.packed(value)) for value in values})
            except ValueError as expected:
                raise SkerryError(f"In the `when` of {name}, {key} must be {expected}, not {wanted!r:.60}.") from None
        return conditions

    def _others(self, name: str, genes: list[int]) -> list[int]:
        lower, upper = map(int, self.variables[name].genes)
        return [gene for gene in range(lower, upper + 1) if gene not in genes]

    def _activity(self, genomes: Array) -> dict[str, Array]:
        """For each variable that has a `when`, in which genomes it exists."""
        columns = zip(self.variables, self.active(genomes).T, strict=True) if self._when else ()
        return {name: column for name, column in columns if name in self._when}

    def _genes(self, solution: Any) -> Array:
        if not isinstance(solution, Mapping):
            raise SkerryError(f"Expected a dict of {', '.join(self.variables)}, but got {solution!r:.60}.")
        if strangers := [name for name in solution if name not in self.variables]:
            raise unknown("variable", str(strangers[0]), self.variables)
        genes, complaints = self._rests.copy(), {}
        for at, (name, variable) in enumerate(self.variables.items()):
            try:
                genes[at] = variable.packed(solution[name])
            except KeyError:
                complaints[at] = f"Expected a value for every variable, but {name} has none."
            except ValueError as expected:
                complaints[at] = f"Expected {name} to be {expected}, but got {solution[name]!r:.60}."
        if wrong := [at for at in complaints if self.active(genes[None])[0, at]]:
            at = max(wrong, key=self.dependents_first.tolist().index) if self._when else wrong[0]
            raise SkerryError(complaints[at])
        return genes


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _is_plain(option: Any) -> bool:
    """Whether JSON can hold it."""
    if isinstance(option, list | tuple):
        return all(map(_is_plain, option))
    if isinstance(option, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in option.items())
    return option is None or type(option) in (str, int, bool) or (type(option) is float and bool(np.isfinite(option)))


def _label(option: Any) -> Any:
    option = option.item() if isinstance(option, np.generic) else option
    if _is_plain(option):
        return json.loads(json.dumps(option))
    name = getattr(option, "__name__", None)
    return name if isinstance(name, str) else re.sub(r" at 0x[0-9a-f]+", "", repr(option))


@kernel
def _mean_unit_distance(genomes: Array, best: int, lower: Array, upper: Array, kinds: Array) -> float:
    total = 0.0
    for at in range(len(lower)):
        leader = unit_of(genomes[best, at], lower[at], upper[at], kinds[at])
        for row in range(len(genomes)):
            distance = abs(unit_of(genomes[row, at], lower[at], upper[at], kinds[at]) - leader)
            total += np.ceil(distance) if kinds[at] == CHOICE else distance
    return total / genomes.size
