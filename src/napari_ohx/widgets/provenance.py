"""Which slices of a labels layer are as a model wrote them. The record lives on the layer, for any dock."""

import zlib
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from napari.layers import Labels

_KEY = "ohx_written"


def checksum(labels: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)


def record_slice(layer: "Labels", index: int, labels: np.ndarray, model: str) -> None:
    layer.metadata.setdefault(_KEY, {})[index] = (checksum(labels), model)


def written_by(layer: "Labels", index: int) -> str | None:
    """The model that last labelled a slice, whether or not a person has edited it since."""
    return layer.metadata.get(_KEY, {}).get(index, (None, None))[1]


def is_edited(layer: "Labels", index: int, labels: np.ndarray) -> bool:
    written = layer.metadata.get(_KEY, {})
    return checksum(labels) != written[index][0] if index in written else bool(labels.any())
