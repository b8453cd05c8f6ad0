"""Telling a B-scan's greys from their negative, and from linear intensities."""

from dataclasses import dataclass

import numpy as np
import scipy

# Levels are shares of the range. In 1,000 real scans the median was at most 0.42, and the level
# that a tenth of the pixels exceed was at least 0.24, and typically 0.5.
_DOUBTFUL_MEDIAN = 0.45
_BRIGHTEST_MEDIAN = 0.55
_DIMMEST_TISSUE = 0.17
_USUAL_TISSUE = 0.5
_HEIDELBERG_POWER = 4


@dataclass(frozen=True)
class Tone:
    """How a picture's values differ from the greys that a scanner shows."""

    is_inverted: bool = False
    power: float = 1

    def undone(self, picture: np.ndarray) -> np.ndarray:
        """Return the greys that a scanner would show, in any range."""
        if self.is_inverted:
            return ~picture if picture.dtype.kind in "bu" else -picture.astype(np.float32)
        if self.power != 1:
            return np.maximum(picture.astype(np.float32), 0) ** np.float32(1 / self.power)
        return picture


def find_tone(b_scan: np.ndarray) -> Tone:
    step = max(min(b_scan.shape) // 64, 1)
    sample = b_scan[::step, ::step].astype(np.float32)
    sample = np.sort(sample[np.isfinite(sample)])
    if len(sample) < 2:
        return Tone()
    low, high = sample[[int(0.005 * len(sample)), int(0.998 * len(sample))]]
    if high <= low:
        return Tone()
    levels = (sample - low) / (high - low)
    if levels[len(levels) // 2] > _DOUBTFUL_MEDIAN and _is_mostly_bright(b_scan):
        return Tone(is_inverted=True)
    return Tone(power=_power_of(levels)) if low >= 0 else Tone()


def _is_mostly_bright(b_scan: np.ndarray) -> bool:
    """Judge without the speckle, whose deep nulls make a weak raw scan's noise seem bright."""
    smooth = scipy.ndimage.uniform_filter(np.nan_to_num(b_scan.astype(np.float32)), 7)
    low, median, high = np.percentile(smooth[::4, ::4], (2, 50, 98))
    return bool(median - low > _BRIGHTEST_MEDIAN * (high - low))


def _power_of(levels: np.ndarray) -> float:
    """Given sorted levels, say to what power a scanner's greys were raised."""
    median = levels[len(levels) // 2]
    tissue = levels[int(0.9 * len(levels))]
    # A very deep scan is nearly all dark too. But what tissue it has is bright, and its dark is
    # black or a visible grey, where linear noise is finer than one step in 255.
    is_tissue_dim = np.sum(levels > 0.35) < 0.27 * np.sum(levels > median + 0.05)
    has_fine_noise = 0 < median < 0.0035
    if not (0 < tissue < _DIMMEST_TISSUE and is_tissue_dim) and not (
        has_fine_noise and tissue < 0.3
    ):
        return 1
    power = float(np.log(tissue) / np.log(_USUAL_TISSUE))
    return _HEIDELBERG_POWER if power < 5.5 else power


def to_8_bits(image: np.ndarray) -> np.ndarray:
    """Stretch one grey slice to 8 bits, whatever its type and range."""
    sample = image[::4, ::4].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return np.zeros(image.shape, np.uint8)
    # Percentiles, so that a few hot pixels cannot flatten a 16-bit scan.
    low, high = np.percentile(sample, (0.05, 99.95), method="nearest")
    if high <= low:
        return np.zeros(image.shape, np.uint8)
    if image.dtype == np.uint8 and (low, high) == (0, 255):
        return image.copy()
    values = image.astype(np.float32)
    if image.dtype.kind == "f":
        np.nan_to_num(values, copy=False, nan=low, posinf=high, neginf=low)
    values -= low
    values *= 255 / (high - low)
    # Not 0.5: no 8-bit value then sits on a tie, so its 16-bit and float copies round alike.
    values += 0.501
    return np.clip(values, 0, 255, out=values).astype(np.uint8)
