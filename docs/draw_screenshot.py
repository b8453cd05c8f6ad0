"""Redraw the README's picture, from the synthetic sample.

xvfb-run -s "-screen 0 1366x768x24" python docs/draw_screenshot.py
"""

from pathlib import Path

from qtpy.QtTest import QTest

from napari_ohx.widgets.launch import open_viewer

viewer, dock = open_viewer(None, "")
viewer.window.resize(1366, 740)
dock.run_button.native.click()
while dock.worker.busy:
    QTest.qWait(50)
viewer.reset_view()
viewer.scene.camera.zoom *= 1.7
QTest.qWait(500)
viewer.screenshot(str(Path(__file__).parent / "images" / "segment.png"), canvas_only=False, flash=False)
viewer.close()
