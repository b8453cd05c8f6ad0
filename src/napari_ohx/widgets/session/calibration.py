"""An open eye's spacing: what a person chose for it, and what that comes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from napari.layers import Image

from napari_ohx.errors import OhxError
from napari_ohx.scans.pictures.scale_bars import ScaleBars
from napari_ohx.scans.scan import Scan
from napari_ohx.scans.spacing import PRESETS, ScaleBar, Spacing, SpacingSource
from napari_ohx.widgets.layers.derived_layers import slice_count, slice_pixels
from napari_ohx.widgets.layers.layer_data import spacing_of
from napari_ohx.widgets.layers.scan_axes import ScanAxes, scan_axes
from napari_ohx.written_numbers import MICROMETRES, read_number

SCALE_BARS = "scale bars"

Judge = Callable[[Spacing, SpacingSource], str]
"""Says why the anatomy rules a spacing out, or nothing."""


@dataclass(frozen=True)
class DraggedBar:
    length: str
    """In micrometres, as it was typed."""
    pixels: float


@dataclass(frozen=True)
class SpacingChoice:
    """What the spacing form holds for one scan."""

    source: str = "none"
    """`none`, `layer`, `entered`, `scale bars`, or a preset's name."""
    axial: str = ""
    lateral: str = ""
    between: str = ""
    bar: str = ""
    """The length of the bars that were found, once a person has confirmed it."""
    dragged_down: DraggedBar | None = None
    dragged_across: DraggedBar | None = None

    @property
    def is_typed(self) -> bool:
        return self.source in ("entered", SCALE_BARS) or bool(self.between)

    @property
    def is_dragged(self) -> bool:
        return bool(self.dragged_down or self.dragged_across)

    def with_bars(self, length: str) -> "SpacingChoice":
        return SpacingChoice(SCALE_BARS, between=self.between, bar=length)

    def with_drag(self, length: str, down_px: float, across_px: float) -> "SpacingChoice":
        """A bar is taken as level or as upright, whichever the drag was nearer to."""
        choice = replace(self, source=SCALE_BARS, axial="", lateral="")
        if down_px > across_px:
            return replace(choice, dragged_down=DraggedBar(length, down_px))
        return replace(choice, dragged_across=DraggedBar(length, across_px))


def _micrometres(text: str) -> float | None:
    if not text.strip():
        return None
    number = read_number(text, MICROMETRES)
    if number is None:
        raise OhxError(f"The spacing '{text}' is not a number of micrometres.")
    return number


def _from_bars(choice: SpacingChoice, found: ScaleBars | None) -> Spacing:
    down = choice.dragged_down
    across = choice.dragged_across
    if found and choice.bar:
        down = down or DraggedBar(choice.bar, found.down_px)
        across = across or DraggedBar(choice.bar, found.across_px)
    if down is None and across is None:
        raise OhxError("Type the bars' length, then press Use, or drag over each bar.")
    if down is None or across is None:
        raise OhxError(f"Now drag over {'a level' if down else 'an upright'} bar too.")
    axial_um, lateral_um = (
        ScaleBar(_micrometres(bar.length) or 0).length_um / bar.pixels for bar in (down, across)
    )
    return Spacing(axial_um=axial_um, lateral_um=lateral_um)


class Calibration:
    """Until a person chooses, it follows the layer."""

    def __init__(self, image: Image, judge: Judge) -> None:
        self._image = image
        self._judge = judge
        self._chosen: SpacingChoice | None = None
        self._middle: tuple[ScanAxes, Scan] | None = None
        self.spacing: Spacing | None = None
        self.source: SpacingSource = "none"
        self.problem = ""
        self.resolve()

    @property
    def scale_bars(self) -> ScaleBars | None:
        return self._middle_slice().scale_bars

    @property
    def choice(self) -> SpacingChoice:
        if self._chosen:
            return self._chosen
        own, _ = spacing_of(self._image)
        return SpacingChoice("layer" if own else "none")

    def choose(self, choice: SpacingChoice) -> None:
        self._chosen = choice
        self.resolve()

    def resolve(self) -> None:
        """Work the spacing out again, as the choice or the layer's scale has changed."""
        self.problem = ""
        try:
            self.spacing, self.source = self._resolved()
        except OhxError as error:
            self.problem = str(error)
            if not self.choice.is_typed:
                self.spacing, self.source = None, "none"
            elif self.spacing:  # a slip of the hand must not cost a case its spacing and sign-off
                self.problem += f" For now, the spacing stays {self.spacing}."
            return
        own, _ = spacing_of(self._image)
        if own and self.spacing and own.conflicts_with(self.spacing):
            self.problem = f"This spacing differs from the one that the scan came with ({own})."

    def _resolved(self) -> tuple[Spacing | None, SpacingSource]:
        choice = self.choice
        spacing, source = self._in_plane(choice)
        slice_um = _micrometres(choice.between)
        if spacing and slice_um is not None:
            spacing = replace(spacing, slice_um=slice_um)
        could_lose_one = self.spacing and not self._judge(self.spacing, self.source)
        if spacing and choice.is_typed and could_lose_one and (why := self._judge(spacing, source)):
            raise OhxError(why)
        return spacing, source

    def _in_plane(self, choice: SpacingChoice) -> tuple[Spacing | None, SpacingSource]:
        if choice.source == "entered":
            axial_um = _micrometres(choice.axial)
            lateral_um = _micrometres(choice.lateral)
            if axial_um is None or lateral_um is None:
                raise OhxError("Type both the axial and the lateral spacing.")
            return Spacing(axial_um=axial_um, lateral_um=lateral_um), "entered"
        if choice.source == SCALE_BARS:
            return _from_bars(choice, self.scale_bars), "scale bar"
        if choice.source in PRESETS:
            shape = (slice_count(self._image), *self._middle_slice().region.shape)
            return PRESETS[choice.source].spacing(shape), "preset"
        if choice.source == "layer":
            spacing, source = spacing_of(self._image)
            if spacing is None:
                raise OhxError(
                    "This layer holds no spacing in units of length: type one, or pick a preset."
                )
            return spacing, source
        return None, "none"

    def _middle_slice(self) -> Scan:
        """It is kept for as long as the layer lies the same way."""
        axes = scan_axes(self._image)
        if self._middle is None or self._middle[0] != axes:
            pixels = slice_pixels(self._image, slice_count(self._image) // 2)
            self._middle = axes, Scan(pixels)
        return self._middle[1]
