"""Whether a fitness gives in a worker what it gives in the program that made it.

What that program has set since its imports, such as a library's precision, does not travel with the fitness.
"""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import SkerryError
from ...problems import Evaluation
from ...problems.problem import command_of
from ..island.agreement import Witness, disagreement, is_telling
from ..island.archive import OUTSIDE_THE_SEARCH
from ..island.caller import Caller, Piece
from ..island.global_draws import TURNS
from ..settings.plan import Plan
from .parcel import Parcel

MOST_AWAITED = 20  # pieces
REMEDY = (
    "Workers import your modules afresh, and get none of the settings that your program has made since. "
    "Make them in a function that you pass as setup=, or in the fitness's own module."
)


class MoveCheck:
    """Compares one early value. A problem that a file makes, and that workers import, has no such program behind it."""

    def __init__(self, plan: Plan, setup: Callable[[], Any] | None) -> None:
        self.problem, self.caller, self.setup = plan.problem, Caller(plan), setup
        self.is_done = bool(command_of(self.problem)) or not self.problem.calls_user_code
        self.seconds, self._untelling = 0.0, 0

    def is_needed(self, parcel: Parcel) -> bool:
        return not self.is_done and (self.problem.source is None or parcel.is_code_copied)

    def compare_one(self, parcel: Parcel, witness: Witness) -> None:
        """Like `compare`, for a solution that is not known by its place in a run."""
        piece = Piece(OUTSIDE_THE_SEARCH, 0, None, np.zeros(1, np.int64), witness.genome[None])
        self.compare(parcel, piece, witness.values[None])

    def compare(self, parcel: Parcel, piece: Piece, values: Array) -> None:
        """Raise if this process gives other values for a piece than a worker has."""
        started = time.perf_counter()
        is_finite, is_fit = np.isfinite(values).all(axis=1), is_telling(values)
        if not (self.is_needed(parcel) and is_finite.any()):
            return
        # A value that would show little is still compared if it is the first, but then a better one is awaited.
        self._untelling += not is_fit.any()
        self.is_done = bool(is_fit.any()) or self._untelling > MOST_AWAITED
        if not (is_fit.any() or self._untelling == 1):
            return
        row = int((is_fit if is_fit.any() else is_finite).argmax())
        rows = slice(row, row + 1) if self.caller.may_split(piece.generation) else slice(len(values))

        def ask(attempt: int) -> Evaluation:
            """The first attempt is seeded as the worker's call was, and the others show any noise."""
            own = piece.take(rows)
            with TURNS, contextlib.ExitStack() as stack:  # an executor may have threads in this process
                stack.callback(self.caller.draws.give_back)
                return self.caller.call(replace(own, numbers=own.numbers + attempt * 2**40))

        differing = disagreement(self.problem, values[rows], ask)
        if differing and self.setup and not np.isnan(differing[2]):  # this process may be the one that lacks it
            self.setup()
            differing = disagreement(self.problem, values[rows], ask)
        self.seconds += time.perf_counter() - started
        if differing and not np.isnan(differing[2]):  # it need not work here at all, as for want of a GPU
            name, there, here = differing
            raise SkerryError(
                f"A genome's {name} is {there:.10g} in a worker, but {here:.10g} in this process. {REMEDY}"
            )

    def advise(self, parcel: Parcel, error: Exception) -> None:
        """For a fitness that has failed in workers, before any value has been seen to agree."""
        if self.is_needed(parcel):
            error.add_note(f"If it fails only with workers: {REMEDY}")
