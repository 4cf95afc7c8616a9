"""The engine: islands, the coordinator, runners and the run folder."""

from .api import evolve, resume
from .fitness import FitnessError
from .interrupts import Interrupted
from .models import load_model
from .progress import Progress
from .result import Result, open_run
from .runners import WorkersLost
from .solutions import Front, Solution

__all__ = [
    "FitnessError",
    "Front",
    "Interrupted",
    "Progress",
    "Result",
    "Solution",
    "WorkersLost",
    "evolve",
    "load_model",
    "open_run",
    "resume",
]
