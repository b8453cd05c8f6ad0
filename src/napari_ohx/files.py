"""Writing files safely: whole or not at all, and with nothing that a spreadsheet would run."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft path to write to, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def as_plain_text(cell: str) -> str:
    """Mark a cell that a spreadsheet would take for a formula. A signed number is left as it is."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-][\d.,]*", cell)
    return f"'{cell}" if is_formula else cell
