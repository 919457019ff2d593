"""Ensembles whose members each see the labels differently: in small sets, or in another order."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.multioutput import ClassifierChain
from sklearn.utils import check_random_state

from .base import seeded
from .members import MemberEnsemble, YesOrNoEnsemble, class_scores, fit_member
from .parameters import check_count
from .transforms import LabelPowerset


def draw_subsets(n_labels: int, size: int, n_subsets: int, rng: Any) -> list[list[int]]:
    """Distinct random sets of ``size`` labels. The first few cover every label between them."""
    shuffled = np.resize(rng.permutation(n_labels), (math.ceil(n_labels / size), size))
    subsets = dict.fromkeys(tuple(sorted(subset)) for subset in shuffled.tolist())
    while len(subsets) < n_subsets:
        subsets[tuple(sorted(rng.choice(n_labels, size, replace=False).tolist()))] = None
    return [list(subset) for subset in subsets][:n_subsets]


class RAkEL(MemberEnsemble):
    """Random k-labelsets: label powerset on many small sets of labels, and a vote.

    A label is on when at least half of the members that cover it say so (Tsoumakas and Vlahavas,
    2007). Unlike the paper's, the first sets are drawn so that no label is left out.

    Parameters
    ----------
    estimator : classifier, optional
        The single-label learner under each member.
    k : int
        The size of a set, or all labels if there are fewer.
    n_estimators : int, optional
        The number of sets: twice the number of labels by default, and at most all distinct ones.
        It must be enough to cover every label.
    random_state : int, RandomState or None

    Attributes
    ----------
    subsets_ : list of list of int
        The label positions of each member.
    estimators_ : list of LabelPowerset

    Examples
    --------
    >>> X, Y = [[0], [9]] * 10, [[1, 0, 1, 0], [0, 1, 0, 1]] * 10
    >>> RAkEL(random_state=0).fit(X, Y).predict([[9]]).tolist()
    [[0, 1, 0, 1]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        k: int = 3,
        n_estimators: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        """Draw the sets, and fit label powerset on each."""
        check_count("k", self.k)
        learner, X, Y = self._read_training(self._learner(), X, Y)
        member = LabelPowerset(learner)
        rng = check_random_state(self.random_state)
        q = Y.shape[1]
        size, wanted = min(self.k, q), 2 * q if self.n_estimators is None else self.n_estimators
        check_count("n_estimators", wanted, math.ceil(q / size))
        self.subsets_ = draw_subsets(q, size, min(wanted, math.comb(q, size)), rng)
        self.estimators_ = [seeded(member, rng).fit(X, Y[:, subset]) for subset in self.subsets_]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each label, its share of the votes, with half a vote added on each side."""
        X = self._read(X)
        votes = np.zeros((X.shape[0], len(self.classes_)))
        for subset, member in zip(self.subsets_, self.estimators_, strict=True):
            votes[:, subset] += member.predict(X)
        return (votes + 0.5) / (np.bincount(np.ravel(self.subsets_)) + 1)

    def predict(self, X: Any) -> np.ndarray:
        """The labels that get at least half of their votes."""
        return (self.predict_proba(X) >= 0.5).astype(int)


class ChainEnsemble(YesOrNoEnsemble):
    """Classifier chains in random orders, each on a bootstrap sample (Read et al., 2011).

    In a chain, the classifier of a label also sees the labels before it: the true ones in
    training, the predicted ones afterwards. A label is on when its mean probability over the
    chains is at least one half. Chains add columns to a matrix, so inputs are always encoded.

    Parameters
    ----------
    estimator : classifier, optional
    n_estimators : int
        The number of chains.
    random_state : int, RandomState or None

    Attributes
    ----------
    estimators_ : list of sklearn.multioutput.ClassifierChain
    orders_ : ndarray of shape (n_estimators, n_labels)

    Examples
    --------
    >>> X, Y = [[0], [9]] * 10, [[1, 0, 1], [0, 1, 0]] * 10
    >>> ChainEnsemble(random_state=0).fit(X, Y).predict([[0]]).tolist()
    [[1, 0, 1]]
    """

    _always_encodes = True

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 10, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, Y: Any) -> Self:
        """Fit each chain on its own sample of the rows, in its own order of the labels."""
        check_count("n_estimators", self.n_estimators)
        learner, X, Y = self._read_training(self._learner(), X, Y)
        rng = check_random_state(self.random_state)
        self.orders_ = np.array([rng.permutation(Y.shape[1]) for _ in range(self.n_estimators)])
        self.estimators_ = []
        for order in self.orders_:
            rows = rng.randint(len(Y), size=len(Y))
            chain = ClassifierChain(seeded(_Link(learner), rng), order=order)
            self.estimators_.append(chain.fit(X[rows], Y[rows]))
        return self

    def _scores(self, X: Any) -> np.ndarray:
        X = self._read(X)
        return np.mean([chain.predict_proba(X) for chain in self.estimators_], axis=0)


class _Link(ClassifierMixin, BaseEstimator):
    """One label of a chain. A bootstrap sample can miss a rare label, which this survives."""

    def __init__(self, estimator: Any, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_ = np.array([0, 1])
        self.estimator_ = fit_member(self.estimator, X, y, check_random_state(self.random_state))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return class_scores(self.estimator_, X, 2)

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] >= 0.5).astype(int)
