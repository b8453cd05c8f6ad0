"""An eye's explanations on disk: one map for each lesion, and one table of their metrics."""

import csv
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_ohx.explanation.lesion import Explanation
from napari_ohx.explanation.metrics import PAPER_TAUS
from napari_ohx.files import replacing

EXPLANATIONS = "explanations"
METRICS_FILE = "metrics.csv"
BY_TAU = ("apil", "aril", "dice", "leak")
_COLUMNS = (
    "slice", "class", "mode", "regime", *(f"{name}{round(100 * tau)}" for tau in PAPER_TAUS for name in BY_TAU),
    "com_dist", "ncom", "fp", "lp", "pam", "fc", "pc1", "pc2", "flags", "regime_note", "setting", "seed", "map",
)  # fmt: skip


def metrics_row(explanation: Explanation) -> dict[str, Any]:
    lesion = explanation.lesion
    row = {"slice": lesion.slice_index, "class": lesion.target, "mode": lesion.mode, "regime": explanation.regime}
    for tau in PAPER_TAUS:
        metrics = explanation.metrics(tau)
        row |= {f"{name}{round(100 * tau)}": getattr(metrics, name) for name in BY_TAU}
    return row | {
        **{name: value for name, value in asdict(explanation.metrics()).items() if name not in BY_TAU},
        **dict(zip(("pc1", "pc2"), explanation.components.tolist(), strict=True)),
        "flags": " ".join(explanation.flags),
        "regime_note": "borrowed from fast" * explanation.reference.borrowed,
        "setting": explanation.setting,
        "seed": explanation.seed,
        "map": f"{lesion.target}-{lesion.mode}-{lesion.slice_index:03d}.tif",
    }


def remove_explanations(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def save_explanations(folder: Path, explanations: Iterable[Explanation]) -> list[dict[str, Any]]:
    """Write each map as it comes, and the table last: a folder with a table is whole."""
    remove_explanations(folder)
    folder.mkdir(parents=True)
    rows = []
    for explanation in explanations:
        rows.append(metrics_row(explanation))
        tifffile.imwrite(folder / rows[-1]["map"], explanation.attribution.astype(np.float32))
    with replacing(folder / METRICS_FILE) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    return rows
