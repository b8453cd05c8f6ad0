"""Running another model on the scans of a study that no person has worked on."""

from dataclasses import replace
from pathlib import Path

from napari_ohx.errors import OhxError, first_line
from napari_ohx.pipeline.segmenting import cleanup_in, segment
from napari_ohx.progress import Progress, silent
from napari_ohx.segmentation.model_file import find_model
from napari_ohx.storage.case_folder import CaseFolder
from napari_ohx.storage.measurements_table import current_entries, update_rows
from napari_ohx.study.case import Case


def waiting_scans(results: Path, model: str | Path) -> list[str]:
    """Name the cases that no person has worked on, and that this model has not drawn."""
    sha256 = find_model(model).sha256
    return [
        name
        for name, entry in current_entries(results).items()
        if (case := entry.case)
        and entry.status == "ok"
        and not case.has_work
        and not (case.model and case.model.sha256 == sha256)
    ]


def rerun_waiting(
    results: Path, model: str | Path, device: str = "auto", progress: Progress = silent
) -> list[str]:
    """Segment those scans again, and say what was done. One that fails keeps its result."""
    names = waiting_scans(results, model)
    remarks = []
    changed = []
    try:
        for done, name in enumerate(names, 1):
            try:
                if _rerun(CaseFolder(results / name), model, device):
                    changed.append(name)
            except (OhxError, OSError) as error:
                remarks.append(f"{name} keeps its result: {first_line(error)}")
            progress(done, len(names))
    finally:
        if changed:
            remarks += update_rows(results, changed)
    return [f"{len(changed)} waiting scan(s) now have {Path(model).stem}'s labels.", *remarks]


def _rerun(folder: CaseFolder, model: str | Path, device: str) -> bool:
    old = folder.load()
    if old.has_work:
        return False
    result = segment(folder.read_scan(old), model, cleanup=cleanup_in(old.settings), device=device)
    if result.refusal:
        raise OhxError(result.refusal)
    case = Case.blank(old.scan, old.spacing, old.spacing_source).with_result(result)
    request = replace(old.request, fingerprint="") if old.request else None
    with folder.locked():
        if folder.has_changed():
            raise OhxError("It was changed while the model ran.")
        folder.save(replace(case, details=old.details, request=request))
    return True
