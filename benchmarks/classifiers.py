"""The default classifier beside five others, on stratified 70/30 splits of six public tables."""

import harness

import warnings

import numpy as np
import pandas as pd
import public_tables
from gplearn.genetic import SymbolicClassifier
from pyoperon.sklearn import SymbolicRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skerry import FormulaClassifier

TABLES = ("pima", "german", "hypothyroid", "chess", "sonar", "magic")


def prepared(model):
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)


def models(seed):
    """Operon regresses on the 0 or 1 class, for at most as long as Skerry takes on the largest table."""
    operon = SymbolicRegressor(max_length=100, max_evaluations=200_000, max_time=30, n_threads=1, random_state=seed)
    return {
        "Skerry": FormulaClassifier(random_state=seed),
        "boosting": HistGradientBoostingClassifier(random_state=seed),
        "logistic": prepared(LogisticRegression(max_iter=1000)),
        "depth-4 tree": prepared(DecisionTreeClassifier(max_depth=4, random_state=seed)),
        "gplearn": prepared(SymbolicClassifier(population_size=500, generations=20, random_state=seed)),
        "Operon": prepared(operon),
    }


def trials(name):
    frame, labels = public_tables.load(name)
    numbers = pd.get_dummies(frame).to_numpy(dtype=float)
    for seed in range(5):
        training, test = train_test_split(np.arange(len(labels)), test_size=0.3, stratify=labels, random_state=seed)
        trial = {}
        for label, model in list(models(seed).items())[: 2 if harness.IS_QUICK else None]:
            rows = frame.iloc if label == "Skerry" else numbers
            seconds = harness.cpu_seconds(model.fit, rows[training], labels[training])[1]
            trial[label] = 100 * np.mean((model.predict(rows[test]) > 0.5) == labels[test])
            if label == "Skerry":
                own = {"Skerry's nodes": model.size_, "Skerry's CPU seconds": seconds}
        yield trial | own


def main():
    warnings.simplefilter("ignore")
    medians = pd.DataFrame({name: pd.DataFrame(trials(name)).median() for name in TABLES}).T
    medians.loc["mean"] = medians.mean()
    rows = [(name, *(f"{value:.{1 + (name == 'mean')}f}" for value in row)) for name, row in medians.iterrows()]
    harness.show("Median test accuracy over five splits, in percent", ("table", *medians.columns), rows)


if __name__ == "__main__":
    main()
