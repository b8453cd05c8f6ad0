"""Opening napari with the docks."""

import napari
from qtpy.QtCore import QTimer

from napari_ohx.scans.scan import Scan
from napari_ohx.widgets.explain_dock import ExplainDock
from napari_ohx.widgets.samples import scan_layer, synthetic_sample
from napari_ohx.widgets.segment_dock import SegmentDock


def open_viewer(scan: Scan | None, name: str) -> tuple[napari.Viewer, SegmentDock, ExplainDock]:
    """Show a scan, or the sample."""
    viewer = napari.Viewer(title="napari-ohx")
    data, settings, _ = scan_layer(scan, name) if scan else synthetic_sample()[0]
    viewer.add_image(data, **settings)
    segment, explain = SegmentDock(viewer), ExplainDock(viewer)
    first = viewer.window.add_dock_widget(segment, name="Segment", add_vertical_stretch=False)
    viewer.window.add_dock_widget(explain, name="Explain", add_vertical_stretch=False, tabify=True)
    QTimer.singleShot(0, first.raise_)  # after Qt has made the tabs
    for note in scan.notes if scan else ():
        napari.utils.notifications.show_warning(note)
    return viewer, segment, explain


def run_viewer(scan: Scan | None, name: str) -> None:
    open_viewer(scan, name)
    napari.run()
