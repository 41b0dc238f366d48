"""Follow-up in whole weeks, months or years, set against horizons in days.

Twelve months are 365.25 days. Taken at its word, an event in month 12 would miss the horizon 365, and
a patient who was followed for 52 weeks would not have reached it.
"""

from collections import defaultdict
from typing import NamedTuple

from wardhouse.spec.outcome import DAYS_IN, TOLERANCE
from wardhouse.spec.study import Study

# The defaults, and those that an imported model may bring.
USUAL_HORIZONS = (30, 90, 180, 183, 365, 730, 1095, 1096, 1825, 1826, 3650, 3653)
STEPS = {"weeks": DAYS_IN["weeks"], "months": DAYS_IN["months"], "years": DAYS_IN["months"]}


class RoundTime(NamedTuple):
    """A whole number of weeks or months that is another name for some horizons."""

    days: float
    if_ended: float  # an event then has happened by each of them
    if_censored: float  # and a patient who was last seen then has reached each


def round_times(study: Study) -> list[RoundTime]:
    if not (step := STEPS.get(study.outcome.time_unit)):
        return []
    asked = (horizon for settings in study.chosen.values() for horizon in settings.named_horizons())
    horizons_by_days = defaultdict(list)
    for horizon in sorted({*USUAL_HORIZONS, *asked, *filter(None, [study.outcome.within_days])}):
        days = step * round(horizon / step)
        if abs(days - horizon) <= TOLERANCE * horizon:
            horizons_by_days[days].append(horizon)
    return [
        RoundTime(days, min(days, *horizons), max(days, *horizons))
        for days, horizons in horizons_by_days.items()
    ]
