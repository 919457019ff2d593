"""Results on the standard splits, beside those recorded from Mulan."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import thesis_lib as tl


@cache
def split(name):
    return tl.load(name).standard_split()


def accuracy(model, name):
    train, test = split(name)
    return tl.score(test.Y, model.fit(train.X, train.Y).predict(test.X))["accuracy"]


@pytest.fixture(scope="module")
def mulan(shared, mirror):
    results = pd.read_csv(shared / "reference" / "mulan_results.csv")
    return results.set_index(["method", "dataset"])["accuracy"]


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_mlknn_scores_equal_mulans(name, shared, mirror):
    train, test = split(name)
    path = shared / "reference" / "mulan" / f"mlknn_{name}_confidences.csv"
    scores = tl.MLkNN().fit(train.X, train.Y).predict_proba(test.X)
    np.testing.assert_allclose(scores, pd.read_csv(path, index_col="row"), atol=1e-12)


@pytest.mark.parametrize("name", ["flags", "birds", "scene"])
def test_mlknn_accuracy_equals_mulans_with_nominal_inputs_too(name, mulan):
    assert accuracy(tl.MLkNN(), name) == pytest.approx(mulan["MLkNN", name], abs=1e-6)


@pytest.mark.parametrize("name", ["emotions", "flags", "birds", "scene", "yeast", "enron"])
def test_homer_is_about_as_accurate_as_mulans_or_better(name, mulan):
    assert accuracy(tl.HOMER(random_state=0), name) >= mulan["HOMER", name] - 0.03


def test_homer_learns_medical_where_some_labels_never_occur(mirror):
    assert (split("medical")[0].Y.sum() == 0).any()
    assert accuracy(tl.HOMER(random_state=0), "medical") >= 0.65


@pytest.mark.parametrize("name", ["emotions", "flags", "medical"])
@pytest.mark.parametrize(("method", "theirs"), [(tl.RAkEL, "RAkEL-LP"), (tl.ChainEnsemble, "ECC")])
def test_the_ensembles_are_about_as_accurate_as_mulans_or_better(method, theirs, name, mulan):
    assert accuracy(method(random_state=0), name) >= mulan[theirs, name] - 0.03
