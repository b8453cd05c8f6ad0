"""What a lesion looks like in this volume, learnt from the slices that a person corrected."""

from collections.abc import Sequence

import numpy as np
import scipy

from napari_ohx.scans.pictures.restoring import BScans
from napari_ohx.scans.tissue import LESIONS, RETINA
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.segmentation.preprocessing import standardise

_BLURS_PX = (0.7, 1.5, (3, 1), (1, 4), (2, 12), 6)
_LEAD_SCALES = (2, 6)  # in logits
_SURROUNDINGS_PX = 25
_MOST_PIXELS = 4000
_RIDGE = 1e-4
_NEWTON_STEPS = 8
_SUREST_LOGIT = 4
_RARITY_LOGIT = 0.5  # the fit learns that lesions are rare, which their outlines already say


def look_at(b_scans: BScans, index: int) -> np.ndarray:
    """Return `(depth, width, channel)`: a slice's z-scores, then each lesion's lead over retina.

    The leads are the `fast` model's logits. They rank a lesion that it missed above most retina.
    """
    from napari_ohx.segmentation.inference import predict_slices  # these load torch
    from napari_ohx.segmentation.predictor import load_predictor

    grey = b_scans[index]
    predictor = load_predictor(find_model("fast"), "cpu")
    (found,) = predict_slices(grey[None], [0], predictor, "none")
    logits = found.scores.whole_on_scan(grey.shape).numpy()
    return np.dstack([standardise(grey), *(logits[lesion] - logits[RETINA] for lesion in LESIONS)])


def lesion_evidence(
    look: np.ndarray, lesion: int, examples: Sequence[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Return each pixel's logit of being the lesion and not the retina around it.

    Each example is another slice's look with its labels. They say how far the model is trusted.
    """
    rows = []
    answers = []
    for example, labels in examples:
        inside = labels == lesion
        around = scipy.ndimage.maximum_filter(inside, _SURROUNDINGS_PX) & (labels == RETINA)
        rows.append(_features(example, lesion)[inside | around])
        answers.append(inside[inside | around])
    step = sum(map(len, answers)) // _MOST_PIXELS + 1
    weights = _fit_logistic(np.concatenate(rows)[::step], np.concatenate(answers)[::step])
    return (_features(look, lesion) @ weights).clip(-_SUREST_LOGIT, _SUREST_LOGIT) + _RARITY_LOGIT


def _features(look: np.ndarray, lesion: int) -> np.ndarray:
    grey = look[..., 0]
    lead = look[..., 1 + LESIONS.index(lesion)]
    blurred = [scipy.ndimage.gaussian_filter(grey, blur) for blur in _BLURS_PX]
    finest, fine, *_, broadest = blurred
    products = [finest**2, fine**2, finest * broadest]
    leads = [scale / 2 * np.tanh(lead / scale) for scale in _LEAD_SCALES]
    return np.dstack([*blurred, *products, *leads, np.ones_like(grey)])


def _fit_logistic(rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    weights = np.zeros(rows.shape[1])
    ridge = _RIDGE * len(rows) * np.eye(len(weights))
    for _ in range(_NEWTON_STEPS):
        chances = scipy.special.expit(rows @ weights)
        curvature = (rows.T * (chances * (1 - chances))) @ rows + ridge
        weights -= np.linalg.solve(curvature, rows.T @ (chances - answers) + ridge @ weights)
    return weights
