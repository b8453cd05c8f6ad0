import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import tifffile
from hypothesis import settings
from PIL import Image

import napari_ohx as ohx
from napari_ohx.cli.app import main
from napari_ohx.explanation.lesion import SAMPLES
from napari_ohx.scans.phantom import Eye, make_phantom
from napari_ohx.scans.spacing import PRESETS
from napari_ohx.study.case import Case
from napari_ohx.study.scan_record import ScanRecord
from tests.tables import read_rows

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if "OHX_DATA" in os.environ:  # some tests change the working folder
    os.environ["OHX_DATA"] = str(Path(os.environ["OHX_DATA"]).resolve())
os.environ["NAPARI_CONFIG"] = ""  # keeps napari's settings, and the grader's name, off the disk


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep all windows in one process, so that none takes another's focus."""
    for item in items:
        if item.path.parent.name == "widgets":
            item.add_marker(pytest.mark.xdist_group("screen"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OHX_HOME", str(folder := tmp_path_factory.mktemp("home")))
    return folder


@pytest.fixture(scope="session")
def real_data():
    if "OHX_DATA" not in os.environ:
        pytest.skip("needs real scans: set OHX_DATA to their folder")
    return Path(os.environ["OHX_DATA"])


@pytest.fixture(scope="session")
def hole():
    """Five slices, of which the middle three cut a hole 380 µm wide."""
    spacing = ohx.Spacing(axial_um=4, lateral_um=12, slice_um=150)
    return make_phantom(Eye(base_diameter_um=560), shape=(5, 400, 448), spacing=spacing, seed=1)


@pytest.fixture(scope="session")
def b_scan(hole):
    return hole.scan.data[2]


@pytest.fixture(scope="session")
def healthy():
    return make_phantom(
        Eye(fovea="intact", swelling_um=0, cysts=0, operculum=False), seed=2
    ).scan.data[0]


@pytest.fixture(scope="session")
def python():
    """Run code in a fresh interpreter, and return what it prints."""

    def run(code):
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def few_samples(monkeypatch):
    """Make explanations quick, for tests of what surrounds them."""
    monkeypatch.setitem(SAMPLES, "default", 4)


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, b_scan):
    """Run `ohx` in a folder that holds eye.png, and return its exit code and all that it said."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(b_scan).save("eye.png")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["ohx", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        code = stop.value.code
        return (1, code) if isinstance(code, str) else (code, "".join(capsys.readouterr()))

    return command


@pytest.fixture(scope="session")
def cirrus_line():
    """A phantom with the pixels of a Cirrus line scan."""
    return make_phantom(
        shape=(1, 500, 750), spacing=ohx.Spacing(axial_um=4, lateral_um=8)
    ).scan.data[0]


@pytest.fixture
def small_presets(monkeypatch):
    """Let the Cirrus lines' presets fit the small phantom, as if a scanner wrote that size."""
    for name in ("cirrus-6mm", "cirrus-9mm"):
        monkeypatch.setitem(
            PRESETS, name, replace(PRESETS[name], depth_mm=1.6, sizes=((400, 448),))
        )


@pytest.fixture(scope="session")
def segmented(hole):
    """The five-slice volume as a case that no person has touched. It has no file."""
    blank = Case.blank(ScanRecord.of(hole.scan), hole.scan.spacing, "entered")
    return blank.with_result(ohx.segment(hole.scan))


@pytest.fixture
def results(run, tmp_path, hole, b_scan):
    """Three eyes: a volume, a clean line, and a doubtful one that the scan's edge cuts."""
    (tmp_path / "scans").mkdir()
    tifffile.imwrite("scans/a_volume.tif", hole.scan.data)
    Image.fromarray(b_scan).save("scans/b_line.png")
    Image.fromarray(b_scan[:, :236]).save("scans/c_cut.png")
    assert (
        run("analyse", "scans", "--batch", "--out", "results", "--axial-um", 4, "--lateral-um", 12)[
            0
        ]
        == 0
    )
    return tmp_path / "results"


@pytest.fixture
def rows():
    """Read a results folder's table, by the start of each case's name."""
    return lambda folder: {name.split("-")[0]: row for name, row in read_rows(folder).items()}


@pytest.fixture
def two_cores():
    import torch  # most tests need not wait for it

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)
