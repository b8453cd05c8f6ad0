"""What the Segment dock knows of one image layer. Nothing here passes to another."""

from dataclasses import dataclass, field

from napari_ohx.cases.segmenting import Segmentation
from napari_ohx.errors import OhxError
from napari_ohx.measurement.caliper_cache import CaliperCache
from napari_ohx.measurement.measurements import Measurements, measure
from napari_ohx.review.verdict import review_eye
from napari_ohx.scans.spacing import Spacing
from napari_ohx.widgets.eye_layers import EyeLayers
from napari_ohx.widgets.provenance import MeasuredMld, publish_mld
from napari_ohx.widgets.results_panel import table_rows
from napari_ohx.widgets.spacing_form import SpacingChoice


@dataclass
class EyeView:
    choice: SpacingChoice
    spacing: Spacing | None
    headline: str
    remarks: list[str] = field(default_factory=list)
    rows: dict[str, str] = field(default_factory=dict)
    measurements: Measurements | None = None
    mld: MeasuredMld | None = None


@dataclass(eq=False)
class EyeState:
    layers: EyeLayers
    spacing: SpacingChoice | None = None
    """None until a person chooses."""
    key_slice: int | None = None
    _cache: CaliperCache = field(default_factory=CaliperCache)
    _resolved: Spacing | None = None

    def prepare(self, result: Segmentation) -> Segmentation:
        """Place a new result's calipers ahead of time, off the window's thread."""
        measure(result.labels, spacing=self._resolved, cache=self._cache)
        return result

    def measure(self) -> EyeView:
        """Measure the labels as they are now, redraw the calipers, and tell the other docks."""
        choice = self.spacing or SpacingChoice.initial(self.layers.image)
        view = EyeView(choice, None, "Press Segment to outline and measure this scan.")
        try:
            view.spacing = choice.resolve(self.layers.image)
        except OhxError as error:
            view.remarks.append(str(error))
        self._resolved = view.spacing
        try:
            self._describe(view)
        except OhxError as error:
            view.headline = str(error)
        self.layers.draw_calipers(view.measurements.calipers if view.measurements else {}, view.spacing)
        publish_mld(self.layers.image, view.mld)
        return view

    def _describe(self, view: EyeView) -> None:
        stack = self.layers.stack()
        if stack is None:
            return
        size = view.measurements = measure(stack, spacing=view.spacing, key_slice=self.key_slice, cache=self._cache)
        review = review_eye(stack, size, self.layers.evidence, self.layers.refused)
        view.rows = table_rows(size, len(stack) > 1)
        if view.spacing is None and not view.remarks:
            view.remarks.append("Set the spacing above to get micrometres.")
        if len(review.slices) < len(stack):
            view.remarks.append(f"Only {len(review.slices)} of {len(stack)} slices are segmented.")
            view.rows = {name: text for name, text in view.rows.items() if "volume" not in name}
        view.remarks = [*(f"⚠ Needs review: {why}" for why in review.reasons), *view.remarks, *size.notes]
        where = f" on slice {size.key_slice}" if len(stack) > 1 and size.key_slice is not None else ""
        mld = view.rows.get("Minimum diameter (MLD)")
        view.headline = f"Hole{where}: MLD {mld}" if mld else f"No hole found{where}"
        if size.mld_um:
            doubt = "; it needs review" * review.needs_review
            view.mld = MeasuredMld(size.mld_um, f"Measured in Segment{where}, with {view.choice.title}{doubt}")
