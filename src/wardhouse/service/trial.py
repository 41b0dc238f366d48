"""What the list achieved: those whom it flagged, against the controls whom it would have. It is by intention
to treat. Nothing here touches a database or a file."""

import numpy as np
import pandas as pd

from wardhouse.evaluation.metrics import MIN_EVENTS, AtHorizon
from wardhouse.modelling.learner import Row
from wardhouse.stats import censoring
from wardhouse.stats.discrimination import Z_95
from wardhouse.stats.tables import difference_of_shares

# Standard errors. Of trials that are looked at every night, a third would pass the usual 2 at some time.
EVERY_NIGHT = 3.0
NO_CONTROLS = "There are no controls, so no effect of the list can be measured."
TOO_FEW = "Too few outcomes are known yet."


def effect(patients: pd.DataFrame, horizon: int | None) -> Row:
    """A row of `intervention_effects`, from the flagged patients' `is_control`, `control_share`, `person`,
    `is_treated`, `has_event`, `has_competing_event` and `days`."""
    row: Row = {"horizon_days": horizon, "conclusion": TOO_FEW, "is_effect_shown": False}
    shares, n_known = [], []
    for arm, is_in_it in {
        "listed": ~patients["is_control"],
        "controls": patients["is_control"],
    }.items():
        at = _outcomes(patients[is_in_it], horizon)
        shares.append(at.share(at.observed == 1, at.weight > 0))
        n_known.append((at.weight > 0).sum())
        row |= {
            f"n_{arm}": len(at.risk),
            f"n_events_{arm}": at.n_events,
            f"risk_{arm}": shares[-1][0],
        }
        row[f"share_treated_{arm}"] = patients["is_treated"][is_in_it].astype(float).mean()
    if min(n_known) < MIN_EVENTS:
        return row
    difference, lower, upper = difference_of_shares(*shares)
    towards_none = (difference - lower if difference > 0 else upper - difference) / Z_95
    is_shown = bool(abs(difference) > EVERY_NIGHT * towards_none)
    way = "lowered" if difference < 0 else "raised"
    conclusion = "No effect of the list has been shown."
    if is_shown:
        conclusion = f"The list {way} the risk of those whom it flagged."
    elif lower > 0 or upper < 0:
        conclusion = f"The list may have {way} the risk, but a trial that is looked at every night needs more."
    figures = {"risk_difference": difference, "ci_lower": lower, "ci_upper": upper}
    return row | figures | {"is_effect_shown": is_shown, "conclusion": conclusion}


def _outcomes(arm: pd.DataFrame, horizon: int | None) -> AtHorizon:
    """Each stands for those who entered under the same `control_share`, so that a change of it favours no arm."""
    stands_for = 1 / np.where(arm["is_control"], arm["control_share"], 1 - arm["control_share"])
    event = arm["has_event"].to_numpy(dtype=bool)
    observed, weight = event.astype(float), stands_for
    if horizon:
        days, competing = (
            arm["days"].to_numpy(dtype=float),
            arm["has_competing_event"].to_numpy(dtype=bool),
        )
        observed, weight = censoring.at_horizon(days, event, competing, horizon, stands_for)
    n_events, person = int((observed == 1).sum()), arm["person"].to_numpy()
    return AtHorizon(
        horizon, np.zeros(len(arm)), observed, weight, n_events, person, None, stands_for
    )
