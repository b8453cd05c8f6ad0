"""Tables as people save them: CSV with any usual separator, or XLSX.

pandas and openpyxl are imported where they are used, so that a dock opens without them.
"""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_ohx.errors import OhxError
from napari_ohx.files import as_plain_text, atomic_write

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000

Rows = dict[int, list[str]]
"""The rows that hold anything, by the number that a spreadsheet shows beside them."""
_IsKey = Callable[[str], bool]

_ROWS_ABOVE_HEADER = 30
_SEPARATORS = ",;\t"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d+)?")  # an id such as 007 stays text
_YES = ("1", "1.0", "1,0", "yes", "y", "true", "x")
_NO = ("0", "0.0", "0,0", "no", "n", "false")


class MissingColumn(OhxError):
    """No row of a table holds a column that is needed."""


@lru_cache(maxsize=4096, typed=True)
def column_key(name: object) -> str:
    """Spell a column's name without regard to case, spaces, hyphens or brackets.

    Examples
    --------
    >>> column_key("MLD (µm)")
    'mld_um'
    """
    text = str(name).lower().replace("µ", "u").replace("μ", "u")
    return "_".join(re.findall(r"[^\s_()\[\]-]+", text))


def is_yes(cell: str) -> bool:
    """Say whether a cell holds yes, in any usual spelling."""
    return cell.lower() in _YES


def yes_or_no(cell: str) -> bool | None:
    """Read a cell that holds yes or no. An empty one gives None."""
    if not cell:
        return None
    if cell.lower() not in (*_YES, *_NO):
        raise OhxError(f"'{cell}' is neither yes nor no.")
    return is_yes(cell)


def read_table(path: Path, *key_columns: str, is_key: _IsKey | None = None) -> "pd.DataFrame":
    """Read a table's cells as text.

    Parameters
    ----------
    path : Path
        A CSV file or a workbook. Sheets with the same columns are read as one table.
    *key_columns : str
        Names as `column_key` spells them. The header is the first row that holds one.
    is_key : callable, optional
        Tells a key column by its title, where they are too many to list.

    Returns
    -------
    DataFrame
        Indexed by row number, as a message should name each row.
    """
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    content = path.read_bytes()
    if not content.strip():
        raise OhxError(f"{path.name} is empty.")
    read = _read_workbook if content.startswith(b"PK") else _read_text
    table = read(path, content, is_key or (lambda cell: column_key(cell) in key_columns))
    if table is None:
        raise MissingColumn(f"{path.name} has no column named {' or '.join(key_columns)}.")
    return table


def _read_text(path: Path, content: bytes, is_key: _IsKey) -> "pd.DataFrame | None":
    from charset_normalizer import from_bytes

    text = str(from_bytes(content, threshold=1, cp_isolation=_ENCODINGS).best() or "")
    lines = io.StringIO(text, newline="").readlines()
    for separator in sorted(_SEPARATORS, key=text[:20_000].count, reverse=True):
        try:
            top = list(islice(_split(lines[:200], separator), _ROWS_ABOVE_HEADER))
        except csv.Error as error:
            raise _damaged(path) from error
        header = _find_header(enumerate(top, 1), is_key)
        if header is None:
            continue
        rows = _text_rows(path, lines, separator)
        width = len(rows[header])
        for number, cells in rows.items():
            if number > header and any(cells[width:]):
                raise OhxError(
                    f"Row {number} of {path.name} has more cells than the header: "
                    "is a comma left unquoted?"
                )
        return _under_header(path, rows, header)
    return None


def _split(lines: list[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _text_rows(path: Path, lines: list[str], separator: str) -> Rows:
    lines = [*lines, "\n"]  # so that a quote left open on the last line runs on, too
    reader = _split(lines, separator)
    rows = {}
    start = 0
    try:
        for number, cells in enumerate(reader, 1):
            if reader.line_num > start + 1:
                # Only proper quotes may join lines. A stray one would swallow the next rows.
                list(_split(lines[start : reader.line_num], separator, strict=True))
            start = reader.line_num
            cells = list(map(str.strip, cells))
            if any(cells):
                rows[number] = cells
    except csv.Error as error:
        raise OhxError(
            f'Line {start + 1} of {path.name} opens a quote (") that is not closed: '
            "close it, or remove it."
        ) from error
    return rows


def _read_workbook(path: Path, content: bytes, is_key: _IsKey) -> "pd.DataFrame | None":
    try:
        sheets = _visible_sheets(path, content)
    except OhxError:
        raise
    except Exception as error:  # the zip and XML parsers each have errors of their own
        raise _damaged(path) from error
    tables = {}
    for title, rows in sheets.items():
        header = _find_header(rows.items(), is_key)
        if header is not None:
            tables[title] = _under_header(path, rows, header)
    if not tables:
        return None
    filled = {title: table for title, table in tables.items() if not table.empty}
    if len(filled) > 1:
        return _join_sheets(path, filled)
    return next(iter((filled or tables).values()))


def _visible_sheets(path: Path, content: bytes) -> dict[str, Rows]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise _too_large(path)
    sheets: dict[str, Rows] = {}
    cell_count = 0
    for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # or one far cell would make every row as long as its own
        rows = sheets[sheet.title] = {}
        for number, values in enumerate(sheet.values, 1):
            cell_count += len(values) + 1
            if cell_count > MAX_CELLS:
                raise _too_large(path)
            if values and any(cells := [_cell_text(value) for value in values]):
                rows[number] = cells
    return sheets


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).strip()


def _join_sheets(path: Path, tables: dict[str, "pd.DataFrame"]) -> "pd.DataFrame":
    import pandas as pd

    first = next(iter(tables.values()))
    titles = {column_key(title): title for title in first.columns}
    parts = []
    for sheet, table in tables.items():
        if {column_key(title) for title in table.columns} != set(titles):
            raise OhxError(
                f"The sheets of {path.name} ({', '.join(tables)}) have different columns: "
                "give them the same ones, or save the sheet to use as a file of its own."
            )
        part = table.rename(columns=lambda title: titles[column_key(title)])
        part.index = [f"{number} of sheet '{sheet}'" for number in table.index]
        if "sheet" not in titles:
            part["sheet"] = sheet
        parts.append(part)
    return pd.concat(parts).astype(object)


def _find_header(rows: Iterable[tuple[int, list[str]]], is_key: _IsKey) -> int | None:
    for number, cells in islice(rows, _ROWS_ABOVE_HEADER):
        if any(map(is_key, cells)):
            return number
    return None


def _under_header(path: Path, rows: Rows, header: int) -> "pd.DataFrame":
    import pandas as pd

    names = rows[header]
    for key, count in Counter(column_key(name) for name in names if name).items():
        if count > 1:
            raise OhxError(f"{path.name} has more than one column named {key}.")
    body = {number: cells for number, cells in rows.items() if number > header and cells != names}
    width = max(map(len, (names, *body.values())))
    if width * len(body) > MAX_CELLS:
        raise _too_large(path)
    for cells in body.values():
        if len(cells) < width:
            cells += [""] * (width - len(cells))
    table = pd.DataFrame(list(body.values()), index=list(body), columns=range(width), dtype=object)
    titles = {}
    for index, filled in enumerate(table.to_numpy().astype(bool).any(axis=0)):
        if index < len(names) and names[index]:
            titles[index] = names[index]
        elif filled:
            titles[index] = f"column {index + 1}"
    return table[list(titles)].rename(columns=titles)


def _too_large(path: Path) -> OhxError:
    return OhxError(
        f"{path.name} is past the limit of {MAX_BYTES // 10**6} MB, "
        f"or {MAX_CELLS // 10**6} million cells, for a table."
    )


def _damaged(path: Path) -> OhxError:
    return OhxError(f"{path.name} is damaged, or is not a CSV or XLSX table.")


def check_replaceable(path: Path, last_columns: Sequence[str]) -> None:
    """Refuse a path whose file is anything but an earlier table of the kind about to be written.

    Parameters
    ----------
    path : Path
        Where the table will go. It may be free, or an empty file.
    last_columns : sequence of str
        The columns with which every table of this kind ends.
    """
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return
    try:
        columns = list(read_table(path, column_key(last_columns[-1])).columns)
    except (OhxError, OSError):
        columns = []
    if columns[-len(last_columns) :] != list(last_columns):
        raise OhxError(
            f"{path} exists, and is not an earlier result of this command: "
            "choose another name, or delete it first."
        )


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """Write a table whole or not at all, with nothing that a spreadsheet would run.

    Parameters
    ----------
    path : Path
        A workbook if the name ends in .xlsx; otherwise comma-separated text.
    table : DataFrame
        Its index is left out.
    """
    with atomic_write(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(draft, table)
        else:
            _write_text(draft, table)


def _write_text(path: Path, table: "pd.DataFrame") -> None:
    columns = [_as_texts(cells) for _, cells in table.items()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator=os.linesep)
        writer.writerow([as_plain_text(str(title)) for title in table.columns])
        writer.writerows(zip(*columns, strict=True))


def _as_texts(cells: "pd.Series") -> list[str]:
    """Write each distinct value only once, which is several times faster than `to_csv`."""
    codes, values = cells.factorize()
    texts = [as_plain_text(v) if isinstance(v, str) else str(v) for v in values.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()  # a missing value's code is -1


def _write_workbook(path: Path, table: "pd.DataFrame") -> None:
    import pandas as pd
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: object) -> object:
        if pd.isna(value) or value == "":
            return None
        if not isinstance(value, str):
            return value
        if _PLAIN_NUMBER.fullmatch(value):
            return float(value)
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        cell.data_type = "s"  # or openpyxl would store "=..." as a formula
        return cell

    for row in (table.columns, *table.itertuples(index=False)):
        sheet.append([as_cell(value) for value in row])
    book.save(path)
