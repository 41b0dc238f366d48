"""An outcome that moves over the years, and validation on the latest patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation
from pytest import approx
from scipy.special import expit

from wardhouse.data import trend
from wardhouse.modelling import validation

N = 4000
RANDOM = np.random.default_rng(0)
YEARS, X, CHANCE = RANDOM.uniform(-8, 0, N), RANDOM.standard_normal(N), RANDOM.random(N)
END = pd.Timestamp("2025-01-01")
DATES = (END + pd.to_timedelta(365.25 * YEARS, "D")).floor("D")
NEW, RIDGE = [{"x": 0.0}, {"x": 1.0}], {"prediction": {"models": "ridge"}}


def study_of(level, analyses=RIDGE, columns=None, **settings):
    event = expit(-1.5 + X + level) > CHANCE
    columns = columns or {"admitted": DATES}
    return Simulation(
        pd.DataFrame({"x": X}), event, analyses, columns=columns, to_score=NEW, **settings
    )


@pytest.mark.parametrize(
    ("level", "course"),
    [(-0.25 * YEARS, "fallen"), (-1.0 * (YEARS < -3), "risen")],
    ids=["drift", "step"],
)
def test_new_patients_get_the_latest_level_from_every_analysis(level, course):
    study = study_of(level, RIDGE | {"logit": {}}, at="admitted")
    for name in ("ridge", "main"):
        risks = study.model(name).predict(pd.DataFrame(NEW))[:, 0]
        assert risks == approx(expit([-1.5, -0.5]), abs=0.04), name
    intercept = study.coefficients("main").estimate["intercept"]
    assert study.by_macro("main", x=0.0) == approx(expit(intercept))
    checks = study["model_checks"].query("model == 'ridge'").set_index("check_name")
    assert f"It has {course} over the calendar" in checks.message["calendar"]
    # Held-out patients of earlier years are weighted to the latest level.
    assert checks.status["calibration"] == "passed"
    assert study.cohort.threshold == approx(expit(-1.5 + X).mean(), abs=0.035)


def test_a_rate_gets_its_latest_level_too():
    days = -np.log(CHANCE) / (0.001 * np.exp(X - 0.15 * YEARS))
    limit = np.minimum(-365.25 * YEARS, 700)
    analyses = RIDGE | {"time_to_event": {"models": ["log_rate", "cox"], "penalty": 0}}
    columns = {"admitted": DATES, "days": np.minimum(days, limit).clip(0.5)}
    study = Simulation(
        pd.DataFrame({"x": X}), days <= limit, analyses, columns=columns, at="admitted"
    )
    for name in ("ridge", "log_rate", "cox"):
        risks = study.model(name).predict(pd.DataFrame(NEW))[:, 2]
        assert risks == approx(-np.expm1(-0.365 * np.exp([0, 1])), abs=0.06), name
    assert np.exp(study.coefficients("log_rate").estimate["intercept"]) == approx(0.001, rel=0.15)


def test_without_at_a_drifting_date_is_a_concern_that_asks_for_it():
    columns = {
        "date_of_birth": DATES - pd.Timedelta(days=25_000),
        "seen_on": DATES.strftime("%d/%m/%Y"),
    }
    study = study_of(-0.25 * YEARS, {"logit": {}}, columns)
    check = study.check("calendar")
    assert (
        check.status == "caution" and "`seen_on`" in check.message and "Set `at`" in check.message
    )
    assert study.selected.verdict == "use with caution"


@pytest.fixture(scope="module")
def steady():
    return study_of(0, {"logit": {}}, at="admitted")


def test_a_steady_outcome_is_fitted_on_everyone_and_also_tested_on_the_latest_fifth(steady):
    assert steady.selected.verdict == "no concerns found" and steady.selected.n_patients == N
    assert steady.check("calendar").status == steady.check("temporal").status == "passed"
    tested = steady["predictions"].query("validation == 'temporal'").patient_id.astype(int)
    assert len(tested) == approx(N / 5, abs=5) and DATES[tested].min() > DATES.delete(tested).max()


def test_a_trend_is_seldom_found_in_noise_or_in_a_drift_of_the_predictors(steady):
    data, n_found = steady.cohort.labelled, 0
    at = data.at + 500 * data.design[:, 0]  # later patients are sicker, and no more than that
    for seed in range(60):
        event = np.random.default_rng(seed).random(N) < expit(-1.5 + data.design[:, 0])
        n_found += trend.find(replace(data, event=event), at) is not None
    assert n_found <= 2


def test_outcomes_that_are_still_to_come_do_not_set_the_level(steady):
    data = steady.cohort.labelled
    assert (
        trend.find(replace(data, event=data.event & (data.at < data.at.max() - 28)), data.at)
        is None
    )


def test_an_effect_that_is_lost_on_the_latest_patients_is_a_caution():
    study = study_of(-X * (YEARS > -1.6), {"logit": {}}, at="admitted")
    assert study.metric("auc", "temporal").estimate == approx(0.5, abs=0.05)
    assert study.check("temporal").status == "caution"


@pytest.mark.parametrize("train_where", ["admitted < date '2022-01-01'", None, "x < 0.5"])
def test_training_follow_up_ends_where_a_test_period_begins(train_where):
    days = np.ceil(-np.log(CHANCE) * 2000)
    settings = {"at": "admitted"} | ({"train_where": train_where} if train_where else {})
    study = Simulation(
        pd.DataFrame({"x": X}),
        [1] * N,
        RIDGE,
        columns={"admitted": DATES, "days": days},
        **settings,
    )
    training, splits = study.cohort.raw_training, study.analysis.splits
    if train_where == "admitted < date '2022-01-01'":
        start = DATES[DATES >= "2022-01-01"].min()
        assert splits[-1].validation == "cross_validation"
        assert list(study.published("fitted_models").n_events) == [training.event.sum()]
        assert study.published("patients").outcome.all()
    else:
        assert training.event.all()  # the final model learns from all that is known
        start = pd.Timestamp(training.at[splits[-1].held_out].min(), unit="D")
        training = validation._earlier(training, splits[-1])
    is_known = (DATES + pd.to_timedelta(days, "D") <= start) & (
        X < 0.5 if train_where == "x < 0.5" else True
    )
    assert training.event.sum() == is_known.sum()
    assert pd.Timestamp((training.at + training.days).max(), unit="D") == start


@pytest.mark.parametrize(("mean_days", "is_concern"), [(2000, True), (20, False)])
def test_without_at_follow_up_that_runs_far_into_the_test_period_is_a_concern(
    mean_days, is_concern
):
    study = Simulation(
        pd.DataFrame({"x": X}),
        [1] * N,
        RIDGE,
        columns={"admitted": DATES, "days": np.ceil(-np.log(CHANCE) * mean_days)},
        train_where="admitted < date '2022-01-01'",
    )
    assert study.statuses("temporal") == ({"": "caution"} if is_concern else {})
