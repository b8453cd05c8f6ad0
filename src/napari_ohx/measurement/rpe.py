"""The local direction of the pigment epithelium (RPE), along which a hole is measured."""

from dataclasses import dataclass

import numpy as np

from napari_ohx.scans.tissue import BACKGROUND, CHOROID

_MIN_MARGIN_PX = 30


@dataclass(frozen=True)
class Floor:
    """The straight line that a hole stands on, in pixels. Whole numbers are pixel centres."""

    row_at_zero: float
    slope: float

    def row(self, column: np.ndarray | float) -> np.ndarray:
        return self.row_at_zero + self.slope * np.asarray(column)


def lower_edge(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that a mask covers, and the row of its lower edge in each."""
    columns = np.flatnonzero(mask.any(axis=0))
    return columns, len(mask) - 0.5 - mask[::-1].argmax(axis=0)[columns]


def find_floor(labels: np.ndarray, hole: np.ndarray) -> Floor:
    """Take the slope from Bruch's membrane around the hole, which debris cannot disturb."""
    hole_columns, hole_rows = lower_edge(hole)
    margin = max(_MIN_MARGIN_PX, len(hole_columns) // 4)
    start = max(hole_columns[0] - margin, 0)
    near = labels[:, start : hole_columns[-1] + margin + 1]
    columns, rows = lower_edge((near != BACKGROUND) & (near != CHOROID))
    in_view = rows < len(labels) - 1
    if in_view.sum() > len(columns) / 4:
        slope = _robust_slope(columns[in_view], rows[in_view])
    else:
        slope = _robust_slope(hole_columns, hole_rows)
    offsets = hole_rows - slope * hole_columns
    on_floor = offsets > np.percentile(offsets, 90) - 1.2
    return Floor(float(offsets[on_floor].mean()), slope)


def _robust_slope(columns: np.ndarray, rows: np.ndarray) -> float:
    if len(columns) < 4:
        return 0.0
    half = len(columns) // 2
    slope = np.median((rows[-half:] - rows[:half]) / (columns[-half:] - columns[:half]))
    residuals = np.abs(rows - slope * columns - np.median(rows - slope * columns))
    close = residuals <= max(1.0, 3 * float(np.median(residuals)))
    return float(np.polyfit(columns[close], rows[close], 1)[0])
