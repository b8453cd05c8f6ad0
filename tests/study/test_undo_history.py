import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_ohx.measurement.calipers import Caliper
from napari_ohx.study.grading import answers_in
from napari_ohx.study.undo_history import UndoHistory


def painted(case, index, column):
    labels = case.slices[index].labels.copy()
    labels[10:14, column] = 3
    return {index: labels}


def edited(case, kind, index, column):
    if kind == "stroke":
        return case.with_slice_labels(painted(case, index, column), "Ana")
    if kind == "carry":
        return case.with_carried(painted(case, index, column), case, "Ana")
    return case.with_caliper(index, "mld", Caliper((50, column), (50, column + 30)), "Ana")


def seen(case):
    return [(found.checksum, found.state, found.history.by_hand) for found in case.slices]


@given(
    st.lists(
        st.tuples(st.sampled_from(["stroke", "carry", "caliper"]), st.sampled_from([0, 4])),
        max_size=4,
    )
)
def test_undo_and_redo_go_through_every_state_in_turn(segmented, edits):
    history = UndoHistory()
    cases = [segmented]
    for column, (kind, index) in enumerate(edits):
        cases.append(edited(cases[-1], kind, index, column))
        history.note(*cases[-2:])
    states = [state for state, _ in itertools.groupby(map(seen, cases))]
    case = cases[-1]
    for expected in [*states[-2::-1], states[0]]:
        case, _ = history.undo(case, "Ana")
        assert seen(case) == expected
    for expected in [*states[1:], states[-1]]:
        case, _ = history.redo(case, "Ana")
        assert seen(case) == expected


def test_a_history_is_dropped_if_someone_else_changed_the_slice(segmented):
    history = UndoHistory()
    history.note(segmented, edited(segmented, "stroke", 0, 5))
    theirs = edited(segmented, "stroke", 0, 9)
    assert history.undo(theirs, "Ana") == (theirs, [])


def test_it_knows_a_slice_as_it_was_before_its_corrections(segmented):
    history = UndoHistory()
    case = segmented
    for column in range(3):
        before, case = case, edited(case, "stroke", 1, column)
        history.note(before, case)
    np.testing.assert_array_equal(history.labels_before(case, 1), segmented.slices[1].labels)


def test_a_carried_slice_is_kept_but_is_not_checked_until_a_person_works_on_it(segmented):
    case = edited(segmented, "carry", 1, 5)
    carried = case.slices[1]
    assert (carried.state, carried.is_checked, carried.has_persons_labels) == (
        "carried",
        False,
        True,
    )
    assert case.review_state == "in progress"
    assert edited(case, "stroke", 1, 6).slices[1].state == "edited"
    assert case.with_accepted(1, "Ana").slices[1].is_checked


def test_carrying_spares_a_slice_that_was_worked_on_during_the_preview(segmented):
    meanwhile = edited(segmented, "stroke", 1, 9).with_accepted(3, "Ana")
    proposal = painted(segmented, 1, 5) | painted(segmented, 3, 5)
    assert seen(meanwhile.with_carried(proposal, segmented, "Ana")) == seen(meanwhile)


def test_undoing_a_taken_reading_brings_back_the_answers_but_for_those_changed_since(segmented):
    own = segmented.with_typed({"graded_traction": "yes", "graded_comment": "mine"})
    other = edited(segmented, "stroke", 0, 5)
    other = other.with_typed({"graded_membrane": "yes", "graded_comment": "theirs"})
    taken = own.taking_over(other, "Cleo")
    history = UndoHistory()
    history.note(own, taken)

    undone, _ = history.undo(taken.with_typed({"graded_comment": "later"}), "Cleo")
    assert seen(undone) == seen(own)
    assert answers_in(undone.details) == {"graded_traction": "yes", "graded_comment": "later"}
    redone, _ = history.redo(undone, "Cleo")
    assert answers_in(redone.details) == {"graded_membrane": "yes", "graded_comment": "later"}
