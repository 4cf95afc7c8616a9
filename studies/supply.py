"""The trials of a study, gathered into parcels with their problems' data."""

import functools
import os
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.storage.analysis import MANIFESTS
from ..islands.engine import FitnessPolicy, Parcel
from .configurations import Configuration, Planner
from .measures import TOLERANCE
from .record import RunId
from .trial import Outcome, Trial, run_trial


@dataclass(eq=False)
class Batch:
    """Runs of one parcel, for a worker."""

    runs: list[RunId]
    is_isolated: bool = False  # see `run_trial`


class BatchWorker:
    """What a parcel makes in a worker."""

    def __init__(self, trials: dict[int, Trial], setup: Callable[[], Any] | None, study: str, root: str | None) -> None:
        self.trials, self.setup, self.study = trials, setup, study
        self.root = root if root and os.path.exists(f"{root}/{MANIFESTS[0]}") else None  # another machine may lack it

    def __call__(self, batch: Batch) -> list[Outcome]:
        """The outcome of each run."""
        trials = (self.trials[run.configuration].with_seed(run.seed) for run in batch.runs)
        return [run_trial(trial, self.setup, batch.is_isolated, self.study, self.root) for trial in trials]


class Supply:
    """Runs share a parcel: all their plans with the problems' data, which therefore travels once.

    There is one parcel for the whole study, and one for each seed where the seed splits a table.
    """

    def __init__(self, planner: Planner, configurations: Mapping[int, Configuration], root: str | None) -> None:
        """`root` is the study's folder, if it is on a disk."""
        self.planner, self.configurations, self.root = planner, configurations, root
        self._name = secrets.token_hex(8)

    @property
    def has_user_code(self) -> bool:
        return any(one.has_user_code for one in self.configurations.values())

    @property
    def needs(self) -> FitnessPolicy:
        """What a worker must have, to make a run of any configuration."""
        policies = [one.record.settings["fitness"] for one in self.configurations.values()]
        stated = {key: [one[key] for one in policies if key in one] for key in ("cpus", "gpus", "memory")}
        return FitnessPolicy(**{key: max(amounts) for key, amounts in stated.items() if amounts})

    def trial(self, run: RunId) -> Trial:
        configuration = self.configurations[run.configuration]
        record, plan = configuration.record, self.planner.plan(configuration, run.seed)
        target = self.planner.design.target_for(record.problem)
        if target is not None:
            target = record.score_sign * target + TOLERANCE * abs(target)
        return Trial(run, plan, np.array(record.weights), target)

    def parcel_of(self, run: RunId) -> int | None:
        """Which parcel a run needs: that of its seed, or the common one."""
        return None if self.configurations[run.configuration].plan else run.seed

    def parcel(self, run: RunId, setup: Callable[[], Any] | None) -> Parcel:
        alike = [RunId(number, run.seed) for number in self.configurations]
        trials = {one.configuration: self.trial(one) for one in alike if self.parcel_of(one) == self.parcel_of(run)}
        self.planner.release_data()
        return Parcel(functools.partial(BatchWorker, trials, setup, self._name, self.root), setup)
