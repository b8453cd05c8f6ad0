"""One scan in the viewer, and its case. Every dock works on the same one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, Signal

from napari_ohx.editing.erasing import with_erased_as_surroundings
from napari_ohx.editing.slice_picture import SlicePicture
from napari_ohx.errors import OhxError
from napari_ohx.explanation.lesion import Explanation
from napari_ohx.scans.scan import Scan
from napari_ohx.scans.spacing import Spacing, SpacingSource
from napari_ohx.storage.autosaver import Autosaver
from napari_ohx.study.case import Case
from napari_ohx.study.details import Cells, VisitDetails
from napari_ohx.study.scan_record import ScanRecord
from napari_ohx.study.undo_history import UndoHistory
from napari_ohx.widgets.layers.derived_layers import (
    current_slice,
    full_resolution,
    go_to_slice,
    labels_stack,
    move_onto,
    placement,
    placement_events,
)
from napari_ohx.widgets.layers.layer_data import (
    CASE,
    colour_or,
    described_scan,
    header_side,
    labels_settings,
    one_slice,
    source_of,
)
from napari_ohx.widgets.layers.outlines import show_outlines
from napari_ohx.widgets.layers.repainting import repaint
from napari_ohx.widgets.layers.scaling import hand_back
from napari_ohx.widgets.layers.scan_axes import AXES, ScanAxes, axes_as_stored, axes_in_view
from napari_ohx.widgets.layers.slice_overlays import SliceOverlays
from napari_ohx.widgets.session.background_saver import BackgroundSaver, Save
from napari_ohx.widgets.session.calibration import Calibration, SpacingChoice
from napari_ohx.widgets.session.own_undo import give_undo_back, take_over_undo
from napari_ohx.widgets.session.paint_watcher import PaintWatcher
from napari_ohx.widgets.session.preferences import grader
from napari_ohx.widgets.timers import NEXT_FRAME_MS, delayed

if TYPE_CHECKING:
    from napari.components import ViewerModel

Change = Callable[[Case], Case]


class OpenEye(QObject):
    """It keeps a case and its labels layer in step, for as long as that layer is in the viewer.

    Nothing here passes to another scan.
    """

    changed = Signal(object)
    saved = Signal()
    moved = Signal()

    def __init__(
        self, viewer: "ViewerModel", image: Image, overlays: SliceOverlays | None = None
    ) -> None:
        super().__init__()
        self._viewer = viewer
        self.image = image
        self._array = full_resolution(image)
        self._axes = axes_in_view(viewer, image)
        image.metadata[AXES] = self._axes
        self.labels: Labels | None = None
        self.labels_problem = ""
        self.case: Case | None = None
        self.calibration = Calibration(image, self._judge_spacing)
        self.overlays = overlays or SliceOverlays(viewer, image)
        self.explanations: dict[tuple[int, str], Explanation] = {}
        self.details = VisitDetails()
        """The case's. What is typed before there is one waits here."""
        self.history = UndoHistory()
        self._at_last_step: Case | None = None
        self._is_in_one_step = False
        self._picture: tuple[int, SlicePicture] | None = None

        self._saver = BackgroundSaver(self)
        self._saver.due.connect(self.save)
        self._saver.finished.connect(self.saved)
        self._watcher = PaintWatcher(self)
        self._watcher.painted.connect(self._follow_slice_in_view)
        self._watcher.paused.connect(self.finish_stroke)
        self._after_move = delayed(self, self._follow_move)
        self._is_aware_of_moves = True
        for event in placement_events(image):
            event.connect(self._on_moved)

    @property
    def layers(self) -> list[Layer]:
        own = [layer for layer in (self.image, self.labels) if layer in self._viewer.layers]
        return own + self.overlays.layers

    @property
    def axes(self) -> ScanAxes:
        return self._axes

    @property
    def pixels(self) -> Any:
        """The upright scan, with any colours last."""
        return self._axes.upright(self._array)

    @property
    def coloured_pixels(self) -> Any:
        """The same, with the colour that our own reader keeps beside a grey layer."""
        return self._axes.upright(colour_or(self._array, self.image.metadata))

    @property
    def spacing(self) -> Spacing | None:
        """The one in force. A case has none if its anatomy rules the chosen one out."""
        return self.case.spacing if self.case else self.calibration.spacing

    @property
    def slice_in_view(self) -> int:
        return current_slice(self._viewer, self.image)

    @property
    def are_labels_in_sight(self) -> bool:
        return self.labels is not None and self.labels.visible and self.labels.opacity > 0

    @property
    def header_side(self) -> str | None:
        return self.case.scan.laterality if self.case else header_side(self.image)

    @property
    def facts(self) -> Cells:
        return self.details.facts(self.header_side)

    @property
    def autosaver(self) -> Autosaver:
        return self._saver.autosaver

    @property
    def results_folder(self) -> Path | None:
        """The study that its case is saved in."""
        folder = self.autosaver.folder
        return folder.path.resolve().parent if folder else None

    def scan_loader(self) -> Callable[[], tuple[Scan, ScanRecord]]:
        """Return a function that any thread can call for the scan as it is now."""
        array = self._array
        spacing, source = self.calibration.spacing, self.calibration.source
        metadata = dict(self.image.metadata)
        record = self.case.scan if self.case else None
        path, series = source_of(self.image)

        def load() -> tuple[Scan, ScanRecord]:
            scan = described_scan(array, metadata)
            scan = replace(scan, spacing=spacing, spacing_source=source)
            return scan, record or ScanRecord.of(scan, path, series)

        return load

    def picture(self, index: int) -> SlicePicture:
        """Return one slice of the case's scan, for the editing tools."""
        assert self.case is not None
        if self._picture is None or self._picture[0] != index:
            region = self.case.scan.region
            b_scans = one_slice(self._array, self.image.metadata, index).b_scans_in(region)
            self._picture = index, SlicePicture(b_scans[0], region)
        return self._picture[1]

    def start_case(self, case: Case, labels: np.ndarray, axes: ScanAxes) -> None:
        """Give a scan its first case, and a new layer of that case's labels."""
        if self.image not in self._viewer.layers:
            return
        self._set_axes(axes)  # the view may have been turned since the labels were asked for
        case = self._with_own_spacing(case).with_details(self.details)
        if self.explanations:
            case = case.with_explanations(self.explanations.values())
        settings = labels_settings(self.image.name, case) | placement(self.image)
        layer = Labels(np.ascontiguousarray(axes.on_layer(labels)), **settings)
        show_outlines(layer)
        self.overlays.calipers.revive()
        self._attach(layer, case)
        self.go_to_key_slice()  # first, so that the new layer is sliced only once
        self._viewer.add_layer(layer)
        self.overlays.draw_later(case, NEXT_FRAME_MS)

    def take_over(self, labels: Labels, autosaver: Autosaver, case: Case) -> None:
        """Go on with a case that was opened from its folder."""
        self._set_axes(axes_as_stored(self.image))
        self._saver.autosaver = autosaver
        self.explanations = dict(case.explanations)
        self.calibration.spacing, self.calibration.source = case.spacing, case.spacing_source
        if not self.overlays.layers:  # or the layers are the last case's, and keep their look
            show_outlines(labels)
        self._attach(labels, case)
        self._watcher.look_soon()  # it may have been painted before any dock was open

    def edit(self, change: Change) -> None:
        """Change the case, if there is one. That is one step to undo."""
        self.finish_stroke()
        if self.case is not None:
            self._show(change(self.case))
            self._end_step()

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Make all the edits of one drag a single step to undo."""
        self.finish_stroke()
        self._is_in_one_step = True
        try:
            yield
        finally:
            self._is_in_one_step = False
            self._end_step()

    def undo(self) -> None:
        self._go_through_history(self.history.undo)

    def redo(self) -> None:
        self._go_through_history(self.history.redo)

    def finish_stroke(self) -> None:
        """Follow what has been painted, and make a step of it."""
        if not self._is_in_one_step:
            self.follow_labels()
            self._end_stroke()

    def choose_spacing(self, choice: SpacingChoice) -> None:
        self.calibration.choose(choice)
        self._follow_spacing()

    def set_details(self, details: VisitDetails) -> None:
        if details == self.details:
            return
        if self.case is None:
            self.details = details
            self.changed.emit(self)
        else:
            self._keep(self.case.with_details(details))
        if self._at_last_step:  # or undoing the next stroke would take back what was typed
            self._at_last_step = self._at_last_step.with_details(details)

    def merge_details(self, before: VisitDetails, after: VisitDetails) -> None:
        """Take what a job made of the details, and keep what has been typed since it began."""
        merged, _ = self.details.merged(before, after)
        self.set_details(merged)

    def add_explanation(self, explanation: Explanation) -> None:
        self.explanations[explanation.slice_index, explanation.lesion.target] = explanation
        self.edit(lambda case: case.with_explanations([explanation]))

    def follow_labels(self) -> None:
        """Bring the case up to date with what has been painted."""
        self._watcher.forget_strokes()
        if self.case is not None:
            self._follow_slices(range(len(self.case.slices)))

    def follow_view(self) -> None:
        """Take the scan as it is seen, until it has results. They then stay as they lie."""
        if self.case is None and not self.explanations:
            self._set_axes(axes_in_view(self._viewer, self.image))

    def go_to_key_slice(self) -> None:
        if self.case and self.case.measurements.key_slice is not None:
            go_to_slice(self._viewer, self.image, self.case.measurements.key_slice)

    def save(self, how: Save | None = None) -> Future[None]:
        """Start to save the case as it is now: by default, wherever it is kept."""
        self.follow_labels()
        return self._saver.start(self.case, self.coloured_pixels, how)

    def let_go(self) -> None:
        """Save, and leave the labels layer. New labels are a new case, and cannot overwrite it."""
        if self.case is not None:
            self.finish_stroke()
            self.save().result()
        if self.labels is not None:
            give_undo_back(self.labels)
        self.history = UndoHistory()
        self._at_last_step = None
        self._picture = None
        self._watcher.stop_watching()
        self._saver.autosaver = Autosaver()
        self.labels = None
        self.case = None
        self.overlays.draw_later(None)
        self.changed.emit(self)

    @contextmanager
    def unaware_of_moves(self) -> Iterator[None]:
        """For a change of scale that says nothing new about the scan."""
        was_aware = self._is_aware_of_moves
        self._is_aware_of_moves = False
        try:
            yield
        finally:
            self._is_aware_of_moves = was_aware

    def move_layers_onto_scan(self) -> None:
        for layer in self.layers:
            if layer is not self.image:
                move_onto(layer, self.image)

    def hand_over_overlays(self) -> SliceOverlays:
        overlays = self.overlays
        self.overlays = SliceOverlays(self._viewer, self.image)
        for event in placement_events(self.image):
            event.disconnect(self._on_moved)
        self._after_move.stop()
        overlays.follow_refill()
        return overlays

    def _attach(self, labels: Labels, case: Case) -> None:
        self.labels = labels
        self._watcher.watch(labels)
        self._at_last_step = case
        take_over_undo(labels, self.undo, self.redo)
        self.overlays.draw_later(case, 0 if self.overlays.layers else NEXT_FRAME_MS)
        self._keep(case)

    def _keep(self, case: Case) -> None:
        assert self.labels is not None
        self.case = case
        self.details = case.details
        self.labels.metadata[CASE] = case
        self._saver.note_change()
        self.changed.emit(self)

    def _show(self, case: Case) -> None:
        assert self.case is not None and self.labels is not None
        repaint(self.labels, self._axes, self.case, case)
        self._keep(case)
        self.overlays.calipers.revive()
        self.overlays.draw(case)

    def _go_through_history(self, move: Callable[[Case, str], tuple[Case, list[int]]]) -> None:
        self.finish_stroke()
        if self.case is None or self._is_in_one_step:
            return
        case, indices = move(self.case, grader())
        self._at_last_step = case
        self._show(case)
        if indices and self.slice_in_view not in indices:
            go_to_slice(self._viewer, self.image, indices[0])

    def _end_stroke(self) -> None:
        before = self._at_last_step
        if self.case and before and self.labels is not None and self.labels.mode == "erase":
            mended = {
                index: with_erased_as_surroundings(old.labels, new.labels)
                for index, (old, new) in enumerate(
                    zip(before.slices, self.case.slices, strict=True)
                )
                if old.checksum != new.checksum
            }
            if mended:
                self._show(self.case.with_slice_labels(mended, grader()))
        self._end_step()

    def _end_step(self) -> None:
        if self.case and self._at_last_step and not self._is_in_one_step:
            self.history.note(self._at_last_step, self.case)
            self._at_last_step = self.case

    def _follow_slice_in_view(self) -> None:
        if self.case is None or self.labels is None or self._is_in_one_step:
            return
        self._follow_slices([self.slice_in_view])
        if self.labels.n_edit_dimensions == 2:  # a brush through several slices waits for the pause
            self._end_stroke()

    def _follow_slices(self, indices: Iterable[int]) -> None:
        assert self.case is not None and self.labels is not None
        try:
            stack = labels_stack(self.labels, self._axes)
        except OhxError as error:
            self.labels_problem = str(error)
            self.changed.emit(self)
            return
        self.labels_problem = ""
        painted = self.case.with_slice_labels({index: stack[index] for index in indices}, grader())
        if painted is not self.case:
            self._keep(painted)
            self.overlays.draw(self.case)

    def _judge_spacing(self, spacing: Spacing, source: SpacingSource) -> str:
        return self.case.judge_spacing(spacing, source).problem if self.case else ""

    def _with_own_spacing(self, case: Case) -> Case:
        return case.with_spacing(self.calibration.spacing, self.calibration.source)

    def _follow_spacing(self) -> None:
        self.edit(self._with_own_spacing)
        self.changed.emit(self)

    def _set_axes(self, axes: ScanAxes) -> None:
        if axes != self._axes:
            self._axes = axes
            self.image.metadata[AXES] = axes
            self.overlays.start_afresh()
            self.calibration.resolve()
            self.changed.emit(self)

    def _on_moved(self) -> None:
        if not self._is_aware_of_moves:
            return
        with self.unaware_of_moves():
            hand_back(self.image)
        self._follow_move()
        self._after_move.start(0)  # napari's Rotate goes on to turn the other layers once more

    def _follow_move(self) -> None:
        self.follow_view()
        self.move_layers_onto_scan()
        self.calibration.resolve()
        self._follow_spacing()
        self.moved.emit()
