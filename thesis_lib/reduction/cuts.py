"""Where to cut a numeric column into intervals.

Each rule takes the column's distinct values in rising order, with how often each occurs, and
returns the inner cut points. A value equal to a cut belongs to the interval below it.
"""

import numpy as np
from scipy.special import entr


def equal_width(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Cut the range from the smallest to the largest value into pieces of one length."""
    if len(values) < 2:
        return np.empty(0)
    return np.linspace(values[0], values[-1], n_bins + 1)[1:-1]


def equal_frequency(values: np.ndarray, counts: np.ndarray, n_bins: int) -> np.ndarray:
    """Cut so that the bins hold about as many rows each, however common one value is.

    Plain quantiles of a column that is mostly zeros are all zero, and give a single bin. Here
    no value weighs more than one bin's share, so the other values divide the remaining bins.

    >>> equal_frequency(np.arange(5.0), np.array([96, 1, 1, 1, 1]), n_bins=3)
    array([0.5, 2.5])
    """
    if len(values) <= n_bins:
        return _halfway(values, np.arange(len(values) - 1))
    # With the j commonest values in bins of their own, the others get (rows left) / (bins left).
    commonest = np.sort(counts)[: -n_bins - 1 : -1]
    rows_left = counts.sum() - (commonest.cumsum() - commonest)
    share = (rows_left / np.arange(n_bins, 0, -1)).min()
    weights = np.minimum(counts, share)
    middles = weights.cumsum() - weights / 2
    # The slack keeps rounding from deciding a value whose middle lies exactly on a boundary.
    first_above = np.searchsorted(middles, share * (np.arange(1, n_bins) + 1e-9))
    return _halfway(values, first_above - 1)


def least_entropy(values: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Cut where the classes change, for as long as a cut saves more bits than it costs.

    This is the minimum-description-length rule of Fayyad and Irani (1993). ``class_counts`` is
    values x classes. The number of bins follows from the data, and may be one.

    >>> least_entropy(np.arange(4.0), np.array([[9, 0], [9, 0], [9, 0], [0, 9]]))
    array([2.5])
    """
    last_below = []
    pending = [(0, len(values))]
    while pending:
        start, stop = pending.pop()
        best = _worthwhile_cut(class_counts[start:stop])
        if best is not None:
            last_below.append(start + best)
            pending += [(start, start + best + 1), (start + best + 1, stop)]
    return _halfway(values, np.array(sorted(last_below), dtype=np.intp))


def total_bits(counts: np.ndarray) -> np.ndarray:
    """The entropy of each row of class counts, in bits, times the number of rows counted."""
    return (entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1))) / np.log(2)


def _worthwhile_cut(class_counts: np.ndarray) -> int | None:
    """The position of the last value below the best cut, or None if that cut does not pay."""
    if len(class_counts) < 2:
        return None
    whole = class_counts.sum(axis=0)
    below = class_counts.cumsum(axis=0)[:-1]
    remaining = total_bits(below) + total_bits(whole - below)
    best = int(remaining.argmin())
    parts = np.array([whole, below[best], whole - below[best]])
    entropies = total_bits(parts) / parts.sum(axis=1)
    n_classes = np.count_nonzero(parts, axis=1)
    cost = np.log2(whole.sum() - 1) + np.log2(3.0 ** n_classes[0] - 2)
    cost -= (n_classes * entropies) @ [1, -1, -1]
    return best if total_bits(whole) - remaining[best] > max(cost, 1e-9) else None


def _halfway(values: np.ndarray, last_below: np.ndarray) -> np.ndarray:
    low, high = values[last_below], values[last_below + 1]
    # Halfway between two neighbouring floats can round up to the higher one.
    return np.minimum(low / 2 + high / 2, np.nextafter(high, low))
