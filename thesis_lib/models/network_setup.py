"""What the networks share before training: parameters, encoding, classes, the validation part."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.extmath import row_norms
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError
from .inputs import Encoder, Matrix

DEFAULT_VALIDATION_FRACTION = 0.25
MOST_UNITS = 10_000


class Cases(NamedTuple):
    """Encoded inputs, and for each row the position of its class (one column for each task)."""

    X: Matrix
    codes: np.ndarray

    def take(self, rows: np.ndarray) -> "Cases":
        """The given positions, or masked rows."""
        return Cases(self.X[rows], self.codes[rows])


def check_number(name: str, value: Any, lowest: float, *, whole: bool = False) -> None:
    """Refuse a parameter that is not a finite number from ``lowest`` up."""
    if not (isinstance(value, Integral if whole else Real) and lowest <= float(value) < np.inf):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} of at least {lowest:g}, not {value!r}.")


def check_size(name: str, n_units: int) -> None:
    """Refuse a layer that would not fit in memory."""
    if n_units > MOST_UNITS:
        raise InputError(f"{name} can be at most {MOST_UNITS:,}, not {n_units:,}.")


def check_training(penalty: Any, max_iter: Any, tol: Any) -> None:
    """Check the parameters of back-propagation."""
    check_number("penalty", penalty, 0)
    check_number("tol", tol, 0)
    check_number("max_iter", max_iter, 1, whole=True)


def learn_encoding(estimator: Any, X: Any) -> Matrix:
    """Give the estimator a standardising ``encoder_``, and return ``X`` encoded by it."""
    estimator.encoder_ = Encoder(scale="standard")
    encoded = estimator.encoder_.fit_transform(X)
    validate_data(estimator, X, skip_check_array=True)
    return encoded


def encode(estimator: Any, X: Any) -> Matrix:
    """``X`` as the fitted estimator's first layer sees it."""
    check_is_fitted(estimator)
    return estimator.encoder_.transform(X)


def noise_scale(X: Matrix) -> float:
    """The root of the inputs' summed squares: random targets pull on the weights in proportion."""
    return float(np.sqrt(row_norms(X, squared=True).sum()))


def sizes_to_try(name: str, value: Any, automatic: Sequence[int]) -> list[int]:
    """The layer sizes meant by a number, a list of numbers or "auto"."""
    if isinstance(value, str) and value == "auto":
        return list(automatic)
    sizes = list(value) if np.iterable(value) else [value]
    if not sizes or not all(isinstance(size, Integral) and int(size) >= 1 for size in sizes):
        raise InputError(
            f"{name} must be a whole number of at least 1, a list of them or 'auto', not {value!r}."
        )
    check_size(name, max(sizes))
    return [int(size) for size in sizes]


def read_classes(estimator: Any, X: Matrix, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes in ``y``, and each row's position among them."""
    name = type(estimator).__name__
    if y is None:
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=not isinstance(y, pd.DataFrame))  # Dataset.Y is always a frame
    check_consistent_length(X, y)
    if pd.isna(y).any():
        raise InputError(f"{name} needs a class for each row, but y contains NaN. Drop those rows.")
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes


def read_validation(estimator: Any, validation: Any) -> Cases:
    """Encode a validation part ``(X, y)`` as the estimator's training rows were encoded."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise InputError(f"validation must be a pair (X, y), not a {type(validation).__name__}.")
    X = encode(estimator, validation[0])
    own_classes, codes = read_classes(estimator, X, validation[1])
    positions = pd.Index(estimator.classes_).get_indexer(own_classes)
    if (positions < 0).any():
        raise InputError(
            f"validation has the class {own_classes[positions < 0].tolist()[0]!r}, which no "
            "training row has. Split the rows so that each class is trained on."
        )
    return Cases(X, positions[codes])


def split_off(cases: Cases, fraction: Any, rng: np.random.RandomState) -> tuple[Cases, Cases]:
    """Set aside about ``fraction`` of each class, but never a class's last training row.

    Unlike `train_test_split`, this takes classes of one row. If no class can spare a row, the
    training rows serve as both parts.
    """
    if not (isinstance(fraction, Real) and 0 < float(fraction) < 1):
        raise InputError(f"validation_fraction must lie between 0 and 1, not {fraction!r}.")
    held = np.zeros(len(cases.codes), dtype=bool)
    for code in np.unique(cases.codes):
        rows = rng.permutation(np.flatnonzero(cases.codes == code))
        held[rows[: min(round(float(fraction) * len(rows)), len(rows) - 1)]] = True
    return cases.take(~held), cases.take(held) if held.any() else cases
