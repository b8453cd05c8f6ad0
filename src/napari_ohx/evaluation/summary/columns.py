"""Reading a clinic's own column for a summary."""

from collections.abc import Iterable

from napari_ohx.acuity.inputs import COLUMN_NAMES, is_unknown
from napari_ohx.errors import OhxError
from napari_ohx.spreadsheets import column_key
from napari_ohx.written_numbers import MICROMETRES, read_length_um, read_number

_UNITS = f"{MICROMETRES}|mm|y|years?|w|weeks?"
_SHORTEST_UM = 10  # a smaller length was written in millimetres


def find_column(name: str, titles: Iterable[str]) -> str:
    """Return a column's title in measurements.csv, where the clinic's `mh_size` has a prefix."""
    by_key = {column_key(title): title for title in titles}
    for key in (f"table_{column_key(name)}", column_key(name)):
        if key in by_key:
            return by_key[key]
    raise OhxError(f"The study has no column named {name}: join its table with --table.")


def as_number(cell: str, title: str) -> float | None:
    """Return None for what is unknown, or is no number."""
    key = column_key(title).removeprefix("table_")
    if key.endswith("_um") or key in COLUMN_NAMES["mld_um"]:
        return as_micrometres(cell, title)
    return None if is_unknown(cell) else read_number(cell, _UNITS)


def as_micrometres(cell: str, title: str) -> float | None:
    """Read a length, whose cell or title may say that it is in millimetres."""
    length = None if is_unknown(cell) else read_length_um(cell, column_key(title).endswith("_mm"))
    return None if length and length < _SHORTEST_UM else length
