"""Whether a model holds as time passes: the outcome's trend, and its results on the latest patients."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.checks import calibration
from wardhouse.evaluation.checks.ranking import MAX_OPTIMISM
from wardhouse.evaluation.checks.verdict import ALPHA, Check
from wardhouse.evaluation.metrics import Tested

MAX_OVERLAP = 0.2


def trend(cohort: Cohort) -> Iterator[Check]:
    column = cohort.dated_by
    if not cohort.trend:
        if cohort.study.at:
            yield Check("calendar", "passed", "The outcome shows no trend over the calendar.")
        return
    levels = cohort.trend.levels
    ratio, noun = np.exp(-levels.mean()), "odds are" if cohort.labelled.days is None else "rate is"
    course = "fallen" if levels[0] > 0 else "risen"
    course = course if abs(levels[0]) > np.abs(levels).max() / 2 else "moved up and down"
    facts = (
        f"has {course} over the calendar: for like patients, its latest {noun} {ratio:.2g} times the "
        "average over that time."
    )
    if column:
        message = (
            f"Going by `{column}`, the outcome's trend is not allowed for. It {facts} Set `at` to that "
            "column, or to whenever each prediction is made, so that new patients get the latest level."
        )
    else:
        message = (
            f"The outcome has a trend. It {facts} Risks are at that latest level, and do not follow it "
            "further, so refit often. If the latest outcomes are not all in yet, set `known_when`."
        )
    yield Check("calendar", "caution", message, float(-levels.mean()))


def overlap(cohort: Cohort) -> Iterator[Check]:
    if cohort.overlap > MAX_OVERLAP:
        message = (
            f"Going by `{cohort.dated_by}`, many of the training patients' events fall in the test period, "
            "which may flatter its figures there. Set `at` to that column, or to whenever each prediction "
            "is made, so that their follow-up ends where that period begins."
        )
        yield Check("temporal", "caution", message)


def latest_patients(latest: Tested, held_out: Tested) -> Check:
    """The temporal validation, against the cross-validation."""
    z, at = -ndtri(ALPHA / 4), latest.leading
    # The earlier patients' model has an error of its own.
    widening = np.sqrt(len(held_out.event) / max(1, len(held_out.event) - len(latest.event)))
    faults = [
        f"its risks were {fault.words}"
        for fault in calibration.faults(at, z, widening)
        if fault.is_shown
    ]
    ranking, usual = latest.ranking, held_out.ranking.value
    if usual - ranking.value > max(MAX_OPTIMISM, z * ranking.std_error):
        faults.append(
            f"its {latest.ranking_name} was {ranking.value:.2f}, against {usual:.2f} in the folds"
        )
    if not faults:
        message = "Fitted on the earlier patients, it is not shown to do worse on the latest."
        return Check("temporal", "passed", message, ranking.value)
    message = (
        f"Fitted on the earlier patients and tested on the latest, {' and '.join(faults)}. Expect the "
        "same of the patients to come, and refit often."
    )
    return Check("temporal", "caution", message, ranking.value)
