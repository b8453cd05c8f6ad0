"""Run the trainings that a folder plans, several at a time, leaving out those that are done.

    python -m training.acuity.cnn_queue runs/gpu/cnn --workers 4 --seconds 540

`training.on_gpu pack` makes the folder, which is all the data that this needs.
"""

import argparse
import json
import multiprocessing
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import torch

from napari_ohx.files import atomic_write
from training.acuity.cnn import Run, Scans, predict, save_network, train
from training.cache import UNFINISHED

SCANS_FILE = "scans.npz"
PLAN_FILE = "plan.json"


def result_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.json"


def weights_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"


@cache
def _scans(folder: Path) -> Scans:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    with np.load(folder / SCANS_FILE) as packed:
        return Scans(
            patients=packed["patients"],
            pictures=torch.from_numpy(packed["pictures"]).to(device) / 255,
            maps=torch.from_numpy(packed["maps"]).to(device).float(),
        )


def _carry_out(run: Run, folder: Path) -> str:
    """A run that predicts for no one is kept for its weights."""
    scans = _scans(folder)
    network = train(run, scans)
    result = {}
    if run.predicted:
        result = {"patient": run.predicted, **predict(network, scans, run.predicted)}
    else:
        save_network(network, weights_path(folder, run.name))
    with atomic_write(result_path(folder, run.name)) as draft:
        draft.write_text(json.dumps(result))
    return run.name


def run_queue(folder: Path, workers: int = 1, seconds: float | None = None) -> bool:
    """Run what is left of a folder's plan, in its order. Return whether the time was enough."""
    started = time.monotonic()
    runs = [Run(**fields) for fields in json.loads((folder / PLAN_FILE).read_text())]
    waiting = [run for run in runs if not result_path(folder, run.name).exists()]
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        for pending in [pool.apply_async(_carry_out, (run, folder)) for run in waiting]:
            left = None if seconds is None else max(0, started + seconds - time.monotonic())
            pending.wait(left)
            if not pending.ready():
                print("The time is up. Run this again to go on.")
                return False
            print(f"{time.monotonic() - started:5.0f} s  {pending.get()}", flush=True)
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seconds", type=float)
    sys.exit(0 if run_queue(**vars(parser.parse_args())) else UNFINISHED)
