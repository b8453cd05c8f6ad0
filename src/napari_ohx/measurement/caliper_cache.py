"""Calipers remembered between measurements of labels that change a little at a time."""

import hashlib

import numpy as np

from napari_ohx.measurement.calipers import HoleCalipers, place_calipers
from napari_ohx.scans.spacing import Spacing


class CaliperCache:
    """Keeps each slice's latest calipers, so that after an edit only the edited slice is measured again."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[object, HoleCalipers | None]] = {}

    def place(self, index: int, labels: np.ndarray, spacing: Spacing | None) -> HoleCalipers | None:
        key = hashlib.sha256(np.ascontiguousarray(labels).data).digest(), spacing
        latest = self._latest.get(index)
        if latest is None or latest[0] != key:
            latest = self._latest[index] = key, place_calipers(labels, spacing)
        return latest[1]
