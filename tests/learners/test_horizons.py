"""The lead horizon, the end of follow-up, effects that fade, and losses that depend on the predictors."""

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation
from nights import Nights
from pytest import approx
from sklearn.metrics import roc_auc_score

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.data.horizons import Horizons
from wardhouse.errors import StudyError
from wardhouse.service import stored
from wardhouse.spec.study import Study
from wardhouse.stats import censoring

RIDGE = {"models": "ridge"}
OUTCOME = {"column": "y", "event": ["1"], "time": "days"}


def changing_rate(early, late, day, seed=0):
    """Days to an event whose daily rate changes once."""
    needed = np.random.default_rng(seed).exponential(size=len(early))
    return np.where(needed < early * day, needed / early, day + (needed - early * day) / late)


def followed(frame, days, end, analyses, **settings):
    columns = {"days": np.minimum(days, end).clip(0.5)} | settings.pop("columns", {})
    return Simulation(frame, days <= end, analyses, columns=columns, **settings)


def block(analyses, **keys):
    return Study.parse(
        {"outcome": OUTCOME, "predictors": {"x": "numeric"}, "analyses": analyses} | keys, "study"
    )


@pytest.mark.parametrize(
    ("analyses", "keys", "lead", "shared", "until"),
    [
        # A fifth of ten years' events have come by the third year, and not by the first.
        ({"prediction": {}}, {}, 1096, {1096}, None),
        (
            {"prediction": {}, "existing": {"s": {"risk": "r", "horizon": 180}}},
            {},
            180,
            {180},
            None,
        ),
        (
            {"prediction": {"horizons": [365]}, "existing": {"s": {"risk": "r", "horizon": 180}}},
            {},
            365,
            {180, 365},
            365,
        ),
        (
            {"prediction": {"horizons": [700]}, "time_to_event": {"horizons": [60, 700]}},
            {},
            60,
            {60, 700},
            700,
        ),
        ({"prediction": {"horizons": [30, 90]}}, {"serve": {"horizon": 90}}, 90, {30, 90}, 90),
        ({"time_to_event": {"horizons": [30]}}, {}, 30, {30}, None),
        (
            {"prediction": {}},
            {"outcome": OUTCOME | {"time_unit": "months", "within": 6}},
            183,
            {183},
            None,
        ),
    ],
)
def test_the_lead_horizon(analyses, keys, lead, shared, until):
    days = np.arange(1.0, 5000, 10)
    data = Dataset(Encoder(variables=(), terms=()), np.empty((500, 0)), event=days > 0, days=days)
    horizons = Horizons.of(block(analyses, **keys), data)
    assert (horizons.lead, horizons.shared, horizons.until) == (lead, shared, until)
    assert horizons.reached(None) == (
        (183,) if "outcome" in keys else (30, 90, 365, 1096, 1826, 3653)
    )


@pytest.mark.parametrize(
    ("outcome", "analyses", "words"),
    [
        ({"within": 30}, {"prediction": {"horizons": [90]}}, "makes day 30 the only horizon"),
        ({"within": 6, "time_unit": "hours"}, {"prediction": {}}, "whole number of days"),
        ({"within": 30, "time": None}, {"logit": {}}, "`within` needs `time`"),
    ],
)
def test_a_within_that_cannot_hold_is_refused(outcome, analyses, words):
    with pytest.raises(StudyError, match=words):
        block(analyses, outcome=OUTCOME | outcome)


SHOCK = pd.DataFrame({"shock": np.arange(2000) % 4 // 3, "x": np.arange(2000.0) % 7})
DAYS = changing_rate(np.where(SHOCK.shock, 0.01, 0.001), 0.001, 30)
BY_DAY_30 = (DAYS <= 30).astype(float)


@pytest.mark.parametrize(
    ("analyses", "outcome"),
    [
        ({"prediction": RIDGE | {"horizons": 30}}, {}),
        ({"time_to_event": {"models": "log_rate", "penalty": 0}}, {"within": 30}),
    ],
)
def test_a_question_about_30_days_is_not_answered_from_five_years(analyses, outcome):
    new = [{"shock": 0, "x": 3.0}, {"shock": 1, "x": 3.0}]
    study = followed(SHOCK, DAYS, 1826, analyses, outcome=OUTCOME | outcome, to_score=new)
    scores = study.scores()
    assert list(scores.horizon_days) == [30, 30]
    assert list(scores.risk) == approx(
        list(pd.Series(BY_DAY_30).groupby(SHOCK.shock).mean()), abs=0.015
    )
    assert study.metric("concordance").estimate == approx(
        roc_auc_score(BY_DAY_30, SHOCK.shock), abs=0.04
    )


def test_an_event_on_the_last_day_of_within_counts_and_a_later_one_does_not():
    months = np.resize([11.0, 12, 13], 90)
    outcome = OUTCOME | {"time_unit": "months", "within": 12}
    study = Simulation(
        SHOCK[:90], [1] * 90, {"time_to_event": {}}, columns={"days": months}, outcome=outcome
    )
    rows = study.dag.build("int_cohort").frame("from int_cohort order by source_row limit 3")
    assert list(rows.outcome) == [1, 1, 0] and list(rows.days) == approx(
        [11 * 365.25 / 12, 365, 365]
    )


@pytest.fixture(scope="module")
def fading():
    x = np.random.default_rng(1).standard_normal(4000)
    days = changing_rate(0.002 * np.exp(1.2 * x), 0.001 * np.exp(0.2 * x), 90)
    return followed(pd.DataFrame({"x": x}), days, 1500, {"prediction": RIDGE})


def test_an_effect_that_fades_is_calibrated_early_and_late_in_python_and_in_sql(fading):
    model, x = fading.model("ridge"), np.array([-1.0, 1])
    early, late = 0.002 * np.exp(1.2 * x), 0.001 * np.exp(0.2 * x)
    days = np.array(model.horizons)[:, None]
    truth = -np.expm1(-(early * days.clip(max=90) + late * (days - 90).clip(0))).T
    risks = model.predict(pd.DataFrame({"x": x}))
    assert model.horizons == (30, 90, 365, 1096) and risks == approx(truth, abs=0.04)
    assert [fading.by_macro("ridge", x=1.0, horizon_days=day) for day in model.horizons] == approx(
        risks[1], abs=1e-12
    )
    assert "Its effects change with time" in fading.selected.note


def test_a_model_from_before_there_were_lead_horizons_keeps_its_first(fading):
    old = stored.load(fading.model("ridge").model_dump_json(exclude={"lead", "until"}))
    assert block({"prediction": {}}).listed_horizon(old.horizons, old.lead) == 30
    assert fading.model("ridge").lead == 90


def test_an_existing_risk_is_compared_at_its_horizon_and_serves_if_it_is_better():
    x, unseen = np.random.default_rng(2).standard_normal((2, 900))
    rate = 0.002 * np.exp(0.5 * x + unseen)
    analyses = {"prediction": RIDGE, "existing": {"ward": {"risk": "known", "horizon": 200}}}
    columns = {"known": -np.expm1(-200 * rate)}
    study = followed(
        pd.DataFrame({"x": x}), changing_rate(rate, rate, 1), 500, analyses, columns=columns
    )
    [row] = study["model_comparisons"].query("is_against_existing").itertuples()
    assert row.horizon_days == 200 and row.brier_lower > 0 and row.ci_upper < 0
    assert study.service.model.item().startswith("ward")


def test_trouble_at_another_horizon_is_said_there_and_the_lead_is_frozen(tmp_path):
    random = np.random.default_rng(3)
    x = random.standard_normal(3000)
    # In the first month, deaths are accidents.
    days = changing_rate(np.full(3000, 0.001), 0.0004 * np.exp(1.2 * x), 30)
    table = pd.DataFrame(
        {"id": range(3000), "x": x, "days": days.clip(1, 1500), "y": 1 * (days < 1500)}
    )
    analyses = {"time_to_event": {"models": "cox"}}
    study = {"id": "id", "outcome": OUTCOME, "predictors": {"x": "numeric"}, "analyses": analyses}
    study["score"] = {"where": "x > 3"}
    nights = Nights(tmp_path, {"ward": study})
    nights.write("seeds/ward.csv", table)
    assert nights.night() == {"ward": None}
    [(horizon, verdict)] = nights.rows("select distinct horizon_days, verdict from worklists")
    assert horizon == 365 and "poorly" not in verdict and "this horizon" not in verdict
    early = "select status, is_in_verdict from model_checks where check_name = 'calibration' and horizon_days = 30"
    assert nights.one(early) == ("caution", False)

    study["serve"] = {"horizon": 30}
    assert nights.night() == {"ward": None}
    listed = nights.rows("select distinct horizon_days, verdict, model_version from worklists")
    assert listed == [(30, f"{verdict}; risks at this horizon may be off", 1)]
    assert nights.one("select horizon_days from leaderboard") == 365


def lost(n, rate_of_loss):
    random = np.random.default_rng(4)
    x = random.standard_normal((n, 3))
    rate = 0.001 * np.exp(x[:, 0])
    days, limit = random.exponential(1 / rate), random.exponential(1 / rate_of_loss(x))
    return x, -np.expm1(-365 * rate), days, limit


@pytest.mark.parametrize(
    "rate_of_loss",
    [
        lambda x: np.where(x[:, 0] > 0.3, 0.004, 0.0002),
        lambda x: 0.001 * np.exp(x[:, 0] - 0.5 * x[:, 1]),
    ],
)
def test_metrics_are_those_of_full_follow_up_though_the_sickest_are_lost_sooner(rate_of_loss):
    x, risk, days, limit = lost(8000, rate_of_loss)
    analyses = {"existing": {"truth": {"risk": "risk", "horizon": 365}}}
    study = followed(pd.DataFrame(x).add_prefix("x"), days, limit, analyses, columns={"risk": risk})
    figures = study["performance"].query("model == 'truth'").set_index("metric").estimate
    observed, weight = censoring.at_horizon(np.minimum(days, limit), days <= limit, days < 0, 365)
    plain = np.average(np.nan_to_num(observed), weights=weight)
    assert plain < (days <= 365).mean() - 0.025  # so that Kaplan and Meier alone would fail
    rows = study["predictions"].query("model == 'truth' and weight > 0")
    assert np.average(rows.observed, weights=rows.weight) == approx((days <= 365).mean(), abs=0.015)
    assert figures.brier == approx(np.mean(((days <= 365) - risk) ** 2), abs=0.006)
    assert figures.calibration_slope == approx(1, abs=0.13)


def test_losses_that_depend_on_nothing_make_one_stratum():
    x, _, days, limit = lost(8000, lambda x: np.full(len(x), 0.002))
    assert not censoring.strata(x, np.minimum(days, limit), days <= limit, 365).any()
