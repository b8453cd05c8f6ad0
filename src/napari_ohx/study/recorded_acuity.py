"""Finding an eye's acuities among a clinic's columns, with a row or a column for each visit."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from napari_ohx.acuity.inputs import COLUMN_NAMES, TWO_WEEKS, is_unknown
from napari_ohx.acuity.scales import (
    UNCLEAR,
    Scale,
    column_scale,
    is_bare_number,
    parse_acuity,
    with_scale,
)
from napari_ohx.errors import OhxError
from napari_ohx.spreadsheets import column_key
from napari_ohx.study.visit_times import is_after_surgery, visit_key, visit_time, visits_near

TWO_WEEKS_DAYS = 14

_ACUITY_WORDS = {"va", "bcva", "acuity", "letters", "etdrs", "logmar", "snellen"}
_OTHER_WORDS = {"visual", "decimal", "score", "observed", "at"}
_OBSERVED_AT = "6 months"


def is_acuity_title(title: str) -> bool:
    """Tell whether a column holds acuities, as `VA_3months` and `BCVA (logMAR)` do."""
    return _visit_of(title) is not None


def titles_for(titles: Iterable[str], visit: str) -> list[str]:
    """Return the acuity columns that are named for a visit. "" finds those named for none."""
    wanted = visit_key(visit)
    named = ((title, _visit_of(title)) for title in titles)
    return [title for title, own in named if own is not None and visit_key(own) == wanted]


def titles_near(titles: Iterable[str], planned_days: float) -> list[str]:
    """Return the acuity columns that are named for about this long after surgery, nearest first."""
    named = {title: visit for title in titles if (visit := _visit_of(title))}
    near = visits_near(named.values(), planned_days)
    return [title for visit in near for title, own in named.items() if own == visit]


def forecast_titles(titles: Sequence[str], name: str, visit: str) -> list[str]:
    """Return the columns from which a forecast takes an acuity, best first.

    Parameters
    ----------
    titles : sequence of str
        A row's columns.
    name : {"baseline_letters", "two_week_letters"}
        Which acuity.
    visit : str
        The row's visit. Its own acuity is the baseline, unless it came after surgery.
    """
    ours = [title for key in COLUMN_NAMES[name] for title in titles if column_key(title) == key]
    if name == TWO_WEEKS:
        return [*ours, *titles_near(titles, TWO_WEEKS_DAYS)]
    own = [] if is_after_surgery(visit) else _own_titles(titles, visit)
    return [*ours, *titles_for(titles, "baseline"), *own]


def first_acuity(columns: Mapping[str, str], titles: Iterable[str]) -> str:
    """Return the first known acuity in these columns, with its scale if the row states one."""
    for title in titles:
        if not is_unknown(columns[title]):
            stated = (cell for other, cell in columns.items() if is_scale_of(other, title))
            return with_scale(columns[title], next(stated, "") or title_scale(title))
    return ""


def acuity_cell(columns: Mapping[str, str], visit: str) -> str:
    """Return the acuity recorded for a visit, as it is written, or an empty text."""
    return first_acuity(columns, _own_titles(list(columns), visit))


def acuities_by_visit(columns: Mapping[str, str]) -> dict[str, str]:
    """Return each acuity whose column is named for a visit, by that visit's name."""
    named = {title: visit for title in columns if (visit := _visit_of(title))}
    return {visit: first_acuity(columns, titles_for(named, visit)) for visit in named.values()}


def as_letters(cell: str) -> float | None:
    """Return None for what is unknown, unreadable or off the chart."""
    with suppress(OhxError):
        return parse_acuity(cell)
    return None


def title_scale(title: str) -> Scale:
    """Return the scale that a title names. "Letters" is not trusted: our own columns say it."""
    words = column_key(title).split("_")
    if "logmar" in words:
        return "logmar"
    return "decimal" if "decimal" in words else "auto"


def scale_title(title: str) -> str:
    """Return the title of the column that says what an acuity column's bare numbers are."""
    return f"{column_key(title)}_scale"


def is_scale_of(title: str, acuity_title: str) -> bool:
    """Tell whether a column states the scale of another."""
    return column_key(title) == scale_title(acuity_title)


def scale_to_state(title: str, cells: Iterable[str]) -> str:
    """Return what must be said beside a column's cells, for each to mean alone what it does here.

    That is "letters" where a 2 stands among larger numbers, and "unclear" where a 7 stands among
    fractions. Most columns need nothing said.
    """
    bare = [cell for cell in cells if is_bare_number(cell) and not is_unknown(cell)]
    if title_scale(title) != "auto":
        return ""
    scale = column_scale(bare)
    alone = [as_letters(cell) for cell in set(bare)]
    if scale == UNCLEAR and any(letters is not None for letters in alone):
        return scale
    return scale if scale == "letters" and None in alone else ""


def _own_titles(titles: Sequence[str], visit: str) -> list[str]:
    return [*titles_for(titles, ""), *titles_for(titles, visit)]


@lru_cache(maxsize=1024)
def _visit_of(title: str) -> str | None:
    """Return the visit that an acuity column names, "" if none, or None for another column."""
    if column_key(title) == TWO_WEEKS:
        return "2 weeks"
    words = column_key(title).split("_")
    if not _ACUITY_WORDS & set(words):
        return None
    visit = " ".join(word for word in words if word not in _ACUITY_WORDS | _OTHER_WORDS)
    if not visit and "observed" in words:
        return _OBSERVED_AT
    return None if visit and visit_time(visit) is None else visit
