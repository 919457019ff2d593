import numpy as np
import pandas as pd

import thesis_lib as tl


def test_a_row_is_not_its_own_neighbour():
    # Neighbours alternate, so a neighbour with the label is evidence against it.
    model = tl.MLkNN(1).fit([[0], [1], [10], [11]], [[1], [0], [1], [0]])
    np.testing.assert_allclose(model.likelihood_[:, 0], [[1 / 4, 3 / 4], [3 / 4, 1 / 4]])
    np.testing.assert_allclose(model.predict_proba([[0]]), [[1 / 4]])


def test_a_nominal_mismatch_counts_one():
    X = pd.DataFrame({"colour": ["red", "green", "blue"], "a": [0, 0, 1.0], "b": [0, 0, 1.0]})
    model = tl.MLkNN(2).fit(X, [[0], [1], [1]])
    distances, _ = model.search_.kneighbors()
    np.testing.assert_allclose(distances[0] ** 2, [1, 3])


def test_the_units_of_an_input_do_not_matter():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(60, 3)), rng.integers(2, size=(60, 2))
    other = X * [1000, 1, 0.001] + 5
    expected = tl.MLkNN().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(tl.MLkNN().fit(other, Y).predict_proba(other), expected)
