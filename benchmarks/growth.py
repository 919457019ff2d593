"""Time and memory of every method at ten times the rows, the columns or the labels.

``python -m benchmarks.growth`` writes figures/growth.csv and figures/growth.png (Linux only).
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import make_multilabel_classification

import thesis_lib as tl
from thesis_lib.display.output import as_png
from thesis_lib.display.style import GREY, WIDTH, series, use_style
from thesis_lib.evaluation.fitting import one_thread
from thesis_lib.evaluation.methods import BASELINE, METHODS
from thesis_lib.spreadsheets import write_csv

FIGURES = Path(__file__).resolve().parents[1] / "figures"
BASE = {"rows": 2000, "columns": 20, "labels": 5}
SMALLEST_MEGABYTES = 10  # below this, the allocator's noise is larger than the method's needs


def estimators():
    """Each method, and whether it takes labels; the others get the first label as their class."""
    for method in METHODS.values():
        if method.name != BASELINE:
            yield method.name, method.build(0), "labels" in method.tasks
    yield "principal factors", tl.PrincipalFactors(5), False
    yield "χ² filter", tl.FilterSelector(5), True


def cost(estimator, labelled, rows, columns, labels):
    """Seconds and megabytes to fit the rows and to answer for as many new ones."""
    X, Y = make_multilabel_classification(2 * rows, columns, n_classes=labels, random_state=0)
    X += np.random.default_rng(0).normal(0, 0.5, X.shape)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    with one_thread():
        estimator.fit(X[:rows], Y[:rows] if labelled else Y[:rows, 0])
        getattr(estimator, "predict", getattr(estimator, "transform", None))(X[rows:])
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def measure():
    """Each fit runs in a fork of this warmed-up process, so that its peak memory is its own."""
    for name, estimator, labelled in estimators():
        cost(estimator, labelled, 100, 6, 4)
        for grown in ["nothing", "rows", "columns", *["labels"] * labelled]:
            shape = {side: size * (10 if side == grown else 1) for side, size in BASE.items()}
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
                seconds, megabytes = child.submit(cost, estimator, labelled, **shape).result()
            print(f"{name}, ten times {grown}: {seconds:.3f} s, {megabytes:.0f} MB", flush=True)
            yield {"method": name, "ten times": grown, "seconds": seconds, "megabytes": megabytes}


def plot(table):
    use_style()
    figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 6.5), sharey=True, sharex=True)
    table = table.assign(megabytes=table["megabytes"].clip(lower=SMALLEST_MEGABYTES))
    for ax, (column, title) in zip(
        panels, {"seconds": "time", "megabytes": "memory"}.items(), strict=True
    ):
        wide = table.pivot(index="method", columns="ten times", values=column)
        wide = wide.loc[table["method"].unique()[::-1]]
        for position, side in enumerate(BASE):
            look = series(position) | {"linestyle": "", "fillstyle": "none"}
            ax.plot(wide[side] / wide["nothing"], wide.index, label=f"10 × the {side}", **look)
        ax.axvline(10, color=GREY, linestyle=":", label="in proportion")
        ax.set(xscale="log", xlabel=f"growth in {title} (lower is better)")
        ax.xaxis.set_major_formatter("{x:g}×")
        ax.grid(axis="y")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


if __name__ == "__main__":
    costs = pd.DataFrame(measure())
    write_csv(costs, FIGURES / "growth.csv", float_format="%.3g")
    (FIGURES / "growth.png").write_bytes(as_png(plot(costs))[0])
