"""Fit a model's regimes on real lesions, and store them beside it.

python -m training.fit_regimes [--model fast]

GT mode is fitted on the training masks, which are model-labelled but for the Kermany cysts.
"""

from itertools import product

import typer

from napari_ohx.cases.explaining import explain_each
from napari_ohx.explanation.lesion import TARGETS
from napari_ohx.explanation.regimes import RANGE_TAUS, REGIMES, Reference, save_references
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.terminal import progress_bar, run_politely
from training.lesions import of_every_size, real_lesions


def main(model: str = "fast", lesions_each: int = 100) -> None:
    found, references = real_lesions(model, "train", "validation", with_masks=True), {}
    for target, mode in product(TARGETS, ("pred", "gt")):
        lesions = [lesion for _, lesion in of_every_size(found, target, mode, lesions_each)]
        with progress_bar(f"{target}, {mode} mode") as progress:
            sweeps = [[one.metrics(tau) for tau in RANGE_TAUS] for one in explain_each(lesions, progress=progress)]
        references[target, mode] = Reference.fit(sweeps)
        regimes = references[target, mode].regimes
        names = [regimes.name(point) for point in regimes.points]
        counts = ", ".join(f"{names.count(name)} {name}" for name in REGIMES)
        print(f"{target}, {mode}: {counts}; narrow has the lowest ARIL: {regimes.narrow_has_lowest_aril}", flush=True)
    save_references(find_model(model), references)


if __name__ == "__main__":
    run_politely(lambda: typer.run(main))
