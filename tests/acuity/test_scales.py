import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_ohx as ohx
from napari_ohx.acuity.inputs import parse_input
from napari_ohx.acuity.scales import logmar, snellen

WRITTEN = {
    "55": 55,
    " 55 letters": 55,
    "20/80": 55,
    "20 / 80": 55,
    "6/24": 55,
    "0.6 logMAR": 55,
    "LogMAR 0,6": 55,
    "0.25 decimal": 55,
    "20/40-2": 68,
    "20/40 +1": 71,
    "20/40−2": 68,
    "6/7,5": 80,
    "-0.1 logmar": 90,
    "20/2000": 0,
    "20/10+2": 100,
    "2 letters": 2,
}


@pytest.mark.parametrize(("text", "letters"), WRITTEN.items())
def test_acuity_as_people_write_it(text, letters):
    assert ohx.parse_acuity(text) == letters


def test_a_small_bare_number_needs_its_scale():
    assert [ohx.parse_acuity("1", scale) for scale in ("letters", "logmar", "decimal")] == [
        1,
        35,
        85,
    ]
    for text, scale in (("1", "auto"), ("0.5", "auto"), ("0.5", "letters")):
        with pytest.raises(ohx.OhxError, match="say which"):
            ohx.parse_acuity(text, scale)


@pytest.mark.parametrize(
    "text", ["CF", "cf 2ft", "HM", "hand motion", "Counting fingers", "LP", "NLP", "2.3 logMAR"]
)
def test_off_the_chart(text):
    with pytest.raises(ohx.OhxError, match="cannot predict"):
        ohx.parse_acuity(text)


@pytest.mark.parametrize(
    "text", ["101", "-5", "20/0", "80/20", "55 logMAR", "0 decimal", "nan", "good", "2027-06-12"]
)
def test_impossible_acuities(text):
    with pytest.raises(ohx.OhxError, match=r"impossible|not an acuity"):
        ohx.parse_acuity(text)


@given(st.integers(0, 100))
def test_scales_round_trip(letters):
    assert ohx.parse_acuity(f"{logmar(letters):.2f} logMAR") == letters
    assert abs(ohx.parse_acuity(snellen(letters)) - letters) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "1200",
        "1,200",
        "1.200 µm",
        "1\u202f200",
        "1,200.0",
        "\uff11200",
        "1200.",
        "1.200E+03",
        "1,200 mm",
    ],
)
def test_a_wide_hole_however_it_is_written(text):
    assert parse_input("mld_um", text) == 1200


@pytest.mark.parametrize("text", ["0.350", "1.2", "1.2005"])
def test_an_mld_in_unmarked_millimetres_is_refused(text):
    with pytest.raises(ohx.OhxError, match="must be from 10"):
        parse_input("mld_um", text)
