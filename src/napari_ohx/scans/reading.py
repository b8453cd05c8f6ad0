"""Reading one eye from a file or a folder of slices."""

import re
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from napari_ohx.errors import OhxError
from napari_ohx.scans.pictures import PICTURE_SUFFIXES, check_series, read_picture
from napari_ohx.scans.scan import Scan, check_size
from napari_ohx.scans.spacing import Spacing


def read(path: str | PathLike[str], *, spacing: Spacing | None = None, series: int | None = None) -> Scan:
    """Read a TIFF, PNG, JPEG or BMP file, or a folder of them, as one grey scan.

    Parameters
    ----------
    path : path
        A folder's pictures are its slices, in natural order: 2 comes before 10.
    spacing : Spacing, optional
        The size of a pixel. It is never guessed, and a picture's dots per inch are not one.
    series : int, optional
        Which series to read, counted from 0, from a file that holds several.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise OhxError(f"There is no file or folder {path}.")
    notes: tuple[str, ...] = ()
    if path.is_dir():
        check_series(series, 1)
        files = pictures_in(path)
        data, notes = _read_slices(path, files), _missing_numbers(files)
    else:
        data = read_picture(path, series)
    return Scan(data, spacing, "entered" if spacing else "none", notes)


def visible_entries(folder: Path) -> list[Path]:
    """List a folder in natural order, without what operating systems leave in it."""
    litter = ("thumbs.db", "desktop.ini", "__macosx")
    entries = (one for one in folder.iterdir() if not one.name.startswith(".") and one.name.lower() not in litter)
    return natsorted(sorted(entries), key=lambda entry: entry.stem, alg=ns.IGNORECASE)


def pictures_in(folder: Path) -> list[Path]:
    return [one for one in visible_entries(folder) if one.suffix.lower() in PICTURE_SUFFIXES and not one.is_dir()]


def _read_slices(folder: Path, files: list[Path]) -> np.ndarray:
    if not files:
        raise OhxError(f"The folder {folder.name} holds no TIFF, PNG, JPEG or BMP slices.")
    first = read_picture(files[0])
    if len(files) == 1:
        return first
    check_size((len(files), *first.shape[-2:]))
    stack = np.empty((len(files), *first.shape[-2:]), first.dtype)
    for index, file in enumerate(files):
        image = read_picture(file) if index else first
        if image.ndim == 3:
            raise OhxError(f"{file.name} is a whole stack, so it cannot be one slice of {folder.name}.")
        if image.shape != first.shape:
            raise OhxError(
                f"The slices in {folder.name} differ in size: "
                f"{files[0].name} is {first.shape} but {file.name} is {image.shape}."
            )
        stack = stack.astype(np.result_type(stack, image), copy=False)
        stack[index] = image
    return stack


def _missing_numbers(files: list[Path]) -> tuple[str, ...]:
    endings = [re.search(r"(\d+)\D*$", file.stem) for file in files]
    numbers = [int(ending[1]) for ending in endings if ending]
    steps = np.diff(numbers)
    if len(numbers) < max(len(files), 3) or steps.min() != 1 or steps.max() == 1:
        return ()
    before, after = next((a, b) for a, b in pairwise(numbers) if b - a > 1)
    return (f"The slices' numbers jump from {before} to {after}: a slice may be missing.",)
