"""An eye's measurements, from its labels."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_ohx.errors import OhxError
from napari_ohx.measurement.caliper_cache import CaliperCache
from napari_ohx.measurement.calipers import Caliper, HoleCalipers, place_calipers
from napari_ohx.scans.regions import count_regions
from napari_ohx.scans.scan import as_stack
from napari_ohx.scans.spacing import Spacing
from napari_ohx.scans.tissue import CYST, HOLE, check_labels

_SIZE_BORDERS_UM = (250, 400)
_NEAR_BORDER_UM = 30
_SLICES_FOR_A_VOLUME = 3


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Lengths, areas and counts are those of the key slice. What cannot be known is None."""

    hole_present: bool
    mld_um: float | None
    base_diameter_um: float | None
    height_um: float | None
    inner_opening_um: float | None
    mhi: float | None
    thi: float | None
    dhi: float | None
    size_class: str | None
    near_size_border: bool | None
    hole_area_um2: float | None
    cyst_area_um2: float | None
    cyst_count: int
    hole_volume_mm3: float | None
    cyst_volume_mm3: float | None
    key_slice: int | None
    hole_slice_count: int
    mld_px: float | None
    base_diameter_px: float | None
    height_px: float | None
    inner_opening_px: float | None
    hole_area_px: int
    cyst_area_px: int
    notes: tuple[str, ...]
    calipers: dict[int, HoleCalipers] = field(repr=False)
    """For each slice that holds a hole."""

    def values(self) -> dict[str, Any]:
        """Return everything but the calipers, by name."""
        return {name: getattr(self, name) for name in MEASUREMENT_NAMES}


MEASUREMENT_NAMES = tuple(entry.name for entry in fields(Measurements) if entry.name != "calipers")


def measure(
    labels: ArrayLike,
    *,
    spacing: Spacing | None = None,
    key_slice: int | None = None,
    cache: CaliperCache | None = None,
) -> Measurements:
    """Measure the hole and the cysts, along the local pigment epithelium.

    Parameters
    ----------
    labels : array of shape (slice, depth, width) or (depth, width)
        0 background, 1 retina, 2 hole, 3 cyst, 4 choroid.
    spacing : Spacing, optional
        Without it, only the pixel fields, the counts and DHI are filled in.
    key_slice : int, optional
        The slice to report, counted from 0. By default it is the one with the largest minimum linear
        diameter (MLD). Without a hole there is none, and cysts are reported where they are largest.
    cache : CaliperCache, optional
        Pass the same one each time, to measure changing labels quickly.
    """
    stack = as_stack(check_labels(labels))
    if key_slice is not None and not 0 <= key_slice < len(stack):
        raise OhxError(f"There is no slice {key_slice}: the slices run from 0 to {len(stack) - 1}.")
    hole_px, cyst_px = (np.array([np.count_nonzero(one == tissue) for one in stack]) for tissue in (HOLE, CYST))
    place = cache.place if cache else lambda _, one, spacing: place_calipers(one, spacing)
    calipers = {i: found for i in np.flatnonzero(hole_px).tolist() if (found := place(i, stack[i], spacing))}

    def length(caliper: Caliper) -> float:
        return caliper.length_um(spacing) if spacing else caliper.length_px

    if key_slice is None and calipers:
        key_slice = max(calipers, key=lambda index: (calipers[index].has_walls, length(calipers[index].mld)))
    shown = int(cyst_px.argmax()) if key_slice is None else key_slice
    key = calipers.get(shown)
    lines = (key.mld, key.base, key.height, key.inner_opening) if key else (None,) * 4
    mld_px, base_px, height_px, opening_px = (line.length_px if line else None for line in lines)
    mld, base, height, opening = (line.length_um(spacing) if line and spacing else None for line in lines)

    pixel_um2 = spacing.axial_um * spacing.lateral_um if spacing else None
    voxel_mm3 = pixel_um2 * spacing.slice_um / 1e9 if pixel_um2 and spacing and spacing.slice_um else None
    voxel_mm3 = voxel_mm3 if len(stack) > 1 else None
    undersampled = len(stack) > 1 and 0 < len(calipers) < _SLICES_FOR_A_VOLUME
    border = next((edge for edge in _SIZE_BORDERS_UM if mld and abs(mld - edge) <= _NEAR_BORDER_UM), None)
    notes = {
        f"The MLD is within {_NEAR_BORDER_UM} µm of the {border} µm border between size classes.": border,
        "Fewer than three slices cut the hole, so they may miss its centre: the MLD may be too low.": undersampled,
    }
    return Measurements(
        hole_present=bool(calipers),
        mld_um=mld,
        base_diameter_um=base,
        height_um=height,
        inner_opening_um=opening,
        mhi=_ratio(height, base),
        thi=_ratio(height, mld),
        dhi=_ratio(mld_px, base_px),
        size_class=size_class(mld) if mld else None,
        near_size_border=border is not None if mld else None,
        hole_area_um2=_scaled(hole_px[shown], pixel_um2),
        cyst_area_um2=_scaled(cyst_px[shown], pixel_um2),
        cyst_count=count_regions(stack[shown] == CYST),
        hole_volume_mm3=None if undersampled else _scaled(hole_px.sum(), voxel_mm3),
        cyst_volume_mm3=_scaled(cyst_px.sum(), voxel_mm3),
        key_slice=key_slice,
        hole_slice_count=len(calipers),
        mld_px=mld_px,
        base_diameter_px=base_px,
        height_px=height_px,
        inner_opening_px=opening_px,
        hole_area_px=int(hole_px[shown]),
        cyst_area_px=int(cyst_px[shown]),
        notes=tuple(note for note, applies in notes.items() if applies),
        calipers=calipers,
    )


def size_class(mld_um: float) -> str:
    """Return the International Vitreomacular Traction Study's class."""
    return ("small", "medium", "large")[sum(round(mld_um, 6) > border for border in _SIZE_BORDERS_UM)]


def _ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def _scaled(count: int, unit: float | None) -> float | None:
    return float(count * unit) if unit else None
