import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import mutual_info_score

from tests.support import awkward_data, contract_checks
from thesis_lib.errors import InputError
from thesis_lib.reduction.filters import CRITERIA, FilterSelector


@contract_checks([FilterSelector(2), FilterSelector(2, "dependence", binning="width")])
def test_common_checks(estimator, check):
    check(estimator)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = pd.DataFrame(
        {
            "noise": rng.integers(4, size=300),
            "word": pd.Categorical(np.array(list("abcd"))[y + rng.integers(2, size=300)]),
            "number": y + rng.normal(size=300),
            "many": pd.Categorical(rng.integers(90, size=300)),
        }
    )
    return X, y


def test_criteria_equal_scipy_and_scikit_learn(table):
    X, y = table
    binned = X.assign(number=pd.qcut(X["number"], 10, labels=False))
    chi2 = [stats.chi2_contingency(pd.crosstab(binned[name], y)).statistic for name in X]
    bits = np.array([mutual_info_score(binned[name], y) for name in X]) / np.log(2)
    whole = stats.entropy(np.bincount(y), base=2)
    for criterion, expected in zip(CRITERIA, [chi2, whole - bits, bits / whole], strict=True):
        np.testing.assert_allclose(FilterSelector(2, criterion).fit(X, y).scores_, expected)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_whole_attributes_are_kept_with_their_names_and_types(table, criterion):
    X, y = table
    X = X.drop(columns="many")
    selector = FilterSelector(2, criterion).fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["word", "number"]])
    assert selector.get_feature_names_out().tolist() == ["word", "number"]
    assert selector.score_table()["kept"].to_dict() == {"word": 1, "number": 1, "noise": 0}


@pytest.mark.parametrize("criterion", CRITERIA)
def test_several_targets_give_the_mean_over_their_known_rows(table, criterion):
    X, y = table
    X = X.drop(columns="number")
    Y = pd.DataFrame({"a": y, "b": np.where(np.arange(300) < 50, np.nan, y % 2)})
    first = FilterSelector(1, criterion).fit(X, Y["a"]).scores_
    second = FilterSelector(1, criterion).fit(X[50:], Y["b"][50:]).scores_
    np.testing.assert_allclose(FilterSelector(1, criterion).fit(X, Y).scores_, (first + second) / 2)


@pytest.mark.parametrize("binning", ["frequency", "width"])
def test_sparse_equals_dense_and_stays_sparse(binning):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8)) * (rng.random((200, 8)) < 0.3)
    X[:, 0], X[:, 1], X[:9, 2] = 0, X[:, 1] > 0, np.nan
    Y = (X[:, 3:6] > 0).astype(int)
    selector = FilterSelector(3, binning=binning).fit(sparse.csr_matrix(X), sparse.csr_matrix(Y))
    np.testing.assert_allclose(
        selector.scores_, FilterSelector(3, binning=binning).fit(X, Y).scores_, atol=1e-12
    )
    assert sorted(selector.selected_) == ["x3", "x4", "x5"]
    assert sparse.issparse(selector.transform(sparse.csr_matrix(X)))


def test_a_gap_is_a_level():
    X = pd.DataFrame({"gappy": [1, 1, np.nan, np.nan]})
    assert FilterSelector(1, "dependence").fit(X, [0, 0, 1, 1]).scores_ == pytest.approx([1])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_awkward_data(criterion):
    X, Y, X_test = awkward_data()
    selector = FilterSelector(2, criterion).fit(X, Y)
    assert np.isfinite(selector.scores_).all()
    assert list(selector.transform(X_test)) == ["signal", "colour"]


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": 0.5}, {"criterion": "gini"}, {"n_bins": 1}, {"binning": "x"}]
)
def test_a_bad_option_is_named(table, options):
    with pytest.raises(InputError, match=next(iter(options))):
        FilterSelector(**options).fit(*table)


def test_a_continuous_target_is_refused(table):
    with pytest.raises(InputError, match="'number' is continuous"):
        FilterSelector().fit(table[0], table[0]["number"])
