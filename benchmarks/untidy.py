"""The default search where problems are untidy or budgets short, each beside the best peer for that case.

Arguments name the parts to run. BBOB's instances 1 to 5 served for tuning, and are not used here.
Set BENCH_CACHE to a folder to keep the peers' runs.
"""

import harness

import contextlib
import itertools
import sys
import warnings

import bbob
import numpy as np
from bbob import TARGETS, cached

from skerry import Integer, Integers, Problem, Real, Reals, Variables, evolve

VARIABLES, BUDGET = 10, 20_000
BLEMISHES = ("noise of 1e-6", "1% noise", "float32", "wide bounds")


class Finished(BaseException):
    """Stops a contender at the budget or the last target."""


class Blemished(bbob.Trial):
    """Contenders are told of no blemish, and are judged by the true values of the points that they try."""

    def __init__(self, blemish, *case):
        super().__init__(*case)
        self.blemish, self.rng = blemish, np.random.default_rng(self.seed)
        self.bounds = (-4e5, 6e5) if blemish == "wide bounds" else (-5, 5)

    def seen(self, points):
        points = np.atleast_2d(points).astype(np.float32 if self.blemish == "float32" else float)
        values = np.nan_to_num(np.array(self.function(points.tolist())) - self.optimum, nan=1e300, posinf=1e300)
        self.errors += values.tolist()
        if len(self.errors) >= self.budget or values.min() <= TARGETS[-1]:
            raise Finished
        if self.blemish == "noise of 1e-6":
            return values + self.rng.normal(0, 1e-6, len(values))
        if self.blemish == "1% noise":
            return values * self.rng.normal(1, 0.01, len(values))
        return values.astype(np.float32) if self.blemish == "float32" else values


def skerry(trial):
    problem = Problem(Reals([trial.bounds[0]] * trial.variables, trial.bounds[1]), trial.seen)
    evolve(problem, seed=trial.seed, evaluations=2 * trial.budget, fitness={"record": False})


def pycma(trial):
    import cma

    (low, high), length = trial.bounds, trial.variables
    starts = itertools.chain([np.full(length, 0.5)], (trial.rng.uniform(0.1, 0.9, length) for _ in range(9999)))
    options = {"bounds": [low, high], "seed": trial.seed, "verbose": -9}
    first, step = lambda: low + next(starts) * (high - low), 0.2 * (high - low)
    cma.fmin2(lambda point: float(trial.seen(point)[0]), first, step, options, restarts=9, bipop=True)


def cobyqa(trial):
    """From the middle of the box, with a first radius of a fifth of its side; again at random if it ends."""
    from scipy.optimize import minimize

    start, options = np.zeros(trial.variables), {"initial_tr_radius": 2.0, "final_tr_radius": 1e-10}
    while True:
        minimize(lambda x: trial.seen(x)[0], start, method="COBYQA", bounds=[(-5, 5)] * len(start), options=options)
        start = trial.rng.uniform(-4, 4, len(start))


def tried(name, *case):
    trial = Blemished(*case)
    with contextlib.suppress(Finished), warnings.catch_warnings(action="ignore"):
        globals()[name](trial)
    return trial.hits(), min(trial.errors[: trial.budget])


def outcome(name, *case):
    return (tried if name == "skerry" else cached(tried))(name, *case)


def blemished(instance=11):
    rows = []
    for blemish in BLEMISHES:
        own, peer = (
            np.array([outcome(name, blemish, function, VARIABLES, instance, BUDGET)[0] for function in range(1, 25)])
            for name in ("skerry", "pycma")
        )
        pace = float(bbob.cost(peer, BUDGET) / bbob.cost(own, BUDGET))
        rows.append((blemish, pace, f"{np.isfinite(own).mean():.0%}; {np.isfinite(peer).mean():.0%}"))
    harness.show(f"BBOB, {BUDGET:,} evaluations", ("", "pace against pycma", "targets: Skerry; pycma"), rows)


def short(instances=(11, 12, 13)):
    rows = []
    for length in (5, 10):
        own, peer = (
            np.median([[outcome(name, "", f, length, i, 20 * length)[1] for i in instances] for f in range(1, 25)], 1)
            for name in ("skerry", "cobyqa")
        )
        own, peer = np.maximum(own, TARGETS[-1]), np.maximum(peer, TARGETS[-1])
        rows.append((length, int((own < peer).sum()), int((own == peer).sum()), int((own > peer).sum())))
    harness.show("BBOB's 24 functions at 20 n evaluations, against COBYQA", ("n", "ahead", "level", "behind"), rows)


def with_margin(function, lower, upper, is_whole, budget, seed):
    """CMA-ES with margin, whose population doubles at each restart. Returns its best value."""
    from cmaes import CMAwM

    rng, best, size, sides = np.random.default_rng(seed), np.inf, None, upper - lower
    while budget > 0:
        mean = lower + sides * (rng.uniform(0.1, 0.9, len(lower)) if size else 0.5)
        search = CMAwM(mean, 0.2, np.column_stack([lower, upper]), is_whole * 1.0, 10, seed, size, np.diag(sides**2))
        while budget > 0 and not search.should_stop():
            asked = [search.ask() for _ in range(search.population_size)]
            values = [function(point) for point, _ in asked]
            best, budget = min(best, *values[:budget]), budget - len(values)
            search.tell([(inner, value) for (_, inner), value in zip(asked, values, strict=True)])
        size = 2 * search.population_size
    return best


def mixint(function, instance):
    import cocoex

    suite = cocoex.Suite("bbob-mixint", f"instances:{instance}", f"dimensions:{VARIABLES} function_indices:{function}")
    own = suite.get_problem(0)
    is_whole = np.arange(VARIABLES) < own.number_of_integer_variables
    return own, np.array(own.lower_bounds), np.array(own.upper_bounds), is_whole


def coupled(length, instance):
    rng = np.random.default_rng(instance)
    axes = np.linalg.qr(rng.normal(size=(length, length)))[0] * np.geomspace(1, 10, length)
    centre, ones = rng.integers(-600, 600, length), np.ones(length)
    return lambda x: np.square((x - centre) @ axes).sum(axis=-1), -1000 * ones, 1000 * ones, ones > 0


@cached
def margin_best(maker, arguments, budget):
    return with_margin(*globals()[maker](*arguments), budget, seed=arguments[1])


def skerry_best(maker, arguments, budget):
    function, lower, upper, is_whole = globals()[maker](*arguments)
    if maker == "coupled":
        problem = Problem(Integers(lower, upper), function)
    else:
        kinds = [
            Integer(int(a), int(b)) if whole else Real(a, b) for a, b, whole in zip(lower, upper, is_whole, strict=True)
        ]
        space = Variables({f"x{at}": one for at, one in enumerate(kinds)})
        problem = Problem(space, lambda v: [function(point) for point in np.column_stack(list(v.values()))])
    return evolve(problem, seed=arguments[1], evaluations=budget, fitness={"record": False}).best.objectives["loss"]


def standings(own, peer):
    """Ahead, level and behind."""
    is_level = np.abs(np.subtract(own, peer)) < 1e-6
    return (
        int((np.less(own, peer) & ~is_level).sum()),
        int(is_level.sum()),
        int((np.greater(own, peer) & ~is_level).sum()),
    )


def integers(instances=(11, 12, 13)):
    rows = []
    for length in (20, 40):
        found = [[best("coupled", (length, i), 8000) for i in instances] for best in (skerry_best, margin_best)]
        rows.append((f"{length} coupled integers, 8,000 evaluations", *np.median(found, axis=1).tolist()))
    found = [[best("mixint", (f, instances[0]), 5000) for f in range(1, 25)] for best in (skerry_best, margin_best)]
    rows.append(("bbob-mixint, 5,000: functions on which each is ahead", *standings(*found)[::2]))
    harness.show("Whole variables", ("", "Skerry", "CMA-ES with margin"), rows)


def cec(name):
    import minionpy

    year, number = name
    if year == 2014:
        own = minionpy.CEC2014Functions(number, VARIABLES)
        return own, np.full(VARIABLES, -100.0), np.full(VARIABLES, 100.0)
    own = minionpy.CEC2011Functions(number)
    return own, *np.array(own.get_bounds()).T


def cec_best(contender, name, seed, budget=30_000):
    own, lower, upper = cec(name)
    values = []

    def function(points):
        found = np.nan_to_num(own(np.atleast_2d(points).tolist()), nan=1e300)
        values.extend(found)
        return found

    if contender == "Skerry":
        evolve(Problem(Reals(lower, upper), function), seed=seed, evaluations=budget, fitness={"record": False})
    elif contender == "ARRDE":
        import minionpy

        bounds = list(zip(lower, upper, strict=True))
        minionpy.Minimizer(lambda x: function(x).tolist(), bounds, algo="ARRDE", maxevals=budget, seed=seed).optimize()
    else:
        from fcmaes import bitecpp
        from scipy.optimize import Bounds

        limits = {"max_evaluations": budget, "rg": np.random.default_rng(seed)}
        bitecpp.minimize(lambda x: function(x)[0], Bounds(lower, upper), **limits)
    return float(f"{min(values[:budget]):.9g}")


CEC = {2011: (1, 2, 5, 6, 7, 10, 13, 21, 22), 2014: range(2, 31, 2)}


def competitions(seeds=(1, 2, 3)):
    from scipy.stats import rankdata

    rows, contenders = [], {"Skerry": cec_best, "ARRDE": cached(cec_best), "BiteOpt": cached(cec_best)}
    for year, numbers in CEC.items():
        found = [[[best(who, (year, n), seed) for seed in seeds] for who, best in contenders.items()] for n in numbers]
        rows.append((f"CEC {year}, {len(numbers)} problems", *rankdata(np.median(found, 2), axis=1).mean(0).tolist()))
    harness.show("Mean rank after 30,000 evaluations", ("", *contenders), rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("blemished", "short", "integers", "competitions"):
        globals()[part]()
