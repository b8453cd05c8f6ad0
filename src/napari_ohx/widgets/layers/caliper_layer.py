"""The calipers of the slice in view. Drawing one slice keeps a stroke quick on a large volume."""

from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image, Shapes
from napari.utils.colormaps.standardize_color import transform_color

from napari_ohx.measurement.caliper_names import BY_HAND_COLOUR
from napari_ohx.measurement.calipers import Caliper, Point
from napari_ohx.measurement.wording import caption
from napari_ohx.study.case import Case
from napari_ohx.widgets.layers.derived_layers import (
    add_quietly,
    layer_points,
    placement,
    scan_shape,
)

if TYPE_CHECKING:
    from napari.components import ViewerModel

_LINE_SHARE = 1 / 330  # of the scan's longer side: two screen pixels when all of it is in view
_CAPTION_ABOVE_PX = 15.0  # the choroid's caliper hangs under the base
_CAPTIONED = ("mld", "base", "fluid_width", "centre")  # more would hide the hole
_DOT_PX = 2
_TICK_PX = 5.0


class CaliperLayer:
    """If a person deletes the layer, it stays away until `revive`."""

    def __init__(self, viewer: "ViewerModel", image: Image) -> None:
        self._viewer = viewer
        self._image = image
        self.layer: Shapes | None = None
        self.points: tuple[Point, ...] = ()
        """Those of the boundary that is being traced."""
        self._drawn: object = None

    def revive(self) -> None:
        if self.layer not in self._viewer.layers:
            self.layer = None
            self._drawn = None

    def follow_refill(self) -> None:
        self._drawn = ()
        self.points = ()
        if self.layer is None:
            return
        self.layer.name = f"{self._image.name} calipers"
        if not self.layer.visible:
            self.layer.visible = True
        if self.layer.ndim != self._image.ndim:  # it takes its axes from its shapes
            self.layer.data = []
            self.layer.text.translation = self._caption_offset
            self.layer.text.string = [""]
            self.layer.data = [(layer_points(self._image, 0, np.eye(2)), "line")]

    def draw(self, case: Case | None, index: int, dragged: dict[str, Caliper]) -> None:
        spacing = case.spacing if case else None
        lines = dragged
        by_hand = set(dragged)
        if case:
            lines = case.calipers_on(index) | dragged
            by_hand.update(case.slices[index].history.by_hand)
        captioned = set() if case and case.hides_numbers else {*_CAPTIONED, *by_hand}
        wanted = None
        if lines or self.points:
            wanted = (index, lines, by_hand, captioned, spacing, self.points)
        if wanted == self._drawn:
            return
        self._drawn = wanted

        shapes = []
        captions = []
        colours = []
        for name, line in lines.items():
            shapes.append(layer_points(self._image, index, _drawn_ends(line)))
            captions.append(caption(name, line, spacing) if name in captioned else "")
            colours.append(BY_HAND_COLOUR if name in by_hand else "white")
        for row, column in self.points:
            ends = np.array([(row - _TICK_PX, column), (row + _TICK_PX, column)])
            shapes.append(layer_points(self._image, index, ends))
            captions.append("")
            colours.append(BY_HAND_COLOUR)
        if self.layer is None:
            self._add(shapes, captions, colours)
        elif self.layer in self._viewer.layers:
            self._redraw(self.layer, shapes, captions, colours)

    @property
    def _line_width(self) -> float:
        return _LINE_SHARE * max(scan_shape(self._image)[-2:])

    @property
    def _caption_offset(self) -> np.ndarray:
        above, line = layer_points(self._image, 0, np.array([[0, 0], [_CAPTION_ABOVE_PX, 0]]))
        return above - line

    def _add(self, shapes: list[np.ndarray], captions: list[str], colours: list[str]) -> None:
        self.layer = Shapes(
            shapes,
            shape_type="line",
            edge_color=colours,
            edge_width=self._line_width,
            opacity=1,
            text={
                "string": captions,
                "color": "white",
                "size": 10,
                "anchor": "center",
                "translation": self._caption_offset,
            },
            name=f"{self._image.name} calipers",
            **placement(self._image),
        )
        add_quietly(self._viewer, self.layer)
        self.layer.editable = False

    def _redraw(
        self, layer: Shapes, shapes: list[np.ndarray], captions: list[str], colours: list[str]
    ) -> None:
        layer.data = [(shape, "line") for shape in shapes]
        layer.text.string = captions
        if shapes and not np.allclose(layer.edge_color, transform_color(colours)):
            layer.edge_color = colours
        if any(width != self._line_width for width in layer.edge_width):
            layer.edge_width = self._line_width
        # New data unlocks napari's own tools, whose changes no case would keep.
        layer.editable = False


def _drawn_ends(line: Caliper) -> np.ndarray:
    """A caliper of no length, which says that there is no defect, is drawn as a dot."""
    ends = np.array([line.start, line.end], float)
    if line.length_px == 0:
        ends[:, 1] += (-_DOT_PX, _DOT_PX)
    return ends
