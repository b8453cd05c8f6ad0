"""Fit a model's regimes on real lesions, and store them beside it.

python -m training.fit_regimes [--model fast] [--pack runs/pack.zip]

GT mode is fitted on the training masks, which are model-labelled but for the Kermany cysts.
"""

from pathlib import Path
from typing import Annotated

import typer

from napari_ohx.explanation.regimes import REGIMES
from napari_ohx.learning.regime_fitting import fit_regimes
from napari_ohx.pipeline.explaining import lesions_of
from napari_ohx.pipeline.segmenting import segment
from napari_ohx.scans.scan import Scan
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.terminal import exit_on_user_error, progress_bar
from training.known_labels import certain_labels
from training.pack import training_scans


def main(
    model: str = "fast",
    lesions_each: int = 100,
    every: Annotated[int, typer.Option(help="Look for lesions in every nth scan.")] = 2,
    pack: Path | None = None,
) -> None:
    lesions = []
    for found in training_scans(pack)[::every]:
        scan = Scan(found.image)
        result = segment(scan, model)
        lesions += lesions_of(scan, result)
        lesions += lesions_of(scan, result, certain_labels(found.allowed))
    with progress_bar("Explaining") as progress:
        fits = fit_regimes(find_model(model), lesions, lesions_each, progress=progress)
    for (target, mode), fit in fits.items():
        names = [fit.regimes.name(point) for point in fit.regimes.points]
        counts = ", ".join(f"{names.count(name)} {name}" for name in REGIMES)
        is_lowest = fit.regimes.narrow_has_lowest_aril
        print(f"{target}, {mode}: {counts}; narrow has the lowest ARIL: {is_lowest}")


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
