"""Rows of `capacity_decisions`: whom a team would reach, if it can see only so many patients."""

from collections.abc import Iterator

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.alerts import Course
from wardhouse.evaluation.metrics import AtHorizon, Tested
from wardhouse.modelling.learner import Row

CAPACITIES = (0.01, 0.02, 0.05, 0.1, 0.2)


def rows(cohort: Cohort, tested: Tested) -> Iterator[Row]:
    """Each cut-off is the same for all patients, so that groups show who is reached and who is not.

    With `stay`, it counts stays, and an event is reached if an alert warns of it.
    """
    if cohort.seems_to_be_moments:
        return
    are_points, validation = tested.predictions.are_points, tested.predictions.validation
    groupings = dict(cohort.subgroups) | (
        {cohort.study.site or "": cohort.site} if cohort.site is not None else {}
    )
    groups: list[tuple[Row, Tested]] = [({}, tested)]
    for variable, levels in groupings.items():
        groups += [
            ({"variable": variable, "level": level}, group)
            for level, group in tested.by(levels).items()
        ]
    for k, everyone in enumerate(tested.outcomes):
        if not everyone.weight.any():
            continue
        counted = Course.of(cohort, tested, everyone).stays if cohort.moments else everyone
        cutoffs: list[Row] = [
            {"rule": "top", "capacity": share, "cutoff": cutoff}
            for share, cutoff in zip(CAPACITIES, counted.cutoffs_for(CAPACITIES), strict=True)
        ]
        if not are_points:
            threshold = (
                everyone.threshold(cohort.study.threshold) if everyone.horizon else cohort.threshold
            )
            cutoffs.append({"rule": "threshold", "cutoff": threshold})
        for about, group in groups:
            at = group.outcomes[k]
            about = about | {"validation": validation, "horizon_days": at.horizon}
            is_reached = at.is_flagged
            if cohort.moments:
                course = Course.of(cohort, group, at)
                at, is_reached = course.stays, course.is_warned
            about |= _of_group(at, has_risks=not (are_points or cohort.moments))
            for rule in cutoffs:
                yield about | rule | _of_cutoff(at, rule["cutoff"], is_reached(rule["cutoff"]))


def _of_group(at: AtHorizon, *, has_risks: bool) -> Row:
    observed = at.share(at.observed == 1, at.weight > 0)
    return {
        "n_patients": len(at.risk),
        "n_events": at.n_events,
        "mean_risk": np.average(at.risk, weights=at.stands_for) if has_risks else np.nan,
        "observed_risk": observed[0],
    }


def _of_cutoff(at: AtHorizon, cutoff: float, is_reached: np.ndarray) -> Row:
    is_flagged, has_event = at.is_flagged(cutoff), at.observed == 1
    sensitivity, ppv = at.share(is_reached, has_event), at.share(has_event & is_reached, is_flagged)
    return {
        "n_flagged": is_flagged.sum(),
        "share_flagged": np.average(is_flagged, weights=at.stands_for),
        **dict(
            zip(("sensitivity", "sensitivity_lower", "sensitivity_upper"), sensitivity, strict=True)
        ),
        **dict(zip(("ppv", "ppv_lower", "ppv_upper"), ppv, strict=True)),
        "number_needed_to_contact": 1 / ppv[0] if ppv[0] else np.nan,
    }
