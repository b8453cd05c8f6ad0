"""A forecast's inputs: what is possible, where the data is thin, and how people type them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from napari_ohx.acuity.scales import Scale, cannot_be_letters, parse_acuity
from napari_ohx.errors import OhxError
from napari_ohx.written_numbers import read_length_um, read_number


@dataclass(frozen=True)
class Input:
    """One thing that is known of a patient.

    Attributes
    ----------
    title, unit : str
        As a message names them.
    possible : tuple of float
        The lowest and highest values that are accepted.
    well_covered : tuple of float
        The range in which the fitting data has many patients.
    """

    title: str
    unit: str
    possible: tuple[float, float]
    well_covered: tuple[float, float]


INPUTS = {
    "baseline_letters": Input("acuity before surgery", "letters", (0, 100), (20, 80)),
    "mld_um": Input("MLD", "µm", (10, 3000), (75, 650)),
    "duration_weeks": Input("time from referral to surgery", "weeks", (0, 1040), (0, 26)),
    "pseudophakic": Input("lens status", "", (0, 1), (0, 1)),
}
TWO_WEEKS = "two_week_letters"
ALL_INPUTS = {**INPUTS, TWO_WEEKS: Input("acuity at 2 weeks", "letters", (0, 100), (20, 80))}
"""The four that are known before surgery, and the one that comes after it."""

VISITS = (3, 6, 12)
"""The months after surgery for which there is a forecast."""

COLUMN_NAMES = {
    "baseline_letters": ("baseline_letters", "va_baseline"),
    "mld_um": ("mld_um", "mh_size", "mld"),
    "duration_weeks": ("duration_weeks", "mh_duration"),
    "pseudophakic": ("pseudophakic",),
    TWO_WEEKS: (TWO_WEEKS, "va_2weeks"),
}
TYPED_MLD = "forecast_mld_um"
"""The column of an MLD that a person typed for the forecast, in place of the measured one."""

_UNKNOWN = re.compile(r"|[-−]9([.,]0+)?|#?n/?a|nan|null|unknown|\?|[-−–]")
_WEEKS = "weeks?|wks?|w"
_ARTIFICIAL_LENS = ("1", "yes", "y", "true", "pseudophakic", "iol")
_NATURAL_LENS = ("0", "no", "n", "false", "phakic")


def check_input(name: str, value: object) -> float:
    """Check that a value is possible.

    Parameters
    ----------
    name : str
        A key of `ALL_INPUTS`.
    value : object
        A number, or None if it is unknown. Today's acuity must be known.

    Returns
    -------
    float
        The value, or NaN if it is unknown.
    """
    about = ALL_INPUTS[name]
    try:
        number = math.nan if value is None else float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise OhxError(f"The {about.title} must be a number, not '{value}'.") from None
    if math.isnan(number):
        if name == "baseline_letters":
            raise OhxError("Today's acuity is needed.")
        return number
    if name == "pseudophakic" and number not in (0, 1):
        raise _not_a_lens(value)
    if about.unit == "letters" and cannot_be_letters(number):
        raise OhxError(
            f"The {about.title} is in letters, but {number:g} looks like logMAR or decimal: "
            f"convert it, as with ohx.parse_acuity('{number:g} logMAR')."
        )
    low, high = about.possible
    if not low <= number <= high:
        raise OhxError(
            f"The {about.title} must be from {low:g} to {high:g} {about.unit}, not {number:g}."
        )
    return number


def check_patient(*values: object) -> dict[str, np.ndarray]:
    """Check one patient's inputs, in the order of `ALL_INPUTS`, and return columns of one row."""
    return {
        name: np.array([check_input(name, value)])
        for name, value in zip_longest(ALL_INPUTS, values)
    }


def check_months(months: object) -> int:
    """Check that there is a forecast for so many months after surgery."""
    if months not in VISITS:
        raise OhxError(f"The forecast is for 3, 6 or 12 months after surgery, not {months!r}.")
    return VISITS[VISITS.index(months)]


def is_unknown(text: str) -> bool:
    """Tell whether a cell is empty, or holds one of the usual marks for a missing value."""
    return _UNKNOWN.fullmatch(text.strip().removeprefix("'").lower()) is not None


def parse_input(name: str, text: str, scale: Scale = "letters") -> float:
    """Read a cell or a field, and check it.

    Parameters
    ----------
    name : str
        A key of `ALL_INPUTS`.
    text : str
        As a person typed it, with or without its unit.
    scale : {"auto", "letters", "logmar", "decimal"}
        What a bare acuity is.

    Returns
    -------
    float
        The value in the input's own unit, or NaN if it is unknown.

    Examples
    --------
    >>> parse_input("mld_um", "350,5 µm")
    350.5
    """
    if is_unknown(text):
        return check_input(name, None)
    text = text.removeprefix("'")  # our tables put it before "-0.1 logMAR", to keep that text
    about = ALL_INPUTS[name]
    if about.unit == "letters":
        return parse_acuity(text, scale)
    if name == "pseudophakic":
        answer = re.sub(r"[.,]0+$", "", unicodedata.normalize("NFKC", text).strip().lower())
        if answer not in (*_ARTIFICIAL_LENS, *_NATURAL_LENS):
            raise _not_a_lens(text)
        return float(answer in _ARTIFICIAL_LENS)
    number = read_length_um(text) if name == "mld_um" else read_number(text, _WEEKS)
    if number is None:
        raise OhxError(f"The {about.title} must be a number of {about.unit}, not '{text}'.")
    return check_input(name, number)


def _not_a_lens(value: object) -> OhxError:
    return OhxError(f"Pseudophakic is yes, no or unknown, not '{value}'.")
