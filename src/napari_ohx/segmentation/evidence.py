"""How sure the network was on a slice: a few numbers, kept when its probabilities are not."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from napari_ohx.scans.tissue import HOLE
from napari_ohx.segmentation.preprocessing import GRID, GriddedSlice

if TYPE_CHECKING:
    from napari_ohx.segmentation.scores import SliceScores

_SMALL_HOLE = 2.5e-4  # of the slice; keeps the shares steady where there is next to no hole
_CLEAR = 0.1
_SHADOW_CELLS = 5  # of the thumbnail; a vessel's shadow is narrower
_STEPS_IN_A_RETINA = 14  # a sharp inner surface rises within one such step
_STEPS_AROUND = 5
UNCERTAINTY_SHAPE = (256, 256)


@dataclass(frozen=True)
class Evidence:
    """What the error score is made from.

    Attributes
    ----------
    hole_sureness : float
        The hole's mean probability, where it is the likeliest class.
    hole_uncertainty : float
        The undecided share of the hole.
    mirror_disagreement : float
        The share of the hole on which the slice and its mirror image differ.
    width_uncertainty : float
        The undecided width on the hole's least certain row, as a share of the slice's.
    waist_pinch : float
        How much narrower the hole is at its narrowest than just beside it, as a share of the
        slice's width.
    retina_uncertainty : float
        The undecided share of the retina.
    blur : float
        How soft the picture's edges are, for the retina's thickness. Cropping and resizing barely
        change it.
    surface_softness : float
        The retina's brightness over the rise at its inner surface. Averaging frames between which
        the eye moved splits that rise in two.
    noise : float
        The grain of the retina's band, against the contrast of its layers.
    shadow : float
        How much of its light the darkest stretch near the middle has lost, from 0 to 1.
    """

    hole_sureness: float
    hole_uncertainty: float
    mirror_disagreement: float
    width_uncertainty: float
    waist_pinch: float
    retina_uncertainty: float
    blur: float
    surface_softness: float
    noise: float
    shadow: float


def weigh_evidence(scores: "SliceScores", image: GriddedSlice) -> Evidence:
    """Sum up a slice's probabilities."""
    band = scores.band_probabilities
    pixel_share = GRID / band.shape[2] / GRID**2
    hole = band[HOLE]
    found = hole > 0.5
    undecided = np.minimum(hole, 1 - hole)
    size = float(hole.sum()) * pixel_share + _SMALL_HOLE
    rows = np.flatnonzero(found.any(axis=1))
    middle = rows[len(rows) // 4 : len(rows) * 4 // 5]  # the roof and the floor are no walls
    widths = hole[middle].mean(axis=1)
    retina = scores.band_retina
    retina_area = float(retina.sum())
    steepest = np.median(np.abs(np.diff(image.thumbnail, axis=0)).max(axis=0))
    return Evidence(
        hole_sureness=float(hole[found].mean()) if len(rows) else 0,
        hole_uncertainty=float(undecided.sum()) * pixel_share / size,
        mirror_disagreement=scores.mirror_disagreement / GRID**2 / size,
        width_uncertainty=float(undecided[middle].mean(axis=1).max()) if len(middle) else 0,
        waist_pinch=float(np.percentile(widths, 30) - widths.min()) if len(middle) else 0,
        retina_uncertainty=float(np.minimum(retina, 1 - retina).sum()) / (retina_area + 1),
        blur=float(1 / (steepest * retina_area * pixel_share + 1e-3)),
        surface_softness=_surface_softness(image, scores),
        noise=_noise(image, scores),
        shadow=_shadow(image, scores),
    )


def _surface_softness(image: GriddedSlice, scores: "SliceScores") -> float:
    """Average the columns beside any hole, lined up on their inner surface."""
    retina = scores.band_retina[:, ::2] > 0.5
    has_hole = (scores.band_probabilities[HOLE, :, ::2] > 0.5).any(axis=0)
    columns = np.flatnonzero(retina.any(axis=0) & ~has_hole)
    if not len(columns):
        return 0
    picture = image.z_scores[:, :: GRID // retina.shape[1]]
    retina[:, has_hole] = False
    step = max(round(np.count_nonzero(retina) / len(columns) / _STEPS_IN_A_RETINA), 3)
    offsets = np.arange(-_STEPS_AROUND * step, _STEPS_AROUND * step)[:, None]
    rows = np.clip(scores.top + retina.argmax(axis=0)[columns] + offsets, 0, GRID - 1)
    profile = picture[rows, columns].mean(axis=1)
    brightness = picture[scores.top : scores.bottom][retina].mean() - profile[: 2 * step].min()
    rise = (profile[step:] - profile[:-step]).max()
    return float(np.clip(brightness / max(rise, 1e-3), 0, 20))


def _noise(image: GriddedSlice, scores: "SliceScores") -> float:
    band = image.z_scores[scores.top : scores.bottom : 4]
    grain = np.abs(band[:, 2:] - band[:, :-2]).mean()
    contrast = _band_of_thumbnail(image, scores).std()
    return float(grain / (contrast + 1e-3))


def _shadow(image: GriddedSlice, scores: "SliceScores") -> float:
    """Compare the brightest layer, which even the floor of a hole has, along the slice."""
    band = _band_of_thumbnail(image, scores)
    peaks = band.max(axis=0) - image.thumbnail.mean(axis=1).min()
    light = np.convolve(peaks, np.ones(_SHADOW_CELLS) / _SHADOW_CELLS, "valid")
    middle = light[len(light) // 5 : -len(light) // 5]
    return float(np.clip(1 - middle.min() / max(np.sort(light)[-len(light) // 4], 1e-3), 0, 1))


def _band_of_thumbnail(image: GriddedSlice, scores: "SliceScores") -> np.ndarray:
    step = GRID // len(image.thumbnail)
    return image.thumbnail[scores.top // step : scores.bottom // step]


def uncertainty_map(scores: "SliceScores") -> np.ndarray:
    """Return 0 where one tissue is clear, and 255 where none is likelier than not."""

    def shades(probabilities: np.ndarray) -> np.ndarray:
        uncertainty = 1 - probabilities.max(axis=0)
        return np.minimum(510 * uncertainty, 255).astype(np.uint8) * (uncertainty >= _CLEAR)

    picture = shades(scores.coarse_probabilities).repeat(2, axis=0).repeat(2, axis=1)
    picture[scores.top // 2 : scores.bottom // 2] = shades(scores.band_probabilities[:, ::2])
    return picture
