"""Named variables: what a fitness gets, what results show, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_run

from skerry import Choice, Integer, Problem, Real, SkerryError, Variables, evolve, report, resume
from skerry.problems.compiled.random import random_state
from skerry.reports.summaries.run import summary_of

SPACE = Variables(rate=Real(1e-5, 1, log=True), layers=Integer(1, 8), kind=Choice(["relu", "tanh", "gelu"]))
GENERATIONAL = {"seed": 1, "strategy": "generational", "population": 20, "islands": 1, "backend": "local"}


def loss(v):
    return (np.log10(v["rate"]) + 3) ** 2 + abs(v["layers"] - 5) + (v["kind"] != "tanh")


def test_samples_are_even_on_each_variables_own_scale():
    drawn = SPACE.argument(SPACE.sample(random_state(1), 12_000))
    assert np.histogram(np.log10(drawn["rate"]), 5, (-5, 0))[0] == pytest.approx([2400] * 5, rel=0.1)
    assert np.bincount(drawn["layers"]) == pytest.approx([0] + [1500] * 8, rel=0.1)
    assert np.unique(drawn["kind"], return_counts=True)[1] == pytest.approx([4000] * 3, rel=0.1)


def test_a_function_of_one_genome_gets_plain_values_and_the_options_themselves():
    options = [None, (64, 32), np.tanh, "1", 1, 1.5, True, lambda x: x, lambda x: -x]
    space = Variables({"a.b": Integer(1, 100, log=True)}, x=Real(0, 1), option=Choice(options))
    given = list(space.arguments(np.array([[7, 0.5, index] for index in range(len(options))])))
    assert all(one["option"] is option for one, option in zip(given, options, strict=True))
    assert (type(given[0]["a.b"]), type(given[0]["x"])) == (int, float)
    labels = space.named(space.encode(given))["option"]
    assert labels == [None, [64, 32], "tanh", "1", 1, 1.5, True, "<lambda>", "<lambda> #8"]
    assert space.encode([given[0] | {"option": one} for one in labels])[:, 2].tolist() == list(range(len(options)))


def test_the_generational_search_solves_it_in_batches_as_genome_by_genome():
    result = evolve(Problem(SPACE, loss), generations=40, **GENERATIONAL)
    assert result.best.variables == {"rate": pytest.approx(1e-3, rel=0.05), "layers": 5, "kind": "tanh"}
    assert result.best.solution.endswith(", layers=5, kind=tanh")
    singly = evolve(Problem.per_genome(SPACE, loss), generations=40, **GENERATIONAL)
    assert singly.best.variables == result.best.variables
    tried = result.table("evaluations").to_pandas()
    assert np.allclose(tried["loss"], loss(tried))


@pytest.mark.parametrize("mutation", ["gaussian_mutation", "random_reset", "differential"])
def test_every_numeric_mutation_keeps_genomes_valid_and_reaches_every_option(mutation):
    tried = evolve(Problem(SPACE, loss), generations=10, mutation=mutation, **GENERATIONAL).table("evaluations")
    assert SPACE.encode(tried).tolist() == tried["genome"].to_pylist()
    assert set(tried["kind"].to_pylist()[20:]) == {"relu", "tanh", "gelu"}


def test_initial_takes_dicts_and_tables_and_survives_resuming():
    best, problem = {"kind": "tanh", "rate": 1e-3, "layers": 5}, Problem(SPACE, loss)
    for initial in ([best], best, pd.DataFrame([best | {"note": "mine"}])):
        assert evolve(problem, generations=0, initial=initial, **GENERATIONAL).best.variables == best
    evolve(problem, generations=1, initial=[best], out="run", **GENERATIONAL)
    assert_same_run(
        resume("run", problem, generations=3), evolve(problem, generations=3, initial=[best], **GENERATIONAL)
    )


def test_the_terminal_and_the_report_show_names_and_ranges():
    best = {"rate": 1e-3, "layers": 5, "kind": "tanh"}
    result = evolve(Problem(SPACE, loss), generations=1, initial=best, out="run", **GENERATIONAL)
    lines = [" ".join(line.split()) for line in summary_of(result, as_json=False).splitlines()]
    assert {"rate 0.001 1e-05 to 1, log scale", "layers 5 1 to 8", "kind tanh relu, tanh, gelu"} <= set(lines)
    assert "against each variable" in Path(report("run")).read_text()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real(0, 1, log=True), "above zero"),
        (lambda: Real(2, 1), "rising order"),
        (lambda: Real(0, np.inf), "finite"),
        (lambda: Integer(0, 1.5), "whole bounds"),
        (lambda: Integer(2, 100, 2), "write step="),
        (lambda: Choice("abc"), "one list"),
        (lambda: Choice("a", "b"), "one list"),
        (lambda: Choice({"a", "b"}), "one list"),
        (lambda: Choice([]), "at least one"),
        (lambda: Choice(["a", "b", "a"]), "twice"),
        (lambda: Variables(), "by name"),
        (lambda: Variables(x=(0, 1)), "The variable x must be"),
        (lambda: SPACE.encode({"rate": 0.1, "layer": 2, "kind": "relu"}), "Did you mean 'layers'"),
        (lambda: SPACE.encode({"rate": 0.1, "kind": "relu"}), "layers has none"),
        (lambda: SPACE.encode({"rate": 0.1, "layers": 2.5, "kind": "relu"}), "layers to be a whole number from 1"),
        (lambda: SPACE.encode({"rate": 0.1, "layers": 2, "kind": "elu"}), "kind to be one of 'relu'"),
        (lambda: SPACE.encode([[0.1, 2, "relu"]]), "as a dict of rate, layers, kind"),
        (lambda: SPACE.encode([[0.1, 2, 0.5]]), "whole number for kind"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(SkerryError, match=message):
        make()
