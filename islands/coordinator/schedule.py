"""Keeping the islands busy, while handing their work on in a fixed order.

A run is cut into *segments*, the same for every island. Cuts always fall where something is decided: where
migrants leave, where the front is thinned, and where a run may stop. Costly runs are cut more often, for the sake
of progress and checkpoints. No result depends on those cuts.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...base.arrays import Array
from ..island.messages import IslandState, Job, JobError, Report
from ..runners.runner import Runner
from ..settings.plan import Plan
from .allocation import Grant, shared_out
from .migration import MigrantQueue
from .state import RunState, Segment
from .stopping import CHECK_EVERY

SEGMENT_SECONDS = 0.5
SECONDS_BY_JOB = 0.01  # or so long for each job under way, so that the coordinator keeps up with their reports
SEGMENT_GROWTH = 200  # a segment is at most this many times as long as the last one measured
SPARE_LEAD = 8  # segments that an island may run ahead of the slowest, beyond the migration delay
GRACE_SECONDS = 0.75  # past the time limit, for the islands to end on a whole generation


def thinning_period(plan: Plan) -> int:
    """With many objectives nearly every child joins the front, and few children leave it room for longer."""
    if len(plan.problem.objectives) > 3:
        return 10
    children = (plan.recipes[0].fixed_brood or 1) * plan.run.islands
    return CHECK_EVERY * max(1, min(5, 500 // children))


class Schedule:
    """Sends out jobs as soon as their islands, migrants and grants are there. The caller renews the grant.

    An island that is not at work is in one of these:

    idle       It has ended its job. It waits for migrants or, if it is also `held_back`, for a segment to settle.
    capped     Its job has met its cap, and is done again under a new one once the others have ended theirs.
    parked     It has gone ahead into the next epoch and met its cap there, so it waits for that epoch's grant.
    """

    grant: Grant
    is_recorded = False

    def __init__(
        self, plan: Plan, runner: Runner, state: RunState, seconds: Callable[[], float], is_watched: bool
    ) -> None:
        self.plan, self.runner, self.seconds = plan, runner, seconds
        may_stop = plan.stopping.may_come_early
        self.cuts_at_epochs = (
            plan.topology.has_routes or plan.takes_turns or plan.is_allocated or is_watched or may_stop
        )
        self.periods = [] if plan.is_allocated else [thinning_period(plan)]
        if may_stop and not plan.is_allocated:
            self.periods.append(CHECK_EVERY)
        self.migrants = MigrantQueue(plan, state.in_transit)
        self.settled = state.generation
        self.idle: dict[int, IslandState | None] = dict(enumerate(state.islands or [None] * plan.run.islands))
        self.held_back: set[int] = set()  # until the next segment is settled
        self.ends = {} if state.islands else {-1: 0}  # of segments, by the generation that they start after
        self.length, self.horizon = 1, plan.last_generation
        self.outcomes: dict[int, dict[int, Report | JobError]] = defaultdict(dict)
        self.under_way = 0
        self.capped: dict[int, tuple[Job, Report]] = {}  # jobs that wait to hear whether others leave anything over
        self.are_caps_final = False
        self.caps_ahead: dict[int, float] = {}  # of the islands that have gone on into the epoch after the grant's
        self.parked: dict[int, tuple[Job, Report]] = {}  # their jobs that have met those caps
        self.has_overflowed = False  # whether a round has taken what was kept back for that epoch

    def renew(self, grant: Grant) -> None:
        """With the grant for the next epoch."""
        if self.has_overflowed and grant.needs is not None and (spent := self._spent()) is not None:
            grant = shared_out(self.plan, replace(grant, ahead=None), spent, grant.needs > 0)
        self.grant, self.caps_ahead, self.has_overflowed = grant, {}, False
        while self.parked:
            self._do_again(*self.parked.popitem()[1])

    def segments(self) -> Iterator[Segment | None]:
        """The segments in order, and None for each pause. Work that the caller no longer asks for is discarded."""
        waking = list(self.idle)
        while self.settled < self.plan.last_generation:
            for island in waking:
                self._start(island)
            waking = []
            end = self.ends[self.settled]
            if len(self.outcomes[end]) == self.plan.run.islands:
                yield self._settle(end)
                waking, self.held_back = sorted(self.held_back), set()
            elif self.capped and not self.under_way:
                waking = self._share_what_is_left()
            elif finished := self.runner.collect():
                self.under_way -= 1
                waking = self._take(*finished)
            else:
                yield None

    def _take(self, job: Job, outcome: Report | JobError) -> list[int]:
        """Returns the islands that may now be able to start."""
        if isinstance(outcome, Report) and outcome.wanted and not job.may_cut:
            if job.until > self.grant.until:
                self.parked[job.island] = job, outcome
            elif job.cap < self.grant.caps[job.island]:  # it had set out ahead of this grant
                self._do_again(job, outcome)
            else:
                self.capped[job.island] = job, outcome
            return sorted(self.held_back)
        if isinstance(outcome, JobError):
            self.outcomes[job.until][job.island] = outcome
            return []
        self.outcomes[job.until][job.island] = replace(outcome, arrivals=job.arrivals) if job.arrivals else outcome
        self.idle[job.island] = outcome.state
        if outcome.state.is_halted:  # the run ends with its epoch
            self.horizon = min(self.horizon, self.plan.epochs.next_end(job.until - 1))
        self._measure(job, outcome)
        return [job.island, *self.migrants.post(job.island, outcome.state)]

    def _share_what_is_left(self) -> list[int]:
        """Once every island has met its cap or ended the epoch, the capped jobs are done again, under new caps.

        Those go on whose round now fits. If none does, the caps are final, and cut the last rounds.
        """
        capped, self.has_overflowed = self.capped, self.has_overflowed or self.grant.ahead is not None
        if (spent := self._spent()) is not None:
            is_open = np.array([island in capped for island in range(len(spent))])
            self.grant = shared_out(self.plan, replace(self.grant, ahead=None), spent, is_open)
        fitting = [island for island, (_, report) in capped.items() if report.wanted <= self.grant.caps[island]]
        self.are_caps_final, waking = not fitting, []
        for island in fitting or list(capped):
            job, report = capped.pop(island)
            job = replace(job, cap=self.grant.caps[island], paid=report.paid, may_cut=self.are_caps_final)
            if job.cap > report.state.evaluations:
                self._submit(job)
            else:
                waking += self._take(job, report)
        return waking

    def _spent(self) -> Array | None:
        """By each island, while none is at work. None if one has met an error."""
        states = self.idle | {island: report.state for island, (_, report) in (self.capped | self.parked).items()}
        if len(states) < self.plan.run.islands:
            return None
        return np.array([state.evaluations if state else 0 for _, state in sorted(states.items())])

    def _do_again(self, job: Job, report: Report) -> None:
        """Under the present grant, and without paying twice."""
        self._submit(replace(job, cap=self.grant.caps[job.island], paid=report.paid, may_cut=self._may_cut))

    @property
    def _may_cut(self) -> bool:
        return self.are_caps_final or not self.grant.is_contested

    def _start(self, island: int) -> None:
        if island not in self.idle:
            return
        state, grant = self.idle[island], self.grant
        generation = state.generation if state else -1
        if generation >= self.plan.last_generation:
            return
        if is_ahead := bool(state and grant.ahead and grant.until <= generation < self.horizon):
            grant = grant.ahead or grant
        is_far_ahead = generation not in self.ends and len(self.ends) > self.plan.migration.delay + SPARE_LEAD
        if (is_far_ahead and not self.capped) or generation >= grant.until:
            self.held_back.add(island)
            return
        arrivals = self.migrants.arrivals(island, generation) if state else []
        if arrivals is None:
            return
        if generation not in self.ends:
            self.ends[generation] = self._end_after(generation, grant.until)
        del self.idle[island]
        until, pace, cap = self.ends[generation], grant.paces[island], grant.caps[island]
        may_cut = self._may_cut
        if is_ahead and state and grant.needs is not None:
            sure = self.caps_ahead.setdefault(island, state.evaluations + int(grant.needs[island]))
            cap, may_cut = min(cap, sure), False
        self._submit(Job(island, state, until, arrivals, pace, cap, is_recorded=self.is_recorded, may_cut=may_cut))

    def _submit(self, job: Job) -> None:
        limit = self.plan.search_seconds
        job.seconds_left = limit + GRACE_SECONDS - self.seconds() if limit else math.inf
        job.noise = self.plan.noise
        self.under_way += 1
        self.runner.submit(job)

    def _end_after(self, generation: int, granted: int) -> int:
        cuts = [generation + self.length, self.plan.last_generation, granted]
        cuts += [(generation // period + 1) * period for period in self.periods]
        if self.cuts_at_epochs:
            cuts.append(self.plan.epochs.next_end(generation))
        return min(cuts)

    def _measure(self, job: Job, report: Report) -> None:
        if not len(report.rows):
            return
        done = job.until - (job.state.generation if job.state else -1)
        in_turn = self.plan.run.islands / min(self.plan.run.islands, self.runner.jobs_at_once)
        seconds = max(SEGMENT_SECONDS, SECONDS_BY_JOB * min(self.plan.run.islands, self.runner.jobs_at_once))
        affordable = done * seconds / max(report.seconds * in_turn, 1e-9)
        self.length = max(1, int(min(affordable, max(self.length, done * SEGMENT_GROWTH))))

    def _settle(self, end: int) -> Segment:
        outcomes = [outcome for _, outcome in sorted(self.outcomes.pop(end).items())]
        if errors := [outcome for outcome in outcomes if isinstance(outcome, JobError)]:
            raise min(errors, key=lambda one: one[:2]).error  # only now: an earlier segment might have stopped the run
        reports = [outcome for outcome in outcomes if isinstance(outcome, Report)]
        first, self.settled = self.settled + 1, end
        del self.ends[first - 1]
        return Segment(first, end, reports, self.migrants.settle(end))
