"""What makes a hole a hole, and a speck no lesion. It never thins a hole."""

import numpy as np
import scipy

from napari_ohx.measurement.rpe import lower_edge
from napari_ohx.scans.regions import bounding_box, number_regions
from napari_ohx.scans.tissue import AROUND_HOLE, BACKGROUND, CYST, FLUID, HOLE, RETINA, mask_of

# Areas are shares of the slice, so that they hold at any resolution.
SMALLEST_SHARE = {HOLE: 1.5e-4, CYST: 2e-5, FLUID: 6e-5}
_WIDEST_BREAK = 0.04  # of the slice's depth
_NOTCH = 0.1  # of the hole's area; a smaller dent in its top is left
_BORDER = 0.025  # of the slice's width
_THICKEST_ROOF = 0.6  # of the hole's height
_THICKEST_FLOOR = 0.6  # of the hole's height
_SURE_PROBABILITY = 0.8
_SURE_OF_A_GAP = 0.85


def clean_lesions(labels: np.ndarray, class_count: int, hole_sureness: float = 1) -> bool:
    """Tidy one slice's lesions, in place. Return whether it had a hole, whose outline may move."""
    had_hole = bool((labels == HOLE).any())
    if had_hole:
        _clean_holes(labels, class_count > FLUID, hole_sureness)
    _settle_fluid_on_cysts(labels)
    for tissue in (CYST, FLUID):
        near = labels[bounding_box(labels == tissue)]
        numbers, areas = number_regions(near == tissue)
        is_speck = areas < SMALLEST_SHARE[tissue] * labels.size
        is_speck[0] = False
        if is_speck.any():
            near[is_speck[numbers]] = RETINA
    return had_hole


def drop_unsupported_holes(
    labels: np.ndarray, sureness: dict[int, float], close_to_next: set[int]
) -> None:
    """Remove a hole that the network was unsure of, if close slices on both sides have none."""
    for index, probability in sureness.items():
        has_close_neighbours = index - 1 in close_to_next and index in close_to_next
        is_supported = index - 1 in sureness or index + 1 in sureness
        if probability < _SURE_PROBABILITY and has_close_neighbours and not is_supported:
            labels[index][labels[index] == HOLE] = RETINA


def fill_from_surroundings(labels: np.ndarray, region: np.ndarray) -> None:
    """Give each pixel of a region the label of the nearest pixel outside it."""
    if region.any() and not region.all():
        box = bounding_box(region, margin=1)
        nearest = scipy.ndimage.distance_transform_edt(
            region[box], return_distances=False, return_indices=True
        )
        labels[box] = labels[box][tuple(nearest)]


def _clean_holes(labels: np.ndarray, knows_fluid: bool, sureness: float) -> None:
    reach = int(_WIDEST_BREAK * len(labels)) + 1
    rows, columns = bounding_box(mask_of(labels, (HOLE, FLUID)), margin=reach)
    near = labels[rows, columns]
    if knows_fluid:
        _settle_cavities(near)
    numbers, areas = number_regions(near == HOLE)
    if len(areas) > 2:  # a narrow waist can break one hole into an upper and a lower piece
        near[scipy.ndimage.binary_closing(near == HOLE, np.ones((reach, 1)))] = HOLE
        numbers, areas = number_regions(near == HOLE)

    is_false = np.zeros(len(areas), bool)
    for number in range(1, len(areas)):
        hole = numbers == number
        spanned, floor = lower_edge(hole)
        spanned += columns.start
        height = hole.any(axis=1).sum()
        tissue = mask_of(labels[:, spanned], AROUND_HOLE)
        under = (tissue & (np.arange(len(labels))[:, None] > rows.start + floor)).sum(axis=0)
        is_speck = areas[number] < SMALLEST_SHARE[HOLE] * labels.size
        is_border = min(spanned[-1], labels.shape[1] - spanned[0]) < _BORDER * labels.shape[1]
        is_pit = np.percentile(under, 20) > _THICKEST_FLOOR * height
        is_bridged = (tissue.sum(axis=0) - under).min() > _THICKEST_ROOF * height
        if is_speck or is_border or is_pit:
            is_false[number] = True
        elif is_bridged and knows_fluid:
            near[hole] = FLUID
        elif is_bridged:
            is_false[number] = not _may_graze_a_hole(labels, areas[number], sureness)
    fill_from_surroundings(near, is_false[numbers])
    _absorb_debris(near)
    if not knows_fluid:
        _span_wide_hole(near)  # last, so that false pieces cannot be joined into a hole


def _settle_cavities(labels: np.ndarray) -> None:
    """Make each cavity all hole or all fluid. Fluid that opens into an open hole is part of it."""
    if not (labels == FLUID).any():
        return
    cavities, areas = number_regions(mask_of(labels, (HOLE, FLUID)))
    hole = labels == HOLE
    is_hole = 2 * np.bincount(cavities[hole], minlength=len(areas)) > areas
    is_hole[cavities[1:][hole[1:] & (labels[:-1] == BACKGROUND)]] = True
    inside = cavities > 0
    labels[inside] = np.where(is_hole[cavities[inside]], HOLE, FLUID)


def _settle_fluid_on_cysts(labels: np.ndarray) -> None:
    """Fluid lies on the RPE, so a piece that mostly rests on a cyst is part of that cyst."""
    near = labels[bounding_box(labels == FLUID, margin=1)]
    fluid = near == FLUID
    if not fluid.any():
        return
    pieces, areas = number_regions(fluid)
    is_floor = fluid[:-1] & ~fluid[1:]
    floors = np.bincount(pieces[:-1][is_floor], minlength=len(areas))
    on_cyst = np.bincount(pieces[:-1][is_floor & (near[1:] == CYST)], minlength=len(areas))
    near[(2 * on_cyst > floors)[pieces]] = CYST


def _absorb_debris(labels: np.ndarray) -> None:
    """Give the hole whatever it encloses."""
    hole = labels[bounding_box(labels == HOLE)]
    outside, count = scipy.ndimage.label(np.pad(hole != HOLE, 1, constant_values=True))
    if count > 1:
        hole[outside[1:-1, 1:-1] > 1] = HOLE


def _may_graze_a_hole(labels: np.ndarray, gap_px: int, sureness: float) -> bool:
    """A model that lacks fluid keeps a clear gap among large cysts, so that it is flagged."""
    return bool(sureness >= _SURE_OF_A_GAP and np.count_nonzero(labels == CYST) > gap_px)


def _span_wide_hole(labels: np.ndarray) -> None:
    """Fill in a hole so wide that the paper's network, which sees little, marked only its walls."""
    columns = np.arange(labels.shape[1])

    def follows_hole(rows: np.ndarray) -> np.ndarray:
        last_labelled = np.maximum.accumulate(np.where(rows != BACKGROUND, columns, 0), axis=1)
        return np.take_along_axis(rows, last_labelled, axis=1) == HOLE

    hole = labels == HOLE
    empty = labels == BACKGROUND
    between = empty & follows_hole(labels) & follows_hole(labels[:, ::-1])[:, ::-1]
    if between.sum() > _NOTCH * hole.sum():
        from skimage.morphology import convex_hull_image

        joined = scipy.ndimage.binary_propagation(between, mask=between | hole)
        labels[empty & convex_hull_image(joined)] = HOLE
