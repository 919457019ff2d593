"""What becomes a target, an input or neither, and what the values mean."""

import numpy as np
import pandas as pd
import pytest

from thesis_lib import InputError, load

OFTEN = ["never", "rarely", "often", "always"]


def frame(rows=4, **columns):
    base = {
        "x": np.linspace(0.1, 0.9, rows),
        "a": np.arange(rows) % 2,
        "b": np.arange(rows) // 2 % 2,
    }
    return pd.DataFrame(base | columns)


@pytest.mark.parametrize(
    "column",
    [
        [1, 0, 0, 1],
        [True, False, False, True],
        ["1", "0", "0.0", "1"],
        ["Yes", "no", " NO", "y"],
        ["TRUE", "FALSE", "FALSE", "TRUE"],
        ["da", "ne", "ne", "da"],
        ["Checked", "Unchecked", "Unchecked", "Checked"],
        ["PRAVDA", "NEPRAVDA", "NEPRAVDA", "PRAVDA"],
        pd.Categorical(["yes", "no", "no", "yes"], categories=["yes", "no"]),
        pd.array([1, 0, 0, 1], dtype="Int8"),
        pd.arrays.SparseArray([1, 0, 0, 1]),
    ],
)
def test_ways_of_writing_a_label(column):
    ds = load(frame(a=column), targets="a,b")
    assert (ds.kind, ds.Y["a"].tolist()) == ("labels", [1, 0, 0, 1])


@pytest.mark.parametrize("gap", [None, "", "NA", "?", "n/a"])
def test_a_gap_in_a_label_is_not_a_no(gap):
    ds = load(frame(a=["yes", gap, "no", "no"]), targets="a,b")
    assert ds.Y["a"].isna().tolist() == [False, True, False, False]
    assert len(ds.as_labels()) == 3


def test_text_levels_follow_the_given_order_and_keep_their_names():
    data = frame(a=["Always", "never", "often", "rarely"], b=["never"] * 3 + ["often"], c=OFTEN)
    ds = load(data, targets="a,b", levels="never, rarely, often, always")
    assert ds.Y["a"].tolist() == [4, 1, 3, 2]
    assert ds.X["c"].tolist() == [1, 2, 3, 4]
    assert (ds.cut, ds.cuts()) == (None, {"a": 2, "b": 2})
    assert "up to 2 (rarely)" in ds.describe()
    assert load(data, targets="a", levels=OFTEN, cut="Often").as_labels().Y["a"].sum() == 1


def test_text_levels_are_never_ordered_alphabetically():
    data = frame(a=OFTEN, b=OFTEN[::-1])
    assert load(data, targets="a,b").nominal_targets == ["a", "b"]
    with pytest.raises(InputError, match="no known order.*levels"):
        load(data, targets="a,b").as_labels()
    with pytest.raises(InputError, match="no known order"):
        load(data, targets="a", cut="2")
    assert load(data, targets="a,b", nominal="a,b").as_labels().Y.shape == (4, 8)


def test_a_declared_scale_is_cut_at_its_middle_whatever_was_chosen():
    values = [1, 2, 3, 4]
    ordered = pd.Categorical(values, categories=range(1, 8), ordered=True)
    assert load(frame(a=ordered), targets="a").cuts() == {"a": 3}
    assert load(frame(a=values), targets="a", levels="1,2,3,4,5,6").cuts() == {"a": 3}
    assert load(frame(a=values), targets="a", levels=range(0, 6)).cuts() == {"a": 2}


def test_levels_may_differ_by_column_and_may_be_two():
    data = frame(a=OFTEN, b=["pass", "fail"] * 2)
    ds = load(data, targets="a,b", levels={"a": OFTEN[::-1], "b": "fail,pass"})
    assert ds.Y.to_dict("list") == {"a": [4, 3, 2, 1], "b": [1, 0, 1, 0]}


def test_zeros_and_ones_beside_a_scale_from_zero_are_on_that_scale():
    assert set(load(frame(a=[0, 1, 2, 3]), targets="a,b").scales) == {"a", "b"}
    assert set(load(frame(a=[1, 2, 3, 4]), targets="a,b").scales) == {"a"}


def test_none_and_na_stay_categories():
    data = frame(region=["NA", "EU", "NA", ""], a=["None", "Some", "Many", "None"])
    ds = load(data, targets="a", levels="None,Some,Many")
    assert ds.X["region"].tolist()[:3] == ["NA", "EU", "NA"]
    assert ds.Y["a"].tolist() == [1, 2, 3, 1]
    assert load(data, targets="a", missing="NA").X["region"].count() == 1


def test_a_missing_code_can_be_confined_to_some_columns():
    data = frame(age=[9, 10, 9, 12], a=[1, 9, 3, 4])
    ds = load(data, targets="a", missing="a=9")
    assert (ds.Y["a"].count(), ds.X["age"].count()) == (3, 4)
    assert load(data, targets="a", missing=9).X["age"].count() == 2
    assert data["a"].tolist() == [1, 9, 3, 4]


@pytest.mark.parametrize(
    "tags",
    [
        ["b;a", "A", "", "?"],
        ["b | a", "a", "", None],
        ["b, a", "a", "", None],
        [["b", "a"], np.array(["a"]), [], None],
    ],
)
def test_tags_become_labels(tags):
    ds = load(frame(tags=tags), targets="tags", ignore="a,b")
    assert ds.as_labels().Y.to_dict("list") == {"a": [1, 1, 0], "b": [1, 0, 0]}


def test_a_separator_in_brackets_belongs_to_its_tag():
    ds = load(frame(tags=["Films (DVD, TV), a) x", "a) x", "b) y, a) x", ""]), targets="tags")
    assert list(ds.Y) == ["a) x", "b) y", "Films (DVD, TV)"]


def test_labels_may_be_signs_or_ticks():
    expected = {"a": [1, 0, 0, 1], "b": [0, 0, 1, 1]}
    signs = frame(a=[1, -1, -1, 1], b=[-1, -1, 1, 1])
    assert load(signs, targets="a,b").Y.to_dict("list") == expected
    assert load(signs.assign(b=[-1, 0, 1, 1]), targets="a,b").Y["a"].min() == -1
    ticks = frame(a=["x", "", "", "x"], b=["", "", "x", "x"])
    with pytest.raises(InputError, match="levels=',x'"):
        load(ticks, targets="a,b")
    assert load(ticks, targets="a,b", levels=",x").Y.to_dict("list") == expected


@pytest.mark.parametrize("pattern", ["{0},{1}", "{0}:{1}", '"{0}", "{1}"', "2,3", "3:2"])
def test_questions_with_commas_and_colons_can_be_named(pattern):
    names = ["Agree, or not: [I read, often]", "Agree, or not: [I write]"]
    data = frame().set_axis(["x", *names], axis=1)
    assert list(load(data, targets=pattern.format(*names)).Y) == names


@pytest.mark.parametrize("answer", ["3 or more", "3+", "3-5", "<1", "over 2"])
def test_an_open_ended_answer_among_few_numbers_is_a_category(answer):
    ds = load(frame(60, kids=["0", "1", "2"] * 19 + ["0", "1", answer]), targets="a,b")
    assert set(ds.X["kids"]) == {"0", "1", "2", answer}


def test_a_code_far_off_an_inputs_scale_is_a_gap_unless_it_is_kept():
    scale = [1, 2, 3, 4, 5] * 11 + [1, 2, 3, 4]
    data = frame(60, q=[*scale, 99], r=[*scale, -9], count=[0, *scale[1:], 9], age=[*range(30)] * 2)
    data.loc[0, "age"] = 99
    assert load(data, targets="a,b").X.isna().sum().tolist() == [0, 1, 1, 0, 0]
    assert load(data, targets="a,b", keep="q").X["q"].max() == 99


def test_classes_with_commas_are_not_tags():
    assert (
        load(frame(a=["yes, often", "yes, once", "never", "never"]), targets="a").kind == "single"
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ID", np.arange(60) % 7),
        ("StudentID", np.arange(60) % 7),
        ("Vpisna številka", np.random.default_rng(0).choice(90_000, 60, replace=False)),
        ("subject", [f"S{i // 3}" for i in range(60)]),
        ("comments", [f"text {i}" if i % 10 == 0 else "" for i in range(60)]),
        ("kid", np.arange(60) + 1),
        ("kid", np.random.default_rng(0).permutation(60) + 500),
        ("kid", np.arange(60) ** 2),
        ("kid", [f"S{i}" for i in range(60)]),
    ],
)
def test_an_id_is_left_out_and_named_unless_it_is_kept(name, values):
    data = frame(60, **{name: values})
    ds = load(data, targets="a,b")
    assert list(ds.X) == ["x"]
    assert f"{name}: " in ds.describe().partition("Left out")[2]
    assert name in load(data, targets="a,b", keep=name).X


def test_measurements_are_not_taken_for_ids():
    pay = np.random.default_rng(0).choice(90_000, 60, replace=False)
    ds = load(frame(60, pay=pay, paid=pay % 9, index=pay / 7), targets="a,b")
    assert list(ds.X) == ["x", "pay", "paid", "index"]
    assert "whole number in pay;" in ds.describe()


def test_rows_with_one_id_form_a_group():
    data = frame(60, person_id=np.arange(60) // 2)
    assert load(data, targets="a,b").groups.nunique() == 30
    assert load(data, targets="a,b", group="").groups is None


def test_roles_as_text_from_a_command_line():
    data = frame(**{"Who": list("pqrs"), "Class": list("uuvv"), "a, b": [1, 2, 1, 2], "z": 1.5})
    ds = load(data, targets="A, B ", id="who", group="class", ignore="z", nominal="x")
    assert list(ds.Y) == ["a, b"]
    ds = load(data, targets="b,a", id="who", group="class", ignore='"a, b",z', nominal="x")
    assert (list(ds.Y), list(ds.X), ds.X["x"].dtype) == (["b", "a"], ["x"], "category")
    assert (ds.ids["Who"].tolist(), ds.groups.nunique()) == (list("pqrs"), 2)


def test_dates_lists_and_empty_columns_are_left_out_with_reasons():
    data = frame(
        day=pd.date_range("2020", periods=4), text=["1. 2. 2020"] * 4, parts=[[1]] * 4, void=""
    )
    ds = load(data, targets="a,b")
    assert [reason[:5] for reason in ds.left_out.values()] == ["dates", "dates", "lists", "empty"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"grade": 1}, {"targets": "a,grde"}, "no column 'grde'. Did you mean 'grade'"),
        ({}, {"targets": None}, "give targets, from: x, a, b"),
        ({}, {"id": "a"}, "both targets and id"),
        ({}, {"ignore": "x"}, "No column is left"),
        ({"a": "yes"}, {}, "'a' has only one class"),
        ({"a": [1, None, 1, None]}, {}, "gap, not a no"),
        ({"a": ""}, {}, "'a' is empty"),
        ({"a": [1, 2, 2, 1]}, {"cut": "2"}, "'a' has only one class when cut after 2"),
        ({"a": [1, 2, 99, 4]}, {"cut": 2}, "row 3: '99'.*no answer"),
        ({"a": [1, 2, "tree", 4]}, {}, "row 3: 'tree'"),
        ({"a": OFTEN}, {"levels": OFTEN[:3]}, "row 4: 'always'.*none of the levels"),
        ({"a": OFTEN}, {"levels": OFTEN, "cut": "daily"}, "neither a number nor a level"),
        ({}, {"levels": "no,No"}, "different values"),
        ({"kids": ["None", "None", "1", "2"]}, {}, "'None' in column 'kids'"),
        ({"g": ["u", None, "v", "v"]}, {"group": "g"}, "row 2.*needs a group"),
        ({}, {"tags": ";"}, "one target column"),
        ({}, {"decimal": ";"}, "decimal"),
    ],
)
def test_what_cannot_be_meant_gets_one_clear_line(columns, options, message):
    with pytest.raises(InputError, match=message):
        load(frame(**columns), **{"targets": "a,b", **options})
