"""Train the small network that refuses pictures which are no upright B-scan.

python -m training.train_view_check
"""

from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save_file

from napari_ohx.learning.augmentation import training_window
from napari_ohx.learning.recipes import ANY_SCANNER
from napari_ohx.review.view_network import VIEW_WEIGHTS, ViewNetwork
from napari_ohx.review.views import VIEWS
from napari_ohx.segmentation.preprocessing import GRID, GriddedSlice
from napari_ohx.terminal import progress_bar, run_politely
from training.datasets import training_examples
from training.other_pictures import other_picture, photographs

_SCANS, _OTHERS, _STEPS, _BATCH = 4000, 2000, 2500, 48


def _thumbnails(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    examples, photos = training_examples(), photographs()
    weights = np.array([example.weight for example in examples])
    settings = replace(ANY_SCANNER, repeat_chance=1, rescale_chance=0.35, tilt=0.6)
    scans = [
        GriddedSlice(training_window(examples[index], (GRID, GRID), GRID, settings, rng)[0][1]).thumbnail
        for index in rng.choice(len(examples), _SCANS, p=weights / weights.sum())
    ]
    return np.array(scans), np.array([GriddedSlice(other_picture(rng, photos)).thumbnail for _ in range(_OTHERS)])


def _show_as(view: str, scans: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    pool = others if view == "other" else scans
    turns = {"upright": 0, "upside down": 2, "on its side": rng.choice([1, 3]), "other": rng.integers(4)}[view]
    picture = np.rot90(pool[rng.integers(len(pool))][:, :: rng.choice([1, -1])], turns)
    noise = rng.choice([0, 0, 0.2, 0.6]) * rng.random()
    return (picture + noise * rng.standard_normal(picture.shape, np.float32)) / np.hypot(1, noise)


def main() -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    scans, others = _thumbnails(rng)
    network = ViewNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=_STEPS)
    with progress_bar("Training") as progress:
        for step in range(_STEPS):
            views = rng.choice(len(VIEWS), _BATCH, p=[0.35, 0.25, 0.12, 0.28])
            batch = np.array([_show_as(VIEWS[view], scans, others, rng) for view in views], np.float32)
            loss = torch.nn.functional.cross_entropy(network(torch.from_numpy(batch)), torch.from_numpy(views))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            progress(step + 1, _STEPS)
    save_file({name: value.half().contiguous() for name, value in network.state_dict().items()}, VIEW_WEIGHTS)


if __name__ == "__main__":
    run_politely(main)
