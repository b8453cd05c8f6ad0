"""Set a trained network's threshold for cysts on the validation scans, and put it in the package.

python -m training.ship_model runs/fast/model.safetensors fast [--mean-with EARLIER] [--pack PACK]
"""

from copy import deepcopy
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from napari_ohx.evaluation.scores import dice
from napari_ohx.learning.examples import any_of
from napari_ohx.scans.tissue import CYST
from napari_ohx.segmentation.devices import choose_device, fastest_dtype
from napari_ohx.segmentation.inference import predict_slices
from napari_ohx.segmentation.model_file import find_model, model_path, training_record
from napari_ohx.segmentation.network_io import load_network, save_network
from napari_ohx.segmentation.predictor import Predictor
from napari_ohx.terminal import exit_on_user_error
from training.pack import training_scans

_SHIFTS = np.arange(0, 3.1, 0.5)  # of the cyst's logit
_TIE = 0.005  # of Dice, on a dozen scans; of shifts that tie, the least invents fewest specks


def main(
    trained: Path,
    name: str,
    mean_with: Annotated[
        Path | None, typer.Option(help="The model that it started from, to average with.")
    ] = None,
    pack: Path | None = None,
) -> None:
    model = find_model(trained)
    network = load_network(model)
    if mean_with:
        earlier = load_network(find_model(mean_with)).state_dict()
        later = network.state_dict()
        network.load_state_dict({key: (earlier[key] + later[key]) / 2 for key in later})
    device = choose_device()
    predictor = Predictor(deepcopy(network), device, fastest_dtype(device))
    scores = []
    for scan in training_scans(pack):
        traced = scan.allowed == any_of(CYST)
        if scan.split == "validation" and scan.source == "kermany" and traced.any():
            (found,) = predict_slices(scan.image[None], [0], predictor, "none")
            logits = found.scores.whole_on_scan(traced.shape).numpy()
            lead = logits[CYST] - np.delete(logits, CYST, axis=0).max(axis=0)
            scores.append([dice(lead + shift > 0, traced) for shift in _SHIFTS])
    means = np.mean(scores, axis=0)
    shift = float(_SHIFTS[np.argmax(means >= means.max() - _TIE)])
    print(f"Cyst Dice on {len(scores)} scans, by shift: {means.round(3)}. Taking {shift}.")

    with torch.no_grad():
        assert network.head.bias is not None
        network.head.bias.view(len(network.classes), -1)[network.classes.index(CYST)] += shift
    record = training_record(trained)
    record |= {"cyst_shift": shift, "is_mean_with_its_start": mean_with is not None}
    save_network(model_path(name), network, model.architecture, record)


if __name__ == "__main__":
    exit_on_user_error(lambda: typer.run(main))
