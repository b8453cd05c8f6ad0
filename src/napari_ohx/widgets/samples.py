"""Scans as napari layer data."""

from typing import Any

import numpy as np

from napari_ohx.scans.phantom import sample_phantom
from napari_ohx.scans.scan import Scan
from napari_ohx.widgets.layer_spacing import spacing_metadata

LayerData = tuple[np.ndarray, dict[str, Any], str]


def scan_layer(scan: Scan, name: str) -> LayerData:
    # The spacing goes in the metadata and not the scale: B-scans are read stretched in depth.
    return scan.data, {"name": name, "rgb": False, "metadata": spacing_metadata(scan)}, "image"


def synthetic_sample() -> list[LayerData]:
    return [scan_layer(sample_phantom().scan, "Synthetic macular hole")]
