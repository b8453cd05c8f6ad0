"""The facts that place a scan in a study: whose it is, which eye, which visit and which line."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

from napari_ohx.spreadsheets import column_key
from napari_ohx.study.visit_times import visit_key


def subject_key(subject: str) -> str:
    """Spell a subject so that `p01` is `P01`, and `007` is the `7` that Excel made of it."""
    text = unicodedata.normalize("NFKC", subject).strip().casefold()
    digits = text.removesuffix(".0")
    if digits.isdecimal():
        return digits.lstrip("0") or "0"
    return text


@dataclass(frozen=True)
class Fact:
    """One row of `FACTS`. Patterns, tables, measurements.csv and the window follow from it."""

    column: str
    title: str
    pattern_field: str
    other_columns: tuple[str, ...] = ()
    """What clinics' tables call it."""
    choices: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each value, and the ways that people write it. Without choices, it is free text."""
    key: Callable[[str], str] = str.casefold
    """Two values with the same key mean the same."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, *self.other_columns

    def read(self, text: str) -> str | None:
        """Return the value that a person means, or None if it is none of the choices."""
        text = text.strip()
        if not self.choices or not text:
            return text
        written = column_key(unicodedata.normalize("NFKC", text).replace(".", ""))
        for value, spellings in self.choices.items():
            if written in spellings:
                return value
        return None

    def are_same(self, first: str, second: str) -> bool:
        return self.key(first) == self.key(second)


SUBJECT = Fact(
    "subject",
    "Subject",
    "subject",
    ("subject_id", "patient", "patient_id", "participant", "participant_id", "study_id"),
    key=subject_key,
)
SIDE = Fact(
    "laterality",
    "Side",
    "side",
    ("side", "eye"),
    choices={
        "OD": ("od", "r", "re", "right", "right_eye"),
        "OS": ("os", "l", "le", "left", "left_eye", "og"),
    },
)
VISIT = Fact("visit", "Visit", "visit", ("timepoint", "time_point"), key=visit_key)
LINE = Fact(
    "line",
    "Line",
    "line",
    ("scan_line",),
    choices={
        "horizontal": ("h", "hor", "horiz", "horizontal"),
        "vertical": ("v", "ver", "vert", "vertical"),
    },
)

FACTS = {fact.column: fact for fact in (SUBJECT, SIDE, VISIT, LINE)}

ID_COLUMN = "id"
"""It is the subject only where nothing else is, since it may as well number scans or rows."""
