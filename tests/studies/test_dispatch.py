"""Where runs are made: crashes, shared data, and how many CPUs are asked for."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import skerry, zeros
from study_helpers import RUN, SMALL, contents, saved

from skerry import Bits, Problem, Reals, study, sweep
from skerry.islands.runners import costs, parcel, placement
from skerry.islands.runners.pool import Cause, Failure, Pool
from skerry.studies import dispatch
from skerry.studies.trial import Outcome

CRASHING = """
import ctypes, os
from skerry import Bits, Problem

def fitness(genomes):
    if genomes.all(axis=1).any():
        {ending}
    return (~genomes).sum(axis=1)

problem = Problem(Bits(12), fitness)
"""
ENDINGS = {"sysexit": "raise SystemExit", "exit": "os._exit(0)", "segv": "ctypes.string_at(0)"}
TINY = {"strategy": "generational", "generations": 1, "islands": 1, "population": 4}


def crashing(ending, on_error="stop"):
    """A study in which the second configuration meets the genome that ends the process."""
    Path("crashing.py").write_text(CRASHING.format(ending=ENDINGS[ending]))
    run = TINY | {"problem": "crashing.py:problem", "fitness": {"on_error": on_error}}
    return {"seeds": 1, "run": run, "grid": {"initial": [[[0] * 12], [[1] * 12]]}}


@pytest.mark.parametrize(
    ("ending", "options"), [("sysexit", []), ("exit", ["--workers", 1]), ("segv", ["--workers", 2])]
)
def test_a_fitness_that_ends_its_process_fails_its_run_and_the_command(ending, options):
    done = skerry("study", saved(crashing(ending)), *options, status=1)
    assert "1 run failed (1 of #1)" in done.stdout
    assert "the genome 111111111111" in done.stdout


def test_with_rank_last_and_a_worker_a_study_carries_on():
    runs = study(crashing("segv", on_error="rank_last"), workers=1).table("runs").to_pydict()
    assert (runs["failure"], [count > 0 for count in runs["failed_evaluations"]]) == ([None, None], [False, True])


def test_workers_get_the_resources_that_the_fitness_asks_for(running_ray):
    def on_ray(genomes):
        import ray

        return np.full(len(genomes), ray.get_runtime_context().get_assigned_resources()["CPU"])

    def threads(genomes):
        return np.full(len(genomes), int(os.environ["OMP_NUM_THREADS"]))

    for fitness, backend, cpus in ((on_ray, "ray", 0.5), (threads, "local", 3)):
        table = {"seeds": 1, "run": TINY | {"fitness": {"cpus": cpus}}}
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("OMP_NUM_THREADS", raising=False)
            finished = study(table, Problem(Bits(4), fitness, noisy=True), backend=backend, workers=1)
        assert finished.table("runs")["score"].to_pylist() == [cpus]


def test_on_ray_a_run_that_kills_its_worker_fails_alone(running_ray, monkeypatch):
    def fatal(genomes):
        if genomes.all(axis=1).any():
            os.kill(os.getpid(), signal.SIGABRT)
        return zeros(genomes)

    monkeypatch.setattr(dispatch, "MAX_BATCH", 1)
    monkeypatch.setattr(dispatch, "WORKER_SECONDS", 1e6)
    table = {"seeds": 1, "run": TINY, "grid": {"initial": [[[0] * 20], [[1] * 20]]}}
    runs = study(table, Problem(Bits(20), fatal), backend="ray").table("runs").to_pylist()
    assert runs[0]["failure"] is None
    assert f"SIGABRT. The fitness failed on the genome {'1' * 20}" in runs[1]["failure"]


def with_data(megabytes):
    data, work = np.arange(megabytes * 2**17, dtype=float), np.zeros(200_000)

    def fitness(genomes):
        work[:] = data[-1]
        return zeros(genomes) + work[0]

    return Problem(Bits(20), fitness)


@pytest.fixture
def shared(monkeypatch):
    """The bytes in and beside the pickle of each parcel that is made."""
    sizes, real = [], parcel.Parcel._pack

    def pack(self, copies_code):
        packed = real(self, copies_code)
        sizes.append((len(packed.pickle), sum(map(len, packed.buffers))))
        return packed

    monkeypatch.setattr(parcel.Parcel, "_pack", pack)
    return sizes


def test_on_ray_data_travels_once_and_work_arrays_stay_writable(running_ray, shared):
    table = SMALL | {"run": TINY}
    assert contents(study(table, with_data(40), backend="ray")) == contents(
        study(table, with_data(40), backend="local")
    )
    assert [(inside < 2**21, beside) for inside, beside in shared] == [(True, 40 * 2**20)]


def test_on_ray_each_seeds_split_travels_once(running_ray, shared):
    table = {
        "seeds": 2,
        "run": TINY | {"problem": "tic-tac-toe", "preset": "gplab"},
        "grid": {"population": [6, 8, 10]},
    }
    assert contents(study(table, backend="ray")) == contents(study(table, backend="local"))
    assert len(shared) == 2


def test_on_ray_a_sweep_is_the_same(running_ray):
    problem = Problem.per_genome(Reals([0, 0], 1), lambda x: {"sum": x.sum(), "drawn": np.random.random()})
    here, there = (sweep(problem, evaluations=600, seed=1, backend=backend) for backend in ("local", "ray"))
    assert here.table("effects") == there.table("effects")


def test_on_ray_a_race_over_instances_is_the_same(running_ray):
    table = SMALL | {"race": True, "instances": {"problem.length": [20, 40, 60]}}
    assert contents(study(table, backend="ray")) == contents(study(table, backend="local"))


def test_local_workers_share_data_that_the_fitness_may_still_write_to(shared, monkeypatch):
    monkeypatch.setattr(parcel, "COPIED_BYTES", 0)
    problem, table = with_data(1), SMALL | {"run": TINY}
    assert contents(study(table, problem, workers=2)) == contents(study(table, problem))
    assert [beside for _, beside in shared] == [2**20 + 1_600_000]


def test_a_study_of_a_built_in_problem_spreads_by_itself(shared, monkeypatch):
    monkeypatch.setattr(placement, "usable_cores", lambda: 2)
    monkeypatch.setattr(dispatch, "JUDGED_AFTER_SECONDS", 1e-9)
    monkeypatch.setattr(costs, "PROCESS_START_SECONDS", 0)
    assert contents(study(SMALL)) == contents(study(SMALL, backend="local"))
    assert len(shared) == 1


class Cluster(Pool):
    """Stands for a cluster with no CPU to spare, whose runs each report that they took so long."""

    backend, may_buy, room, at_once = "ray", True, 0, 1

    def __init__(self, seconds):
        super().__init__(1)
        self.seconds = seconds

    def answer(self, batch):
        return [Outcome(run, "not made", seconds=self.seconds) for run in batch.runs]

    def _send(self, task):
        self._answered(task, self.answer(task.content))
        return True

    def _listen(self, seconds):
        pass

    def close(self):
        pass


@pytest.mark.parametrize(("seconds", "cpus"), [(0.05, 1), (30, 39), (3600, 399)])
def test_a_cluster_is_asked_for_what_the_work_repays(seconds, cpus, monkeypatch):
    cluster = Cluster(seconds)
    monkeypatch.setattr(placement.Placement, "pool", lambda *_: cluster)
    study({"seeds": 400, "run": RUN}, backend="ray")
    assert cluster.size == cpus


def test_a_lost_batch_is_split_until_one_run_is_to_blame(monkeypatch):
    class Losing(Cluster):
        def answer(self, batch):
            return Failure(Cause.LOSS, "gone") if (0, 20) in batch.runs else super().answer(batch)

    monkeypatch.setattr(placement.Placement, "pool", lambda *_: Losing(0.001))
    failures = study({"seeds": 60, "run": RUN}, backend="ray").table("runs")["failure"].to_pylist()
    assert failures == ["not made"] * 19 + ["gone"] + ["not made"] * 40


def test_cpus_that_are_there_are_used_sooner_than_others_are_bought():
    assert dispatch.cpus_repaid(100, 100, runs_left=5000, at_hand=64) == 50
    assert dispatch.cpus_repaid(1e9, 0, runs_left=5000, at_hand=64) == 64
    assert dispatch.cpus_repaid(1e9, 1e9, runs_left=5000, at_hand=64) == dispatch.MOST_BOUGHT_CPUS
