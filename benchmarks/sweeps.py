"""Sweeps: the error of their effects, the coverage of their intervals, and time and memory beside a plain loop."""

import harness

import statistics
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.stats import qmc

from skerry import Problem, Real, Reals, Variables, sweep

SEEDS = 100
CUBE = Variables({name: Real(-np.pi, np.pi) for name in "abc"})
LARGE = """
import numpy as np
from skerry import Problem, Reals, sweep
sweep(Problem(Reals([0, 0, 0], 1), lambda x: np.sin(x).sum(axis=1)), evaluations={}, out="sweep")
"""


def ishigami(v):
    return {"y": np.sin(v["a"]) + 7 * np.sin(v["b"]) ** 2 + 0.1 * v["c"] ** 4 * np.sin(v["a"])}


def ishigami_case():
    alone = np.array([(1 + 0.02 * np.pi**4) ** 2 / 2, 49 / 8, 0])
    together = 0.08 * np.pi**8 / 225
    variance = alone.sum() + together
    return Problem(CUBE, ishigami), alone / variance, (alone + np.array([together, 0, together])) / variance


def g_case(*weights):
    weights = np.array(weights)
    parts = 1 / (3 * (1 + weights) ** 2)
    whole = np.prod(1 + parts)
    problem = Problem(Reals(0 * weights, 1), lambda x: np.prod((abs(4 * x - 2) + weights) / (1 + weights), axis=1))
    return problem, parts / (whole - 1), parts * whole / (1 + parts) / (whole - 1)


def accuracy():
    cases = {
        "Ishigami": ishigami_case(),
        "g, 8 variables": g_case(0, 1, 4.5, 9, 99, 99, 99, 99),
        "g, 6 variables": g_case(0, 0.5, 3, 9, 99, 99),
        "g, 12 variables": g_case(99, 9, 0, 99, 2, 99, 1, 50, 20, 0.5, 99, 6),
    }
    rows = []
    for name, (problem, *truth) in cases.items():
        errors, covered = [], []
        for seed in range(SEEDS):
            found = sweep(problem, evaluations=8000, seed=seed).table("effects")
            values, low, high = (
                np.array([found[kind + end] for kind in ("first_order", "total")]) for end in ("", "_low", "_high")
            )
            errors.append(abs(values - truth).max())
            covered.append((low <= truth) & (truth <= high))
        shares = np.mean(np.array(errors) <= 0.02), np.mean(covered), np.mean(covered, axis=0).min()
        rows.append((name, statistics.median(errors), max(errors), *(f"{share:.0%}" for share in shares)))
    header = ("function", "median", "worst", "within 0.02", "covered", "the least covered effect")
    harness.show(f"The largest error of any effect from 8,000 evaluations, over {SEEDS} seeds", header, rows)


def plain_loop(folder, evaluations, size=10_000):
    """The same design and columns, with no analysis, checkpoint or checksum."""
    sequence, writer = qmc.Sobol(6, rng=1), None
    sequence.random(1)
    for generation in range(evaluations // (5 * size)):
        one, other = np.hsplit((2 * sequence.random(size) - 1) * np.pi, 2)
        points = np.stack([one, other, *(np.where(np.arange(3) == at, other, one) for at in range(3))], 1).reshape(
            -1, 3
        )
        variables, count, started = dict(zip("abc", points.T.copy(), strict=True)), len(points), time.perf_counter()
        outputs = ishigami(variables)
        columns = {"generation": np.full(count, generation), "island": np.zeros(count, int), **variables}
        columns |= {"constraint_violation": np.zeros(count), "seconds": np.full(count, time.perf_counter() - started)}
        genome = pa.ListArray.from_arrays(np.arange(0, 3 * count + 1, 3, dtype=np.int32), points.ravel())
        table = pa.table(columns | {"error": pa.nulls(count, pa.string()), "genome": genome} | outputs)
        writer = writer or pq.ParquetWriter(f"{folder}/plain.parquet", table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()


def speed(evaluations=1_000_000):
    contenders = {
        "a plain loop": lambda folder: plain_loop(folder, evaluations),
        "sweep, with its effects": lambda out: sweep(Problem(CUBE, ishigami), evaluations=evaluations, out=out),
    }
    seconds = {name: [] for name in contenders}
    for _ in range(8):
        for name, work in contenders.items():
            with tempfile.TemporaryDirectory() as folder:
                seconds[name].append(harness.cpu_seconds(work, folder)[1])
    rows = [(name, statistics.median(own[1:])) for name, own in seconds.items()]
    harness.show("A million evaluations of Ishigami's function", ("", "CPU seconds"), rows)


def memory():
    rows = [(count, harness.command("-c", LARGE.format(count))[1]) for count in (10**6, 10**7, 3 * 10**7)]
    harness.show("Memory", ("evaluations", "megabytes"), rows)


if __name__ == "__main__":
    accuracy()
    speed()
    memory()
