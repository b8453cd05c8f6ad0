"""Print the speed table.

python -m benchmarks [--paper-slices 49]
"""

import os
import tempfile
from itertools import chain
from pathlib import Path

import torch
import typer
from qtpy.QtWidgets import QApplication

from benchmarks.explaining import time_explaining
from benchmarks.predicting import time_predicting
from benchmarks.segmenting import time_segmenting


def main(paper_slices: int = 49) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| Work | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name, result in chain(time_segmenting(work, paper_slices), time_explaining(work), time_predicting(work)):
            print(f"| {name} | {result} |", flush=True)
    application.quit()


typer.run(main)
