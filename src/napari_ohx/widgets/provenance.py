"""Which slices of a labels layer are as a model wrote them. The record lives on the layer, for any dock."""

import zlib
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from napari.layers import Image, Labels

_KEY, _LATEST, _SCAN = "ohx_written", "ohx_latest_model", "ohx_scan"


def checksum(labels: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)


def record_slice(layer: "Labels", index: int, labels: np.ndarray, model: str) -> None:
    layer.metadata.setdefault(_KEY, {})[index] = (checksum(labels), model)
    layer.metadata[_LATEST] = model


def latest_model(layer: "Labels") -> str | None:
    return layer.metadata.get(_LATEST)


def belonging_to(image: "Image") -> dict[str, Hashable]:
    """The metadata that ties a new labels layer to its scan."""
    return {_SCAN: image.unique_id}


def scan_of(layer: "Labels") -> Hashable | None:
    return layer.metadata.get(_SCAN)


def written_by(layer: "Labels", index: int) -> str | None:
    """The model that last labelled a slice, whether or not a person has edited it since."""
    return layer.metadata.get(_KEY, {}).get(index, (None, None))[1]


def is_edited(layer: "Labels", index: int, labels: np.ndarray) -> bool:
    written = layer.metadata.get(_KEY, {})
    return checksum(labels) != written[index][0] if index in written else bool(labels.any())
