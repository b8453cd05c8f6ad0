"""One image layer's results in the viewer: its labels and its calipers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image, Labels, Shapes
from napari.utils.colormaps import DirectLabelColormap

from napari_ohx.cases.segmenting import Segmentation
from napari_ohx.measurement.calipers import HoleCalipers
from napari_ohx.scans.scan import as_stack
from napari_ohx.scans.spacing import Spacing
from napari_ohx.scans.tissue import TISSUE_COLOURS
from napari_ohx.segmentation.evidence import Evidence
from napari_ohx.widgets.derived_layers import (
    edit_events,
    labels_stack,
    layer_points,
    move_onto,
    on_layer_axes,
    placement,
)
from napari_ohx.widgets.provenance import belonging_to, is_edited, record_slice, written_by

if TYPE_CHECKING:
    from napari.components import ViewerModel


class EyeLayers:
    """Holds layers, not names. Either derived layer may have been deleted at any time."""

    def __init__(self, viewer: "ViewerModel", image: Image, on_edit: Callable[[], None]) -> None:
        self._viewer, self.image, self._on_edit = viewer, image, on_edit
        self.labels: Labels | None = None
        self.calipers: Shapes | None = None
        self.evidence: dict[int, Evidence] = {}
        self.refused: dict[int, str] = {}
        self._drawn: object = None

    def stack(self) -> np.ndarray | None:
        """The labels as they are now, `(slice, depth, width)`, if their layer is still there."""
        if self.labels is None or self.labels not in self._viewer.layers:
            return None
        return labels_stack(self.labels, self.image)

    def write(self, result: Segmentation, replace_edits: bool) -> list[int]:
        """Put a result in the labels layer, and return the edited slices that were left alone."""
        stack, new = self.stack(), as_stack(result.labels)
        done = sorted(result.evidence.keys() | result.refused_slices.keys())
        if stack is None or self.labels is None:
            layer, kept = self._add_labels(result.labels), []
        else:
            layer = self.labels
            kept = [index for index in done if not replace_edits and is_edited(layer, index, stack[index])]
            self._overwrite(layer, stack, new, [index for index in done if index not in kept])
        for index in set(done) - set(kept):
            record_slice(layer, index, new[index], result.model.reference)
            self.evidence.pop(index, None)
            self.refused.pop(index, None)
        self.evidence |= {index: one for index, one in result.evidence.items() if index not in kept}
        self.refused |= {index: one for index, one in result.refused_slices.items() if index not in kept}
        return kept

    def _overwrite(self, layer: Labels, stack: np.ndarray, new: np.ndarray, indices: list[int]) -> None:
        undoable = []
        for index in indices:
            if written_by(layer, index) or stack[index].any():
                if (changed := stack[index] != new[index]).any():
                    undoable.append((layer_points(self.image, index, np.argwhere(changed)), new[index][changed]))
            else:
                stack[index] = new[index]
        if undoable:  # as one step in the undo history, so that undo cannot mix old pixels into the new result
            where, values = (np.concatenate(parts) for parts in zip(*undoable, strict=True))
            layer.data_setitem(tuple(where.T), values)
        layer.refresh()

    def _add_labels(self, labels: np.ndarray) -> Labels:
        self.evidence, self.refused = {}, {}
        colours = DirectLabelColormap(color_dict={None: "white", 0: "transparent"} | TISSUE_COLOURS)
        data, name = on_layer_axes(self.image, labels), f"{self.image.name} labels"
        self.labels = Labels(
            data, name=name, colormap=colours, opacity=0.35, metadata=belonging_to(self.image), **placement(self.image)
        )
        self._viewer.add_layer(self.labels)
        for event in edit_events(self.labels):
            event.connect(self._edited)
        return self.labels

    def _edited(self) -> None:
        self._on_edit()

    def draw_calipers(self, calipers: dict[int, HoleCalipers], spacing: Spacing | None) -> None:
        if (calipers, spacing) == self._drawn:
            return
        self._drawn = calipers, spacing
        selected = self._viewer.layers.selection.active
        was_visible = self.calipers is None or self.calipers.visible
        if self.calipers in self._viewer.layers:
            self._viewer.layers.remove(self.calipers)
        lines, captions = [], []
        for index, hole in calipers.items():
            for name, caliper in (("MLD", hole.mld), ("Base", hole.base), ("Height", hole.height)):
                size = f"{caliper.length_um(spacing):.0f} µm" if spacing else f"{caliper.length_px:.0f} px"
                lines.append(layer_points(self.image, index, np.array([caliper.start, caliper.end])))
                captions.append("" if name == "Height" else f"{name} {size}")
        self.calipers = None
        if lines:
            text = {"string": "{caption}", "color": "white", "size": 10, "anchor": "center"}
            self.calipers = Shapes(
                lines,
                shape_type="line",
                edge_color="white",
                edge_width=1.2,
                opacity=1,
                visible=was_visible,
                features={"caption": captions},
                text=text | {"translation": layer_points(self.image, 0, np.array([[11.0, 0]]))[0]},
                name=f"{self.image.name} calipers",
                **placement(self.image),
            )
            self._viewer.add_layer(self.calipers)
            self.calipers.editable = False
        if selected in self._viewer.layers:
            self._viewer.layers.selection.active = selected

    def forget_calipers(self) -> None:
        """Have the next drawing made afresh, even if a person deleted the last one."""
        self._drawn = None

    def follow_image(self) -> None:
        for layer in (self.labels, self.calipers):
            if layer is not None:
                move_onto(layer, self.image)
