"""Numbers as people write them: 3.5, 3,5, 1,234.5, 1.234,5, 1 234, 12 %."""

import pandas as pd

_GAPS = " \u00a0\u2009\u202f'’"
_UNIT = r"^[$€£]\s*|\s*[%$€£]$"


def _pattern(decimal: str, thousands: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+)"
    return f"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def readings(text: pd.Series) -> pd.DataFrame:
    """Each text as a number with a decimal point, and with a decimal comma; NaN where it is none.

    A unit is dropped if it stands on every text that has a digit.
    """
    bare = text.str.replace(_UNIT, "", regex=True)
    if (bare != text)[text.str.contains("[0-9]", na=False)].all():
        text = bare
    numbers = {}
    for decimal, thousands in (".,", ",."):
        plain = text.where(text.str.fullmatch(_pattern(decimal, thousands), na=False))
        plain = plain.str.replace(f"[{thousands}{_GAPS}+]", "", regex=True)
        plain = plain.str.replace(",", ".").str.replace("−", "-")
        numbers[decimal] = plain.astype("float64[pyarrow]").astype(float)
    return pd.DataFrame(numbers)


def decimal_marks(numbers: pd.DataFrame) -> list[str]:
    """The marks for which some text of :func:`readings` leaves no doubt."""
    known = numbers.notna()
    return [mark for mark, other in (".,", ",.") if (known[mark] & ~known[other]).any()]
