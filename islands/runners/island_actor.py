"""An island on a Ray actor, or on a worker of any other pool."""

from collections.abc import Iterator

import numpy as np

from ...base.kernels import working_clock
from ...problems import Evaluation
from ..island.caller import Piece
from ..island.evaluator import Evaluator, Round
from ..island.island import work_on
from ..island.messages import Job, JobError, Report, Request
from ..settings.plan import Plan
from .costs import SLOW_SECONDS
from .host import portable


class IslandActor:
    """Runs whole islands, a job at a time. Where evaluations are costly, it does pieces of any island's round instead.

    An island's state comes with each job and leaves with its report, so losing an actor loses nothing.
    """

    def __init__(self, plan: Plan, run: str) -> None:
        self.plan, self.evaluator = plan, Evaluator(plan, run)
        self.is_warm = False  # whether the fitness has been called, and so has done any setting up

    def __call__(self, work: list[Job] | Piece) -> list[Report | JobError] | Evaluation:
        if not isinstance(work, Piece):
            return [self.run_island(job) for job in work]
        found = self.evaluator.caller.call_briefly(work)
        is_skipped = self.plan.problem.skip_infeasible and not found.errors and (found.objectives == np.inf).all()
        self.is_warm = self.is_warm or not is_skipped
        return found

    def run_island(self, job: Job) -> Report | JobError:
        """The job is cut short at its time limit, or if the user's fitness turns slow and so needs the journal."""
        deadline = working_clock() + job.seconds_left
        work, generation, is_over = work_on(self.plan, job), job.first, False
        evaluation: Evaluation | None = None
        try:
            while True:
                request = work.send(evaluation)  # type: ignore[arg-type]
                generation = request.generation
                for evaluation in self._evaluations(request, is_over):
                    is_over = is_over or working_clock() > deadline
                    is_over = is_over or (self.plan.problem.calls_user_code and evaluation.longest >= SLOW_SECONDS)
                    if is_over:
                        break
        except StopIteration as end:
            report: Report = end.value
            report.is_from_elsewhere = True
            return report
        except Exception as error:
            return JobError(generation, job.island, portable(error))

    def _evaluations(self, request: Request, is_over: bool) -> Iterator[Evaluation]:
        """That of ever more of the round's first rows."""
        quick = None if is_over else self.evaluator.evaluate_quickly(request)
        if quick is not None and len(quick) == len(request.genomes):
            yield quick
            return
        opened = Round(self.evaluator, request, quick)
        while not (is_over or opened.is_complete):
            piece = opened.next_piece(len(request.genomes))
            opened.put(piece, self.evaluator.caller.call_briefly(piece))
            yield opened.evaluation()
        yield opened.evaluation()
