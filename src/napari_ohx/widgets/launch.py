"""Opening napari with the docks."""

from typing import Any

import napari
from qtpy.QtCore import QTimer

from napari_ohx.scans.scan import Scan
from napari_ohx.widgets.explain_dock import ExplainDock
from napari_ohx.widgets.predict_dock import PredictDock
from napari_ohx.widgets.samples import scan_layer, synthetic_sample
from napari_ohx.widgets.segment_dock import SegmentDock


def open_viewer(scan: Scan | None, name: str) -> tuple[napari.Viewer, dict[str, Any]]:
    """Show a scan, or the sample."""
    viewer = napari.Viewer(title="napari-ohx")
    data, settings, _ = scan_layer(scan, name) if scan else synthetic_sample()[0]
    viewer.add_image(data, **settings)
    docks = {"Segment": SegmentDock(viewer), "Explain": ExplainDock(viewer), "Predict": PredictDock(viewer)}
    first, *_ = [
        viewer.window.add_dock_widget(dock, name=title, add_vertical_stretch=False, tabify=True)
        for title, dock in docks.items()
    ]
    QTimer.singleShot(0, first.raise_)  # after Qt has made the tabs
    for note in scan.notes if scan else ():
        napari.utils.notifications.show_warning(note)
    return viewer, docks


def run_viewer(scan: Scan | None, name: str) -> None:
    open_viewer(scan, name)
    napari.run()
