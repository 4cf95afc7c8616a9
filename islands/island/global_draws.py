"""Making a run's seed decide what a fitness draws from `random` and `numpy.random`, in Python or under Numba.

Each call behaves as if the generators were seeded for it. Seeding takes longer than a cheap fitness does, so after
the first call it is skipped until the fitness is seen to draw. The quick call that first does so is made again, seeded.
"""

import contextlib
import ctypes
import functools
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import _helperlib

from ...problems.compiled.random import random_state

TURNS = threading.Lock()  # at the generators, among threads
_never_drawing: set[str] = set()  # the runs whose first call among this process's threads drew nothing
_drawing: set[str] = set()


class GlobalDraws:
    """Watches Python's and NumPy's generators through twins that are kept in step with them."""

    def __init__(self) -> None:
        self.is_seen = False  # whether the fitness has drawn
        self.is_in_step = False  # whether the twins would show a draw
        self._borrowed: tuple[Any, Any] | None = None

    # Making the twins takes a quarter of a millisecond, which a study of a built-in problem would pay for each run.
    _twin = functools.cached_property(lambda _: random.Random())
    _numpy_twin = functools.cached_property(lambda _: np.random.RandomState())

    def watch(self) -> None:
        """Start to notice draws, unless that is under way."""
        if self._borrowed is None:
            self._borrowed = random.getstate(), np.random.get_state(legacy=False)
            # A normal number that is left over from a pair could be drawn without a trace.
            if self._borrowed[0][2] is not None:
                random.setstate((*self._borrowed[0][:2], None))
            if self._borrowed[1]["has_gauss"]:
                np.random.set_state(self._borrowed[1] | {"has_gauss": 0})
            self._twin.setstate(self._borrowed[0])
            if self._borrowed[1]["bit_generator"] == "MT19937":  # with any other, it will seem that the fitness drew
                self._numpy_twin.set_state(self._borrowed[1])
            # Numba's two states each begin with a position and a first word, of which any draw changes one.
            self._compiled = _helperlib.rnd_get_np_state_ptr(), _helperlib.rnd_get_py_state_ptr()
            self._heads = [ctypes.c_uint64.from_address(address) for address in self._compiled]
            self._untouched = self._heads[0].value, self._heads[1].value

    def happened(self) -> bool:
        """Whether anything has drawn since the last look."""
        if (
            random.random() != self._twin.random()
            or np.random.random() != self._numpy_twin.random()
            or (self._heads[0].value, self._heads[1].value) != self._untouched
        ):
            self.is_seen = True
        return self.is_seen

    @contextlib.contextmanager
    def seeded(self, *labels: int | str, watches: bool) -> Iterator[None]:
        """Within this, the generators are seeded by the labels. Unless it `watches`, the twins fall out of step."""
        self.watch()
        seed = int(random_state(*labels)[0])
        random.seed(seed)
        np.random.seed(seed % 2**32)
        for generator in self._compiled:
            _helperlib.rnd_seed(generator, seed % 2**32)
        self.is_in_step = False
        if self.is_seen or not watches:
            yield
            return
        self._twin.seed(seed)
        self._numpy_twin.seed(seed % 2**32)
        self._untouched = self._heads[0].value, self._heads[1].value
        yield
        self.happened()
        self.is_in_step = True

    @contextlib.contextmanager
    def seeded_among_threads(self, run: str, *labels: int | str) -> Iterator[None]:
        """Threads share the generators, so their calls take turns unless the run's first call drew nothing."""
        with contextlib.ExitStack() as turn:
            if run not in _never_drawing:
                turn.enter_context(TURNS)
            if run in _never_drawing:
                turn.close()
            is_first = run not in _never_drawing and run not in _drawing
            with self.seeded(*labels, watches=is_first):
                yield
            if is_first:
                (_drawing if self.is_seen else _never_drawing).add(run)

    def give_back(self) -> None:
        """Leave the generators as they were found, for the rest of the program."""
        if self._borrowed is not None:
            random.setstate(self._borrowed[0])
            np.random.set_state(self._borrowed[1])
            self._borrowed = None
