from unittest import mock

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import metrics
from tables import saved_columns

from skerry import FormulaClassifier, evolve, load_problem
from skerry.problems.classifiers.metrics import figures, intervals
from skerry.problems.compiled.random import random_state
from skerry.problems.formulas.expression import summands
from skerry.problems.formulas.outcomes import Calibration, TwoClasses
from skerry.problems.predictors import losses
from skerry.problems.tables.dataset import Part


@pytest.fixture(scope="module")
def cancer():
    problem = load_problem("breast-cancer")
    return problem, evolve(problem, seed=1, generations=20, backend="local")


def nodes(expression):
    return 1 if expression[0] in ("number", "column", "is", "blank") else 1 + sum(map(nodes, expression[1:]))


def test_the_kernels_loss_and_size_are_those_of_the_printed_formula(cancer):
    problem, result = cancer
    genomes = result.front.genomes
    searched = problem.task.loss.assess(genomes, problem.rows, problem.cuts)[0] + problem.prices(genomes)
    assert np.allclose(searched, result.front.objectives[:, 0], rtol=1e-3)
    assert [nodes(one.expression) for one in result.front] == [one.size for one in result.front]
    assert len(summands(result.best.expression)) > 2


def test_fitted_weights_minimise_the_penalised_loss(cancer):
    problem, _ = cancer
    training, chosen = problem.dataset.training, np.isin(np.arange(30), [0, 4, 9, 23])
    view = problem.views()["columns"]
    model = view.to_common(view.space.encode([chosen]))[0]
    columns = np.column_stack(list(training.values.values()))[:, chosen]
    standard = (columns - columns.mean(axis=0)) / columns.std(axis=0)

    def loss(weights):
        scores = weights[0] + standard @ weights[1:]
        return (np.logaddexp(0, scores) - training.target * scores).sum() + 4 * (
            (1 + 5 * weights[1:] ** 2) ** 0.25
        ).sum()

    best = minimize(loss, np.zeros(5)).x
    assert np.allclose(problem.scores(model, training)[0], best[0] + standard @ best[1:], rtol=0.01, atol=0.02)
    assert np.array_equal(view.space.decode(view.from_common(model[None]))[0], chosen)


def test_the_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    scores, actual, weights = rng.integers(-3, 4, 200) * 1.0, rng.random(200) < 0.3, rng.uniform(0.1, 3, 200)
    predicted, weighted = scores > -1, {"sample_weight": weights}
    assert figures(scores, Part({}, actual * 1, weights), TwoClasses(("a", "b"), -1.0, Calibration())) == {
        "accuracy": pytest.approx(metrics.accuracy_score(actual, predicted, **weighted)),
        "balanced_accuracy": pytest.approx(metrics.balanced_accuracy_score(actual, predicted, **weighted)),
        "precision": pytest.approx(metrics.precision_score(actual, predicted, **weighted)),
        "recall": pytest.approx(metrics.recall_score(actual, predicted, **weighted)),
        "auc": pytest.approx(metrics.roc_auc_score(actual, scores, **weighted)),
        "log_loss": pytest.approx(metrics.log_loss(actual, 1 / (1 + np.exp(-scores)), **weighted)),
        "confusion": metrics.confusion_matrix(actual, predicted).tolist(),
    }


@pytest.mark.parametrize("visits", [1, 6])
def test_intervals_cover_the_truth_also_where_rows_come_in_groups(visits):
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(200):
        groups, actual = np.arange(40).repeat(visits), np.arange(40).repeat(visits) % 2
        scores = actual - 0.5 + 0.95 * rng.normal(size=40)[groups] + np.sqrt(1 - 0.95**2) * rng.normal(size=len(groups))
        part = Part({}, actual, np.ones(len(groups)), groups if visits > 1 else None)
        found = intervals(scores, part, TwoClasses(("a", "b"), 0.0, Calibration()))
        covered.append(
            [found[name][0] <= true <= found[name][1] for name, true in (("auc", 0.760), ("accuracy", 0.691))]
        )
        widths.append(np.ptp(found["auc"]))
    assert np.mean(covered, axis=0).min() > 0.91
    assert np.mean(widths) < 0.35


def test_tic_tac_toe_is_solved_by_a_short_formula():
    best = evolve("tic-tac-toe", seed=1, backend="local").best
    assert (best.test_accuracy, best.size <= 80) == (1, True)


@pytest.mark.parametrize("preset", ["default", "gplab"])
@pytest.mark.parametrize("name", ["xor", "balloons"])
def test_the_tiny_sets_are_solved_and_have_no_test_figure(name, preset):
    best = evolve(name, seed=1, preset=preset, generations=40, backend="local").best
    assert (best.train_accuracy, best.test_accuracy) == (1, None)


def test_a_small_table_of_noise_gets_a_constant():
    rng, classifier = np.random.default_rng(0), FormulaClassifier(generations=20, random_state=1)
    sizes = [classifier.fit(rng.normal(size=(rows, 8)), np.arange(rows) % 2).size_ for rows in range(16, 64, 6)]
    assert sizes.count(1) >= 7


def test_a_few_large_groups_of_copies_do_not_silence_the_other_rows():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.normal(size=(600, 5)), np.zeros((300, 5))])
    labels = np.append(x[:600].sum(axis=1) + rng.logistic(size=600) * 2 > 0, np.zeros(300, bool))
    assert len(FormulaClassifier(generations=20, random_state=1).fit(x, labels).model_.columns) == 5


def test_the_logs_carry_training_and_test_error_and_size():
    last = evolve("tic-tac-toe", seed=1, preset="gplab", generations=5).table("generations").to_pylist()[-1]
    assert last["train_error"] == pytest.approx(last["best_error"])
    assert 0.1 < last["test_error"] < 0.5
    assert last["mean_size"] > 1


def test_recalled_scores_of_many_classes_are_those_of_a_fresh_start(three_classes, monkeypatch):
    problem = three_classes
    models = problem.fitted(problem.space.sample(random_state(1), 12))
    fresh = [losses.Softmax().assess(model[None], problem.rows, problem.cuts)[0][0] for model in models]
    monkeypatch.setattr(losses, "MOST_SCORES", 2000)  # room for ten formulas
    loss = losses.Softmax()
    for chosen in ([0, 1], [1, 0], [2, 1, 2], list(range(12)), [0]):
        assert loss.assess(models[chosen], problem.rows, problem.cuts)[0].tolist() == [fresh[one] for one in chosen]
    held_out = [one.assess(models[:1], problem.test_rows, problem.cuts)[0] for one in (loss, losses.Softmax())]
    assert held_out[0] == held_out[1]


def test_a_label_that_pandas_wrote_for_a_blank_is_no_class():
    table = saved_columns({"x": np.arange(30) / 7, "y": ["a", "b", "<NA>"] * 10})
    assert set(load_problem("classify", table=table, target="y").dataset.classes) == {"a", "b"}


@pytest.mark.parametrize("middle", [0, 5])
def test_two_columns_that_tell_only_together_are_found_among_hundreds(middle):
    x = np.random.default_rng(0).normal(size=(1600, 400)) + middle
    y = (x[:, 7] > middle) == (x[:, 321] > middle)
    assert FormulaClassifier(random_state=0).fit(x[:600], y[:600]).score(x[600:], y[600:]) > 0.9


@pytest.fixture
def three_classes():
    x = np.random.default_rng(0).normal(size=90)
    return load_problem("classify", table=saved_columns({"x": x, "y": np.digitize(x, [-0.5, 0.5])}), target="y")


def test_many_classes_get_the_usual_islands_for_a_topology(three_classes):
    assert evolve(three_classes, seed=1, generations=2, migration={"topology": "torus"}).summary["islands"] == 4


def test_an_interruption_leaves_no_false_scores_to_recall(three_classes):
    models, given = three_classes.space.sample(random_state(1), 5), (three_classes.rows, three_classes.cuts)
    expected, loss = losses.Softmax().assess(models, *given)[0], losses.Softmax()
    loss.assess(models[:1], *given)
    with mock.patch.object(losses, "assess", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        loss.assess(models, *given)
    loss._recent.scores[3:] = np.nan  # whatever the memory held
    assert loss.assess(models, *given)[0].tolist() == expected.tolist()
