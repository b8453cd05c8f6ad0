"""Reading a table as people save them: CSV with any usual separator, or XLSX."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from napari_ohx.errors import OhxError

_HEADER_WITHIN = 30  # rows
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false"), False),
    "": None,
}


def column_key(name: object) -> str:
    """Spell a column's name without regard to case, spaces or hyphens."""
    return "_".join(str(name).lower().replace("-", " ").replace("_", " ").split())


def read_table(path: Path, *key_columns: str) -> pd.DataFrame:
    """Return a table's cells as text, indexed by row number. Its header is the first row with a key column."""
    for grid in _readings(path):
        for number, cells in enumerate(grid[:_HEADER_WITHIN]):
            if set(key_columns) & {column_key(cell) for cell in cells}:
                return _under_header(path, grid, number)
    raise OhxError(f"{path.name} has no column named {' or '.join(key_columns)}.")


def yes_or_no(cell: str) -> bool | None:
    if cell.lower() not in _ANSWERS:
        raise OhxError(f"'{cell}' is neither yes nor no.")
    return _ANSWERS[cell.lower()]


def _readings(path: Path) -> Iterable[list[list[str]]]:
    """Give each way to read the file: a workbook's sheets, or the text split by each separator."""
    content = path.read_bytes()
    try:
        if content.startswith(b"PK"):
            sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=str, keep_default_na=False)
            yield from (sheet.fillna("").to_numpy().tolist() for sheet in sheets.values())
        else:
            text = str(from_bytes(content, threshold=1, cp_isolation=_ENCODINGS).best() or "")
            for separator in sorted(",;\t", key=text[:20_000].count, reverse=True):
                yield list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except Exception as error:  # zip, XML and CSV parsers each have errors of their own
        raise OhxError(f"{path.name} is damaged, or is not a CSV or XLSX table.") from error


def _under_header(path: Path, grid: list[list[str]], header: int) -> pd.DataFrame:
    names = [column_key(cell) for cell in grid[header]]
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise OhxError(f"{path.name} has more than one column named {min(repeated)}.")
    rows = {}
    for number, cells in enumerate(grid[header + 1 :], header + 2):
        cells = [cell.strip() for cell in cells]
        if any(cells[len(names) :]):
            raise OhxError(f"Row {number} of {path.name} has more cells than the header.")
        if any(cells):
            rows[number] = (cells + [""] * len(names))[: len(names)]
    table = pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
    return table.drop(columns="", errors="ignore")
