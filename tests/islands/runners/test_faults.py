"""Actors, nodes and the driver die at random on a three-node cluster. KILLS=100 makes it the long version."""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, assert_same_run

from skerry import Bits, FitnessError, Problem, evolve, open_run, resume
from skerry.islands import WorkersLost
from skerry.islands.runners import guest, pool
from skerry.islands.runners.ray.session import private_folder, private_settings

KILLS_A_ROUND = 5
ROUNDS = int(os.environ.get("KILLS", 10)) // KILLS_A_ROUND
RUNS = [
    ("hpv", {"preset": "sga", "generations": 200, "migration.every": 5, "migration.delay": 1}),
    ("tic-tac-toe", {"population": 20, "generations": 120, "migration.every": 3}),
    ("hpv", {"population": 200, "generations": 160, "migration.every": 4, "migration.topology": "random"}),
    ("tic-tac-toe", {"preset": "gplab", "population": 50, "generations": 80, "migration.every": 2}),
]


@pytest.fixture(scope="module")
def cluster():
    with private_settings(), private_folder() as folder, pytest.MonkeyPatch.context() as patch:
        from ray.cluster_utils import Cluster

        patch.setenv("RAY_TMPDIR", os.path.dirname(folder))
        nodes = Cluster(shutdown_at_exit=False)
        try:
            nodes.add_node(num_cpus=0, include_dashboard=False, temp_dir=folder)
            for _ in range(2):
                nodes.add_node(num_cpus=2)
            yield nodes
        finally:
            nodes.shutdown()


def living_actors():
    from ray._private.state import actors

    # For a while, Ray still lists those of a killed node.
    return [actor for actor in actors().values() if actor["State"] == "ALIVE" and psutil.pid_exists(actor["Pid"])]


def kill_driver(rng, *arguments):
    moment = rng.randint(2, 16) + rng.choice([0, rng.random()])
    command = [sys.executable, ROOT / "tests/support/dying.py", moment, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=200)
    assert done.returncode == -signal.SIGKILL, done.stderr


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_run_ends_the_same_whatever_dies(cluster, seed):
    rng, (name, settings) = random.Random(seed), RUNS[seed % len(RUNS)]
    undisturbed = evolve(name, seed=seed, backend="local", **settings)
    changes = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    kill_driver(rng, "run", name, "--seed", seed, "--out", "run", "--backend", "local", *changes)
    kill_driver(rng, "resume", "run", "--address", cluster.address)
    kill_driver(rng, "resume", "run", "--backend", "local")

    def kill_actor():
        os.kill(rng.choice(living_actors())["Pid"], signal.SIGKILL)

    def kill_node():
        busy = {actor["Address"]["NodeID"] for actor in living_actors()}
        node = next(node for node in cluster.worker_nodes if node.node_id in busy)
        cluster.remove_node(node, allow_graceful=False)

    waiting = rng.sample([kill_actor, kill_node], 2)

    def strike(progress):
        if waiting and (rng.random() < 0.3 or progress.fraction > 0.5) and living_actors():
            waiting.pop()()

    try:
        resume("run", address=cluster.address, callback=strike)
    finally:
        cluster.add_node(num_cpus=2)
    assert not waiting
    assert_same_run(open_run("run"), undisturbed)
    assert len(open_run("run").table("recoveries")) > 0


def test_retries_are_bounded_and_recorded_and_a_users_error_is_not_retried(cluster, monkeypatch, tmp_path):
    def killed_for_memory(genomes):
        os.kill(os.getpid(), signal.SIGKILL)

    def mistaken(genomes):
        (tmp_path / f"{os.getpid()}.pid").touch()
        raise KeyError("mine")

    monkeypatch.setattr(pool, "MOST_BLAMED_LOSSES", 2)
    with pytest.raises(WorkersLost, match=r"died 2 times.*memory"):
        evolve(Problem(Bits(4), killed_for_memory), islands=1, address=cluster.address, out="run")
    assert pq.read_table("run/recoveries.parquet")["attempt"].to_pylist() == [1, 2]
    with pytest.raises(FitnessError, match="KeyError: 'mine'"):
        evolve(Problem(Bits(4), mistaken), islands=1, address=cluster.address)
    assert len(list(Path().glob("*.pid"))) == 1


def test_another_version_on_a_worker_is_explained(cluster, monkeypatch):
    mine = guest.versions() | {"numba": "0.1"}
    monkeypatch.setattr(guest, "versions", lambda: mine)
    with pytest.raises(ValueError, match=r"A worker has numba .* this machine has 0\.1"):
        evolve("onemax", islands=1, address=cluster.address)
