import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_circles
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

import thesis_lib as tl
from thesis_lib import RBFNetwork

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("normalised", [True, False])
def test_outputs_are_the_least_squares_fit_to_gaussian_units(normalised, monkeypatch):
    monkeypatch.setattr("thesis_lib.models.rbf.BLOCK_ROWS", 64)
    model = RBFNetwork(6, normalised=normalised, random_state=0).fit(X, y)
    units = np.exp(-cdist(scale(X), model.centres_, "sqeuclidean") / (2 * model.widths_**2))
    if normalised:
        units /= units.sum(axis=1, keepdims=True)
    expected = LinearRegression().fit(units, np.eye(3)[y]).predict(units)
    np.testing.assert_allclose(model.outputs(X), expected, atol=1e-5)  # the tiny ridge


def test_probabilities_are_valid_and_keep_the_order_of_outputs_that_are_not():
    model = RBFNetwork(random_state=0).fit(X, y)
    rows = np.vstack([X, 1e6 * X[:3]])
    outputs, chances = model.outputs(rows), model.predict_proba(rows)
    assert outputs.min() < 0 <= chances.min()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(chances[:150].argsort(), outputs[:150].argsort())


def test_the_size_with_the_lowest_validation_error_is_kept():
    X, y = make_circles(300, noise=0.1, factor=0.5, random_state=0)
    held = make_circles(300, noise=0.1, factor=0.5, random_state=1)
    model = RBFNetwork(random_state=0).fit(X, y, validation=held)
    errors = model.trials_.set_index("n_units")["validation_error"]
    assert model.n_units_ == errors.idxmin() > 2
    assert np.mean((model.outputs(held[0]) - np.eye(2)[held[1]]) ** 2) == pytest.approx(
        errors.min()
    )
    assert model.score(*held) > 0.95


@pytest.mark.filterwarnings("error")
def test_there_are_no_more_centres_than_distinct_rows():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, [0, 1, 1, 0] * 10
    model = RBFNetwork(30, random_state=0).fit(X, y)
    assert (model.n_units_, model.score(X, y)) == (4, 1)


def test_adult_reaches_83_percent_with_calibrated_probabilities():
    train, test = tl.load("adult").standard_split()
    model = RBFNetwork(random_state=0).fit(train.X, train.Y)
    truth = test.Y.iloc[:, 0]
    assert model.score(test.X, truth) > 0.83
    share = (truth == model.classes_[1]).mean()
    assert model.predict_proba(test.X)[:, 1].mean() == pytest.approx(share, abs=0.02)


def test_torch_is_not_loaded():
    code = "import sys, thesis_lib.models.rbf; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
