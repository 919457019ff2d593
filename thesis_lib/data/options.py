"""The options of ``load``, given as Python values or as text from a command line."""

import csv
import difflib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from thesis_lib.data.description import listed
from thesis_lib.errors import InputError

Names = str | int | Iterable[object] | None


@dataclass(frozen=True)
class Options:
    """See :func:`thesis_lib.data.loading.load`."""

    targets: Names = None
    id: Names = None
    group: str | Literal[False] | None = None
    ignore: Names = None
    levels: Names | Mapping[str, Names] = None
    cut: float | str | None = None
    nominal: Names = None
    keep: Names = None
    missing: Names | Mapping[str, Names] = None
    tags: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal={self.decimal!r}: give '.' or ','.")


def tidy(text: str) -> str:
    """Text without stray spaces, and with each accented letter in one piece."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def fold(text: str) -> str:
    """The form in which two spellings of one name or value are equal."""
    return tidy(text).casefold()


def items(value: Names) -> list[str]:
    """A list of texts from a list, one number, or text such as ``a, b, "c, d"``."""
    if value is None:
        return []
    if isinstance(value, str):
        parts = next(csv.reader([tidy(value)], skipinitialspace=True), None) or [""]
        return [part.strip() for part in parts]
    return [str(item) for item in value] if isinstance(value, Iterable) else [str(value)]


def find_columns(option: str, value: Names, columns: Iterable[str]) -> list[str]:
    """The columns that an option names, in its order. ``A1:A5`` is a run of columns."""
    if value is None:
        return []
    position = {name: i for i, name in enumerate(columns)}
    names, spellings = list(position), dict[str, list[str]]()
    for name in names:
        spellings.setdefault(fold(name), []).append(name)

    def one(name: str) -> str:
        found = [name] if name in position else spellings.get(fold(name), [])
        if len(found) == 1:
            return found[0]
        nearest = difflib.get_close_matches(fold(name), spellings, n=1, cutoff=0.5)
        hint = f"Did you mean {spellings[nearest[0]][0]!r}? " if nearest else ""
        raise InputError(f"{option}: there is no column {name!r}. {hint}Columns: {listed(names)}.")

    chosen = []
    for name in [value] if isinstance(value, str) and fold(value) in spellings else items(value):
        if name.count(":") == 1 and fold(name) not in spellings:
            first, last = sorted(position[one(end)] for end in name.split(":"))
            chosen += names[first : last + 1]
        elif name:
            chosen.append(one(name))
    return list(dict.fromkeys(chosen))
