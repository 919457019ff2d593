"""Three ways to turn a multi-label problem into single-label ones (Tsoumakas and Katakis, 2007).

Each takes any scikit-learn classifier, and the inputs as loaded: a learner that needs plain
numbers gets them through an `Encoder`. With no classifier given, it is `lasso_logistic`.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .base import seeded
from .inputs import take_rows
from .members import MemberEnsemble, YesOrNoEnsemble, class_scores, fit_member, gives_probabilities
from .parameters import check_count
from .thresholds import Rule, Thresholds, held_out_scores, tune_thresholds


def copy_instances(Y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The row and the class of each copy. A row has one copy for each of its labels.

    >>> [part.tolist() for part in copy_instances([[1, 0, 1], [0, 0, 0], [0, 1, 0]])]
    [[0, 0, 2], [0, 2, 1]]
    """
    rows, labels = np.nonzero(np.asarray(Y))
    return rows, labels


def number_label_sets(Y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct label sets in sorted order, and the position of each row's set among them.

    >>> [part.tolist() for part in number_label_sets([[1, 0], [0, 1], [1, 0]])]
    [[[0, 1], [1, 0]], [1, 0, 1]]
    """
    Y = np.asarray(Y)
    packed = np.packbits(Y.astype(bool), axis=1)  # eight labels a byte sort far faster
    _, first, classes = np.unique(packed, axis=0, return_index=True, return_inverse=True)
    return Y[first], classes


class BinaryRelevance(YesOrNoEnsemble):
    """One-vs-all: one yes-or-no classifier for each label.

    A label is on when its classifier gives it a probability of at least one half. A label that
    is constant in training keeps that value. The predicted set can be empty.

    Parameters
    ----------
    estimator : classifier, optional
        The base learner. If it has a method ``fit_each(X, Y)``, which returns one fitted clone
        for each column of ``Y``, all labels are trained in that one call.
    random_state : int, RandomState or None
        Seeds the clones of a base learner that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The classifier of each label. The labels of a ``KNeighborsClassifier`` all have the same
        neighbours, so they share one multi-output classifier.

    Examples
    --------
    >>> X, Y = [[0], [9]] * 10, [[1, 0], [0, 1]] * 10
    >>> BinaryRelevance().fit(X, Y).predict([[0.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        """Fit a classifier for each column of ``Y``."""
        learner, X, Y = self._read_training(self._learner(), X, Y)
        rng = check_random_state(self.random_state)
        varied = np.flatnonzero(Y.min(axis=0) != Y.max(axis=0))
        together = {}
        self._shared = varied[:0]
        if len(varied) > 1 and isinstance(learner, KNeighborsClassifier):
            self._shared = varied
            together = dict.fromkeys(varied, fit_member(learner, X, Y[:, varied], rng))
        elif len(varied) > 1 and hasattr(learner, "fit_each"):
            members = seeded(learner, rng).fit_each(X, Y[:, varied])
            together = dict(zip(varied, members, strict=True))
        self.estimators_ = [
            together[j] if j in together else fit_member(learner, X, Y[:, j], rng)
            for j in range(Y.shape[1])
        ]
        return self

    def _scores(self, X: Any) -> np.ndarray:
        X = self._read(X)
        scores = np.empty((X.shape[0], len(self.classes_)))
        if self._shared.size:
            votes = self.estimators_[self._shared[0]].predict_proba(X)
            scores[:, self._shared] = np.column_stack([shares[:, 1] for shares in votes])
        for j in np.setdiff1d(range(scores.shape[1]), self._shared):
            scores[:, j] = class_scores(self.estimators_[j], X, 2)[:, 1]
        return scores


class InstanceCopy(MemberEnsemble):
    """Copy each row once for each of its labels, and fit one classifier whose classes are labels.

    The classifier gives a distribution over the labels, and the method as published does not say
    how that becomes a set. Our rule: a label is on when its share reaches a fraction of the row's
    largest share, and also a floor. Both numbers are chosen to maximise ``measure`` on inner folds
    of the training rows. Rows without a label have no copy, so the classifier never sees them;
    they count in choosing the rule, and the floor lets a predicted set be empty.

    Parameters
    ----------
    estimator : classifier, optional
    rule : {"relative", "global", "per_label", "cardinality"} or None
        How shares become a set: see `tune_thresholds`. None tunes nothing, and keeps the labels
        with at least an even share, 1 / labels.
    measure : str
        The set measure that the rule is tuned for.
    cv : int
        The number of inner folds.
    random_state : int, RandomState or None
        Seeds the inner folds, and a base learner that has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier or None
        Its classes are the labels' positions. None if no training row has a label.
    thresholds_ : Thresholds

    Examples
    --------
    >>> X, Y = [[0], [9]] * 10, [[1, 1, 0], [0, 0, 1]] * 10
    >>> InstanceCopy(random_state=0).fit(X, Y).predict([[0], [9]]).tolist()
    [[1, 1, 0], [0, 0, 1]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Rule | None = "relative",
        measure: str = "accuracy",
        cv: int = 2,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.measure = measure
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        """Fit the classifier on the copies, then learn the rule on inner folds."""
        check_count("cv", self.cv, 2)
        learner, inputs, labels = self._read_training(self._learner(), X, Y)
        rng = check_random_state(self.random_state)
        # A row's copies tie for a learner such as kNN, which would favour the earlier labels.
        rows, classes = rng.permutation(np.transpose(copy_instances(labels))).T
        self.estimator_ = (
            fit_member(learner, take_rows(inputs, rows), classes, rng) if rows.size else None
        )
        self.thresholds_ = Thresholds(1 / labels.shape[1])
        if self.rule is not None and len(labels) > 1:
            untuned = _Shares(learner, rule=None, random_state=rng.randint(2**31 - 1))
            scores = held_out_scores(untuned, inputs, labels, self.cv, rng)
            self.thresholds_ = tune_thresholds(scores, labels, self.rule, self.measure)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The labels that pass the learned rule."""
        shares = self._shares(X)
        return self.thresholds_.apply(shares)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The distribution over labels. A row sums to 1, however many labels it has."""
        return self._shares(X)

    def _shares(self, X: Any) -> np.ndarray:
        X = self._read(X)
        if self.estimator_ is None:
            return np.zeros((X.shape[0], len(self.classes_)))
        return class_scores(self.estimator_, X, len(self.classes_))


class _Shares(InstanceCopy):
    """For the inner folds: gives its shares even if the base learner has no probabilities."""

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._shares(X)


class LabelPowerset(MemberEnsemble):
    """Treat each label set seen in training as one class of a single classifier.

    The prediction is the likeliest set, so it is always one that was seen. The empty set is a
    class like any other. A label's probability is the sum over the sets that hold it.

    Parameters
    ----------
    estimator : classifier, optional
    seen_more_than : int
        Keep only the sets that more than this many training rows have, and drop the other rows.
        If no set is that common, the commonest are kept.
    random_state : int, RandomState or None
        Seeds a base learner that has no seed of its own.

    Attributes
    ----------
    label_sets_ : ndarray of shape (n_sets, n_labels)
    counts_ : ndarray of shape (n_sets,)
        How many training rows have each set.
    estimator_ : classifier
        Its classes are positions in ``label_sets_``.

    Examples
    --------
    >>> X, Y = [[0], [1], [5], [8], [9]], [[1, 0], [1, 0], [1, 1], [0, 1], [0, 1]]
    >>> LabelPowerset(seen_more_than=1).fit(X, Y).label_sets_.tolist()
    [[0, 1], [1, 0]]
    """

    def __init__(
        self, estimator: Any = None, *, seen_more_than: int = 0, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.seen_more_than = seen_more_than
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        """Number the label sets, and fit the classifier on the rows of those that are kept."""
        check_count("seen_more_than", self.seen_more_than, 0)
        learner, X, Y = self._read_training(self._learner(), X, Y)
        sets, classes = number_label_sets(Y)
        counts = np.bincount(classes)
        kept = counts > min(self.seen_more_than, int(counts.max()) - 1)
        self.label_sets_, self.counts_ = sets[kept].astype(int), counts[kept]
        if not kept.all():
            rows = kept[classes]
            X, classes = take_rows(X, rows), (np.cumsum(kept) - 1)[classes[rows]]
        with warnings.catch_warnings():
            # Many rare classes are the nature of this method, not a sign of a numeric target.
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            self.estimator_ = fit_member(learner, X, classes, check_random_state(self.random_state))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The label set that the classifier chooses."""
        X = self._read(X)
        return self.label_sets_[self.estimator_.predict(X)]

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """For each label, the summed probability of the sets that hold it."""
        X = self._read(X)
        chances = class_scores(self.estimator_, X, len(self.label_sets_))
        return np.minimum(chances @ self.label_sets_.astype(float), 1)
