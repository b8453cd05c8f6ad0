"""The Explain dock."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_ohx.cases.explaining import explain_each
from napari_ohx.errors import OhxError
from napari_ohx.explanation.lesion import SAMPLES, TARGETS, Explanation, Lesion, Mode
from napari_ohx.progress import Progress
from napari_ohx.scans.scan import as_stack, to_grey
from napari_ohx.scans.tissue import check_labels
from napari_ohx.segmentation.model_file import ModelFile, find_model
from napari_ohx.widgets.controls import Dock, ModelChooser, combo, labelled, layer_combo, row, set_quietly
from napari_ohx.widgets.derived_layers import (
    current_slice,
    edit_events,
    full_resolution,
    go_to_slice,
    is_scan,
    labels_stack,
    placement_events,
)
from napari_ohx.widgets.explanation_layers import ExplanationLayers
from napari_ohx.widgets.explanation_panel import ExplanationPanel
from napari_ohx.widgets.provenance import is_edited, latest_model, scan_of, written_by
from napari_ohx.widgets.worker import Post

if TYPE_CHECKING:
    from napari.components import ViewerModel

_MODE_NAMES = {"pred": "Pred", "gt": "GT"}


class ExplainDock(Dock):
    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__(napari_viewer)
        self._kept: dict[Image, dict[tuple[int, str], Explanation]] = {}
        self._preview: Explanation | None = None
        self._known: list[Any] = []
        self._followed_model: str | None = None
        self.layers, self.panel = ExplanationLayers(napari_viewer), ExplanationPanel()

        self.image = layer_combo(napari_viewer, is_scan, "The scan to explain")
        tip = "The model's own labels give Pred mode. Edited labels, or any others, give GT mode."
        self.labels = layer_combo(napari_viewer, lambda layer: isinstance(layer, Labels), tip)
        self.model = ModelChooser()
        self.target = combo(list(TARGETS), "The class to explain")
        self.setting = combo(list(SAMPLES), "Both estimate the same map. paper runs captum, and is far slower.")
        self.run_button = PushButton(text="Explain", tooltip="Explain this class on the slice in view")
        self.all_button = PushButton(text="Explain all lesions", tooltip="Holes and cysts, on every slice")
        self._lay_out(
            labelled("Scan", self.image), labelled("Labels", self.labels), self.model.widget,
            labelled("Lesion", row(self.target, self.setting)),
            row(self.run_button, self.all_button, self.cancel_button), self.progress, self.status, self.panel.widget,
            stretch=self.panel.widget,
        )  # fmt: skip
        self.lesion_list = QListWidget()
        self.lesion_list.setFixedHeight(84)
        for widget in (self.panel.fold, self.panel.plot, self.lesion_list):
            self._form.native.layout().addWidget(widget)

        napari_viewer.dims.events.point.connect(self._show_slice)
        self.image.changed.connect(self._on_other_scan)
        for control in (self.labels, self.target, self.model.name, self.model.file, self.panel.retina_only):
            control.changed.connect(self._refresh)
        self.panel.slider.valueChanged.connect(lambda: self.layers.set_tau(self.panel.tau))
        self.run_button.changed.connect(lambda: self._run(everything=False))
        self.all_button.changed.connect(lambda: self._run(everything=True))
        self.lesion_list.itemClicked.connect(self._go_to)
        self.layers.set_tau(self.panel.tau)
        self._on_layers()
        self._refresh()

    def explanation(self) -> Explanation | None:
        """Return what is kept for the slice in view and the chosen class."""
        return self._kept.get(self.image.value, {}).get(self._in_view())

    def is_stale(self, explanation: Explanation) -> bool:
        lesion = explanation.lesion
        try:
            now = self._stack()[lesion.slice_index]
            return not np.array_equal(now, lesion.labels) or find_model(self.model.value).sha256 != lesion.model.sha256
        except OhxError:
            return True

    def _in_view(self) -> tuple[int, str]:
        return current_slice(self._viewer, self.image.value) if self.image.value else 0, self.target.value

    def _stack(self) -> np.ndarray:
        image, labels = self.image.value, self.labels.value
        if image is None or labels is None or scan_of(labels) not in (None, image.unique_id):
            raise OhxError("Segment this scan first, or choose a labels layer that belongs to it.")
        return labels_stack(labels, image)

    def _on_layers(self) -> None:
        present = [layer for layer in self._viewer.layers if is_scan(layer) or isinstance(layer, Labels)]
        added, self._known = [layer for layer in present if layer not in self._known], present
        self._kept = {image: kept for image, kept in self._kept.items() if image in present}
        self.image.reset_choices()
        self.labels.reset_choices()
        if self.image.value is None:  # an emptied list sends no signal
            self._on_other_scan()
        for layer in added:
            layer.events.name.connect(self._on_layers)
            if is_scan(layer):
                layer.events.data.connect(self._on_new_pixels)
                for event in placement_events(layer):
                    event.connect(self._on_moved)
            else:
                for event in edit_events(layer):
                    event.connect(self._refresh_soon)
            if not self.worker.busy:
                self._choose(layer)
        self._refresh_soon()

    def _choose(self, layer: Image | Labels) -> None:
        if isinstance(layer, Labels):
            own = [image for image in self.image.choices if image and image.unique_id == scan_of(layer)]
            self.image.value = own[0] if own else self.image.value
        (self.labels if isinstance(layer, Labels) else self.image).value = layer

    def _on_new_pixels(self, event: Any) -> None:
        self._kept.pop(event.source, None)
        if event.source is self.image.value:
            self._on_other_scan()

    def _on_moved(self) -> None:
        self.layers.follow_image()

    def _on_other_scan(self) -> None:
        self._cancel("The scan changed, so the run stopped." * self.worker.busy)
        self.layers.remove()
        image = self.image.value
        if own := [labels for labels in self.labels.choices if image and scan_of(labels) == image.unique_id]:
            self.labels.value = own[-1]
        if self._kept.get(image):
            self.layers.create(image)
        self._refresh()

    def _show_controls(self) -> None:
        ready = self.image.value is not None and self.labels.value is not None and not self.worker.busy
        self.run_button.enabled = self.all_button.enabled = ready
        if not self.worker.busy and self._preview:
            self._preview = None
            self._show_slice()

    def _run(self, everything: bool) -> None:
        if self.worker.busy:
            return
        try:
            model = find_model(self.model.value)
            wanted = self._wanted(model, everything)
        except OhxError as error:
            self.status.say(str(error))
            return
        image, setting, device = self.image.value, self.setting.value, self.model.device.value
        data = full_resolution(image)

        def job(progress: Progress, post: Post) -> None:
            def send(explanation: Explanation, final: bool = False) -> None:
                explanation.flags if final else explanation.ranking  # noqa: B018 (sorted here, off the window's thread)
                post(partial(self._receive, image, explanation, final))

            stack = as_stack(to_grey(data))
            lesions = [Lesion(stack=stack, model=model, **lesion) for lesion in wanted]
            preview = None if everything else send
            for explanation in explain_each(
                lesions, setting=setting, device=device, progress=progress, preview=preview
            ):
                send(explanation, final=True)

        self.status.say("")
        if self.layers.heatmap is None:
            self.labels.value.contour = 1  # filled labels would hide the heatmap
        self.layers.create(image)
        self.worker.start(job, lambda _: self._refresh())

    def _wanted(self, model: ModelFile, everything: bool) -> list[dict[str, Any]]:
        """Copy the labels of each lesion to explain, since a person may go on painting."""
        stack, layer, (in_view, chosen) = self._stack(), self.labels.value, self._in_view()
        done, wanted = self._kept.get(self.image.value, {}), []
        for index in range(len(stack)) if everything else [in_view]:
            targets = [name for name in (TARGETS if everything else [chosen]) if (stack[index] == TARGETS[name]).any()]
            if everything:  # what is still fresh is not done again
                kept = {name: done.get((index, name)) for name in targets}
                targets = [
                    n for n, one in kept.items() if not one or self.is_stale(one) or one.setting != self.setting.value
                ]
            if targets:
                is_own = written_by(layer, index) == model.reference and not is_edited(layer, index, stack[index])
                mode: Mode = "pred" if is_own else "gt"
                labels = check_labels(stack[index]).copy()
                wanted += [{"slice_index": index, "labels": labels, "target": name, "mode": mode} for name in targets]
        if not wanted:
            raise OhxError(
                "There is no lesion left to explain." if everything else f"There is no {chosen} on this slice."
            )
        return wanted

    def _receive(self, image: Image, explanation: Explanation, final: bool) -> None:
        self._preview = None if final else explanation
        if final:
            self._kept.setdefault(image, {})[explanation.slice_index, explanation.lesion.target] = explanation
            self._show_list()
        self._show_slice()

    def _refresh(self) -> None:
        self._settle.stop()
        model = latest_model(self.labels.value) if self.labels.value is not None else None
        if model and model != self._followed_model:  # explain the model that made the labels, unless told otherwise
            self._followed_model = self.model.value = model
        self._show_controls()
        self._show_list()
        self._show_slice()

    def _show_slice(self) -> None:
        preview, (index, target) = self._preview, self._in_view()
        is_preview = preview is not None and (preview.slice_index, preview.lesion.target) == (index, target)
        explanation = preview if is_preview else self.explanation()
        if explanation is None:
            caption, start = (
                "",
                "Segment a scan, then" if self.labels.value is None else "To see where the model looked,",
            )
            headline = f"{start} press Explain."
        else:
            state = "sharpening…" if is_preview else explanation.regime
            caption = headline = f"{target.title()}, {_MODE_NAMES[explanation.lesion.mode]} mode: {state}"
            if not is_preview and self.is_stale(explanation):
                caption, headline = f"{caption} (stale)", f"{headline}\nStale: the labels or the model have changed."
        self.panel.display(explanation, headline, is_final=not is_preview)
        self.layers.display(explanation, self.panel.retina_only.value, caption)

    def _show_list(self) -> None:
        kept = self._kept.get(self.image.value, {})
        self.lesion_list.clear()
        self.lesion_list.setVisible(len(kept) > 1)
        for key, one in sorted(kept.items(), key=lambda entry: (not entry[1].flags, entry[0])):
            item = QListWidgetItem(
                "{}Slice {}, {}: {}{}".format("⚑ " * bool(one.flags), *key, one.regime, " (stale)" * self.is_stale(one))
            )
            item.setData(Qt.ItemDataRole.UserRole, key)
            item.setToolTip(" ".join(one.flags))
            self.lesion_list.addItem(item)

    def _go_to(self, item: QListWidgetItem) -> None:
        index, target = item.data(Qt.ItemDataRole.UserRole)
        set_quietly(self.target, target)
        go_to_slice(self._viewer, self.image.value, index)
        self._show_slice()
