"""The legend, the table of measurements, and the remarks above it."""

from magicgui.widgets import Label

from napari_ohx.measurement.measurements import Measurements
from napari_ohx.scans.tissue import TISSUE_COLOURS, TISSUE_NAMES
from napari_ohx.widgets.controls import Message, column, compact_table, fill_table


def table_rows(size: Measurements, is_volume: bool) -> dict[str, str]:
    def length(name: str) -> str | None:
        return _with_unit(getattr(size, f"{name}_um"), ".0f", "µm") or _with_unit(
            getattr(size, f"{name}_px"), ".1f", "px"
        )

    def area(um2: float | None, px: int) -> str:
        return f"{px} px" if um2 is None else f"{um2 / 1e6:.3f} mm²"

    rows = {
        "Minimum diameter (MLD)": length("mld"),
        "Size class (IVTS)": size.size_class,
        "Base diameter": length("base_diameter"),
        "Height": length("height"),
        "Inner opening": length("inner_opening"),
        "MHI (height / base)": _with_unit(size.mhi, ".2f"),
        "THI (height / MLD)": _with_unit(size.thi, ".2f"),
        "DHI (MLD / base)": _with_unit(size.dhi, ".2f"),
        "Hole area": area(size.hole_area_um2, size.hole_area_px) if size.hole_area_px else None,
        "Cyst area": area(size.cyst_area_um2, size.cyst_area_px),
        "Cysts": str(size.cyst_count),
        "Slices with the hole": str(size.hole_slice_count) if is_volume else None,
        "Hole volume": _with_unit(size.hole_volume_mm3 or None, ".4f", "mm³"),
        "Cyst volume": _with_unit(size.cyst_volume_mm3, ".4f", "mm³"),
    }
    return {name: text for name, text in rows.items() if text is not None}


def _with_unit(value: float | None, style: str, unit: str = "") -> str | None:
    return None if value is None else f"{value:{style}} {unit}".strip()


class ResultsPanel:
    def __init__(self) -> None:
        swatches = (
            f'<span style="color:{colour}">■</span>&nbsp;{TISSUE_NAMES[tissue]}'
            for tissue, colour in TISSUE_COLOURS.items()
        )
        self.legend = Label(value=" &nbsp; ".join(swatches), tooltip="Labels 1 to 4, in this order")
        self.headline, self.remarks = Message(bold=True), Message()
        self.table = compact_table()
        self.widget = column(self.headline, self.remarks, self.legend, self.table)
        self.widget.native.layout().setStretchFactor(self.table.native, 1)

    def display(self, headline: str, remarks: list[str], rows: dict[str, str]) -> None:
        self.headline.say(headline)
        self.remarks.say("\n".join(remarks))
        fill_table(self.table, ("Measurement", "Value"), [list(row) for row in rows.items()])
