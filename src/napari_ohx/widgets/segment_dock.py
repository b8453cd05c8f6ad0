"""The Segment dock."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, PushButton, RadioButtons
from napari.layers import Image

from napari_ohx.cases.segmenting import Segmentation, segment
from napari_ohx.errors import OhxError
from napari_ohx.measurement.measurements import Measurements, measure
from napari_ohx.review.verdict import review_eye
from napari_ohx.scans.spacing import Spacing
from napari_ohx.widgets.controls import Dock, labelled, layer_combo, row
from napari_ohx.widgets.derived_layers import (
    current_slice,
    full_resolution,
    go_to_slice,
    is_scan,
    placement_events,
    scan_axes,
)
from napari_ohx.widgets.eye_layers import EyeLayers
from napari_ohx.widgets.results_panel import ResultsPanel, table_rows
from napari_ohx.widgets.spacing_form import SpacingChoice, SpacingForm

if TYPE_CHECKING:
    from napari.components import ViewerModel

_ALL, _THIS = "All slices", "This slice"


@dataclass
class _Eye:
    """What the dock knows of one image layer. Nothing here passes to another."""

    layers: EyeLayers
    spacing: SpacingChoice | None = None
    """None until a person chooses."""
    key_slice: int | None = None


class SegmentDock(Dock):
    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__(napari_viewer)
        self._eyes: dict[Image, _Eye] = {}
        self._running: _Eye | None = None
        self.measurements: Measurements | None = None

        self.image = layer_combo(napari_viewer, is_scan, "The image layer to segment")
        self.spacing, self.results = SpacingForm(), ResultsPanel()
        self.scope = RadioButtons(choices=[_ALL, _THIS], orientation="horizontal")
        self.scope.value = _ALL
        self.replace_edits = CheckBox(text="Replace my edits", tooltip="Otherwise, slices that you painted on are kept")
        self.run_button = PushButton(text="Segment", tooltip="Outline retina, hole, cysts and choroid")
        self.jump_button = PushButton(text="Go to key slice", tooltip="Show the slice that the table describes")
        self.pick_key = PushButton(text="Measure this slice", tooltip="Make the slice in view the key slice")
        self._key_row = row(self.jump_button, self.pick_key)
        self._lay_out(
            labelled("Scan", self.image), self.spacing.widget, self.model.widget, self.scope, self.replace_edits,
            row(self.run_button, self.cancel_button), self.progress, self.status, self.results.widget, self._key_row,
            stretch=self.results.widget,
        )  # fmt: skip

        napari_viewer.layers.events.inserted.connect(self._on_layers)
        napari_viewer.layers.events.removed.connect(self._on_layers)
        self.image.changed.connect(self._on_other_scan)
        self.spacing.edited.connect(self._on_spacing)
        self.run_button.changed.connect(self._run)
        self.jump_button.changed.connect(self._jump)
        self.pick_key.changed.connect(self._pick_key)
        self._on_layers()
        self._refresh()

    @property
    def _eye(self) -> _Eye | None:
        return self._eyes.get(self.image.value)

    def _on_layers(self) -> None:
        images = [layer for layer in self._viewer.layers if is_scan(layer)]
        added = [layer for layer in images if layer not in self._eyes]
        self._eyes = {layer: self._eyes.get(layer) or self._adopt(layer) for layer in images}
        if self.worker.busy and not any(eye is self._running for eye in self._eyes.values()):
            self._cancel("The scan was removed or changed, so the run stopped.")
        self.image.reset_choices()
        if added and not self.worker.busy:
            self.image.value = added[-1]
        self._show_controls()
        self._refresh_soon()

    def _adopt(self, layer: Image) -> _Eye:
        layer.events.name.connect(self._on_layers)
        layer.events.data.connect(self._on_new_pixels)
        for event in placement_events(layer):
            event.connect(self._on_moved)
        return _Eye(EyeLayers(self._viewer, layer, self._refresh_soon))

    def _on_new_pixels(self, event: Any) -> None:
        """A layer with new data is another scan: the old labels stay, but are no longer its own."""
        self._eyes.pop(event.source, None)
        self._on_layers()

    def _on_moved(self, event: Any) -> None:
        if eye := self._eyes.get(event.source):
            eye.layers.follow_image()
            self._refresh_soon()

    def _on_other_scan(self) -> None:
        self.replace_edits.value = False
        if not self.worker.busy:
            self.status.say("")
        self._refresh()

    def _on_spacing(self, choice: SpacingChoice) -> None:
        if self._eye:
            self._eye.spacing = choice
            self._refresh()

    def _show_controls(self) -> None:
        eye = self._eye
        self.run_button.enabled = eye is not None and not self.worker.busy
        self.scope.visible = is_volume = eye is not None and len(scan_axes(eye.layers.image)) == 3
        self.replace_edits.visible = eye is not None and eye.layers.labels in self._viewer.layers
        self._key_row.visible = is_volume and self.measurements is not None

    def _run(self) -> None:
        eye = self._eye
        if eye is None or self.worker.busy:
            return
        data, model, device = full_resolution(eye.layers.image), self.model.value, self.model.device.value
        slices = [current_slice(self._viewer, eye.layers.image)] if self.scope.value == _THIS else None
        replace_edits, self.replace_edits.value = self.replace_edits.value, False
        self._running = eye
        self.status.say("Segmenting…")
        self.worker.start(
            lambda progress, _: segment(data, model, slices=slices, device=device, progress=progress),
            lambda result: self._accept(eye, result, replace_edits, jump=slices is None),
        )

    def _accept(self, eye: _Eye, result: Segmentation, replace_edits: bool, jump: bool) -> None:
        if result.refusal:
            self.status.say(result.refusal)
            return
        kept = eye.layers.write(result, replace_edits)
        eye.layers.forget_calipers()
        eye.key_slice = None
        self.status.say(f"Your edits were kept: {len(kept)} slice(s) were left as they are." if kept else "")
        self._refresh()
        if jump and eye is self._eye:
            self._jump()

    def _refresh(self) -> None:
        """Measure the labels as they are now, so that the table follows edits, undo and the spacing."""
        self._settle.stop()
        eye, self.measurements = self._eye, None
        if eye is None:
            self.spacing.display(SpacingChoice(), None)
            self.results.display("Open an OCT scan, or File > Open Sample > Synthetic macular hole.", [], {})
        else:
            choice, spacing, problems = eye.spacing or SpacingChoice.initial(eye.layers.image), None, []
            try:
                spacing = choice.resolve(eye.layers.image)
            except OhxError as error:
                problems.append(str(error))
            self.spacing.display(choice, spacing)
            try:
                self._show_results(eye, spacing, problems)
            except OhxError as error:
                eye.layers.draw_calipers({}, None)
                self.results.display(str(error), problems, {})
        self._show_controls()

    def _show_results(self, eye: _Eye, spacing: Spacing | None, problems: list[str]) -> None:
        stack = eye.layers.stack()
        if stack is None:
            eye.layers.draw_calipers({}, None)
            self.results.display("Press Segment to outline and measure this scan.", problems, {})
            return
        size = self.measurements = measure(stack, spacing=spacing, key_slice=eye.key_slice)
        review = review_eye(stack, size, eye.layers.evidence, eye.layers.refused)
        rows, remarks = table_rows(size, len(stack) > 1), [*problems, *size.notes]
        if len(review.slices) < len(stack):
            remarks.insert(0, f"Only {len(review.slices)} of {len(stack)} slices are segmented.")
            rows = {name: text for name, text in rows.items() if "volume" not in name}
        if spacing is None and not problems:
            remarks.append("Set the spacing above to get micrometres.")
        where = f" on slice {size.key_slice}" if len(stack) > 1 and size.key_slice is not None else ""
        headline = f"Hole{where}: MLD {rows['Minimum diameter (MLD)']}" if size.mld_px else f"No hole found{where}"
        self.results.display(headline, [*(f"⚠ Needs review: {why}" for why in review.reasons), *remarks], rows)
        self.jump_button.enabled = size.key_slice is not None
        eye.layers.draw_calipers(size.calipers, spacing)

    def _jump(self) -> None:
        if self._eye and self.measurements and self.measurements.key_slice is not None:
            go_to_slice(self._viewer, self._eye.layers.image, self.measurements.key_slice)

    def _pick_key(self) -> None:
        if self._eye:
            self._eye.key_slice = current_slice(self._viewer, self._eye.layers.image)
            self._refresh()
