"""Train segmentation networks on the real scans, the phantoms and the grafts.

    python -m training.train_segmenter fast runs/fast
    python -m training.train_segmenter fast,unet48 runs/both --pack runs/pack.zip --piece-s 540

Run it again to resume. docs/training.md gives the rounds that made the shipped weights.
"""

import multiprocessing
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer

from napari_ohx.errors import OhxError
from napari_ohx.learning.examples import Example
from napari_ohx.learning.loop import train
from napari_ohx.learning.recipes import Recipe, find_recipe
from napari_ohx.progress import Cancelled
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.terminal import exit_on_user_error, progress_bar
from training.cache import UNFINISHED
from training.datasets import SYNTHETIC_COUNT, training_examples, validation_examples
from training.pack import training_scans

_VALIDATED_EACH_EPOCH = 40


def main(
    recipes: Annotated[str, typer.Argument(help="Several, with commas, train side by side.")],
    folder: Path,
    start: Annotated[
        list[str] | None, typer.Option(help="A model that its own architecture starts from.")
    ] = None,
    pack: Annotated[Path | None, typer.Option(help="From training.pack, not OHX_DATA.")] = None,
    epochs: int | None = None,
    rate: Annotated[float, typer.Option(help="Scales the learning rates.")] = 1,
    seconds: Annotated[
        float | None, typer.Option(help="Fit each whole schedule into this time.")
    ] = None,
    piece_s: Annotated[
        float | None, typer.Option(help="Stop after this time, to resume from the last epoch.")
    ] = None,
    synthetic: Annotated[int, typer.Option(help="Phantoms, and grafts.")] = SYNTHETIC_COUNT,
    seed: Annotated[int, typer.Option(help="Another gives other phantoms and grafts.")] = 0,
    first_round: Annotated[bool, typer.Option(help="Learn from the phantoms alone.")] = False,
    device: str = "auto",
) -> None:
    deadline = time.time() + piece_s if piece_s else None
    chosen = {}
    for name in recipes.split(","):
        recipe = find_recipe(name)
        count = epochs or recipe.epochs
        chosen[name] = replace(
            recipe,
            epochs=count,
            seconds_per_epoch=seconds / count if seconds else None,
            learning_rate=rate * recipe.learning_rate,
            seed=recipe.seed + seed,
        )
    starts = {find_model(model).architecture: model for model in start or ()}
    if unused := starts.keys() - {recipe.architecture for recipe in chosen.values()}:
        raise OhxError(f"No recipe trains the architecture of {starts[unused.pop()]}.")
    scans = training_scans(pack)
    examples = training_examples([] if first_round else scans, synthetic, seed)
    validation = validation_examples(scans)
    validation = validation[:: len(validation) // _VALIDATED_EACH_EPOCH + 1]

    run = partial(_train, examples, validation, starts, device, deadline)
    if len(chosen) == 1:
        run(chosen[recipes], folder)
        return
    # Forked, so that they share the examples. No process has touched the GPU yet.
    context = multiprocessing.get_context("fork")
    torch.set_num_threads(max(torch.get_num_threads() // len(chosen), 1))
    workers = [context.Process(target=run, args=(chosen[name], folder / name)) for name in chosen]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    statuses = {worker.exitcode for worker in workers} - {0}
    if statuses == {UNFINISHED}:
        sys.exit(UNFINISHED)
    if statuses:
        raise OhxError("A recipe failed: see above.")


def _train(
    examples: Sequence[Example],
    validation: Sequence[Example],
    starts: dict[str, str],
    device: str,
    deadline: float | None,
    recipe: Recipe,
    folder: Path,
) -> None:
    start = starts.get(recipe.architecture)
    torch.backends.cudnn.benchmark = True  # a recipe has few shapes of batch
    with progress_bar(f"Training {folder.name}") as show:

        def progress(done: int, total: int) -> None:
            show(done, total)
            if deadline and time.time() > deadline:
                raise Cancelled

        try:
            model = train(
                recipe, examples, validation, folder, start=start, device=device, progress=progress
            )
        except Cancelled:
            print(f"{folder} is not finished: run the same command again.")
            sys.exit(UNFINISHED)
        print(model)


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
