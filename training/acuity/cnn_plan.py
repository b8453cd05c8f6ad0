"""Planning the trainings of CBR-Tiny in a folder that can travel, and reading their results."""

import json
from dataclasses import asdict
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from napari_ohx.acuity.scan_network import SIDE, network_input
from napari_ohx.scans.tissue import CYST, HOLE
from training.acuity.cnn import Run
from training.acuity.cnn_queue import PLAN_FILE, SCANS_FILE, result_path
from training.acuity.records import folds, hole_and_rim, segmented_scans

FULL_PATIENCE = 20
"""So many checks without a gain that no run stops early."""


def paper_run(name: str, seed: int, patience: int, *parts: pd.DataFrame) -> Run:
    """Plan one run of the paper's protocol, from its training, validation and test patients."""
    fitted, validation, _ = parts
    return Run(
        name=f"{name}-patience-{patience}",
        fitted=fitted.index.tolist(),
        targets=fitted.gained.astype(float).tolist(),
        predicted=pd.concat(parts).index.tolist(),
        seed=seed,
        validation=list(zip(validation.index.tolist(), validation.gained.tolist(), strict=True)),
        patience=patience,
    )


def held_out_runs(cohort: pd.DataFrame, count: int, patience: int) -> list[Run]:
    """Plan runs on the paper's own split."""
    parts = [cohort[cohort.part == part] for part in ("train", "val", "test")]
    return [paper_run(f"paper-seed-{seed}", seed, patience, *parts) for seed in range(count)]


def cross_validation_runs(cohort: pd.DataFrame, patience: int) -> list[Run]:
    """Plan the paper's 100 runs: in five splits, each fold tests while each other validates."""
    held_out = [held for _, held in folds(cohort, repeats=5)]
    runs = []
    for first in range(0, len(held_out), 5):
        for tested, watched in permutations(range(first, first + 5), 2):
            fitted = cohort.drop(held_out[tested].index).drop(held_out[watched].index)
            parts = (fitted, held_out[watched], held_out[tested])
            runs.append(paper_run(f"paper-fold-{tested}-{watched}", tested, patience, *parts))
    return runs


def paper_protocol(cohort: pd.DataFrame) -> list[Run]:
    """Plan all 110 of the paper's runs."""
    return [
        *held_out_runs(cohort, 10, FULL_PATIENCE),
        *cross_validation_runs(cohort, FULL_PATIENCE),
    ]


def write_plan(folder: Path, runs: list[Run]) -> None:
    """Write the runs, and every scan with its maps at the network's size."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PLAN_FILE).write_text(json.dumps([asdict(run) for run in runs]))
    patients = []
    pictures = []
    maps = []
    for scan, labels, _ in segmented_scans():
        patients.append(int(scan.eye))
        pictures.append((255 * network_input(scan.image())).round().byte().numpy())
        masks = (hole_and_rim(labels), labels == HOLE, labels == CYST)
        maps.append([np.array(Image.fromarray(mask).resize((SIDE, SIDE))) for mask in masks])
    np.savez_compressed(folder / SCANS_FILE, patients=patients, pictures=pictures, maps=maps)


def read_result(folder: Path, run: Run) -> pd.DataFrame:
    """Return a finished run's predictions, by patient."""
    return pd.DataFrame(json.loads(result_path(folder, run.name).read_text())).set_index("patient")
