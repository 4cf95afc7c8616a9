"""One go at the runs that a study's folder lacks."""

import contextlib
import heapq
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..base.interrupts import held, raise_if_signalled
from ..base.storage import Folder
from ..base.storage.analysis import ANALYSIS, CONTINUING
from ..base.storage.commits import committed_at_the_end
from ..base.storage.folder import DamagedFile
from ..islands.engine import IdleCores, Placement, Plan, Witness, fitness_change, running, witness_among
from .analysis import analyse
from .configurations import Configuration, Planner
from .contest import Contest
from .dispatch import Dispatcher
from .journals import UNDER_WAY, drop_journals, journal_of, journalled
from .manifest import CODE_REMEDY, Manifest, changed
from .measures import parts_in
from .record import RunId
from .size import StudySize
from .store import Store
from .supply import Supply
from .trial import Outcome

QUICK_RANKING, WORK_PER_RANKING = 0.05, 300  # CPU seconds; one that takes longer does not follow every commit


@dataclass(frozen=True)
class StudyProgress:
    """How many runs are done of how many, and an estimate of the seconds that the rest will take."""

    done: int
    total: int
    seconds_left: float


class Attempt:
    """Making it reads and checks, but writes nothing."""

    def __init__(
        self, folder: Folder, planner: Planner, configurations: list[Configuration], accepts_code: bool
    ) -> None:
        design = planner.design
        self.folder, self.manifest = folder, Manifest.open(folder, list(design.keys))
        self.store = Store(folder, self.manifest)
        records = [one.record for one in configurations]
        self.enrolment = self.manifest.enrol(folder, records, self.store.succeeded, accepts_code)
        numbered = dict(zip(self.enrolment.numbers, configurations, strict=True))
        self.supply = Supply(planner, numbered, folder.root if folder.durable and folder.is_local else None)
        self.contests = Contest.all_of(design, numbered)
        self.notes = [*planner.notes(), *self.enrolment.notes()]
        self.made, self.done, self.total = 0, len(self.store.done), len(numbered) * design.seeds  # runs
        self._accepts_code = accepts_code
        self._first_ended = 0.0  # when this attempt's first run did
        self._ranked_runs, self._ranks_at = 0, 0.0  # what the stored ranking covers, and when the next is due

    def size(self) -> StudySize:
        self._refuse_edits()
        seeds, numbers = self.supply.planner.design.seed_list, self.enrolment.numbers
        runs = [run for number in numbers for seed in seeds if (run := RunId(number, seed)) not in self.store.done]
        notes = list(self.notes)
        if not self._accepts_code and (self.manifest.witnesses or journalled(self.folder)):
            notes.append("Going on takes one more evaluation, to see that the fitness is unchanged.")
        return StudySize.of(self.contests, len(runs), sum(run in self.store.failures for run in runs), notes)

    def run(self, where: Placement, progress: Callable[[StudyProgress], Any] | None) -> None:
        """Make and store the runs, in one stage or, in a race, in one for each look. Then analyse them."""
        folder, store = self.folder, self.store
        self._refuse_edits()
        self._check_fitness(where)
        drop_journals(folder, lambda run: run.configuration in self.enrolment.altered or run in store.done)
        with contextlib.suppress(DamagedFile, TypeError):
            self._ranked_runs = int(folder.read_json(ANALYSIS, ["runs"])["runs"])
        store.begin()
        with contextlib.ExitStack() as stack:
            stack.push(self._rank_if_stopped)
            stack.enter_context(committed_at_the_end(store.finish))
            dispatcher = None
            idle_cores = IdleCores(where.spare_cores if self.supply.has_user_code else 1)
            while open_ones := [contest for contest in self.contests if not contest.is_over]:
                stage = heapq.merge(*(contest.advance() for contest in open_ones), key=lambda entry: entry[0])
                if runs := [run for _, run in stage if run not in store.done]:
                    if dispatcher is None:
                        self._note_continuation()
                        dispatcher = stack.enter_context(contextlib.closing(Dispatcher(self.supply, where)))
                    given = sum(int(contest.blocks.sum()) for contest in self.contests)
                    self.done, self.total = given - len(runs), given + sum(one.runs_ahead for one in open_ones)
                    for outcome in dispatcher.outcomes(runs):
                        self._record(outcome, progress, idle_cores)
                self._drop_losers([contest for contest in open_ones if not contest.is_over])
        folder.remove_folder(UNDER_WAY)
        analyse(folder, self.contests, [*self.notes, *self.manifest.notes()])

    def interruption(self) -> str:
        """What to say when a signal stops it."""
        advice = "The same command continues." if self.folder.durable else "Pass out=... to keep a study's runs."
        return f"Interrupted after {self.done:,} of {self.total:,} runs. {advice}"

    def _refuse_edits(self) -> None:
        if self.enrolment.edit:
            raise changed(self.folder, self.enrolment.edit, CODE_REMEDY)

    def _check_fitness(self, where: Placement) -> None:
        """One known solution is evaluated again: of a run that was cut off, or else of a problem with runs left."""
        configurations, planner = self.supply.configurations, self.supply.planner
        if self._accepts_code:
            return
        for run in journalled(self.folder):
            if run.configuration in configurations.keys() - self.enrolment.altered and self.supply.root:
                plan = planner.plan(configurations[run.configuration], run.seed)
                pieces = journal_of(self.supply.root, run).pieces()
                if witness := witness_among(plan, ((one.genomes, found) for one, found in pieces if not one.view)):
                    if not change_in_fitness(witness, plan, where):
                        return
                    self.enrolment.altered |= configurations.keys()  # so that no journal is believed
        seeds = planner.design.seed_list
        for number in sorted(configurations, key=lambda number: RunId(number, seeds[-1]) in self.store.done):
            if self.manifest.has_witness(record := configurations[number].record):
                plan = planner.plan(configurations[number], seeds[0])
                if change := change_in_fitness(self.manifest.witness(record, plan), plan, where):
                    raise changed(self.folder, change, CODE_REMEDY)
                return

    def _note_continuation(self) -> None:
        if self.manifest.note_versions():
            self.manifest.write(self.folder)
        if self.folder.exists(ANALYSIS):
            self.folder.write(CONTINUING, b"")

    def _record(self, outcome: Outcome, progress: Callable[[StudyProgress], Any] | None, idle_cores: IdleCores) -> None:
        raise_if_signalled()
        with held():
            is_committed = self.store.add(outcome)
            self.made, self.done = self.made + 1, self.done + 1
        raise_if_signalled()
        if is_committed and time.monotonic() >= self._ranks_at:
            self._rank_so_far()
        self._first_ended = self._first_ended or time.monotonic()  # the first run also pays for starting up
        pace = (time.monotonic() - self._first_ended) / (self.made - 1) if self.made > 1 else outcome.seconds or 0.0
        if idle_cores.is_due:
            idle_cores.mention("its runs", pace * (self.total - self.done))
        if progress:
            progress(StudyProgress(self.done, self.total, pace * (self.total - self.done)))

    def _drop_losers(self, races: list[Contest]) -> None:
        if races:
            with held():
                self.store.commit()
            parts = parts_in(self.folder)
            for race in races:
                race.look(parts)
            if self.made and time.monotonic() >= self._ranks_at:
                self._rank_so_far()

    def _rank_so_far(self) -> None:
        """Write the ranking so far, unless an earlier analysis covers as much."""
        cut = [own for contest in self.contests if (own := contest.so_far(self.store.stored))]
        if self.folder.durable and (runs := sum(int(one.blocks.sum()) for one in cut)) > self._ranked_runs:
            importlib.import_module("scipy.stats")  # or its second of importing would put the next ranking off
            started = time.process_time()
            analyse(self.folder, cut, self.notes, planned=self.total)
            wait = WORK_PER_RANKING * (time.process_time() - started - QUICK_RANKING)
            self._ranked_runs, self._ranks_at = runs, time.monotonic() + wait

    def _rank_if_stopped(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind and issubclass(kind, KeyboardInterrupt):
            with held():
                self._rank_so_far()


def change_in_fitness(witness: Witness | None, plan: Plan, where: Placement) -> str | None:
    if not witness:
        return None
    with running(plan, replace(where, workers=1) if where.is_elsewhere else where) as runner:
        return fitness_change(runner, witness)
