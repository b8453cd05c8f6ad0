"""Reading a clinic's table, and finding the rows that may belong to each scan."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from napari_ohx.acuity.inputs import COLUMN_NAMES, is_unknown
from napari_ohx.errors import OhxError
from napari_ohx.files import without_text_mark
from napari_ohx.scans.spacing import given_spacing
from napari_ohx.spreadsheets import MissingColumn, column_key, read_table
from napari_ohx.storage.table_rows import NOTES, is_derived
from napari_ohx.study.details import Cells, VisitDetails
from napari_ohx.study.facts import FACTS, ID_COLUMN, SUBJECT, VISIT, Fact, subject_key
from napari_ohx.study.recorded_acuity import is_acuity_title, scale_title, scale_to_state
from napari_ohx.study.table_join import TableMatch, TableRow
from napari_ohx.study.visit_times import settled_dates
from napari_ohx.written_numbers import MICROMETRES, read_number

_FILE_COLUMNS = ("file", "filename", "file_name", "path", "scan", "source")
_PATIENT_COLUMNS = (*SUBJECT.columns, ID_COLUMN)
_SPACING_COLUMNS = ("axial_um", "lateral_um", "slice_um")
_SUFFIX = re.compile(r"(\.nii|\.ome)?\.[a-z]\w*$")


class ClinicTable:
    """A table with a row for each file, or for each patient, eye or visit."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        try:
            table = read_table(path, *_FILE_COLUMNS, *_PATIENT_COLUMNS)
        except MissingColumn as error:
            raise OhxError(
                f"{path.name} has no column named file, nor one for the patient, "
                "such as subject, patient or id."
            ) from error
        self._records: dict[str, Cells] = {
            str(number): {title: without_text_mark(cell) for title, cell in cells.items()}
            for number, cells in zip(table.index, table.to_dict("records"), strict=True)
        }
        self._titles = {column_key(title): title for title in table.columns}
        self._facts = self._fact_columns()
        self._scale_keys = self._state_scales()
        visit_titles = [self._titles[key] for key, fact in self._facts.items() if fact is VISIT]
        visits = {cells[title] for cells in self._records.values() for title in visit_titles}
        self._dates = settled_dates(visits)
        self.row_names: dict[str, str] = {}
        """After `match`, the file or patient that each row names."""

    def match(
        self, scans: Sequence[Path], subjects: Mapping[Path, set[str]]
    ) -> dict[Path, TableMatch]:
        """Join by file if any row names one of the scans, and otherwise by their known subjects."""
        file_title = self._first_title(_FILE_COLUMNS)
        patient_title = self._first_title(_PATIENT_COLUMNS)
        if file_title:
            matches = self._match_by_file(file_title, scans)
            if patient_title is None or any(match.rows for match in matches.values()):
                return matches
        assert patient_title is not None
        return self._match_by_patient(patient_title, scans, subjects)

    def _match_by_file(self, title: str, scans: Sequence[Path]) -> dict[Path, TableMatch]:
        index = _PathIndex(scans)
        rows: dict[Path, dict[int | None, TableRow]] = {scan: {} for scan in scans}
        self.row_names = {number: cells[title] for number, cells in self._records.items()}
        for number, cells in self._records.items():
            try:
                if scan := index.find(cells[title]):
                    row = self._row(number, file_title=title)
                    _require_same(rows[scan].setdefault(row.series, row), row, scan.name)
            except OhxError as error:
                raise self._in_row(number, error) from error
        keys = self._column_keys(file_title=title)
        return {
            scan: TableMatch(tuple(found.values()), keys, True, self._has_spacings)
            for scan, found in rows.items()
        }

    def _match_by_patient(
        self, title: str, scans: Sequence[Path], subjects: Mapping[Path, set[str]]
    ) -> dict[Path, TableMatch]:
        by_subject: dict[str, dict[tuple[object, ...], TableRow]] = {}
        self.row_names = {}
        for number, cells in self._records.items():
            try:
                row = self._row(number, patient_title=title)
                self.row_names[number] = " ".join(row.facts.values())
                if cells[title]:
                    facts = [FACTS[column].key(row.facts.get(column, "")) for column in FACTS]
                    rows = by_subject.setdefault(subject_key(cells[title]), {})
                    first = rows.setdefault((row.series, *facts), row)
                    _require_same(first, row, self.row_names[number])
            except OhxError as error:
                raise self._in_row(number, error) from error
        keys = self._column_keys()
        matches = {}
        for scan in scans:
            in_path = _subject_in_path(scan, by_subject)
            wanted = {subject_key(subject) for subject in subjects.get(scan) or {in_path}}
            found = [row for key in wanted for row in by_subject.get(key, {}).values()]
            matches[scan] = TableMatch(tuple(found), keys, False, self._has_spacings, in_path)
        return matches

    def _row(self, number: str, file_title: str = "", patient_title: str = "") -> TableRow:
        cells = self._records[number]
        by_key = {column_key(title): cell for title, cell in cells.items()}
        axial, lateral, between = (_number(by_key.get(key, ""), key) for key in _SPACING_COLUMNS)
        names = ("axial_um", "lateral_um", "preset")
        spacing = given_spacing(axial, lateral, between, by_key.get("preset"), names)
        series = _number(by_key.get("series", ""), "series")
        for key, fact in self._facts.items():
            if fact.read(by_key[key]) is None and not is_unknown(by_key[key]):
                raise OhxError(
                    f"{self._titles[key]} must be {' or '.join(fact.choices)}, not '{by_key[key]}'."
                )
        kept = {
            shown: cell
            for title, cell in cells.items()
            if (shown := self._shown_title(title, file_title))
        }
        fact_cells = {key: by_key[key] for key in self._facts}
        facts = VisitDetails(from_table=fact_cells).facts()
        if patient_title:
            facts[SUBJECT.column] = cells[patient_title]
        stated = {column: value for column, value in facts.items() if value}
        series_number = None if series is None else int(series)
        visit_date = self._dates.get(facts[VISIT.column], "")
        return TableRow(number, kept, stated, series_number, spacing, visit_date)

    def _fact_columns(self) -> dict[str, Fact]:
        """An `eye` or `line` in which no cell names a side or a direction means something else."""
        found = {}
        for fact in FACTS.values():
            for key in self._titles.keys() & set(fact.columns):
                cells = [record[self._titles[key]] for record in self._records.values()]
                must_be_a_side = key in ("laterality", "side")
                if must_be_a_side or not any(cells) or any(map(fact.read, cells)):
                    found[key] = fact
        return found

    def _state_scales(self) -> set[str]:
        """A column has one scale, but each case keeps only its own cell: say it beside them."""
        keys = set()
        for title in filter(is_acuity_title, self._titles.values()):
            keys.add(key := scale_title(title))
            scale = scale_to_state(title, (cells[title] for cells in self._records.values()))
            if scale and key not in self._titles:
                for cells in self._records.values():
                    cells[key] = scale
        return keys

    def _shown_title(self, title: str, file_title: str) -> str | None:
        """Return a column's title in measurements.csv, or None if it does not pass into it."""
        key = column_key(title)
        if title == file_title or key in (*_SPACING_COLUMNS, "series", "preset"):
            return None
        if key in FACTS and key in self._facts:
            return key
        # The clinic's own MLD is renamed too, so that a forecast takes the measured one.
        if is_derived(key) or key in (NOTES, *FACTS, *COLUMN_NAMES["mld_um"]):
            return f"table_{key}"
        return title

    def _column_keys(self, file_title: str = "") -> frozenset[str]:
        shown = [self._shown_title(title, file_title) for title in self._titles.values()]
        return frozenset({column_key(title) for title in shown if title} | self._scale_keys)

    @property
    def _has_spacings(self) -> bool:
        return bool(self._titles.keys() & {*_SPACING_COLUMNS, "preset"})

    def _first_title(self, keys: Sequence[str]) -> str | None:
        return next((self._titles[key] for key in keys if key in self._titles), None)

    def _in_row(self, number: str, error: OhxError) -> OhxError:
        return OhxError(f"Row {number} of {self.name}: {error}")


class _PathIndex:
    """Finds a file by any ending of its path, with or without its suffix, in any case."""

    def __init__(self, scans: Sequence[Path]) -> None:
        self._with_suffix: dict[str, set[Path]] = {}
        self._without_suffix: dict[str, set[Path]] = {}
        self._by_own_folder: dict[str, set[Path]] = {}
        neighbours = Counter(scan.parent for scan in scans)
        for scan in scans:
            parts = _spelling(str(scan.absolute())).split("/")
            if neighbours[scan.parent] == 1:  # an export's folder stands for the one scan in it
                for start in range(len(parts) - 1):
                    self._by_own_folder.setdefault("/".join(parts[start:-1]), set()).add(scan)
            for start in range(len(parts)):
                ending = "/".join(parts[start:])
                self._with_suffix.setdefault(ending, set()).add(scan)
                self._without_suffix.setdefault(_SUFFIX.sub("", ending), set()).add(scan)

    def find(self, cell: str) -> Path | None:
        name = _spelling(cell)
        found = self._with_suffix.get(name) or self._without_suffix.get(name)
        found = found or self._by_own_folder.get(name, set())
        if len(found) > 1:
            raise OhxError(f"'{cell}' fits {len(found)} files: add its suffix, or its folder.")
        return min(found, default=None)


def _subject_in_path(scan: Path, listed: Mapping[str, object]) -> str:
    """Return the listed patient that the scan's folder is named after, or its name starts with."""
    name = unicodedata.normalize("NFC", scan.name)
    starts = [name[: found.start()] for found in re.finditer(r"[\s_.-]|$", name)]
    candidates = [scan.absolute().parent.name, *reversed(starts)]
    return next((text for text in candidates if text and subject_key(text) in listed), "")


def _require_same(first: TableRow, second: TableRow, name: str) -> None:
    if first.cells != second.cells or first.spacing != second.spacing:
        raise OhxError(
            f"{name} is listed twice, with different values (see row {first.number}). "
            "Columns named side, visit or series tell rows apart."
        )


def _spelling(text: str) -> str:
    path = unicodedata.normalize("NFKC", text).replace("\\", "/")
    return path.strip("/\"' ").removeprefix("./").casefold()


def _number(cell: str, column: str) -> float | None:
    if is_unknown(cell):
        return None
    number = read_number(cell, MICROMETRES)
    if number is None or number < 0:
        raise OhxError(f"{column} must be a number, not '{cell}'.")
    return number
