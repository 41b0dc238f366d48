"""Rows of `capacity_decisions`: whom a team would reach, if it can see only so many patients."""

from collections.abc import Iterator

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.metrics import AtHorizon, Tested
from wardhouse.modelling.learner import Row

CAPACITIES = (0.01, 0.02, 0.05, 0.1, 0.2)


def rows(cohort: Cohort, tested: Tested) -> Iterator[Row]:
    """Each cut-off is the same for all patients, so that groups show who is reached and who is not."""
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
        highest_first = np.argsort(-everyone.risk)
        reached = everyone.stands_for[highest_first].cumsum()
        places = np.searchsorted(reached, np.array(CAPACITIES) * reached[-1] - 1e-9)
        cutoffs: list[Row] = [
            {"rule": "top", "capacity": share, "cutoff": everyone.risk[row]}
            for share, row in zip(CAPACITIES, highest_first[places], strict=True)
        ]
        if not are_points:
            threshold = (
                everyone.threshold(cohort.study.threshold) if everyone.horizon else cohort.threshold
            )
            cutoffs.append({"rule": "threshold", "cutoff": threshold})
        for about, group in groups:
            at = group.outcomes[k]
            about = (
                about
                | {"validation": validation, "horizon_days": at.horizon}
                | _of_group(at, are_points)
            )
            yield from (about | cutoff | _of_cutoff(at, cutoff["cutoff"]) for cutoff in cutoffs)


def _of_group(at: AtHorizon, are_points: bool) -> Row:
    observed = at.share(at.observed == 1, at.weight > 0)
    return {
        "n_patients": len(at.risk),
        "n_events": at.n_events,
        "mean_risk": np.nan if are_points else np.average(at.risk, weights=at.stands_for),
        "observed_risk": observed[0],
    }


def _of_cutoff(at: AtHorizon, cutoff: float) -> Row:
    is_flagged, has_event = at.is_flagged(cutoff), at.observed == 1
    sensitivity, ppv = at.share(is_flagged, has_event), at.share(has_event, is_flagged)
    return {
        "n_flagged": is_flagged.sum(),
        "share_flagged": np.average(is_flagged, weights=at.stands_for),
        **dict(
            zip(("sensitivity", "sensitivity_lower", "sensitivity_upper"), sensitivity, strict=True)
        ),
        **dict(zip(("ppv", "ppv_lower", "ppv_upper"), ppv, strict=True)),
        "number_needed_to_contact": 1 / ppv[0] if ppv[0] else np.nan,
    }
