import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection

from thesis_lib import BPMLL, HOMER, InputError, NaiveBayes, NeuralNetwork
from thesis_lib.display.hierarchy import plot_label_tree
from thesis_lib.display.networks import plot_network, plot_thresholds, plot_training

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", r"$\oops$", "c"])
Y = pd.DataFrame(rng.integers(2, size=(60, 5)), columns=["p", "q", r"$\oops$", "s", "t"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(ax):
    ax.figure.canvas.draw()  # fails if a name is read as a formula
    return [text.get_text().replace(r"\$", "$") for text in ax.texts]


def test_the_training_plot_marks_the_weights_kept():
    model = NeuralNetwork(validation_fraction=0.3, random_state=0).fit(X, Y["p"])
    training, validation, kept = plot_training(model).lines
    np.testing.assert_array_equal(training.get_ydata(), model.loss_curve_)
    np.testing.assert_array_equal(validation.get_ydata(), model.validation_curve_)
    assert kept.get_xdata()[0] == model.best_iter_


def test_outputs_are_marked_by_their_true_labels():
    ax = plot_thresholds(np.array([[0.8, 0.2], [-0.1, 0.5]]), [[1, 0], [1, 1]], [0.5, -0.3])
    relevant, irrelevant, bars, _ = ax.collections
    assert relevant.get_offsets()[:, 1].tolist() == [0.8, -0.1, 0.5]
    assert irrelevant.get_offsets()[:, 1].tolist() == [0.2]
    assert [bar[0, 1] for bar in bars.get_segments()] == [0.5, -0.3]


def test_the_diagram_has_every_name_and_a_line_for_every_weight():
    ax = plot_network(BPMLL(2, random_state=0).fit(X, Y))
    assert texts(ax) == [*X, "bias", *Y]
    lines = [c for c in ax.collections if isinstance(c, LineCollection)]
    assert sum(len(c.get_segments()) for c in lines) == 4 * 2 + 3 * 5


def test_a_large_network_is_not_drawn():
    with pytest.raises(InputError, match="at most 50 units"):
        plot_network(NeuralNetwork(51, max_iter=1).fit(X, Y["p"]))


def test_the_label_tree_shows_every_label_and_each_nodes_rows():
    homer = HOMER(NaiveBayes(), random_state=0).fit(X, Y)
    expected = [*Y, *(f"{node.n_rows} rows" for node in homer.nodes_)]
    assert sorted(texts(plot_label_tree(homer))) == sorted(expected)


def test_a_large_label_tree_counts_its_deep_labels():
    homer = HOMER(NaiveBayes(), random_state=0).fit(X, rng.integers(2, size=(60, 81)))
    assert sum(text.endswith("and 2 more") for text in texts(plot_label_tree(homer))) == 27
