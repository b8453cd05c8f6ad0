"""Finding, describing and writing model files: safetensors in float16, which hold no code."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_ohx.errors import OhxError
from napari_ohx.files import atomic_write
from napari_ohx.scans.tissue import PAPER_CLASSES, TISSUE_NAMES

if TYPE_CHECKING:
    from torch.nn import Module

WEIGHTS = Path(__file__).parent / "weights"
SHIPPED_MODELS = ("fast", "unet48")
FORMAT_VERSION = 2
"""Version 2 lists the model's classes. A file of version 1 has the paper's five."""
OWN = "own"
"""The architecture of a PyTorch module that is not ours."""
_METADATA_KEY = "napari-ohx"


@dataclass(frozen=True)
class ModelFile:
    """A model, known by its file.

    Attributes
    ----------
    name : str
        The file's name, without its suffix.
    path : Path
        Where it is.
    sha256 : str
        The file's hash, by which a case recognises its model.
    architecture : str
        Which network its weights fit.
    """

    name: str
    path: Path
    sha256: str
    architecture: str

    @property
    def name_or_path(self) -> str:
        """What `find_model` takes to find this model again."""
        return self.name if self.path.parent == WEIGHTS else str(self.path)

    @property
    def classes(self) -> tuple[int, ...]:
        """The label value of each of the network's outputs, as the file lists them."""
        _, classes = _read_header(self.path)
        return classes

    @property
    def is_one_sided(self) -> bool:
        """Whether it was last trained without mirror images, and so may not fit them."""
        match training_record(self.path):
            case {"recipe": {"augmentation": {"flip_chance": 0}}}:
                return True
        return False


@dataclass(frozen=True)
class OwnModel(ModelFile):
    """A person's own PyTorch module, whose code may be run because they named it.

    Attributes
    ----------
    path : Path
        The script that builds it. A module in memory has only its class's name here.
    sha256 : str
        Of the script and its weights, or of the module's layers and weights.
    module : Module or None
        If it was given in memory.
    """

    module: "Module | None" = field(default=None, compare=False, repr=False)
    module_classes: tuple[int, ...] = field(default=(), repr=False)

    @property
    def classes(self) -> tuple[int, ...]:
        """The label value of each of the module's outputs. A script is run to count them."""
        from napari_ohx.segmentation.predictor import load_predictor

        return self.module_classes or load_predictor(self, "auto").network.classes


Model: TypeAlias = "str | Path | ModelFile | Module"
"""A shipped model's name, the path of a model file or of a script, or a module."""


def is_script(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def weights_beside(script: Path) -> Path:
    return script.with_suffix(".safetensors")


def stored_model_path(reference: str) -> Path:
    """Return the file of a model that a case names. It is never a script, which would be run."""
    path = model_path(reference)
    return weights_beside(path) if is_script(path) else path


def model_path(model: str | Path) -> Path:
    """Return the file of a shipped model, given by name, or of any other, given by path."""
    if model in SHIPPED_MODELS:
        return WEIGHTS / f"{model}.safetensors"
    return Path(model).expanduser().absolute()


def find_model(model: Model) -> ModelFile:
    """Describe a model. A script is not run yet, but will be: pass only what a person named."""
    if isinstance(model, ModelFile):
        return model
    if not isinstance(model, str | os.PathLike):
        from napari_ohx.segmentation.own_models import describe_module

        return describe_module(model)
    path = model_path(model)
    if not path.is_file():
        raise OhxError(
            f"There is no model '{model}': use {', '.join(SHIPPED_MODELS)} or a model file's path."
        )
    if not is_script(path):
        return _describe(path, *_version(path))
    weights = weights_beside(path)
    if not weights.is_file():
        raise OhxError(f"{path.name} needs its weights beside it, in {weights.name}.")
    return _describe_script(path, *_version(path), *_version(weights))


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=8)
def _describe_script(path: Path, *version: int) -> OwnModel:
    with weights_beside(path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(path.read_bytes())
    return OwnModel(path.stem, path, digest.hexdigest(), OWN)


@lru_cache(maxsize=8)
def _describe(path: Path, *version: int) -> ModelFile:
    """Cached by the file's time and size, since hashing takes a good part of a slice's time."""
    architecture, _ = _read_header(path)
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return ModelFile(path.stem, path, sha256, architecture)


def training_record(path: Path) -> Any:
    """Return what a model file says of how it was trained."""
    return _header(path).get("training")


def _header(path: Path) -> dict[str, Any]:
    with safe_open(path, "numpy") as opened:
        return json.loads((opened.metadata() or {})[_METADATA_KEY])


def _read_header(path: Path) -> tuple[str, tuple[int, ...]]:
    """Return the file's architecture and classes."""
    try:
        header = _header(path)
        is_newer = header["format_version"] > FORMAT_VERSION
        architecture = str(header["architecture"])
        names = [str(name) for name in header.get("classes", _names_of(PAPER_CLASSES))]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        script = path.with_suffix(".py")
        if script.is_file():
            raise OhxError(
                f"{path.name} holds only weights. To run their code, name {script} as the model."
            ) from error
        raise OhxError(f"{path.name} is not a napari-ohx model file.") from error
    if is_newer:
        raise OhxError(f"{path.name} was made by a newer napari-ohx: upgrade to use it.")
    if unknown := [name for name in names if name not in TISSUE_NAMES]:
        raise OhxError(
            f"{path.name} outlines {', '.join(unknown)}, which this napari-ohx does not know: "
            "upgrade to use it."
        )
    classes = tuple(TISSUE_NAMES.index(name) for name in names)
    if len(set(classes)) < len(classes) or not set(PAPER_CLASSES) <= set(classes):
        needed = ", ".join(_names_of(PAPER_CLASSES))
        raise OhxError(f"{path.name} must list each of its classes once, among them {needed}.")
    return architecture, classes


def _names_of(classes: Sequence[int]) -> list[str]:
    return [TISSUE_NAMES[value] for value in classes]


def write_model(
    path: Path,
    weights: dict[str, np.ndarray],
    architecture: str,
    classes: Sequence[int],
    training: dict[str, Any],
) -> None:
    """Save a network's weights, with its classes and a record of how it was trained."""
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": architecture,
        "classes": _names_of(classes),
        "training": training,
    }
    halved = {name: _to_float16(values) for name, values in weights.items()}
    with atomic_write(path) as draft:
        draft.write_bytes(save(halved, {_METADATA_KEY: json.dumps(header)}))


def _to_float16(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    limit = np.finfo(np.float16).max
    return np.ascontiguousarray(values.clip(-limit, limit), np.float16)
