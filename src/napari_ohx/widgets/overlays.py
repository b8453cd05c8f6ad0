"""See-through pictures over a scan. Each repeats on every slice, which takes no memory."""

import numpy as np
from napari.layers import Image
from napari.utils.colormaps import Colormap

from napari_ohx.scans.scan import grey_shape
from napari_ohx.widgets.derived_layers import DERIVED, full_resolution, on_layer_axes, placement

_HEAT = Colormap(
    [[0.5, 0, 0.5, 0], [0.75, 0.1, 0.5, 0.55], [1, 0.45, 0.1, 0.9], [1, 1, 0.75, 1]],
    controls=[0, 0.15, 0.5, 1],
    name="ohx heat",
)


def on_every_slice(source: Image, picture: np.ndarray) -> np.ndarray:
    return on_layer_axes(source, np.broadcast_to(picture, grey_shape(full_resolution(source).shape)))


def heat_layer(source: Image, name: str, picture: np.ndarray, opacity: float = 1, colours: Colormap = _HEAT) -> Image:
    """Make a layer from a picture whose values run from 0 to 1."""
    settings = {"rgb": False, "multiscale": False, "contrast_limits": (0, 1), "metadata": {DERIVED: True}}
    data = on_every_slice(source, picture)
    return Image(data, name=name, colormap=colours, opacity=opacity, **settings, **placement(source))
