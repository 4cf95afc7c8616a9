"""A study file, checked, and the combinations of settings that it asks for."""

import functools
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ..base.errors import SkerryError
from ..base.validation import Count, Number, Whole, checked_arguments
from ..islands.engine import GENERATIONAL_KEYS, KEYS, relative_to, table_of
from ..problems.compiled.random import generator, random_state
from .labels import described, with_distinct_problems

MAX_CONFIGURATIONS, MAX_RUNS = 10_000, 1_000_000
# Settings whose tables may hold the names of other settings, as a mix has `weights` and a classifier a `target`.
OPEN_TABLES = (*GENERATIONAL_KEYS, "problem", "weights")

Choice = dict[str, Any]  # grid key to one of its values


@dataclass(frozen=True)
class Range:
    """What a random design draws from. Whole bounds give whole numbers."""

    low: int | Number
    high: int | Number
    log: bool = False

    def at(self, share: float) -> float:
        """The value that lies so far, from 0 to 1, between the bounds."""
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high = self.low, self.high + 1 if is_whole else self.high
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        return min(max(math.floor(value) if is_whole else float(f"{value:.3g}"), self.low), self.high)


@dataclass(frozen=True)
class Design:
    """Its fields are the keys of a study file."""

    run: Any = None  # a run table
    grid: Any = None  # by dotted key, a list of values or a `Range`
    instances: Any = None  # by dotted key, a list of values over which the verdict is pooled
    race: bool = False
    seeds: Annotated[Count, Field(le=MAX_RUNS)] = 10
    design: Literal["grid", "random", "one_at_a_time"] = "grid"
    samples: Count | None = None
    evaluations: Count | None = None  # the same budget for every run
    weights: Any = None  # of the common score; by default those of [run]
    measure: str | None = None
    target: Number | dict[str, Number] | None = None  # a score, or one for each problem
    reference: tuple[Number, ...] | None = None  # of the hypervolume
    first_seed: Whole = 1

    @classmethod
    def of(cls, table: Mapping[str, Any], folder: Path) -> "Design":
        """The design in a study file's table. The files that it names lie in `folder`."""
        own = {
            key: value if key in ("run", "grid", "instances") else without_arrays(value) for key, value in table.items()
        }
        settings = checked_arguments(cls, own, "")
        run = table_of(settings["run"] or {}, "run")
        tables = [dict(_factors(table_of(settings[name] or {}, name), name, "")) for name in ("grid", "instances")]
        run, grid, instances = with_distinct_problems([run, *tables])
        first_seed = without_arrays(run.pop("seed", settings["first_seed"]))
        settings.update(run=relative_to(run, folder), grid=grid, instances=instances, first_seed=first_seed)
        design = cls(**settings)
        design._check()
        return design

    @property
    def seed_list(self) -> range:
        """The seeds on which every configuration runs."""
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def keys(self) -> dict[str, Any]:
        """Those of the grid and of the instances, with their values."""
        return {**self.grid, **self.instances}

    @functools.cached_property
    def instance_list(self) -> list[Choice]:
        """Every combination of the values under [instances], once. Without any, it is one that changes nothing."""
        every = (
            dict(zip(self.instances, values, strict=True)) for values in itertools.product(*self.instances.values())
        )
        return list({seed_offset(one): one for one in every}.values())

    def target_for(self, problem: str) -> float | None:
        """The score that the study file sets as success on the problem of that name."""
        return self.target.get(problem) if isinstance(self.target, dict) else self.target

    def choices(self) -> list[Choice]:
        """Every problem in the grid gets the whole design. A key that a choice lacks stays as in [run]."""
        crossed = [key for key in self.grid if self.design == "grid" or self._names_problems(key)]
        rest = {key: values for key, values in self.grid.items() if key not in crossed}
        count = math.prod(len(self.grid[key]) for key in crossed)
        count *= (self.samples or 1 + sum(map(len, rest.values()))) * math.prod(map(len, self.instances.values()))
        if count > MAX_CONFIGURATIONS or count * self.seeds > MAX_RUNS:
            where = ", on all instances," if self.instances else ""
            raise SkerryError(
                f"The study has {count:,} configurations{where} by {self.seeds:,} seeds, and the limits are "
                f'{MAX_CONFIGURATIONS:,} configurations and {MAX_RUNS:,} runs. Try design = "random".'
            )
        if self.samples:
            inner = [
                {key: _drawn(key, values, sample) for key, values in rest.items()} for sample in range(self.samples)
            ]
        else:
            inner = [{}, *({key: value} for key, values in rest.items() for value in values)]
        outer = itertools.product(*(self.grid[key] for key in crossed))
        return [dict(zip(crossed, values, strict=True)) | choice for values in outer for choice in inner]

    def generational_setting(self) -> str | None:
        """A setting in the grid that only the generational search has, if there is one.

        Setting it leaves the default search, so the configurations that do not set it must leave that too.
        A bundle that names its own strategy is taken to mean a search of its own.
        """
        for key, values in self.grid.items():
            for value in _examples(values):
                changes = changes_of({key: value})
                if not {"strategy", "island", "preset"} & set(map(head_of, changes)):
                    for changed in changes:
                        if head_of(changed) in GENERATIONAL_KEYS:
                            return changed
        return None

    def _names_problems(self, key: str) -> bool:
        values = self.grid[key]
        return isinstance(values, list) and "problem.name" in changes_of({key: values[0]})

    def _check(self) -> None:
        checked_arguments(type(self), {"first_seed": self.first_seed}, "")
        if (self.design == "random") != bool(self.samples):
            raise SkerryError('design = "random" and samples = N go together. Set both, or neither.')
        for key, values in self.instances.items():
            if key in self.grid or isinstance(values, Range):
                raise SkerryError(f"instances.{key} must be a list of values, and cannot be in the grid as well.")
        for key, values in self.keys.items():
            if isinstance(values, Range) and not self.samples:
                raise SkerryError(f'grid.{key} is a range, which needs design = "random". Or list its values.')
            if any("seed" in changes_of({key: one}) for one in _examples(values)):
                raise SkerryError(
                    "Seeds are not part of the grid. Set seeds = N, and every configuration gets the same."
                )


def seed_offset(instance: Choice) -> int:
    """What an instance adds to each seed. With the same draws, like instances would count one piece of luck twice."""
    return int(random_state(json.dumps(described(instance), sort_keys=True))[0]) >> 32 << 20 if instance else 0


def changes_of(choice: Choice) -> dict[str, Any]:
    """A choice as dotted keys of a run file."""
    changes: dict[str, Any] = {}
    for key, value in choice.items():
        if is_bundle(key, value):
            changes |= changes_of({inner: item for inner, item in value.items() if inner != "label"})
        elif key == "problem":
            options = value if isinstance(value, Mapping) else {"name": value}
            changes |= {f"problem.{inner}": item for inner, item in options.items()}
        else:
            changes[key] = value
    return changes


def is_bundle(key: str, value: Any) -> bool:
    """Whether a grid value is a table of settings that change together, under a name that may be a setting's too."""
    if not isinstance(value, Mapping):
        return False
    if head_of(key) not in KEYS:
        return True
    inner = {head_of(name) for name in value} - {"label"}
    if key not in KEYS or not inner <= set(KEYS):
        return False
    return key not in OPEN_TABLES or key in inner or list(value) == ["label"]


def head_of(dotted: str) -> str:
    """The first part of a dotted key."""
    return str(dotted).partition(".")[0]


def without_arrays(value: Any) -> Any:
    """Settings with NumPy's arrays and numbers as Python's."""
    if isinstance(value, Mapping):
        return {key: without_arrays(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_arrays(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _factors(grid: Mapping[str, Any], name: str, prefix: str) -> Iterator[tuple[str, list[Any] | Range]]:
    """Each key of the grid with its values. TOML reads a dotted key without quotes as tables within tables."""
    for key, values in grid.items():
        if isinstance(values, Mapping) and _is_range(values):
            bounds = Range(**checked_arguments(Range, without_arrays(values), f"{name}.{prefix}{key}."))
            if bounds.low >= bounds.high or (bounds.log and bounds.low <= 0):
                raise SkerryError(f"{name}.{prefix}{key} needs low below high, and above 0 for log = true.")
            yield f"{prefix}{key}", bounds
        elif isinstance(values, Mapping):
            yield from _factors(values, name, f"{prefix}{key}.")
        elif _is_listing(values) and len(values):
            yield f"{prefix}{key}", [one.item() if isinstance(one, np.generic) else one for one in values]
        else:
            raise SkerryError(f"{name}.{prefix}{key} must be a list of values to try, not {values!r:.60}.")


def _is_range(table: Mapping[str, Any]) -> bool:
    """A problem may have options named `low` and `high`, but the grid gives those lists."""
    return any(key in table and not _is_listing(table[key]) for key in ("low", "high"))


def _is_listing(values: Any) -> bool:
    return isinstance(values, list | tuple | range) or getattr(values, "ndim", 0) > 0


def _examples(values: list[Any] | Range) -> list[Any]:
    return values if isinstance(values, list) else [values.low]


def _drawn(key: str, values: list[Any] | Range, sample: int) -> Any:
    """Each draw has a stream of its own, so that more samples leave the earlier ones as they were."""
    share = generator(random_state("study", key, sample)).random()
    return values.at(share) if isinstance(values, Range) else values[int(share * len(values))]
