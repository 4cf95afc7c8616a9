"""Evaluations in worker processes, and the journal."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import costly
import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import COMMAND, MIXED_ISLANDS, assert_same_run, in_new_process, skerry, wait_for

from skerry import Bits, Problem, SkerryError, evolve, open_run, resume
from skerry.base.guard import is_running

SMALL = {"seed": 1, "strategy": "generational", "islands": 2, "population": 6}
CRASHING = [
    "run",
    f"{costly.__file__}:crashing_problem",
    "--seed",
    1,
    "--strategy",
    "generational",
    "--population",
    10,
    "--generations",
    5,
]


@pytest.fixture(autouse=True)
def _calls_file(monkeypatch, tmp_path):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))


def test_workers_share_the_evaluations_and_change_nothing_even_for_a_fitness_that_draws():
    def fitness(genome):
        time.sleep(0.25 * (8 <= len(costly.calls()) < 16))  # long enough for progress to be shown in mid-round
        return {"loss": costly.slow(genome) + np.random.normal(), "first": genome[0]}

    problem, seen = Problem.per_genome(costly.SPACE, fitness), []
    spread = evolve(problem, seed=1, evaluations=60, workers=4, progress=seen.append, **MIXED_ISLANDS)
    assert len({pid for pid, _ in costly.calls()} - {str(os.getpid())}) == 4
    assert Counter(pid == str(os.getpid()) for pid, _ in costly.calls()) == {False: 60, True: 1}  # one is to compare
    assert max(progress.busy for progress in seen) == seen[0].workers == 4
    assert_same_run(spread, evolve(problem, seed=1, evaluations=60, batch=4, **MIXED_ISLANDS))


def test_killing_a_worker_and_then_the_driver_repeats_only_what_was_in_flight():
    words = ["run", f"{costly.__file__}:slow_problem", "--seed", "1", "--evaluations", "240", "--workers", "3"]
    with subprocess.Popen([*COMMAND, *words, "--out", "run"], stderr=subprocess.DEVNULL) as driver:
        try:
            wait_for(lambda: len(costly.calls()) > 20)
            os.kill(int(costly.calls()[-1][0]), signal.SIGKILL)
            wait_for(lambda: len(costly.calls()) > 80)
            helpers = psutil.Process(driver.pid).children(recursive=True)
        finally:
            driver.kill()
    wait_for(lambda: not any(is_running(one.pid) for one in helpers))
    result = resume("run", workers=3)
    # One call was killed, three were under way, and resuming asks about one known solution.
    assert result.evaluations <= len(costly.calls()) <= result.evaluations + 1 + 3 + 1
    assert_same_run(
        result, evolve(Problem.per_genome(costly.SPACE, costly.noted, name="slow"), seed=1, evaluations=240, batch=3)
    )


def test_extending_a_costly_run_pays_for_nothing_twice():
    evolve(costly.slow_problem, seed=1, evaluations=17, out="run", backend="local", **MIXED_ISLANDS)
    assert resume("run", costly.slow_problem, evaluations=40, accept_code=True).evaluations == len(costly.calls()) == 40


def test_a_time_out_ends_the_programs_that_the_fitness_started():
    problem = Problem.per_genome(costly.SPACE, costly.starting_a_program)
    initial = [[0, 0, 0], [5, 0, 0], [1, 0, 0]]
    result = evolve(
        problem,
        islands=1,
        strategy="generational",
        population=3,
        generations=0,
        initial=initial,
        fitness={"timeout": 1},
    )
    assert [error and error[:8] for error in result.table("evaluations")["error"].to_pylist()] == [
        None,
        "TimedOut",
        None,
    ]
    started = [int(path.suffix[1:]) for path in Path().glob("calls.*")]
    assert len(started) == 3 + 1  # one is to compare
    assert not any(map(is_running, started))


@pytest.mark.parametrize(("seconds", "skips"), [(1.2, True), (6, False)])
def test_setting_up_once_does_not_count_against_the_time_out(seconds, skips):
    ready = []

    def fitness(genome):
        if not ready:
            ready.append(time.sleep(seconds))
        return genome.sum()

    problem = Problem.per_genome(Bits(4), fitness, constraints=lambda bits: 1 - bits.sum(), skip_infeasible=skips)
    result = evolve(problem, generations=1, initial=[[0] * 4], fitness={"timeout": 0.5}, **SMALL)
    assert result.summary["failed_evaluations"] == 0


def test_a_fitness_that_cannot_be_sent_blames_the_setting_and_no_genome():
    lock = threading.Lock()
    with pytest.raises(SkerryError, match=r"time-out \(fitness.timeout\) needs the fitness in another process.*lock"):
        evolve(Problem(Bits(4), lambda g: g.sum(axis=1) + lock.locked()), fitness={"timeout": 5})


@pytest.mark.parametrize("how", ["sysexit", "exit", "c", "segv"])
def test_in_a_worker_the_genome_is_named_on_which_a_fitness_ends_its_process(how, monkeypatch):
    monkeypatch.setenv("HOW", how)
    done = skerry(*CRASHING, "--workers", 1, status=1)
    assert "The fitness failed on the genome 0." in done.stderr


def test_native_code_that_ends_this_process_never_gives_status_0(monkeypatch):
    monkeypatch.setenv("HOW", "c")
    done = subprocess.run([*COMMAND, *map(str, CRASHING)], capture_output=True, text=True)
    assert (done.returncode, "--workers 1" in done.stderr) == (1, True)


def test_ranked_last_a_crash_is_one_failure_and_prints_stay_out_of_the_json(monkeypatch):
    monkeypatch.setenv("HOW", "segv")
    done = in_new_process(*CRASHING, "--set", "fitness.on_error=rank_last", "--workers", 2, "--json", "--out", "run")
    assert json.loads(done.stdout)["failed_evaluations"] > 0
    assert "solver: converged" in done.stderr
    assert set(open_run("run").table("failures")["error"].to_pylist()) == {"Crashed: its process ended with SIGSEGV"}


def test_a_time_limit_holds_in_mid_generation_keeps_what_was_found_and_can_be_repeated():
    def turns_slow(genome):
        zeros = int((~genome).sum())
        time.sleep(0.05 * (zeros <= 30 and is_slow))
        return zeros

    is_slow, problem, seen = True, Problem.per_genome(Bits(100), turns_slow), []
    first = evolve(
        problem,
        seed=1,
        strategy="generational",
        population=100,
        seconds=0.3,
        out="run",
        backend="local",
        progress=seen.append,
    )
    assert first.stopped_by == "time"
    assert first.best.objectives["loss"] == seen[-1].best_objectives["loss"]
    assert sum(loss <= 30 for loss in first.table("evaluations")["loss"].to_pylist()) <= 22  # 1.05 s hold 21
    is_slow = False
    again = evolve(problem, run_file="run/run.toml")
    assert (again.evaluations, again.front.table) == (first.evaluations, first.front.table)


@pytest.mark.parametrize("skips", [False, True])
def test_a_fitness_that_turns_slow_in_mid_round_hands_back_its_rows_and_changes_nothing(skips):
    def run(slow_calls):
        calls, seen = [], set()

        def fitness(genome):
            calls.append(time.sleep(0.06 * (len(calls) in slow_calls)))
            return genome.sum()

        problem = Problem.per_genome(costly.SPACE, fitness, constraints=lambda x: -4 - x[0], skip_infeasible=skips)
        settings = {
            "seed": 1,
            "islands": 1,
            "strategy": "generational",
            "population": 50,
            "generations": 3,
            "backend": "local",
        }
        return evolve(problem, progress=lambda now: seen.add(now.evaluations), **settings), len(calls), seen

    (quick, quick_calls, _), (slow, slow_calls, seen) = run(()), run(range(105, 115))
    assert_same_run(quick, slow)
    assert slow_calls == quick_calls
    assert any(100 < evaluations < 150 for evaluations in seen)


def test_a_time_limit_keeps_what_was_finished_behind_a_straggler():
    problem = Problem.per_genome(costly.SPACE, lambda x: time.sleep(60 * (x[0] == 5)) or costly.slow(x))
    initial = [[5, 0, 0], [2, 2, 2], [1, 1, 1]]
    result = evolve(problem, workers=2, islands=1, strategy="generational", population=3, initial=initial, seconds=1)
    assert (result.best.objectives["loss"], result.evaluations, result.stopped_by) == (0, 2, "time")


@pytest.mark.parametrize("calls", [4, 15])
def test_changed_data_behind_a_costly_fitness_is_noticed_and_its_own_counter_is_not(calls):
    frame, made = pd.DataFrame({"offset": [0.0]}), []

    def fitness(genome):
        made.append(genome)
        if len(made) == calls:
            raise KeyboardInterrupt
        return costly.slow(genome) + frame["offset"][0]

    problem = Problem.per_genome(costly.SPACE, fitness)
    with pytest.raises(KeyboardInterrupt):
        evolve(problem, generations=1, out="run", backend="local", **SMALL)
    shutil.copytree("run", "copy")
    assert resume("copy", problem).evaluations + 1 == len(costly.calls())  # with the one known solution
    frame["offset"] = 1000.0
    with pytest.raises(SkerryError, match="its data has changed"):
        resume("run", problem)


def test_extending_a_run_of_an_external_program_pays_for_nothing_twice():
    Path("sim.sh").write_text(f'echo "0 $1" >> {os.environ["CALLS"]}; sleep 0.01; echo "$1"')
    Path("sim.toml").write_text(
        '[problem]\nname = "command"\ncommand = ["sh", "sim.sh", "{x}"]\nvariables.x.real = [0, 1]'
    )
    evolve("sim.toml", seed=1, evaluations=6, strategy="generational", population=3, islands=1, out="run")
    assert resume("run", evaluations=9, accept_code=True).evaluations == len(costly.calls()) == 9
