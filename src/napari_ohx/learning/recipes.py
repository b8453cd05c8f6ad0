"""Named training configurations."""

from dataclasses import dataclass, replace
from typing import Literal

from napari_ohx.errors import OhxError
from napari_ohx.scans.tissue import (
    ALL_CLASSES,
    BACKGROUND,
    CHOROID,
    CYST,
    HOLE,
    PAPER_CLASSES,
    RETINA,
    TISSUES,
)

# The paper weighs the lesions more, without saying by how much.
_PAPER_WEIGHTS = {BACKGROUND: 0.25, RETINA: 0.5, HOLE: 2, CYST: 2, CHOROID: 0.5}


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How examples vary. The defaults are the paper's.

    Chances run from 0 to 1, and each other value is the largest change.
    """

    flip_chance: float = 0.5
    rotation_deg: float = 5
    shear_deg: float = 1.5
    shift: float = 0.03
    scale: float = 1.03
    speckle: float = 0.02
    speckle_chance: float = 0.5
    z_jitter_chance: float = 0.2
    """One neighbour is swapped for the centre slice, or the two change places."""
    channel_dropout_chance: float = 0.1

    repeat_chance: float = 0
    """The centre slice stands in for both neighbours, as it does for a single scan."""
    tilt: float = 0
    bend: float = 0
    rescale_chance: float = 0
    """The scan is cropped or shrunk far beyond `scale`."""
    gamma: float = 1
    other_scanner_chance: float = 0
    """Noise, blur, haze, shadows and saturation, each with this chance."""
    clutter_chance: float = 0
    """Calipers, text, scale bars, white corners and dark sides."""
    blank_chance: float = 0
    """Some columns are blank, as after a blink."""


ANY_SCANNER = Augmentation(
    rotation_deg=3,
    shift=0.08,
    scale=1.35,
    speckle=0.14,
    speckle_chance=0.25,
    channel_dropout_chance=0,
    repeat_chance=0.6,
    tilt=0.35,
    bend=0.3,
    rescale_chance=0.35,
    gamma=1.6,
    other_scanner_chance=0.22,
    clutter_chance=0.2,
    blank_chance=0.04,
)


@dataclass(frozen=True, kw_only=True)
class Loss:
    """The weight of each term. The defaults are the paper's."""

    dice: float = 2 / 3
    focal_tversky: float = 1 / 3
    cross_entropy: float = 0
    example_dice: float = 0
    """Dice in each example apart, so that small lesions count as much as large ones."""
    class_weights: tuple[float, ...] = tuple(
        _PAPER_WEIGHTS[tissue.paper_class] for tissue in TISSUES
    )
    """By label value."""


@dataclass(frozen=True, kw_only=True)
class EarlyStopping:
    """Stop when validation hole Dice stalls, and keep the best epoch."""

    warm_up_epochs: int = 8
    patience: int = 5
    min_gain: float = 0.002


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A network, and how to train it. The defaults are the paper's."""

    architecture: str = "unet48"
    classes: tuple[int, ...] = PAPER_CLASSES
    """The label values that the network tells apart."""
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = 1.5e-4
    weight_decay: float = 1e-2
    warm_up_steps: int = 800
    clip_norm: float = 1
    epochs: int = 24
    steps_per_epoch: int | None = None
    """None passes over every example once. A number draws examples by their weights."""
    seconds_per_epoch: float | None = None
    """If given, the clock ends each epoch, and sets the pace of the schedule."""
    batches: tuple[tuple[int, int, int], ...] = ((3, 512, 512),)
    """The (examples, depth, width) of successive batches, repeated in turn."""
    early_stopping: EarlyStopping | None = EarlyStopping()
    frozen_norm_share: float = 0
    """The last share of the steps, in which BatchNorm keeps to its stored statistics, as in use."""
    mixed_precision: bool = True
    seed: int = 42


# Muon reaches a given loss in far fewer steps than AdamW.
_FAST = Recipe(
    architecture="band",
    classes=ALL_CLASSES,
    augmentation=ANY_SCANNER,
    loss=Loss(
        dice=0.6,
        example_dice=0.5,
        focal_tversky=0,
        cross_entropy=2,
        class_weights=tuple(tissue.loss_weight for tissue in TISSUES),
    ),
    optimiser="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    warm_up_steps=60,
    epochs=10,
    steps_per_epoch=1000,
    batches=((48, 320, 384), (48, 320, 384), (24, 512, 512)),
    early_stopping=None,
    frozen_norm_share=0.06,
)
# Sized for one CPU core. GroupNorm takes its statistics from the whole input, so some windows keep
# the slice's full height.
_UNET48 = replace(
    _FAST,
    architecture="unet48",
    classes=PAPER_CLASSES,
    learning_rate=1.5e-3,
    epochs=16,
    steps_per_epoch=500,
    batches=(
        (4, 192, 160),
        (4, 192, 160),
        (2, 512, 112),
        (5, 160, 144),
        (4, 192, 160),
        (1, 512, 288),
    ),
)

RECIPES = {
    "paper": Recipe(),
    "baseline-2d": Recipe(architecture="unet64-2d"),
    "baseline-2.5d": Recipe(architecture="unet64"),
    "fast": _FAST,
    # Small batches and steps, which a CPU can afford.
    "fast-finish": replace(
        _FAST,
        learning_rate=7e-4,
        epochs=6,
        steps_per_epoch=2000,
        batches=((8, 256, 256), (8, 256, 256), (4, 256, 512), (6, 320, 256), (3, 448, 448)),
        frozen_norm_share=1,
    ),
    "teacher": replace(_FAST, architecture="band-large", learning_rate=2.5e-3),
    "unet48": _UNET48,
    "unet48-gpu": replace(
        _UNET48, batches=((10, 512, 256), (10, 512, 256), (5, 512, 512)), epochs=20
    ),
}


def fine_tuning_recipe(architecture: str, classes: tuple[int, ...]) -> Recipe:
    """Return the recipe for teaching a trained model.

    It varies the examples little, to keep the clinic's look. `fast` takes under two minutes on two
    cores.
    """
    gentle = replace(
        ANY_SCANNER,
        other_scanner_chance=0,
        rescale_chance=0,
        speckle_chance=0,
        blank_chance=0,
        clutter_chance=0.1,
        gamma=1.25,
        scale=1.12,
        tilt=0.2,
        bend=0.15,
    )
    recipe = replace(
        _FAST,
        architecture=architecture,
        classes=classes,
        augmentation=gentle,
        learning_rate=1e-3,
        weight_decay=0,
        warm_up_steps=10,
        epochs=1,
        steps_per_epoch=800,
        batches=((2, 512, 112),),
        frozen_norm_share=1,
    )
    if architecture.startswith("unet"):
        return recipe
    # From a trained start, AdamW's many small steps gain as much in a minute as Muon's dear ones.
    windows = ((2, 256, 256), (3, 256, 192), (1, 320, 384))
    if architecture == "band":
        # It is scored at full resolution, so each pixel costs more.
        windows = ((2, 256, 192), (2, 192, 192), (1, 256, 384))
        # It can do without mirror images in use, so it may learn on which side an artefact lies.
        recipe = replace(recipe, augmentation=replace(gentle, flip_chance=0))
    return replace(recipe, optimiser="adamw", learning_rate=1.5e-3, batches=windows)


def find_recipe(name: str) -> Recipe:
    """Return one of `RECIPES`."""
    if name not in RECIPES:
        raise OhxError(f"There is no recipe '{name}': use {', '.join(RECIPES)}.")
    return RECIPES[name]
