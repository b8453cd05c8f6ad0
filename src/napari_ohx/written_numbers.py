"""Numbers as people write them in a cell or a field: with a point or a comma, and maybe a unit."""

import re
import unicodedata

MICROMETRES = "[μu]m|microns?"

_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_THOUSANDS_MARK = re.compile(r"^([1-9])[. '](?=\d{3}(?![\de]))")


def read_number(text: str, units: str = "") -> float | None:
    """Return None unless the text is one number, bare or with a unit that fits the pattern.

    Examples
    --------
    >>> read_number("12,5 Weeks", "weeks?")
    12.5
    """
    found = re.fullmatch(rf"({_NUMBER}) ?(?:{units})?", _tidied(text))
    return float(found[1]) if found else None


def read_length_um(text: str, is_in_mm: bool = False) -> float | None:
    """Read a length in the retina. A bare number is in micrometres, unless `is_in_mm`.

    Nobody measures 1.2 µm there, so "1,200" and "1.200" are not ambiguous.

    Examples
    --------
    >>> read_length_um("1,200"), read_length_um("0,35 mm")
    (1200.0, 350.0)
    """
    written = _tidied(text)
    millimetres = read_number(written, "mm")
    if millimetres is not None and (is_in_mm or written.endswith("mm")):
        return round(1000 * millimetres, 6)
    return read_number(_THOUSANDS_MARK.sub(r"\1", written), MICROMETRES)


def _tidied(text: str) -> str:
    written = unicodedata.normalize("NFKC", text).strip().removeprefix("'")
    return written.lower().replace(",", ".").replace("−", "-")
