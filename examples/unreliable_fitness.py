"""A costly fitness that sometimes fails, with a cache, and a callback that stops the run."""

from skerry import Integers, Problem, evolve


def simulate(settings):
    if settings[0] == settings[1]:
        raise RuntimeError("the solver diverged")
    return abs(settings - [3, 14, 15, 9]).sum()


def stop_when_perfect(progress):
    return progress.best_objectives["loss"] == 0


problem = Problem.per_genome(Integers([0] * 4, [20] * 4), simulate)

if __name__ == "__main__":
    policy = {"cache": 10_000, "on_error": "rank_last"}  # "timeout": 60 would also end a call that hangs
    result = evolve(problem, seed=1, fitness=policy, callback=stop_when_perfect)
    print(result.best, "stopped by", result.stopped_by)
    print(result.table("failures")["error"][0])
