"""From scores to labels whose anatomy is possible.

Down each column come background; one run of retina, hole, cyst and fluid, or two under a flap;
the choroid, if its edge can be seen; and background.
"""

import numpy as np
import scipy

from napari_ohx.scans.regions import bounding_box, number_regions
from napari_ohx.scans.tissue import BACKGROUND, CHOROID, HOLE, RETINA
from napari_ohx.segmentation.cleanup import clean_lesions, fill_from_surroundings
from napari_ohx.segmentation.preprocessing import GRID
from napari_ohx.segmentation.scores import SliceScores, likeliest
from napari_ohx.segmentation.surfaces import trace_surfaces

_MOST_RUNS = 2


def layered_labels(scores: SliceScores, shape: tuple[int, ...], hole_sureness: float) -> np.ndarray:
    """Label a slice on the scan's own grid, between its surfaces."""
    depth, width = shape
    labels = np.zeros(shape, np.uint8)
    surfaces = trace_surfaces(scores)
    band, logits = scores.band_on_scan(shape)
    if not surfaces.has_retina.any() or not logits.size:
        return labels
    places = (np.arange(width) + 0.5) * len(surfaces.bruch) / width
    nearest = places.astype(int)

    def on_scan(surface: np.ndarray) -> np.ndarray:
        """Return the first row under a surface, in each of the scan's columns."""
        along = np.interp(places - 0.5, np.arange(len(surface)), surface)
        return np.round(along * depth / GRID).astype(np.int16)

    bruch = np.clip(on_scan(surfaces.bruch), band.start + 1, band.stop).astype(np.int16)
    has_retina = surfaces.has_retina[nearest]
    rows = np.arange(depth, dtype=np.int16)[:, None]
    retina = labels[band]
    np.maximum(logits[RETINA], logits[CHOROID], out=logits[RETINA])
    logits[CHOROID] = logits[RETINA]  # and a tie goes to the retina
    retina[:] = likeliest(logits) * (rows[band] < bruch * has_retina)
    floor = (bruch[has_retina] - 1 - band.start, np.flatnonzero(has_retina))
    retina[floor] = RETINA
    _join_to_floor(retina, floor)
    if clean_lesions(labels, len(logits), hole_sureness):
        retina[floor] = RETINA
        _join_to_floor(retina, floor)
        labels[: band.start] = labels[band.stop :] = BACKGROUND
        retina *= rows[band] < bruch * has_retina

    # It reaches the next column's top, so that a thin, steep choroid stays in one piece.
    sclera = np.maximum(on_scan(surfaces.sclera), scipy.ndimage.maximum_filter1d(bruch, 3) + 1)
    sclera *= surfaces.has_choroid[nearest]
    wall = slice(bruch.min(), sclera.max())
    labels[wall] += ((rows[wall] >= bruch) & (rows[wall] < sclera)) * np.uint8(CHOROID)
    return labels


def _join_to_floor(retina: np.ndarray, floor: tuple[np.ndarray, np.ndarray]) -> None:
    """Drop what floats, such as an operculum, and fill what is hollow."""
    layered = np.flatnonzero(_runs(retina != BACKGROUND) > 1)
    if not len(layered):
        return
    pieces, areas = number_regions(retina != BACKGROUND)
    is_grounded = np.zeros(len(areas), bool)
    is_grounded[pieces[floor]] = True
    if not is_grounded[1:].all():
        retina *= is_grounded[pieces]

    near = retina[:, max(layered[0] - 1, 0) : layered[-1] + 2]
    tissue = near != BACKGROUND
    under_tissue = np.logical_or.accumulate(tissue, axis=0)
    over_tissue = np.logical_or.accumulate(tissue[::-1], axis=0)[::-1]
    gaps = under_tissue & over_tissue & ~tissue
    if not gaps.any():
        return
    box = bounding_box(gaps, margin=1)
    vitreous = scipy.ndimage.binary_propagation(
        ~under_tissue[box], mask=(gaps | ~under_tissue)[box]
    )
    fill_from_surroundings(near[box], gaps[box] & ~vitreous)
    for column in np.flatnonzero(_runs(near != BACKGROUND) > _MOST_RUNS):
        _keep_tallest_gap(near[:, column])


def _runs(tissue: np.ndarray) -> np.ndarray:
    """Count the runs of tissue in each column."""
    return tissue[0] + (tissue[1:] > tissue[:-1]).sum(axis=0, dtype=np.uint8)


def _keep_tallest_gap(column: np.ndarray) -> None:
    """Fill the others. One that borders the hole is hole, or it would stand in it as a wall."""
    rows = np.flatnonzero(column)
    steps = np.diff(rows)
    steps[steps.argmax()] = 1
    for gap in np.flatnonzero(steps > 1):
        above, below = rows[gap : gap + 2]
        column[above + 1 : below] = HOLE if HOLE in column[[above, below]] else RETINA
