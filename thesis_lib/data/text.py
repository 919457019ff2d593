"""A file's bytes and text, for every reader."""

import gzip
import zlib
from pathlib import Path

from bs4.dammit import UnicodeDammit

from thesis_lib.data import limits
from thesis_lib.errors import InputError


def read_bytes(path: str | Path) -> bytes:
    """The file's content, unpacked if its name ends in ``.gz``."""
    path = Path(path)
    try:
        size = path.stat().st_size
        limits.check(path.name, "bytes", size, limits.MAX_BYTES)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            # Seeking unpacks without keeping anything, so a refusal costs no memory.
            size = file.seek(limits.MAX_BYTES + 1)
            limits.check(path.name, "bytes when unpacked", size, limits.MAX_BYTES)
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """The file's text, with Unix line ends.

    Without ``encoding`` a byte-order mark decides; a file that has none is UTF-8 if it can be,
    and otherwise Windows-1250.
    """
    name, content = Path(path).name, read_bytes(path)
    if not content:
        return ""
    try:
        text = (
            content.decode(encoding).removeprefix("\ufeff")
            if encoding
            else UnicodeDammit(content, user_encodings=["utf-8", "cp1250"]).unicode_markup or ""
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {name} with encoding={encoding!r}: {error}.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name}, line {line}: a zero byte. This is not text, or it is UTF-16 without a "
            "byte-order mark; save it as UTF-8, or give encoding='utf-16-le'."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
