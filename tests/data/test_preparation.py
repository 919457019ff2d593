from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from thesis_lib.data.dataset import Dataset
from thesis_lib.data.preparation import (
    Rule,
    blank_invalid,
    broken_rules,
    complete_rows,
    dummy_coder,
    stratified_sample,
    three_way_partition,
    time_windows,
)
from thesis_lib.errors import InputError

ROWS = np.arange(200)
TOY = Dataset("toy", pd.DataFrame({"x": ROWS}), pd.DataFrame({"y": ROWS < 40}).astype("category"))


def test_invalid_values_become_gaps_in_a_copy():
    people = pd.DataFrame({"age": [30, 230, 20], "worked": [45, 10, None]}, index=[7, 7, 8])
    rules = {
        "human age": Rule("age", lambda age: age <= 120),
        "born first": Rule(["age", "worked"], lambda age, worked: worked < age),
    }
    cleaned = blank_invalid(people, rules)
    assert cleaned.fillna(-1).to_dict("list") == {"age": [-1, -1, 20], "worked": [-1, 10, -1]}
    assert people["age"].tolist() == [30, 230, 20]


@pytest.mark.parametrize("rule", [Rule("z", bool), Rule("x", lambda x: x + 1), Rule("x", all)])
def test_a_bad_rule_is_named(rule):
    with pytest.raises(InputError, match="Rule 'mine'"):
        broken_rules(TOY.X, {"mine": rule})


def test_dummy_coding_learns_its_columns_from_the_training_rows():
    cars = pd.DataFrame({"colour": pd.Categorical(["red", "blue", "tan"]), "age": [1, 2, 3]})
    coded = dummy_coder().fit(cars).transform(cars[:2])
    assert coded.to_dict("list") == {"colour_red": [1, 0], "colour_tan": [0, 0], "age": [1, 2]}


def test_complete_rows_need_inputs_and_targets():
    ds = Dataset("toy", pd.DataFrame({"x": [1, None, 3]}), pd.DataFrame({"y": [None, 1, 0]}))
    assert complete_rows(ds).X.index.tolist() == [2]


@pytest.mark.parametrize("seed", range(3))
def test_a_stratified_sample_keeps_the_class_shares(seed):
    sample = stratified_sample(TOY, 25, seed)
    assert sample.Y["y"].value_counts().to_dict() == {False: 20, True: 5}
    assert sample.X.index.is_unique and sample.X.index.is_monotonic_increasing


def test_windows_look_back_from_the_horizon():
    X, y = time_windows(pd.Series([10, 20, 30, 40, 50], list("abcde")), width=2, horizon=2)
    assert X.to_dict("index") == {"d": {"t-3": 10, "t-2": 20}, "e": {"t-3": 20, "t-2": 30}}
    assert y.to_dict() == {"d": 40, "e": 50}
    with pytest.raises(InputError, match="length of 2"):
        time_windows([1, 2], width=2)


def test_the_partition_is_stratified_and_seeded():
    parts = three_way_partition(TOY, seed=1)
    assert pd.crosstab(parts, TOY.Y["y"]).to_numpy().tolist() == [[80, 20], [32, 8], [48, 12]]
    assert parts.equals(three_way_partition(TOY, seed=1))
    assert not parts.equals(three_way_partition(TOY, seed=2))


def test_groups_stay_whole_unless_told_otherwise():
    ds = replace(TOY, groups=pd.Series(ROWS // 4))
    parts = three_way_partition(ds)
    assert parts.groupby(ds.groups).nunique().max() == 1
    assert pd.crosstab(parts, ds.Y["y"]).to_numpy().tolist() == [[80, 20], [32, 8], [48, 12]]
    assert three_way_partition(ds, by_group=False).groupby(ds.groups).nunique().max() > 1


def test_a_standard_test_part_is_the_holdout():
    ds = replace(TOY, in_test=ROWS % 2 == 0)
    parts = three_way_partition(ds, (3, 1, 1))
    np.testing.assert_array_equal(parts == "holdout", ds.in_test)
    assert parts.value_counts(sort=False).tolist() == [75, 25, 100]


@pytest.mark.parametrize("sizes", [(1, 1), (1, 0, 1), (1e6, 1, 1)])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(InputError, match="sizes|too few"):
        three_way_partition(TOY, sizes)
