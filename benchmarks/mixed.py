"""The default search for named variables against Optuna's TPE, at 50 and 200 evaluations."""

import harness

import os
import time
from dataclasses import replace

import numpy as np
import optuna
from mixed_problems import CONDITIONAL_TASKS, TASKS

from skerry import Choice, Integer, evolve

SEEDS, BUDGETS = range(int(os.environ.get("BENCH_SEEDS", 5))), (50, 200)
VESSEL, VESSEL_BUDGET = 6059.715, 20_000


class Watched:
    """A fitness that notes each feasible loss, and the CPU time spent outside it by then."""

    def __init__(self, function):
        self.function, self.losses, self.outside = function, [], []
        self.started = time.process_time()

    def __call__(self, variables):
        entered = time.process_time()
        self.outside.append(entered - self.started)
        answer = self.function(variables)
        if isinstance(answer, dict):
            self.losses.append(answer["loss"] if max(answer["limits"]) <= 0 else np.inf)
        else:
            self.losses.append(answer)
        self.started += time.process_time() - entered
        return answer


def by_skerry(task, seed, budget):
    evolve(task.problem(), seed=seed, evaluations=budget, backend="local")


def by_tpe(task, seed, budget):
    def suggested(trial, name, variable):
        if isinstance(variable, Choice):
            return variable.options[trial.suggest_categorical(name, range(len(variable.options)))]
        suggest = trial.suggest_int if isinstance(variable, Integer) else trial.suggest_float
        return suggest(
            name, variable.lower, variable.upper, log=variable.log, **({"step": variable.step} if variable.step else {})
        )

    def objective(trial):
        values = {}
        for name, one in task.space.variables.items():
            if all(key in values and values[key] in wanted for key, wanted in (one.when or {}).items()):
                values[name] = suggested(trial, name, one)
        answer = task.function(values)
        if not task.is_constrained:
            return answer
        for place, limit in enumerate(answer["limits"]):
            trial.set_constraint(str(place), limit)
        return answer["loss"]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)).optimize(objective, budget)


def measured(search, task):
    """(seeds, budgets) best losses and CPU seconds outside the fitness. A short run is the start of the long one."""
    search(task, 0, 20)  # to load everything
    losses, seconds = [], []
    for seed in SEEDS:
        watched = Watched(task.function)
        search(replace(task, function=watched), seed, max(BUDGETS))
        closing = time.process_time() - watched.started - watched.outside[-1]
        losses.append([min(watched.losses[:budget]) for budget in BUDGETS])
        seconds.append([watched.outside[budget - 1] + closing for budget in BUDGETS])
    return np.array(losses), np.array(seconds)


def win_share(ours, theirs):
    """Of all pairs of one run each, with ties as halves."""
    return float(np.mean((ours[:, None] < theirs) + 0.5 * (ours[:, None] == theirs)))


def row(name, ours, theirs):
    cells = [name]
    for at in range(len(BUDGETS)):
        own, other = ours[0][:, at], theirs[0][:, at]
        cells += [f"{np.median(own):.4g}", f"{np.median(other):.4g}", f"{win_share(own, other):.0%}"]
        cells.append(f"{np.median(ours[1][:, at]) / np.median(theirs[1][:, at]):.2f}")
    return cells


def main():
    header = [f"{label} at {budget}" for budget in BUDGETS for label in ("Skerry", "TPE", "wins", "CPU")]
    rows = (
        row(name, measured(by_skerry, task), measured(by_tpe, task))
        for name, task in (TASKS | CONDITIONAL_TASKS).items()
    )
    harness.show("Median best loss, Skerry's share of wins, and its CPU time over TPE's", ("", *header), rows)
    vessel = TASKS["pressure vessel"].problem()
    runs = [evolve(vessel, seed=seed, evaluations=VESSEL_BUDGET, target=VESSEL, backend="local") for seed in range(10)]
    solved = [run.evaluations for run in runs if run.stopped_by == "target"]
    rows = [(f"{len(solved)} of {len(runs)}", int(np.median(solved)), max(solved))]
    harness.show(f"The pressure vessel to {VESSEL}", ("solved", "median evaluations", "most"), rows)


if __name__ == "__main__":
    main()
