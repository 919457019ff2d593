"""TunedBlend beside BOOMER's better setting (non-decomposable loss, GFM), on the standard splits.

BOOMER pins other versions of NumPy and scikit-learn, so it needs an environment of its own. If
``BOOMER_PYTHON`` names that environment's interpreter it runs here, for some minutes. Otherwise
its recorded seconds are scaled to this machine. Quality is example-based accuracy.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import make_multilabel_classification

import thesis_lib as tl
from benchmarks.harness import Case, yardstick
from thesis_lib.models.inputs import read_inputs

# Accuracy and seconds of mlrl-boomer 0.15.6 on one core of the reference machine.
RECORDED = {
    "emotions": (0.563, 11.0),
    "flags": (0.595, 0.3),
    "birds": (0.600, 17.0),
    "scene": (0.765, 101.0),
    "yeast": (0.537, 56.0),
    "medical": (0.756, 2.1),
    "enron": (0.483, 7.1),
}
Split = tuple[tl.Dataset, tl.Dataset]


def blend(seed: int, split: Split) -> np.ndarray:
    train, test = split
    return tl.TunedBlend(random_state=seed).fit(train.X, train.Y).predict(test.X)


def accuracy(split: Split, answer: np.ndarray) -> float:
    return tl.score(split[1].Y, answer)["accuracy"]


def boomer(python: str, split: Split) -> tuple[float, float]:
    """BOOMER's accuracy, and its seconds as the reference machine would have taken them."""
    (train, test), reader = split, tl.Encoder()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, part in (("X", train), ("X_test", test)):
            X = read_inputs(reader, part.X, reset=part is train)
            sparse.save_npz(folder / file, sparse.csr_matrix(X))
        np.save(folder / "Y", train.Y.to_numpy(dtype=int))
        command = [python, Path(__file__).with_name("boomer.py"), folder]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        answer = np.load(folder / "answer.npy")
    return accuracy(split, answer), float(printed) / yardstick(time.perf_counter)


def cases(rng: np.random.Generator) -> Iterator[Case]:
    seed, python = int(rng.integers(10**6)), os.environ.get("BOOMER_PYTHON")
    peer_name = "BOOMER, GFM" if python else "BOOMER, GFM (recorded)"
    splits, peers = [], []
    for name, recorded in RECORDED.items():
        split = tl.load(name).standard_split()
        quality, seconds = boomer(python, split) if python else recorded
        splits.append(split)
        peers.append((quality, seconds))
        ours, score = partial(blend, seed, split), partial(accuracy, split)
        yield Case(f"TunedBlend, {name}", ours, seconds, peer_name, None, score, quality)
    qualities, seconds = np.transpose(peers)
    yield Case(
        "TunedBlend, all seven sets",
        lambda: [blend(seed, split) for split in splits],
        float(seconds.sum()),
        peer_name,
        target=5,
        quality=lambda answers: float(np.mean(list(map(accuracy, splits, answers)))),
        peer_quality=float(qualities.mean()),
    )

    n = int(rng.integers(18_000, 22_000))
    X, Y = make_multilabel_classification(n + 2000, 50, n_classes=10, random_state=seed)
    yield Case(
        f"TunedBlend, {n:,} × 50 × 10, approximate kernels",
        lambda: tl.TunedBlend(random_state=seed).fit(X[:n], Y[:n]).predict(X[n:]),
        quality=lambda answer: tl.score(Y[n:], answer)["accuracy"],
    )
