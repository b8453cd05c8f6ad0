"""Whether a person should check an eye's result, and why."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_ohx.measurement.calipers import HoleCalipers
from napari_ohx.measurement.fluid import FluidCalipers
from napari_ohx.measurement.measurements import Measurements
from napari_ohx.measurement.slice_measurements import SliceMeasurements
from napari_ohx.quality.error_score import error_score, error_threshold
from napari_ohx.scans.regions import count_regions
from napari_ohx.scans.tissue import FLUID, HOLE, IN_RETINA, RETINA, mask_of
from napari_ohx.segmentation.evidence import Evidence
from napari_ohx.segmentation.model_file import ModelFile

_LEAST_RETINA = 0.4  # of the slice's width
_MOST_BLUR = 6  # clean validation scans stay under 5
_DEEPEST_SHADOW = 0.72
_WIDEST_GAP = 0.02  # of the slice's width
_NARROWEST_MLD = 0.01  # of the slice's width: 60 µm of 6 mm
_WIDEST_POCKET = 0.18  # of the slice's width
_LOWEST_POCKET = 0.12  # of the retina's height there
_LISTED_SLICES = 5
_POCKET = (
    "Fluid lies under bridging tissue. A closed hole looks so, and so does a line that only "
    "grazes an open one."
)


@dataclass(frozen=True)
class SliceReview:
    """Whether one slice's result should be checked.

    Attributes
    ----------
    score : float
        The error score, from 0 to 1: higher is likelier to be wrong.
    reasons : tuple of str
        Why a person should look. Empty if the slice is not flagged.
    refused : bool
        Whether the slice is no upright B-scan, and so has no labels.
    """

    score: float
    reasons: tuple[str, ...]
    refused: bool = False


@dataclass(frozen=True)
class Review:
    """Whether an eye's result should be checked.

    Attributes
    ----------
    score : float
        The highest error score among the slices that count.
    reasons : tuple of str
        Why a person should look, each with its slices.
    slices : dict of int to SliceReview
        Each slice's own review.
    needs_review : bool
        Whether there is any reason.
    """

    score: float
    reasons: tuple[str, ...]
    slices: dict[int, SliceReview]

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)


def review_eye(
    slices: dict[int, SliceReview], measurements: Measurements, slice_count: int
) -> Review:
    """Gather the slices' reviews. Those at the rim of a raster's hole do not count."""
    is_raster = measurements.layout == "raster"
    rim = _rim(measurements) if is_raster else set()
    score = 0.0
    slices_by_reason: dict[str, list[int]] = {}
    for index, review in sorted(slices.items()):
        if index in rim and not review.refused:
            continue
        score = max(score, review.score)
        for reason in review.reasons:
            # An open hole undercuts the retina well beyond its rim.
            if reason != _POCKET or not measurements.hole_present:
                slices_by_reason.setdefault(reason, []).append(index)
    if is_raster:
        with_hole = measurements.calipers.keys() & slices.keys()
        if apart := with_hole - rim - {measurements.key_slice}:
            slices_by_reason["A second hole lies apart from the one measured."] = list(apart)

    reasons = []
    for reason, indices in slices_by_reason.items():
        reasons.append(f"{reason} ({_name_slices(indices)})" if slice_count > 1 else reason)
    return Review(score, tuple(reasons), slices)


def review_slice(
    labels: np.ndarray, size: SliceMeasurements, evidence: Evidence, model: ModelFile
) -> SliceReview:
    """Judge one slice, by its anatomy and by how sure the network was."""
    has_hole = size.calipers is not None
    score, weightiest_reason = error_score(evidence, model, has_hole)
    threshold = error_threshold(model, has_hole)
    faults = _retina_faults(labels, evidence)
    if size.calipers:
        faults += _hole_faults(labels, size.calipers)
    elif size.fluid and _is_bridged_pocket(labels, size.fluid):
        faults.append(_POCKET)
    reasons = list(faults)
    if score >= threshold:
        reasons.append(weightiest_reason)
    if faults:  # anatomy that makes no sense ranks with the flagged
        score = max(score, threshold)
    return SliceReview(score, tuple(reasons))


def _retina_faults(labels: np.ndarray, evidence: Evidence) -> list[str]:
    faults = []
    width = labels.shape[1]
    columns = np.flatnonzero((labels == RETINA).any(axis=0))
    if len(columns) < _LEAST_RETINA * width:
        faults.append("The retina was found across only a part of the scan.")
    elif np.diff(columns).max() > _WIDEST_GAP * width + 1:
        faults.append("There is a gap in the retina, which could hide a hole.")
    elif evidence.shadow > _DEEPEST_SHADOW:
        faults.append("A deep shadow leaves a gap in the retina, which could hide a hole.")
    if evidence.blur > _MOST_BLUR:
        faults.append("The scan is so blurred that a hole could be missed.")
    return faults


def _hole_faults(labels: np.ndarray, calipers: HoleCalipers) -> list[str]:
    faults = []
    if (labels[[0, -1]] == HOLE).any() or (labels[:, [0, -1]] == HOLE).any():
        faults.append("The hole is cut by the edge of the scan.")
    if calipers.inner_opening is None:
        faults.append("Tissue covers the hole: check that it is full-thickness.")
    if not calipers.has_walls:
        faults.append("The hole lacks a wall on one side, so its MLD is doubtful.")
    if calipers.mld.length_px < max(_NARROWEST_MLD * labels.shape[1], 3):
        faults.append("The MLD is only a few pixels: check whether tissue bridges the hole.")
    if count_regions(labels == HOLE) > 1:
        faults.append("There is more than one hole; the largest was measured.")
    return faults


def _is_bridged_pocket(labels: np.ndarray, fluid: FluidCalipers) -> bool:
    """Say whether fluid is one narrow, tall, central pocket on flat RPE, as beside a hole."""
    width = labels.shape[1]
    floor, column = np.round(fluid.height.start).astype(int)
    retina = np.flatnonzero(mask_of(labels[:, np.clip(column, 0, width - 1)], IN_RETINA))
    if not len(retina):
        return False
    is_narrow = fluid.width.length_px < _WIDEST_POCKET * width
    is_tall = fluid.height.length_px > _LOWEST_POCKET * len(retina)
    is_central = abs(column / width - 0.5) < 0.15
    is_on_flat_rpe = retina[-1] - floor < 0.2 * len(retina)
    is_alone = (labels == FLUID).any(axis=0).sum() < 1.3 * fluid.width.length_px
    return bool(is_narrow and is_tall and is_central and is_on_flat_rpe and is_alone)


def _rim(measurements: Measurements) -> set[int]:
    """Return the key hole's other slices and the next ones out, which only graze its wall."""
    rim: set[int] = set()
    if measurements.key_slice in measurements.calipers:
        for step in (-1, 1):
            index = measurements.key_slice
            while index in measurements.calipers:
                index += step
                rim.add(index)
    return rim


def _name_slices(indices: Iterable[int]) -> str:
    ordered = sorted(indices)
    if len(ordered) == 1:
        return f"slice {ordered[0]}"
    listed = ", ".join(str(index) for index in ordered[:_LISTED_SLICES])
    if len(ordered) > _LISTED_SLICES:
        return f"slices {listed} and {len(ordered) - _LISTED_SLICES} more"
    return f"slices {listed}"
