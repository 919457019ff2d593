"""Time and memory of every method at ten times the rows, the columns or the labels.

``python -m benchmarks.growth`` writes figures/growth.csv and figures/growth.png (Linux only).
"""

import ctypes
import re
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification

import thesis_lib as tl
from thesis_lib.display.output import as_png
from thesis_lib.display.style import GREY, WIDTH, series, use_style
from thesis_lib.evaluation.methods import BASELINE, METHODS
from thesis_lib.models.threads import one_thread
from thesis_lib.spreadsheets import write_csv

FIGURES = Path(__file__).resolve().parents[1] / "figures"
BASE = {"rows": 2000, "columns": 20, "labels": 5}
SMALLEST_MEGABYTES = 1  # below this, the allocator's noise is larger than the method's needs


def estimators():
    """Each method, and whether it takes labels; the others get the first label as their class."""
    for method in METHODS.values():
        if method.name != BASELINE:
            yield method.name, method.build(0), "labels" in method.tasks
    yield "principal factors", tl.PrincipalFactors(5), False
    yield "χ² filter", tl.FilterSelector(5), True


def resident_megabytes(field):
    """``VmRSS`` is this process's memory now, and ``VmHWM`` its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(estimator, labelled, rows, columns, labels):
    """Seconds and further megabytes to fit the rows and to answer for as many new ones."""
    X, Y = make_multilabel_classification(2 * rows, columns, n_classes=labels, random_state=0)
    X += np.random.default_rng(0).normal(0, 0.5, X.shape)
    ctypes.CDLL(None).malloc_trim(0)  # hands back freed memory, which would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident_megabytes("VmRSS"), time.perf_counter()
    with one_thread():
        model = clone(estimator).fit(X[:rows], Y[:rows] if labelled else Y[:rows, 0])
        getattr(model, "predict", getattr(model, "transform", None))(X[rows:])
    return time.perf_counter() - start, resident_megabytes("VmHWM") - before


def measure():
    for name, estimator, labelled in estimators():
        cost(estimator, labelled, **BASE)  # loads libraries and kernels
        for grown in ["nothing", "rows", "columns", *["labels"] * labelled]:
            shape = {side: size * (10 if side == grown else 1) for side, size in BASE.items()}
            seconds, megabytes = cost(estimator, labelled, **shape)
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
