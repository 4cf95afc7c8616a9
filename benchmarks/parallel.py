"""Ray on two cores beside one process, and what `auto` makes of the choice."""

import harness

import json
import statistics

BACKENDS = ("local", "ray", "auto")
JOBS = {
    "tiny: the classic GA on hpv": "hpv --preset sga",
    "2 islands, 4,000 generations": "hpv --islands 2 --generations 4000 --set migration.every=100",
    "4 islands, 4,000 generations": "hpv --generations 4000 --set migration.every=200 --set migration.delay=2",
}
BARE_RAY = """
from skerry.islands.runners.ray.session import ray_session

class Idle:
    def answer(self): ...

with ray_session(None, 2):
    import ray

    ray.get([ray.remote(num_cpus=1)(Idle).remote().answer.remote() for _ in range(2)])
"""
TINY_RUN = "import skerry; skerry.evolve('onemax', strategy='generational', islands=2, generations=10, backend='ray')"


def timed(job, backend):
    """The whole process's seconds, and the search's own, which leave out start-up."""
    words = ("-m", "skerry", "run", *job.split(), "--set", "problem.proof=false", "--seed", 1, "--json")
    seconds, _, output = harness.command(*words, "--backend", backend)
    return seconds, json.loads(output)["seconds"]


def main():
    rows = []
    for label, job in JOBS.items():
        rounds = [{backend: timed(job, backend) for backend in BACKENDS} for _ in range(harness.REPEATS)]
        whole = [statistics.median(one[backend][0] for one in rounds) for backend in BACKENDS]
        rows.append((label, *whole, statistics.median(one["local"][1] / one["ray"][1] for one in rounds)))
    harness.show("Two cores: seconds of the whole process", ("", *BACKENDS, "Ray's speed-up, start-up aside"), rows)
    rounds = [[harness.command("-c", code)[0] for code in (BARE_RAY, TINY_RUN)] for _ in range(3 * harness.REPEATS)]
    bare, tiny = map(statistics.median, zip(*rounds, strict=True))
    header = ("two idle actors", "a tiny run", "Skerry's part")
    harness.show("Starting and stopping Ray, seconds", header, [(bare, tiny, tiny - bare)])


if __name__ == "__main__":
    main()
