"""TIFF, with the spacing that ImageJ and OME write. Dots per inch are no spacing."""

import logging
import struct
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import TiffFile, TiffPageSeries

from napari_ohx.scans.formats.series import Geometry, Series, errors_naming, require, scan_from_file
from napari_ohx.scans.scan import Scan, as_scan, check_size, grey_shape, stacked, to_grey
from napari_ohx.scans.spacing import Spacing

SUFFIXES = (".tif", ".tiff")
_UNLISTED = "The file holds more data than its pages list: slices may be missing."
_UM_PER_UNIT = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
_UM_PER_UNIT |= dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1)
_MOST_COLOURS = 4

Steps = tuple[float | None, float | None, float | None]
"""Micrometres in depth, across, and between slices."""

# tifffile logs damage and carries on. The checks below raise one clear error instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def list_series(path: Path) -> list[Series]:
    """Each of the file's series is a scan, and so is each time point of a series of volumes."""
    with TiffFile(path) as tiff:
        _check_whole(tiff)
        full_size = {
            number: series
            for number, series in enumerate(tiff.series)
            if not series.keyframe.is_reduced
        }
        require(full_size)
        shapes = [series.shape for series in full_size.values()]
        is_page_by_page = len(shapes) > 1 and len(set(shapes)) == 1 and len(tiff.series[0]) == 1
        if is_page_by_page and not tiff.is_ome:  # some programs write each slice as a series
            shape = (len(shapes), *grey_shape(shapes[0]))
            check_size(shape)
            return [Series([path], shape, partial(_read_pages, path, list(full_size)))]

        found = []
        for number, series in full_size.items():
            volumes, shape = _volumes_in(series)
            if len(full_size) == 1:  # a thumbnail beside the scan must not fail it
                shape = grey_shape(shape)
                check_size((volumes * prod(shape[:-2]), *shape[-2:]))
            for volume in range(volumes):
                found.append(Series([path], shape, partial(_read, path, number, volume)))
        return found


def write(path: Path, array: np.ndarray, spacing: Spacing | None) -> None:
    """Write as ImageJ does."""
    metadata: dict[str, object] = {"axes": "ZYX"[-array.ndim :]}
    resolution = None
    if spacing:
        metadata["unit"] = "um"
        resolution = (1 / spacing.lateral_um, 1 / spacing.axial_um)
        if spacing.slice_um:
            metadata["spacing"] = spacing.slice_um
    tifffile.imwrite(
        path, array, imagej=True, resolution=resolution, metadata=metadata, compression="zlib"
    )


def describe(path: Path, shape: tuple[int, ...]) -> Scan | None:
    """Read only the header of a scan that another reader has opened, if it has that shape."""
    with errors_naming(path), TiffFile(path) as tiff:
        if grey_shape(_volumes_in(tiff.series[0])[1]) != shape:
            return None
        return _described(tiff, 0, Scan(np.broadcast_to(np.uint8(0), shape)))


def read_array(series: TiffPageSeries) -> np.ndarray:
    """Read a series with all its axes, as it is meant to be shown."""
    require(all(page is not None and all(page.databytecounts) for page in series))
    data = series.asarray()
    page = series.keyframe
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T
        if np.ptp(palette, axis=1).any() and data.ndim <= 3:
            return palette[data]
        return to_grey(np.broadcast_to(palette, (16, *palette.shape)))[0][data]
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        return data.max() - data
    if series.axes == "SYX":
        # tifffile stores a bare (3, depth, width) array as colour planes, though it is slices.
        is_slices = series.kind == "shaped" and not np.array_equal(data[0], data[1])
        return data if is_slices else np.moveaxis(data, 0, -1)
    return data


def _colour_axis(series: TiffPageSeries) -> int | None:
    """Only an axis that the file names as colour is colour, or a short last one."""
    for axis, (name, side) in enumerate(zip(series.axes, series.shape, strict=True)):
        if 1 < side <= _MOST_COLOURS and (name in "SC" or axis == series.ndim - 1):
            return axis
    return None


def _volumes_in(series: TiffPageSeries) -> tuple[int, tuple[int, ...]]:
    """Return how many scans a series holds, and the shape of each, with any colour last."""
    if series.ndim <= 3:
        return 1, series.shape
    colour_axis = _colour_axis(series)
    colours = () if colour_axis is None else (series.shape[colour_axis],)
    sides = [side for axis, side in enumerate(series.shape) if axis != colour_axis and side != 1]
    return prod(sides[:-3]), (*sides[-3:], *colours)


def _check_whole(tiff: TiffFile) -> None:
    """Refuse a stack that has lost pages, which would otherwise read as a shorter one."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    require(struct.unpack(tiff.tiff.offsetformat, link) == (0,))
    if not _states_its_shape(tiff) or len(tiff.series) != 1:
        return
    series = tiff.series[0]
    planes = series.size // series.keyframe.size
    stated_planes = (tiff.imagej_metadata or {}).get("images", 1)
    require(planes >= max(len(tiff.pages), stated_planes) or series.is_pyramidal)
    if series.kind == "generic" and tiff.is_shaped:
        description = tiff.pages.first.shaped_description or ""
        stated = tifffile.tifffile.shaped_description_metadata(description)
        require(series.size >= np.prod(stated["shape"]))


def _states_its_shape(tiff: TiffFile) -> bool:
    return tiff.is_imagej or tiff.is_ome or tiff.is_shaped


def _read(path: Path, number: int, volume: int) -> Scan:
    with TiffFile(path) as tiff:
        return _noting_loss(tiff, _described(tiff, number, _pixels(tiff.series[number], volume)))


def _read_pages(path: Path, numbers: list[int]) -> Scan:
    with TiffFile(path) as tiff:
        pixels = stacked([_pixels(tiff.series[number], 0) for number in numbers])
        return _noting_loss(tiff, _described(tiff, numbers[0], pixels))


def _pixels(series: TiffPageSeries, volume: int) -> Scan:
    volumes, shape = _volumes_in(series)
    grey_shape(shape)  # checks the limits
    data = read_array(series)
    if series.ndim > 3:
        colour_axis = _colour_axis(series)
        if colour_axis is not None:
            data = np.moveaxis(data, colour_axis, -1)
        # A copy, so that one time point does not keep the others in memory.
        data = data.reshape(volumes, *shape)[volume].copy()
    is_cmyk = series.keyframe.photometric == tifffile.PHOTOMETRIC.SEPARATED and data.shape[-1] == 4
    return as_scan(_cmyk_as_rgb(data) if is_cmyk else data)


def _cmyk_as_rgb(inks: np.ndarray) -> np.ndarray:
    full = np.iinfo(inks.dtype).max
    light = (full - inks[..., :3]) * ((full - inks[..., 3:]) / np.float32(full))
    return light.round().astype(inks.dtype)


def _noting_loss(tiff: TiffFile, scan: Scan) -> Scan:
    """A plain stack states no length, so a broken link between two pages leaves only this trace."""
    if _states_its_shape(tiff) or tiff.pages.first.subifds:
        return scan
    last = tiff.pages[-1].aspage()
    ends: list[int] = []
    for page in (tiff.pages[0].aspage(), last):
        ends += map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        ends += [tag.valueoffset + tag.valuebytecount for tag in page.tags.values()]
    if tiff.filehandle.size - max(ends) > max(sum(last.databytecounts) / 2, 1024):
        return replace(scan, notes=(_UNLISTED,))
    return scan


def _described(tiff: TiffFile, number: int, pixels: Scan) -> Scan:
    axial_um, lateral_um, slice_um = (
        _ome_steps(tiff, number) if tiff.is_ome else _imagej_steps(tiff)
    )
    axes = tiff.series[number].axes
    geometry = Geometry("lines" if "T" in axes and "Z" not in axes else "raster", slice_um)
    scan = scan_from_file(pixels, Spacing.if_plausible(axial_um, lateral_um), geometry)
    return replace(scan, data=pixels.data, colour=pixels.colour)  # a stack of one stays a stack


def _imagej_steps(tiff: TiffFile) -> Steps:
    about = tiff.imagej_metadata or {}
    unit = about.get("unit")
    across, down = tiff.pages.first.resolution
    return (
        _in_um(1 / down if down else None, about.get("yunit", unit)),
        _in_um(1 / across if across else None, unit),
        _in_um(about.get("spacing"), about.get("zunit", unit)),
    )


def _ome_steps(tiff: TiffFile, number: int) -> Steps:
    pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")[number]

    def step(axis: str) -> float | None:
        return _in_um(
            pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")
        )

    return step("Y"), step("X"), step("Z")


def _in_um(step: float | str | None, unit: object) -> float | None:
    factor = _UM_PER_UNIT.get(str(unit).lower())
    return float(step) * factor if step and factor else None
