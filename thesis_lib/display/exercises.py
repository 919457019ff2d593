"""Checking the answer to an exercise without giving it away."""

from typing import Any

import numpy as np

CORRECT = "Correct."
UNANSWERED = "Not answered yet."
WRONG = "Not yet:"


def _fault(got: Any, expected: Any, tolerance: float) -> str | None:
    """What is wrong with an answer, or None."""
    if isinstance(expected, dict):
        if not isinstance(got, dict) or got.keys() != expected.keys():
            return "the answer is a dict with other keys."
        got, expected = [got[key] for key in expected], list(expected.values())
    if isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        if len(got) != len(expected):
            return f"the answer has {len(expected)} parts, and yours has {len(got)}."
        return next(filter(None, map(_fault, got, expected, [tolerance] * len(got))), None)
    got, expected = np.asarray(got), np.asarray(expected)
    if got.shape != expected.shape:
        return f"the answer has the shape {expected.shape}, and yours has {got.shape}."
    if got.dtype.kind in "biuf" and expected.dtype.kind in "biuf":
        same = np.allclose(got, expected, rtol=0, atol=tolerance, equal_nan=True)
    else:
        same = got.tolist() == expected.tolist()
    return None if same else "that is not the expected value."


def check(got: Any, expected: Any, tolerance: float = 1e-3) -> None:
    """Say whether ``got`` is the expected number, text, set, array, or list or dict of those.

    >>> check(0.333, 1 / 3)
    Correct.
    >>> check([1, 2], [1, 3])
    Not yet: that is not the expected value.
    >>> check(None, 5)
    Not answered yet.
    """
    parts = got.values() if isinstance(got, dict) else got
    if not isinstance(got, dict | list | tuple):
        parts = [got]
    if any(part is None for part in parts):
        print(UNANSWERED)
    elif fault := _fault(got, expected, tolerance):
        print(WRONG, fault)
    else:
        print(CORRECT)
