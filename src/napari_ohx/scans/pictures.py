"""Decoding one picture file to grey."""

import logging
import struct
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps, ImageSequence

from napari_ohx.errors import OhxError
from napari_ohx.scans.scan import check_size, grey_shape, to_grey

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".bmp")

# tifffile logs damage and carries on. The checks below raise one clear error instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_picture(path: Path, series: int | None = None) -> np.ndarray:
    with path.open("rb") as file:
        signature = file.read(2)
    if not signature:
        raise OhxError(f"{path.name} is empty.")
    try:
        return _read_tiff(path, series) if signature in (b"II", b"MM") else _read_with_pillow(path, series)
    except OhxError as error:
        raise OhxError(f"{path.name}: {error}") from error
    except Image.DecompressionBombError as error:
        raise OhxError(f"{path.name} is past the limit on a slice's pixels.") from error
    except Image.UnidentifiedImageError as error:
        raise OhxError(f"{path.name} is not a TIFF, PNG, JPEG or BMP picture, or its start is damaged.") from error
    except Exception as error:  # each codec has errors of its own
        raise OhxError(f"{path.name} is cut off or damaged.") from error


def check_series(series: int | None, count: int) -> int:
    if series is None and count > 1:
        raise OhxError(f"It holds {count} series of different sizes: choose one, from 0 to {count - 1}.")
    if not 0 <= (series or 0) < count:
        raise OhxError(f"There is no series {series}: it holds {count}, counted from 0.")
    return series or 0


def _read_with_pillow(path: Path, series: int | None) -> np.ndarray:
    check_series(series, 1)
    with Image.open(path, formats=("PNG", "JPEG", "BMP")) as picture:
        check_size((getattr(picture, "n_frames", 1), picture.height, picture.width))
        slices = []
        for frame in ImageSequence.Iterator(picture):
            upright = ImageOps.exif_transpose(frame)
            slices.append(to_grey(upright.convert("RGBA") if upright.mode in ("P", "CMYK") else upright))
    return slices[0] if len(slices) == 1 else np.stack(slices)


def _read_tiff(path: Path, series: int | None) -> np.ndarray:
    with tifffile.TiffFile(path) as tiff:
        _check_whole(tiff)
        found = [one for one in tiff.series if not one.keyframe.is_reduced]
        # Some programs write each slice as a series of its own.
        if series is None and len(found) > 1 and len({one.shape for one in found}) == 1 and len(found[0]) == 1:
            check_size((len(found), found[0].keyframe.imagelength, found[0].keyframe.imagewidth))
            return np.stack([_read_series(one) for one in found])
        return _read_series(found[check_series(series, len(found) or 1)])


def _check_whole(tiff: tifffile.TiffFile) -> None:
    """Refuse a stack that has lost its last pages, which would otherwise read as a shorter one."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
        raise EOFError


def _read_series(series: tifffile.TiffPageSeries) -> np.ndarray:
    grey_shape(series.shape)
    if any(page is None for page in series):
        raise EOFError
    data, page = series.asarray(), series.keyframe
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        data = to_grey(np.broadcast_to(page.colormap.T, (16, *page.colormap.T.shape)))[0][data]
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        data = data.max() - data
    if series.axes == "SYX":
        # tifffile stores a bare (3, depth, width) array as colour planes, though it is three slices.
        three_slices = series.kind == "shaped" and not np.array_equal(data[0], data[1])
        data = data if three_slices else np.moveaxis(data, 0, -1)
    return to_grey(data)
