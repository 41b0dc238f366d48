"""What became of each month's patients, in all and by group. Nothing here touches a database or a file."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Row
from wardhouse.service.record import CONFOUNDED, Record


def rows(record: Record, horizon: int | None, groups: pd.DataFrame) -> Iterator[Row]:
    """Its patients also have `is_flagged`. `groups` has the `patients` of each `variable` and `level`."""
    if horizon:
        column = record.horizons.index(horizon)
        record = replace(record, risks=record.risks[:, [column]], horizons=(horizon,))
    day, patient, flag, is_confounded = (
        record.patients[name].to_numpy()
        for name in ("day", "patient", "is_flagged", "is_confounded")
    )
    months = day.astype("datetime64[D]").astype("datetime64[M]")
    by_group: list[tuple[Row, np.ndarray]] = [({}, np.ones(len(months), dtype=bool))]
    for variable, level, members in groups.itertuples(index=False):
        is_member = pd.Index(patient).isin(members)
        by_group.append(({"variable": variable, "level": level}, is_member))
    for group, is_member in by_group:
        for month in np.unique(months[is_member]):
            chosen = is_member & (months == month)
            about = group | {"month": month.astype("datetime64[D]").item(), "horizon_days": horizon}
            about["note"] = CONFOUNDED if is_confounded[chosen].any() else None
            yield from (about | row for row in _figures(record.tested.take(chosen), flag[chosen]))


def _figures(tested: Tested, flag: np.ndarray) -> Iterator[Row]:
    """`flag` is 1, 0 or, where there was no rule, NaN."""
    [at] = tested.outcomes
    is_known, has_event = at.weight > 0, at.observed == 1
    if not is_known.any():
        return
    figures = {"observed_risk": at.share(has_event, is_known)}
    if not tested.predictions.are_points:
        expected = float(np.average(at.risk, weights=at.stands_for))
        figures["expected_risk"] = expected, np.nan, np.nan
        figures["observed_to_expected"] = tuple(
            np.divide(figures["observed_risk"], expected or np.nan)
        )
    auc = tested.auc_at(at)
    figures["auc"] = auc.value, *auc.interval(0, 1)
    if (has_rule := ~np.isnan(flag)).any():
        figures["sensitivity"] = at.share(flag == 1, has_event & has_rule)
        figures["ppv"] = at.share(has_event, flag == 1)
    about = {"n_patients": is_known.sum(), "n_events": at.n_events}
    for metric, (estimate, lower, upper) in figures.items():
        yield about | {"metric": metric, "estimate": estimate, "ci_lower": lower, "ci_upper": upper}
