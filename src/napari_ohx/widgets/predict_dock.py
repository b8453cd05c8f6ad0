"""The Predict dock."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from magicgui.widgets import PushButton
from napari.layers import Image

from napari_ohx.acuity import wording
from napari_ohx.acuity.logistic import load_logistic
from napari_ohx.acuity.outlook import APPLIES_TO, Outlook, predict_acuity
from napari_ohx.cases.scan_outlook import ScanOutlook, check_cirrus_line, predict_from_scan
from napari_ohx.errors import OhxError
from napari_ohx.widgets.acuity_plot import AcuityPlot
from napari_ohx.widgets.controls import Dock, Message, column, folded, labelled, layer_combo, row, set_quietly
from napari_ohx.widgets.derived_layers import full_resolution, is_scan, move_onto, placement_events
from napari_ohx.widgets.overlays import heat_layer
from napari_ohx.widgets.patient_form import PatientForm, Typed
from napari_ohx.widgets.provenance import measured_mld

if TYPE_CHECKING:
    from napari.components import ViewerModel

_ABOUT_THE_CNN = "The CNN and the hybrid are for Cirrus line scans only. In testing, the CNN did no better than chance."


@dataclass
class _Patient:
    """What the dock knows for one scan, or for none. Nothing here passes to another."""

    typed: Typed = field(default_factory=Typed)
    vertical: Image | None = None
    from_scan: ScanOutlook | None = None
    grad_cam: Image | None = None


class PredictDock(Dock):
    def __init__(self, napari_viewer: "ViewerModel") -> None:
        super().__init__(napari_viewer)
        self._patients: dict[Image | None, _Patient] = {None: _Patient()}
        self.outlook: Outlook | None = None

        self.image = layer_combo(napari_viewer, is_scan, "The patient's scan. A forecast needs none.", optional=True)
        self.form, self.plot = PatientForm(), AcuityPlot()
        self.headline, self.interval, self.details, self.limits = Message(bold=True), Message(), Message(), Message()
        self.limits.say(APPLIES_TO)
        self.paper = Message()
        self.vertical = layer_combo(napari_viewer, is_scan, "The same eye's vertical line, if any", optional=True)
        self.run_button = PushButton(text="Read the scan", tooltip="Run the CNN and the hybrid, and draw Grad-CAM")
        self._paper_part = column(
            self.paper, labelled("Vertical", self.vertical), row(self.run_button, self.cancel_button), self.status
        )
        self._paper_part.append(self.progress)
        self.fold = folded("The paper's three models", self._paper_part.native)
        self._lay_out(
            labelled("Scan", self.image), self.form.widget, self.headline, self.interval, self.details, self.limits
        )
        layout = self._form.native.layout()
        layout.insertWidget(4, self.plot)
        layout.addWidget(self.fold)
        layout.addWidget(self._paper_part.native)
        layout.addStretch(1)

        self.image.changed.connect(self._on_other_scan)
        self.form.edited.connect(self._on_typed)
        self.vertical.changed.connect(self._on_vertical)
        self.run_button.changed.connect(self._run)
        self._on_layers()

    @property
    def _patient(self) -> _Patient:
        return self._patients.setdefault(self.image.value, _Patient())

    def _on_layers(self) -> None:
        scans = [layer for layer in self._viewer.layers if is_scan(layer)]
        added, shown = [layer for layer in scans if layer not in self._patients], self.image.value
        self._patients = {key: self._patients.get(key) or _Patient() for key in (None, *scans)}
        for layer in added:
            layer.events.name.connect(self._on_layers)
            layer.events.data.connect(self._on_new_pixels)
            for event in (layer.events.metadata, *placement_events(layer)):
                event.connect(self._refresh)
        for box in (self.image, self.vertical):
            with box.changed.blocked():
                box.reset_choices()
        if added or shown not in self._patients:
            self._patients[None] = _Patient()
            set_quietly(self.image, added[-1] if added else None)
            self._cancel("")
        self._refresh()

    def _on_new_pixels(self, event: Any) -> None:
        if event.source in self._patients:
            self._patients[event.source] = _Patient()
            self._on_other_scan()

    def _on_other_scan(self) -> None:
        self._cancel("")
        self._refresh()

    def _on_typed(self, typed: Typed) -> None:
        self._patient.typed = typed
        self._refresh()

    def _on_vertical(self, layer: Image | None) -> None:
        self._patient.vertical, self._patient.from_scan = layer, None
        self._on_other_scan()

    def _show_controls(self) -> None:
        self.run_button.enabled = self.image.value is not None and not self.worker.busy

    def _refresh(self) -> None:
        patient, image = self._patient, self.image.value
        measured = measured_mld(image) if image else None
        self.form.display(patient.typed, measured)
        set_quietly(self.vertical, patient.vertical if patient.vertical in self._patients else None)
        if patient.grad_cam is not None:
            move_onto(patient.grad_cam, image)
        self.outlook, inputs, headline = None, {}, "Type today's acuity to see a forecast."
        if patient.typed.acuity.strip():
            try:
                inputs = patient.typed.inputs(measured)
                self.outlook = predict_acuity(**inputs)
            except OhxError as error:
                headline = str(error)
        outlook = self.outlook
        self.headline.say(wording.expected(outlook) if outlook else headline)
        self.interval.say(wording.interval(outlook) if outlook else "")
        self.plot.display(outlook)
        self.details.say("\n".join(_details(outlook)) if outlook else "")
        self.paper.say("\n".join(_paper_models(outlook, patient.from_scan, inputs)))
        self._show_controls()

    def _run(self) -> None:
        image, patient, vertical = self.image.value, self._patient, self.vertical.value
        scans = [full_resolution(layer) for layer in (image, vertical) if layer is not None]
        try:
            for scan in scans:
                check_cirrus_line(scan.shape)
        except OhxError as error:
            self.status.say(str(error))
            return
        self.status.say("")
        self.worker.start(lambda *_: predict_from_scan(*scans), lambda found: self._accept(image, patient, found))

    def _accept(self, image: Image, patient: _Patient, found: ScanOutlook) -> None:
        old, patient.from_scan = patient.grad_cam, found
        patient.grad_cam = heat_layer(image, "Grad-CAM", found.grad_cam, opacity=0.5)
        if old in self._viewer.layers:
            self._viewer.layers.remove(old)
        self._viewer.add_layer(patient.grad_cam)


def _details(outlook: Outlook) -> list[str]:
    cautions = (f"⚠ {caution}" for caution in outlook.cautions)
    return [wording.today(outlook), *wording.chances(outlook), wording.contributions(outlook), *cautions]


def _paper_models(outlook: Outlook | None, from_scan: ScanOutlook | None, inputs: dict[str, float]) -> list[str]:
    if outlook is None:
        return ["Each gives the chance of gaining 15 letters. Type today's acuity first."]
    found = {"Clinical": outlook.p_gain_15_clinical}
    found |= {"CNN": from_scan.p_gain_15, "Hybrid": from_scan.hybrid(**inputs)} if from_scan else {}
    lines = [f"{name}: {wording.chance_of_gain(value, outlook.baseline_letters)}" for name, value in found.items()]
    weights = wording.importance(load_logistic("hybrid" if from_scan else "clinical").importance)
    return ["Chance of gaining 15 letters", *lines, weights, _ABOUT_THE_CNN]
