import subprocess
import sys
import zipfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import yaml
from npe2 import PluginManifest

import napari_ohx as ohx

ROOT = Path(__file__).parent.parent


def test_importing_reading_and_measuring_load_neither_torch_nor_qt(python):
    code = (
        "import sys, napari_ohx as ohx, napari_ohx.cli.app\n"
        "[getattr(ohx, name) for name in ohx.__all__]\n"
        "print({'torch', 'qtpy', 'napari'} & set(sys.modules))"
    )
    assert python(code) == "set()"


def test_unknown_names_are_attribute_errors():
    assert not hasattr(ohx, "segmnet")


def test_every_command_in_the_manifest_resolves():
    manifest = PluginManifest.from_file(ROOT / "napari.yaml")
    assert manifest.name == "napari-ohx"
    assert manifest.contributions.commands
    for command in manifest.contributions.commands:
        module, name = command.python_name.split(":")
        assert callable(getattr(import_module(module), name))


def test_wheel_holds_the_models_in_under_25_mb(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    assert {
        "fast.safetensors",
        "unet48.regimes.json",
        "unet48.safetensors",
        "orientation.safetensors",
        "layout.safetensors",
        "ink_finder.safetensors",
        "ink_painter.safetensors",
        "error_score.json",
        "cbr-tiny.safetensors",
        "default.json",
        "fast.regimes.json",
        "cohort.html",
        "napari.yaml",
        "icon.svg",
        "eye.html",
    } <= names
    assert not [name for name in names if name.endswith((".png", ".tif"))]
    assert wheel.stat().st_size < 25e6


def test_the_version_to_cite_is_the_one_installed():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == version("napari-ohx") and len(citation["references"]) == 2
