"""grading.toml, in which a study changes its grading form and its rules for a second reading."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from napari_ohx.errors import OhxError
from napari_ohx.files import atomic_write
from napari_ohx.measurement.quantities import find_quantity
from napari_ohx.spreadsheets import column_key
from napari_ohx.study.grading import GradingRules, Question, SecondGraderSees

GRADING_FILE = "grading.toml"
_DEFAULT_FILE = Path(__file__).with_name("default_grading.toml")
_MOST_BYTES = 100_000
_MOST_CHOICES = 9  # each has a digit for its key


def read_grading(study: Path | None) -> GradingRules:
    """Return a study's rules, or the default ones."""
    parts = _read_parts(_DEFAULT_FILE)
    if study is None or not (study / GRADING_FILE).exists():
        return _as_rules(parts)
    path = study / GRADING_FILE
    try:
        own = _read_parts(path)
        for name in own.keys() - parts.keys():
            raise ValueError(f"'{name}' is none of {', '.join(parts)}.")
        return _as_rules(parts | own)
    except UnicodeDecodeError as error:
        raise OhxError(f"{path} is not UTF-8 text: save it with that encoding.") from error
    except (ValueError, OSError) as error:
        raise OhxError(f"{path}: {error}") from error


def grading_file_of(study: Path) -> Path:
    """Return the study's file, which starts as a copy of the default."""
    path = study / GRADING_FILE
    if not path.exists():
        with atomic_write(path) as draft:
            draft.write_bytes(_DEFAULT_FILE.read_bytes())
    return path


def _read_parts(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"It is over {_MOST_BYTES // 1000} kB.")
    return _parsed(path.read_text(encoding="utf-8-sig"))


@lru_cache(maxsize=4)
def _parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def _as_rules(parts: dict[str, Any]) -> GradingRules:
    sees = parts["second_grader_sees"]
    if sees not in get_args(SecondGraderSees):
        raise ValueError(f"second_grader_sees must be {' or '.join(get_args(SecondGraderSees))}.")
    for name in ("questions", "limits"):
        if not isinstance(parts[name], dict):
            raise ValueError(f"{name} must be a section, which starts with the line [{name}].")
    questions = tuple(_as_question(title, given) for title, given in parts["questions"].items())
    if len({question.column for question in questions}) < len(questions):
        raise ValueError("Two questions differ only in letter case or punctuation.")
    limits = {name: _as_limit(name, given) for name, given in parts["limits"].items()}
    return GradingRules(questions, limits, sees)


def _as_question(title: str, given: object) -> Question:
    if title == "second_grader_sees":
        raise ValueError("second_grader_sees must stand at the top, above every [section].")
    if not column_key(title):
        raise ValueError(f"The question '{title}' needs a letter or a digit in its title.")
    if given == "text":
        return Question(title, ())
    if isinstance(given, list) and all(type(choice) in (str, int) for choice in given):
        choices = tuple(str(choice).strip() for choice in given)
        different = {choice.lower() for choice in choices if choice}
        if 2 <= len(different) == len(choices) <= _MOST_CHOICES:
            return Question(title, choices)
    raise ValueError(
        f"The question '{title}' must be \"text\", or a list of two to nine different choices, "
        'as in ["no", "yes"].'
    )


def _as_limit(name: str, given: object) -> float:
    quantity = find_quantity(name)
    if quantity is None or quantity.digits is None:
        raise ValueError(f"The limit '{name}' is no measured number: use a column such as mld_um.")
    if isinstance(given, bool) or not isinstance(given, int | float) or not given >= 0:
        raise ValueError(f"The limit '{name}' must be a number, 0 or more, with no unit.")
    return float(given)
