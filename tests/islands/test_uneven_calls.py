"""Many workers whose calls take unequal times: no barrier, overtaking, and a batch that changes."""

import heapq
import itertools
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path
from unittest import mock

import costly
import numpy as np
import pytest
from helpers import COMMAND, assert_same_run, distance, one_max, skerry, sphere, wait_for

from skerry import FitnessError, Integers, Problem, Reals, Strategy, evolve, open_run, resume
from skerry.islands.runners.placement import Placement
from skerry.islands.runners.pool import Cause, Failure, Pool
from skerry.operators import Context
from skerry.operators.population import NOBODY
from skerry.operators.strategies.elite_restarts import EliteRestarts
from skerry.problems.compiled.random import random_state
from skerry.reports.summaries.run import heading

SPACE = sphere().space
RUNS = {
    "reals": (sphere(), {}),
    "constrained": (Problem(SPACE, distance, constraints=lambda g: 2 - g[:, 0]), {}),
    "whole": (Problem(Integers([-40] * 4, [40] * 4), distance), {}),
    "front": (Problem(SPACE, lambda g: (g[:, 0], distance(g)), objectives=("a", "b")), {}),
    "islands": (sphere(), {"islands": 3}),
    "generational": (one_max(), {"strategy": "generational", "population": 20, "islands": 2}),
}


class Stopped(BaseException):
    pass


class Clockwork(Pool):
    """Its calls end in the order of durations that a function gives them, and no time passes."""

    backend, shares_objects = "executor", True

    def __init__(self, size, duration=None, stops_after=np.inf):
        super().__init__(size)
        rng = np.random.default_rng(size)
        self.duration, self.stops_after = duration or (lambda piece, found: 0.1 * rng.lognormal()), stops_after
        self.clock, self.running, self.started, self.ended, self.most = 0.0, [], [], [], 0

    def now(self):
        return self.clock

    def collect(self, seconds):
        if not self.running or self.running[0][0] > self.clock + seconds:
            self.clock += seconds + 1e-9
            return None
        if len(self.ended) >= self.stops_after:
            raise Stopped
        self.clock, _, task, found = heapq.heappop(self.running)
        self.ended += [(task.content.island, number) for number in task.content.numbers.tolist()]
        return task, found

    def _send(self, task):
        found = task.parcel.contents.start()(task.content)
        found.seconds = max(self.duration(task.content, found), 0.002)
        self.started.append((self.clock, task.content))
        heapq.heappush(self.running, (self.clock + found.seconds, len(self.started), task, found))
        self.most = max(self.most, len(self.running))
        return True

    def _listen(self, seconds):
        pass

    def close(self):
        pass

    def do(self, function, *arguments, **settings):
        with mock.patch.object(Placement, "pool", return_value=self):
            return function(*arguments, workers=self.size, **settings)


@pytest.mark.parametrize("name", RUNS)
def test_by_default_the_order_in_which_calls_end_changes_nothing(name):
    problem, settings = RUNS[name]
    pool, settings = Clockwork(16), settings | {"seed": 1, "evaluations": 1500}
    spread = pool.do(evolve, problem, **settings)
    assert len(pool.started) == spread.evaluations
    assert_same_run(spread, evolve(problem, batch=16, **settings))


def test_an_island_goes_on_into_the_next_epoch_while_another_waits_for_a_call():
    pool = Clockwork(16, lambda piece, _: 100.0 if (piece.island, piece.numbers[0]) == (1, 30) else 0.1)
    pool.do(evolve, sphere(8), seed=1, evaluations=3000, stagnation=40)
    (began, slow), *_ = [one for one in pool.started if (one[1].island, one[1].numbers[0]) == (1, 30)]
    meanwhile = max(piece.generation for time, piece in pool.started if time < began + 100)
    assert (meanwhile - 1) // 4 == (slow.generation - 1) // 4 + 1


def test_a_round_far_larger_than_those_before_it_takes_no_more_than_the_budget():
    class Swelling(Strategy):
        def ask(self, rng, island):
            return island.sample(rng, 3000 if island.evaluations == 40 else 4)

    recipes = [{"strategy": Swelling(), "share": 1}, {"strategy": "cma_es", "share": 1}]
    settings = {"seed": 1, "evaluations": 1000, "islands": 2, "island": recipes, "migration": {"every": 4, "delay": 1}}
    spread = (pool := Clockwork(8)).do(evolve, sphere(), **settings)
    assert len(pool.started) == spread.evaluations == 1000
    assert_same_run(spread, evolve(sphere(), batch=8, **settings))


@pytest.mark.parametrize(("name", "workers"), [*zip(RUNS, itertools.repeat(12)), ("reals", 48)])
def test_a_run_that_overtakes_counts_every_call_and_repeats_from_its_folder_through_stops(name, workers):
    problem, settings = RUNS[name]
    pools = [Clockwork(workers, stops_after=300), Clockwork(workers - 1, stops_after=400), Clockwork(workers - 2)]
    with pytest.raises(Stopped):
        pools[0].do(evolve, problem, seed=1, evaluations=1200, stragglers="overtake", out="run", **settings)
    with pytest.raises(Stopped):
        pools[1].do(resume, "run", problem, accept_code=True)
    result = pools[2].do(resume, "run", problem, accept_code=True)
    paid, tried = Counter(call for pool in pools for call in pool.ended), result.table("evaluations")
    assert len(paid) == paid.total() == len(tried) == result.evaluations > 1150
    assert result.best.objectives[problem.objectives[0]] in tried[problem.objectives[0]].to_pylist()
    assert not result.summary["failed_evaluations"]
    assert '"late": []' in (lines := "".join(path.read_text() for path in Path("run/arrivals").iterdir()))
    assert lines.count('"late": []') < lines.count('"late"')
    assert_same_run(result, evolve(problem, run_file="run/run.toml"))
    assert_same_run(result, Clockwork(5).do(evolve, problem, run_file="run/run.toml"))


def test_overtaking_is_sooner_and_a_default_run_says_so():
    waiting, overtaking, even = Clockwork(32), Clockwork(32), Clockwork(32, lambda *_: 0.1)
    settings = {"seed": 1, "evaluations": 1500, "strategy": "cma_es"}
    assert "--stragglers overtake" in heading(waiting.do(evolve, sphere(), **settings))
    assert "overtake" not in heading(overtaking.do(evolve, sphere(), stragglers="overtake", **settings))
    assert "overtake" not in heading(even.do(evolve, sphere(), **settings))
    assert overtaking.clock < waiting.clock / 1.5


def test_where_the_better_calls_are_the_slower_an_island_goes_back_to_whole_rounds():
    def duration(piece, found):
        return 1.0 if found.objectives[0, 0] < -0.7 else 0.1

    problem, own = Problem(SPACE, lambda g: np.sin(1e9 * g.sum(axis=1))), {"strategy": "cma_es", "population": 40}
    Clockwork(40, duration).do(evolve, problem, seed=1, evaluations=1200, stragglers="overtake", out="run", **own)
    lines = Path("run/arrivals/000000000.jsonl").read_text().splitlines()
    assert sum('"late": []' not in line for line in lines[:20]) > 5
    assert all('"late": []' in line for line in lines[-5:])


def test_an_error_in_a_late_call_stops_the_run():
    class Failing(Clockwork):
        def _send(self, task):
            if task.content.numbers[0] != 20:
                return super()._send(task)
            heapq.heappush(self.running, (self.clock + 3, 0, task, Failure(Cause.ERROR, "", error=FitnessError("no"))))
            return True

    for budget in (60, 5000):
        with pytest.raises(FitnessError):
            Failing(8).do(evolve, sphere(), seed=1, evaluations=budget, strategy="cma_es", stragglers="overtake")


def test_real_workers_that_overtake_and_are_killed_pay_for_no_finished_call_twice(monkeypatch, tmp_path):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    name = f"{costly.__file__}:uneven_problem"
    words = f"run {name} --seed 1 --evaluations 300 --workers 4 --stragglers overtake --strategy cma_es --out run"
    driver = subprocess.Popen([*COMMAND, *words.split()], stderr=subprocess.DEVNULL)
    wait_for(lambda: len(costly.calls()) > 100)
    os.kill(driver.pid, signal.SIGKILL)
    driver.wait()
    skerry("resume", "run", "--workers", 4)
    assert len(costly.calls()) <= 300 + 4 + 1  # those under way, and the one by which resuming checks the fitness
    monkeypatch.setenv("HOW", "quickly")
    skerry("run", "run/run.toml", "--out", "again")
    assert_same_run(open_run("run"), open_run("again"))


@pytest.mark.parametrize("name", ["reals", "constrained", "whole", "front"])
@pytest.mark.parametrize("first", [1, 4])
def test_resuming_with_more_workers_uses_them_and_the_run_file_repeats_that(name, first):
    problem, more = Problem(Reals([-5] * 3, [5] * 3), lambda g: abs(g - 1).sum(axis=1)), Clockwork(16)
    problem = problem if name == "reals" else RUNS[name][0]
    with pytest.raises(Stopped):
        (few := Clockwork(first, stops_after=200)).do(evolve, problem, seed=1, evaluations=1000, out="run")
    result = more.do(resume, "run", problem, accept_code=True)
    assert (more.most, len(few.ended) + len(more.ended)) == (16, 1000)
    assert_same_run(result, evolve(problem, run_file="run/run.toml"))


def test_a_batch_that_the_user_gave_changes_only_when_they_give_another():
    evolve(sphere(), seed=1, evaluations=200, batch=4, out="run")
    kept = Clockwork(16).do(resume, "run", sphere(), evaluations=400)
    assert_same_run(kept, evolve(sphere(), seed=1, evaluations=400, batch=4))
    assert resume("run", sphere(), evaluations=600, batch=9).settings["later_batches"] == [[kept.generations + 1, 9]]


def test_an_opening_cma_es_does_not_go_on_with_a_single_row():
    strategy, random = EliteRestarts(), random_state(1)
    context = Context(problem=sphere(), size=0, population=NOBODY, memory={}, weights=np.ones(1), island=1, islands=32)
    count = len(strategy.ask(random, context))
    assert count > 4
    assert not strategy.can_go_on(np.arange(count) == 0, context)
