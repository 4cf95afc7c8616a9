"""Where islands run. Every runner gives the same results."""

from .choose import BACKENDS, make_runner
from .local import LocalRunner
from .runner import Recovery, Runner, WorkersLost

__all__ = ["BACKENDS", "LocalRunner", "Recovery", "Runner", "WorkersLost", "make_runner"]
