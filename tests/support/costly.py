"""Problems for tests that need other processes. Each call is noted in the file `calls`."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

from skerry import Problem, Reals

SPACE = Reals([-5] * 3, [5] * 3)


def noted(genome):
    with open(os.environ["CALLS"], "a") as file:
        print(os.getpid(), genome.tolist(), file=file)
    return float(((genome - 1) ** 2).sum())


def calls():
    path = Path(os.environ["CALLS"])
    return [line.partition(" ")[::2] for line in path.read_text().splitlines()] if path.exists() else []


def slow(genome):
    time.sleep(0.02)
    return noted(genome)


def uneven(genome):
    time.sleep(0 if "HOW" in os.environ else 0.06 if hash(genome[0]) % 5 == 0 else 0.005)
    return noted(genome)


def crashing(genome):
    print("solver: converged")
    if 0 < genome[0] < 0.3:
        ends = {
            "segv": lambda: ctypes.string_at(0),
            "exit": lambda: os._exit(0),
            "c": lambda: ctypes.CDLL(None).exit(0),
        }
        ends.get(os.environ["HOW"], exit)()
    return noted(genome)


def starting_a_program(genome):
    program = subprocess.Popen(["sleep", "60" if genome[0] > 4 else "0"])
    Path(os.environ["CALLS"] + f".{program.pid}").touch()
    program.wait()
    return noted(genome)


slow_problem = Problem.per_genome(SPACE, slow)
crashing_problem = Problem.per_genome(SPACE, crashing)
uneven_problem = Problem.per_genome(SPACE, uneven)
