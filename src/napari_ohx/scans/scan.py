"""A scan, and the array forms that count as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from napari_ohx.errors import OhxError
from napari_ohx.scans.pictures.b_scan_region import Region, find_b_scans
from napari_ohx.scans.pictures.colour_scale import LUMA
from napari_ohx.scans.pictures.restoring import BScans
from napari_ohx.scans.pictures.scale_bars import ScaleBars, find_scale_bars
from napari_ohx.scans.pictures.tone import to_8_bits
from napari_ohx.scans.spacing import (
    SOURCE_TITLES,
    GivenSpacing,
    NoSpacing,
    Preset,
    Spacing,
    SpacingSource,
    check_is_spacing,
)

Laterality = Literal["OD", "OS"]
SIDE_TITLES: dict[Laterality | None, str] = {"OD": "right eye", "OS": "left eye"}
Layout = Literal["raster", "lines"]
FirstSlice = Literal["superior", "inferior", "side"]

MIN_SIDE = 16
MAX_SLICE_PIXELS = 8192 * 4096
MAX_SLICES = 4096
MAX_PIXELS = 2**31

_FOUND_IN_PIXELS = ("regions", "b_scans", "scale_bars")
_MAIN_B_SCAN = 4  # times the area of the others, which are then its thumbnails
_COLOUR_CHANNELS = (1, 2, 3, 4)
_COLOUR_AXES = {3: (2,), 4: (3, 1, 0)}  # by the number of axes, likeliest first


@dataclass(frozen=True, eq=False)
class Scan:
    """One B-scan or a stack of them, with what is known about it.

    Attributes
    ----------
    data : ndarray
        Grey pixels, `(slice, depth, width)` or `(depth, width)`, with the vitreous at the top.
    spacing : Spacing or None
        The size of a pixel. Without it, lengths are given in pixels.
    spacing_source : "file", "nominal", "entered", "preset", "scale bar" or "none"
        Where the spacing came from.
    notes : tuple of str
        Anything odd that the reader noticed.
    laterality : "OD", "OS" or None
        OD is the right eye, and OS the left.
    layout : "raster" or "lines"
        Whether the slices lie side by side, or are radial, circular or unrelated lines.
    colour : ndarray or None
        The pixels as red, green and blue on a last axis, if the picture has any colour. False
        colour and coloured calipers are undone from it.
    first_slice : "superior", "inferior", "side" or None
        Where on the retina a raster starts, if its file says. "side" means vertical lines.

    Examples
    --------
    >>> scan = Scan(np.zeros((500, 750), np.uint8), Spacing(axial_um=4, lateral_um=8))
    >>> scan.spacing.lateral_um * scan.data.shape[-1]
    6000.0
    """

    data: np.ndarray
    spacing: Spacing | None = None
    spacing_source: SpacingSource = "none"
    notes: tuple[str, ...] = ()
    laterality: Laterality | None = None
    layout: Layout = "raster"
    colour: np.ndarray | None = field(default=None, repr=False)
    first_slice: FirstSlice | None = None

    def __post_init__(self) -> None:
        check_is_spacing(self.spacing)
        check_layout(self.layout)

    @cached_property
    def regions(self) -> list[Region]:
        """Where its B-scans are, largest first. A printout has several."""
        stack = as_stack(self.data)
        middle = stack[len(stack) // 2]
        return find_b_scans(middle if middle.dtype == np.uint8 else to_8_bits(middle))

    @property
    def region(self) -> Region:
        """Where the B-scan is, in pictures that have a fundus panel, a caption or a border."""
        return self.regions[0] if self.regions else Region.whole(self.data.shape)

    @property
    def printout_reason(self) -> str | None:
        """Why a picture with several B-scans of like size cannot be analysed, if it has them."""
        areas = [np.prod(region.shape) for region in self.regions]
        if len(areas) < 2 or areas[0] >= _MAIN_B_SCAN * areas[1]:
            return None
        return f"This picture holds {len(areas)} B-scans, as a printout does: crop it to one."

    @cached_property
    def b_scans(self) -> BScans:
        """The B-scans alone, with false colour, inversion and burnt-in marks undone."""
        return self.b_scans_in(self.region)

    @property
    def all_notes(self) -> tuple[str, ...]:
        """The reader's notes, and what was undone in the picture."""
        return tuple(dict.fromkeys([*self.notes, *self.b_scans.notes]))

    def b_scans_in(self, region: Region) -> BScans:
        """Restore a given part of the picture, such as the one that a saved case records."""
        stack = as_stack(self.data)
        colours = None if self.colour is None else self.colour.reshape(*stack.shape, 3)
        return BScans(stack, colours, region)

    @cached_property
    def scale_bars(self) -> ScaleBars | None:
        """The B-scan's own burnt-in L, if it has one. A fundus panel's is not taken."""
        return find_scale_bars(self.b_scans.with_marks(len(self.b_scans) // 2))

    def _resolve(self, given: GivenSpacing) -> tuple[Spacing, SpacingSource]:
        """Turn what a person gave into this scan's spacing, or raise `NoSpacing`."""
        if isinstance(given, Spacing):
            return given, "entered"
        if isinstance(given, Preset):
            return given.spacing(self.b_scans.shape), "preset"
        if not self.scale_bars:
            raise NoSpacing(
                "No L of scale bars was found in the B-scan. "
                "Give its spacing, or drag over its bars in the Segment dock."
            )
        return given.spacing(self.scale_bars.down_px, self.scale_bars.across_px), "scale bar"

    def with_spacing(self, given: GivenSpacing | None, beats_file: bool = True) -> "Scan":
        """Settle a given spacing against the file's own, and note a conflict.

        Parameters
        ----------
        given : Spacing, Preset, ScaleBar or None
            What a person gave.
        beats_file : bool
            Whether it wins where the file has a spacing too.

        Returns
        -------
        Scan
            A copy that shares the pixels.
        """
        if given is None:
            return self
        own = self.spacing
        beats_file = beats_file or self.spacing_source == "nominal"
        try:
            other, source = self._resolve(given)
        except OhxError as error:
            if own and not beats_file:
                return self
            if isinstance(error, NoSpacing):
                return self._with_facts(notes=(*self.notes, str(error)))
            raise

        used = other
        spare = own
        if own and not beats_file:
            used = own
            spare = other
            source = self.spacing_source

        notes = list(self.notes)
        if own and own.conflicts_with(other):
            notes.append(
                f"The file's spacing ({own}) differs from the one given ({other}). "
                f"{SOURCE_TITLES[source].capitalize()} was used."
            )
        elif spare and used.slice_um is None:
            used = replace(used, slice_um=spare.slice_um)
        if source == "preset" and self.region.shape != self.data.shape[-2:]:
            depth, width = self.region.shape
            notes.append(
                "The preset was applied to the B-scan found in the picture, "
                f"{width} × {depth} pixels."
            )
        if source == "scale bar" and self.scale_bars:
            notes.append(self.scale_bars.precision)
        return self._with_facts(spacing=used, spacing_source=source, notes=tuple(notes))

    def _with_facts(self, **facts: Any) -> "Scan":
        """Copy it, with what has already been found in its pixels."""
        found = {name: value for name, value in vars(self).items() if name in _FOUND_IN_PIXELS}
        copy = replace(self, **facts)
        vars(copy).update(found)
        return copy


def check_layout(layout: object) -> None:
    if layout not in get_args(Layout):
        raise OhxError(f"The layout must be 'raster' or 'lines', not {layout!r}.")


def colour_axis(shape: tuple[int, ...]) -> int | None:
    """Find the axis of colours.

    No B-scan is four pixels wide, but `(3, depth, width)` is three slices.
    """
    for axis in _COLOUR_AXES.get(len(shape), ()):
        if shape[axis] in _COLOUR_CHANNELS:
            return axis
    return None


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse a grey shape that is no scan, or that is past the stated limits."""
    if len(shape) not in (2, 3):
        raise OhxError(
            f"A scan is (depth, width) or (slice, depth, width), but this has shape {shape}."
        )
    slices, depth, width = (1, *shape)[-3:]
    if slices < 1 or min(depth, width) < MIN_SIDE:
        raise OhxError(f"Shape {shape} is too small for a scan: each side needs {MIN_SIDE} pixels.")
    if (
        slices > MAX_SLICES
        or depth * width > MAX_SLICE_PIXELS
        or slices * depth * width > MAX_PIXELS
    ):
        raise OhxError(
            f"Shape {shape} is past the limit of {MAX_SLICES:,} slices, "
            f"{MAX_SLICE_PIXELS:,} pixels a slice and {MAX_PIXELS:,} in all."
        )


def grey_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the checked shape that `to_grey` gives, without touching any pixel."""
    shape = _without_spare_axes(shape)
    grey = tuple(int(side) for axis, side in enumerate(shape) if axis != colour_axis(shape))
    check_size(grey)
    return grey


def _without_spare_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Drop the axes of length 1 that readers of (time, channel, slice, depth, width) leave."""
    return tuple(side for side in shape if side != 1) if len(shape) > 4 else shape


def to_grey(image: Any) -> np.ndarray:
    """Return a `Scan` or an array-like as a grey array. Grey input is not copied."""
    return as_scan(image).data


def as_scan(image: Any) -> Scan:
    """Return a `Scan` or an array-like as a grey `Scan`, which keeps any colour beside its grey."""
    if isinstance(image, Scan):
        grey, colour = _split_colour(image.data)
        return image if grey is image.data else replace(image, data=grey, colour=colour)
    grey, colour = _split_colour(image)
    return Scan(grey, colour=colour)


def stacked(slices: Sequence[Scan]) -> Scan:
    """Join the pixels of single slices of one size, with their colour if any has some."""
    grey = np.stack([scan.data for scan in slices])
    if all(scan.colour is None for scan in slices):
        return Scan(grey)
    colours = [
        np.dstack([scan.data] * 3) if scan.colour is None else scan.colour for scan in slices
    ]
    return Scan(grey, colour=np.stack(colours))


def _split_colour(image: Any) -> tuple[np.ndarray, np.ndarray | None]:
    shape = grey_shape(np.shape(image))
    array = np.asarray(image)
    if array.ndim > 4:
        array = array.reshape(_without_spare_axes(array.shape))
    if array.dtype.kind not in "buif":
        raise OhxError(f"A scan holds real numbers, but this holds {array.dtype}.")
    axis = colour_axis(array.shape)
    if axis is None:
        return array, None
    if axis == 0 and len(array) > 1 and not np.array_equal(array[0], array[1]):
        raise OhxError(
            f"Shape {array.shape} holds several volumes, such as one for each time: give one at a "
            "time. If that first axis is colour, move it to the end."
        )
    array = np.moveaxis(array, axis, -1)
    grey = np.empty(shape, array.dtype)
    has_colour = False
    for grey_slice, picture in zip(
        as_stack(grey), array.reshape(-1, *array.shape[-3:]), strict=True
    ):
        if _has_colour(picture):
            has_colour = True
            luma = picture[..., :3] @ LUMA
            grey_slice[:] = luma if array.dtype.kind == "f" else luma.round()
        else:
            grey_slice[:] = picture[..., 0]
    return grey, array[..., :3] if has_colour else None


def _has_colour(picture: np.ndarray) -> bool:
    if picture.shape[-1] < 3:
        return False
    red, green, blue = np.moveaxis(picture[..., :3], -1, 0)
    return not (np.array_equal(red, green) and np.array_equal(red, blue))


def as_stack(array: np.ndarray) -> np.ndarray:
    """View one slice or many as `(slice, depth, width)`."""
    return array[np.newaxis] if array.ndim == 2 else array
