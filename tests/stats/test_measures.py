"""Measures of performance and adequacy, against R (tests/reference) and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import R, example
from pytest import approx
from scipy.special import expit
from scipy.stats import t

from wardhouse.stats import adequacy, calibration, censoring, inference, splines, tables
from wardhouse.stats.discrimination import auc, concordance
from wardhouse.stats.linear import standardise


@pytest.fixture(scope="module")
def heart():
    return example("angiography").dropna(subset=["age", "thalch", "oldpeak"])


def test_delong_is_its_definition_over_all_pairs():
    random = np.random.default_rng(0)
    y = random.random(90) < 0.3
    risk = (random.random(90) + y / 3).round(1)
    pairs = (risk[y][:, None] > risk[~y]) + (risk[y][:, None] == risk[~y]) / 2
    variance = pairs.mean(1).var(ddof=1) / y.sum() + pairs.mean(0).var(ddof=1) / (~y).sum()
    assert vars(auc(y, risk)) == approx({"value": pairs.mean(), "std_error": variance**0.5})
    assert auc(y, -risk).value == approx(1 - pairs.mean())  # never flipped


def test_an_intercept_alone_scores_a_half_within_folds_and_less_pooled():
    y, fold = np.arange(129) < 17, np.arange(129) % 10
    risk = np.array([y[fold != k].mean() for k in fold])
    assert auc(y, risk, fold).value == 0.5
    assert auc(y, risk).value < 0.45


def test_concordance_is_survivals():
    support = (
        example("heart_failure_survival")
        .query("hospdead == 0")
        .dropna(subset=R["glmnet"]["factors"])
    )
    months = np.ceil((support["d.time"] - support.slos).clip(lower=0.5) / 30).to_numpy()
    arguments = months, support.death.to_numpy() == 1, support.age.round().to_numpy()
    assert list(vars(concordance(*arguments)).values()) == approx(
        R["concordance"]["whole"], abs=1e-9
    )
    within = concordance(*arguments, support.sno.to_numpy() % 4)
    assert list(vars(within).values()) == approx(R["concordance"]["within"], abs=1e-9)


def test_calibration_is_rms(heart):
    y = (heart.num > 0).to_numpy(float)
    known = (
        y,
        expit(1 + 0.03 * heart.age - 0.02 * heart.thalch + 0.9 * heart.oldpeak).to_numpy(),
        np.ones(len(y)),
    )
    intercept, slope = calibration.line(*known)
    theirs = R["calibration"]
    assert [intercept.value, slope.value] == approx(
        [theirs["intercept"], theirs["slope"]], abs=1e-6
    )
    assert [intercept.std_error, slope.std_error] == approx(theirs["errors"], abs=1e-5)
    assert calibration.brier(*known).value == approx(theirs["brier"], abs=1e-10)
    assert list(vars(calibration.in_the_large(*known)).values()) == approx(
        theirs["in_the_large"], abs=1e-7
    )


def test_the_smooth_curve_recovers_a_known_miscalibration():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=100_000)
    y = (random.random(len(log_odds)) < expit(log_odds / 2 - 1)).astype(float)
    grid, observed = calibration.smooth_curve(y, expit(log_odds), np.ones(len(y)))
    assert observed == approx(expit(calibration.log_odds(grid) / 2 - 1), abs=0.015)


def test_linearity_and_inflation_are_rs(heart):
    y, z = (heart.num > 0).to_numpy(), standardise(heart[["age", "thalch", "oldpeak"]].to_numpy()).z
    risk = sm.Logit(y, z).fit(disp=False).predict()
    bends = splines.bends(heart.age.to_numpy(float), np.array([35.0, 50, 58, 70]))
    spline = np.column_stack([heart.age, bends])
    [(p_value, _)] = adequacy.bend_tests(z, y - risk, risk * (1 - risk), [spline])
    assert p_value == approx(R["linearity_p"], abs=1e-5)
    assert adequacy.variance_inflation(z) == approx(R["inflation"])


def test_rileys_minimum_for_the_search_papers_cohort():
    assert adequacy.riley_minimum(98, 22 / 477) == approx(18_356, abs=1)


def test_pooling_is_mices():
    estimates, variances = np.array([[0.9, 1.1, 1.3, 0.8, 1.0], [0.04, 0.05, 0.045, 0.05, 0.042]])
    ours, theirs = inference.pool(estimates[:, None], variances[:, None], 47).loc[0], R["pooled"]
    assert ours.std_error**2 == approx(theirs["variance"])
    assert ours.ci_upper == approx(theirs["estimate"] + t.ppf(0.975, theirs["df"]) * ours.std_error)


def test_fisher_is_rs(monkeypatch):
    five = [0, 3, 7, 1, 12], [4, 23, 16, 2, 72]
    assert tables.fisher([1, 9], [12, 12]) == ("fisher_exact", approx(R["fisher"]["two_levels"]))
    assert tables.fisher(*five) == ("fisher_exact", approx(R["fisher"]["five_levels"]))
    monkeypatch.setattr(tables, "MAX_TABLES", 5)
    assert tables.fisher(*five) == (
        "fisher_monte_carlo",
        approx(R["fisher"]["five_levels"], abs=0.003),
    )


def test_censoring_weights_on_a_worked_example():
    # Censoring on day 2 leaves 3 of 4 followed, so later answers weigh 4/3.
    days = np.array([1.0, 2, 3, 4, 9])
    event, competing = np.array([1, 0, 1, 0, 0], bool), np.array([0, 0, 0, 1, 0], bool)
    observed, weight = censoring.at_horizon(days, event, competing, 5)
    assert observed == approx([1, np.nan, 1, 0, 0], nan_ok=True)
    assert weight == approx([1, 0, 4 / 3, 4 / 3, 4 / 3])
    incidence = censoring.cumulative_incidence(days, event, competing, np.array([5, 10]))
    assert incidence == approx([1 / 5 + 4 / 5 / 3, np.nan], nan_ok=True)
    assert not censoring.at_horizon(days, event, competing, 10)[1].any()
