"""What a callback or a progress display sees of a run."""

from collections.abc import Callable
from typing import Any

from ...base.arrays import Array
from ..coordinator.state import RunState
from ..runners.findings import Activity
from ..settings.plan import ENDLESS, Plan
from .publishing import recommended_in, solution_table
from .solutions import Front, Solution


class Progress:
    """A run at one moment.

    Attributes:
        generation, evaluations, seconds: How far it has come.
        busy, workers: How many workers are evaluating, and how many there are; both 0 if it has none.
        seed, backend, kind, front_size: As in the summary.
    """

    def __init__(self, plan: Plan, state: RunState, backend: str, activity: Activity, first: RunState) -> None:
        self._plan, self._state, self._first = plan, state, first
        self.seed, self.backend, self.kind = plan.run.seed, backend, plan.problem.kind
        self.generation, self.seconds = max(state.generation, 0), state.seconds
        self.evaluations = max(state.evaluations, activity.evaluations)
        self.busy, self.workers = activity.busy, activity.workers
        self.front_size = len(state.front)
        self.may_stop_early = plan.stopping.may_come_early

    @property
    def front(self) -> Front:
        """The non-dominated solutions so far."""
        problem = self._plan.problem
        return Front(solution_table(self._plan, self._state.front), problem.objectives, problem.facts())

    @property
    def front_objectives(self) -> Array:
        """`front.objectives`, without the cost of describing the front."""
        signs = self._plan.problem.signs
        return self._state.front.population.objectives.reshape(-1, len(signs)) * signs

    @property
    def best(self) -> Solution | None:
        """None until an evaluation has succeeded."""
        return self.front.recommended() if self.front_size else None

    @property
    def best_objectives(self) -> dict[str, float]:
        """The objectives of `best`, without the cost of describing the front."""
        if not self.front_size:
            return {}
        problem = self._plan.problem
        values = self.front_objectives[recommended_in(problem, self._state.front.population)]
        return dict(zip(problem.objectives, values.tolist(), strict=True))

    @property
    def fraction(self) -> float | None:
        """How far the run is toward its nearest fixed limit, if it has one."""
        return self._fraction(self.generation, self.evaluations, self.seconds)

    @property
    def seconds_left(self) -> float | None:
        """Until that limit, at the pace since the run was started or resumed."""
        first = self._first
        now, before = self.fraction, self._fraction(max(first.generation, 0), first.evaluations, first.seconds)
        if now is None or before is None or now <= before:
            return None
        return (self.seconds - first.seconds) * (1 - now) / (now - before)

    def _fraction(self, generation: int, evaluations: int, seconds: float) -> float | None:
        plan, fractions = self._plan, []
        if plan.stopping.seconds:
            fractions.append(seconds / plan.stopping.seconds)
        if plan.last_generation < ENDLESS:
            fractions.append(generation / max(plan.last_generation, 1))
        if plan.most_evaluations:
            fractions.append(evaluations / plan.most_evaluations)
        return min(max(fractions), 1.0) if fractions else None


Watcher = Callable[[Progress], Any]
