"""Segmentation, through Python, the dock and the command."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
import torch
from napari.components import ViewerModel

import napari_ohx as ohx
from benchmarks.paper_pipeline import segment_as_in_paper
from benchmarks.timing import peak_memory_gb, press_and_watch, run_python, seconds
from napari_ohx.scans.phantom import make_phantom
from napari_ohx.segmentation import predictor
from napari_ohx.widgets.segment_dock import SegmentDock

_SLICES = 49


def time_segmenting(folder: Path, paper_slices: int) -> Iterator[tuple[str, str]]:
    volume = make_phantom(shape=(_SLICES, 496, 512), seed=7).scan.data
    cube = np.resize(volume.repeat(3, axis=1)[:, :1024], (128, 1024, 512))
    ohx.segment(volume[:2])
    paper = seconds(lambda: segment_as_in_paper(volume[:paper_slices]), 1) * _SLICES / paper_slices
    yield f"49 slices, the paper's pipeline (timed on {paper_slices})", f"{paper:.1f} s"
    ours = seconds(lambda: ohx.segment(volume))
    yield "49 slices, `ohx.segment`", f"{ours:.2f} s: **{paper / ours:.0f}× faster**"
    slow = _in_float32(volume)
    yield "The same in float32, as on a CPU without bfloat16", f"{slow:.2f} s: {paper / slow:.0f}× faster"

    for name, data in (("One slice", volume[24]), ("49 slices", volume), ("A 128 × 1024 × 512 cube", cube)):
        python = seconds(lambda data=data: ohx.segment(data).review)  # type: ignore[misc]
        dock, stall = np.median([_through_dock(data) for _ in range(3)], axis=0)
        path = folder / "scan.tif"
        tifffile.imwrite(path, data)
        command = ("-m", "napari_ohx.cli", "analyse", path, "--out", folder / "out")
        cold = seconds(lambda command=command: run_python(*command))  # type: ignore[misc]
        bare = seconds(lambda: run_python("-c", "import torch"))
        memory = peak_memory_gb(f"import napari_ohx as ohx; ohx.segment(ohx.read({str(path)!r})).review")
        yield f"{name}, segmented and measured in Python", f"{python:.2f} s, in {memory:.2f} GB"
        yield "… in the dock", f"{dock / python:.2f}× that; longest stall {1000 * stall:.0f} ms"
        yield "… by `ohx analyse`, from cold", f"{cold:.1f} s: {cold / bare:.1f}× a bare `import torch`"


def _through_dock(data: np.ndarray) -> tuple[float, float]:
    viewer = ViewerModel()
    viewer.add_image(data)
    return press_and_watch(SegmentDock(viewer))


def _in_float32(volume: np.ndarray) -> float:
    usual, predictor.fastest_dtype = predictor.fastest_dtype, lambda device: torch.float32
    try:
        return seconds(lambda: ohx.segment(volume))
    finally:
        predictor.fastest_dtype = usual
