"""Compare old and new methods on the catalogue's standard splits, for notebook 08.

Usage: python scripts/catalogue_run.py. It downloads the sets that it lacks, takes some minutes,
and writes figures/catalogue_scores.csv. One fit runs at a time, so that the seconds compare.
"""

from pathlib import Path

import thesis_lib as tl
from thesis_lib.evaluation.across import by_dataset, compare_across
from thesis_lib.evaluation.methods import named
from thesis_lib.spreadsheets import write_csv

DATASETS = "emotions flags birds scene yeast medical enron bibtex corel5k"
METHODS = [
    "constant",
    "one-vs-all + tree",
    "label powerset + tree",
    "HOMER",
    "BP-MLL",
    "clustering tree",
    "ML-kNN",
    "RAkEL",
    "chain ensemble",
    "clustering forest",
    "tuned blend",
]


def main() -> None:
    methods = named(METHODS) | {
        f"tuned blend for {measure}": tl.TunedBlend(measure)
        for measure in ("hamming_loss", "macro_f1")
    }
    # Loading libraries and compiled kernels would otherwise count towards the first set's times.
    tl.compare(tl.load("students"), methods, cv=2, n_jobs=1, cache=False)
    datasets = map(tl.load, DATASETS.split())
    table = compare_across(datasets, methods, cv="standard", n_jobs=1, cache=False)
    write_csv(table, Path(__file__).resolve().parents[1] / "figures/catalogue_scores.csv", "%.5g")
    print(by_dataset(table).T.round(3).to_string())


if __name__ == "__main__":
    main()
