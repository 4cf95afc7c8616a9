"""Least squares against SciPy's `least_squares` with random restarts, and how often its intervals cover the truth."""

import harness

import contextlib
import itertools
import os
import warnings

import numpy as np
from calibration_problems import BOXES, NIST, ODES
from scipy.optimize import least_squares

from skerry import Problem, evolve

SEEDS, BUDGET = range(int(os.environ.get("BENCH_SEEDS", 3))), 2000
DATA_SETS = 20 if harness.IS_QUICK else 200
COVERED = ("Misra1a", "Chwirut2", "Rat42", "Kirby2", "epidemic")


class Over(BaseException):
    """The fit is solved, or its budget is spent."""


class Trial:
    """One model, box and data set. It counts calls until the sum of squares is that of a fit begun at the truth."""

    def __init__(self, model, box, seed):
        (self.space, self.signs), self.residuals = model.space(box, seed), model.residuals(seed)
        fit = least_squares(self.residuals, model.truth, x_scale="jac", ftol=1e-14, xtol=1e-14, gtol=None)
        self.goal = 2 * fit.cost * (1 + (1e-4 if model in ODES.values() else 1e-6)) + 1e-22
        self.seed, self.calls, self.is_solved = seed, 0, False

    def __call__(self, values):
        found = self.residuals(values * self.signs)
        with np.errstate(all="ignore"):
            self.calls, self.is_solved = self.calls + 1, found @ found <= self.goal
        if self.is_solved or self.calls == BUDGET:
            raise Over
        return found

    def calls_of(self, search):
        self.calls = 0
        with contextlib.suppress(Over), warnings.catch_warnings(action="ignore"):
            search(self)
        return self.calls if self.is_solved else np.inf


def by_skerry(trial):
    problem = Problem.least_squares(trial.space, lambda v: trial(np.array(list(v.values()))))
    evolve(problem, seed=trial.seed, evaluations=2 * BUDGET)


def by_scipy(trial, x_scale):
    """It too searches the logarithms, where the box has them."""
    bounds, rng = np.array([trial.space.lower, trial.space.upper]), np.random.default_rng(trial.seed)
    function = trial
    if trial.space.variables["b1"].log:
        bounds, function = np.log(bounds), lambda logarithms: trial(np.exp(logarithms))
    while True:
        with contextlib.suppress(ValueError, np.linalg.LinAlgError):  # where the residuals are not finite
            least_squares(function, rng.uniform(*bounds), bounds=bounds, x_scale=x_scale, gtol=1e-14)


SEARCHES = by_skerry, lambda trial: by_scipy(trial, 1.0), lambda trial: by_scipy(trial, "jac")


def comparison(label, models, box):
    trials = [Trial(model, box, seed) for model, seed in itertools.product(models.values(), SEEDS)]
    ours, *peers = np.array([[trial.calls_of(search) for search in SEARCHES] for trial in trials]).T
    cells = [label, box, len(trials), int(np.isfinite(ours).sum())]
    for theirs in peers:
        both = np.isfinite(ours + theirs)
        cells += [int(np.isfinite(theirs).sum()), float(np.exp(np.log(ours[both] / theirs[both]).mean()))]
    return cells


def coverage(name):
    model, hits = (NIST | ODES)[name], []
    space, signs = model.space("known sign", 0)
    for seed in range(DATA_SETS):
        residuals = model.residuals(seed)
        problem = Problem.least_squares(space, lambda v, own=residuals: own(np.array(list(v.values())) * signs))
        intervals = evolve(problem, seed=seed, evaluations=150 * space.length).best.intervals.values()
        hits.append([low <= abs(true) <= high for true, (low, high) in zip(model.truth, intervals, strict=True)])
    return name, " ".join(f"{share:.1%}" for share in np.mean(hits, axis=0)), f"{np.mean(hits):.1%}"


def main():
    cases = [("NIST", NIST, box) for box in BOXES] + [("ODEs", ODES, box) for box in BOXES[1:]]
    header = "models", "box", "fits", "Skerry", "SciPy", "calls", 'SciPy, `x_scale="jac"`', "calls"
    title = f"Fits solved in {BUDGET:,} calls, and Skerry's calls over SciPy's where both succeed"
    harness.show(title, header, [comparison(*case) for case in cases])
    harness.show(f"95% intervals that cover the truth, of {DATA_SETS}", ("", "each", "all"), map(coverage, COVERED))


if __name__ == "__main__":
    main()
