"""Predicting acuity, through Python, the dock and the command."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from napari.components import ViewerModel

import napari_ohx as ohx
from benchmarks.timing import run_python, seconds
from napari_ohx.widgets.predict_dock import PredictDock

_ROWS = 100_000


def time_predicting(folder: Path) -> Iterator[tuple[str, str]]:
    yield (
        "One forecast, `ohx.predict_acuity`",
        f"{1000 * seconds(lambda: ohx.predict_acuity(50, 350, 8, False), 99):.2f} ms",
    )
    dock, letters = PredictDock(ViewerModel()), iter(range(20, 80))
    keystroke = seconds(lambda: dock.form.acuity.native.setText(str(next(letters))), 50)
    yield "… after a keystroke in the dock", f"{1000 * keystroke:.1f} ms"
    rng = np.random.default_rng(0)
    columns = {"baseline_letters": rng.integers(0, 90, _ROWS), "mld_um": rng.uniform(50, 900, _ROWS).round(1)}
    columns |= {"duration_weeks": rng.integers(1, 40, _ROWS), "pseudophakic": rng.choice(["yes", "no", ""], _ROWS)}
    pd.DataFrame(columns).to_csv(folder / "patients.csv", index_label="id")
    command = ("-m", "napari_ohx.cli", "predict", folder / "patients.csv", "--out", folder / "forecasts.csv")
    yield f"{_ROWS:,} rows by `ohx predict`, from cold", f"{seconds(lambda: run_python(*command)):.1f} s"
