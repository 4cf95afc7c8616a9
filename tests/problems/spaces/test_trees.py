import numpy as np
import pytest

from skerry import Problem, SkerryError, Trees, evolve
from skerry.problems.compiled.random import random_state
from skerry.problems.formulas.expression import FUNCTIONS
from skerry.problems.spaces.trees.nodes import KINDS, VARIABLE

PLAIN = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": lambda a, b: np.where(b == 0, a, a / b),
    "min": lambda a, b: np.where(b < a, b, a), "max": lambda a, b: np.where(b > a, b, a),
    "gt": np.greater, "le": lambda a, b: ~(a > b), "not": lambda a: ~(a > 0), "sqrt": lambda a: np.sqrt(abs(a)),
    "and": lambda a, b: (a > 0) & (b > 0), "or": lambda a, b: (a > 0) | (b > 0),
    "if": lambda a, b, c: np.where(a > 0, b, c),
}  # fmt: skip


def plainly(expression, inputs):
    head, *arguments = expression
    if head in ("number", "column"):
        return np.full(len(inputs), arguments[0] if head == "number" else inputs[:, "abc".index(arguments[0])], "f4")
    with np.errstate(all="ignore"):
        return PLAIN[head](*(plainly(argument, inputs) for argument in arguments)).astype("f4")


@pytest.mark.parametrize("rows", [1, 17, 2100])
def test_the_interpreter_gives_the_very_bits_of_plain_float32_code(rows):
    space = Trees(["a", "b", "c"], functions=list(PLAIN))
    rng = np.random.default_rng(rows)
    inputs, targets = rng.integers(-6, 7, (rows, 3)) / 4, rng.normal(size=rows)
    trees = space.sample(random_state(rows), 200)
    expected = np.array([plainly(space.expression(tree), inputs) for tree in trees])
    assert np.array_equal(space.outputs(trees, inputs), expected)
    assert np.allclose(space.mean_squared_error(trees, inputs, targets), ((expected - targets) ** 2).mean(1), 1e-4)


def applied(name, values):
    space = Trees(["x"], functions=list(FUNCTIONS), max_nodes=4)
    return space.outputs(np.array([[2, VARIABLE, KINDS.index(name), 0, 0]]), values)[0]


@pytest.mark.parametrize(
    ("name", "reference", "span"),
    [("sin", np.sin, 100), ("cos", np.cos, 100), ("exp", np.exp, 79), ("log", lambda x: np.log(abs(x)), 1e30)],
)
def test_own_polynomials_match_the_real_functions(name, reference, span):
    values = (np.random.default_rng(0).uniform(-1, 1, 5000) ** 7 * span).astype("f4")
    assert np.allclose(applied(name, values), reference(values.astype(float)), rtol=2e-5, atol=2e-5)
    assert np.isnan(applied(name, [np.nan])).all()


def test_huge_values_and_zeros_stay_in_range():
    huge = [1e10, -3e38, 7e20]
    assert (np.abs([applied("sin", huge), applied("cos", huge)]) <= 1.0001).all()
    assert np.isfinite(applied("exp", [*huge, np.inf, -np.inf])).all()
    assert applied("log", [0, 1, -1]).tolist() == [0, 0, 0]


@pytest.mark.parametrize("survival", ["dynamic_depth", "truncation"])
def test_one_limit_holds_for_every_operator_and_for_immigrants(survival):
    space, seen = Trees(["x"], max_depth=5, max_nodes=14), []

    def larger_is_better(trees):
        seen.append((space.depths(trees).max(), space.sizes(trees).max()))
        return -space.sizes(trees) - space.depths(trees)

    settings = {"population": 50, "generations": 30, "migration": {"every": 2}, "backend": "local"}
    evolve(Problem(space, larger_is_better), seed=1, survival=survival, **settings)
    assert np.max(seen, axis=0).tolist() == [5, 14]


def test_the_dynamic_limit_is_passed_only_by_a_new_best():
    space = Trees(["x"])
    settings = {"seed": 1, "islands": 1, "population": 60, "generations": 30, "preset": "gplab", "start.depth": 3}
    settings["survival.depth"] = 3
    flat = evolve(Problem(space, lambda trees: np.zeros(len(trees))), **settings)
    assert max(flat.table("generations")["mean_size"].to_pylist()) <= 7
    deep = evolve(Problem(space, lambda trees: -space.depths(trees)), **settings)
    assert deep.best.objectives["loss"] == -17


def test_a_malformed_tree_never_reaches_the_interpreter():
    with pytest.raises(SkerryError, match="well-formed"):
        Trees(["x"], max_nodes=4).outputs(np.array([[2, VARIABLE, KINDS.index("add"), 0, 0]]), [1.0])
