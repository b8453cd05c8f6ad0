"""measurements.csv: one row an eye."""

import csv
from pathlib import Path
from typing import Any

from napari_ohx.errors import OhxError
from napari_ohx.files import as_plain_text, replacing
from napari_ohx.measurement.measurements import MEASUREMENT_NAMES

TABLE_FILE = "measurements.csv"
COLUMNS = (
    "case", "status", *MEASUREMENT_NAMES, "needs_review", "review_score", "review_reasons",
    "axial_um", "lateral_um", "slice_um", "spacing_source", "slice_count", "model", "source",
)  # fmt: skip


class MeasurementTable:
    """Rows by case. Other eyes' rows, and columns that a person added, are kept."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / TABLE_FILE
        self._rows: dict[str, dict[str, str]] = {}
        self._columns = list(COLUMNS)
        if self.path.exists():
            self._load()

    def _load(self) -> None:
        problem = f"{self.path} is no longer the comma-separated UTF-8 table that ohx wrote: move or rename it."
        try:
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                reader = csv.DictReader(file)
                rows = [row for row in reader if any(row.values())]
                self._columns += [name for name in reader.fieldnames or () if name not in COLUMNS]
            self._rows = {row["case"]: row for row in rows}
        except (KeyError, UnicodeError, csv.Error) as error:
            raise OhxError(problem) from error
        if len(self._rows) < len(rows) or any(None in row for row in rows):
            raise OhxError(problem)

    def __contains__(self, case: str) -> bool:
        return case in self._rows

    def update(self, row: dict[str, Any]) -> None:
        self._rows.setdefault(row["case"], {}).update({name: _cell_text(row.get(name)) for name in COLUMNS})

    def save(self) -> None:
        with replacing(self.path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.DictWriter(file, self._columns)
            writer.writeheader()
            writer.writerows(self._rows.values())


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | int):
        return f"{value:.7g}"
    return as_plain_text(" ".join(value) if isinstance(value, tuple) else str(value))
