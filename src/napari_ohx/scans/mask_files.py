"""Reading masks that other programs made."""

from pathlib import Path

import numpy as np
from PIL import Image

from napari_ohx.errors import OhxError
from napari_ohx.scans.pictures import TIFF_SUFFIXES, read_picture
from napari_ohx.scans.tissue import CHOROID, check_labels

# In label order: background, retina, hole, cyst, choroid.
OIMHS_COLOURS = np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0), (0, 0, 255), (255, 255, 0)], np.uint8)


def labels_from_colours(rgb: np.ndarray) -> np.ndarray:
    """Match each pixel to the nearest of OIMHS's colours, so that compression does no harm."""
    palette = OIMHS_COLOURS.astype(np.float32)
    return (np.square(palette).sum(axis=1) - rgb @ (2 * palette.T)).argmin(axis=-1).astype(np.uint8)


def read_mask(path: Path, tissue: int | None = None) -> np.ndarray:
    """Read label values or OIMHS's colours; or, given `tissue`, a black-and-white mask of that one alone."""
    grey = read_picture(path)
    if tissue is not None:
        return (grey > grey.max() / 2).astype(np.uint8) * np.uint8(tissue)
    if path.suffix.lower() not in TIFF_SUFFIXES:
        with Image.open(path) as picture:
            if picture.mode == "P" and np.asarray(picture).max() <= CHOROID and not _has_oimhs_palette(picture):
                return np.asarray(picture)
            rgb = np.asarray(picture.convert("RGB"))
        if np.ptp(rgb, axis=-1).max() > 127:
            return labels_from_colours(rgb)
    try:
        return check_labels(grey)
    except OhxError as error:
        raise OhxError(f"{path.name}: {error} For a black-and-white mask, name its tissue.") from error


def _has_oimhs_palette(picture: Image.Image) -> bool:
    used = np.reshape(picture.getpalette() or [], (-1, 3))[np.unique(np.asarray(picture))]
    return {tuple(colour) for colour in used.tolist()} <= {tuple(colour) for colour in OIMHS_COLOURS.tolist()}
