"""A hole's width at each height."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_ohx.measurement.rpe import Floor
from napari_ohx.scans.regions import bounding_box

_LEVEL_STEP_PX = 0.5


@dataclass(frozen=True)
class Chords:
    """The hole's widest cut at each level above the floor, parallel to the RPE."""

    levels: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        return self.right - self.left


def cut_chords(hole: np.ndarray, floor: Floor) -> Chords:
    box = bounding_box(hole)
    rows, columns = np.nonzero(hole[box])
    heights = floor.row(columns + box[1].start) - (rows + box[0].start)
    levels = np.arange(min(heights.max(), _LEVEL_STEP_PX), heights.max() + 0.25, _LEVEL_STEP_PX)
    across = np.arange(box[1].start - 1, box[1].stop + 1)
    points = np.broadcast_arrays(floor.row(across) - levels[:, None], across)
    cover = ndimage.map_coordinates(hole.view(np.uint8), points, np.float32, order=1, mode="grid-constant")
    found = []
    for level, line in zip(levels, cover, strict=True):
        edges = np.flatnonzero(np.diff(line >= 0.5))
        if len(edges):
            longest = 2 * np.argmax(edges[1::2] - edges[::2])
            first, last = edges[longest] + 1, edges[longest + 1]
            # Partly covered pixels at each end place the wall to a fraction of a pixel.
            middle, start = (first + last + 1) // 2, max(first - 2, 0)
            centre = across[middle] - 0.5
            found.append((level, centre - line[start:middle].sum(), centre + line[middle : last + 3].sum()))
    return Chords(*np.array(found or [(1, box[1].start - 0.5, box[1].stop - 0.5)], float).T)
