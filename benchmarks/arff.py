"""Reading ARFF, beside liac-arff.

We return a typed DataFrame. liac-arff is timed on its fastest route and stops at Python lists.
The quality column is the sum of all cells, a nominal one counting as its value's position.
"""

import tempfile
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
from scipy import sparse

import thesis_lib as tl
from benchmarks.harness import Case
from thesis_lib.data.arff import read_arff, write_arff


def dense_frame(rng, rows, numeric, nominal, values=("0", "1")):
    columns = {f"x{i}": rng.normal(size=rows).round(6) for i in range(numeric)}
    for i in range(nominal):
        columns[f"y{i}"] = pd.Categorical.from_codes(rng.integers(len(values), size=rows), values)
    return pd.DataFrame(columns)


def sparse_frame(rng, rows, columns, density, binary):
    matrix = sparse.random_array((rows, columns), density=density, rng=rng)
    matrix.data = np.ones(matrix.nnz, int) if binary else matrix.data.round(4)
    return pd.DataFrame.sparse.from_spmatrix(matrix).add_prefix("word")


def total(result):
    if isinstance(result, pd.DataFrame):
        cells = (c.cat.codes if c.dtype == "category" else c for _, c in result.items())
        return round(float(sum(column.to_numpy().sum() for column in cells)), 3)
    return round(float(np.sum(result[0] if isinstance(result, tuple) else result)), 3)


def cases(rng):
    quoted = ("not at all", "now and then", "often")
    frames = {
        "dense, 400 × 78": lambda: dense_frame(rng, 400, 72, 6),
        "dense, 1,500 × 117": lambda: dense_frame(rng, 1500, 103, 14),
        "dense, 20,000 × 120": lambda: dense_frame(rng, 20_000, 100, 20),
        "dense, quoted nominals, 20,000 × 20": lambda: dense_frame(rng, 20_000, 5, 15, quoted),
        "sparse 0/1, 1,100 × 1,050": lambda: sparse_frame(rng, 1100, 1050, 0.08, True),
        "sparse 0/1, 13,000 × 1,500": lambda: sparse_frame(rng, 13_000, 1500, 0.025, True),
        "sparse numbers, 5,000 × 5,000": lambda: sparse_frame(rng, 5000, 5000, 0.02, False),
    }
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, make) in enumerate(frames.items()):
            path = Path(folder) / f"{number}.arff"
            frame = make()
            write_arff(frame, path)
            layout = arff.COO if name.startswith("sparse") else arff.DENSE

            def theirs(path=path, layout=layout):
                with path.open() as file:
                    return arff.load(file, encode_nominal=True, return_type=layout)["data"]

            yield Case(
                f"Reading ARFF, {name}",
                ours=lambda path=path: read_arff(path).frame,
                peer=theirs,
                peer_name="liac-arff",
                target=3,
                quality=total,
            )
            if "400" in name or "1,500" in name:
                load = partial(tl.load, path, targets=list(frame.columns[-6:]))
                yield Case(f"tl.load of ARFF, {name}", load, theirs, "liac-arff")
