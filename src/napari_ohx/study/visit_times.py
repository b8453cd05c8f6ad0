"""Putting visits in time order, however people name them."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Literal

DAYS_IN_A_MONTH = 365.25 / 12

_NEAR_SHARE = 0.2  # of a planned visit's time since surgery
_BASELINE = re.compile(
    r"base ?line|bl|pre|pre ?op(erative)?|pre ?surgery|before( surgery)?|initial|t 0"
)
_AFTER = re.compile(r"post|post ?op(erative)?|post ?surgery|after( surgery)?|follow ?up|fu")
_LAST = re.compile(r"(final|last)( visit| follow ?up)?")
_FILLERS = re.compile(r"\b(post ?op(erative)?|post|po|after|surgery|follow ?up|fu|visit|at)\b")
_UNITS = {
    "d|days?|pod": 1,
    "w|wks?|weeks?|pow": 7,
    "m|mos?|mths?|months?|pom": DAYS_IN_A_MONTH,
    "y|yrs?|years?|poy": 365.25,
}
_NUMBER = r"\d+(?:\.\d+)?"
_NUMBERED = re.compile(r"(?:v|visit|t|fu|follow ?up|post|post ?op)? ?(\d{1,3})")
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)[-_/. ]?(\d\d?)[-_/. ]?(\d\d?)(?:[ t]\d\d:\d\d.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-_/. ](\d\d?)[-_/. ]((?:19|20)\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_NAMED_MONTH = (
    re.compile(rf"(?P<day>\d\d?)[-_. ]*{_MONTH}[-_., ]*(?P<year>(?:19|20)\d\d)"),
    re.compile(rf"{_MONTH}[-_. ]*(?P<day>\d\d?)[-_., ]+(?P<year>(?:19|20)\d\d)"),
)

Kind = Literal["baseline", "since surgery", "date", "numbered", "after", "last"]


@dataclass(frozen=True)
class VisitTime:
    kind: Kind
    readings: tuple[float, ...] = (0,)
    """Days since surgery, a date's ordinal, or a visit's number. `01/02/2026` has two readings:
    with the day first, and with the month first."""


@dataclass(frozen=True)
class VisitOrder:
    visits: list[str]
    problem: str = ""
    """Why the order is unclear. The visits are then in the order of their names."""
    days: dict[str, float] = field(default_factory=dict)
    """The day of each visit that is known by its date."""


@lru_cache(maxsize=4096)
def visit_time(label: str) -> VisitTime | None:
    """Read a name such as `baseline`, `2weeks`, `month 6`, `V2` or `2026-03-01`."""
    text = label.strip().casefold()
    if ordinals := _date_readings(text):
        return VisitTime("date", ordinals)
    words = " ".join(re.findall(rf"[^\W\d_]+|{_NUMBER}", text.replace(",", ".")))
    if _BASELINE.fullmatch(words):
        return VisitTime("baseline")
    if _AFTER.fullmatch(words):
        return VisitTime("after")
    if _LAST.fullmatch(words):
        return VisitTime("last")
    if numbered := _NUMBERED.fullmatch(words):
        number = int(numbered[1])
        return VisitTime("numbered", (number,)) if number else VisitTime("baseline")
    days = _days(" ".join(_FILLERS.sub("", words).split()))
    if days is None:
        return None
    return VisitTime("since surgery", (days,)) if days else VisitTime("baseline")


def visit_key(label: str) -> str:
    """Spell a visit so that `1m` is `Month 1`, and `pre` is `baseline`."""
    time = visit_time(label)
    if time is None:
        return " ".join(label.casefold().split())
    return f"{time.kind} {[round(reading, 2) for reading in time.readings]}"


def is_after_surgery(label: str) -> bool:
    """Say whether a name itself places a visit after surgery, as a date or a number cannot."""
    time = visit_time(label)
    return time is not None and time.kind in ("since surgery", "after", "last")


def is_near(time: float, planned: float) -> bool:
    """Say whether a time since surgery stands for a planned one, as week 12 does for month 3."""
    return abs(time / planned - 1) < _NEAR_SHARE


def visits_near(labels: Iterable[str], planned_days: float) -> list[str]:
    """Return the names that stand for a planned visit, nearest first."""
    days = {}
    for label in labels:
        time = visit_time(label)
        if time and time.kind == "since surgery" and is_near(time.readings[0], planned_days):
            days[label] = time.readings[0]
    return sorted(days, key=lambda label: abs(days[label] - planned_days))


def order_visits(labels: Iterable[str], dates: Mapping[str, str] | None = None) -> VisitOrder:
    """Sort one eye's visits by their names, or by their `dates` where the names do not tell."""
    from natsort import natsorted  # slow to import, and a dock opens without it

    visits = natsorted(set(labels), key=str.casefold)
    if len(visits) < 2:
        return VisitOrder(visits)
    by_name = _sorted_by_time({visit: visit for visit in visits})
    if dates and all(dates.get(visit) for visit in visits):
        by_date = _sorted_by_time({visit: dates[visit] for visit in visits})
        if not by_date.problem and (by_name.problem or by_date.visits == by_name.visits):
            return by_date
    return by_name


def _sorted_by_time(written: dict[str, str]) -> VisitOrder:
    """`written` holds, for each visit, the text that says when it was."""
    visits = list(written)
    times: dict[str, VisitTime] = {}
    for visit, text in written.items():
        time = visit_time(text)
        if time is None:
            return VisitOrder(visits, f"'{text}' is no time" if text else "a scan has no visit")
        times[visit] = time
    between = [visit for visit in visits if times[visit].kind not in ("baseline", "last")]
    for first, second in pairwise(between):
        if times[first].kind != times[second].kind:
            return VisitOrder(visits, f"'{first}' cannot be compared with '{second}'")

    def in_order(reading: int) -> VisitOrder:
        def place(visit: str) -> tuple[int, float]:
            stage = {"baseline": 0, "last": 2}.get(times[visit].kind, 1)
            return stage, times[visit].readings[reading]

        dated = [visit for visit in visits if times[visit].kind == "date"]
        days = {visit: times[visit].readings[reading] for visit in dated}
        return VisitOrder(sorted(visits, key=place), days=days)

    day_first = in_order(0)
    month_first = in_order(-1)
    reading = 0 if day_first == month_first else _shared_reading(written.values())
    if reading is not None:
        return in_order(reading)
    if day_first.visits == month_first.visits:
        return VisitOrder(day_first.visits)
    return VisitOrder(visits, "the dates may have the day or the month first")


def settled_dates(labels: Collection[str]) -> dict[str, str]:
    """Write a column's dates year first, if any of them shows whether the day or month leads."""
    reading = _shared_reading(labels)
    dates = {}
    for label in labels:
        time = visit_time(label)
        if reading is not None and time and time.kind == "date":
            dates[label] = date.fromordinal(int(time.readings[reading])).isoformat()
    return dates


def _shared_reading(labels: Iterable[str]) -> int | None:
    """Return which of a date's `readings` these labels use, or None if they do not show it."""
    dates = [found for label in labels if (found := _YEAR_LAST.fullmatch(label.strip()))]
    is_day_first = any(int(found[1]) > 12 for found in dates)
    is_month_first = any(int(found[2]) > 12 for found in dates)
    if is_day_first == is_month_first:
        return None
    return 0 if is_day_first else -1


def _days(words: str) -> float | None:
    for unit, days in _UNITS.items():
        if found := re.fullmatch(rf"({_NUMBER}) (?:{unit})|(?:{unit}) ({_NUMBER})", words):
            return float(found[1] or found[2]) * days
    return None


def _date_readings(text: str) -> tuple[int, ...]:
    if found := _YEAR_FIRST.fullmatch(text):
        candidates = [found.groups()]
    elif found := _YEAR_LAST.fullmatch(text):
        first, second, year = found.groups()
        candidates = [(year, second, first), (year, first, second)]
    elif found := _NAMED_MONTH[0].fullmatch(text) or _NAMED_MONTH[1].fullmatch(text):
        candidates = [(found["year"], _MONTHS.index(found["month"]) + 1, found["day"])]
    else:
        return ()
    ordinals = []
    for candidate in candidates:
        with suppress(ValueError):
            ordinals.append(date(*map(int, candidate)).toordinal())
    return tuple(dict.fromkeys(ordinals))
