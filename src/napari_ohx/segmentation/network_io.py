"""Between a model file and a network in memory."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from napari_ohx.errors import OhxError
from napari_ohx.segmentation.model_file import ModelFile, write_model
from napari_ohx.segmentation.networks import ARCHITECTURES, Network


def load_network(model: ModelFile) -> Network:
    """Return the file's network in float32, on the CPU."""
    weights = load_file(model.path)
    try:
        with torch.random.fork_rng(devices=[]):  # the first, random weights must not move the caller's seed
            network = ARCHITECTURES[model.architecture]()
        network.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise OhxError(f"The weights in {model.path.name} fit no network that napari-ohx knows.") from error
    if not all(value.isfinite().all() for value in weights.values()):
        raise OhxError(f"{model.path.name} is damaged: some of its weights are not numbers.")
    return network.eval()


def save_network(path: Path, network: Network, architecture: str, training: dict[str, Any]) -> None:
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    write_model(path, weights, architecture, training)
