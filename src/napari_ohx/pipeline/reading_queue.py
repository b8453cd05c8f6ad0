"""The scans that wait for a second grader or for a third, and the cases that they start from."""

from dataclasses import replace
from pathlib import Path

from napari_ohx.errors import OhxError
from napari_ohx.home import unsaved_folder
from napari_ohx.pipeline.queue_groups import in_review_order
from napari_ohx.pipeline.reading_pairs import ScanReadings, is_read_by, study_readings
from napari_ohx.pipeline.review_queue import QueueItem, queue_of, results_in
from napari_ohx.pipeline.segmenting import cleanup_in, segment
from napari_ohx.progress import Progress, silent
from napari_ohx.scans.scan import Scan
from napari_ohx.segmentation.model_file import OWN
from napari_ohx.storage.autosaver import load_with_typed_cells
from napari_ohx.storage.case_folder import CaseFolder
from napari_ohx.storage.grading_file import read_grading
from napari_ohx.storage.measurements_table import current_entries
from napari_ohx.storage.readings import Reading, as_reading, reading_in, readings_folder, study_of
from napari_ohx.study.case import FINISHED, Case
from napari_ohx.study.case_slice import History


def reading_queue(
    folder: Path, reading: Reading, grader: str, device: str = "auto", progress: Progress = silent
) -> list[QueueItem]:
    """List what there is to read in a folder, in the order of review.

    After the first reading, scans go by their anonymous ids, which give away no patient or visit.
    """
    results, names = results_in(folder, device, progress)
    if reading == "first" or results == unsaved_folder().resolve():
        return in_review_order(queue_of(results, names))
    study = study_of(results)
    scans = study_readings(study, current_entries(study))
    scans.sort(key=lambda scan: scan.result.eye_id)
    if not scans:
        raise OhxError(f"{study} holds no analysed scan.")
    if reading == "third":
        scans = [scan for scan in scans if scan.state in ("disputed", "adjudicated")]
        if not scans:
            raise OhxError("No scan has two finished readings that differ.")
    items = [_item(study, scan, reading) for scan in scans if _may_read(scan, reading, grader)]
    if not items:
        raise OhxError(
            f"{grader} has made an earlier reading of every one of these scans, and a {reading} "
            "reading is another person's. Type your own name under Grader."
        )
    return items


def prepare_reading(path: Path) -> None:
    """Start the reading at this path, or bring it in step with the study's scan and spacing."""
    reading = reading_in(path.parent)
    if reading not in ("second", "third"):
        return
    study = study_of(path.parent)
    own = CaseFolder(study / path.name)
    result = load_with_typed_cells(own)
    folder = CaseFolder(path)
    if folder.exists and folder.read_file().scan.pixels_sha256 == result.scan.pixels_sha256:
        old = folder.load()
        case = old.with_spacing(result.spacing, result.spacing_source)
        if case is not old or old.scan.path != result.scan.path:
            folder.save(replace(case, scan=replace(case.scan, path=result.scan.path)))
        return
    scan = own.read_scan(result)
    if reading == "third":
        case = replace(as_reading(result), sign_off=None, ungradable=None)
    elif read_grading(study).second_grader_sees == "scan":
        case = Case.blank(result.scan, result.spacing, result.spacing_source)
    else:
        case = _as_the_model_left_it(result, scan)
    folder.save(case, scan)


def both_readings(third: Path) -> tuple[ScanReadings, Case, Case]:
    """Return how a disputed scan's readings differ, with the first and the second as cases."""
    study = study_of(third.parent)
    name = third.name
    (scan,) = study_readings(study, current_entries(study, [name]), [name])
    first_path = study if scan.first is scan.result else readings_folder(study, "first")
    spacing = scan.result.spacing, scan.result.spacing_source
    first = CaseFolder(first_path / name).load().with_spacing(*spacing)
    second = CaseFolder(readings_folder(study, "second") / name).load().with_spacing(*spacing)
    return scan, as_reading(first), as_reading(second)


def _may_read(scan: ScanReadings, reading: Reading, grader: str) -> bool:
    if reading == "third":
        return not is_read_by(scan.first, grader) and not is_read_by(scan.second, grader)
    return not is_read_by(scan.first, grader)


def _item(study: Path, scan: ScanReadings, reading: Reading) -> QueueItem:
    item = QueueItem(readings_folder(study, reading) / scan.name, scan.result.eye_id)
    own = scan.second if reading == "second" else scan.third
    if own:
        item.state = own.review.state
    if reading == "third" and scan.state == "disputed" and item.state in FINISHED:
        item.state = "in progress"  # the study's case has been changed since it was decided
    return item


def _as_the_model_left_it(result: Case, scan: Scan) -> Case:
    """Take away every trace of the first grader. The model draws edited slices again."""
    blank = Case.blank(result.scan, result.spacing, result.spacing_source)
    slices = list(blank.slices)
    edited = []
    for index, case_slice in enumerate(result.slices):
        prediction = case_slice.history.prediction
        if prediction and case_slice.is_as_predicted:
            slices[index] = replace(case_slice, history=History(prediction))
        elif prediction:
            edited.append(index)
    case = replace(blank, slices=tuple(slices), models=result.models, settings=result.settings)
    if not edited:
        return case
    model: Path | str = "fast"
    if result.model and result.model.architecture != OWN and result.model.path.exists():
        model = result.model.path
    return case.with_result(
        segment(scan, model, slices=edited, cleanup=cleanup_in(result.settings))
    )
