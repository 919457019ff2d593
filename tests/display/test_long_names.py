"""Figures stay readable when the targets are named by whole questions."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import thesis_lib as tl
from thesis_lib.display.labels import plot_label_sets
from thesis_lib.display.roc import plot_roc_panels

NAMES = [f"How often do you learn from {what} when you are at home?" for what in "abc"]


def test_sets_of_long_names_are_told_apart_by_numbers():
    Y = pd.DataFrame([[1, 1, 1]] * 3 + [[1, 0, 1]] * 2 + [[0, 0, 1]], columns=NAMES)
    labels, sets = plot_label_sets(Y).axes
    assert [tick.get_text()[:2] for tick in labels.get_yticklabels()] == ["1:", "2:", "3:"]
    assert [tick.get_text() for tick in sets.get_yticklabels()] == ["{1, 2, 3}", "{1, 2}", "{1}"]
    plt.close("all")


def test_roc_panels_keep_their_legends_inside():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).add_prefix("x")
    ds = tl.Dataset("long", X, (X > 0).astype(int).set_axis(NAMES, axis=1))
    methods = {name: tl.BinaryRelevance(tl.NaiveBayes()) for name in "pqr"}
    figure = plot_roc_panels(tl.compare(ds, methods, cv=2, n_jobs=1, cache=False), methods)
    figure.draw_without_rendering()
    assert len(figure.legends[0].get_texts()) == len(NAMES)
    assert figure.legends[0].get_window_extent().width < figure.bbox.width
    for ax in figure.axes:
        assert ax.get_legend().get_window_extent().width < ax.bbox.width
    plt.close("all")
