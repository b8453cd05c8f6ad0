"""Which of a case's corrections are carried through its volume, and to which slices."""

from collections.abc import Mapping

import numpy as np

from napari_ohx.editing.carrying import carry_edits
from napari_ohx.errors import OhxError
from napari_ohx.pipeline.segmenting import load_torch
from napari_ohx.progress import Progress, silent
from napari_ohx.scans.scan import Scan
from napari_ohx.study.case import Case
from napari_ohx.study.undo_history import UndoHistory


def corrections_to_carry(case: Case, history: UndoHistory) -> dict[int, np.ndarray]:
    """Return what each slice that a person corrected was before, as far as undo remembers."""
    if len(case.slices) == 1 or case.scan.layout == "lines":
        raise OhxError("Only a volume of slices that lie side by side can carry an edit.")
    before = {}
    for index, case_slice in enumerate(case.slices):
        if case_slice.is_checked:
            labels = history.labels_before(case, index)
            if not np.array_equal(labels, case_slice.labels):
                before[index] = labels
    if not before:
        raise OhxError("Correct a slice first. Its corrections are then carried to those near it.")
    return before


def propose_carried(
    scan: Scan,
    case: Case,
    before: Mapping[int, np.ndarray],
    reach: int,
    progress: Progress = silent,
) -> dict[int, np.ndarray]:
    """Return new labels for the slices near the corrected ones that no person has settled."""
    settled = [
        index
        for index, case_slice in enumerate(case.slices)
        if case_slice.is_checked or case_slice.state in ("ungradable", "refused")
    ]
    labels = [case_slice.labels for case_slice in case.slices]
    load_torch()
    return carry_edits(scan, labels, before, keep=settled, reach=reach, progress=progress)
