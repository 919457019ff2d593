import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import thesis_lib as tl
from thesis_lib.display.ranks import plot_critical_difference, plot_rank_against_time
from thesis_lib.errors import InputError
from thesis_lib.evaluation.across import by_dataset, compare_across
from thesis_lib.evaluation.ranks import friedman, mean_ranks, pairwise_tests


@pytest.fixture
def ordered():
    """Eight data sets that all rank three methods alike."""
    level = np.linspace(0.2, 0.6, 8)
    return pd.DataFrame({"poor": level, "good": level * 1.5, "fair $": level * 1.2})


def test_ranks_follow_the_direction_of_the_measure(ordered):
    assert mean_ranks(ordered).to_dict() == {"good": 1, "fair $": 2, "poor": 3}
    assert mean_ranks(ordered, "hamming_loss").index[0] == "poor"


def test_friedman_reaches_its_largest_value_when_all_data_sets_agree(ordered):
    assert friedman(ordered) == pytest.approx((8 * 2, np.exp(-8)))


def test_holm_multiplies_the_smallest_p_value_by_the_number_of_pairs(ordered):
    error = np.sqrt(3 * 4 / (6 * 8))
    p = pairwise_tests(ordered)
    assert p.loc["good", "poor"] == p.loc["poor", "good"]
    assert p.loc["good", "poor"] == pytest.approx(3 * 2 * stats.norm.sf(2 / error))
    assert p.loc["good", "fair $"] == pytest.approx(2 * 2 * stats.norm.sf(1 / error))
    assert pairwise_tests(ordered, "wilcoxon").loc["good", "poor"] == pytest.approx(3 * 2 / 2**8)


@pytest.mark.parametrize("test", ["ranks", "wilcoxon"])
def test_methods_that_differ_by_rounding_alone_are_alike(test):
    table = pd.DataFrame({"a": [0.3] * 9, "b": [0.1 + 0.2] * 9, "c": [0.3] * 9})
    assert friedman(table).p == 1
    assert (pairwise_tests(table, test) == 1).all(axis=None)


def test_a_failed_method_is_named_and_not_ranked(ordered):
    ordered.loc[3, "good"] = np.nan
    with pytest.raises(InputError, match="good has no score on 3"):
        mean_ranks(ordered)


def test_comparing_across_data_sets_gives_what_each_comparison_gives():
    datasets = [tl.load("students"), tl.load("solar_flare")]
    methods, options = ["ML-kNN", "constant"], {"cv": 2, "cache": False, "n_jobs": 1}
    table = compare_across(datasets, methods, **options)
    assert table["labels"].tolist() == [5, 5, 3, 3]
    f1 = by_dataset(table, "f1")
    assert f1.index.tolist() == ["students", "solar_flare"]
    assert f1.loc["students"].equals(tl.compare(datasets[0], methods, **options).table()["f1"])


def test_one_data_set_is_too_few(ordered):
    with pytest.raises(InputError, match="at least 2 data sets"):
        friedman(ordered.head(1))


def test_the_diagram_joins_only_the_methods_that_cannot_be_told_apart(ordered):
    ax = plot_critical_difference(ordered)
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 3]
    assert sorted(map(sorted, bars)) == [[1, 2], [2, 3]]
    plt.close(ax.figure)


def test_the_front_leaves_out_a_method_that_is_slower_and_worse(ordered):
    seconds = pd.Series({"poor": 1, "good": 2, "fair $": 3})
    ax = plot_rank_against_time(mean_ranks(ordered), seconds)
    assert list(ax.lines[-1].get_xdata()) == [1, 2]
    plt.close(ax.figure)
