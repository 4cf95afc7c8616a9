"""A user's code runs where they said, behaves there as it does alone, and nothing outlives the run."""

import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import COMMAND, in_new_process, sphere, wait_for

from skerry import Problem, Real, Reals, SkerryError, Variables, evolve, resume, study
from skerry.base import guard
from skerry.islands import run
from skerry.islands.runners import costs, placement

MODEL = """
import os
import numpy as np
from skerry import Problem, Reals

with open("imports", "a") as file:
    print(os.getpid(), file=file)
log = open(f"log-{os.getpid()}", "w")  # cannot be pickled, and is never flushed
OFFSET = 0

def fitness(x):
    print(1, file=log)
    return {"loss": ((x - 1) ** 2).sum() + OFFSET, "pid": os.getpid()}

problem = Problem.per_genome(Reals([-5] * 2, 5), lambda x: fitness(x))
"""
SCRIPT = """
import decimal, functools, multiprocessing, sys
import numpy as np
from skerry import Problem, Reals, SkerryError, evolve

rng = np.random.default_rng(0)

def precise():
    decimal.getcontext().prec = 3

@functools.lru_cache
def factorial(n):
    return n * factorial(n - 1) if n else 1

def square(value):
    return value * value

def fitness(x):
    print("called")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        loss = sum(pool.map(square, x)) + float(decimal.Decimal(1) / 3) + factorial(3)
    return {"loss": loss, "draw": rng.random()}

precise()
problem = Problem.per_genome(Reals([-5] * 2, 5), fitness)
try:
    evolve(problem, seed=1, evaluations=12, workers=2)
except SkerryError as error:
    print(error, file=sys.stderr)
print("with the remedy", flush=True)
tried = evolve(problem, seed=1, evaluations=12, workers=2, setup=precise).table("evaluations")
assert len(set(tried["draw"].to_pylist())) == 12
assert tried["loss"] == evolve(problem, seed=1, evaluations=12, batch=2).table("evaluations")["loss"]
"""


@pytest.fixture
def _eager_to_spread(monkeypatch):
    monkeypatch.setattr(placement, "usable_cores", lambda: 2)
    monkeypatch.setattr(costs, "JUDGED_AFTER_SECONDS", 1e-9)
    monkeypatch.setattr(costs, "PROCESS_START_SECONDS", -1e9)
    monkeypatch.setattr(run, "LONG_SECONDS", 0.01)


@pytest.mark.usefixtures("_eager_to_spread")
def test_unasked_it_stays_in_this_process_and_is_told_once_of_the_other_cores(capsys):
    calls = []
    problem = Problem.per_genome(sphere().space, lambda x: calls.append(time.sleep(0.003)) or x.sum())
    evolve(problem, evaluations=60, strategy="generational", population=4, fitness={"on_error": "rank_last"})
    assert (len(calls), capsys.readouterr().err.count("--workers all")) == (48, 1)
    study({"seeds": 8, "evaluations": 5}, problem)
    assert len(calls) == 48 + 40
    assert "If its runs can run side by side, give --workers all" in capsys.readouterr().err


@pytest.mark.usefixtures("_eager_to_spread")
def test_a_built_in_problem_spreads_by_itself_unless_it_has_a_users_operator():
    settings = {"seed": 1, "strategy": "generational", "generations": 120}
    spread, here = (evolve("trap", backend=backend, **settings) for backend in ("auto", "local"))
    assert (spread.summary["backend"], here.summary["backend"]) == ("processes", "local")
    assert spread.table("best") == here.table("best")
    assert evolve("trap", mutation=lambda rng, genomes: ~genomes, **settings).summary["backend"] == "local"


def test_each_worker_imports_a_file_afresh_whatever_lies_beside_it_and_ends_in_order():
    Path("model.py").write_text(MODEL)
    Path("signal.py").write_text("raise ImportError")
    tried = evolve("model.py:problem", evaluations=30, workers=2).table("evaluations")
    pids = set(tried["pid"].to_pylist())
    assert set(map(int, Path("imports").read_text().split())) == pids | {os.getpid()} != pids
    assert sum(len(Path(f"log-{pid}").read_text().split()) for pid in pids) == 30


def test_what_a_program_has_set_in_a_module_does_not_go_unnoticed(monkeypatch, tmp_path):
    Path("a_model.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    import a_model

    a_model.OFFSET = 100
    for attempt in (evolve, lambda problem, **how: study({"seeds": 1, "evaluations": 5}, problem, **how)):
        with pytest.raises(SkerryError, match=r"in a worker, but 1\d\d.* setup="):
            attempt(a_model.problem, workers=1)


def test_a_scripts_code_goes_by_value_and_its_settings_through_setup():
    Path("script.py").write_text(SCRIPT)
    done = in_new_process(command=[sys.executable, "script.py"])
    assert "in a worker, but" in done.stderr
    assert done.stdout.partition("with the remedy")[2].count("called") == 12 + 1 + 12  # one is to compare


def test_as_many_workers_as_islands_change_no_setting():
    alone, spread = (evolve(sphere(), seed=1, evaluations=2000, islands=2, workers=count) for count in (None, 2))
    assert (spread.settings, spread.table("best")) == (alone.settings, alone.table("best"))
    assert evolve(sphere(), evaluations=9, workers="All").settings.get("batch", 1) == placement.usable_cores()
    with pytest.raises(SkerryError, match='a number or "all"'):
        evolve(sphere(), workers="many")


def test_its_own_children_take_signals_as_they_do_alone():
    def report(queue):
        queue.put(signal.getsignal(signal.SIGTERM))

    def fitness(genome):
        context = multiprocessing.get_context("fork")
        child = context.Process(target=report, args=(queue := context.SimpleQueue(),))
        child.start()
        seen.append((queue.get(), os._exit, child.join()))
        return 0.0

    seen = []
    fitness(None)
    evolve(Problem.per_genome(sphere().space, fitness), evaluations=1)
    assert seen[0] == seen[1]


def simulator(script):
    Path("sim.sh").write_text(script)
    Path("sim.toml").write_text(
        '[problem]\nname = "command"\ncommand = ["sh", "sim.sh", "{x}"]\nvariables.x.real = [0, 1]\n'
    )


@pytest.mark.parametrize(("options", "number"), [([], signal.SIGKILL), (["--workers", "2"], signal.SIGHUP)])
def test_nothing_outlives_the_command(options, number, tmp_path):
    simulator(f"(setsid sleep 300 & echo $! >> {tmp_path}/pids); sleep 300")
    os.mkdir("tmp")
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen([*COMMAND, "run", "sim.toml", *options], env=environment, start_new_session=True) as driver:
        wait_for(lambda: Path("pids").exists() and Path("pids").read_text())
        started = [one.pid for one in psutil.Process(driver.pid).children(recursive=True)]
        os.killpg(driver.pid, number)
    started += map(int, Path("pids").read_text().split())
    wait_for(lambda: not any(map(guard.is_running, started)) and not os.listdir("tmp"))


def test_a_time_out_ends_a_program_in_a_session_of_its_own_and_the_run_leaves_no_process(tmp_path):
    simulator(
        f"test -e {tmp_path}/warm && setsid sh -c 'echo $$ > {tmp_path}/pid; sleep 300'; touch {tmp_path}/warm; echo 1"
    )
    before, alive = set(psutil.Process().children()), []

    def look(progress):
        alive.extend(
            map(guard.is_running, map(int, Path("pid").read_text().split())) if progress.evaluations > 1 else ()
        )

    assert evolve("sim.toml", evaluations=2, fitness={"timeout": 1}, progress=look).summary["failed_evaluations"] == 1
    assert set(alive) == {False}
    assert set(psutil.Process().children()) <= before


def test_a_command_that_is_killed_once_is_tried_again_and_keeps_its_words_to_the_run_file(tmp_path):
    Path("sim.sh").write_text(f'test -e {tmp_path}/once || {{ touch {tmp_path}/once; kill -9 $$; }}; echo "$1"')
    Path("sim.toml").write_text(
        f'[problem]\nname = "command"\ncommand = ["sh", "sim.sh", "{{x}}", "--token=s3cret", "{tmp_path}/table"]\n'
        "variables.x.real = [-2e-5, -1e-5]\n"
    )
    Path("table").write_text("1")
    assert evolve("sim.toml", evaluations=3, out="run").summary["failed_evaluations"] == 0
    assert [path.name for path in Path("run").rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()] == [
        "run.toml"
    ]
    Path("table").write_text("2")
    with pytest.raises(SkerryError, match="changed in its file table"):
        resume("run", evaluations=4)


def test_small_numbers_reach_a_command_as_plain_decimals():
    problem = Problem.from_command(Variables(x=Real(-2e-5, -1e-5)), ["echo", '{"loss": 1, "word": "{x}"}'])
    assert evolve(problem, evaluations=1).best.extras["word"].startswith("-0.0000")


def test_a_time_out_alone_never_has_two_calls_under_way():
    def through_a_scratch_file(x):
        Path("scratch").write_text(str(x @ x))
        time.sleep(0.05)
        return float(Path("scratch").read_text())

    problem = Problem.per_genome(Reals([-5] * 2, 5), through_a_scratch_file)
    rows = evolve(problem, seed=1, evaluations=6, fitness={"timeout": 30}).table("evaluations").to_pylist()
    assert [row["loss"] for row in rows] == pytest.approx([np.square(row["genome"]).sum() for row in rows])


def test_a_noisy_or_failing_fitness_is_told_of_settings_that_workers_lack(monkeypatch, tmp_path):
    (tmp_path / "unset.py").write_text("import random\nAIM = 0\nnoisy = lambda x: x[0] + AIM + random.random()\n")
    (tmp_path / "unfilled.py").write_text("AIM = None\ndef fitness(x):\n    return x[0] + AIM\n")
    monkeypatch.syspath_prepend(tmp_path)
    unset, unfilled = map(importlib.import_module, ("unset", "unfilled"))
    unset.AIM = unfilled.AIM = 1000
    with pytest.raises(SkerryError, match="setup="):
        evolve(Problem.per_genome(Reals([0], 1), unset.noisy, noisy=True), evaluations=20, workers=1)
    failing = Problem.per_genome(Reals([0], 1), unfilled.fitness)
    with pytest.raises(SkerryError, match="setup="):
        evolve(failing, evaluations=5, workers=1, fitness={"on_error": "rank_last"})


def test_a_study_on_threads_draws_what_it_draws_alone():
    def drawing(x):
        time.sleep(0.001)
        return x @ x + np.random.normal()

    problem, design = Problem.per_genome(Reals([-5] * 2, 5), drawing), {"seeds": 4, "evaluations": 20}
    design["grid"] = {"strategy": ["cma_es", "local_search"]}
    with ThreadPoolExecutor(2) as threads:
        together = study(design, problem, workers=2, executor=threads)
    assert together.table("runs")["score"] == study(design, problem).table("runs")["score"]


def test_a_program_with_an_environment_of_its_own_ends_with_a_finished_run():
    def starting(x):
        return {"loss": x[0], "pid": subprocess.Popen(["/bin/sleep", "40"], env={}).pid if os.getpid() != here else 0}

    here = os.getpid()
    pids = evolve(Problem.per_genome(Reals([0], 1), starting), evaluations=2, workers=1).table("evaluations")["pid"]
    wait_for(lambda: not any(guard.is_running(int(pid)) for pid in pids.to_pylist()))


@pytest.mark.usefixtures("_eager_to_spread")
def test_a_run_that_shows_its_progress_names_the_options_that_would_use_all_cores(capsys, monkeypatch):
    monkeypatch.setattr(run, "usable_cores", lambda: 2)
    evolve(sphere(), seed=1, evaluations=20, progress=True, out="run")
    assert "1 of 2 cores. --workers all would use more, with --islands 2 for a quick" in capsys.readouterr().err
    evolve("rosenbrock", seed=1, evaluations=20, progress=True)
    assert "1 of 2 cores. --islands 2 would use more." in capsys.readouterr().err
