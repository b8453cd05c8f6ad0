"""Carrying corrections through a volume: to a slice's neighbours, or between two corrected slices.

A corrected slice's outlines are moved onto the neighbour, and then drawn to that slice's own
edges. Only what is wrong in the way that the corrected slice was is changed.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import scipy
from PIL import Image

from napari_ohx.editing.appearance import lesion_evidence, look_at
from napari_ohx.progress import Progress, silent
from napari_ohx.scans.regions import bounding_box, number_regions
from napari_ohx.scans.scan import Scan
from napari_ohx.scans.tissue import CYST, LESIONS, RETINA

USUAL_REACH = 2
"""How many slices an edit is carried, each way."""

_REACH_PX = 16  # how far an edit may spread beyond its place on the corrected slice
_DRIFT_PX = 4  # how far beside that place a lesion may lie, and still be the same one
_FARTHEST_PX = 12.0  # from an outline; farther than this is no surer
_CYST_SURENESS_PX = 3.5  # cysts come and go between slices, so their outlines say less
_PX_PER_LOGIT = 2.0  # how far the picture's evidence moves an outline
_SHIFT_SHARE = 0.12  # of the depth: the most that the eye moves between slices
_COLUMN_STEP = 8


@dataclass(frozen=True, eq=False)
class _Source:
    """A corrected slice, laid over another. Each array covers the B-scan."""

    weight: float
    look: np.ndarray
    before: np.ndarray
    after: np.ndarray

    def within(self, box: tuple[slice, ...]) -> "_Source":
        return _Source(self.weight, self.look[box], self.before[box], self.after[box])


def carry_edits(
    scan: Scan,
    labels: np.ndarray | Sequence[np.ndarray],
    before: Mapping[int, np.ndarray],
    *,
    keep: Collection[int] = (),
    reach: int = USUAL_REACH,
    progress: Progress = silent,
) -> dict[int, np.ndarray]:
    """Make the corrections of some slices on the slices near them.

    Parameters
    ----------
    scan : Scan
        A volume whose slices lie side by side.
    labels : ndarray, or a sequence of slices
        The volume's labels, with the corrections.
    before : mapping of int to ndarray
        What each corrected slice's labels were before.
    keep : collection of int
        Other slices that a person has settled. They do not change, and no edit passes them.
    reach : int
        How many slices an edit is carried each way. A slice between two corrected ones that are
        up to `2 * reach + 1` apart learns from both.

    Returns
    -------
    dict of int to ndarray
        New labels for each slice that changes.
    """
    region = scan.region
    plan = _plan(len(labels), before.keys(), keep, reach)
    look_of = lru_cache(maxsize=3)(partial(look_at, scan.b_scans))
    carried = {}
    for done, (index, weights) in enumerate(plan.items()):
        progress(done, len(plan))
        look = look_of(index)
        sources = []
        for at, weight in weights.items():
            rows = _rows_to_match(look_of(at)[..., 0], look[..., 0])
            layers = (look_of(at), region.of(before[at]), region.of(labels[at]))
            moved = (layer[rows, np.arange(rows.shape[1])] for layer in layers)
            sources.append(_Source(weight, *moved))
        new = labels[index].copy()
        _carry_into(region.of(new), look, sources)
        if not np.array_equal(new, labels[index]):
            carried[index] = new
    return carried


def _plan(
    count: int, corrected: Collection[int], keep: Collection[int], reach: int
) -> dict[int, dict[int, float]]:
    """Return, for each slice that may change, the weight of each corrected slice beside it."""
    settled = {*corrected, *keep}
    plan = {}
    for index in sorted(set(range(count)) - settled):
        earlier = max((at for at in settled if at < index), default=None)
        later = min((at for at in settled if at > index), default=None)
        beside = [at for at in (earlier, later) if at is not None and at in corrected]
        if len(beside) < 2 or beside[1] - beside[0] > 2 * reach + 1:
            beside = [at for at in beside if abs(at - index) <= reach]
        nearness = {at: 1 / abs(at - index) for at in beside}
        if nearness:
            plan[index] = {at: near / sum(nearness.values()) for at, near in nearness.items()}
    return plan


def _rows_to_match(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the source's row for each of the target's pixels. Whole columns move up or down."""
    depth, width = target.shape
    size = (max(width // _COLUMN_STEP, 2), depth)
    moving, fixed = (
        np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BOX))
        for grey in (source, target)
    )
    farthest = round(_SHIFT_SHARE * depth)
    likeness = scipy.signal.fftconvolve(moving, fixed[::-1], axes=0)
    likeness = likeness[depth - 1 - farthest : depth + farthest]
    # Over a broad stretch, so that a lesion that differs between the slices does not pull.
    likeness = scipy.ndimage.gaussian_filter1d(likeness, size[0] / 10, axis=1)
    shifts = scipy.ndimage.gaussian_filter1d(likeness.argmax(axis=0) - float(farthest), 2)
    by_column = np.interp(np.linspace(0, size[0] - 1, width), np.arange(size[0]), shifts)
    return (np.arange(depth)[:, None] + by_column.round().astype(int)).clip(0, depth - 1)


def _carry_into(labels: np.ndarray, look: np.ndarray, sources: list[_Source]) -> None:
    edited = np.any([source.before != source.after for source in sources], axis=0)
    if not edited.any():
        return
    box = bounding_box(edited, margin=_REACH_PX + int(_FARTHEST_PX))
    sources = [source.within(box) for source in sources]
    present = labels[box]
    proposal = _likeliest_labels(look[box], sources)

    changes = np.zeros(present.shape, bool)
    for (was, now), same_edit in _edits_by_kind(sources).items():
        candidates = _widened(same_edit, _REACH_PX) & (present == was) & (proposal == now)
        anchors = _widened(same_edit, _DRIFT_PX) if now in LESIONS else same_edit
        numbers, _ = number_regions(candidates)
        changes |= np.isin(numbers, np.unique(numbers[candidates & anchors]))
    present[changes] = proposal[changes]


def _edits_by_kind(sources: list[_Source]) -> dict[tuple[int, int], np.ndarray]:
    """Return where each tissue was turned into each other one."""
    edits: dict[tuple[int, int], np.ndarray] = {}
    for source in sources:
        edited = source.before != source.after
        for was in np.unique(source.before[edited]).tolist():
            for now in np.unique(source.after[edited & (source.before == was)]).tolist():
                where = (source.before == was) & (source.after == now)
                edits[was, now] = where | edits.get((was, now), False)
    return edits


def _widened(mask: np.ndarray, reach_px: int) -> np.ndarray:
    return scipy.ndimage.maximum_filter(mask, 2 * reach_px + 1)


def _likeliest_labels(look: np.ndarray, sources: list[_Source]) -> np.ndarray:
    """Blend the sources' outlines, and let the picture say where a lesion meets the retina."""
    values = np.unique([source.after for source in sources])
    depths = [
        np.sum([source.weight * _depth_inside(source.after == value) for source in sources], axis=0)
        for value in values
    ]
    labels = values[np.argmax(depths, axis=0)]
    examples = [(source.look, source.after) for source in sources]
    for value, depth in zip(values, depths, strict=True):
        if value not in LESIONS:
            continue
        if value == CYST:
            depth = _CYST_SURENESS_PX * np.tanh(depth / _CYST_SURENESS_PX)
        is_lesion = depth + _PX_PER_LOGIT * lesion_evidence(look, value, examples) > 0
        labels[(labels == value) & ~is_lesion] = RETINA
        labels[(labels == RETINA) & is_lesion] = value
    return labels


def _depth_inside(mask: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the mask's outline, which is negative outside it."""
    if mask.all():
        return np.full(mask.shape, _FARTHEST_PX)
    depth = np.full(mask.shape, -_FARTHEST_PX)
    if mask.any():
        box = bounding_box(mask, margin=int(_FARTHEST_PX))
        inside = scipy.ndimage.distance_transform_edt(mask[box]) - 0.5
        outside = 0.5 - scipy.ndimage.distance_transform_edt(~mask[box])
        depth[box] = np.where(mask[box], inside, outside)
    return depth.clip(-_FARTHEST_PX, _FARTHEST_PX)
