"""How every estimator reads its inputs.

``X`` may be a DataFrame, an array or a SciPy sparse matrix. In a DataFrame, categorical and text
columns are nominal. `read_inputs` turns any of these into one matrix of floats, in which a nominal
value is the position of its category, a missing value is NaN and an unseen category is `UNSEEN`.
Sparse inputs stay sparse. `Encoder` goes one step further, to numbers that any learner can use.
"""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array
from sklearn.utils.sparsefuncs import inplace_column_scale, mean_variance_axis, min_max_axis
from sklearn.utils.validation import check_is_fitted, validate_data

Matrix = Any  # a 2-D float array or a CSR matrix
UNSEEN = -1


class TakesRawInputs:
    """Declares that an estimator takes nominal, missing and sparse inputs as they are loaded."""

    categories_: list[pd.Index | None]
    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


def _is_nominal(dtype: Any) -> bool:
    return not pd.api.types.is_numeric_dtype(dtype)


def _is_sparse(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def _categories(frame: pd.DataFrame) -> list[pd.Index | None]:
    """The declared (for text, the observed) values of each nominal column; None for numbers."""
    found: list[pd.Index | None] = []
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "mM":
            raise ValueError(
                f"Column {frame.columns[position]!r} holds dates or durations. "
                "Turn it into numbers, or leave it out."
            )
        nominal = _is_nominal(dtype)
        found.append(pd.Categorical(frame.iloc[:, position]).categories if nominal else None)
    return found


def _numbers(column: pd.Series, categories: pd.Index | None) -> np.ndarray:
    if categories is None:
        try:
            return column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {column.name!r} held numbers in training: {error}") from None
    values = pd.Categorical(column)
    # The code of a missing value is -1, which picks the NaN at the end.
    return np.append(categories.get_indexer(values.categories), np.nan)[values.codes]


def _frame_matrix(frame: pd.DataFrame, categories: list[pd.Index | None]) -> Matrix:
    dtypes = list(frame.dtypes)
    if all(c is None for c in categories) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ):
        return frame.to_numpy(dtype=float)
    columns = zip((column for _, column in frame.items()), categories, strict=True)
    if not any(map(_is_sparse, dtypes)):
        return np.column_stack([_numbers(column, levels) for column, levels in columns])
    rows, values = [], []
    for column, levels in columns:
        if levels is None and _is_sparse(column.dtype):
            rows.append(column.array.sp_index.to_int_index().indices)
            values.append(column.array.sp_values)
        else:
            numbers = _numbers(column, levels)
            rows.append(np.flatnonzero(numbers).astype(np.int32))
            values.append(numbers[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    stored = (np.concatenate(values).astype(float), np.concatenate(rows), starts)
    return sparse.csc_matrix(stored, shape=frame.shape).tocsr()


def read_inputs(estimator: Any, X: Any, *, reset: bool) -> Matrix:
    """Validate ``X`` and return it as a float64 array or CSR matrix, which must not be changed.

    With ``reset=True`` (in ``fit``) this sets ``n_features_in_``, ``feature_names_in_`` and
    ``categories_``, which holds an Index for each nominal column and None for each numeric one.
    """
    if not reset:
        check_is_fitted(estimator)
    if isinstance(X, pd.DataFrame):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        if reset:
            estimator.categories_ = _categories(X)
        X = _frame_matrix(X, estimator.categories_)
        return check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan")
    if not reset and any(levels is not None for levels in estimator.categories_):
        names = getattr(estimator, "feature_names_in_", None)
        return read_inputs(estimator, pd.DataFrame(X, columns=names), reset=False)
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=np.float64,
        ensure_all_finite="allow-nan",
    )
    if reset:
        estimator.categories_ = [None] * X.shape[1]
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def compact(X: Any) -> Any:
    """``X`` in the form that is quickest to slice and pass on, with nothing but names lost.

    A DataFrame with nominal columns stays as it is. Anything else becomes an array or CSR matrix.
    """
    if isinstance(X, pd.DataFrame):
        return X if any(map(_is_nominal, X.dtypes)) else _frame_matrix(X, [None] * X.shape[1])
    return sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """The given positions, or masked rows, of a DataFrame, Series, array or CSR matrix."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def dense(X: Matrix) -> np.ndarray:
    """``X`` as an array."""
    return X.toarray() if sparse.issparse(X) else X


def input_names(estimator: Any) -> np.ndarray:
    """The names of a fitted estimator's input columns: their own, or x0, x1 and so on."""
    numbered = [f"x{j}" for j in range(estimator.n_features_in_)]
    return np.asarray(getattr(estimator, "feature_names_in_", numbered), dtype=object)


class Encoder(TakesRawInputs, TransformerMixin, BaseEstimator):
    """Turn inputs as loaded into plain numbers, with everything learned from the training rows.

    A nominal column becomes one indicator for each value seen in training, or a single indicator
    if there are two. A missing value becomes the training mean of its column, and an unseen
    category counts as missing. Numeric columns keep their order, and the indicators follow them.

    Parameters
    ----------
    scale : {None, "standard", "range"}
        Give numeric columns mean 0 and variance 1, or map their training range to [0, 1].
        Indicators and other 0/1 columns stay 0/1. Sparse input stays sparse: under either choice
        its columns are divided by their range and not shifted.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [10, None, 30], "sex": pd.Categorical(["f", "m", "f"])})
    >>> Encoder(scale="range").fit_transform(X).tolist()
    [[0.0, 0.0], [0.5, 1.0], [1.0, 0.0]]
    """

    def __init__(self, scale: Literal["standard", "range"] | None = None) -> None:
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the categories, the means and the scale."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """Learn from ``X`` and encode it."""
        if self.scale not in (None, "standard", "range"):
            raise ValueError(f"scale must be None, 'standard' or 'range', not {self.scale!r}.")
        X = read_inputs(self, X, reset=True)
        self.numeric_ = np.flatnonzero([levels is None for levels in self.categories_])
        self.seen_ = {
            j: np.unique(codes[codes >= 0])
            for j, levels in enumerate(self.categories_)
            if levels is not None
            for codes in [dense(X[:, [j]])]
        }
        X = self._expand(X)
        self.means_ = _known_means(X)
        X = self._fill(X)
        self.shift_, self.spread_ = self._learn_scale(X)
        return self._rescale(X)

    def transform(self, X: Any) -> Matrix:
        """Encode ``X``: an array, or a CSR matrix if ``X`` was sparse in training and is now."""
        X = self._fill(self._expand(read_inputs(self, X, reset=False)))
        return self._rescale(dense(X) if self.shift_.any() else X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The numeric columns' names, then ``name=value`` for each indicator."""
        check_is_fitted(self)
        names = input_names(self) if input_features is None else np.asarray(input_features)
        indicators = [
            f"{names[j]}={levels[int(code)]}"
            for j, levels in enumerate(self.categories_)
            if levels is not None
            for code in _indicated(self.seen_[j])
        ]
        return np.asarray([*names[self.numeric_], *indicators], dtype=object)

    def _expand(self, X: Matrix) -> Matrix:
        """A copy of ``X`` with indicators in place of codes; they are NaN for an unknown value."""
        if not self.seen_:
            return X.copy()
        blocks = [X[:, self.numeric_]]
        for j, seen in self.seen_.items():
            codes = dense(X[:, [j]])
            blocks.append(np.where(np.isin(codes, seen), codes == _indicated(seen), np.nan))
        return sparse.hstack(blocks, format="csr") if sparse.issparse(X) else np.hstack(blocks)

    def _fill(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            np.copyto(X.data, self.means_[X.indices], where=np.isnan(X.data))
        else:
            np.copyto(X, self.means_, where=np.isnan(X))
        return X

    def _learn_scale(self, X: Matrix) -> tuple[np.ndarray, np.ndarray]:
        shift, spread = np.zeros(X.shape[1]), np.ones(X.shape[1])
        n = len(self.numeric_)
        if self.scale is None or n == 0:
            return shift, spread
        numbers = X[:, :n]
        low, high = min_max_axis(numbers, 0) if sparse.issparse(X) else _extremes(numbers)
        if sparse.issparse(X):
            spread[:n] = high - low
        elif self.scale == "range":
            shift[:n], spread[:n] = low, high - low
        else:
            # Standardising a rare 0/1 column would make its few ones outweigh everything else.
            measured = ((numbers != 0) & (numbers != 1)).any(axis=0)
            shift[:n] = np.where(measured, self.means_[:n], 0)
            spread[:n] = np.where(measured, numbers.std(axis=0), 1)
        spread[:n][high == low] = 1
        return shift, spread

    def _rescale(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            inplace_column_scale(X, 1 / self.spread_)
        elif self.scale is not None:
            X -= self.shift_
            X /= self.spread_
        return X


def _indicated(seen: np.ndarray) -> np.ndarray:
    """The codes that get an indicator: of two, the second says it all."""
    return seen[1:] if len(seen) == 2 else seen


def _extremes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return X.min(axis=0), X.max(axis=0)


def _known_means(X: Matrix) -> np.ndarray:
    """Each column's mean over its known values, or 0 if it has none."""
    if sparse.issparse(X):
        return np.nan_to_num(mean_variance_axis(X, axis=0)[0])
    known = ~np.isnan(X)
    return X.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)


def takes_raw_inputs(estimator: Any) -> bool:
    """Whether ``estimator`` must see the inputs as loaded, names and categories included.

    Our estimators do, and so does a `ColumnTransformer`. A pipeline or a parameter search is
    judged by what it passes the inputs to.
    """
    if isinstance(estimator, Pipeline):
        return takes_raw_inputs(estimator[0])
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return takes_raw_inputs(estimator.estimator)
    return isinstance(estimator, TakesRawInputs | ColumnTransformer)


def adapted(estimator: Any) -> Any:
    """``estimator``, with an `Encoder` in front of it unless it takes raw inputs."""
    if takes_raw_inputs(estimator):
        return estimator
    return Pipeline([("encode", Encoder()), ("model", estimator)])
