"""Refusing pictures that are no upright B-scan."""

import numpy as np

VIEWS = ("upright", "upside down", "on its side", "other")

_LEAST_UPRIGHT = 0.1  # low, because refusing a real scan costs more than flagging a doubtful one
_TURN_IT = "Turn it so that the vitreous is at the top."


def refusal(thumbnail: np.ndarray) -> str | None:
    """Say why a slice cannot be measured, or None if it can."""
    from napari_ohx.review.view_network import view_probabilities

    if not thumbnail.any():
        return "This is not an upright OCT B-scan: the picture is blank."
    probabilities = view_probabilities(thumbnail)
    if probabilities[0] >= _LEAST_UPRIGHT:
        return None
    view = VIEWS[probabilities.argmax()]
    if view == "other":
        return "This is not an upright OCT B-scan: no retinal layers were found."
    return f"This is not an upright OCT B-scan: it seems to be {view}. {_TURN_IT}"
