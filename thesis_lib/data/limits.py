"""The largest input that the readers accept. Anything larger is refused before it is unpacked."""

from thesis_lib.errors import InputError

MAX_BYTES = 2**30  # of one file, unpacked
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000  # rows times the columns that are stored densely
MAX_TARGETS = 10_000
MAX_CLASSES = 1_000  # of one nominal column


def check(source: object, what: str, count: int, limit: int) -> None:
    """Refuse ``source`` if it has more than ``limit`` of ``what``."""
    if count > limit:
        raise InputError(f"{source} has more than {limit:,} {what}, the limit; use a part of it.")


def check_shape(source: object, rows: int, columns: int, *, sparse: bool = False) -> None:
    """Refuse a table that is too long, too wide or, unless it is sparse, too large in all."""
    check(source, "rows", rows, MAX_ROWS)
    check(source, "columns", columns, MAX_COLUMNS)
    if not sparse:
        check(source, "cells", rows * columns, MAX_CELLS)
