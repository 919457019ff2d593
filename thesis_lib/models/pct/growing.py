"""What Python does for the grower: check the settings, sort the inputs and allocate."""

from functools import lru_cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from ...errors import InputError
from ..inputs import Matrix
from . import grower
from .layout import GAIN, GAIN_RATIO, LEAF, VARIANCE, Columns, Outputs, Rules, Tests

HEURISTICS = {"variance": VARIANCE, "gain": GAIN, "gain_ratio": GAIN_RATIO}
# The levels that CLUS looks up in a printed table, and the last df that has its own row there.
TABLED_LEVELS = {0.1: 20, 0.05: 30, 0.01: 30, 0.005: 30, 0.001: 30}
SORTED_AT_ONCE = 2**20


def check_choice(name: str, value: Any, choices: Any) -> None:
    """Refuse a setting that is not among ``choices``."""
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse a setting that is not a whole number of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")


@lru_cache(maxsize=64)
def critical_values(level: float) -> np.ndarray:
    """Upper critical values of F(1, df) for df = 1, 2, ...; the last serves all larger df."""
    if level == 1:
        return np.empty(0)
    if level not in TABLED_LEVELS:
        return special.fdtri(1, np.append(np.arange(1, 2000), 1e9), 1 - level)
    rows = np.array([*range(1, TABLED_LEVELS[level] + 1), 30, 40, 60, 120, 1e9])
    exact = special.fdtri(1, rows[np.searchsorted(rows, np.arange(1, 122))], 1 - level)
    return np.array([float(f"{value:.3g}") for value in exact])


def read_rules(model: Any, f_test: Any) -> Rules:
    """The rules that a tree's or forest's parameters state, with all inputs tried at each node."""
    smallest: Any = model.min_samples_leaf
    if not isinstance(smallest, Real) or not 0 < float(smallest) < np.inf:
        raise InputError(f"min_samples_leaf must be a number above 0, not {smallest!r}.")
    if not isinstance(f_test, Real) or not 0 < float(f_test) <= 1:
        raise InputError(f"f_test must be above 0 and at most 1 (no test), not {f_test!r}.")
    if model.max_depth is not None:
        check_count("max_depth", model.max_depth, 0)
    return Rules(
        heuristic=HEURISTICS[model.heuristic],
        min_weight=max(float(smallest), 1e-6),
        max_depth=2**62 if model.max_depth is None else int(model.max_depth),
        critical=critical_values(float(f_test)),
        nominal_subsets=bool(model.nominal_subsets),
        n_drawn=int(model.n_features_in_),
        random_cuts=False,
    )


def sort_columns(X: Matrix, categories: list[Any]) -> Columns:
    """Sort each column once. Its base is 0 in a sparse matrix, and its lowest value in an array."""
    if sparse.issparse(X):
        base, (row, value, counts) = np.zeros(X.shape[1]), _sort_sparse(X)
    else:
        base = np.nan_to_num(np.fmin.reduce(X, axis=0))
        row, value, counts = _sort_dense(X, base)
    ends, listed = np.cumsum(counts, dtype=np.int64), np.flatnonzero(counts)
    segments = np.column_stack([listed, (ends - counts)[listed], ends[listed]])
    n_levels = np.array([0 if levels is None else len(levels) for levels in categories])
    return Columns(segments, row, value, base, n_levels)


def _sort_sparse(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X = X.tocsc()
    X.sum_duplicates()
    X.eliminate_zeros()
    row, value, counts = X.indices.astype(np.uint32), X.data, np.diff(X.indptr)
    if not (value == value[:1]).all():
        order = np.lexsort((-value, np.repeat(np.arange(X.shape[1]), counts)))
        row, value = row[order], value[order]
    return row, value, counts


def _sort_dense(X: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.count_nonzero(base != X, axis=0)
    row, value = np.empty(counts.sum(), np.uint32), np.empty(counts.sum())
    start, width = 0, max(1, SORTED_AT_ONCE // len(X))
    for first in range(0, X.shape[1], width):
        block = np.ascontiguousarray(X[:, first : first + width].T)
        listed = block != base[first : first + width, None]
        order = np.argsort(-block, axis=1)
        order = order[np.take_along_axis(listed, order, axis=1)]
        stop = start + len(order)
        row[start:stop] = order
        order += np.repeat(np.arange(len(block)) * len(X), counts[first : first + width])
        value[start:stop] = block.take(order)
        start = stop
    return row, value, counts


class Grown(NamedTuple):
    """A tree as the grower leaves it."""

    tests: Tests
    nodes: grower.Nodes

    def importances(self, n_inputs: int) -> np.ndarray:
        """Genie3: S(node) - S(yes) - S(no), summed over the nodes that test each input."""
        inner = np.flatnonzero(self.tests.feature != LEAF)
        impurity, yes = self.nodes.impurity, self.tests.yes[inner]
        gains = impurity[inner] - impurity[yes] - impurity[yes + 1]
        return np.bincount(self.tests.feature[inner], gains, minlength=n_inputs).astype(float)


def grow(
    X: Columns, Y: Outputs, rules: Rules, weights: np.ndarray, seed: int = 1, *, inner_sums: bool
) -> Grown:
    """Grow a tree on the rows with a positive weight. ``seed`` is from 1 to `grower.MODULUS` - 1.

    Rows with a missing value go down both branches, so no size is known in advance. If an array
    proves too short, the tree is grown again with more room.
    """
    rows, room = np.flatnonzero(weights), 1
    while True:
        work, tests, nodes = _allocate(X, Y, len(weights), room)
        work.stacked_row[: len(rows)] = work.stacked_key[: len(rows)] = rows
        work.stacked_weight[: len(rows)] = weights[rows]
        work.random[0] = seed
        n_nodes, n_sums, n_members = grower.grow(
            X, Y, rules, len(rows), inner_sums, work, tests, nodes
        )
        if n_nodes:
            break
        room *= 3
    return Grown(
        Tests._make([*(a[:n_nodes].copy() for a in tests[:-1]), tests.members[:n_members].copy()]),
        grower.Nodes._make([*(a[:n_nodes] for a in nodes[:2]), *(a[:n_sums] for a in nodes[2:])]),
    )


def _allocate(X: Columns, Y: Outputs, n: int, room: int) -> tuple[grower.Work, Tests, grower.Nodes]:
    """Generous arrays: the system provides only the pages that get written."""
    n_outputs, n_levels = len(Y.scale), int(X.n_levels.max())
    width = grower.FIRST_SLOT + 2 * n_outputs
    n_stacked, n_entries, n_nodes = (
        room * (3 * n + 1),
        room * (3 * len(X.row) + 1),
        room * 2 * n + 2,
    )
    n_sums = room * (min(n_nodes * n_outputs, 16 * len(Y.data)) + n_outputs)
    work = grower.Work(
        pending=np.empty((room * 64, 9), np.int64),
        stacked_row=np.empty(n_stacked, np.uint32),
        stacked_key=np.empty(n_stacked, np.uint32),
        stacked_weight=np.empty(n_stacked),
        segments=np.empty((room * 32 * len(X.base), 3), np.int64),
        entry_key=np.empty(n_entries, np.uint32),
        entry_value=np.empty(n_entries),
        row=np.empty(n, np.uint32),
        key=np.empty(n, np.uint32),
        weight=np.empty(n),
        place=np.full(n, grower.ABSENT, np.uint32),
        column_place=np.empty(n + 1, np.uint32),
        column_value=np.empty(n + 1),
        norms=np.empty(n),
        live=np.empty(width, np.uint32),
        # One more than there are outputs, for the marker -1.
        slot=np.full(n_outputs + 1, grower.NO_MARKER, np.uint32),
        tally=np.empty((grower.FIRST_LEVEL + n_levels + 1, width)),
        mean=np.empty(width + 8),
        centred=np.empty(min(n * (n_outputs + 3), 20 * n + 6 * len(Y.data))),
        chosen=np.empty(n_levels, bool),
        best_subset=np.empty(n_levels, bool),
        drawn_at=np.full(len(X.base), -1),
        random=np.empty(1, np.int64),
    )
    tests = Tests(
        feature=np.empty(n_nodes, np.int32),
        threshold=np.zeros(n_nodes),
        subset=np.zeros(n_nodes, np.uint32),
        yes=np.zeros(n_nodes, np.uint32),
        share=np.zeros(n_nodes),
        members=np.empty((n_levels + 1) * n_nodes // 2 + 1, bool),
    )
    nodes = grower.Nodes(
        weight=np.empty(n_nodes),
        impurity=np.empty(n_nodes),
        sum_node=np.empty(n_sums, np.int32),
        sum_output=np.empty(n_sums, np.int32),
        sum_value=np.empty(n_sums),
    )
    return work, tests, nodes
