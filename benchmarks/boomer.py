"""Fit BOOMER on saved matrices, and print its seconds. It runs in BOOMER's own environment.

Usage: python boomer.py FOLDER. It reads what blend.py saves there, and adds answer.npy.
"""

import sys
import time
from pathlib import Path

import numpy as np
from mlrl.boosting import BoomerClassifier
from scipy import sparse

folder = Path(sys.argv[1])
X, X_test = (sparse.load_npz(folder / f"{name}.npz") for name in ("X", "X_test"))
if X.nnz > 0.15 * np.prod(X.shape):
    X, X_test = X.toarray(), X_test.toarray()
Y = np.load(folder / "Y.npy")
model = BoomerClassifier(
    loss="logistic-non-decomposable",
    binary_predictor="gfm",
    parallel_rule_refinement="false",
    parallel_statistic_update="false",
    parallel_prediction="false",
)
start = time.perf_counter()
answer = model.fit(X, Y).predict(X_test)
print(time.perf_counter() - start)
np.save(folder / "answer.npy", answer.toarray() if sparse.issparse(answer) else answer)
