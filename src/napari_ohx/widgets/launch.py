"""Opening napari with the docks."""

import napari

from napari_ohx.scans.scan import Scan
from napari_ohx.widgets.samples import scan_layer, synthetic_sample
from napari_ohx.widgets.segment_dock import SegmentDock


def open_viewer(scan: Scan | None, name: str) -> tuple[napari.Viewer, SegmentDock]:
    """Show a scan, or the sample."""
    viewer = napari.Viewer(title="napari-ohx")
    data, settings, _ = scan_layer(scan, name) if scan else synthetic_sample()[0]
    viewer.add_image(data, **settings)
    dock = SegmentDock(viewer)
    viewer.window.add_dock_widget(dock, name="Segment", add_vertical_stretch=False)
    for note in scan.notes if scan else ():
        napari.utils.notifications.show_warning(note)
    return viewer, dock


def run_viewer(scan: Scan | None, name: str) -> None:
    open_viewer(scan, name)
    napari.run()
