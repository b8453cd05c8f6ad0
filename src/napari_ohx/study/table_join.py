"""Giving a scan its row of a clinic's table."""

from dataclasses import dataclass, replace

from napari_ohx.scans.spacing import GivenSpacing
from napari_ohx.spreadsheets import column_key
from napari_ohx.study.details import Cells, VisitDetails
from napari_ohx.study.facts import FACTS, SIDE, SUBJECT, VISIT
from napari_ohx.study.recorded_acuity import TWO_WEEKS_DAYS, acuity_cell
from napari_ohx.study.timepoints import named_timepoint
from napari_ohx.study.visit_times import visits_near

_FACT_KEYS = {key for fact in FACTS.values() for key in fact.columns}
_ACUITY_PREFIX = "acuity_at_"


@dataclass(frozen=True)
class TableRow:
    number: str
    """As a message names it."""
    cells: Cells
    facts: Cells
    """Those that it states."""
    series: int | None = None
    spacing: GivenSpacing | None = None
    visit_date: str = ""
    """Year first, where the other rows show how a visit such as 01/03/2024 is to be read."""

    @property
    def is_at_two_weeks(self) -> bool:
        return bool(visits_near([self.facts.get(VISIT.column, "")], TWO_WEEKS_DAYS))

    @property
    def acuity_as_column(self) -> Cells:
        """Its acuity under a title that names its visit. A date names none."""
        visit = self.facts.get(VISIT.column, "")
        timepoint = named_timepoint(visit)
        if timepoint is None or not (cell := acuity_cell(self.cells, visit)):
            return {}
        return {_ACUITY_PREFIX + column_key(timepoint.title): cell}


@dataclass(frozen=True)
class Joined:
    details: VisitDetails
    spacing: GivenSpacing | None = None
    row_numbers: tuple[str, ...] = ()
    unknown_facts: tuple[str, ...] = ()
    """The facts that the scan lacks, and that tell its patient's rows apart."""


@dataclass(frozen=True)
class TableMatch:
    """The rows that may be one file's. The side in its header can still decide among them."""

    rows: tuple[TableRow, ...]
    column_keys: frozenset[str]
    is_by_file: bool
    has_spacings: bool = False
    subject_in_path: str = ""
    """For a scan that has no subject."""
    unscanned: frozenset[str] = frozenset()
    """The numbers of the rows that fit no scan. Their acuities go to their eye's other scans."""

    def join(self, details: VisitDetails, header_side: str | None, series: int | None) -> Joined:
        """What an earlier table gave in these columns goes, whether or not a row fits now."""
        rows = [row for row in self.rows if row.series in (None, series or 0)]
        if self.is_by_file:
            return self._join_by_file(details, rows)
        return self._join_by_patient(details, header_side, rows)

    def _join_by_file(self, details: VisitDetails, rows: list[TableRow]) -> Joined:
        details = replace(
            details,
            from_table=_without(details.from_table, self.column_keys),
            from_patient_table=_without(details.from_patient_table, self.column_keys),
        )
        if not rows:
            return Joined(details)
        row = max(rows, key=lambda row: row.series is not None)
        from_pattern = {  # a row that names the file corrects what its name says
            column: value
            for column, value in details.from_pattern.items()
            if FACTS[column].are_same(value, row.facts.get(column, value))
        }
        from_table = details.from_table | row.cells
        details = replace(details, from_table=from_table, from_pattern=from_pattern)
        return Joined(details, row.spacing, (row.number,))

    def _join_by_patient(
        self, details: VisitDetails, header_side: str | None, rows: list[TableRow]
    ) -> Joined:
        known = own_facts(details, header_side)
        known[SUBJECT.column] = known[SUBJECT.column] or self.subject_in_path
        stated_facts = {column for row in self.rows for column in row.facts} | {SUBJECT.column}
        given_before = self.column_keys | stated_facts
        if not self.column_keys.isdisjoint(VISIT.columns):
            given_before |= {
                title for title in details.from_patient_table if title.startswith(_ACUITY_PREFIX)
            }
        details = replace(
            details,
            from_table=_without(details.from_table, self.column_keys - _FACT_KEYS),
            from_patient_table=_without(details.from_patient_table, given_before),
        )
        fitting = [row for row in rows if _fits(row, known)] if known[SUBJECT.column] else []
        if not fitting:
            return Joined(details)
        unknown = tuple(
            column
            for column, fact in FACTS.items()
            if not known[column]
            and len({fact.key(row.facts[column]) for row in fitting if column in row.facts}) > 1
        )
        fitting.sort(key=lambda row: (len(row.facts), row.series is not None))
        if unknown:
            cells = _agreed_cells(fitting)
            spacings = {row.spacing for row in fitting}
            spacing = spacings.pop() if len(spacings) == 1 else None
        else:  # a row for this very visit adds to, and beats, one for the whole patient
            cells = dict.fromkeys(fitting[0].cells, "")
            spacing = None
            for row in fitting:
                cells |= {title: cell for title, cell in row.cells.items() if cell}
                spacing = row.spacing or spacing
        cells = _without(cells, {SUBJECT.column}) | {SUBJECT.column: known[SUBJECT.column]}
        details = replace(details, from_patient_table=details.from_patient_table | cells)
        if SIDE.column not in unknown:
            cells |= self._other_acuities(details.facts(header_side), rows)
            details = replace(details, from_patient_table=details.from_patient_table | cells)
        return Joined(details, spacing, tuple(row.number for row in fitting), unknown)

    def _other_acuities(self, facts: Cells, rows: list[TableRow]) -> Cells:
        """Return the eye's acuities at unscanned visits, and at 2 weeks, which a forecast takes."""
        cells: Cells = {}
        for row in rows:
            side = row.facts.get(SIDE.column, facts[SIDE.column])
            is_this_eye = side == facts[SIDE.column] and SUBJECT.are_same(
                row.facts[SUBJECT.column], facts[SUBJECT.column]
            )
            if is_this_eye and (row.number in self.unscanned or row.is_at_two_weeks):
                cells |= row.acuity_as_column
        return cells


def own_facts(details: VisitDetails, header_side: str | None) -> Cells:
    """Return the facts by which a scan finds its row. What such a row gave it is not among them."""
    return replace(details, from_patient_table={}).facts(header_side)


def _fits(row: TableRow, known: Cells) -> bool:
    if row.visit_date and VISIT.are_same(row.visit_date, known[VISIT.column]):
        known = known | {VISIT.column: row.facts[VISIT.column]}
    return all(
        FACTS[column].are_same(value, known[column])
        for column, value in row.facts.items()
        if known[column]
    )


def _agreed_cells(rows: list[TableRow]) -> Cells:
    return {
        title: cell if all(row.cells[title] == cell for row in rows) else ""
        for title, cell in rows[0].cells.items()
    }


def _without(cells: Cells, keys: frozenset[str] | set[str]) -> Cells:
    return {title: cell for title, cell in cells.items() if column_key(title) not in keys}
