"""A cohort's eyes, and one row of metrics for each of their lesions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_ohx.datasets.labelled_eye import LabelledEye
from napari_ohx.datasets.labelled_folders import find_labelled_eyes
from napari_ohx.datasets.saved_cases import labelled_case
from napari_ohx.errors import OhxError
from napari_ohx.evaluation.scores import dice, iou
from napari_ohx.explanation.lesion import TARGETS
from napari_ohx.pipeline.explaining import explain_each, lesions_of
from napari_ohx.pipeline.segmenting import Cleanup, cleanup_in, segment
from napari_ohx.progress import Progress
from napari_ohx.scans.scan import Scan
from napari_ohx.segmentation.model_file import ModelFile, find_model
from napari_ohx.storage.case_folder import CaseFolder, case_folders
from napari_ohx.storage.explanation_files import (
    EXPLANATIONS,
    METRICS_FILE,
    SHARE_COLUMNS,
    map_name,
    metrics_row,
    write_map,
)
from napari_ohx.storage.measurements_table import is_results_folder, rebuild_table
from napari_ohx.study.case import Case


@dataclass(frozen=True, kw_only=True)
class CohortEye:
    names: tuple[str, ...]
    """Its own name first, then any others that tables may know it by."""
    id: str
    """A neutral name for the page, since file names can hold patient details."""
    read_scan: Callable[[], Scan]
    model: str
    model_sha256: str
    cleanup: Cleanup = "default"
    ungradable_slices: frozenset[int] = frozenset()
    reference: LabelledEye | None = None
    explained: Path | None = None
    """Where `ohx analyse --explain` left its explanations."""

    def find_model(self) -> ModelFile:
        found = find_model(self.model)
        if found.sha256 != self.model_sha256:
            raise OhxError(
                f"The model {found.name} has changed since {self.names[0]} was analysed: "
                "analyse it again."
            )
        return found


def analysed_eyes(
    folder: Path, reference: Path | None = None, tissue: str | None = None, model: str | None = None
) -> list[CohortEye]:
    """List saved cases. A reference is matched by name; an edited case is its own reference."""
    references: dict[str, LabelledEye] = {}
    for labelled in find_labelled_eyes(reference, tissue) if reference else ():
        if references.setdefault(labelled.name, labelled) is not labelled:
            raise OhxError(f"{reference} holds more than one mask for {labelled.name}.")
    folders = case_folders(folder) if folder.is_dir() else []
    rows = rebuild_table(folder).rows if is_results_folder(folder) else []
    eye_ids = {row["case"]: row["eye_id"] for row in rows}
    eyes = []
    for case_folder in folders:
        case = case_folder.load()
        if case.model is None or case.ungradable:
            continue
        names = [case_folder.name]
        if case.scan.path:
            names += [case.scan.path.stem, case.scan.path.name]
        own = labelled_case(case_folder, case)
        is_edited = any(case_slice.is_edited for case_slice in case.slices)
        given = next((references[name] for name in names if name in references), None)
        is_explained = not is_edited and _is_wholly_explained(case)
        eye = CohortEye(
            names=tuple(names),
            id=eye_ids.get(case_folder.name) or case.scan.eye_id,
            read_scan=own.scan,
            model=model or case.model.name_or_path,
            model_sha256=case.model.sha256,
            cleanup=cleanup_in(case.settings),
            ungradable_slices=frozenset(
                index for index, found in enumerate(case.slices) if found.state == "ungradable"
            ),
            reference=given or (own if is_edited else None),
            explained=case_folder.path / EXPLANATIONS if is_explained else None,
        )
        eyes.append(eye)
    if not eyes:
        raise OhxError(f"{folder} holds no analysed eyes: run `ohx analyse` first.")
    if references and not any(name in references for eye in eyes for name in eye.names):
        raise OhxError(f"No mask in {reference} is named after an analysed scan.")
    return eyes


def _is_wholly_explained(case: Case) -> bool:
    found = [
        case.explanation(index, target)
        for index, case_slice in enumerate(case.slices)
        for target, tissue in TARGETS.items()
        if (case_slice.labels == tissue).any()
    ]
    if not found or len(found) != len(case.explanations):
        return False
    return all(
        why and why.lesion.mode == "pred" and why.lesion.model == case.model for why in found
    )


def lesion_rows(
    eye: CohortEye, maps: Path, seed: int, device: str, progress: Progress
) -> pd.DataFrame:
    """Return an eye's lesions, explaining into `maps` those that are not explained yet."""
    rows = _read_metrics(eye.explained) if eye.explained else []
    rows = [row for row in rows if row["slice"] not in eye.ungradable_slices]
    if eye.explained and not eye.reference:
        return pd.DataFrame(rows).assign(eye=eye.id)
    scan = eye.read_scan()
    result = segment(scan, eye.find_model().path, cleanup=eye.cleanup, device=device)
    lesions = [] if eye.explained else lesions_of(scan, result)
    truth = _reference_slices(eye, scan)
    if truth:
        labels = np.zeros_like(result.labels)
        labels[list(truth)] = list(truth.values())
        lesions += lesions_of(scan, result, labels)
    lesions = [lesion for lesion in lesions if lesion.slice_index not in eye.ungradable_slices]
    maps.mkdir(parents=True, exist_ok=True)
    for explanation in explain_each(lesions, seed=seed, device=device, progress=progress):
        write_map(maps, explanation)
        rows.append(metrics_row(explanation) | {"map": str(maps / map_name(explanation))})
    for row in rows:
        tissue = TARGETS[row["class"]]
        if eye.reference and row["slice"] in truth and tissue in eye.reference.tissues:
            masks = result.labels[row["slice"]] == tissue, truth[row["slice"]] == tissue
            row |= {"mask_dice": dice(*masks), "mask_iou": iou(*masks)}
    return pd.DataFrame(rows).assign(eye=eye.id)


def _reference_slices(eye: CohortEye, scan: Scan) -> dict[int, np.ndarray]:
    """Return the reference's labels, on those slices alone that a person stands behind."""
    if eye.reference is None:
        return {}
    labelled_scan, labels = eye.reference.load()
    if not np.array_equal(labelled_scan.data, scan.data):
        raise OhxError(
            f"The reference {eye.reference.name} labels another scan than {eye.names[0]}."
        )
    return {index: labels[index] for index in eye.reference.counted_slices(len(labels))}


def _read_metrics(folder: Path) -> list[dict[str, Any]]:
    table = pd.read_csv(folder / METRICS_FILE)
    rows = table.to_dict("records")
    if not set(SHARE_COLUMNS.values()) <= set(table):  # version 0.1 wrote it
        rows = list(map(metrics_row, CaseFolder(folder.parent).load().explanations.values()))
    return [row | {"map": str(folder / row["map"])} for row in rows]
