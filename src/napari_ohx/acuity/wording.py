"""A forecast in words, the same in the dock, the report and the terminal."""

from napari_ohx.acuity.inputs import ALL_INPUTS
from napari_ohx.acuity.outlook import CONDITION, Outlook, can_gain
from napari_ohx.acuity.scales import logmar, snellen


def chance(probability: float) -> str:
    """Write a probability. So few patients support no figure nearer to certainty than 5%."""
    if probability < 0.05:
        return "< 5%"
    if probability > 0.95:
        return "> 95%"
    return f"{probability:.0%}"


def chance_of_gain(probability: float, baseline_letters: float) -> str:
    """Write the chance of gaining 15 letters, or that the chart has no room for them."""
    return chance(probability) if can_gain(baseline_letters) else "none: past the top of the chart"


def on_every_scale(letters: float) -> str:
    """Write an acuity as letters, logMAR and Snellen."""
    return f"{letters:.0f} letters (logMAR {logmar(round(letters)):.2f}, {snellen(letters)})"


def today(outlook: Outlook) -> str:
    """Write the acuity before surgery."""
    when = "Today" if outlook.two_week_letters is None else "Before surgery"
    return f"{when}: {on_every_scale(outlook.baseline_letters)}"


def expected(outlook: Outlook) -> str:
    """Write the expected acuity, with its condition."""
    return f"At {outlook.months} months, {CONDITION}: {on_every_scale(outlook.letters)}"


def interval(outlook: Outlook) -> str:
    """Write the 80% interval on every scale."""
    low, high = (round(end) for end in outlook.interval_80)
    scales = f"logMAR {logmar(low):.2f} to {logmar(high):.2f}, {snellen(low)} to {snellen(high)}"
    return f"80% interval: {low} to {high} letters ({scales})"


def chances(outlook: Outlook) -> list[str]:
    """Write the chances of gaining 15 letters and of reaching 70, a line each."""
    gain = chance_of_gain(outlook.p_gain_15, outlook.baseline_letters)
    return [
        f"Chance of gaining 15 letters: {gain}",
        f"Chance of reaching 70 letters (20/40): {chance(outlook.p_reach_70)}",
    ]


def recovery(outlook: Outlook) -> str:
    """Write the expected letters at each visit, with their 80% intervals."""
    terms = []
    for point in outlook.recovery:
        low, high = point.interval_80
        terms.append(f"{point.letters:.0f} ({low:.0f} to {high:.0f}) at {point.months} months")
    return f"Recovery, in letters: {', '.join(terms)}."


def contributions(outlook: Outlook) -> str:
    """Write what each input adds to a typical patient's forecast."""
    terms = (
        f"{ALL_INPUTS[name].title} {letters:+z.1f}"
        for name, letters in outlook.contributions.items()
    )
    return f"Letters against a typical patient: {', '.join(terms)}."


def basis(outlook: Outlook) -> list[str]:
    """Write which visits the 2-week acuity and a calibration changed, a line each."""
    lines = []
    if outlook.two_week_letters is not None:
        visits = [str(point.months) for point in outlook.recovery if point.uses_two_weeks]
        lines.append(
            f"The 2-week acuity, {outlook.two_week_letters:.0f} letters, counts only at "
            f"{' and '.join(visits)} months: it did not improve later forecasts."
        )
    if visits := [str(point.months) for point in outlook.recovery if point.is_recalibrated]:
        lines.append(f"Recalibrated on your clinic's outcomes at {' and '.join(visits)} months.")
    return lines


def closure(outlook: Outlook) -> list[str]:
    """Write the published closure rate for a hole of this size, as one line or none."""
    series = outlook.closure
    if series is None:
        return []
    holes = f"{series.eyes} holes" if series.eyes else "holes"
    return [
        f"Published, and not a prediction for this eye: {series.rate:.0%} of {holes} "
        f"{series.sizes} closed ({series.source})."
    ]


def details(outlook: Outlook) -> list[str]:
    """Write all that follows the expected acuity and its interval, but for the cautions."""
    return [
        today(outlook),
        *chances(outlook),
        *closure(outlook),
        recovery(outlook),
        contributions(outlook),
        *basis(outlook),
    ]


def importance(shares: dict[str, float]) -> str:
    """Write each input's share of a logistic regression's weights."""
    terms = []
    for name, share in shares.items():
        title = ALL_INPUTS[name].title if name in ALL_INPUTS else "the CNN"
        terms.append(f"{title} {share:.0%}")
    return f"Importance: {', '.join(terms)}."
