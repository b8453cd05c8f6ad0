"""What forecast.html shows of an eye's forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_ohx.acuity import wording
from napari_ohx.acuity.curve import COLOUR, CurveLayout, lay_out_curve
from napari_ohx.acuity.outlook import APPLIES_TO, Outlook, RecoveryPoint
from napari_ohx.study.timepoints import Timepoint
from napari_ohx.study.visit_times import is_near

_WIDTH = 340
_HEIGHT = 170


@dataclass(frozen=True)
class ObservedRow:
    title: str
    letters: str
    forecast: str


@dataclass(frozen=True)
class ForecastSection:
    lines: list[str]
    observed: list[ObservedRow]
    limits: str = ""
    curve: CurveLayout | None = None
    width: int = _WIDTH
    height: int = _HEIGHT
    colour: str = COLOUR


def forecast_section(
    outlook: Outlook | str | None, observed: Mapping[Timepoint, float]
) -> ForecastSection | None:
    """Describe a forecast, or why there is none. Of the clinic's values it names only acuities."""
    points = outlook.recovery if isinstance(outlook, Outlook) else ()
    rows = []
    if len(observed) > 1:
        rows = [_observed_row(time, letters, points) for time, letters in observed.items()]
    if not isinstance(outlook, Outlook):
        return ForecastSection([outlook] if outlook else [], rows) if outlook or rows else None
    lines = [
        wording.expected(outlook),
        wording.interval(outlook),
        *([] if rows else [wording.today(outlook)]),
        *wording.chances(outlook),
        wording.recovery(outlook),
        *wording.basis(outlook),
        *wording.closure(outlook),
        *outlook.cautions,
    ]
    timed = [(time.months, letters) for time, letters in observed.items() if time.months]
    return ForecastSection(lines, rows, APPLIES_TO, lay_out_curve(outlook, _WIDTH, _HEIGHT, timed))


def _observed_row(time: Timepoint, letters: float, points: Sequence[RecoveryPoint]) -> ObservedRow:
    forecast = ""
    for point in points:
        if time.months and is_near(time.months, point.months):
            low, high = point.interval_80
            forecast = f"{point.letters:.0f} ({low:.0f} to {high:.0f})"
    return ObservedRow(time.title, f"{letters:.0f}", forecast)
