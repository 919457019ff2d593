"""Describing 0/1 labels: how many a row has, which sets occur, which labels go together."""

import numpy as np
import pandas as pd
from scipy import sparse


def label_sets(Y: pd.DataFrame) -> pd.Series:
    """How many rows have each set of labels, commonest first. A set is named like ``{a, b}``."""
    packed = np.packbits(Y.to_numpy(dtype=bool), axis=1)
    _, first, counts = np.unique(packed, axis=0, return_index=True, return_counts=True)
    names = np.array([str(name) for name in Y.columns], dtype=object)
    sets = ["{" + ", ".join(names[row]) + "}" for row in Y.to_numpy(dtype=bool)[first]]
    rows = pd.Series(counts, pd.Index(sets, name="label set"), name="rows")
    return rows.sort_values(ascending=False, kind="stable")


def label_statistics(Y: pd.DataFrame) -> dict[str, float]:
    """The figures by which multi-label data sets are usually compared.

    Cardinality is the mean number of labels in a row, and density is that number as a share of
    all labels.

    >>> label_statistics(pd.DataFrame({"a": [1, 1, 0, 1], "b": [0, 1, 0, 0]}))["cardinality"]
    1.0
    """
    sizes, sets = Y.sum(axis=1), label_sets(Y)
    return {
        "rows": len(Y),
        "labels": Y.shape[1],
        "cardinality": float(sizes.mean()),
        "density": float(sizes.mean() / Y.shape[1]),
        "label sets": len(sets),
        "sets seen once": int((sets == 1).sum()),
        "rows without a label": int((sizes == 0).sum()),
    }


def cooccurrence(Y: pd.DataFrame) -> pd.DataFrame:
    """Labels x labels: the rows that have both. The diagonal counts each label's own rows."""
    labels = sparse.csr_array(Y.to_numpy(dtype=np.int64))
    return pd.DataFrame((labels.T @ labels).toarray(), Y.columns, Y.columns)


def lift(Y: pd.DataFrame) -> pd.DataFrame:
    """How many times as often two labels meet as they would if they were independent.

    It is NaN on the diagonal, and for a label that never occurs.
    """
    together = cooccurrence(Y)
    expected = np.outer(np.diag(together), np.diag(together)) / len(Y)
    return (together / expected).mask(np.eye(len(together), dtype=bool))


def candidate_cuts(Y: pd.DataFrame, most: int = 5) -> list[float]:
    """Up to ``most`` values of ordinal targets, spread over the answers, that cut some of them."""
    answers = Y.to_numpy(dtype=float).ravel()
    answers = answers[answers < np.nanmax(answers)]
    cuts = np.unique(answers)
    if len(cuts) > most:
        cuts = np.unique(np.quantile(answers, np.linspace(0.1, 0.9, most), method="nearest"))
    return [int(cut) if cut % 1 == 0 else cut for cut in cuts.tolist()]
