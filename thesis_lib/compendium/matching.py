"""Whether the tables of a run are the published ones."""

import csv
import math
from pathlib import Path

ABSOLUTE, RELATIVE = 0.005, 0.01
TOLERANCE = f"within {ABSOLUTE} or {RELATIVE:.0%}, timings aside"


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _same(ours: str, published: str) -> bool:
    try:
        close = math.isclose(float(ours), float(published), abs_tol=ABSOLUTE, rel_tol=RELATIVE)
    except ValueError:
        close = False
    return close or ours == published


def difference(table: Path, published: Path) -> str | None:
    """The first way in which a CSV table departs from its published form, or None."""
    if not published.exists():
        return "no table of this name is published"
    (headings, *rows), (published_headings, *published_rows) = _rows(table), _rows(published)
    if headings != published_headings:
        return "the columns differ"
    if len(rows) != len(published_rows):
        return f"{len(rows)} rows, published {len(published_rows)}"
    for number, pair in enumerate(zip(rows, published_rows, strict=True), start=1):
        for heading, ours, theirs in zip(headings, *pair, strict=True):
            if "seconds" not in heading.lower() and not _same(ours, theirs):
                return f"row {number}, {heading}: {ours}, published {theirs}"
    return None
