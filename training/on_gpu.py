"""All the work that needs a GPU, as one command that stops in time and resumes.

python -m training.on_gpu pack runs/gpu       # where OHX_DATA is
python -m training.on_gpu run runs/gpu        # where the GPU is, until it says that all is done

The folder holds the scans, so it is under their terms: do not publish it.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import typer

from napari_ohx.errors import OhxError
from napari_ohx.terminal import exit_on_user_error
from training.cache import UNFINISHED

Arguments = Callable[[float], list[object]]
"""From the seconds that are left, to a script of `training` and its arguments."""

app = typer.Typer(help=__doc__)
_PACK_QUALITY = 80
_CNN_WORKERS = 3


@app.command()
def pack(folder: Path) -> None:
    """Pack the training scans, and CBR-Tiny's scans and plan."""
    # These need more libraries than `run`, which a bare machine must be able to start.
    from training import pack as segmentation
    from training.acuity import cnn_plan
    from training.acuity.records import read_records

    cohort, _ = read_records()
    cnn_plan.write_plan(folder / "cnn", cnn_plan.paper_protocol(cohort))
    segmentation.main(folder / "pack.zip", _PACK_QUALITY)


@app.command()
def run(folder: Path, seconds: float = 500, device: str = "cuda") -> None:
    """Go on with the checks, the timings and the trainings, for about this long."""
    if not (folder / "pack.zip").exists():
        raise OhxError(f"{folder} has no pack.zip: make it with `python -m training.on_gpu pack`.")
    unet48 = ["unet48-gpu", folder / "unet48", "--start", "unet48", "--pack", folder / "pack.zip"]
    cnn = [folder / "cnn", "--workers", _CNN_WORKERS]
    stages: dict[str, Arguments] = {
        "check-fast": lambda _: ["check_device", "--device", device],
        "check-unet48": lambda _: ["check_device", "--device", device, "--model", "unet48"],
        "unet48": lambda left: ["train_segmenter", *unet48, "--device", device, "--piece-s", left],
        "cnn": lambda left: ["acuity.cnn_queue", *cnn, "--seconds", left],
    }
    is_done = run_stages(stages, folder, seconds)
    print("All is done." if is_done else "Not all is done: run the same command again.")


def run_stages(stages: dict[str, Arguments], folder: Path, seconds: float) -> bool:
    """Run each stage that has no report in the folder yet. Return whether all now have one."""
    deadline = time.monotonic() + seconds
    for name, arguments in stages.items():
        report = folder / f"{name}.txt"
        if report.exists():
            continue
        if time.monotonic() > deadline:
            return False
        script, *options = arguments(deadline - time.monotonic())
        command = [sys.executable, "-m", f"training.{script}", *map(str, options)]
        ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        print(ended.stdout, end="")
        if ended.returncode == UNFINISHED:
            return False
        if ended.returncode:
            raise OhxError(f"The stage '{name}' failed: see above.")
        report.write_text(ended.stdout)
    return True


if __name__ == "__main__":
    exit_on_user_error(app)
