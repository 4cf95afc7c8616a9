"""Islands that do unequal work, and strategies and operators from outside the package."""

from collections import Counter
from dataclasses import dataclass

import numba
import numpy as np
import pytest
from breathing import Breathing
from helpers import MIXED_ISLANDS, assert_same_run, one_max, sphere, zeros

from skerry import Bits, Problem, Reals, SkerryError, Strategy, evolve, resume
from skerry.base.kernels import Call
from skerry.islands.coordinator import allocation, schedule
from skerry.islands.coordinator.coordinator import coordinate
from skerry.islands.engine import RunState, make_plan
from skerry.islands.island import compiled_loop
from skerry.islands.runners.placement import Placement
from skerry.islands.runners.pool import ThisProcess
from skerry.islands.runners.runner import Runner
from skerry.operators import Selection, Start, Survival, Variation
from skerry.operators.bits import BitFlip
from skerry.problems import Space
from skerry.problems.compiled.random import generator

HERE = {"seed": 1, "backend": "local"}
SHARED_OUT = {
    "islands": 3,
    "island": [{"strategy": Breathing, "share": 3}, {"population": 10, "share": 1}, {"population": 4, "share": 0.1}],
    "migration": {"every": 2, "longest": 8, "topology": "best", "migrants": 1},
}


def counting(problem):
    calls, inner = [], problem.function
    problem.function = lambda genomes: calls.append(len(genomes)) or inner(genomes)
    return problem, calls


def test_the_log_has_a_row_for_each_round_that_an_island_did():
    problem, calls = counting(sphere())
    result = evolve(problem, generations=40, **MIXED_ISLANDS, **HERE)
    log = result.table("generations").to_pylist()
    rounds = Counter(row["island"] for row in log)
    assert rounds[0] == rounds[1] == 41 > rounds[2]
    assert result.evaluations == sum(calls)
    assert [(row["generation"], row["island"]) for row in log] == sorted(
        (row["generation"], row["island"]) for row in log
    )
    assert {row["island"]: row["evaluations"] for row in log} == dict(enumerate(result.summary["island_evaluations"]))
    assert {row["destination"] for row in result.table("migrations").to_pylist() if row["kept"]} >= {0, 1}


@pytest.mark.parametrize("budget", [1, 2, 3, 7, 29, 100, 431])
@pytest.mark.parametrize(
    "settings", [MIXED_ISLANDS, SHARED_OUT, {"strategy": "generational", "population": 200}, {}], ids=range(4)
)
def test_any_budget_is_spent_and_never_exceeded(budget, settings):
    problem, calls = counting(sphere())
    result = evolve(problem, evaluations=budget, **settings, **HERE)
    assert sum(calls) == result.evaluations == len(result.table("evaluations")) <= budget
    assert result.evaluations == budget or not settings
    assert result.best.objectives["loss"] == min(result.table("evaluations")["loss"].to_pylist())


@pytest.mark.parametrize(
    "settings", [MIXED_ISLANDS, SHARED_OUT, {"strategy": "generational", "population": 20}, {}], ids=range(4)
)
def test_a_budget_that_is_extended_gives_the_run_made_at_once(settings):
    evolve(sphere(), evaluations=5, out="run", **settings, **HERE)
    for budget in (61, 62, 333, 700):
        extended = resume("run", sphere(), evaluations=budget, backend="local", **only_islands(settings))
    assert_same_run(extended, evolve(sphere(), evaluations=700, **settings, **HERE))


def only_islands(settings):
    """Classes have to be passed again."""
    return {"island": settings["island"]} if settings is SHARED_OUT else {}


def test_a_small_budget_after_a_limit_on_generations_is_still_a_cap():
    spent = evolve(sphere(), generations=7, out="run", **MIXED_ISLANDS, **HERE).evaluations
    assert resume("run", sphere(), evaluations=spent + 2).evaluations == spent + 2


def test_evaluations_follow_the_shares_and_the_island_that_improves_gets_more():
    def spent(boost, budget):
        counts = evolve(sphere(), evaluations=budget, allocation={"boost": boost}, **SHARED_OUT, **HERE).summary
        return np.array(counts["island_evaluations"]) / budget

    assert spent(1, 6000) == pytest.approx(np.array([3, 1, 0.1]) / 4.1, abs=0.07)
    # Random search soon stops improving on the GA, which improves until it is at 0, after about 3,000.
    assert spent(10, 3000)[1] > 2 * spent(1, 3000)[1]


def test_a_target_stops_an_island_in_the_round_that_meets_it():
    result = evolve(sphere(), strategy=MIXED_ISLANDS["island"][1]["strategy"], target=1e-3, **HERE)
    losses = result.table("evaluations")["loss"].to_pylist()
    assert (result.stopped_by, result.generations + 1) == ("target", len(losses))
    assert losses[-1] <= 1e-3 < min(losses[:-1])


def test_without_a_budget_a_strategy_stops_once_it_has_converged_or_has_nothing_to_try():
    class Once(Strategy):
        def ask(self, rng, island):
            return island.sample(rng, 0 if island.evaluations else 3)

    assert evolve(one_max(5), strategy=Breathing, patience=300, **HERE).stopped_by == "convergence"
    exhausted = evolve(one_max(), strategy=Once, evaluations=1000, **HERE)
    assert (exhausted.stopped_by, exhausted.evaluations) == ("exhaustion", 3)


def test_gains_under_least_gain_are_stagnation_and_an_extension_goes_past_them():
    class Creeping(Strategy):
        def ask(self, rng, island):
            return [[0.0, 1.0], [1.0, 1e-3 / (1 + island.evaluations)]]

    problem = Problem(Reals([0, 0], 1), lambda x: x * [1, 2], objectives=("a", "b"))
    settings = {"strategy": Creeping, "stagnation": 25, "generations": 300, "migration": {"every": 25}, **HERE}
    assert evolve(problem, least_gain=1e-9, **settings).stopped_by == "generations"
    early = evolve(problem, least_gain=0.01, out="early", **settings)
    assert (early.stopped_by, early.generations) == ("stagnation", 25)
    assert_same_run(resume("early", problem, generations=300, strategy=Creeping), evolve(problem, **settings))


def test_initial_solutions_are_evaluated_first_and_become_the_best_known():
    result = evolve(sphere(), strategy=MIXED_ISLANDS["island"][1]["strategy"], initial=[[1, 1, 1]], evaluations=9)
    assert result.table("evaluations")["loss"][0].as_py() == result.best.objectives["loss"] == 0


def strategy_that(asks=lambda island: [[True] * 40], keeps=None):
    class Faulty(Strategy):
        def ask(self, rng, island):
            island.memory["kept"] = 0 if keeps is None else keeps
            return asks(island)

    return Faulty


class Forgetful(Strategy):
    def ask(self, rng, island):
        self.count = 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"strategy": strategy_that(asks=lambda _: [[2] * 40])}, "faulty must ask for genomes. Expected bits"),
        ({"strategy": strategy_that(asks=lambda _: None)}, "must ask for genomes"),
        ({"strategy": strategy_that(keeps={"a": 1})}, "only numbers and arrays"),
        ({"strategy": Forgetful}, "cannot set self.count"),
        ({"strategy": Strategy}, "must define ask"),
        ({"strategy": zeros}, "subclass of Strategy"),
        ({"strategy": "generationl"}, "Did you mean 'generational'"),
        ({"strategy": {"name": Breathing, "least": 1}}, "Unknown setting 'strategy.least'"),
        ({"island": [{"strategy": Breathing, "mutation": "bit_flip"}]}, "generational strategy alone"),
    ],
)
def test_a_faulty_strategy_is_explained(settings, cause):
    with pytest.raises(SkerryError, match=cause):
        evolve(one_max(), generations=2, **settings)


class Half(Variation):
    def vary(self, random, genomes, context):
        return genomes[: len(genomes) // 2]


class Outside(Variation):
    def vary(self, random, genomes, context):
        return genomes + 100


class OffByOne(Survival):
    def admit(self, random, residents, newcomers, context):
        return np.arange(1, len(residents) + len(newcomers) + 1)[-context.size :]


class Few(Selection):
    def select(self, random, count, context):
        return np.zeros(count - 1, int)


class Narrow(Start):
    def start(self, random, count, context):
        return np.zeros((count, 1))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"variation": Half()}, r"half must return packed genomes of shape \(30, 3\)"),
        ({"variation": Outside()}, "outside must return genomes. Expected variable 0"),
        ({"survival": OffByOne()}, "off_by_one must return row numbers below 30"),
        ({"selection": Few()}, "must return 30 rows, not 29"),
        ({"start": Narrow()}, "narrow must return packed genomes"),
    ],
)
def test_a_faulty_operator_class_is_explained(settings, cause):
    with pytest.raises(SkerryError, match=cause):
        evolve(sphere(), generations=2, **settings)


def test_an_operator_class_may_call_itself_a_dataclass():
    @dataclass(frozen=True)
    class Shrink(Variation):
        factor: float = 0.5

        def vary(self, random, genomes, context):
            return genomes * self.factor

    assert evolve(sphere(), variation=Shrink(0.25), generations=2).settings["variation"]["factor"] == 0.25


def test_a_subclass_of_a_built_in_operator_is_heard_in_every_generation_however_the_run_is_cut(monkeypatch):
    lessons = []

    class Cooling(BitFlip):
        def compiled(self, context):
            flip, (length, _) = super().compiled(context)
            return Call(flip, (length, float(context.population.score[0] + 1) / length**2 * 4))

        def learn(self, counts, context, account):
            lessons.append(counts)

    settings = {"crossover": "none", "mutation": Cooling(), "generations": 150, "islands": 1, "population": 10}
    monkeypatch.setattr(compiled_loop, "FEWEST_GENERATIONS", 0)
    whole = evolve("onemax", **settings, **HERE)
    assert len(lessons) == 150
    monkeypatch.setattr(schedule, "SEGMENT_SECONDS", 0)
    assert_same_run(whole, evolve("onemax", **settings, **HERE))


def test_recipes_that_take_turns_reach_their_own_sizes():
    islands = [{"population": 4}, {"population": 50}]
    plan = make_plan(
        {"seed": 1, "islands": 1, "generations": 40, "migration": {"every": 10}, "island": islands}, sphere()
    )
    steps = filter(None, coordinate(plan, Runner(plan, ThisProcess(), Placement("local")), RunState()))
    sizes = {segment.last: len(state.islands[0].population) for segment, state in steps}
    assert [sizes[generation] for generation in (10, 20, 30, 40)] == [4, 50, 4, 50]


def test_a_strategy_that_takes_turns_keeps_its_memory():
    class Counting(Strategy):
        def ask(self, rng, island):
            island.memory["asked"] = island.memory.get("asked", 0) + 1
            return island.sample(rng, int(island.memory["asked"]))

    islands = [{"strategy": Counting}, {"population": 4}]
    result = evolve(sphere(), islands=1, island=islands, generations=6, migration={"every": 2}, **HERE)
    assert np.diff(result.table("generations")["evaluations"]).tolist() == [2, 3, 4, 4, 4, 5]


def test_the_empty_subset_is_infeasible():
    problem = Problem(Bits(10, max_ones=3), lambda genomes: genomes.sum(axis=1))
    assert evolve(problem, mutation="bit_flip", generations=10, **HERE).best.objectives == {"loss": 1}


def test_a_description_may_use_any_key():
    class Described(Problem):
        def describe(self, genome):
            return {"generation": "x"}

    best = evolve(Described(Bits(8), zeros), generations=0).best
    assert (best.generation, best.generation_) == (0, "x")


def test_a_plain_space_and_a_python_operator_resume():
    class Plain(Space):
        genome_bytes = 24

        def sample(self, random, count):
            return generator(random).random((count, 3))

        def encode(self, genomes):
            return np.array(genomes, float)

        def defaults(self, objectives):
            return {"mutation": "reproduction"}

    def rotate(rng, genomes):
        return np.roll(genomes, 1, axis=1)

    first, second = (Problem(space, lambda genomes: genomes.sum(axis=1)) for space in (Plain(), Plain()))
    evolve(first, generations=2, mutation=rotate, out="run")
    with pytest.raises(SkerryError, match=r"made in Python.*resume\(RUN, problem, mutation=\.\.\.\)"):
        resume("run", second, generations=4)
    assert resume("run", second, generations=4, mutation=rotate).generations == 4


def test_a_compiled_fitness_may_return_numbers_of_different_types():
    fitness = numba.njit(lambda bits: (bits.sum(), np.int32(bits[0])))
    result = evolve(
        Problem.per_genome(Bits(4), fitness, objectives=("a", "b")),
        generations=3,
        strategy="generational",
        population=20,
        **HERE,
    )
    assert result.best.objectives == {"a": 0, "b": 0}


def test_a_strategy_sees_each_constraints_signed_value():
    seen = []

    class Looking(Strategy):
        def ask(self, rng, island):
            return [[1, 2], [3, 0]]

        def tell(self, rng, brood, island):
            seen.append((brood.constraints.tolist(), brood.equalities.tolist(), brood.violation.tolist()))

    constraints = [lambda g: g - 2, lambda g: -g[:, 0]]
    problem = Problem(
        Reals([0, 0], [5, 5]),
        lambda g: g[:, 0],
        constraints=constraints,
        equalities=lambda g: g[:, 0] - 1,
        tolerance=0.5,
    )
    best = evolve(problem, strategy=Looking, generations=0).best
    assert seen == [([[-1, 0, -1], [1, -2, -3]], [[0], [2]], [0, 2.5])]
    assert (best.constraints, best.equalities) == ({"constraint_1": [-1, 0], "constraint_2": -1}, {"equality": 0})


def test_caps_add_up_to_the_budget_and_none_shrinks_as_it_grows():
    spent, needs = np.array([5, 0, 9, 2]), np.array([0.7, 0.0, 31.0, 4.2])
    caps = np.array([allocation._caps(spent, needs, budget) for budget in range(16, 120)])
    assert caps.sum(axis=1).tolist() == list(range(16, 120))
    assert (np.diff(caps, axis=0) >= 0).all()
