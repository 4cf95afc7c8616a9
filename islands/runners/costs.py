"""What the work costs and what moving it would, rounded up so that a close call stays in this process."""

import math
import time

import numpy as np

from ...base.kernels import loading_seconds, working_clock
from ...problems import Evaluation
from ...problems.per_genome import COSTLY_SECONDS
from ..island.messages import Job, Report
from ..settings.plan import ENDLESS, Plan
from .overtaking import PATIENCE, AtHome

PIECE_SECONDS = 0.02  # cheap evaluations are gathered into pieces of about this length, and quick jobs likewise
SLOW_SECONDS = 0.05  # after a call that takes this long, islands come home, where there is a journal
CHEAP_STREAK = 200  # evaluations without such a call, after which they may leave
MESSAGE_SECONDS = 0.001  # to a worker process and back, with an island's state
PROCESS_START_SECONDS = 2.5  # for workers to import Skerry and load its kernels
JUDGED_AFTER_SECONDS = 0.5  # less work is too little to judge by


class Pace:
    """The timing of a run so far."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.pieces = 0
        self.busy_seconds = 0.0  # of all workers together
        self._round_seconds = self._straggling_seconds = 0.0  # of all rounds that went piece by piece
        self.genome_seconds = math.inf  # the longest call of the last piece
        self._mean_seconds = 0.0  # of a genome, lately
        self._streak = 0 if plan.problem.calls_user_code else CHEAP_STREAK
        self._jobs = self._evaluations = self._rounds = 0
        self._job_seconds = 0.0
        self._since: tuple[float, float] | None = None  # the clock and the CPU's, after the first job

    @property
    def piece_size(self) -> int:
        return 1 if self.genome_seconds >= COSTLY_SECONDS else int(PIECE_SECONDS / max(self.genome_seconds, 1e-9))

    @property
    def jobs_in_a_message(self) -> int:
        return max(1, int(PIECE_SECONDS * self._jobs / self._job_seconds)) if self._job_seconds else 1

    def note_piece(self, found: Evaluation) -> None:
        self.pieces += 1
        self.busy_seconds += float(found.durations.sum())
        self.genome_seconds = found.longest
        self._streak = 0 if found.longest >= SLOW_SECONDS else self._streak + len(found)
        self._note_mean(float(found.durations.mean()), len(found))

    @property
    def straggling(self) -> float:
        """The share of the rounds' time that going on without the slowest calls would have saved."""
        return min(self._straggling_seconds / self._round_seconds, 1.0) if self._round_seconds else 0.0

    def note_round(self, one: AtHome, now: float) -> None:
        leeway, durations = one.round.request.leeway, sorted(one.durations)
        if leeway and durations and (median := durations[len(durations) // 2]) >= COSTLY_SECONDS:
            self._round_seconds += now - one.opened_at
            if leeway.can_go_on(np.arange(len(one.round.request.genomes)) > 0):
                self._straggling_seconds += max(durations[-1] - PATIENCE * median, 0.0)

    def note_slow_call(self) -> None:
        self._streak = 0

    def note_job(self, job: Job, report: Report) -> None:
        evaluations = report.state.evaluations - (job.state.evaluations if job.state else 0)
        if evaluations and report.is_from_elsewhere:
            self.busy_seconds += report.seconds
            self._note_mean(report.seconds / evaluations, evaluations)
        if self._since is None:  # the first also pays for imports
            self._since = working_clock(), time.process_time() - loading_seconds()
        else:
            self._jobs, self._job_seconds = self._jobs + 1, self._job_seconds + report.seconds
            self._evaluations, self._rounds = self._evaluations + evaluations, self._rounds + len(report.rows)

    def suits_whole_jobs(self, workers: int) -> bool:
        """Pieces keep more workers busy than there are islands, and bring a user's costly calls into the journal."""
        round_seconds = self._mean_seconds * self._evaluations / max(self._rounds, 1)
        if workers > self.plan.run.islands and round_seconds > PIECE_SECONDS / 4 and self.plan.problem.calls_user_code:
            return False
        return not self.plan.problem.calls_user_code or (
            self._streak >= CHEAP_STREAK and self._mean_seconds < COSTLY_SECONDS
        )

    def cores_worth_taking(self, spare_cores: int) -> int:
        """For a run in this process that may spread unasked, how many workers would end it sooner; else 0."""
        plan = self.plan
        if spare_cores < 2 or self._job_seconds < JUDGED_AFTER_SECONDS or not self._since or not plan.is_built_in:
            return 0
        if plan.has_shares:
            return 0
        cores = min(spare_cores, plan.run.islands)
        clock, cpu = (
            now - loading_seconds() - then
            for now, then in zip((time.perf_counter(), time.process_time()), self._since, strict=True)
        )
        computing = min(cpu / clock, 1.0) ** 2  # a busy machine has no cores to spare
        ahead = computing * seconds_ahead(plan, self._job_seconds, self._evaluations, self._evaluations)
        return cores if processes_would_pay(ahead, cores, self._job_seconds / self._jobs) else 0

    def _note_mean(self, seconds: float, count: int) -> None:
        self._mean_seconds += min(count / CHEAP_STREAK * 4, 1.0) * (seconds - self._mean_seconds)


def seconds_ahead(plan: Plan, seconds: float, evaluations: int, spent: int) -> float:
    """An estimate for a run that has `spent` so many evaluations, of which the last `evaluations` took `seconds`."""
    limits = plan.stopping
    ahead = seconds / max(evaluations, 1) * ((plan.most_evaluations or ENDLESS) - spent)
    if limits.seconds:
        ahead = min(ahead, limits.seconds - seconds)
    return min(ahead, seconds) if limits.may_come_early or not (plan.most_evaluations or limits.seconds) else ahead


def processes_would_pay(seconds: float, cores: int, task_seconds: float) -> bool:
    """Whether worker processes would finish so much work sooner, if it comes in tasks of `task_seconds` each."""
    return seconds * (1 - 1 / cores - MESSAGE_SECONDS / max(task_seconds, 1e-9)) > PROCESS_START_SECONDS
