from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import thesis_lib as tl
from thesis_lib.evaluation.splits import make_folds


def dataset(Y):
    Y = pd.DataFrame(Y).rename(columns=str)
    return tl.Dataset("made up", pd.DataFrame({"x": np.arange(len(Y))}), Y)


@pytest.fixture
def skewed():
    shares = np.geomspace(0.01, 0.7, 12)
    return dataset((np.random.default_rng(0).random((1003, 12)) < shares) * 1)


def test_each_row_is_tested_once_in_folds_of_equal_size(skewed):
    splits = make_folds(skewed, 10)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(1003))
    assert {len(test) for _, test in splits} == {100, 101}
    assert all(sorted([*train, *test]) == list(range(1003)) for train, test in splits)


def test_every_label_is_spread_evenly(skewed):
    counts = np.array([skewed.Y.iloc[test].sum() for _, test in make_folds(skewed, 10)])
    assert np.ptp(counts, axis=0)[0] <= 1
    assert np.ptp(counts, axis=0).max() <= 3  # random folds differ by about 15


def test_classes_are_spread_to_within_one_row():
    ds = dataset({"y": pd.Categorical(np.repeat(list("abcd"), [53, 21, 8, 1]))})
    counts = np.array(
        [ds.Y["y"].iloc[test].value_counts(sort=False) for _, test in make_folds(ds, 5)]
    )
    assert np.ptp(counts, axis=0).max() == 1


@pytest.mark.parametrize("grouped", [False, True])
def test_the_seed_decides_the_folds(skewed, grouped):
    groups = pd.Series(np.sqrt(np.arange(1003)).astype(int)) if grouped else None
    ds = replace(skewed, groups=groups)
    first, again, other = ({frozenset(t) for _, t in make_folds(ds, 5, seed)} for seed in (0, 0, 1))
    assert first == again and not first & other


def test_groups_stay_whole_unless_told_otherwise(skewed):
    ds = replace(skewed, groups=pd.Series(np.random.default_rng(1).integers(60, size=1003)))
    for train, test in make_folds(ds, 5):
        assert not set(ds.groups[train]) & set(ds.groups[test])
        assert 170 < len(test) < 230
    train, test = make_folds(ds, 5, by_group=False)[0]
    assert set(ds.groups[train]) & set(ds.groups[test])


def test_no_fold_is_empty_when_there_are_just_enough_groups(skewed):
    ds = replace(skewed, groups=pd.Series(["big"] * 1000 + ["small", None, None]))
    assert sorted(len(test) for _, test in make_folds(ds, 4)) == [1, 1, 1, 1000]
    with pytest.raises(tl.InputError, match="4 groups, too few for 5 folds"):
        make_folds(ds, 5)


def test_a_quantity_is_stratified_by_its_quantiles():
    ds = dataset({"y": np.random.default_rng(0).random(200)})
    assert {(ds.Y["y"][test] > ds.Y["y"].median()).sum() for _, test in make_folds(ds, 5)} == {20}
