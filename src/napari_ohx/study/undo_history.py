"""One undo history for all of a case's labels and calipers, whatever changed them."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from napari_ohx.study.case import Case
from napari_ohx.study.case_slice import CaseSlice, History
from napari_ohx.study.details import VisitDetails
from napari_ohx.study.grading import answers_in

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class _Side:
    """A slice before a change, or after it. It holds only the pixels that changed."""

    checksum: int
    values: np.ndarray
    history: History


@dataclass(frozen=True, eq=False)
class _SliceChange:
    places: np.ndarray
    before: _Side
    after: _Side

    @classmethod
    def between(cls, before: CaseSlice, after: CaseSlice) -> "_SliceChange":
        places = np.flatnonzero(before.labels != after.labels).astype(np.uint32)
        sides = (_Side(s.checksum, s.labels.flat[places], s.history) for s in (before, after))
        return cls(places, *sides)

    def reversed(self) -> "_SliceChange":
        return _SliceChange(self.places, self.after, self.before)

    def taken_back(self, labels: np.ndarray) -> np.ndarray:
        earlier = labels.copy()
        earlier.flat[self.places] = self.before.values
        return earlier


@dataclass(frozen=True, eq=False)
class _Step:
    """Changes to slices. Taking over another reading changes the form's answers with them."""

    slices: dict[int, _SliceChange]
    details_before: VisitDetails
    details_after: VisitDetails

    def reversed(self) -> "_Step":
        slices = {index: change.reversed() for index, change in self.slices.items()}
        return _Step(slices, self.details_after, self.details_before)

    def with_answers_taken_back(self, details: VisitDetails) -> VisitDetails:
        """An answer that has been changed since stays."""
        before, after, now = map(answers_in, (self.details_before, self.details_after, details))
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        return details.with_typed(
            {name: before.get(name, "") for name in changed if now.get(name) == after.get(name)}
        )


class UndoHistory:
    """It holds no case, so it is cheap to keep for an eye that has been put away."""

    def __init__(self) -> None:
        self._done: deque[_Step] = deque(maxlen=_MOST_STEPS)
        self._undone: deque[_Step] = deque()

    def note(self, before: Case, after: Case) -> None:
        """Make one step of the difference, if labels, calipers or answers differ."""
        slices = {
            index: _SliceChange.between(old, new)
            for index, (old, new) in enumerate(zip(before.slices, after.slices, strict=True))
            if _is_undoable(old, new)
        }
        if slices or answers_in(before.details) != answers_in(after.details):
            self._done.append(_Step(slices, before.details, after.details))
            self._undone.clear()

    def undo(self, case: Case, grader: str) -> tuple[Case, list[int]]:
        """Return the case without its last step, and the slices that this changes."""
        return self._take_back(self._done, self._undone, case, grader)

    def redo(self, case: Case, grader: str) -> tuple[Case, list[int]]:
        return self._take_back(self._undone, self._done, case, grader)

    def labels_before(self, case: Case, index: int) -> np.ndarray:
        """Return a slice's labels before the edits that are remembered, back to the model's own."""
        now = case.slices[index]
        predicted = now.history.prediction.checksum if now.history.prediction else None
        labels = now.labels
        checksum = now.checksum
        changes = (step.slices[index] for step in reversed(self._done) if index in step.slices)
        for change in changes:
            if checksum == predicted or checksum != change.after.checksum:
                break
            labels = change.taken_back(labels)
            checksum = change.before.checksum
        return labels

    def _take_back(
        self, source: deque[_Step], other: deque[_Step], case: Case, grader: str
    ) -> tuple[Case, list[int]]:
        if not source:
            return case, []
        step = source.pop()
        slices = step.slices
        if not all(_fits(change.after, case.slices[index]) for index, change in slices.items()):
            # Someone else has saved the case meanwhile. Old pixels must not be mixed into theirs.
            source.clear()
            other.clear()
            return case, []
        other.append(step.reversed())
        labels = {index: slices[index].taken_back(case.slices[index].labels) for index in slices}
        case = case.with_slice_labels(labels, grader)
        for index, change in slices.items():
            case = case.with_marks_of(index, change.before.history)
        return case.with_details(step.with_answers_taken_back(case.details)), list(slices)


def _is_undoable(old: CaseSlice, new: CaseSlice) -> bool:
    if old.state == "empty" and new.is_as_predicted and new.history.prediction:
        return False  # a first segmentation: a whole volume's pixels would swamp the history
    return old.checksum != new.checksum or old.history.by_hand != new.history.by_hand


def _fits(side: _Side, case_slice: CaseSlice) -> bool:
    has_its_labels = side.checksum == case_slice.checksum
    return has_its_labels and side.history.by_hand == case_slice.history.by_hand
