"""The default classifier beside three others, on tables that no setting was chosen on.

One stratified 70/30 split each, with at most 3,200 training rows. With BENCH_QUICK boosting is the only peer, which
serves for running it on another release. Times are CPU seconds on one thread.
"""

import harness

import warnings

import numpy as np
import pandas as pd
import public_tables
from quantities import prepared
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from skerry import FormulaClassifier

TWO_CLASSES = (
    *("AER/CollegeDistance/income", "AER/CreditCard/card/expenditure/share", "AER/HealthInsurance/insurance"),
    *("AER/NMES1988/insurance", "carData/Arrests/released", "Ecdat/Benefits/ui", "modeldata/attrition/Attrition"),
    *("modeldata/cells/class/case", "modeldata/wa_churn/churn", "openintro/email/spam/time", "DAAG/mifem/outcome"),
    *("openintro/smoking/smoke/amt_weekends/amt_weekdays/type", "mosaicData/SaratogaHouses/centralAir"),
    *("keel/ring", "keel/banana", "common/yeast1", "common/page-blocks0", "common/pc1"),
)
MANY_CLASSES = (
    *("keel/satimage", "keel/led7digit", "keel/marketing", "keel/hayes-roth", "common/page-blocks"),
    *("carData/BEPS/vote", "carData/Chile/vote", "modeldata/hpc_data/class"),
)
MOST_ROWS = 3200


def peers(classes):
    yield "boosting", prepared(HistGradientBoostingClassifier(random_state=0))
    if harness.IS_QUICK:
        return
    yield "logistic", prepared(LogisticRegression(max_iter=1000))
    if classes == 2:
        from interpret.glassbox import ExplainableBoostingClassifier

        yield "EBM", ExplainableBoostingClassifier(random_state=0, n_jobs=1)


def compared(source):
    frame, labels = public_tables.named(source)
    classes, labels = np.unique(labels.astype(str), return_inverse=True)
    training, test = train_test_split(np.arange(len(labels)), test_size=0.3, stratify=labels, random_state=0)
    training, found, seconds = training[:MOST_ROWS], {}, {}
    for name, model in [("Skerry", FormulaClassifier(random_state=0)), *peers(len(classes))]:
        seconds[name] = harness.cpu_seconds(model.fit, frame.iloc[training], labels[training])[1]
        chances = model.predict_proba(frame.iloc[test])
        found[f"{name}'s accuracy"] = 100 * np.mean(chances.argmax(axis=1) == labels[test])
        if len(classes) == 2:
            found[f"{name}'s AUC"] = 100 * roc_auc_score(labels[test], chances[:, 1])
    return found | {"Skerry's time over boosting's": seconds["Skerry"] / seconds["boosting"]}


def main():
    warnings.simplefilter("ignore")
    for source in (TWO_CLASSES[0], MANY_CLASSES[3]):  # so that loading kernels is not timed
        compared(source)
    for title, sources in (("Two classes", TWO_CLASSES), ("More classes", MANY_CLASSES)):
        found = pd.DataFrame({source.split("/")[1]: compared(source) for source in sources}).T
        found.loc["mean"] = found.mean()
        rows = [(name, *(f"{value:.1f}" for value in row)) for name, row in found.iterrows()]
        harness.show(f"{title}, held out, in percent", ("table", *found.columns), rows)


if __name__ == "__main__":
    main()
