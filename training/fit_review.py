"""Fit the review score to a model's mistakes on clean and degraded validation scans.

python -m training.fit_review [--model fast] [--pack runs/pack.zip]
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from sklearn.linear_model import LogisticRegression

from napari_ohx.quality.error_score import ERROR_SCORE_FIT, error_features, fit_name
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.terminal import exit_on_user_error
from training.degradations import Trial, trials
from training.pack import training_scans
from training.sources import real_scans

_CLEAN_FLAGGED = 0.035  # by the score; the rules about anatomy flag a few more
_SPOILT_BUT_RIGHT = 0.03  # their weight: to flag such a scan does little harm


def fit_score(scored: Sequence[Trial]) -> dict[str, object]:
    features = np.array([error_features(trial.result.evidence[0]) for trial in scored])
    wrong = np.array([trial.is_wrong for trial in scored])
    clean = np.array([trial.degradation is None for trial in scored])
    has_hole = np.array([trial.result.measurements.hole_present for trial in scored])
    # Only what is worse than in most clean scans counts, so a sharp picture excuses nothing.
    with_hole = np.quantile(features[clean & has_hole], 0.8, axis=0)
    without = np.quantile(features[clean & ~has_hole], 0.8, axis=0)
    excess = np.maximum(features - np.where(has_hole[:, None], with_hole, without), 0)
    # More doubt must never lower the score, so a sign that fits backwards is left out.
    used = np.ones(features.shape[1], bool)
    weights = np.where(clean | wrong, 1, _SPOILT_BUT_RIGHT)
    while (fit := LogisticRegression().fit(excess * used, wrong, weights)).coef_.min() < 0:
        used[fit.coef_.argmin()] = False
    scores = fit.predict_proba(excess * used)[:, 1]

    def threshold(group: np.ndarray) -> float:
        return round(np.quantile(scores[group & clean & ~wrong], 1 - _CLEAN_FLAGGED), 4)

    return {
        "usual_with_hole": with_hole.round(4).tolist(),
        "usual_without": without.round(4).tolist(),
        "weights": fit.coef_[0].round(4).tolist(),
        "intercept": round(fit.intercept_[0], 4),
        "threshold_with_hole": threshold(has_hole),
        "threshold_without": threshold(~has_hole),
    }


def main(model: str = "fast", pack: Path | None = None) -> None:
    if pack:
        packed = [scan for scan in training_scans(pack) if scan.split == "validation"]
        scans = [(scan.name, scan.at_own_size(), scan.has_hole) for scan in packed]
    else:
        scans = [(scan.name, scan.image(), scan.has_hole) for scan in real_scans("validation")]
    fit = fit_score([trial for trial in trials(scans, model) if not trial.result.refusal])
    fits = json.loads(ERROR_SCORE_FIT.read_text()) | {fit_name(find_model(model)): fit}
    ERROR_SCORE_FIT.write_text(json.dumps(fits) + "\n")
    print(fit)


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
