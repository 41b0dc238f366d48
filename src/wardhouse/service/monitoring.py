"""What became of each month's patients, in all and by group. Nothing here touches a database or a file."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from wardhouse.modelling.learner import Row
from wardhouse.service.record import CONFOUNDED, Record


def rows(record: Record, horizon: int | None, groups: pd.DataFrame) -> Iterator[Row]:
    """Its patients also have `is_flagged`. `groups` has a `variable` and `level` for each `patient`."""
    if horizon:
        column = record.horizons.index(horizon)
        record = replace(record, risks=record.risks[:, [column]], horizons=(horizon,))
    months = record.patients["day"].to_numpy().astype("datetime64[D]").astype("datetime64[M]")
    by_group: list[tuple[Row, np.ndarray]] = [({}, np.ones(len(months), dtype=bool))]
    for (variable, level), members in groups.groupby(["variable", "level"]):
        is_member = record.patients["patient"].isin(members["patient"]).to_numpy()
        by_group.append(({"variable": variable, "level": level}, is_member))
    for group, is_member in by_group:
        for month in np.unique(months[is_member]):
            about = group | {"month": month.astype("datetime64[D]").item(), "horizon_days": horizon}
            yield from (about | row for row in _figures(record.take(is_member & (months == month))))


def _figures(record: Record) -> Iterator[Row]:
    [at] = record.tested.outcomes
    is_known, has_event = at.weight > 0, at.observed == 1
    if not is_known.any():
        return
    figures = {"observed_risk": at.share(has_event, is_known)}
    if not record.are_points:
        expected = float(np.average(at.risk, weights=at.stands_for))
        figures["expected_risk"] = expected, np.nan, np.nan
        figures["observed_to_expected"] = tuple(
            np.divide(figures["observed_risk"], expected or np.nan)
        )
    auc = record.tested.auc_at(at)
    figures["auc"] = auc.value, *auc.interval(0, 1)
    if (has_rule := record.patients["is_flagged"].notna().to_numpy()).any():
        is_flagged = record.patients["is_flagged"].fillna(False).to_numpy(dtype=bool)
        figures["sensitivity"] = at.share(is_flagged, has_event & has_rule)
        figures["ppv"] = at.share(has_event, is_flagged)
    about = {"n_patients": is_known.sum(), "n_events": at.n_events}
    about["note"] = CONFOUNDED if record.patients["is_confounded"].any() else None
    for metric, values in figures.items():
        yield (
            about
            | {"metric": metric}
            | dict(zip(("estimate", "ci_lower", "ci_upper"), values, strict=True))
        )
