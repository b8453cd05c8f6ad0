"""This version beside an earlier checkout, on the same files and through the public interface."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import napari_ohx
from benchmarks.inputs import CUBE, DENSE, LINE, scan_of
from benchmarks.timing import Headings, Table, new_folders, run_ohx, run_python, seconds
from napari_ohx.scans.formats import tiff

_BATCH = 100
_ROUNDS = 3
_IN_PYTHON = """
import json, statistics, sys, timeit, torch
import napari_ohx as ohx
from napari_ohx.segmentation import predictor

precision, line, volume, cube = sys.argv[1:]
predictor.fastest_dtype = lambda device: getattr(torch, precision)
def median(work, repeats):
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))
def segment(scan):
    return ohx.segment(ohx.Scan(scan.data, scan.spacing)).review
line, volume, cube = map(ohx.read, (line, volume, cube))
result = ohx.segment(line)
ohx.explain(line, result, samples=8)
print(json.dumps([
    median(lambda: segment(line), 9),
    median(lambda: segment(volume), 3),
    median(lambda: segment(cube), 1),
    median(lambda: ohx.explain(line, result), 3),
]))
"""
_WORK = (f"{LINE}, segmented", f"{DENSE}, segmented", f"{CUBE}, segmented", "One hole, explained")


def time_against_earlier(folder: Path, checkout: Path) -> Table:
    versions = (checkout.resolve() / "src", Path(napari_ohx.__file__).parent.parent)
    files = [folder / f"{number}.tif" for number in range(3)]
    for path, size in zip(files, (LINE, DENSE, CUBE), strict=True):
        tiff.write(path, scan_of(size).data, scan_of(size).spacing)
    scans = folder / "scans"
    scans.mkdir()
    for number in range(_BATCH):
        Image.fromarray(np.roll(scan_of(LINE).data, number, axis=1)).save(scans / f"{number}.png")

    times: dict[str, tuple[list[float], list[float]]] = {}
    results = new_folders(folder)
    for _ in range(_ROUNDS):  # in turns, so that a slow spell of the machine falls on both
        for side, version in enumerate(versions):
            with patch.dict(os.environ, PYTHONPATH=str(version)):
                for work, time_s in _time_version(files, scans, next(results)):
                    times.setdefault(work, ([], []))[side].append(time_s)
    yield Headings(("Work", "Earlier", "Now", "Times as fast"))
    for work, both in times.items():
        earlier, now = np.median(both, axis=1)
        yield work, f"{earlier:.2f} s", f"{now:.2f} s", f"**{earlier / now:.1f}**"


def _time_version(files: list[Path], scans: Path, out: Path) -> Iterator[tuple[str, float]]:
    for precision in ("float32", "bfloat16"):
        times = json.loads(run_python("-c", _IN_PYTHON, precision, *files))
        yield from zip((f"{work} in {precision}" for work in _WORK), times, strict=True)
    batch = ("analyse", scans, "--batch", "--out", out, "--preset", "cirrus-6mm")
    commands = {
        "`ohx analyse` of one line": ("analyse", files[0], "--out", f"{out}-line"),
        f"`ohx analyse` of {_BATCH} lines": batch,
        "The same again, which resumes": batch,
        "`ohx report` of those": ("report", out),
    }
    for work, arguments in commands.items():
        yield work, seconds(partial(run_ohx, *arguments), 1)
