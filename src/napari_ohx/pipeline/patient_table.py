"""Reading a table of patients. A bad row gets its reason, and spoils no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from napari_ohx.acuity.eligibility import reason_for_no_forecast
from napari_ohx.acuity.inputs import (
    COLUMN_NAMES,
    INPUTS,
    TWO_WEEKS,
    TYPED_MLD,
    VISITS,
    is_unknown,
    parse_input,
)
from napari_ohx.acuity.scales import UNCLEAR, Scale, column_scale, with_scale
from napari_ohx.errors import OhxError
from napari_ohx.spreadsheets import MissingColumn, column_key, is_yes, read_table, yes_or_no
from napari_ohx.study import recorded_acuity
from napari_ohx.study.facts import ID_COLUMN, SIDE, SUBJECT, VISIT, Fact
from napari_ohx.study.visit_times import DAYS_IN_A_MONTH, is_after_surgery, visits_near

_BASELINE = "baseline_letters"
_OBSERVED = "observed_letters"
_SCAN_COLUMNS = ("status", "hole_present", "hole_state", "review_state")
_NO_BASELINE = "This visit came after surgery, and a forecast needs the acuity before it."
_NOT_CLOSED = "This eye's hole is open after surgery, so its outcomes are left out of the scores. "


@dataclass(frozen=True)
class PatientTable:
    """A table of patients, as text and as numbers.

    Attributes
    ----------
    cells : DataFrame
        As they were read. Each array below has a value for each of its rows.
    inputs : dict of ndarray
        Each of `ALL_INPUTS`, with NaN for unknown. A row with a problem has no acuity.
    outcomes : dict of ndarray
        By months, the letters that were reached.
    eyes : ndarray of str
        The same for all rows of one eye, or "" for a row with no subject.
    problems : ndarray of str
        Why a row gets no forecast, or "".
    left_out : ndarray of str
        Which of a row's later acuities are not used, and why, or "".
    absent_inputs : list of str
        Those of the four inputs for which there is no column.
    """

    cells: pd.DataFrame
    inputs: dict[str, np.ndarray]
    outcomes: dict[int, np.ndarray]
    eyes: np.ndarray
    problems: np.ndarray
    left_out: np.ndarray
    absent_inputs: list[str]

    def seen_at(self, months: int) -> pd.DataFrame:
        """Return the inputs and `observed` letters of the eyes with a forecast and that visit.

        It is indexed by position in `cells`. An eye with several rows counts once.
        """
        patients = pd.DataFrame(self.inputs).assign(observed=self.outcomes[months])
        patients = patients.dropna(subset=[_BASELINE, "observed"])
        eyes = pd.Series(self.eyes[patients.index], patients.index)
        return patients[~eyes.duplicated() | (eyes == "")]


def read_patients(
    path: Path, scale: Scale = "auto", observed: str | None = None, months: int = 6
) -> PatientTable:
    """Read a table of patients.

    Parameters
    ----------
    path : Path
        A CSV or XLSX file, with a row for each patient, visit or scan.
    scale : {"auto", "letters", "logmar", "decimal"}
        What bare acuities are, where the table does not say. "auto" takes only plain letters.
    observed : str, optional
        The column of the acuity that was reached, if it has none of the usual names.
    months : int
        The visit that `observed`, or a column named `observed_letters`, is of.

    Returns
    -------
    PatientTable
    """
    columns = _Columns(_read(path), path, scale)
    cells_of = {name: columns.input_cells(name) for name in INPUTS}
    inputs = {}
    problems = columns.blank()
    for name, cells in cells_of.items():
        inputs[name], reasons = _parse(cells, name)
        problems += reasons
    problems[columns.is_after_surgery & (cells_of[_BASELINE] == "")] = _NO_BASELINE
    ineligible = columns.ineligible()
    problems = np.where(ineligible != "", ineligible, problems)
    inputs[_BASELINE][problems != ""] = np.nan

    inputs[TWO_WEEKS], left_out = _parse_later(columns.input_cells(TWO_WEEKS), "2-week acuity")
    outcomes = {}
    for visit in VISITS:
        cells = columns.outcome_cells(visit, (observed or _OBSERVED) if visit == months else None)
        outcomes[visit], reasons = _parse_later(cells, f"observed acuity at {visit} months")
        left_out += reasons
    not_closed = columns.not_closed()
    left_out[not_closed] += _NOT_CLOSED
    for letters in outcomes.values():
        letters[not_closed] = np.nan
    absent = [name for name in INPUTS if name != _BASELINE and not columns.named(name)]
    return PatientTable(columns.table, inputs, outcomes, columns.eyes, problems, left_out, absent)


def _read(path: Path) -> pd.DataFrame:
    try:
        table = read_table(path, *COLUMN_NAMES[_BASELINE])
    except MissingColumn:
        table = read_table(path, *COLUMN_NAMES[_BASELINE], is_key=_may_be_baseline)
    if table.empty:
        raise OhxError(f"{path.name} has no patients under its header.")
    return table


def _may_be_baseline(title: str) -> bool:
    return bool(recorded_acuity.forecast_titles([title], _BASELINE, ""))


class _Columns:
    """Finds each quantity's cells, by the rules with which `forecasting` finds one case's."""

    def __init__(self, table: pd.DataFrame, path: Path, scale: Scale) -> None:
        self.table = table
        self._name = path.name
        self._scale = scale
        self._titles = {column_key(title): title for title in table.columns}
        self._visits = self._fact(VISIT)
        self.is_after_surgery = np.array(list(map(is_after_surgery, self._visits)))
        subjects = self._fact(SUBJECT)
        if any(self._visits):
            subjects = self._first_known([subjects, self._cells(ID_COLUMN)])
        subjects = _mapped(subjects, SUBJECT.key)
        self.eyes = np.where(subjects == "", "", subjects + "/" + self._fact(SIDE))

    def blank(self) -> np.ndarray:
        return np.full(len(self.table), "", object)

    def named(self, name: str) -> list[str]:
        """Return the titles of an input's columns."""
        return [self._titles[key] for key in COLUMN_NAMES[name] if key in self._titles]

    def input_cells(self, name: str) -> np.ndarray:
        named = self.named(name)
        if len(named) > 1:
            self._require_agreement(named)
        if name == _BASELINE:
            return self._input_acuities(name)
        if name == TWO_WEEKS:
            in_rows = self._acuities_in_rows(recorded_acuity.TWO_WEEKS_DAYS)
            return self._first_known([self._input_acuities(name), in_rows])
        if name == "mld_um":
            typed = self._cells(TYPED_MLD)
            return np.where(typed != "", typed, self._first_known(list(map(self._cells, named))))
        return self._first_known(list(map(self._cells, named)))

    def outcome_cells(self, months: int, title: str | None) -> np.ndarray:
        """Take a visit's acuity from its own column, or from the eye's row for that visit."""
        if title and column_key(title) in self._titles:
            return self._acuities(self._titles[column_key(title)])
        if title not in (None, _OBSERVED):
            raise OhxError(f"{self._name} has no column named {title}.")
        days = months * DAYS_IN_A_MONTH
        titles = [title for key, title in self._titles.items() if key != _OBSERVED]
        in_columns = map(self._acuities, recorded_acuity.titles_near(titles, days))
        return self._first_known([*in_columns, self._acuities_in_rows(days)])

    def not_closed(self) -> np.ndarray:
        """Say, for each row, whether any scan of its eye shows a hole after surgery."""
        present, states = self._cells("hole_present"), self._cells("hole_state")
        rows = np.flatnonzero(self.is_after_surgery & (self.eyes != ""))
        eyes = {
            self.eyes[row] for row in rows if is_yes(present[row]) or states[row].lower() == "open"
        }
        return pd.Series(self.eyes).isin(eyes).to_numpy()

    def ineligible(self) -> np.ndarray:
        """Return why each row's scan rules a forecast out, where the table says what it showed."""
        if not self._titles.keys() & _SCAN_COLUMNS:
            return self.blank()
        cells = {key: self._cells(key) for key in _SCAN_COLUMNS}
        if "hole_present" not in self._titles:  # a clinic's own "status" says nothing of a scan
            cells["status"] = self.blank()
        return np.array([_scan_reason(*row) for row in zip(*cells.values(), strict=True)], object)

    def _cells(self, title: str) -> np.ndarray:
        found = self._titles.get(column_key(title))
        return self.table[found].to_numpy(object) if found else self.blank()

    def _fact(self, fact: Fact) -> np.ndarray:
        cells = self._first_known([self._cells(key) for key in fact.columns if key in self._titles])
        return _mapped(cells, lambda cell: fact.read(cell) or "")

    def _first_known(self, choices: Sequence[np.ndarray]) -> np.ndarray:
        found = self.blank()
        for cells in choices:
            is_missing = found == ""
            found[is_missing] = _mapped(cells[is_missing], _known)
        return found

    def _input_acuities(self, name: str) -> np.ndarray:
        titles = list(self.table.columns)
        acuities: dict[str, np.ndarray] = {}
        found = self.blank()
        for visit in pd.unique(self._visits):
            rows = np.flatnonzero(self._visits == visit)
            for title in recorded_acuity.forecast_titles(titles, name, visit):
                if title not in acuities:
                    acuities[title] = self._acuities(title)
                rows = rows[found[rows] == ""]
                found[rows] = acuities[title][rows]
        return found

    def _acuities_in_rows(self, planned_days: float) -> np.ndarray:
        """Give each row the acuity in its eye's row that is nearest to a planned visit."""
        visits = visits_near(pd.unique(self._visits), planned_days)
        if not visits:
            return self.blank()
        columns = list(map(self._acuities, recorded_acuity.titles_for(self.table.columns, "")))
        by_eye: dict[str, str] = {}
        for visit in reversed(visits):  # the best is written last
            rows_then = np.flatnonzero(self._visits == visit)
            for cells in reversed(columns):
                rows = rows_then[(cells[rows_then] != "") & (self.eyes[rows_then] != "")]
                by_eye.update(zip(self.eyes[rows], cells[rows], strict=True))
        return _mapped(self.eyes, lambda eye: by_eye.get(eye, ""))

    def _acuities(self, title: str) -> np.ndarray:
        """Return a column's known cells, with a scale written into each bare number."""
        cells = _mapped(self._cells(title), _known)
        stated = self._cells(recorded_acuity.scale_title(title))
        if self._scale != "auto":
            stated = np.where(stated == UNCLEAR, "", stated)
        named = recorded_acuity.title_scale(title)
        scale = column_scale(cells[stated == ""], self._scale if named == "auto" else named)
        if not any(stated):
            return _mapped(cells, lambda cell: with_scale(cell, scale))
        pairs = zip(cells, stated, strict=True)
        return np.array([with_scale(cell, own or scale) for cell, own in pairs], object)

    def _require_agreement(self, titles: list[str]) -> None:
        choices = [_mapped(self._cells(title), _known) for title in titles]
        first = self._first_known(choices)
        if any(((cells != "") & (cells != first)).any() for cells in choices):
            raise OhxError(
                f"{self._name} has both {' and '.join(titles)}, which mean the same: rename one."
            )


def _mapped(cells: np.ndarray, change: Callable[[str], str]) -> np.ndarray:
    """Change each distinct text once."""
    codes, texts = pd.factorize(cells)
    return np.array([change(text) for text in texts], object)[codes]


def _known(cell: str) -> str:
    return "" if is_unknown(cell) else cell


def _parse(cells: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return an input's numbers, and each cell's problem."""
    codes, texts = pd.factorize(cells)
    numbers = np.full(len(texts), np.nan)
    problems = np.full(len(texts), "", object)
    for index, text in enumerate(texts):
        try:
            numbers[index] = parse_input(name, text, "auto")
        except OhxError as error:
            problems[index] = f"{error} "
    return numbers[codes], problems[codes]


def _parse_later(cells: np.ndarray, what: str) -> tuple[np.ndarray, np.ndarray]:
    """Do the same for an acuity after surgery, which a forecast can do without."""
    letters, problems = _parse(cells, TWO_WEEKS)
    problems[problems != ""] = f"The {what} is left out: " + problems[problems != ""]
    return letters, problems


def _scan_reason(status: str, hole_present: str, hole_state: str, review_state: str) -> str:
    try:
        has_hole = yes_or_no(_known(hole_present))
    except OhxError as error:
        return f"hole_present: {error}"
    reason = reason_for_no_forecast(
        hole_present=False if hole_state.lower() in ("closed", "none") else has_hole,
        is_ungradable=review_state.lower() == "ungradable",
        has_failed=status.lower() not in ("", "ok"),
    )
    return reason or ""
