"""The arrays that Python hands to the compiled kernels, which allocate nothing themselves."""

from typing import NamedTuple

import numpy as np

LEAF = -1
ABSENT = 2**32 - 1  # in an array of row numbers
VARIANCE, GAIN, GAIN_RATIO = range(3)
# Weights are sums of fractions once an input is missing; closer than this, they are equal.
TINY = 1e-9


class Columns(NamedTuple):
    """The inputs, sorted once: each column's entries from high to low, then its missing ones.

    Entries equal to the column's ``base`` are left out, so a sparse or 0/1 column is short.
    The column (3, 0, NaN, 5, 0) with base 0 has rows (3, 0, 2) and values (5, 3, NaN).
    """

    segments: np.ndarray  # (columns with entries, 3): the column, its first entry, its end
    row: np.ndarray
    value: np.ndarray
    base: np.ndarray
    n_levels: np.ndarray  # declared categories of each column; 0 if it is numeric
    cells: np.ndarray  # empty, or (segments, rows, 2): a value, and its position; the base is last


class Outputs(NamedTuple):
    """The targets as a CSR matrix with one *output* for each numeric target and each class.

    A target with missing values has one more output, which marks them.
    """

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    scale: np.ndarray  # the root of each output's weight in the variance; 0 for a marker
    marker: np.ndarray  # the output that marks where this one is missing, or -1
    first: np.ndarray  # target j has the outputs first[j] to first[j + 1] - 1


class Rules(NamedTuple):
    """How to grow a tree."""

    heuristic: int
    min_weight: float
    max_depth: int
    critical: np.ndarray  # the F-test's critical value by degrees of freedom; empty if it is off
    nominal_subsets: bool
    n_drawn: int  # inputs tried at each node
    random_cuts: bool  # one random test for each input, as in extra trees


# What a row reads at each step lies together, which saves cache misses in a large forest.
NODE = np.dtype([("threshold", np.float64), ("feature", np.int32), ("yes", np.uint32)], align=True)


class Tests(NamedTuple):
    """The tests of a tree. The root is node 0, and children come after their parent.

    In a `NODE`, ``feature`` is the input, or `LEAF`. ``yes`` is the child for values above
    ``threshold``, and the "no" child is the next node. A nominal test has the threshold NaN.
    """

    node: np.ndarray
    subset: np.ndarray  # category c is "yes" if members[subset[node] + c]; -1 (unseen) never is
    share: np.ndarray  # the part of the known weight that went to "yes"
    members: np.ndarray

    @property
    def feature(self) -> np.ndarray:
        return self.node["feature"]

    @property
    def yes(self) -> np.ndarray:
        return self.node["yes"]

    def replaced(self, field: str, values: np.ndarray) -> "Tests":
        """A copy with other values in one field of the nodes."""
        node = self.node.copy()
        node[field] = values
        return self._replace(node=node)


class Items(NamedTuple):
    """Rows on their way down a tree, each at a node and with a weight."""

    row: np.ndarray
    node: np.ndarray
    weight: np.ndarray
    order: np.ndarray  # scratch space: the items, grouped by node, ...
    stack: np.ndarray  # ... and the groups still to be dealt
    stragglers: np.ndarray
