"""Reading what a user's function returned.

Any real number is taken. Anything else in a genome's place is that genome's failure, and an answer of the
wrong shape is a mistake in the function.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array, jsonable
from ..base.errors import SkerryError
from .evaluation import common_length

PER_GENOME = "For a function of one genome, use Problem.per_genome"
FOR_RESIDUALS = "If they are residuals, use Problem.least_squares, or residuals = true for a command"
PLAIN_NUMBERS = frozenset((float, int, np.float64, np.int64))


class Answers(list[Any]):
    """What a function of one genome returned for each genome, in order."""

    costly_seconds = 0.0  # that the last call took, if that is why no more were made


def read_numbers(returned: Any, rows: int, width: int | None, source: str, errors: dict[int, str]) -> Array:
    """The (rows, width) floats in an answer; any width will do if it is None. Failures go into `errors` as NaN."""
    if type(returned) is Answers:
        if width in (1, None) and PLAIN_NUMBERS.issuperset(map(type, returned)):
            return np.array(returned, dtype=np.float64)[:, None]
        return _read_each(returned, width, source, errors)
    values = returned if type(returned) is np.ndarray else _as_array(returned, rows, width, source)
    table = values[:, None] if values.ndim == 1 else values
    if table.ndim != 2 or len(table) != rows or table.shape[1] != (width or table.shape[1]):
        raise _wrong_shape(rows, width, source, _described(values, returned, rows))
    if table.dtype.kind not in "biuf":
        return _read_each(list(table), width, source, errors)
    _refuse_truth_values(table, width, source)
    # A constraint's values are kept as they are, and its function may reuse the array.
    return np.array(table, dtype=np.float64, order="C", copy=True if width is None else None)


def is_named(returned: Any) -> bool:
    """Whether the answer gives its values by name."""
    if type(returned) is np.ndarray:
        return False
    if isinstance(returned, list):
        return any(issubclass(kind, Mapping) for kind in set(map(type, returned)))
    return isinstance(returned, Mapping)


def split_named(
    returned: Any, rows: int, objectives: Sequence[str], constraints: Sequence[str], errors: dict[int, str]
) -> tuple[dict[str, Any], list[dict[str, Any]] | None]:
    """The answers under those names, and for each row the other values, which are only recorded."""
    names = [*objectives, *constraints]
    if isinstance(returned, Mapping):
        for name in names:
            if name not in returned:
                raise SkerryError(f"The fitness {_lacking(name, returned)}.")
        others = {key: _per_row(value, rows) for key, value in returned.items() if key not in names}
        extras = [_as_json({key: values[row] for key, values in others.items()}) for row in range(rows)]
        return {name: returned[name] for name in names}, extras if others else None
    if len(returned) != rows:
        raise SkerryError(f"Expected a dict for each of {rows} genomes, but got {len(returned)}.")
    answers = [
        answer if isinstance(answer, Mapping) else _by_name(answer, objectives, constraints) for answer in returned
    ]
    for row, answer in enumerate(answers):
        if missing := [name for name in names if name not in answer]:
            is_dict = answer is returned[row]
            errors[row] = (
                _lacking(missing[0], answer) if is_dict else f"returned {returned[row]!r:.60} in place of a dict"
            )
    extras = [_as_json({key: value for key, value in answer.items() if key not in names}) for answer in answers]
    named = {name: Answers(answer.get(name, np.nan) for answer in answers) for name in names}
    return named, extras if any(extras) else None


def sums_of_squares(returned: Any, rows: int, objective: str, errors: dict[int, str]) -> tuple[Any, Array | None]:
    """An answer with residuals, as it would be with their sum of squares instead; and the (rows, m) residuals."""
    if isinstance(returned, Mapping):
        if "residuals" not in returned:
            raise SkerryError(f"The fitness {_lacking('residuals', returned)}.")
        sums, table = sums_of_squares(returned["residuals"], rows, objective, errors)
        return {key: value for key, value in returned.items() if key != "residuals"} | {objective: sums}, table
    answers = list(returned) if isinstance(returned, list) or np.ndim(returned) else []
    if len(answers) != rows:
        raise SkerryError(f"Expected a row of residuals for each of {rows} genomes, but got {returned!r:.60}.")
    summed, vectors = Answers(), {}
    for row, answer in enumerate(answers):
        total, is_dict = np.nan, isinstance(answer, Mapping)
        try:
            vector = _residuals_in(answer["residuals"] if is_dict else answer)
            if np.isfinite(vector).all():
                with np.errstate(over="ignore"):
                    vectors[row], total = vector, float((vector * vector).sum())
        except KeyError:
            errors[row] = _lacking("residuals", answer)
        except (TypeError, OverflowError):
            errors[row] = f"returned {answer!r:.60}, which is not a vector of real numbers"
        others = {key: value for key, value in answer.items() if key != "residuals"} if is_dict else None
        summed.append(total if others is None else others | {objective: total})
    if not vectors:
        return summed, None
    table = np.full((rows, common_length([len(vector) for vector in vectors.values()])), np.nan)
    table[list(vectors)] = list(vectors.values())
    return summed, table


def _residuals_in(answer: Any) -> Array:
    is_plain = type(answer) is np.ndarray and answer.dtype.kind == "f"
    vector = np.array(answer if is_plain else list(_reals_in(answer, 1, "residuals")), dtype=np.float64).ravel()
    if not len(vector) or (np.isscalar(answer) and np.isfinite(vector[0])):
        raise SkerryError(f"Expected a residual for each observation, and not their sum, but got {answer!r:.60}.")
    return vector


def _by_name(answer: Any, objectives: Sequence[str], constraints: Sequence[str]) -> dict[str, Any]:
    """A bare answer among dicts means what it would mean alone, so that it does not matter who shares its call."""
    if answer is np.ma.masked or (isinstance(answer, float | np.floating) and not np.isfinite(answer)):
        return dict.fromkeys([*objectives, *constraints], np.nan if constraints else answer)
    values = answer if isinstance(answer, list | tuple | np.ndarray) and np.ndim(answer) else [answer]
    return dict(zip(objectives, values, strict=True)) if not constraints and len(values) == len(objectives) else {}


def _as_array(returned: Any, rows: int, width: int | None, source: str) -> Array:
    try:
        # A tuple holds one array per objective, which a square batch would otherwise transpose.
        if isinstance(returned, tuple):
            columns = [_unmasked(column) for column in returned]
            for column in columns:
                _refuse_truth_values(column, width, source)
            return np.column_stack(columns)
        return _unmasked(returned)
    except SkerryError:
        raise
    except ValueError:
        raise _wrong_shape(rows, width, source, "parts of unequal length") from None


def _unmasked(value: Any) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data) if np.ma.is_masked(value) else value.data
    if isinstance(value, list | tuple) and any(isinstance(item, np.ma.MaskedArray) for item in value):
        return np.array([_unmasked(item) for item in value])
    values = np.asarray(value)
    return np.asarray(value, dtype=object) if values.dtype.kind in "US" else values  # else one text turns all to text


def _read_each(answers: Sequence[Any], width: int | None, source: str, errors: dict[int, str]) -> Array:
    read: dict[int, list[float]] = {}
    for row, answer in enumerate(answers):
        try:
            read[row] = list(_reals_in(answer, width, source))
        except SkerryError:
            raise
        except (TypeError, ValueError, OverflowError):
            shown = answer.tolist()[0] if isinstance(answer, np.ndarray) and answer.shape == (1,) else answer
            errors.setdefault(row, f"returned {shown!r:.60}, which is not a real number")
    columns = width or max(map(len, read.values()), default=1)
    table = np.full((len(answers), columns), np.nan)
    for row, numbers in read.items():
        if len(numbers) != columns and not (len(numbers) == 1 and not np.isfinite(numbers[0])):
            remedy = f" Name each with objectives=(...). {FOR_RESIDUALS}." if width else ""
            raise SkerryError(f"Expected {columns} from the {source} for each genome, but got {len(numbers)}.{remedy}")
        table[row] = numbers
    return table


def _reals_in(answer: Any, width: int | None, source: str) -> Iterable[float]:
    if type(answer) in PLAIN_NUMBERS:
        yield float(answer)
    elif isinstance(answer, list | tuple):
        for item in answer:
            yield from _reals_in(item, width, source)
    elif hasattr(answer, "__array__") and not isinstance(answer, np.generic):
        yield from _reals_in(_unmasked(answer).ravel().tolist(), width, source)
    elif isinstance(answer, str | bytes) or (isinstance(answer, complex | np.complexfloating) and answer.imag):
        raise TypeError
    else:
        _refuse_truth_values(np.asarray(answer), width, source)
        yield float(answer.real if isinstance(answer, complex | np.complexfloating) else answer)


def _refuse_truth_values(values: Array, width: int | None, source: str) -> None:
    """Constraints are the answers of any width."""
    if width is None and values.dtype.kind == "b":
        raise SkerryError(
            f"The {source} gave True or False, which could mean either met or violated. "
            "Return by how much it is violated instead: for a <= b, return a - b."
        )


def _described(values: Array, returned: Any, rows: int) -> str:
    if values.ndim == 0:
        return f"a single number. {PER_GENOME}" if values.dtype.kind in "biuf" else f"{returned!r:.60}"
    if len(values) != rows:
        return f"the shape {values.shape}. {PER_GENOME}"
    return f"the shape {values.shape}. Name each column with objectives=(...). {FOR_RESIDUALS}"


def _wrong_shape(rows: int, width: int | None, source: str, came: str) -> SkerryError:
    shape = f"({rows}, {width})" if width and width > 1 else f"({rows},)"
    return SkerryError(f"Expected the {source} of {rows} genomes as numbers of shape {shape}, but got {came}.")


def _lacking(name: str, answer: Mapping[Any, Any]) -> str:
    return f"returned no {name!r}, only {', '.join(map(repr, answer)) or 'an empty dict'}"


def _per_row(value: Any, rows: int) -> Sequence[Any]:
    """An extra value of a batch: one for each genome, or one for all."""
    has_rows = isinstance(value, list | tuple) or np.ndim(value) > 0
    return list(value) if has_rows and len(value) == rows else [value] * rows


def _as_json(values: Mapping[Any, Any]) -> dict[str, Any]:
    """In the form that storing would give them, so that a resumed run sees the same."""
    return dict(json.loads(json.dumps(jsonable({str(key): value for key, value in values.items()}), default=str)))
