"""The largest inputs that we promise to handle: ``python -m benchmarks.scale`` (Linux only).

Each runs in a new process on one thread. Its peak memory includes the libraries and the data.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import thesis_lib as tl
from benchmarks.growth import resident_megabytes
from benchmarks.trees import synthetic
from thesis_lib.models.threads import one_thread


def generated(*shape):
    return synthetic(np.random.default_rng(), *shape)[0]


def delicious():
    train, _ = tl.load("delicious").standard_split()
    return train.X, train.Y


CASES = {
    "tree, 1,000,000 × 50 × 10": ("PredictiveClusteringTree", lambda: generated(10**6, 50, 10)),
    "tuned blend, 100,000 × 100 × 20": ("TunedBlend", lambda: generated(10**5, 100, 20)),
    "HOMER, delicious": ("HOMER", delicious),
}


def fit(name):
    estimator, data = CASES[name]
    model, (X, Y), start = getattr(tl, estimator)(), data(), time.perf_counter()
    with one_thread():
        model.fit(X, Y)
    return f"{name}: {time.perf_counter() - start:.0f} s, {resident_megabytes('VmHWM'):.0f} MB"


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for line in pool.map(fit, CASES):
            print(line, flush=True)
