"""From a design to checked plans. A mistake anywhere in it is refused before the first run."""

import contextlib
import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.errors import SkerryError
from ..base.storage.checks import problem_key
from ..base.user_code import file_digests, is_reference
from ..islands.engine import (
    CHOOSING_KEYS,
    GENERATIONAL_KEYS,
    STOP_KEYS,
    Plan,
    files_of,
    identity_of,
    make_plan,
    names_other_strategy,
    objective_weights,
    override,
    plain,
    problem_request,
    relative_to,
    users_code_in,
)
from ..problems import Problem, load_problem
from .columns import logged_names
from .design import Choice, Design, Range, changes_of, head_of, is_bundle, seed_offset, without_arrays
from .labels import Labels, described, label_of
from .record import Record

Table = dict[str, Any]  # a run file's


@dataclass(frozen=True, eq=False)
class Configuration:
    """One combination of settings, checked."""

    record: Record
    table: Table  # without a seed
    plan: Plan | None  # for the first seed; None if each seed splits the problem's data anew
    has_user_code: bool
    function_name: str  # the same for problems that one piece of code makes
    most_evaluations: int | None
    asks_for_proof: bool  # whether the study file itself sets `problem.proof`

    @functools.cached_property
    def task(self) -> str:
        """Equal for configurations whose results can be compared."""
        identity = self.record.identity
        if self.record.monitored and "data" in identity["problem"]:  # any model's errors on the same rows compare
            return str(identity["problem"]["data"])
        return problem_key(identity)


class Planner:
    """Makes the configurations of a design, and their plans for each seed.

    Args:
        design: The study file.
        folder: Where the files lie that it names.
        problem: Takes the place of `[run.problem]`.
    """

    def __init__(self, design: Design, folder: Path, problem: Problem | None) -> None:
        self.design, self.folder, self.problem = design, folder, problem
        self._generational_setting = design.generational_setting()
        self._labels: dict[str, Labels] = defaultdict(Labels)
        self._files: dict[tuple[str, ...], dict[str, str]] = {}
        self._loaded: dict[str, Problem] = {}
        self._seed = design.first_seed

    def configurations(self) -> list[Configuration]:
        """The design's candidates on each instance in turn, without any that only repeats another on all of them."""
        distinct: dict[str, list[Configuration]] = {}
        self._widen_ranges()
        for choice in self.design.choices():
            row = [self._checked(choice, instance) for instance in self.design.instance_list]
            firsts = distinct.setdefault(json.dumps([one.record.identity for one in row], sort_keys=True), row)
            for first, made in zip(firsts, row, strict=True):
                if _objects_in(first.table) != _objects_in(made.table):
                    raise _error_in("Two functions or objects have one name. Give each a name of its own.", choice)
                # In a design of one at a time, [run] may turn out to be one of a key's values.
                values = made.record.values
                first.record.values.update({key: values[key] for key in choice if key not in first.record.choice})
        return [one for column in zip(*distinct.values(), strict=True) for one in column]

    def plan(self, configuration: Configuration, seed: int) -> Plan:
        """A configuration's plan for a seed. Ask for the seeds in turn, as only one split of a table is kept."""
        if configuration.plan:
            return configuration.plan.reseeded(seed + configuration.record.seed_offset, configuration.plan.problem)
        if seed != self._seed:
            self._loaded, self._seed = {}, seed
        return self._plan_of(configuration.table, seed + configuration.record.seed_offset)

    def release_data(self) -> None:
        """Let go of the tables that were split for the last seed."""
        self._loaded = {}

    def notes(self) -> list[str]:
        """What the planning has decided that the study file does not say."""
        run, setting = self.design.run, self._generational_setting
        is_default = run.get("preset", "default") == "default" and not run.keys() & set(CHOOSING_KEYS)
        if not (setting and is_default):
            return []
        return [f"The grid sets {setting}, so the search is the generational one wherever no other is named."]

    def _widen_ranges(self) -> None:
        """Whole bounds, such as 0 and 1, give whole numbers only if the setting takes no others."""
        ranges = {key: values for key, values in self.design.grid.items() if isinstance(values, Range)}
        choices = self.design.choices() if ranges else []
        first = next((one for one in choices if not names_other_strategy(changes_of(one))), None)
        for key, bounds in ranges.items():
            with contextlib.suppress(SkerryError):
                self._configuration(
                    (first or choices[0]) | {key: min(bounds.low + 0.5, bounds.high)}, self.design.instance_list[0]
                )
                self.design.grid[key] = Range(float(bounds.low), float(bounds.high), bounds.log)

    def _checked(self, choice: Choice, instance: Choice) -> Configuration:
        try:
            return self._configuration(choice, instance)
        except SkerryError as error:
            raise _error_in(str(error), instance | choice) from None

    def _configuration(self, choice: Choice, instance: Choice) -> Configuration:
        choice, offset = instance | choice, seed_offset(instance)
        changes, seed = changes_of(choice), self.design.first_seed + offset
        table = self._table(changes)
        plan = common = self._plan_of(table, seed)
        if "weights" in map(head_of, changes):
            others = {key: value for key, value in changes.items() if head_of(key) != "weights"}
            common = self._plan_of(self._table(others) | {"problem": table["problem"]}, seed)
        problem, options = plan.problem, table["problem"]
        weights = objective_weights(self.design.weights or common.weights.tolist(), problem.objectives).tolist()

        settings = plain({key: value for key, value in plan.resolved.items() if key != "seed"})
        if "earlier" in table:  # the plan names the copy that a run's folder would keep
            settings["earlier"] = plain(table["earlier"])
        is_split_anew = "split_seed" in settings["problem"] and not (_given(table) or "split_seed" in options)
        if is_split_anew:
            del settings["problem"]["split_seed"]
        references = tuple(one for one in users_code_in(settings) if isinstance(one, str))
        if references not in self._files:
            self._files[references] = files_of(plan)
        statistic, *monitored = logged_names(problem)
        record = Record(
            values={key: self._value(key, choice, plan) for key in self.design.keys},
            choice=described(choice),
            problem=problem.name,
            objectives=list(problem.objectives),
            signs=problem.signs.tolist(),
            monitored=monitored,
            statistics=[statistic],
            weights=weights,
            settings=settings,
            identity=_identity(plan, weights, offset),
            seed_offset=offset,
            files=self._files[references],
        )
        kept_plan = None if is_split_anew else plan
        function = getattr(problem.function, "function", problem.function) or problem
        name = getattr(function, "__qualname__", type(function).__qualname__)
        return Configuration(
            record, table, kept_plan, not plan.is_built_in, name, plan.most_evaluations, "proof" in options
        )

    def _table(self, changes: dict[str, Any]) -> Table:
        """[run] with some changes. A `Problem` object stands in it as the problem's name."""
        base, changes = dict(self.design.run), dict(changes)
        if self.design.evaluations:
            base = {key: value for key, value in base.items() if key not in ("generations", "seconds", "patience")}
            base["evaluations"] = self.design.evaluations
        given = self._take_problem(base, changes)
        table = override(base, _applicable(changes, base))
        if self._generational_setting and not table.keys() & {"strategy", "island"}:
            table["strategy"] = "generational"
        options = table.pop("problem", {})  # a function that makes a problem may well want an array
        if given:
            return relative_to(without_arrays(table), self.folder) | {"problem": {"name": given}}
        return relative_to(without_arrays(table) | {"problem": options}, self.folder)

    def _take_problem(self, base: Table, changes: dict[str, Any]) -> Problem | None:
        """The `Problem` object that a configuration searches, if any. It is taken out of the tables."""
        in_run = base.pop("problem") if isinstance(base.get("problem"), Problem) else None
        if isinstance(changes.get("problem.name"), Problem) and not self.problem:
            given = changes.pop("problem.name")
        else:
            given = self.problem or (None if "problem.name" in changes else in_run)
        if given and "problem" in map(head_of, changes):
            raise SkerryError(
                "The grid cannot change a Problem that is already made. List several under problem, "
                "or give FILE.py:NAME."
            )
        return given

    def _plan_of(self, table: Table, seed: int) -> Plan:
        table, problem = table | {"seed": seed}, _given(table)
        if problem is None:
            name, options = problem_request(table, proof=False)  # a study is about the search
            request = json.dumps([name, described(options), _objects_in(options)])
            if request not in self._loaded:
                self._loaded[request] = load_problem(name, **options)
            problem = self._loaded[request]
        return make_plan({key: value for key, value in table.items() if key != "problem"}, problem)

    def _value(self, key: str, choice: Choice, plan: Plan) -> Any:
        """A grid key's label in one configuration."""
        strategies = list(dict.fromkeys(recipe.name for recipe in plan.recipes))
        is_operator = head_of(key) in GENERATIONAL_KEYS and not is_bundle(key, choice.get(key))
        if is_operator and "generational" not in strategies:
            return None
        if key in choice:
            return self._labels[key].of(choice[key])
        return " + ".join(strategies) if key == "strategy" else self._labels[key].of(_setting(plan, key))


def _error_in(message: str, choice: Choice) -> SkerryError:
    where = ", ".join(f"{key} = {label_of(value)}" for key, value in choice.items())
    return SkerryError(f"{message}\nThis is in {f'the configuration with {where}' if where else '[run]'}.")


def _applicable(changes: dict[str, Any], base: Table) -> dict[str, Any]:
    """The changes that bear on the strategy that is named. The others would displace it, under its label."""
    # None leaves the choice of a search as it is in [run].
    unset = [key for key in CHOOSING_KEYS if key not in GENERATIONAL_KEYS and changes.get(key, "") is None]
    changes = {key: value for key, value in changes.items() if key not in unset}
    operators = [key for key in changes if head_of(key) in GENERATIONAL_KEYS]
    named = changes.get("strategy", changes.get("strategy.name"))
    if operators and named is None and names_other_strategy(base) and "island" not in base | changes:
        raise SkerryError(f"{operators[0]} is a setting of the generational strategy alone, and [run] names another.")
    if names_other_strategy({"strategy": named}):
        return {key: value for key, value in changes.items() if key not in operators}
    return changes


def _identity(plan: Plan, weights: list[float], offset: int) -> dict[str, Any]:
    identity, name = identity_of(plan), plan.resolved["problem"]["name"]
    identity["settings"] |= plain({key: plan.resolved[key] for key in STOP_KEYS}) | {"weights of the score": weights}
    if offset:
        identity["settings"]["the instance's seed"] = offset
    if is_reference(name):  # by its content, since the file may move
        file, _, own = name.rpartition(":")
        name = hashlib.sha256(repr([own, sorted(file_digests(Path(file)).values())]).encode()).hexdigest()
    identity["problem"]["code"] = name
    return identity


def _given(table: Table) -> Problem | None:
    name = table["problem"].get("name") if isinstance(table["problem"], Mapping) else None
    return name if isinstance(name, Problem) else None


def _objects_in(settings: Any) -> list[int]:
    """Which Python objects they hold whose names alone might not tell them apart."""
    return sorted(id(one) for one in users_code_in(settings) if not isinstance(one, str | Problem))


def _setting(plan: Plan, dotted: str) -> Any:
    value: Any = plan.resolved
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value.get("name") if isinstance(value, Mapping) else value
