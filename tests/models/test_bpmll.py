import numpy as np
import pytest
from sklearn.datasets import make_multilabel_classification

import thesis_lib as tl
from thesis_lib import BPMLL
from thesis_lib.models.bpmll import ideal_thresholds, mean_loss
from thesis_lib.models.inputs import compact, dense


def test_the_loss_of_one_row_by_hand():
    assert mean_loss([[0.5, -0.5, 0]], [[1, 0, 0]]) == pytest.approx(
        (np.exp(-1) + np.exp(-0.5)) / 2
    )


def test_ideal_thresholds_by_hand():
    outputs = np.tile([0.8, 0.2, -0.6], (4, 1))
    Y = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0], [1, 1, 1]])
    assert ideal_thresholds(outputs, Y) == pytest.approx([0.5, 0.5, 0.9, -0.7])


def test_each_row_is_cut_at_its_own_threshold():
    X, Y = make_multilabel_classification(300, random_state=0)
    model = BPMLL(random_state=0).fit(X, Y)
    outputs = 2 * model.predict_proba(X) - 1
    cuts = model.thresholds(outputs)
    np.testing.assert_array_equal(model.predict(X), outputs > cuts[:, None])
    ideal = ideal_thresholds(outputs, Y)
    assert cuts.mean() == pytest.approx(ideal.mean())
    assert np.mean((cuts - ideal) ** 2) < 0.99 * ideal.var()  # better than any one cut
    assert model.loss_curve_[-1] < 0.6 * model.loss_curve_[0]


def test_rows_with_no_labels_or_all_are_learned_too():
    X = np.linspace(-1, 1, 40)[:, None]
    for Y in (X > 0, np.tile(X > 0, 3)):
        assert (BPMLL(random_state=0).fit(X, Y).predict(X) == Y).mean() >= 0.95


def test_rows_with_a_missing_label_are_left_out():
    X, Y = make_multilabel_classification(60, random_state=0)
    gappy = Y.astype(float)
    gappy[50:, 0] = np.nan
    with_gaps, without = (
        BPMLL(random_state=0).fit(X, gappy),
        BPMLL(random_state=0).fit(X[:50], Y[:50]),
    )
    np.testing.assert_array_equal(with_gaps.predict_proba(X), without.predict_proba(X))


def accuracy(name, form=lambda X: X):
    train, test = tl.load(name).standard_split()
    model = BPMLL(random_state=0).fit(form(train.X), train.Y)
    return tl.score(test.Y, model.predict(form(test.X)))["accuracy"]


# Mulan's accuracy less 0.03, or a higher floor where Mulan fails.
FLOORS = {"emotions": 0.533, "flags": 0.501, "birds": 0.418, "yeast": 0.479}
FLOORS |= {"scene": 0.65, "medical": 0.62, "enron": 0.40}


@pytest.mark.parametrize("name", FLOORS)
def test_accuracy_on_the_standard_split(name, mirror):
    assert accuracy(name) >= FLOORS[name]


def test_words_are_learned_from_a_dense_array_too(mirror):
    assert accuracy("medical", lambda X: dense(compact(X))) >= FLOORS["medical"]
