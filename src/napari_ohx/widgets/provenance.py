"""What the docks tell each other, kept on the layers: who labelled each slice, and what a scan measured."""

import zlib
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from napari.layers import Image, Labels

_KEY, _LATEST, _SCAN = "ohx_written", "ohx_latest_model", "ohx_scan"
_MLD = "ohx_mld"


class MeasuredMld(NamedTuple):
    um: float
    source: str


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


def measured_mld(image: "Image") -> MeasuredMld | None:
    """A duplicated layer copies its metadata, so the record says which layer it is for."""
    owner, mld = image.metadata.get(_MLD, (None, None))
    return mld if owner == image.unique_id else None


def publish_mld(image: "Image", mld: MeasuredMld | None) -> None:
    if mld != measured_mld(image):
        image.metadata = image.metadata | {_MLD: (image.unique_id, mld)}  # assigning tells the listeners
