"""Layers that lie exactly over an image layer, however it is scaled or moved."""

from typing import TYPE_CHECKING, Any

import numpy as np

from napari_ohx.scans.scan import colour_axis

if TYPE_CHECKING:
    from napari.layers import Image, Layer

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


def full_resolution(layer: "Image") -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def channel_axis(layer: "Image") -> int | None:
    """The axis of colours, if napari shows it as a slider and not as RGB."""
    return None if layer.rgb else colour_axis(full_resolution(layer).shape)


def scan_axes(layer: "Image") -> list[int]:
    """The layer's axes that are (slice, depth, width) or (depth, width)."""
    return [axis for axis in range(layer.ndim) if axis != channel_axis(layer)]


def on_layer_axes(source: "Image", array: np.ndarray) -> np.ndarray:
    """View an array in the scan's shape with as many axes as the layer has."""
    channel = channel_axis(source)
    return array if channel is None else np.expand_dims(array, channel)


def placement(source: "Image") -> dict[str, Any]:
    place = {name: getattr(source, name) for name in _PLACEMENT}
    if (channel := channel_axis(source)) is not None:  # one thick plane spans every channel
        count = full_resolution(source).shape[channel]
        place["scale"], place["translate"] = np.array(place["scale"]), np.array(place["translate"])
        place["translate"][channel] += place["scale"][channel] * (count - 1) / 2
        place["scale"][channel] *= count
    return place | {"affine": source.affine.affine_matrix}


def move_onto(derived: "Layer", source: "Image") -> None:
    for name, value in placement(source).items():
        setattr(derived, name, value)


def placement_events(source: "Image") -> list[Any]:
    return [getattr(source.events, name) for name in _PLACEMENT]
