"""A function of one genome, made to serve a batch."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..base.arrays import Array
from .returns import Answers
from .spaces import Space

COSTLY_SECONDS = 2e-3  # a call that takes this long is worth a message to a worker, and a line in the journal


class RowByRow:
    """Calls `function` on each row of decoded genomes. For a Numba function the loop is compiled too."""

    def __init__(self, function: Any, space: Space) -> None:
        self.function, self.space = function, space
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self._is_compiled = numba.extending.is_jitted(function)
        self._shape: tuple[int, ...] | None = None  # of one answer

    def __call__(self, genomes: Array, until: float = math.inf) -> Any:
        """Given `until`, a Python function is left after a costly call, or once `time.perf_counter` has passed it."""
        if not self._is_compiled:
            answers, function, clock = Answers(), self.function, time.perf_counter
            now, longest = clock(), COSTLY_SECONDS if until < math.inf else math.inf
            for argument in self.space.arguments(genomes):
                answers.append(function(argument))
                before, now = now, clock()
                if now - before >= longest:
                    answers.costly_seconds = now - before
                    break
                if now > until:
                    break
            return answers
        genomes = self.space.numbers(genomes)
        if self._shape is None:  # the first call shows what it returns
            answers = Answers(map(self.function, genomes))
            if all(map(_returns_numbers, self.function.nopython_signatures)) and len(set(map(np.shape, answers))) == 1:
                self._shape = np.shape(answers[0])
            else:
                self._is_compiled = False
            return answers
        values = np.empty((len(genomes), *self._shape))
        _compiled_loop(self.function)(genomes, values)
        return values

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has learnt, since a copy of the function is compiled anew."""
        return vars(self) | {"_shape": None, "_is_compiled": numba.extending.is_jitted(self.function)}


def _returns_numbers(signature: Any) -> bool:
    """Whether Numba can store the answer in a row of floats."""
    answer = signature.return_type
    element = answer.dtype if isinstance(answer, numba.types.Array | numba.types.UniTuple) else answer
    return isinstance(element, numba.types.Integer | numba.types.Float)


@functools.lru_cache(maxsize=32)
def _compiled_loop(function: Callable[[Array], Any]) -> Any:
    """Calling into Numba for each row costs more than many a fitness does."""

    @numba.njit
    def each_row(genomes: Array, values: Array) -> None:
        for row in range(len(genomes)):
            values[row] = function(genomes[row])

    return each_row
