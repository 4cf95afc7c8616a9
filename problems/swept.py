"""A problem as a sweep sees it: nothing is minimised, and whatever its function returns is an output."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from .constraints import total_violation
from .evaluation import Evaluation
from .problem import Problem
from .returns import PER_GENOME, PLAIN_NUMBERS, Answers, is_named, split_named, sums_of_squares

Blocks = dict[str, Array]  # by name, (n, width) numbers


class Swept(Problem):
    """Numbers travel as an evaluation's named blocks, and anything else as its extras.

    The engine needs an objective, by which it tells a failure and a changed fitness. That is the first output.
    """

    kind = "sweep"

    def __init__(self, model: Problem) -> None:
        super().__init__(model.space, self.evaluate, objectives=("first output",), name=model.name)
        for shared in ("function", "source", "constraints", "equalities", "tolerance", "skip_infeasible"):
            setattr(self, shared, getattr(model, shared))
        self.model = model

    def __reduce__(self) -> Any:
        return Swept, (self.model,)

    def fingerprint(self) -> dict[str, str]:
        return self.model.fingerprint()

    def with_outputs(self, known: Evaluation, returned: Any) -> Evaluation:
        """What the constraint functions gave, together with what the fitness returned."""
        count, errors = len(known), dict(known.errors or ())
        if self.model.has_residuals:
            returned = sums_of_squares(returned, count, self.model.objectives[0], errors)[0]
        if type(returned) is Answers or (isinstance(returned, list) and is_named(returned)):
            blocks, extras = _of_each(returned, count, self.model.objectives, errors)
        else:
            blocks, extras = _of_batch(returned, count, self.model.objectives)
        first = np.full(count, np.nan)
        for column in (column for block in blocks.values() for column in block.T):
            if (is_open := ~np.isfinite(first)).any():
                first = np.where(is_open, column, first)
        if extras and not blocks:  # text alone is no failure
            first[[bool(row) for row in extras]] = 0
        violation = known.violation
        if self.is_constrained:
            missing = np.full((count, 1), np.nan)
            constraints, equalities = (
                {name: blocks.get(one, missing) for name, one in named.items() if isinstance(one, str)}
                for named in (self.constraints, self.equalities)
            )
            violation = violation + total_violation(count, constraints, equalities, self.tolerance)
        blocks |= known.constraints or {}
        return Evaluation(first[:, None], violation, blocks, known.equalities, extras, errors or None)

    def _fitness(self, genomes: Array, until: float) -> Any:
        return self.model._fitness(genomes, until)


def _of_batch(returned: Any, count: int, names: Sequence[str]) -> tuple[Blocks, list[dict[str, Any]] | None]:
    if hasattr(returned, "items"):  # a data frame too
        named = {str(name): values for name, values in returned.items()}
    elif isinstance(returned, tuple):
        named = _by_place(returned, names)
    else:
        values = _numbers(returned)
        named = _by_place(values.T if values is not None and values.ndim == 2 else [values], names)
    numbers = {name: _numbers(values) for name, values in named.items()}
    blocks = {
        name: values.reshape(count, -1)
        for name, values in numbers.items()
        if values is not None and values.shape[:1] == (count,) and values.size
    }
    if not blocks:
        raise SkerryError(f"Expected an output with a number for each of {count} genomes. {PER_GENOME}.")
    rest = {name: values for name, values in named.items() if name not in blocks}
    return blocks, split_named(rest, count, (), (), {})[1] if rest else None


def _of_each(
    answers: list[Any], count: int, names: Sequence[str], errors: dict[int, str]
) -> tuple[Blocks, list[dict[str, Any]] | None]:
    if len(answers) != count:
        raise SkerryError(f"Expected a dict for each of {count} genomes, but got {len(answers)}.")
    if PLAIN_NUMBERS.issuperset(map(type, answers)):
        return _of_batch(np.array(answers, dtype=float), count, names)
    columns: dict[str, dict[int, Any]] = {}
    rest: list[dict[str, Any]] = [{} for _ in answers]
    for row, answer in enumerate(answers):
        if not isinstance(answer, Mapping):
            if (values := _numbers(answer)) is None:
                errors[row] = f"returned {answer!r:.60}, which is not a real number"
                continue
            answer = _by_place(values.ravel().tolist(), names)
        for name, value in answer.items():
            if (cell := float(value) if type(value) in PLAIN_NUMBERS else _numbers(value)) is not None:
                columns.setdefault(str(name), {})[row] = cell
            elif value is not None:
                rest[row][name] = value
    blocks = {name: _block(rows, count) for name, rows in columns.items()}
    return blocks, split_named(rest, count, (), (), {})[1] if any(rest) else None


def _by_place(values: Any, names: Sequence[str]) -> dict[str, Any]:
    """Values without names take the objectives', if there are as many of those."""
    if len(values) != len(names):
        names = [f"output[{place}]" for place in range(len(values))]
    return dict(zip(names, values, strict=True))


def _numbers(value: Any) -> Array | None:
    """As floats in a new array, or None if it is not all real numbers."""
    try:
        values = np.asanyarray(value)
        if values.dtype.kind in "biuf" or (values.dtype.kind == "O" and value is not None):
            return np.asarray(np.ma.filled(values.astype(float), np.nan))
    except (TypeError, ValueError, OverflowError):
        pass
    return None


def _block(rows: dict[int, Any], count: int) -> Array:
    if all(type(values) is float for values in rows.values()):
        block = np.full((count, 1), np.nan)
        block[list(rows), 0] = list(rows.values())
        return block
    block = np.full((count, max(map(np.size, rows.values()))), np.nan)
    for row, values in rows.items():
        block[row, : np.size(values)] = np.ravel(values)
    return block
