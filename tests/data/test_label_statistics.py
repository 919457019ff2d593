import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from thesis_lib.data import label_statistics as stats
from thesis_lib.display import labels as plots

Y = pd.DataFrame({"a": [1, 1, 0, 0, 1], "b": [0, 0, 1, 0, 1], "$x^$": [1, 1, 0, 0, 1], "never": 0})


def test_statistics_of_five_rows_worked_by_hand():
    assert stats.label_statistics(Y) == {
        "rows": 5,
        "labels": 4,
        "cardinality": 1.6,
        "density": 0.4,
        "label sets": 4,
        "sets seen once": 3,
        "rows without a label": 1,
    }
    assert stats.label_sets(Y).head(1).to_dict() == {"{a, $x^$}": 2}


def test_lift_compares_with_independence():
    lift = stats.lift(Y)
    assert lift.loc["a", "b"] == pytest.approx(0.2 / (0.6 * 0.4))
    assert lift["never"].isna().all() and np.isnan(np.diag(lift)).all()


def test_candidate_cuts_leave_an_answer_above_them():
    assert stats.candidate_cuts(pd.DataFrame({"a": [1, 2, 4, np.nan]})) == [1, 2]
    assert stats.candidate_cuts(pd.DataFrame({"a": range(102)})) == [10, 30, 50, 70, 90]


def test_the_histogram_shades_the_answers_above_the_cut():
    ax = plots.plot_answers(pd.DataFrame({"a": [1, 2, 2, 4, np.nan]}), {"a": 2}).axes[0]
    low, high = ([bar.get_height() for bar in bars] for bars in ax.containers)
    assert (low, high, ax.get_title()) == ([1, 2, 0, 0], [0, 0, 0, 1], "a\n25% ones")
    plt.close()


@pytest.mark.parametrize("plot", [plots.plot_lift, plots.plot_label_sets])
def test_a_name_with_dollar_signs_is_drawn_as_text(plot):
    plot(Y)
    plt.gcf().draw_without_rendering()
    assert r"\$x^\$" in [label.get_text() for label in plt.gcf().axes[0].get_yticklabels()]
    plt.close()
