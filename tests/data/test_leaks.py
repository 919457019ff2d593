"""Copies of a target are no inputs, and copies of a row stay in one fold."""

import numpy as np
import pandas as pd
import pytest

from thesis_lib import load
from thesis_lib.evaluation.splits import make_folds


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.normal(size=120), "A1": rng.integers(1, 5, 120), "A2": rng.integers(1, 5, 120)}
    )


@pytest.mark.parametrize(
    "copy",
    [
        lambda a: a,
        lambda a: 5 - a,
        lambda a: (a > 2) * 1,
        lambda a: (a - a.mean()) / a.std(),
        lambda a: a.map({1: "never", 2: "rarely", 3: "often", 4: "always"}),
        lambda a: a.mask(a.index % 7 == 0),
    ],
)
def test_a_recoded_target_is_left_out_unless_it_is_kept(data, copy):
    data["again"] = copy(data["A2"])
    ds = load(data, targets="A1,A2")
    assert list(ds.X) == ["x"] and "repeats the target A2" in ds.left_out["again"]
    assert list(load(data, targets="A1,A2", keep="again").X) == ["x", "again"]


def test_good_predictors_are_no_copies(data):
    data["nearly"] = data["A1"].mask(data.index == 60, data["A1"] % 4 + 1)
    data["positive"] = data["x"] > 0
    data["animal"] = data["A2"].map({1: "cat", 2: "hen", 3: "dog", 4: "owl"})
    data["feathers"] = data["A2"] % 2
    ds = load(data, targets="A1,positive,animal", ignore="A2")
    assert list(ds.X) == ["x", "nearly", "feathers"]


def test_a_row_entered_twice_is_never_tested_against_itself(data):
    data[["y", "z"]] = np.random.default_rng(1).normal(size=(120, 2))
    ds = load(pd.concat([data, data.head(30)]), targets="A1,A2")
    for train, test in make_folds(ds, 5):
        assert not set(ds.X["x"].iloc[train]) & set(ds.X["x"].iloc[test])
    assert "repeat an earlier one's inputs: 30" in ds.describe()
    assert load(pd.concat([data, data]), targets="A1,A2", group="").groups is None
    assert "training rows too: 30" in load(data, targets="A1,A2", test=data.head(30)).describe()


def test_rows_that_are_alike_by_chance_are_not_grouped(data):
    answers = pd.DataFrame(np.random.default_rng(1).integers(1, 6, (120, 3)), columns=list("pqr"))
    assert answers.duplicated().any()
    assert load(answers.join(data[["A1", "A2"]]), targets="A1,A2").groups is None
