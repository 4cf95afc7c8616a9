"""Choosing columns and then evolving a formula, as steps of a scikit-learn pipeline."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skerry import FeatureSelector, FormulaClassifier

if __name__ == "__main__":
    rows, test_rows, labels, test_labels = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    pipeline = make_pipeline(
        FeatureSelector(max_features=4, random_state=1), FormulaClassifier(max_nodes=20, random_state=1)
    )
    pipeline.fit(rows, labels)
    print("columns", pipeline[0].features_)
    print(f"accuracy {pipeline.score(test_rows, test_labels):.1%}")
