"""The paper's comparison of one slice with three, for its BatchNorm baselines.

python -m training.compare_slices runs/slices [--width 16] [--steps 1500]

No real training scan has neighbours, so both learn from phantoms and are scored on phantoms. That
shows what neighbours can add in our simulation. It is not accuracy. The paper's width is 64, which
needs a GPU.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer
from torch.nn import BatchNorm2d

from napari_ohx.evaluation.scores import dice
from napari_ohx.learning.examples import Example, exactly
from napari_ohx.learning.loop import train
from napari_ohx.learning.recipes import RECIPES
from napari_ohx.scans.phantom import Phantom
from napari_ohx.scans.tissue import CYST, HOLE, TISSUE_NAMES
from napari_ohx.segmentation.inference import predict_slices
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.segmentation.networks import ARCHITECTURES, PaperUNet
from napari_ohx.segmentation.predictor import load_predictor
from napari_ohx.terminal import exit_on_user_error
from training.card.intervals import estimate
from training.phantoms import random_phantom

_SLICES = {"2D": 1, "2.5D": 3}
_FIRST_TEST_SEED = 20_000


def main(
    folder: Path, width: int = 16, steps: int = 1500, count: int = 200, tested: int = 80
) -> None:
    seeds = [*range(count), *range(_FIRST_TEST_SEED, _FIRST_TEST_SEED + tested)]
    with ProcessPoolExecutor() as pool:
        phantoms = list(pool.map(random_phantom, seeds))
    examples = [Example.of(eye.scan.data, exactly(eye.labels[1])) for eye in phantoms[:count]]
    scores = {}
    for name, slices in _SLICES.items():
        architecture = f"unet{width}-{name}"
        ARCHITECTURES[architecture] = partial(
            PaperUNet, width=width, norm=BatchNorm2d, slices=slices
        )
        recipe = replace(
            RECIPES["unet48"],
            architecture=architecture,
            augmentation=replace(RECIPES["paper"].augmentation, scale=1.2),
            learning_rate=5e-3,
            epochs=1,
            steps_per_epoch=steps,
            batches=((6, 160, 128),),
        )
        model = train(recipe, examples, examples[:1], folder / architecture)
        scores[name] = np.array(list(_lesion_dice(model, phantoms[count:])))
    scores["2.5D less 2D"] = scores["2.5D"] - scores["2D"]
    for name, table in scores.items():
        for tissue, values in zip((HOLE, CYST), table.T, strict=True):
            figure = estimate(f"{name}, {TISSUE_NAMES[tissue]}", np.mean, values[~np.isnan(values)])
            print(f"| {figure.name} | {figure.text} | {figure.count} |")


def _lesion_dice(model: Path, phantoms: list[Phantom]) -> Iterator[list[float]]:
    """Yield the hole's and the cysts' Dice on each middle slice, or NaN where it has none."""
    predictor = load_predictor(find_model(model), "auto")
    for phantom in phantoms:
        truth = phantom.labels[1]
        (found,) = predict_slices(phantom.scan.data, [1], predictor, "any")
        labels = found.labels(truth.shape, is_layered=False)
        yield [
            dice(labels == tissue, truth == tissue) if (truth == tissue).any() else np.nan
            for tissue in (HOLE, CYST)
        ]


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
