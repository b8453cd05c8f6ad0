"""The Segment dock."""

from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, PushButton, RadioButtons
from napari.layers import Image

from napari_ohx.cases.segmenting import Segmentation, segment
from napari_ohx.measurement.measurements import Measurements
from napari_ohx.widgets.controls import Dock, ModelChooser, labelled, layer_combo, row
from napari_ohx.widgets.derived_layers import (
    current_slice,
    full_resolution,
    go_to_slice,
    is_scan,
    placement_events,
    scan_axes,
)
from napari_ohx.widgets.eye_layers import EyeLayers
from napari_ohx.widgets.eye_state import EyeState, EyeView
from napari_ohx.widgets.provenance import publish_mld
from napari_ohx.widgets.results_panel import ResultsPanel
from napari_ohx.widgets.spacing_form import SpacingChoice, SpacingForm

if TYPE_CHECKING:
    from napari.components import ViewerModel

_NO_SCAN = "Open an OCT scan, or File > Open Sample > Synthetic macular hole."
_ALL, _THIS = "All slices", "This slice"


class SegmentDock(Dock):
    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__(napari_viewer)
        self._eyes: dict[Image, EyeState] = {}
        self._changed: set[EyeState] = set()
        self._running: EyeState | None = None
        self.measurements: Measurements | None = None

        self.image = layer_combo(napari_viewer, is_scan, "The image layer to segment")
        self.spacing, self.model, self.results = SpacingForm(), ModelChooser(), ResultsPanel()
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

        self.image.changed.connect(self._on_other_scan)
        self.spacing.edited.connect(self._on_spacing)
        self.run_button.changed.connect(self._run)
        self.jump_button.changed.connect(self._jump)
        self.pick_key.changed.connect(self._pick_key)
        self._on_layers()
        self._refresh()

    @property
    def _eye(self) -> EyeState | None:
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
        self._changed |= {
            eye
            for eye in self._eyes.values()
            if eye.layers.labels is not None and eye.layers.labels not in self._viewer.layers
        }
        self._show_controls()
        self._refresh_soon()

    def _adopt(self, layer: Image) -> EyeState:
        layer.events.name.connect(self._on_layers)
        layer.events.data.connect(self._on_new_pixels)
        for event in placement_events(layer):
            event.connect(self._on_moved)
        return EyeState(EyeLayers(self._viewer, layer, lambda: self._on_edit(layer)))

    def _on_edit(self, layer: Image) -> None:
        if layer in self._eyes:
            self._changed.add(self._eyes[layer])
            self._refresh_soon()

    def _on_new_pixels(self, event: Any) -> None:
        """A layer with new data is another scan: the old labels stay, but are no longer its own."""
        self._eyes.pop(event.source, None)
        publish_mld(event.source, None)
        self._on_layers()

    def _on_moved(self, event: Any) -> None:
        if eye := self._eyes.get(event.source):
            eye.layers.follow_image()
            self._on_edit(event.source)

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
            lambda progress, _: eye.prepare(segment(data, model, slices=slices, device=device, progress=progress)),
            lambda result: self._accept(eye, result, replace_edits, jump=slices is None),
        )

    def _accept(self, eye: EyeState, result: Segmentation, replace_edits: bool, jump: bool) -> None:
        if result.refusal:
            self.status.say(result.refusal)
            return
        kept = eye.layers.write(result, replace_edits)
        eye.layers.forget_calipers()
        eye.key_slice = None
        self._changed.add(eye)
        self.status.say(f"Your edits were kept: {len(kept)} slice(s) were left as they are." if kept else "")
        self._refresh()
        if jump and eye is self._eye:
            self._jump()

    def _refresh(self) -> None:
        """Measure the labels as they are now, so that the table follows edits, undo and the spacing."""
        self._settle.stop()
        for eye in self._changed & set(self._eyes.values()) - {self._eye}:  # other docks follow these too
            eye.measure()
        self._changed.clear()
        view = self._eye.measure() if self._eye else EyeView(SpacingChoice(), None, _NO_SCAN)
        self.measurements = view.measurements
        self.spacing.display(view.choice, view.spacing)
        self.results.display(view.headline, view.remarks, view.rows)
        self.jump_button.enabled = view.measurements is not None and view.measurements.key_slice is not None
        self._show_controls()

    def _jump(self) -> None:
        if self._eye and self.measurements and self.measurements.key_slice is not None:
            go_to_slice(self._viewer, self._eye.layers.image, self.measurements.key_slice)

    def _pick_key(self) -> None:
        if self._eye:
            self._eye.key_slice = current_slice(self._viewer, self._eye.layers.image)
            self._refresh()
