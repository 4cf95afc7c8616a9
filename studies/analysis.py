"""From a study's runs to its conclusions, problem by problem."""

import copy
import re
from collections.abc import Iterable
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa

from ..base.arrays import Array, jsonable
from ..base.interrupts import held
from ..base.storage import FORMAT, Folder
from ..base.storage.analysis import ANALYSIS, CONTINUING, SO_FAR, Analysis, Findings, Instance, Ranked
from ..islands.engine import to_toml
from .configurations import Configuration
from .contest import Contest, shares_of
from .factors import factor_effects
from .labels import UNCHANGED, text_of
from .measures import Measures, parts_in
from .record import Record
from .statistics import ALPHA, Comparison, compare, holm, median_interval, signed_rank
from .wording import NOTHING_COMPARED, WithoutFailures, conclusion


def analyse(folder: Folder, contests: list[Contest], notes: list[str], planned: int | None = None) -> None:
    """Write `measures.parquet`, the run files to use and the analysis, once all of them have been worked out.

    Of a study that is under way, with so many runs `planned`, only the ranking so far is written.
    """
    design, configurations, parts = contests[0].design, contests[0].configurations, parts_in(folder)
    varied = [key for key in _varied([one.record for one in configurations.values()]) if key in design.grid]
    is_bare = len(contests) > 1 and all(len(contest.numbers) == 1 for contest in contests) and not planned
    problems, tables, run_files = [], [], {}
    for place, contest in enumerate(contests, 1):
        measures = contest.measures(parts)
        costs = contest.costs(measures)[:, : contest.blocks.max()]
        comparison = compare(costs, contest.looks)
        found = _findings(contest, measures, costs, comparison, varied, is_final=not planned)
        if found.ranking[0].median is not None and not (planned or is_bare):
            name = "best.toml" if len(contests) == 1 else f"best-{place}.toml"
            run_files[name] = _run_file(configurations[found.ranking[0].configuration], len(found.instances))
            found = replace(found, run_file=name)
        check = None if planned or contest.looks else _without_failures(contest, measures, costs, comparison)
        problems.append(replace(found, conclusion=conclusion(found, check, design, folder)))
        for one in measures:
            rows, seeds = np.nonzero(one.is_given)
            which = {"configuration": one.numbers[rows], "seed": seeds + design.first_seed}
            tables.append(pa.table(which | {name: table[one.is_given] for name, table in one.tables.items()}))
    analysis = Analysis(
        format=FORMAT,
        design=design.design,
        seeds=design.seeds,
        first_seed=design.first_seed,
        configurations=len(configurations) // len(design.instance_list),
        runs=sum(map(len, tables)),
        failed=sum(one.failed for one in problems),
        problems=problems,
        notes=[*notes, NOTHING_COMPARED] if is_bare else notes,
        instances=len(design.instance_list) if design.instances else 0,
        is_race=design.race,
        planned=planned,
    )
    with held():
        if planned:
            folder.write_json(SO_FAR, jsonable(asdict(analysis)))
        else:
            _write(folder, analysis, pa.concat_tables(tables, promote_options="default"), run_files)


def _write(folder: Folder, analysis: Analysis, measures: pa.Table, run_files: dict[str, bytes]) -> None:
    """Each file replaces its predecessor whole. Nothing is removed until the new analysis stands."""
    folder.write_table("measures.parquet", measures)
    for name, content in run_files.items():
        folder.write(name, content)
    folder.write_json(ANALYSIS, jsonable(asdict(analysis)))
    for name in folder.names():
        if re.fullmatch(r"best(-\d+)?\.toml", name) and name not in run_files:
            folder.remove(name)
    folder.remove(SO_FAR)
    folder.remove(CONTINUING)


def _findings(
    contest: Contest,
    measures: list[Measures],
    costs: Array,
    comparison: Comparison,
    varied_in_study: list[str],
    is_final: bool,
) -> Findings:
    """All but the run file and the words."""
    design, own, is_pooled = contest.design, measures[0], len(measures) > 1
    records = [contest.configurations[number].record for number in own.numbers]
    name, first, varied = "rank" if is_pooled else own.chosen(), records[0], _varied(contest.records)
    ranking = []
    for row in comparison.order:
        shown = [key for key in varied if design.design != "one_at_a_time" or key in records[row].choice]
        entry = _ranked(contest, row, _label(records[row], shown) or UNCHANGED, measures, costs[row], comparison)
        ranking.append(entry if is_final else replace(entry, p=1.0, is_worse=False))
    apart = _label(first, [key for key in varied_in_study if key not in varied and first.values[key] != first.problem])
    budgets = [budget for one in ranking if (budget := one.medians["evaluations"]) is not None]
    problem = f"{len(measures):,} instances" if is_pooled else first.problem
    is_whole = is_final and contest.is_alive.all()  # in a race, the values that do well have had more runs
    return Findings(
        problem=f"{problem} ({apart})" if apart else problem,
        measure=name,
        higher_is_better=own.sign(name) < 0,
        weights=dict(zip(first.objectives, first.weights, strict=True)),
        target=None if is_pooled else jsonable(own.target),
        is_target_given=own.is_target_given,
        reference=None if is_pooled else jsonable(own.reference),
        overall_p=comparison.overall_p,
        has_winner=comparison.has_winner and is_final,
        failed=sum(one.failed for one in ranking),
        infeasible=sum(one.infeasible for one in measures),
        first_failure=next((one.first_failure for one in measures if one.first_failure), None),
        budgets=[min(budgets, default=0), max(budgets, default=0)],
        ranking=ranking,
        factors=factor_effects(design, records, costs, own.sign(name)) if is_whole else [],
        run_file=None,
        conclusion=[],
        failed_evaluations=sum(one.failed_evaluations for one in measures),
        instances=_instances(contest, measures, comparison.order, is_final) if is_pooled else [],
        is_final=is_final,
    )


def _ranked(
    contest: Contest, row: int, label: str, measures: list[Measures], costs: Array, comparison: Comparison
) -> Ranked:
    own, is_pooled, number = measures[0], len(measures) > 1, int(contest.numbers[row, 0])
    sign, costs = 1 if is_pooled else own.sign(own.chosen()), costs[~np.isnan(costs)]
    spent = np.concatenate([one.tables["evaluations_to_target"][row] for one in measures])
    reached = spent[~np.isnan(spent)]
    without_result = sum(int(np.isinf(one.costs(one.chosen(), row)).sum()) for one in measures)
    is_dropped = contest.blocks[row] < contest.blocks.max()  # for doing badly, which would bias an interval
    others = [one for one in own.tables if one not in ("seconds", "evaluations_to_target")]
    return Ranked(
        configuration=number,
        label=label,
        values=contest.configurations[number].record.values,
        median=jsonable(sign * np.median(costs)) if without_result < len(costs) else None,
        interval=[] if is_dropped or is_pooled else jsonable(sorted(sign * end for end in median_interval(costs))),
        without_result=without_result,
        mean_rank=float(comparison.mean_ranks[row]),
        success_rate=len(reached) / len(costs),
        evaluations_to_target=float(np.median(reached)) if len(reached) else None,
        p=float(comparison.p_values[row]),
        effect=float(comparison.effects[row]),
        is_worse=bool(comparison.is_worse[row]),
        medians={name: own.median(name, row) for name in (["evaluations"] if is_pooled else others)},
        failed=sum(int(one.is_failed[row].sum()) for one in measures),
        runs=len(costs),
        is_dropped=bool(is_dropped),
    )


def _instances(contest: Contest, measures: list[Measures], order: Array, is_final: bool) -> list[Instance]:
    """On each, the pooled choice against the configuration that is most clearly ahead of it."""
    found = []
    for own in measures:
        shares = np.ma.masked_invalid(shares_of(own.costs(own.chosen()))[order])
        leads = shares[0] - shares
        rival = int((leads.filled(0).sum(axis=1) / np.sqrt(np.maximum(leads.count(axis=1), 1))).argmax())
        p_value, effect = signed_rank(leads[rival].compressed())
        found.append(
            Instance(
                label=_label(own.record, contest.design.instances),
                measure=own.chosen(),
                configurations=own.numbers[order].tolist(),
                medians=[own.median(own.chosen(), row) for row in order],
                ranks=shares.mean(axis=1).tolist(),
                rival=int(contest.numbers[order[rival], 0]) if rival else None,
                p=p_value if effect > 0 and is_final else 1.0,
                loses=False,
            )
        )
    tests = len(found) * (len(order) - 1) * (len(contest.looks) + 1)
    corrected = holm(np.array([one.p for one in found]), tests).tolist()
    return [replace(one, p=p, loses=p < ALPHA) for one, p in zip(found, corrected, strict=True)]


def _without_failures(
    contest: Contest, measures: list[Measures], costs: Array, comparison: Comparison
) -> WithoutFailures | None:
    """The comparison again, among the configurations that ever ran, on the blocks on which none of those failed."""
    is_failed = contest.by_block([one.is_failed for one in measures])
    rows = np.flatnonzero(~is_failed.all(axis=1))
    blocks = np.flatnonzero(~is_failed[rows].any(axis=0))
    if len(rows) < 2 or len(blocks) == contest.total:
        return None
    if not len(blocks):
        return WithoutFailures(blocks=0, leader=None, beaten=0, is_same=False)
    again = compare(costs[np.ix_(rows, blocks)])
    is_same = rows[again.leader] == comparison.leader and (again.is_worse == comparison.is_worse[rows]).all()
    return WithoutFailures(
        len(blocks), contest.numbers[rows[again.leader], 0], int(again.is_worse.sum()), bool(is_same)
    )


def _varied(records: list[Record]) -> list[str]:
    first = records[0].values
    return [key for key in first if any(record.values[key] != first[key] for record in records)]


def _label(record: Record, keys: Iterable[str]) -> str:
    return ", ".join(f"{key} = {text_of(record.values[key])}" for key in keys if record.values[key] is not None)


def _run_file(configuration: Configuration, instances: int) -> bytes:
    """For real use, so with the proof that a study leaves out."""
    settings, heading = copy.deepcopy(configuration.record.settings), ""
    if not configuration.asks_for_proof:
        settings["problem"].pop("proof", None)
    if instances:  # defaults are left open, as they depend on the problem
        settings = configuration.table | {"problem": settings["problem"]}
        heading = f"# Chosen over {instances:,} instances, of which this is the first.\n"
    return (heading + to_toml(settings)).encode()
