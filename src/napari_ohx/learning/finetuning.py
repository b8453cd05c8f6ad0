"""Teaching a model from a person's corrections, and finding out whether that helped."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path

from napari_ohx.datasets.labelled_folders import find_labelled_eyes
from napari_ohx.errors import OhxError
from napari_ohx.files import as_file_name, atomic_write
from napari_ohx.learning.checked_slices import (
    CheckedSlice,
    as_example,
    load_checked_slices,
)
from napari_ohx.learning.recipes import fine_tuning_recipe
from napari_ohx.learning.verdict import (
    FEWEST_PATIENTS,
    FEWEST_SLICES,
    Outcome,
    Scores,
    Trial,
    hold_out_patients,
    judge,
    score,
    spoilt_tissues,
    telling_trials,
)
from napari_ohx.pipeline.segmenting import load_torch
from napari_ohx.progress import Progress, silent, within
from napari_ohx.quality.bscan_check import is_familiar
from napari_ohx.scans.tissue import TISSUE_NAMES
from napari_ohx.segmentation.model_file import OWN, ModelFile, find_model
from napari_ohx.segmentation.model_list import remember_model
from napari_ohx.segmentation.preprocessing import GriddedSlice

CHECKABLE_TISSUES = TISSUE_NAMES[1:]


@dataclass(frozen=True, kw_only=True, eq=False)
class FineTuning:
    """A new model, and how it compares with the one that it started from.

    Attributes
    ----------
    model, start : ModelFile
        The new model, and the old.
    outcome : "better", "not better", "worse on accepted" or "too few"
        The last says that too few corrected slices could be held out for a verdict.
    is_better : bool
        Whether it gained where a person had corrected the old one, and lost little elsewhere.
    verdict, method : str
        The same in words.
    corrected, accepted : dict of str to Scores
        By tissue, the Dice `before` and `after`: where a person had changed it, and where not.
    before, after : dict of str to float
        Each tissue's Dice, over all pixels of all held-out slices.
    taught_slices, held_out_slices, held_out_patients, corrected_slices : int
        How much it learnt from and was scored on, and how many of the latter were corrected.
    knows_patients : bool
        False if an eye had no subject, and was taken as a patient of its own.
    examples : list
        Up to three held-out slices, each with `checked.labels`, `before` and `after`.
    """

    model: ModelFile
    start: ModelFile
    outcome: Outcome
    corrected: dict[str, Scores]
    accepted: dict[str, Scores]
    before: dict[str, float]
    after: dict[str, float]
    taught_slices: int
    held_out_slices: int
    held_out_patients: int
    corrected_slices: int
    knows_patients: bool
    examples: list[Trial] = field(repr=False)

    @property
    def is_better(self) -> bool:
        return self.outcome == "better"

    @property
    def verdict(self) -> str:
        old = self.start.name
        spoilt = ", ".join(spoilt_tissues(self.accepted))
        if self.outcome == "better":
            return f"The new model is better than {old} on the held-out corrected slices."
        if self.outcome == "not better":
            return f"The new model is not better than {old} on the corrected slices. Keep {old}."
        if self.outcome == "worse on accepted":
            return (
                f"The new model follows your corrections, but has got worse on what you accepted "
                f"({spoilt}). Keep {old}."
            )
        text = (
            f"There is no verdict: {self.corrected_slices} corrected slice(s) could be held out, "
            f"and it takes {FEWEST_SLICES}, of {FEWEST_PATIENTS} patients or more. Correct slices "
            f"of {2 * FEWEST_SLICES} patients, and teach again."
        )
        return f"{text} It has got worse on what you accepted ({spoilt})." if spoilt else text

    @property
    def method(self) -> str:
        text = (
            f"It learnt from {self.taught_slices} slice(s), and was scored on "
            f"{self.held_out_slices} slice(s) of {self.held_out_patients} other patient(s), of "
            f"which {self.corrected_slices} were corrected."
        )
        if not self.accepted:
            text += " Nothing accepted was held out, so a loss on easy scans would not show."
        if not self.knows_patients:
            text += " Eyes without a subject in measurements.csv were each taken as a patient."
        return text


def finetune(
    folder: str | Path,
    out: str | Path,
    *,
    model: str | Path = "fast",
    tissues: Sequence[str] = CHECKABLE_TISSUES,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> FineTuning:
    """Train a copy of a model on checked slices, and score it on patients who were held out.

    Parameters
    ----------
    folder : path
        Saved cases, whose edited and accepted slices count, or scans with masks.
    out : path
        The new model file. It must not exist yet.
    model : "fast", "unet48" or a path
        The model to start from. The new one has the same classes.
    tissues : sequence of str
        Those that a person checked, such as "hole" and "cyst". Other labels are not read.
    steps : int, optional
        The training steps. More take longer, and may fit better.
    seed : int
        For the training, and for who is held out.
    device : "auto", "cpu", "cuda" or "mps"
        Where the network runs.
    progress : callable
        Called with (done, total). It may raise to cancel.

    Returns
    -------
    FineTuning

    Examples
    --------
    >>> taught = ohx.finetune("results", "clinic.safetensors")  # doctest: +SKIP
    >>> print(taught.verdict)  # doctest: +SKIP
    """
    start = find_model(model)
    if start.architecture == OWN:
        raise OhxError(f"{start.name} is a module of your own, which only your code can train.")
    out = Path(out).expanduser().absolute()
    if not tissues or not set(tissues) <= set(CHECKABLE_TISSUES):
        raise OhxError(f"Name the tissues that were checked, from {', '.join(CHECKABLE_TISSUES)}.")
    _check_free(out)
    eyes = [eye for eye in find_labelled_eyes(Path(folder).expanduser()) if eye.is_checked]
    values = {TISSUE_NAMES.index(name) for name in tissues}
    slices = load_checked_slices(eyes, values, start.classes, within(progress, 0, 2))
    trials = []
    for done, checked in enumerate(slices, 1):
        trials.append(Trial(checked, checked.predicted(start, device)))
        within(progress, 2, 4)(done, len(slices))
    taught, held_out = hold_out_patients(trials, seed)
    load_torch()
    from napari_ohx.learning.loop import train
    from napari_ohx.learning.orientation_training import adapt_bscan_check
    from napari_ohx.segmentation.network_io import load_network, save_network

    recipe = fine_tuning_recipe(start.architecture, start.classes)
    recipe = replace(recipe, seed=seed, steps_per_epoch=steps or recipe.steps_per_epoch)
    examples = [as_example(trial.checked, start, trial.before) for trial in taught]
    bscan_check = None
    if not all(_looks_familiar(checked) for checked in slices):
        bscan_check = adapt_bscan_check(examples, recipe.augmentation, seed, within(progress, 4, 8))
    with tempfile.TemporaryDirectory() as run:
        draft = train(
            recipe,
            examples,
            examples[:1],
            Path(run),
            start=start.path,
            device=device,
            progress=within(progress, 8, 99),
        )
        network = load_network(find_model(draft))
        save_network(draft, network, start.architecture, {"recipe": asdict(recipe)}, bscan_check)
        held_out = _tried_with(find_model(draft), held_out, device, within(progress, 99, 100))
    overall = score(held_out, "all")
    before = {name: scores.before for name, scores in overall.items()}
    after = {name: scores.after for name, scores in overall.items()}
    # The record travels with the model, so it names no patient and no file.
    record = {
        "recipe": asdict(recipe),
        "started_from": start.sha256,
        "tissues": list(tissues),
        "slices": len(taught),
        "held_out_dice": {"before": before, "after": after},
    }
    if out.exists():  # another run took the name meanwhile, and neither model may be lost
        out = unused_model_path(out.parent, out.stem)
    save_network(out, network, start.architecture, record, bscan_check)
    new_model = find_model(out)
    remember_model(new_model)
    return FineTuning(
        model=new_model,
        start=start,
        outcome=judge(held_out),
        corrected=score(held_out, "corrected"),
        accepted=score(held_out, "accepted"),
        before=before,
        after=after,
        taught_slices=len(taught),
        held_out_slices=len(held_out),
        held_out_patients=len({trial.checked.patient for trial in held_out}),
        corrected_slices=sum(bool(trial.corrected_tissues) for trial in held_out),
        knows_patients=all(eye.patient for eye in eyes),
        examples=telling_trials(held_out),
    )


def unused_model_path(folder: Path, name: str) -> Path:
    """Return a path for a new model that overwrites nothing.

    Parameters
    ----------
    folder : Path
        Where the model goes.
    name : str
        Any text. It is made fit for a file, and numbered if it is taken.

    Returns
    -------
    Path
    """
    stem = as_file_name(name) or "taught"
    path = folder / f"{stem}.safetensors"
    numbers = count(2)
    while path.exists():
        path = folder / f"{stem}-{next(numbers)}.safetensors"
    return path


def _tried_with(
    model: ModelFile, trials: list[Trial], device: str, progress: Progress
) -> list[Trial]:
    tried = []
    for done, trial in enumerate(trials, 1):
        tried.append(replace(trial, after=trial.checked.predicted(model, device)))
        progress(done, len(trials))
    return tried


def _looks_familiar(checked: CheckedSlice) -> bool:
    return is_familiar(GriddedSlice(checked.stack[checked.index]).thumbnail)


def _check_free(out: Path) -> None:
    """Fail now, and not after the training. Cases know a model by its file, so none is replaced."""
    if out.is_dir():
        raise OhxError(f"{out} is a folder: name the model's file, such as clinic.safetensors.")
    if out.exists():
        free = unused_model_path(out.parent, out.stem)
        raise OhxError(
            f"{out.name} exists already, and is never overwritten: "
            f"give the new model another name, such as {free.name}."
        )
    probe = out.with_name(f".{out.name}.probe")
    with atomic_write(probe) as draft:
        draft.touch()
    probe.unlink()
