"""Table 1: the eyes at their first visit."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_ohx.acuity.inputs import COLUMN_NAMES, is_unknown
from napari_ohx.evaluation.summary.columns import as_number
from napari_ohx.evaluation.summary.outcomes import SIZE_CLASSES, final_state
from napari_ohx.measurement.quantities import QUANTITIES
from napari_ohx.spreadsheets import column_key
from napari_ohx.study.timepoints import acuity_over_time, timepoint_of
from napari_ohx.study.visits import Eye, Visit

# Only these of the clinic's columns show unasked, since any other could hold a name.
_CLINICAL = {
    "Age (years)": ("age", "age_years"),
    "Sex": ("sex", "gender"),
    "Pseudophakic": COLUMN_NAMES["pseudophakic"],
    "Referral to surgery (weeks)": COLUMN_NAMES["duration_weeks"],
    "Axial length (mm)": ("axial_length", "axial_length_mm"),
    "Stage": ("stage",),
}
_SAFE_LEVEL = re.compile(
    r"\d[ab]?|[mfwyn]|i{1,3}|iv|male|female|man|woman|yes|no|true|false|iol|(pseudo)?phakic"
)
_OF_THE_KEY_SCAN = ("mld_um", "base_diameter_um", "height_um", "mhi", "hole_form_factor")
_MEANS = ("central_thickness_um", "subfoveal_choroid_um")
_MOST_LEVELS = 8
_LARGEST_CODE = 4


@dataclass(frozen=True)
class _Characteristic:
    title: str
    values: Mapping[Eye, float] | Mapping[Eye, str]
    digits: int = 1
    levels: Sequence[str] = ()
    """For one that is counted, and not averaged."""


def table_1(eyes: Mapping[Eye, Visit], more_columns: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each characteristic, level and group: all eyes, and by their last state."""
    groups = {"all": list(eyes)}
    for state in ("closed", "open"):
        if members := [eye for eye in eyes if final_state(eye) == state]:
            groups[state] = members
    rows = []
    for characteristic in _characteristics(eyes, more_columns):
        for group, members in groups.items():
            values = [characteristic.values[eye] for eye in members if eye in characteristic.values]
            about = {"characteristic": characteristic.title, "group": group, "eyes": len(values)}
            if characteristic.values:
                rows += [about | row for row in _statistics(characteristic, values)]
    columns = ["characteristic", "level", "group", "eyes", "text", "count", "percent"]
    return pd.DataFrame(rows, columns=[*columns, "mean", "sd", "median", "q1", "q3"])


def _statistics(characteristic: _Characteristic, values: list) -> list[dict[str, object]]:
    if not values:
        return []
    if characteristic.levels:
        counts = Counter(values)
        return [
            {
                "level": level,
                "text": f"{counts[level]} ({counts[level] / len(values):.0%})",
                "count": counts[level],
                "percent": 100 * counts[level] / len(values),
            }
            for level in characteristic.levels
        ]
    mean = np.mean(values)
    spread = np.std(values, ddof=1) if len(values) > 1 else np.nan
    first, median, third = np.percentile(values, (25, 50, 75))
    style = f".{characteristic.digits}f"
    text = f"{mean:{style}}"
    if len(values) > 1:
        text += f" ± {spread:{style}}; {median:{style}} ({first:{style}} to {third:{style}})"
    numbers = {"mean": mean, "sd": spread, "median": median, "q1": first, "q3": third}
    return [{"level": "", "text": text, **numbers}]


def _characteristics(
    eyes: Mapping[Eye, Visit], more_columns: Sequence[str]
) -> Iterator[_Characteristic]:
    clinic = {
        eye: {column_key(title): cell for title, cell in visit.clinic.items()}
        for eye, visit in eyes.items()
    }

    def cells_of(*keys: str) -> dict[Eye, str]:
        found = {
            eye: next((row[key] for key in keys if key in row), "") for eye, row in clinic.items()
        }
        return {eye: cell for eye, cell in found.items() if not is_unknown(cell)}

    for title, keys in _CLINICAL.items():
        cells = {eye: cell.lower() for eye, cell in cells_of(*keys).items()}
        safe = {
            eye: cell
            for eye, cell in cells.items()
            if _SAFE_LEVEL.fullmatch(cell) or as_number(cell, title) is not None
        }
        yield _of_cells(title, safe)
    for title in more_columns:
        yield _of_cells(title, cells_of(column_key(title)))
    sides = {eye: eye.side for eye in eyes if eye.side}
    yield _Characteristic("Side", sides, levels=("OD", "OS"))

    letters = {}
    for eye, visit in eyes.items():
        timepoint = timepoint_of(eye, visit)
        letters[eye] = acuity_over_time(eye).get(timepoint) if timepoint else None
    yield _Characteristic("Acuity (letters)", _known(letters))
    for name in (*_OF_THE_KEY_SCAN, *_MEANS):
        numbers = {
            eye: visit.mean(name) if name in _MEANS else visit.key_scan.number(name)
            for eye, visit in eyes.items()
        }
        quantity = QUANTITIES[name]
        title = f"{quantity.title} ({quantity.unit})" if quantity.unit else quantity.title
        yield _Characteristic(title, _known(numbers), 0 if quantity.unit else 2)
    classes = {eye: visit.key_scan.cells["size_class"] for eye, visit in eyes.items()}
    known_classes = {eye: size for eye, size in classes.items() if size}
    yield _Characteristic(QUANTITIES["size_class"].title, known_classes, levels=SIZE_CLASSES)


def _of_cells(title: str, cells: dict[Eye, str]) -> _Characteristic:
    """Words, and small whole numbers such as 0 and 1, are counted. Other numbers are averaged."""
    numbers = _known({eye: as_number(cell, title) for eye, cell in cells.items()})
    are_codes = all(number in range(_LARGEST_CODE + 1) for number in numbers.values())
    if len(numbers) > len(cells) / 2 and not are_codes:
        return _Characteristic(title, numbers)
    common = [level for level, _ in Counter(cells.values()).most_common(_MOST_LEVELS)]
    pooled = {eye: cell if cell in common else "other" for eye, cell in cells.items()}
    return _Characteristic(title, pooled, levels=sorted(set(pooled.values())))


def _known(numbers: Mapping[Eye, float | None]) -> dict[Eye, float]:
    return {eye: number for eye, number in numbers.items() if number is not None}
