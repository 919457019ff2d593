"""What the tests of several estimators share."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from thesis_lib.models.base import MultiLabelClassifier

# These checks ignore the tags, and build a target that is not rows × 0/1 labels.
NOT_FOR_LABELS = {
    "check_classifiers_classes": "fits text classes",
    "check_classifiers_one_label": "fits a 1-D target",
    "check_classifiers_train": "expects a 1-D prediction",
    "check_classifiers_regression_target": "expects the wording of a single-label classifier",
    "check_classifier_not_supporting_multiclass": "expects the wording of a binary classifier",
    "check_classifier_multioutput": "expects a list of two-column probabilities",
    "check_estimator_sparse_array": "expects a 1-D prediction",
    "check_estimator_sparse_matrix": "expects a 1-D prediction",
}


def contract_checks(estimators, expected_failures=None):
    """Decorate ``test(estimator, check)`` with scikit-learn's common checks.

    ``expected_failures`` maps a check's name to the reason why it cannot pass. Call
    `run_check` in the test.
    """

    def failures(estimator):
        for_labels = NOT_FOR_LABELS if isinstance(estimator, MultiLabelClassifier) else {}
        return for_labels | (expected_failures or {})

    return parametrize_with_checks(estimators, expected_failed_checks=failures)


def run_check(estimator, check, monkeypatch):
    """Run a common check. Its two classes, often 1 and 2, reach a multi-label fit as 0 and 1."""
    if isinstance(estimator, MultiLabelClassifier):
        fit = type(estimator).fit

        def fit_as_labels(self, X, y):
            if y is not None and np.asarray(y).dtype.kind in "iufO" and np.asarray(y).size:
                values = np.asarray(y, dtype=float)
                if np.isfinite(values).all() and (values == values.round()).all():
                    y = (values > values.min()).astype(int).reshape(len(values), -1)
            return fit(self, X, y)

        monkeypatch.setattr(type(estimator), "fit", fit_as_labels)
    check(clone(estimator))


def awkward_data(n=80, seed=0):
    """``X_train, Y_train, X_test`` with everything that trips a method up.

    The inputs have gaps, a constant column, an empty column and a category that only the test rows
    hold. Two labels can be learned, one is never on and one is on once. Some rows have none.
    """
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "signal": rng.normal(size=n),
            "gappy": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "constant": 3.0,
            "empty": np.nan,
            "colour": pd.Categorical(rng.choice(["red", "green", "blue", None], n)),
        }
    )
    Y = pd.DataFrame(
        {
            "high": X["signal"] > 0,
            "red": X["colour"] == "red",
            "never": False,
            "once": np.arange(n) == 3,
        }
    ).astype(int)
    X_test = X.head(10).assign(colour=pd.Categorical(["violet", "red"] * 5), empty=1.0)
    return X, Y, X_test
