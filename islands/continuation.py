"""Opening a stored run to go on with it: what is whole, what has changed, and where to set out from."""

import contextlib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..base.errors import SkerryError
from ..base.storage import Folder
from ..base.storage.folder import DamagedFile, part_name
from ..base.storage.migration import migrate
from ..base.storage.parts import check_parts, close_gaps
from ..base.text import tell
from ..base.validation import checked
from ..base.versions import versions
from ..problems import Problem
from .island.agreement import Witness, witness_among
from .records.checkpoint import Checkpoint, whole_checkpoints
from .records.code_check import ACCEPTING, fitness_change
from .records.journal import FolderJournal
from .records.recorder import Beginning
from .records.resume_check import Origin, ProblemChanged, refuse_changes
from .results.result import INTERIM, Result, shown_result
from .runners.placement import Placement
from .runners.runner import Runner
from .settings.overlay import override
from .settings.plan import ENDLESS, make_plan
from .settings.run_file import plain
from .settings.schema import STOP_KEYS, Batch
from .upgrade import archive_of, restarted, set_aside, with_earlier

BUDGET_KEYS = ("generations", "evaluations", "seconds", "patience", "island_evaluations")
REBUILT_WITHIN_SECONDS = 600  # a longer run is not made again for the sake of its logs


class Continuation:
    """Making it checks a claimed folder, and only `begin` makes that ready to go on.

    Attributes:
        plan: The stored one, with any new budget.
        finished: The result, if the folder already holds all that is asked.
    """

    def __init__(
        self,
        folder: Folder,
        problem: Problem | None,
        settings: Mapping[str, Any],
        accepts_code: bool = False,
        where: Placement | None = None,
    ) -> None:
        settings = {key: value for key, value in settings.items() if value is not None}
        batch = checked(Batch | None, settings.pop("batch", None), "batch")
        migrate(folder)
        self.folder, self._accepts_code = folder, accepts_code
        self._checkpoints, self._shown = checkpoints, shown = list(whole_checkpoints(folder)), _readable_result(folder)
        stored = stored_settings(folder, checkpoints)
        table = dict(stored)
        if settings.keys() & {"generations", "evaluations", "seconds"}:  # a new budget takes the place of the old ones
            lifted = (*BUDGET_KEYS, shown.stopped_by if shown else None)
            table = {key: value for key, value in table.items() if key not in lifted}
        self.plan = self._stored_plan = plan = make_plan(override(table, settings), problem)
        self._origin, self._has_new_rules = _origin(checkpoints, shown), False
        with self._new_rules_accepted():
            if self._origin:
                refuse_changes(plan, self._origin, accepts_code)
        if checkpoints:
            self._refuse_less(checkpoints[0].state.generation, checkpoints[0].state.evaluations)
        if shown:
            self._refuse_less(shown.generations, shown.evaluations)
        has_same_limits = all(stored.get(key) == plain(plan.resolved).get(key) for key in STOP_KEYS)
        is_done = shown and has_same_limits and not folder.exists(INTERIM) and _is_whole(shown)
        self.finished = shown if is_done else None
        if self._is_restarted and shown and not is_done:
            self.plan = with_earlier(plan, shown)
        if not is_done:
            self._change_batch(batch or self._batch_for(where))

    def check_fitness(self, runner: Runner) -> None:
        """Ask it about one known solution, unless the user has said that the earlier results hold."""
        with self._new_rules_accepted():
            witness = None if self._accepts_code or self._has_new_rules else self._witness()
            if witness and (change := fitness_change(runner, witness)):
                raise ProblemChanged(f"Cannot resume: {change}. Restore it or, {ACCEPTING}.")

    def begin(self) -> Beginning:
        plan, folder, origin, shown = self.plan, self.folder, self._origin, self._shown
        _name_other_versions(origin, shown)
        if self._has_new_rules:
            set_aside(folder)
            beginning = Beginning(None, origin)
        elif self._is_restarted and origin and shown:
            beginning = Beginning(restarted(plan, shown, self._checkpoints, origin), origin)
        else:
            beginning = Beginning(_usable(folder, self._checkpoints), origin)
        if shown and not self._has_new_rules:
            standing = shown.best["constraint_violation"], shown.best["weighted_sum"]
            beginning = replace(beginning, shown_evaluations=shown.evaluations, shown_standing=standing)
            if last := beginning.checkpoint:  # what lies between the two is replayed, and has had its time
                state = replace(last.state, seconds=max(last.state.seconds, shown.summary["seconds"]))
                beginning = replace(beginning, checkpoint=replace(last, state=state))
        if shown and shown.is_finished:
            shown.summary["is_being_extended"] = True
            folder.write_table(INTERIM, shown.as_one_table())
        plan.store_in(folder)
        return beginning

    def _batch_for(self, where: Placement | None) -> int | None:
        """More workers than the run can keep busy, unless the user has fixed its batch."""
        plan, workers = self.plan, where.worker_count(self.plan.fitness) if where else None
        is_free = plan.is_allocated and (plan.run.batch is None or plan.run.later_batches is not None)
        return workers if workers and is_free and workers > plan.side_by_side(ENDLESS) else None

    def _change_batch(self, batch: int | None) -> None:
        """From the first generation in which nothing has been paid for."""
        if batch and batch != self.plan.batch_at(ENDLESS):
            reached = [one.state.generation for one in self._checkpoints] + [
                self._shown.generations if self._shown else -1
            ]
            reached += [piece.generation for piece, _ in FolderJournal(self.folder).pieces()]
            tell(f"From generation {max(reached) + 1} on, the batch is {batch} and not {self.plan.batch_at(ENDLESS)}.")
            self.plan.change_batch(max(reached) + 1, batch)

    @property
    def _is_restarted(self) -> bool:
        """Whether an earlier release went past its last checkpoint, by a rule that this one would not replay."""
        shown, reached = self._shown, self._checkpoints[0].state.evaluations if self._checkpoints else 0
        is_old = self._origin is not None and self._origin.is_migrated and not self._has_new_rules
        is_plain = shown and shown.summary["kind"] == "generic"  # else its stored solutions are in their final form
        return bool(
            is_old and is_plain and shown and shown.stopped_by and "logs" in shown.about and shown.evaluations > reached
        )

    @contextlib.contextmanager
    def _new_rules_accepted(self) -> Iterator[None]:
        """A built-in problem may be another than an earlier release made of the same settings."""
        try:
            yield
        except ProblemChanged:
            if self.plan.problem.calls_user_code or not (self._origin and self._origin.is_migrated):
                raise
            self._has_new_rules = True

    def _witness(self) -> Witness | None:
        plan, known = self._stored_plan, []
        for checkpoint in self._checkpoints[:1]:
            known += [checkpoint.state.best.population]
            known += [] if plan.problem.views() else [island.population for island in checkpoint.state.islands]
        if self._shown and self._shown.summary["kind"] == "generic":
            known.append(archive_of(plan, self._shown.front.table).population)
        return witness_among(plan, ((one.genomes, one) for one in known)) or witness_among(
            plan, ((piece.genomes, found) for piece, found in FolderJournal(self.folder).pieces() if not piece.view)
        )

    def _refuse_less(self, generations: int, evaluations: int) -> None:
        if self.plan.last_generation < generations or (self.plan.stopping.evaluations or evaluations) < evaluations:
            raise SkerryError(
                f"The run has already done {generations} generations ({evaluations} evaluations). "
                "To extend it, give the new total."
            )


def stored_settings(folder: Folder, checkpoints: list[Checkpoint]) -> dict[str, Any]:
    """The content of `run.toml` or, if that is lost, of a checkpoint's copy of it."""
    try:
        table = tomllib.loads(folder.read("run.toml").decode())
        if "problem" not in table:
            raise ValueError("it names no problem")
    except (DamagedFile, ValueError) as error:
        if isinstance(error, SkerryError) and not isinstance(error, DamagedFile):
            raise
        if not (checkpoints and checkpoints[0].run_file):
            raise SkerryError(f"run.toml in {folder} is missing or is not valid TOML: {error}. Restore it.") from None
        tell(f"run.toml in {folder} is missing or damaged. Using the checkpoint's copy.")
        folder.write("run.toml", checkpoints[0].run_file.encode())
        table = tomllib.loads(checkpoints[0].run_file)
    return table | {"earlier": folder.read_table(table["earlier"])} if "earlier" in table else table


def _readable_result(folder: Folder) -> Result | None:
    try:
        return shown_result(folder)
    except DamagedFile as error:
        tell(f"{error} It will be rebuilt.")
        return None


def _origin(checkpoints: list[Checkpoint], shown: Result | None) -> Origin | None:
    if checkpoints:
        return checkpoints[0].origin
    return Origin.read(shown.about["origin"]) if shown and "origin" in shown.about else None


def _name_other_versions(origin: Origin | None, shown: Result | None) -> None:
    before = origin.versions[-1] if origin and origin.versions else shown.summary["versions"] if shown else {}
    if changes := [
        f"{name} {was} (now {versions()[name]})" for name, was in before.items() if versions().get(name, was) != was
    ]:
        tell(f"The run was made with {', '.join(changes)}. Going on; the result records both.")
    if origin and origin.is_migrated:
        tell("An earlier release stored this run. It goes on from what it has found, under today's rules.")


def _is_whole(finished: Result) -> bool:
    try:
        finished.folder.read_table("best.parquet")
        if "origin" in finished.about:
            finished.folder.read_table("populations.parquet")
        ends = finished.about.get("logs", {})
        _check_logs(finished.folder, ends)
        for name, (last, _) in ends.items():  # even an empty table has a part, which gives its columns
            if not last or finished.folder.exists(part_name(f"{name}.parquet", last)):
                finished.folder.read_table(part_name(f"{name}.parquet", last))
    except DamagedFile:
        return False
    return True


def _usable(folder: Folder, checkpoints: list[Checkpoint]) -> Checkpoint | None:
    """The newest checkpoint whose logs are whole, or None to start again."""
    for checkpoint in checkpoints:
        try:
            _check_logs(folder, checkpoint.logs)
            return checkpoint
        except DamagedFile as error:
            if checkpoint.origin.is_costly or checkpoint.state.seconds > REBUILT_WITHIN_SECONDS:
                tell(f"{error} Making those rows again would cost too much, so the run goes on without them.")
                return replace(
                    checkpoint,
                    logs={name: close_gaps(folder, f"{name}.parquet", end) for name, end in checkpoint.logs.items()},
                )
            tell(f"{error} Going back to an earlier state, to make it again.")
    return None


def _check_logs(folder: Folder, ends: Mapping[str, Any]) -> None:
    for name, end in ends.items():
        check_parts(folder, f"{name}.parquet", end)
