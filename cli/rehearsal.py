"""Tiny uses of all that is built in, so that every kernel is compiled for the types that real work gives it.

Strategies, operators and problems are taken from their registers, so a new one needs no edit here. A test fails if
some kernel is not reached, as one may be that only a large or a rare input needs. Then add such an input.
"""

import contextlib
import csv
import functools
import inspect
import io
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SkerryError
from ..islands import evolve
from ..islands.island.compiled_loop import FEWEST_GENERATIONS
from ..islands.settings.defaults.presets import SUMMARIES
from ..operators import built_in_operators
from ..problems import Problem, built_in_problems, load_problem
from ..problems import spaces as s
from ..problems.compiled.random import random_state
from ..studies import study, sweep
from .listing import OPERATOR_GROUPS

SPACES: dict[str, Callable[[], s.Space]] = {
    "bits": lambda: s.Bits(24),
    "subsets": lambda: s.Bits(24, max_ones=4),
    "reals": lambda: s.Reals([-2] * 3, 5),
    "integers": lambda: s.Integers([-2] * 3, 50),
    "permutations": lambda: s.Permutations(9),
    "segments": lambda: s.Segments(s.Bits(2), s.Gray(-5, 5), s.Binary(1, 20, whole=True)),
    "named reals": lambda: s.Variables(x=s.Real(0.1, 9, log=True), y=s.Real(-2, 5)),
    "mixed variables": lambda: s.Variables(
        x=s.Real(0.1, 9, log=True), kind=s.Choice([3, 1, 2]), n=s.Integer(-9, 9, when={"kind": 1})
    ),
    "choices": lambda: s.Variables({name: s.Choice([3, 1, 2]) for name in "abcdefgh"}),
    "trees": lambda: s.Trees(["x", "y"], max_nodes=15),
    "trees in single precision": lambda: s.Trees(["x", "y"], functions=["+", "-", "*", "sin"], max_nodes=15),
}
COMMANDS = (
    "classify table.csv --target two --out two; predict two table.csv --explain",
    "classify table.csv --target three --weight x --folds 2",
    "classify table.csv --target two --preset gplab --out tree; predict tree table.csv",
    "classify table.csv --target two --preset mixed",
    "regress table.csv --target amount --out amount; predict amount table.csv --interval",
    "regress table.csv --target law --functions div,exp,sin,log,sqrt --initial x*y --out law; predict law table.csv",
    "regress table.csv --target law --form a*x/(b+y)",
    "select table.csv --target two; select table.csv --target three; select table.csv --target amount",
    "select table.csv --target amount --score linear",
    "select table.csv --target two --score separability --ignore x --ignore y --ignore amount --ignore law",
    "panel types.fasta --forward ACGTTGCAAGGCTTAACGGA --reverse TGCATCCGATTGGCCAATGC",
)
TINY: dict[str, Any] = {"seed": 1, "backend": "local"}


def scenes() -> dict[str, Callable[[], Any]]:
    """By name. Each is to be played in a folder of its own."""
    found: dict[str, Callable[[], Any]] = {line: functools.partial(_commands, line) for line in COMMANDS}
    for name, space in SPACES.items():
        found[f"searches on {name}"] = functools.partial(_searches, space)
        found[f"operators on {name}"] = functools.partial(_operators, space)
    for name, factory in built_in_problems().items():
        needs_input = any(one.default is one.empty for one in inspect.signature(factory).parameters.values())
        # The classic data sets are all one kind of problem, and some would be downloaded.
        if not needs_input and (name == "tic-tac-toe" or "classic_sets" not in factory.__module__):
            found[name] = functools.partial(_built_in, name)
    return found | {"fits, sweeps and studies": _studies}


def play(name: str) -> None:
    """Play one scene, leaving no file and printing nothing."""
    no_output, no_remarks = contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), no_output, no_remarks:
        scenes()[name]()


def _try(problem: Problem, **settings: Any) -> None:
    with contextlib.suppress(SkerryError):  # most strategies and operators refuse most spaces
        evolve(problem, **TINY | settings)


def _distances(space: s.Space, count: int, genomes: Any) -> Array:
    if isinstance(space, s.Trees):
        rows = np.linspace(1, 2, 16).reshape(8, 2)
        genomes = np.c_[space.outputs(genomes, rows), space.mean_squared_error(genomes, rows, rows[:, 0])]
        genomes = np.nan_to_num(genomes).clip(-9, 9)
    elif isinstance(genomes, dict):
        genomes = np.column_stack([np.ma.filled(column, 0) for column in genomes.values()])
    places = np.arange(genomes.shape[1])
    return np.column_stack([((genomes - (places + goal) % 3 / 1.7) ** 2) @ (places + 1) for goal in range(count)])


def _problem(space: s.Space, objectives: int = 1, **more: Any) -> Problem:
    names = [f"f{number}" for number in range(objectives)]
    return Problem(space, functools.partial(_distances, space, objectives), objectives=names, **more)


def _searches(make_space: Callable[[], s.Space]) -> None:
    space = make_space()
    limit: dict[str, Any] = {"constraints": lambda genomes: _distances(space, 2, genomes)[:, 1] - 9}
    for objectives, more in [(1, {}), (1, limit), (1, {"noisy": True}), (2, {}), (2, limit), (3, {}), (5, {})]:
        evolve(_problem(space, objectives, **more), evaluations=1500, front_size=8, **TINY)
    _try(_problem(space, 2, equalities=limit["constraints"]), evaluations=600)
    _try(_problem(space), evaluations=600, islands=6, initial=space.decode(space.sample(random_state(1), 1)))
    _try(_problem(space), evaluations=40, batch=4)
    for strategy, more in itertools.product(built_in_operators(OPERATOR_GROUPS["strategies"]), ({}, limit)):
        _try(_problem(space, **more), strategy=strategy, evaluations=50 if more else 100, islands=1)


def _operators(make_space: Callable[[], s.Space]) -> None:
    _each_operator(_problem(make_space(), 2))
    for objectives, name in itertools.product((1, 3, 5), built_in_operators(OPERATOR_GROUPS["survival"])):
        _try(_problem(make_space(), objectives), strategy="generational", survival=name, population=12, generations=2)


def _each_operator(problem: Problem) -> None:
    for role in ("start", "selection", "variation", "survival"):
        for name in built_in_operators(OPERATOR_GROUPS[role]):
            _try(problem, strategy="generational", population=12, generations=2, islands=1, **{role: name})


def _built_in(name: str) -> None:
    problem = load_problem(name)
    for preset in SUMMARIES:
        _try(problem, preset=preset, generations=2)
    if name in ("hpv", "tic-tac-toe"):  # they advise operators, and score them in ways of their own
        _each_operator(problem)
    if name == "tic-tac-toe":
        _each_operator(load_problem(name, model="tree"))
    if name == "zdt1":  # only a run without a budget asks whether its front still moves
        evolve(load_problem(name, variables=2), **TINY)
    if name == "onemax":  # long enough for the compiled loop
        evolve(problem, strategy="generational", islands=1, population=4, generations=FEWEST_GENERATIONS, **TINY)


def _studies() -> None:
    for name in ("reals", "named reals", "mixed variables"):
        space = SPACES[name]()
        evolve(Problem.least_squares(space, _residuals), evaluations=150, **TINY)
        sweep(_problem(space), evaluations=100, **TINY)
    for name in ("onemax", "zdt1"):
        study({"seeds": 2, "run": {"problem": name}, "grid": {"evaluations": [200, 300]}}, backend="local")


def _residuals(genome: Any) -> Array:
    first, second, *_ = genome.values() if isinstance(genome, dict) else genome
    return first * np.arange(6) + second - np.arange(6) ** 1.1


def _commands(line: str) -> None:
    from . import app

    _write_inputs()
    for command in line.split("; "):
        is_search = not command.startswith("predict")
        words = [*command.split(), *(["--seed=1", "--backend=local", "--generations=6"] if is_search else [])]
        if app(words, standalone_mode=False):
            raise RuntimeError(f"`skerry {command}` has failed.")


def _write_inputs() -> None:
    random = np.random.default_rng(1)
    x, y, z = random.uniform(1, 3, (3, 120))
    columns = {"x": x, "y": y, "kind": np.where(z > 2, "p", "q"), "amount": x * y + z, "law": np.exp(x / y) + np.sin(x)}
    columns |= {"two": np.where(x + z > 2 * y, "yes", "no"), "three": np.array(list("abc"))[(x * z // 3).astype(int)]}
    with open("table.csv", "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    common, records = random.choice(list("ACGT"), 400), []
    for number in range(8):
        own = "".join(np.where(random.random(400) < 0.1, random.choice(list("ACGT"), 400), common))
        whole = f"ACGTTGCAAGGCTTAACGGA{own}GCATTGGCCAATCGGATGCA"
        records += [f">a{number} Genus species{'abcdefgh'[number]}\n{whole}\n"]
        records += [f">b{number} Genus species{'abcdefgh'[number]}\n{whole[30:-30]}\n"]
    Path("types.fasta").write_text("".join(records))
