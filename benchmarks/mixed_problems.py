"""Problems with named variables: formulas, engineering designs, and scikit-learn's models on its own small data."""

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn import datasets, linear_model, neighbors, preprocessing, svm, tree
from sklearn.model_selection import KFold

from skerry import Choice, Integer, Problem, Real, Variables

UNCHECKED = {"assume_finite": True, "skip_parameter_validation": True}  # on such small data, checks take much time


@dataclass(frozen=True)
class Task:
    """A function of one dict, which returns the loss or, if `is_constrained`, a dict of `loss` and `limits`."""

    space: Variables
    function: Callable
    is_constrained: bool = False

    def problem(self):
        return Problem.per_genome(self.space, self.function, constraints="limits" if self.is_constrained else None)


@functools.cache
def folds(name, rows):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    kept = np.random.default_rng(0).permutation(len(y))[:rows]
    x, y = x[kept], y[kept]
    return [(x[fit], y[fit], x[held], y[held]) for fit, held in KFold(3).split(x)]


def cross_validated(model, name, rows, scaler=None):
    """The mean squared error over the variance, or the share of errors."""
    losses = []
    for x, y, held_x, held_y in folds(name, rows):
        scale = scaler().fit(x).transform if scaler else np.asarray
        with warnings.catch_warnings(action="ignore"), sklearn.config_context(**UNCHECKED):
            predicted = model.fit(scale(x), y).predict(scale(held_x))
        is_quantity = name == "diabetes"
        losses.append(np.mean((predicted - held_y) ** 2) / y.var() if is_quantity else np.mean(predicted != held_y))
    return float(np.mean(losses))


def tuned(model, name, rows, **fixed):
    def loss(v):
        settings = {key: value for key, value in v.items() if key != "scaler"}
        return cross_validated(model(**settings, **fixed), name, rows, v.get("scaler"))

    return loss


def pressure_vessel(v):
    """Sandgren's, with plates in steps of 1/16 inch. The optimum is 6059.714."""
    shell, head, radius, length = v["shell"] / 16, v["head"] / 16, v["radius"], v["length"]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return {"loss": cost, "limits": [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]}


def gear_train(v):
    return (1 / 6.931 - v["a"] * v["b"] / (v["c"] * v["d"])) ** 2


def beam(v):
    """A cantilever of some material and section, as light as its stress and deflection allow."""
    density, stiffness, strength = {"steel": (7.8, 210, 350), "alloy": (2.7, 70, 240), "titanium": (4.5, 115, 800)}[
        v["material"]
    ]
    width, height, wall = v["width"], v["height"], v["wall"]
    inner = {"solid": 0, "box": max(width - 2 * wall, 0), "I": width - wall}[v["section"]], max(height - 2 * wall, 0)
    area, inertia = width * height - inner[0] * inner[1], (width * height**3 - inner[0] * inner[1] ** 3) / 12
    limits = [5e6 * height / 2 / inertia / strength - 1, 5e9 / (3 * stiffness * inertia) / 4 - 1, height / wall - 30]
    return {"loss": density * area / 1000, "limits": limits}


def shifted_ackley(v):
    """Each option moves the optimum of the numbers."""
    shift = {"a": -1.5, "b": 0.7, "c": 2.0, "d": -0.3}[v["shift"]]
    x = np.array([v["x"] - shift, v["y"] + 1.1, v["z"] + shift, (v["m"] - 7) / 3, (v["n"] + 4) / 3])
    ackley = 20 + math.e - 20 * math.exp(-0.2 * math.sqrt(np.mean(x**2))) - math.exp(np.mean(np.cos(2 * np.pi * x)))
    return ackley + {"a": 1.0, "b": 0.5, "c": 0.0, "d": 1.5}[v["shift"]] + 0.4 * "qspr".index(v["tax"])


def wide(v):
    """Twenty variables of unequal weight."""
    reals = sum(0.6**at * (v[f"x{at}"] - 0.3 * at + 1) ** 2 for at in range(8))
    wholes = sum(0.3 * 0.6**at * abs(v[f"n{at}"] - 3 * at) for at in range(6))
    return reals + wholes + sum(0.7**at * ((v[f"c{at}"] * 3 + at) % 4) for at in range(6))


SCALER = Choice([None, preprocessing.StandardScaler, preprocessing.MinMaxScaler])
TASKS = {
    "`SVC`, digits": Task(
        Variables(
            C=Real(1e-3, 1e3, log=True), gamma=Real(1e-6, 10, log=True), kernel=Choice(["rbf", "poly", "sigmoid"]),
            degree=Integer(1, 5), coef0=Real(-1, 1),
        ),
        tuned(svm.SVC, "digits", 150, max_iter=2000),
    ),
    "`SVR`, diabetes": Task(
        Variables(
            C=Real(1e-2, 1e4, log=True), gamma=Real(1e-4, 100, log=True), epsilon=Real(0.1, 100, log=True),
            kernel=Choice(["rbf", "poly", "sigmoid"]), scaler=SCALER,
        ),
        tuned(svm.SVR, "diabetes", 150, max_iter=2000),
    ),
    "`DecisionTreeRegressor`, diabetes": Task(
        Variables(
            max_depth=Integer(1, 20), min_samples_leaf=Integer(1, 60, log=True), max_features=Real(0.1, 1),
            ccp_alpha=Real(0.1, 1000, log=True), splitter=Choice(["best", "random"]),
        ),
        tuned(tree.DecisionTreeRegressor, "diabetes", 442, random_state=0),
    ),
    "`SGDClassifier`, breast cancer": Task(
        Variables(
            alpha=Real(1e-7, 1, log=True), eta0=Real(1e-5, 1, log=True), l1_ratio=Real(0, 1), scaler=SCALER,
            loss=Choice(["hinge", "log_loss", "modified_huber"]), max_iter=Integer(1, 20, log=True),
            learning_rate=Choice(["constant", "optimal", "invscaling"]),
        ),
        tuned(linear_model.SGDClassifier, "breast_cancer", 400, penalty="elasticnet", tol=None, random_state=0),
    ),
    "pressure vessel": Task(
        Variables(shell=Integer(1, 99), head=Integer(1, 99), radius=Real(10, 200), length=Real(10, 200)),
        pressure_vessel, True,
    ),
    "beam": Task(
        Variables(
            material=Choice(["steel", "alloy", "titanium"]), section=Choice(["solid", "box", "I"]),
            width=Real(20, 200), height=Real(20, 300), wall=Integer(1, 15),
        ),
        beam, True,
    ),
    "gear train": Task(Variables({name: Integer(12, 60) for name in "abcd"}), gear_train),
    "Ackley with choices": Task(
        Variables(
            {name: Real(-5, 5) for name in "xyz"}, m=Integer(-15, 15), n=Integer(-15, 15), shift=Choice(list("abcd")),
            tax=Choice(list("pqrs")),
        ),
        shifted_ackley,
    ),
    "20 variables": Task(
        Variables(
            {f"x{at}": Real(-5, 5) for at in range(8)}
            | {f"n{at}": Integer(0, 20) for at in range(6)}
            | {f"c{at}": Choice(range(4)) for at in range(6)}
        ),
        wide,
    ),
}  # fmt: skip


def one_of_several(models, name, rows):
    """A model is chosen with its settings, whose names begin with its own."""

    def loss(v):
        settings = {key.partition(".")[2]: value for key, value in v.items() if key.startswith(f"{v['model']}.")}
        return cross_validated(models[v["model"]](**settings), name, rows, v["scaler"])

    return loss


def network(v):
    """Shaped like the loss of a neural network, whose best rate depends on its optimiser."""
    rate, floor = {"sgd": (-1.2, 0.0), "adam": (-3.2, 0.05), "rmsprop": (-2.7, 0.09)}[v["optimiser"]]
    loss = floor + 0.15 * (math.log10(v["rate"]) - rate) ** 2 + 0.1 * (v["dropout"] - 0.3) ** 2
    loss += 0.8 * (v.get("momentum", 0.9) - 0.9) ** 2 + 0.03 * (v.get("nesterov") is False)
    loss += 0.02 * (math.log10(v.get("epsilon", 1e-7)) + 7) ** 2
    widths = [v[f"width{at}"] for at in range(v["layers"])]
    loss += 0.12 / len(widths) + 0.03 * sum(math.log2(one / (256 >> at)) ** 2 for at, one in enumerate(widths))
    return loss + {"none": 0.08, "step": 0.03, "cosine": 0}[v["schedule"]] + 0.2 * (v.get("warm_up", 0.2) - 0.2) ** 2


def branches(v):
    """A tree of choices, in which the leaf with the lowest floor is the worst on average."""
    leaf = 2 * v["root"] + v["right" if v["root"] else "left"]
    x = np.array([v[f"x{leaf}{at}"] - math.sin(3 * leaf + 2 * at) * 0.7 for at in range(3)])
    return (0.3, 0.2, 0.0, 0.1)[leaf] + (0.3, 0.5, 1.0, 0.7)[leaf] * float(x @ x) + (v["shared"] - 0.2 * leaf) ** 2


def only(model, **more):
    return {"when": {"model": [model], **more}}


SVM = functools.partial(svm.SVC, max_iter=2000), functools.partial(svm.SVR, max_iter=2000)
CONDITIONAL_TASKS = {
    "network": Task(
        Variables(
            {"layers": Integer(1, 4)}
            | {f"width{at}": Integer(16, 512, step=16, when={"layers": range(at + 1, 5)}) for at in range(4)},
            optimiser=Choice(["sgd", "adam", "rmsprop"]), rate=Real(1e-5, 1, log=True), dropout=Real(0, 0.7, step=0.05),
            momentum=Real(0, 0.99, when={"optimiser": ["sgd", "rmsprop"]}),
            nesterov=Choice([False, True], when={"optimiser": ["sgd"]}),
            epsilon=Real(1e-9, 1e-3, log=True, when={"optimiser": ["adam"]}),
            schedule=Choice(["none", "step", "cosine"]), warm_up=Real(0, 1, when={"schedule": ["cosine"]}),
        ),
        network,
    ),
    "tree of choices": Task(
        Variables(
            {"root": Choice([0, 1]), "shared": Real(-1, 1)}
            | {side: Choice([0, 1], when={"root": [at]}) for at, side in enumerate(("left", "right"))}
            | {
                f"x{leaf}{at}": Real(-1, 1, when={("left", "right")[leaf // 2]: [leaf % 2]})
                for leaf in range(4) for at in range(3)
            }
        ),
        branches,
    ),
    "three classifiers, digits": Task(
        Variables({
            "model": Choice(["svm", "tree", "near"]), "scaler": SCALER,
            "svm.C": Real(1e-3, 1e3, log=True, **only("svm")),
            "svm.kernel": Choice(["linear", "rbf", "poly"], **only("svm")),
            "svm.gamma": Real(1e-6, 10, log=True, when={"svm.kernel": ["rbf", "poly"]}),
            "svm.degree": Integer(2, 5, when={"svm.kernel": ["poly"]}),
            "tree.max_depth": Integer(1, 20, **only("tree")), "tree.max_features": Real(0.1, 1, **only("tree")),
            "near.n_neighbors": Integer(1, 40, log=True, **only("near")),
            "near.weights": Choice(["uniform", "distance"], **only("near")),
        }),
        one_of_several(
            {"svm": SVM[0], "tree": functools.partial(tree.DecisionTreeClassifier, random_state=0),
             "near": neighbors.KNeighborsClassifier}, "digits", 150,
        ),
    ),
    "three regressors, diabetes": Task(
        Variables({
            "model": Choice(["svm", "net", "near"]), "scaler": SCALER,
            "svm.C": Real(1e-2, 1e4, log=True, **only("svm")), "svm.epsilon": Real(0.1, 100, log=True, **only("svm")),
            "svm.kernel": Choice(["rbf", "poly", "sigmoid"], **only("svm")),
            "svm.gamma": Real(1e-4, 100, log=True, **only("svm")),
            "svm.coef0": Real(-1, 1, when={"svm.kernel": ["poly", "sigmoid"]}),
            "net.alpha": Real(1e-4, 100, log=True, **only("net")),
            "net.l1_ratio": Real(0.1, 1, step=0.1, **only("net")),
            "near.n_neighbors": Integer(1, 60, log=True, **only("near")),
        }),
        one_of_several(
            {"svm": SVM[1], "net": linear_model.ElasticNet, "near": neighbors.KNeighborsRegressor}, "diabetes", 150
        ),
    ),
}  # fmt: skip
