"""Checks against phantoms. They show agreement with a simulation, not accuracy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import napari_ohx as ohx
from napari_ohx.evaluation.scores import dice
from napari_ohx.scans.phantom import Optics, make_phantom
from napari_ohx.scans.tissue import CHOROID, CYST, FLUID, HOLE
from napari_ohx.segmentation.model_file import find_model
from training.card.intervals import Figure, estimate, proportion
from training.phantoms import random_eye, random_optics
from training.sources import Split

# Far from the seeds of the training phantoms.
_FIRST_SEED = {"validation": 10_000, "test": 20_000}


def _seeds(split: Split, count: int) -> Iterator[tuple[int, np.random.Generator]]:
    for seed in range(_FIRST_SEED[split], _FIRST_SEED[split] + count):
        yield seed, np.random.default_rng(seed)


def closed_holes(model: str, split: Split) -> Iterator[Figure]:
    holes = []
    pockets = []
    for seed, rng in _seeds(split, 60):
        phantom = make_phantom(random_eye(rng, "closed"), random_optics(rng), seed=seed)
        labels = ohx.segment(phantom.scan, model).labels
        holes.append((labels == HOLE).any())
        if (phantom.labels == FLUID).any():
            pockets.append(dice(labels == FLUID, phantom.labels == FLUID))
    yield proportion("False holes, closed phantoms", holes)
    if FLUID in find_model(model).classes:
        yield estimate("Fluid Dice in those with a pocket", np.mean, pockets)


def phantom_holes(model: str, split: Split) -> Iterator[Figure]:
    thickness = []
    errors = []
    for seed, rng in _seeds(split, 40):
        phantom = make_phantom(random_eye(rng, "hole"), random_optics(rng), seed=seed)
        result = ohx.segment(phantom.scan, model)
        outlined = (result.labels == CHOROID).any(axis=1)
        both = (result.labels, phantom.labels)
        thickness.append([(labels == CHOROID).sum(axis=1)[outlined].mean() for labels in both])
        truth = ohx.measure(phantom.labels, spacing=phantom.scan.spacing).mld_um
        errors.append((result.measurements.mld_um or np.inf) - (truth or 0))
    yield estimate(
        "Choroid thickness, correlation",
        lambda a, b: np.corrcoef(a, b)[0, 1],
        *np.transpose(thickness),
    )
    yield estimate("Phantom MLD, median of model minus truth (µm)", np.median, errors, digits=1)


def neighbours(model: str, split: Split) -> Iterator[Figure]:
    spacing = ohx.Spacing(axial_um=3.9, lateral_um=11.5, slice_um=30)
    noisy = Optics(speckle=0.35, noise=0.14)
    scores = []
    for seed, rng in _seeds(split, 24):
        eye = replace(random_eye(rng, "hole"), cysts=1)
        phantom = make_phantom(eye, noisy, shape=(3, 496, 512), spacing=spacing, seed=seed)
        together = ohx.segment(phantom.scan, model, slices=[1]).labels[1]
        alone = ohx.segment(phantom.scan.data[1], model).labels
        truth = phantom.labels[1]
        scores.append([_lesion_dice(labels, truth) for labels in (together, alone)])
    with_neighbours, repeated = np.transpose(scores)
    yield estimate("Lesion Dice in noise, with true neighbours", np.mean, with_neighbours)
    yield estimate("Its gain over a repeated slice", np.mean, with_neighbours - repeated)


def _lesion_dice(labels: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([dice(labels == tissue, truth == tissue) for tissue in (HOLE, CYST)]))
