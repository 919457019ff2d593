"""The compiled kernels that send rows down a grown tree: to predict, and to prune as C4.5 does."""

from math import isnan, sqrt
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from scipy import sparse

from ..compiled import kernel
from ..inputs import Matrix
from .layout import LEAF, TINY, Items, Outputs, Tests

compiled = kernel(_nrt=False, error_model="numpy")
step = register_jitable(_nrt=False, error_model="numpy")

BATCH = 256
CONFIDENCE, Z = 0.25, 0.6744897501960817  # C4.5's confidence level, and its normal quantile


class Table(NamedTuple):
    """Inputs by row: the three arrays of a CSR matrix, or a flattened array and no ``indptr``."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    width: int


def as_table(X: Matrix) -> Table:
    """``X`` in the one form that the kernels are compiled for."""
    indices = indptr = np.empty(0)
    if sparse.issparse(X):
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        indices, indptr = X.indices, X.indptr
    data = np.ravel(X.data if sparse.issparse(X) else X).view()
    data.flags.writeable = False
    return Table(data, indices.astype(np.int32), indptr.astype(np.int64), X.shape[1])


def new_items(size: int) -> Items:
    """Room for so many items."""
    return Items(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size))


def reach(tests: Tests, X: Table, rows: np.ndarray) -> Items:
    """The leaves that ``rows`` reach. A row with a missing value is divided among several."""
    n, size = len(rows), len(rows)
    while True:
        items = new_items(size)
        items.row[:n], items.node[:n], items.weight[:n] = rows, 0, 1
        n_items = descend(tests, X, items, n, np.empty(BATCH, np.uint32))
        if n_items >= 0:
            return Items._make(array[:n_items] for array in items)
        size *= 4


@step
def _stored(data: np.ndarray, indices: np.ndarray, start: int, end: int, column: int) -> float:
    """A value of a sparse row, by bisection without branches."""
    size = end - start
    while size > 1:
        half = size >> 1
        start += half * (indices[start + half] <= column)
        size -= half
    return data[start] if size == 1 and indices[start] == column else 0.0


@register_jitable(_nrt=False, forceinline=True)
def _branch(tests: Tests, node: int, X: Table, row: int) -> int:
    """0 for "yes", 1 for "no", -1 if the value is missing."""
    column, threshold = tests.feature[node], tests.threshold[node]
    if len(X.indptr) == 0:
        value = X.data[np.uint64(np.int64(row) * X.width + column)]
    else:
        value = _stored(X.data, X.indices, X.indptr[row], X.indptr[row + 1], column)
    if isnan(value):
        return -1
    if isnan(threshold):
        return 1 - np.int64(tests.members[np.int64(tests.subset[node]) + int(value)])
    return np.int64(value <= threshold)


@compiled
def descend(tests: Tests, X: Table, items: Items, n_items: int, active: np.ndarray) -> int:
    """Move the items to their leaves, in place; return their new number, or -1 if out of room.

    A batch of items takes each step together, so that the processor overlaps their reads and has
    no branch to guess. At a missing value an item goes to "yes", and a new one starts at "no".
    """
    done = 0
    while done < n_items:
        n_active, stop = 0, min(n_items, done + len(active))
        for item in range(done, stop):
            active[n_active] = item
            n_active += tests.feature[items.node[item]] != LEAF
        done = stop
        while n_active > 0:
            moving, n_active = active[:n_active], 0
            for item in moving:
                node = items.node[item]
                branch = _branch(tests, node, X, items.row[item])
                if branch < 0:
                    if n_items == len(items.row):
                        return -1
                    items.row[n_items], items.node[n_items] = items.row[item], tests.yes[node] + 1
                    items.weight[n_items] = items.weight[item] * (1 - tests.share[node])
                    items.weight[item] *= tests.share[node]
                    n_items, branch = n_items + 1, 0
                child = np.uint32(tests.yes[node] + branch)
                items.node[item], active[np.uint64(n_active)] = child, item
                n_active += tests.feature[child] != LEAF
    return n_items


@compiled
def add_leaves(
    out: np.ndarray, items: Items, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray
) -> None:
    """Add to each item's row of ``out`` its weight times its leaf's row of a CSR matrix."""
    for item in range(len(items.row)):
        totals, leaf, weight = out[items.row[item]], items.node[item], items.weight[item]
        for entry in range(indptr[leaf], indptr[leaf + 1]):
            totals[indices[entry]] += weight * data[entry]


@step
def _errors(sums: np.ndarray, weight: float, Y: Outputs) -> float:
    """The known weight outside the majority class, averaged over the targets."""
    total = 0.0
    for target in range(len(Y.first) - 1):
        marker = Y.marker[Y.first[target]]
        known = weight - (sums[marker] if marker >= 0 else 0.0)
        largest, unlisted = 0.0, known  # the zeros of a 0/1 label have no output
        for count in sums[Y.first[target] : Y.first[target + 1]]:
            largest, unlisted = max(largest, count), unlisted - count
        total += known - max(largest, unlisted)
    return total / (len(Y.first) - 1)


@step
def _pessimistic(errors: float, weight: float) -> float:
    """C4.5's upper estimate of a leaf's errors."""
    if weight < TINY:
        return 0.0
    whole = max(errors, 1.0)
    if whole + 0.5 >= weight:
        upper = max(weight, whole)
    else:
        f = (whole + 0.5) / weight
        spread = Z * sqrt(f / weight - f * f / weight + Z * Z / (4 * weight * weight))
        upper = weight * (f + Z * Z / (2 * weight) + spread) / (1 + Z * Z / weight)
    if errors >= 1:
        return upper
    flawless = weight * (1 - CONFIDENCE ** (1 / weight))
    return flawless + errors * (upper - flawless)


@step
def _add_row(sums: np.ndarray, row: int, weight: float, Y: Outputs) -> None:
    for entry in range(Y.indptr[row], Y.indptr[row + 1]):
        sums[Y.indices[entry]] += weight * Y.data[entry]


class Pruning(NamedTuple):
    """The tallies that C4.5 changes, and its scratch space."""

    weight: np.ndarray
    sums: np.ndarray  # has one spare row at the end
    estimate: np.ndarray  # by node: the summed estimate of its leaves
    start: np.ndarray  # by node: its rows' place in `held`, and the end of all that it needs
    stop: np.ndarray
    top: np.ndarray
    stack: np.ndarray
    held: Items
    moved: Items
    active: np.ndarray
    head: np.ndarray  # by leaf, and by moved item: a linked list of the items that reach it
    link: np.ndarray


@step
def _collapse(tests: Tests, Y: Outputs, state: Pruning) -> None:
    """Make a leaf of each subtree that corrects no training error."""
    below = state.estimate
    for node in range(len(tests.feature) - 1, -1, -1):
        own = below[node] = _errors(state.sums[node], state.weight[node], Y)
        if tests.feature[node] != LEAF:
            below[node] = below[tests.yes[node]] + below[tests.yes[node] + 1]
            if below[node] >= own - 1e-3:
                tests.feature[node] = LEAF


@step
def _deal(tests: Tests, node: int, X: Table, state: Pruning) -> bool:
    """Give the node's rows to its children: in place, or as copies if some go to both."""
    held, moved = state.held, state.moved
    start, n = state.start[node], state.stop[node] - state.start[node]
    n_missing = 0
    for i in range(n):
        branch = _branch(tests, node, X, held.row[start + i])
        moved.row[i], moved.weight[i] = held.row[start + i], held.weight[start + i]
        state.link[i] = branch
        n_missing += branch < 0
    at = state.top[node] if n_missing else start
    if at + n + n_missing > len(held.row):
        return False
    for side in range(2):
        child, share = tests.yes[node] + side, 1 - tests.share[node] if side else tests.share[node]
        state.start[child], state.top[child] = (
            at,
            state.top[node] + (n_missing > 0) * (n + n_missing),
        )
        for i in range(n):
            if state.link[i] != 1 - side:
                held.row[at] = moved.row[i]
                held.weight[at] = moved.weight[i] * (share if state.link[i] < 0 else 1.0)
                at += 1
        state.stop[child] = at
    return True


@step
def _raised(tests: Tests, heavy: int, light: int, X: Table, Y: Outputs, state: Pruning) -> float:
    """The estimate for ``heavy`` if its sibling's rows joined its own; -1 if out of room."""
    moved, start, n = state.moved, state.start[light], state.stop[light] - state.start[light]
    for i in range(n):
        moved.row[i], moved.weight[i] = state.held.row[start + i], state.held.weight[start + i]
        moved.node[i] = heavy
    n = descend(tests, X, moved, n, state.active)
    if n < 0:
        return -1.0
    for i in range(n):
        state.link[i], state.head[moved.node[i]] = state.head[moved.node[i]], i
    estimate, sums = state.estimate[heavy], state.sums[-1]
    for leaf in moved.node[:n]:
        item, weight = state.head[leaf], state.weight[leaf]
        if item < 0:
            continue
        for output in range(len(sums)):
            sums[output] = state.sums[leaf, output]
        while item >= 0:
            _add_row(sums, moved.row[item], moved.weight[item], Y)
            weight, item = weight + moved.weight[item], state.link[item]
        estimate += _pessimistic(_errors(sums, weight, Y), weight) - state.estimate[leaf]
        state.head[leaf] = -1
    return estimate


@compiled
def prune_c45(tests: Tests, X: Table, Y: Outputs, state: Pruning) -> bool:
    """Prune in place, from the training rows in ``state.held``; False if out of room.

    Bottom up, a node keeps its subtree, becomes a leaf or is replaced by its heavier child,
    whichever has the lowest estimate; the simpler choice has an advantage of 0.1.
    """
    _collapse(tests, Y, state)
    state.stack[0], depth = 0, 1  # a node is stacked as itself on the way down, as ~node going up
    while depth > 0:
        depth -= 1
        node = state.stack[depth]
        if node >= 0 and tests.feature[node] != LEAF:
            if not _deal(tests, node, X, state):
                return False
            state.stack[depth], state.stack[depth + 1] = ~node, tests.yes[node]
            state.stack[depth + 2] = tests.yes[node] + 1
            depth += 3
            continue
        if node >= 0:
            sums, weight = state.sums[node], 0.0
            for output in range(len(sums)):
                sums[output] = 0.0
            for i in range(state.start[node], state.stop[node]):
                _add_row(sums, state.held.row[i], state.held.weight[i], Y)
                weight += state.held.weight[i]
            state.weight[node] = weight
            state.estimate[node] = _pessimistic(_errors(sums, weight, Y), weight)
            continue
        node = ~node
        yes, no = np.int64(tests.yes[node]), tests.yes[node] + 1
        sums, weight = state.sums[node], state.weight[yes] + state.weight[no]
        for output in range(len(sums)):
            sums[output] = state.sums[yes, output] + state.sums[no, output]
        state.weight[node] = weight
        heavy, light = (yes, no) if state.weight[yes] > state.weight[no] + TINY else (no, yes)
        as_leaf = _pessimistic(_errors(sums, weight, Y), weight)
        as_tree = state.estimate[node] = state.estimate[yes] + state.estimate[no]
        raised = _raised(tests, heavy, light, X, Y, state)
        if raised < 0:
            return False
        if as_leaf <= min(as_tree, raised) + 0.1:
            tests.feature[node], state.estimate[node] = LEAF, as_leaf
        elif raised <= as_tree + 0.1:
            tests.feature[node], tests.yes[node] = tests.feature[heavy], tests.yes[heavy]
            tests.threshold[node], tests.subset[node] = tests.threshold[heavy], tests.subset[heavy]
            tests.share[node] = tests.share[heavy]
            state.stack[depth] = node
            depth += 1
    return True
