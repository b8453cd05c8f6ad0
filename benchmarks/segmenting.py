"""Segmentation, through Python, the dock and the command."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

import napari_ohx as ohx
from benchmarks.inputs import DENSE, LINE, SIZES, scan_of
from benchmarks.paper_pipeline import segment_as_in_paper
from benchmarks.sam import sam_seconds
from benchmarks.timing import (
    Headings,
    Table,
    command_memory_gb,
    milliseconds,
    new_folders,
    on_own_thread,
    run_ohx,
    run_python,
    seconds,
    torch_seconds,
)
from benchmarks.window import median_press, press, show, watch, window
from napari_ohx.scans.formats import tiff
from napari_ohx.segmentation import predictor
from napari_ohx.segmentation.devices import choose_device, fastest_dtype


def time_segmenting(folder: Path, paper_slices: int) -> Table:
    yield from on_own_thread(lambda: list(_against_others(paper_slices)))
    yield from _in_python_and_the_dock()
    yield from _by_the_command(folder)


def _in_python_and_the_dock() -> Table:
    yield Headings(
        ("Scan", "In Python", "Dock, first run", "Its stall", "Dock, later runs", "Their stall")
    )
    with window() as (viewer, docks):
        dock = docks["Segment"]
        press(dock)
        for size in SIZES:
            scan = scan_of(size)
            python = torch_seconds(partial(_segment_and_measure, scan), 5)
            first_runs = []
            for _ in range(5):
                show(viewer, scan)
                first_runs.append(press(dock))
            later_runs = [press(dock) for _ in range(3)]
            yield size, f"{python:.2f} s", *median_press(first_runs), *median_press(later_runs)

        line = scan_of(LINE)
        additions = []
        for _ in range(5):
            show(viewer, line)
            taken, _ = watch(partial(viewer.add_labels, np.zeros_like(line.data)), lambda: True)
            additions.append(taken)
    yield Headings(("napari by itself", "Time"))
    yield "Adding and drawing one labels layer", milliseconds(float(np.median(additions)))


def _by_the_command(folder: Path) -> Table:
    yield Headings(("`ohx analyse`, from cold", "Time", "Memory"))
    bare = seconds(partial(run_python, "-c", "import torch"))
    yield "`import torch` alone, for comparison", f"{bare:.1f} s", ""
    path = folder / "scan.tif"
    outs = new_folders(folder)
    for size in SIZES:
        scan = scan_of(size)
        tiff.write(path, scan.data, scan.spacing)
        cold = seconds(lambda: run_ohx("analyse", path, "--out", next(outs)))
        memory = command_memory_gb("analyse", path, "--out", next(outs))
        yield size, f"{cold:.1f} s", f"{memory:.2f} GB"


def _segment_and_measure(scan: ohx.Scan) -> object:
    return ohx.segment(ohx.Scan(scan.data, scan.spacing)).review


def _against_others(paper_slices: int) -> Table:
    scan = scan_of(DENSE)
    slices = len(scan.data)
    work = partial(_segment_and_measure, scan)
    work()
    timed = seconds(lambda: segment_as_in_paper(scan.data[:paper_slices]), 1)
    paper = timed * slices / paper_slices
    ours = seconds(work)
    sam = sam_seconds(scan.data[slices // 2]) * slices

    yield Headings((f"Segmenting {DENSE}", "Time", "Times as long as ours"))
    yield "Ours: `ohx.segment`, with its measurements", f"{ours:.2f} s", ""
    if fastest_dtype(choose_device()) != torch.float32:
        with patch.object(predictor, "fastest_dtype", lambda device: torch.float32):
            in_float32 = seconds(work)
        name = "Ours in float32, as on a CPU without bfloat16"
        yield name, f"{in_float32:.2f} s", f"{in_float32 / ours:.1f}"
    name = f"Our build of the paper's pipeline, timed on {paper_slices} slices"
    yield name, f"{paper:.0f} s", f"**{paper / ours:.0f}**"
    yield "SAM 2.1 tiny, timed on one slice", f"{sam:.0f} s", f"**{sam / ours:.0f}**"
