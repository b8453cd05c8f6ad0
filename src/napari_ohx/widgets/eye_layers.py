"""One image layer's results in the viewer: its labels and its calipers."""

import zlib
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
from napari_ohx.widgets.derived_layers import channel_axis, move_onto, on_layer_axes, placement, scan_axes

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
        self._as_written: dict[int, int] = {}
        self._drawn: object = None

    def stack(self) -> np.ndarray | None:
        """The labels as they are now, `(slice, depth, width)`, if their layer is still there."""
        if self.labels is None or self.labels not in self._viewer.layers:
            return None
        channel = channel_axis(self.image)
        data = np.asarray(self.labels.data)
        return as_stack(data if channel is None else data.squeeze(channel))

    def is_edited(self, index: int, labels: np.ndarray) -> bool:
        return _checksum(labels) != self._as_written[index] if index in self._as_written else bool(labels.any())

    def write(self, result: Segmentation, replace_edits: bool) -> list[int]:
        """Put a result in the labels layer, and return the edited slices that were left alone."""
        if self.stack() is None:
            self._add_labels(np.zeros_like(result.labels))
        stack, new = self.stack(), as_stack(result.labels)
        assert stack is not None and self.labels is not None
        done = sorted(result.evidence.keys() | result.refused_slices.keys())
        kept = [index for index in done if not replace_edits and self.is_edited(index, stack[index])]
        with self.labels.block_history():
            for index in (index for index in done if index not in kept):
                self._write_slice(index, stack, new[index])
                self.evidence.pop(index, None)
                self.refused.pop(index, None)
                self._as_written[index] = _checksum(stack[index])
        self.evidence |= {index: one for index, one in result.evidence.items() if index not in kept}
        self.refused |= {index: one for index, one in result.refused_slices.items() if index not in kept}
        self.labels.refresh()
        return kept

    def _write_slice(self, index: int, stack: np.ndarray, new: np.ndarray) -> None:
        if index not in self._as_written and not stack[index].any():
            stack[index] = new
        elif self.labels is not None and (changed := stack[index] != new).any():
            # Through the undo history, so that undo cannot mix old pixels into the new result.
            where = self._layer_points(index, np.argwhere(changed))
            self.labels.data_setitem(tuple(where.T), new[changed], refresh=False)

    def _add_labels(self, labels: np.ndarray) -> None:
        self._as_written, self.evidence, self.refused = {}, {}, {}
        colours = DirectLabelColormap(color_dict={None: "white", 0: "transparent", **TISSUE_COLOURS})
        data, name = on_layer_axes(self.image, labels), f"{self.image.name} labels"
        self.labels = Labels(data, name=name, colormap=colours, opacity=0.35, **placement(self.image))
        self._viewer.add_layer(self.labels)
        for event in (self.labels.events.paint, self.labels.events.set_data):  # undo sends only set_data
            event.connect(self._edited)

    def _edited(self) -> None:
        self._on_edit()

    def _layer_points(self, index: int, points: np.ndarray) -> np.ndarray:
        full = np.zeros((len(points), self.image.ndim), points.dtype)
        axes = scan_axes(self.image)
        full[:, axes[0]] = index
        full[:, axes[-2:]] = points
        return full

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
                lines.append(self._layer_points(index, np.array([caliper.start, caliper.end])))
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
                text=text | {"translation": self._layer_points(0, np.array([[11.0, 0]]))[0]},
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

    def current_slice(self) -> int:
        axes = scan_axes(self.image)
        if len(axes) == 2:
            return 0
        position = self.image.world_to_data(self._viewer.dims.point)[axes[0]]
        return int(np.clip(round(position), 0, self.image.level_shapes[0][axes[0]] - 1))

    def go_to_slice(self, index: int) -> None:
        axes = scan_axes(self.image)
        if len(axes) == 3:
            world = self.image.data_to_world(self._layer_points(index, np.zeros((1, 2)))[0])
            self._viewer.dims.set_point(axes[0] + self._viewer.dims.ndim - self.image.ndim, world[axes[0]])


def _checksum(labels: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)
