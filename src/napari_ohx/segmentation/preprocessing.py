"""From a scan's slice to a network's input. Training and inference both come through here."""

import numpy as np
from PIL import Image
from scipy import ndimage

GRID = 512
THUMBNAIL = 128

# In standard deviations of the slice. Speckle between close slices stays under it; a hole's edge does not.
_MAX_NEIGHBOUR_DIFFERENCE = 1.2


def to_network_grid(image: np.ndarray) -> np.ndarray:
    """Stretch one grey slice to 8 bits and to the square grid, whatever its type and range."""
    values = image.astype(np.float32)
    sample = values[::4, ::4]
    sample = sample[np.isfinite(sample)]
    # Percentiles, so that a few hot pixels cannot flatten a 16-bit scan.
    low, high = np.percentile(sample, (0.05, 99.95), method="nearest") if sample.size else (0, 0)
    if high <= low:
        return np.zeros((GRID, GRID), np.uint8)
    if image.dtype.kind == "f":
        np.nan_to_num(values, copy=False, nan=low, posinf=high, neginf=low)
    values -= low
    values *= 255 / (high - low)
    values += 0.501  # not 0.5: no 8-bit value then sits on a tie, so its 16-bit and float copies round alike
    levels = np.clip(values, 0, 255, out=values).astype(np.uint8)
    return np.asarray(Image.fromarray(levels).resize((GRID, GRID), Image.Resampling.BILINEAR))


def standardise(image: np.ndarray) -> np.ndarray:
    """Return one slice's z-scores."""
    values = image.astype(np.float32)
    values -= values.mean()
    values /= max(float(np.sqrt(np.mean(np.square(values)))), 1e-6)
    return values


def thumbnail(gridded: np.ndarray) -> np.ndarray:
    """Shrink a slice on the grid until most of its speckle is gone, as z-scores."""
    return standardise(np.asarray(Image.fromarray(gridded).reduce(GRID // THUMBNAIL)))


class GriddedSlice:
    """One slice, ready for a network."""

    def __init__(self, image: np.ndarray) -> None:
        gridded = to_network_grid(image)
        self.z_scores, self.thumbnail = standardise(gridded), thumbnail(gridded)

    def difference(self, other: "GriddedSlice") -> float:
        """Return the largest local difference between two slices, in standard deviations."""
        return float(np.abs(ndimage.uniform_filter(self.thumbnail - other.thumbnail, 5)).max())

    def resembles(self, other: "GriddedSlice") -> bool:
        """Say whether both show nearly the same anatomy everywhere, so that one can inform the other."""
        return self.difference(other) < _MAX_NEIGHBOUR_DIFFERENCE
