"""Simulated wards that act on their lists. `validity.py` runs these."""

import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

from wardhouse.learners.existing.learners import recalibrated
from wardhouse.learners.existing.models import GivenModel
from wardhouse.service import arms, trial
from wardhouse.service.record import Record
from wardhouse.spec.serve import Flag
from wardhouse.stats.calibration import log_odds
from wardhouse.stats.discrimination import auc

sys.path += [
    str(Path(__file__).parents[1] / f"tests{name}") for name in ("", "/history", "/service")
]
from acted_on import WITHIN, Hospital, simulated

N_RUNS, N_A_DAY, N_DAYS, CONTROL_SHARE, LOOKS = 1000, 50, 180, 0.1, range(30, 181, 5)
GRID = np.sin(1000.0 * np.arange(0, 20_000, 97))


def ward(seed, effect, flag, drift=0.0, drift_from=0):
    """Half a year of discharges, scored by their true risk but for each person's frailty."""
    random, day = np.random.default_rng(seed), np.arange(N_DAYS).repeat(N_A_DAY)
    stays = simulated(random, len(day), drift * (day >= drift_from)).assign(day=day)
    known = (-1.5 + 0.08 * (stays.age - 70) - 0.15 * (stays.sodium - 138)).to_numpy()
    levels = np.linspace(known.min(), known.max(), 200)
    stays["risk"] = np.interp(known, levels, expit(levels[:, None] + 0.4 * GRID).mean(axis=1))
    stays["risk"] += random.random(len(day)) * 1e-9
    stays["is_control"] = arms.are_controls(f"ward {seed}", stays.mrn, CONTROL_SHARE)
    lists = [stays] if flag.risk else (tonight for _, tonight in stays.groupby("day"))
    stays = stays.join(pd.concat(arms.flags(flag, s.risk, s.risk > 0, s.is_control) for s in lists))
    stays["is_treated"] = stays.is_flagged & ~stays.is_control
    return stays.assign(
        y=stays.luck < stays.true_risk * np.where(stays.is_treated, effect, 1),
        person=stays.mrn.str[1:].astype(int),
        control_share=CONTROL_SHARE,
        weight=1 / CONTROL_SHARE,
        is_confounded=False,
        has_competing_event=False,
    ).sort_values("person")


def known_by(stays, day, is_timed):
    followed = day - stays.day
    if not is_timed:
        return stays[followed >= WITHIN].assign(has_event=stays.y)
    has_event = stays.y & (stays.days <= followed)
    return stays.assign(
        has_event=has_event, days=stays.days.where(has_event, followed.clip(upper=WITHIN))
    )[followed > 0]


def record_of(stays, is_timed):
    controls = stays[stays.is_control]
    return Record(controls, controls[["risk"]].to_numpy(), (WITHIN,) * is_timed)


def promised(stays):
    return auc((stays.luck < stays.true_risk).to_numpy(), stays.risk.to_numpy()).value


def one_trial(seed, effect, flag, is_timed):
    stays = ward(seed, effect, flag)
    # Looking costs most of the time, so only some runs are looked at throughout.
    looks = [known_by(stays, day, is_timed) for day in (LOOKS if seed % 5 == 0 else LOOKS[-1:])]
    effects = [
        trial.effect(known[known.is_flagged_alike], WITHIN if is_timed else None) for known in looks
    ]
    headline = promised(stays)
    statuses = [record_of(known, is_timed).check(headline).status for known in looks]
    truth, last = (effect - 1) * stays.true_risk[stays.is_flagged_alike].mean(), effects[-1]
    row = {
        "covers": last["ci_lower"] <= truth <= last["ci_upper"],
        "excludes_0": not last["ci_lower"] <= 0 <= last["ci_upper"],
        "claimed": last["is_effect_shown"],
        "failed": statuses[-1] == "failed",
        "caution": statuses[-1] == "caution",
    }
    ever = {
        "ever_claimed": any(e["is_effect_shown"] for e in effects),
        "ever_failed": "failed" in statuses,
    }
    return row | (ever if len(looks) > 1 else {})


def over_seeds(run, n_runs, *settings):
    rows = joblib.Parallel(-1)(joblib.delayed(run)(seed, *settings) for seed in range(n_runs))
    return pd.DataFrame(rows).astype(float).mean()


def trials():
    """50 discharges a day for half a year, a tenth as controls. A fifth of the runs are looked at every five days."""
    settings = {
        f"calls x{effect}, {name}": (n_runs, effect, flag, is_timed)
        for effect in (0.5, 1)
        for name, n_runs, flag, is_timed in [
            ("risk 0.3", N_RUNS, Flag(risk=0.3), False),
            ("risk 0.3, timed", N_RUNS, Flag(risk=0.3), True),
            ("top 10", N_RUNS // 4, Flag(top=10), False),
        ]
    }
    return (
        pd.DataFrame({name: over_seeds(one_trial, *each) for name, each in settings.items()})
        .T.round(3)
        .to_string()
    )


def one_drift(seed, drift, drift_from):
    stays = ward(seed, 0.5, Flag(risk=0.3), drift, drift_from)
    record = record_of(known_by(stays, N_DAYS + WITHIN, False), False)
    status, latest = record.check(promised(stays)).status, record.since_last_change
    given = GivenModel.of("risk", (), is_risk=True)
    mended = recalibrated(given, log_odds(latest.risks), latest.tested.labelled)
    now = stays[stays.day >= drift_from]
    risks = mended.of_scores(log_odds(now[["risk"]].to_numpy()))
    ratios = {
        "before": now.true_risk.mean() / now.risk.mean(),
        "after": now.true_risk.mean() / risks.mean(),
    }
    return ratios | {
        "failed": status == "failed",
        "named": status in ("failed", "caution"),
        "within_a_fifth": abs(ratios["after"] - 1) < 0.2,
    }


def drifts():
    """The same trial, with odds that have really moved. `before` and `after` are true over given risk."""
    settings = [(0.8, 0), (-0.8, 0), (1.2, 90)]
    return (
        pd.DataFrame(
            {
                f"log-odds {d:+} from day {day}": over_seeds(one_drift, 200, d, day)
                for d, day in settings
            }
        )
        .T.round(3)
        .to_string()
    )


def one_hospital(seed, effect, drift):
    with tempfile.TemporaryDirectory() as folder:
        hospital, serve = (
            Hospital(Path(folder), 9000, effect, seed=seed),
            {"flag": {"risk": 0.3}, "control_share": 0.1},
        )
        hospital.drift = drift
        hospital.morning(1, **serve)
        flagged = hospital.stays.id.isin(
            hospital.frame("from list_entries where is_flagged").patient_id
        )
        message = hospital.morning(32, has_new_stays=False, **serve)
        truth = (effect - 1) * hospital.stays.true_risk[flagged].mean()
        [(covers, is_shown)] = hospital.rows(
            f"select {truth} between ci_lower and ci_upper, is_effect_shown from intervention_effects"
        )
        mending = "select count(*) > 0 from challengers where model = 'recalibrated' and is_better"
        return {
            "covers": covers,
            "claimed": is_shown,
            "failed": bool(message),
            "recalibration_is_better": hospital.one(mending),
        }


def whole_nights():
    """As many patients through the real models, with a model that was fitted on 3,000."""
    settings = {
        "calls halve the risk": (0.5, 0),
        "calls do nothing": (1, 0),
        "odds have moved by 0.8": (0.5, 0.8),
    }
    return pd.DataFrame(
        {name: over_seeds(one_hospital, 20, *each) for name, each in settings.items()}
    ).T.to_string()
