"""Whether the user's files and fitness are still those that a stored run or study was made with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...base.user_code import file_digests
from ..island.agreement import Witness, disagreement
from ..island.archive import OUTSIDE_THE_SEARCH
from ..island.messages import Request
from ..runners.runner import Runner, to_the_end
from ..settings.plan import Plan

ACCEPTING = "if the earlier results still hold, pass --accept-code (accept_code=True in Python)"


def files_of(plan: Plan) -> dict[str, str]:
    """Digests of the files of code that the settings name, and of the modules beside them, by name."""
    files: dict[str, str] = {}
    for reference in references_in(plan.resolved):
        files |= file_digests(Path(reference.rpartition(":")[0]))
    return files


def code_change(was: dict[str, str], now: dict[str, str]) -> str | None:
    """The first difference in words. They are compared by content, as a file may have been renamed."""
    if was and now and sorted(was.values()) != sorted(now.values()):
        return f"the code in {next(name for name in was | now if was.get(name) != now.get(name))} has changed"
    return None


def fitness_change(runner: Runner, witness: Witness) -> str | None:
    """How the fitness now differs on a known solution."""
    runner.move_check.is_done = True  # a stored value is the better witness

    def ask(attempt: int) -> Any:
        return to_the_end(
            runner.evaluate(Request(OUTSIDE_THE_SEARCH, 0, 2**40 + attempt, None, witness.genome[None], is_repeat=True))
        )

    if not (differing := disagreement(runner.plan.problem, witness.values[None], ask)):
        return None
    name, then, now = differing
    outcome = "fails" if np.isnan(now) else f"gets {now:.10g}"
    where = " in a worker, which lacks any setting that your program has made" if runner.pool.is_elsewhere else ""
    return f"the fitness or its data has changed. A solution whose {name} was {then:.10g} now {outcome}{where}"


def references_in(value: Any) -> Iterator[str]:
    """Each `FILE.py:NAME` among some settings."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references_in(item)
    elif isinstance(value, str) and ".py:" in value and Path(value.rpartition(":")[0]).is_file():
        yield value
