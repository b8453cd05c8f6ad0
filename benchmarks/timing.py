"""Timing one piece of work through each interface."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

_REPORT_PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def run_python(*arguments: object) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def peak_memory_gb(code: str) -> float:
    """Run code in a fresh process, on Linux, and return the most memory that it held."""
    return int(run_python("-c", code + _REPORT_PEAK).split()[-1]) * 1024 / 1e9


def press_and_watch(dock: Any) -> tuple[float, float]:
    """Press a dock's run button. Return the time to its result, and the window's longest stall."""
    loop, heartbeat, beats = QEventLoop(), QTimer(), [time.perf_counter()]

    def beat() -> None:
        beats.append(time.perf_counter())
        if not dock.worker.busy:
            loop.quit()

    heartbeat.timeout.connect(beat)
    heartbeat.start(5)
    dock.run_button.native.click()
    loop.exec()
    heartbeat.stop()
    return beats[-1] - beats[0], float(np.diff(beats).max())
