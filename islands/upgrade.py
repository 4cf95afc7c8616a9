"""Going on under today's rules with a run that an earlier release made. Its files are in today's format by now."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..base.storage import Folder
from ..base.tables import as_matrix
from ..base.text import tell
from ..operators import Population
from ..operators.population import NOBODY
from ..problems import Evaluation
from ..problems.compiled.random import random_state
from .coordinator.state import RunState
from .island.archive import EMPTY, Archive
from .island.messages import IslandState, Migrants
from .records.checkpoint import Checkpoint, save_checkpoint
from .records.resume_check import Origin
from .results.result import Result
from .settings.earlier import FILE, Earlier
from .settings.plan import Plan

ASIDE = "before-upgrade"


def archive_of(plan: Plan, table: pa.Table) -> Archive:
    """The solutions in a stored table that has their objectives."""
    problem = plan.problem
    objectives = np.column_stack([table[name].to_numpy() for name in problem.objectives]) * problem.signs
    genomes, violation = problem.space.encode(as_matrix(table["genome"])), table["constraint_violation"].to_numpy()
    scored = Population.scored(problem, plan.weights, genomes, objectives, violation.copy())
    return Archive(scored, table["island"].to_numpy(), table["generation"].to_numpy())


def with_earlier(plan: Plan, finished: Result) -> Plan:
    """The plan, with all that a finished run has paid for among its earlier evaluations."""
    names = [name for name in ("front", "best", "evaluations") if finished.folder.exists(f"{name}.parquet")]
    paid = Population.join([archive_of(plan, finished.table(name)).population for name in names])
    parts = [(paid.genomes, Evaluation(paid.objectives, paid.violation))]
    parts += [(plan.earlier.genomes, plan.earlier.evaluation)] if plan.earlier else []
    genomes, found = np.concatenate([one for one, _ in parts]), Evaluation.join([one for _, one in parts])
    rows = np.sort(np.unique(genomes, axis=0, return_index=True)[1])
    return replace(plan, earlier=Earlier(genomes[rows], found.take(rows)), resolved=plan.resolved | {"earlier": FILE})


def restarted(plan: Plan, finished: Result, checkpoints: list[Checkpoint], origin: Origin) -> Checkpoint:
    """Store and return a state at the run's very end. Its islands start afresh from the plan's earlier evaluations."""
    assert plan.earlier is not None
    folder, summary = finished.folder, finished.summary
    spent = list(summary["island_evaluations"])
    spent[0] += finished.evaluations - sum(spent)  # those of no island, such as a noisy best's repeats, are paid too
    generation = min(plan.epochs.next_end(finished.generations - 1), plan.last_generation)
    last = checkpoints[0].state.islands if checkpoints else []
    islands = [
        IslandState(
            generation, evaluations, last[island].population if last else NOBODY,
            random_state(plan.run.seed, "restart", island), {}, last_round=finished.generations, is_restarted=True,
        )
        for island, evaluations in enumerate(spent)
    ]  # fmt: skip
    best = archive_of(plan, finished.table("best"))
    epoch = plan.epochs.containing(generation)
    sent = [plan.epochs.end_of(one) for one in range(max(epoch - plan.migration.delay, 1), epoch + 1)]
    state = RunState(
        islands=islands,
        in_transit=[Migrants(island, end, NOBODY) for end in sent for island in range(len(spent))],  # none is awaited
        front=replace(archive_of(plan, finished.front.table), notes=_notes(finished.front.table)),
        best=replace(best, notes=_notes(finished.table("best"))).best(plan.run.best_size),
        island_bests=[
            best.take(np.flatnonzero(best.island == island)).best(1) or EMPTY for island in range(len(spent))
        ],
        improved=generation,
        failed=summary["failed_evaluations"],
        seconds=summary["seconds"],
    )
    logs = {name: (part, rows) for name, (part, rows) in finished.about["logs"].items()}
    checkpoint = Checkpoint(state, logs, Origin.of(plan, origin))
    folder.write_table(FILE, plan.earlier.table(plan.problem))
    plan.store_in(folder)
    save_checkpoint(folder, checkpoint)
    return checkpoint


def set_aside(folder: Folder) -> None:
    """Keep a whole copy of the run in a subfolder, and clear the way for a new search."""
    tell(f"The problem is not what the earlier release made of it, so the search starts again. Its run is in {ASIDE}/.")
    files = [name for name in folder.files_within() if not name.startswith(ASIDE)]
    if not folder.exists(f"{ASIDE}/run.toml"):
        for name in sorted(files, key=lambda name: name == "run.toml"):
            folder.write(f"{ASIDE}/{name}", folder.read(name))
    for name in files:
        if name.startswith(("checkpoint/", "journal/")) or ".parquet/" in name:
            folder.remove(name)


def _notes(table: pa.Table) -> np.ndarray:
    kept = ("constraints", "equalities", "extras")
    described = map(json.loads, table["description"].to_pylist())
    return np.array([{key: one[key] for key in kept if key in one} for one in described], dtype=object)
