"""The parts that every dock is built from."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox, Container, FileEdit, Label, ProgressBar, PushButton, Table, Widget
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QComboBox,
    QFrame,
    QHeaderView,
    QScrollArea,
    QSizePolicy,
    QStyledItemDelegate,
    QToolButton,
    QWidget,
)

from napari_ohx.segmentation.model_file import SHIPPED_MODELS
from napari_ohx.widgets.worker import Worker

if TYPE_CHECKING:
    from napari.components import ViewerModel
    from napari.layers import Layer

_WIDTH_PX, _LABEL_PX, _ROW_PX = 350, 56, 20
_FEWEST_ROWS = 4
_SETTLE_MS = 120
_FROM_FILE = "From a file…"


def row(*widgets: Widget) -> Container:
    return _tight(Container(widgets=widgets, layout="horizontal", labels=False))


def column(*widgets: Widget) -> Container:
    return _tight(Container(widgets=widgets, labels=False))


def labelled(text: str, widget: Widget) -> Container:
    caption = Label(value=text)
    caption.min_width = caption.max_width = _LABEL_PX
    return row(caption, widget)


def _tight(container: Container) -> Container:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def combo(choices: Any, tooltip: str) -> ComboBox:
    """A drop-down list that a long entry cannot widen."""
    box = ComboBox(choices=choices, tooltip=tooltip)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def layer_combo(
    viewer: "ViewerModel", accepts: Callable[["Layer"], bool], tooltip: str, optional: bool = False
) -> ComboBox:
    none = [("None", None)] * optional
    return combo(lambda _: none + [(layer.name, layer) for layer in viewer.layers if accepts(layer)], tooltip)


def set_quietly(control: Any, value: object) -> None:
    """Show a value without it counting as a person's change, or moving their cursor."""
    if control.value != value:
        with control.changed.blocked():
            control.value = value


def folded(title: str, content: QWidget) -> QToolButton:
    """Hide `content`, and return the button that shows it. superqt's fold clips text that wraps."""
    button = QToolButton()
    button.setCheckable(True)
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def unfold(is_open: bool) -> None:
        button.setText(f"{'▾' if is_open else '▸'} {title}")
        content.setVisible(is_open)

    button.toggled.connect(unfold)
    unfold(False)
    return button


class Message(Label):
    """Wrapping text, hidden when empty. A file's name or an error shows as the plain text that it is."""

    def __init__(self, bold: bool = False) -> None:
        super().__init__(visible=False)
        self.native.setWordWrap(True)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.native.setStyleSheet("font-weight: bold" if bold else "")

    def say(self, text: str) -> None:
        self.value, self.visible = text, bool(text)


def compact_table(show_headings: bool = False) -> Table:
    table = Table()
    table.read_only, table.min_height = True, (_FEWEST_ROWS + show_headings) * _ROW_PX + 6
    table.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
    table.native.setStyleSheet("QTableWidget::item, QHeaderView::section { padding: 0 3px }")
    table.native.setItemDelegate(QStyledItemDelegate(table.native))  # magicgui's own would reformat numbers
    across, down = table.native.horizontalHeader(), table.native.verticalHeader()
    across.setVisible(show_headings)
    across.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    down.hide()
    down.setMinimumSectionSize(_ROW_PX)
    down.setDefaultSectionSize(_ROW_PX)
    return table


def fill_table(table: Table, headings: tuple[str, ...], rows: list[list[str]]) -> None:
    table.value = {heading: [cells[index] for cells in rows] for index, heading in enumerate(headings)}
    table.native.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)


class ModelChooser:
    def __init__(self) -> None:
        self.name = combo([*SHIPPED_MODELS, _FROM_FILE], "fast suits a laptop. unet48, the paper's, is far slower.")
        self.file = FileEdit(filter="*.safetensors", visible=False)
        self.device = combo(["auto", "cpu", "cuda", "mps"], "The device: auto takes the fastest")
        self.widget = column(labelled("Model", row(self.name, self.device)), self.file)
        self.name.changed.connect(lambda name: setattr(self.file, "visible", name == _FROM_FILE))

    @property
    def value(self) -> str:
        return str(self.file.value) if self.name.value == _FROM_FILE else self.name.value

    @value.setter
    def value(self, model: str) -> None:
        if model not in SHIPPED_MODELS:
            self.file.value = Path(model)
        self.name.value = model if model in SHIPPED_MODELS else _FROM_FILE


class Dock(QScrollArea):
    """A column of controls that runs one job at a time, with progress, Cancel and a status line."""

    def __init__(self, viewer: "ViewerModel") -> None:
        super().__init__()
        self._viewer, self.worker = viewer, Worker(self)
        self.status = Message()
        self.cancel_button, self.progress = (PushButton(text="Cancel", enabled=False), ProgressBar(visible=False))
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.setInterval(_SETTLE_MS)
        self._settle.timeout.connect(self._refresh)
        self.cancel_button.changed.connect(lambda: self._cancel("Cancelled."))
        self.worker.busy_changed.connect(self._on_busy)
        self.worker.progressed.connect(self._on_progress)
        self.worker.failed.connect(self._on_failure)
        viewer.layers.events.inserted.connect(self._on_layers)
        viewer.layers.events.removed.connect(self._on_layers)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH_PX, 640)

    def _lay_out(self, *widgets: Widget, stretch: Widget | None = None) -> None:
        self._form = column(*widgets)
        self._form.margins = (6, 2, 6, 2)
        if stretch is not None:
            self._form.native.layout().setStretchFactor(stretch.native, 1)
        self.setWidget(self._form.native)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(_WIDTH_PX)

    def _on_layers(self) -> None:
        """Take note of layers that came or went."""
        raise NotImplementedError

    def _refresh(self) -> None:
        """Show the layers as they are now."""
        raise NotImplementedError

    def _show_controls(self) -> None:
        """Enable what can be used now."""
        raise NotImplementedError

    def _refresh_soon(self) -> None:
        """Refresh once a burst of changes, such as a brush stroke, is over."""
        self._settle.start()

    def _cancel(self, message: str) -> None:
        self.worker.cancel()
        self.status.say(message)

    def _on_busy(self, busy: bool) -> None:
        self.cancel_button.enabled = self.progress.visible = busy
        self.progress.value = 0
        self._show_controls()

    def _on_progress(self, done: int, total: int) -> None:
        self.progress.max = total
        self.progress.value = done

    def _on_failure(self, message: str) -> None:
        self.status.say(message)
        self._refresh_soon()
