"""Scoring how likely a slice's hole is to be wrong, from how sure the network was."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from napari_ohx.segmentation.evidence import Evidence
from napari_ohx.segmentation.model_file import ModelFile

ERROR_SCORE_FIT = Path(__file__).parent / "error_score.json"

_BLURRED = "The scan is blurred or doubled, so a hole could be missed or mismeasured."


@dataclass(frozen=True)
class Sign:
    """One field of `Evidence` that warns of a wrong result.

    Attributes
    ----------
    name : str
        The field.
    floor : float
        Added before the logarithm, so that differences between tiny values do not count.
    reason : str
        What a person reads when this sign weighs most.
    needs_hole : bool
        Whether that reason makes sense only where a hole was outlined.
    """

    name: str
    floor: float
    reason: str
    needs_hole: bool = False


SIGNS = (
    Sign("hole_uncertainty", 0.02, "The model is unsure whether, or where, there is a hole."),
    Sign("mirror_disagreement", 0.05, "The scan and its mirror image disagree about a hole."),
    Sign(
        "width_uncertainty",
        0.002,
        "The hole's walls are indistinct, so its width is uncertain.",
        needs_hole=True,
    ),
    Sign(
        "waist_pinch",
        0.002,
        "The hole is pinched at its narrowest: debris or a tuft may be setting the MLD.",
        needs_hole=True,
    ),
    Sign(
        "retina_uncertainty",
        0.01,
        "The retina is hard to make out: the scan may be noisy, blurred or shadowed.",
    ),
    Sign("blur", 0.5, _BLURRED),
    Sign("surface_softness", 0.01, _BLURRED),
    Sign("noise", 0.3, "The scan is noisy, so a hole could be missed or mismeasured."),
    Sign("shadow", 0.5, "A shadow lies over the retina, and could hide a hole or its wall."),
)


def error_features(evidence: Evidence) -> np.ndarray:
    """Return the logistic regression's inputs, in the order of `SIGNS`."""
    return np.log([getattr(evidence, sign.name) + sign.floor for sign in SIGNS])


def fit_name(model: ModelFile) -> str:
    """Say which fit a model uses. Each kind of network gives other evidence."""
    return {"band": "fast", "unet48": "unet48"}.get(model.architecture, "mirrored")


@cache
def _fits() -> dict[str, dict]:
    return json.loads(ERROR_SCORE_FIT.read_text())


def error_threshold(model: ModelFile, has_hole: bool) -> float:
    """Return the score from which a slice is flagged.

    Other diseases score higher than clean holes do, so one level for both would pass bad holes.
    """
    return _fits()[fit_name(model)]["threshold_with_hole" if has_hole else "threshold_without"]


def error_score(evidence: Evidence, model: ModelFile, has_hole: bool) -> tuple[float, str]:
    """Return a score from 0 to 1, and the fitting reason that adds most to it.

    Each sign counts by how far it exceeds what is usual in clean scans with, or without, a hole.
    """
    fit = _fits()[fit_name(model)]
    usual = fit["usual_with_hole" if has_hole else "usual_without"]
    terms = np.maximum(error_features(evidence) - usual, 0) * fit["weights"]
    score = 1 / (1 + np.exp(-terms.sum() - fit["intercept"]))
    is_fitting = [has_hole or not sign.needs_hole for sign in SIGNS]
    return float(score), SIGNS[np.where(is_fitting, terms, -1).argmax()].reason
