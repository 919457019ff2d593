import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from thesis_lib.display import teaching


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(ax):
    return [text.get_text() for text in ax.texts]


def test_the_second_cut_stays_inside_the_first_ones_region():
    X = pd.DataFrame({"u": [1, 1, 1, 1, 3, 3], "v": [10, 20, 10, 20, 10, 20]})
    y = pd.Series(list("aaaabc"))
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    diagram, plane = teaching.plot_tree_and_regions(model, X, y).axes
    assert {"u ≤ 2", "v ≤ 15", "a\n4 of 4"} <= set(texts(diagram))
    assert plane.get_xlim()[1] > 3
    np.testing.assert_allclose(plane.lines[-1].get_data(), [[2, plane.get_xlim()[1]], [15, 15]])


def test_the_transforms_are_drawn_from_the_table():
    Y = pd.DataFrame({"a": [1, 0], "b": [1, 0]}, index=[1, 2])
    _, _, copies, powerset = teaching.plot_transforms(Y).axes
    assert texts(copies) == ["row", "class", "1", "a", "1", "b"]
    assert texts(powerset) == ["row", "class", "1", "ab", "2", "none"]


def test_the_star_marks_the_thresholds_rates():
    _, curve = teaching.plot_threshold([1, 1, 1, 0, 0], [0.9, 0.5, 0.2, 0.6, 0.1], 0.5).axes
    np.testing.assert_allclose(curve.lines[-1].get_xydata(), [[1 / 2, 2 / 3]])
