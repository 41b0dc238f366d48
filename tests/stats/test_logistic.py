import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import R, example
from firthmodels import FirthLogisticRegression
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from wardhouse.stats import inference, leave_one_out, logistic
from wardhouse.stats.linear import standardise
from wardhouse.stats.separation import separating_direction


def data(n, k, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal((n, k))
    return x, random.random(n) < expit(x @ np.linspace(-0.8, 0.8, k) - 1)


@pytest.fixture(scope="module")
def separated():
    liver = example("varices").dropna(subset=["varices", "bilirubin", "antivirals"])
    return np.column_stack([liver.bilirubin, liver.antivirals == 1]), liver.varices.to_numpy() == 1


def summary(x, y):
    design = standardise(x)
    return inference.summarise(design, y, logistic.fit(design.z, y))


def test_newton_is_statsmodels():
    x, y = data(500, 5)
    theirs, ours = sm.Logit(y, sm.add_constant(x)).fit(disp=False, tol=1e-12), summary(x, y)
    assert ours.estimate.to_numpy() == approx(theirs.params, abs=1e-10)
    assert ours[["ci_lower", "ci_upper"]].to_numpy() == approx(theirs.conf_int(), abs=1e-8)
    assert ours.p_value.to_numpy() == approx(theirs.pvalues, rel=1e-6)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_unit_changes_only_its_coefficient(scale, separated):
    for x, y in (data(300, 2), separated):
        plain, scaled = summary(x, y), summary(x * [scale, 1], y)
        assert (scaled.estimate * [1, scale, 1]).to_numpy() == approx(plain.estimate, rel=1e-7)
        assert scaled.p_value.to_numpy() == approx(plain.p_value, rel=1e-4)


def test_constants_and_later_linear_combinations_are_left_out():
    x, _ = data(100, 3)
    design = np.column_stack([x[:, :2], np.full(100, 0.1), 3 * x[:, 0] - x[:, 1] + 7, x[:, 2]])
    assert standardise(design).kept.tolist() == [0, 1, 4]


def test_firth_is_brglm2(separated):
    assert summary(*separated).estimate.to_numpy() == approx(R["firth"], abs=1e-6)


@pytest.mark.parametrize("n", [60, 2000])  # with and without the exact Hessian
def test_firth_and_its_test_are_firthmodels(n):
    x, y = data(n, 4)
    x[:, 3] = ~y & (np.arange(n) < 15)
    z = standardise(x).z
    ours = logistic.fit(z, y)
    theirs = FirthLogisticRegression(fit_intercept=False).fit(z, y).lrt()
    assert ours.is_firth and ours.is_converged
    assert ours.beta == approx(theirs.coef_, abs=1e-4)
    statistic = logistic.drop_test(z, y, ours, np.array([4]))[0]
    assert chi2.sf(statistic, 1) == approx(theirs.lrt_pvalues_[4], rel=1e-4)


def test_profile_limits_lie_where_the_penalised_likelihood_falls_by_1_92(separated):
    x, y = separated
    design, table = sm.add_constant(x), summary(x, y)

    def penalised(beta):
        p = expit(design @ beta)
        return (
            np.log(np.where(y, p, 1 - p)).sum()
            + np.linalg.slogdet(design.T * (p * (1 - p)) @ design)[1] / 2
        )

    for limit in table.loc[2, ["ci_lower", "ci_upper"]]:
        best = minimize(lambda free, limit=limit: -penalised([*free, limit]), table.estimate[:2])
        assert 2 * (penalised(table.estimate) + best.fun) == approx(3.841459, abs=2e-3)


def test_firths_risks_average_to_the_prevalence(separated):
    x, y = separated
    z = standardise(x).z
    assert expit(z @ logistic.for_prediction(z, y, logistic.fit(z, y))).mean() == approx(y.mean())


@pytest.mark.parametrize("n", [200, 20_000])
def test_separation_by_a_combination_is_found_and_one_overlap_ends_it(n):
    x, _ = data(n, 3)
    y = x[:, 0] + x[:, 1] > 0.5
    assert logistic.fit(standardise(x).z, y).is_firth
    x[:3], y[:3] = [[0, 0, 9], [0, 0, -9], [2, 2, 0]], [True, True, False]
    assert separating_direction(standardise(x).z, y) is None
    assert logistic.fit(standardise(x).z, y).method == "maximum_likelihood"


def test_data_too_nearly_separated_to_converge_get_firth_too(separated, monkeypatch):
    monkeypatch.setattr(logistic, "separating_direction", lambda z, y: None)
    monkeypatch.setattr(logistic, "separating_columns", lambda z, y: np.zeros(1, bool))
    assert summary(*separated).estimate.to_numpy() == approx(R["firth"], abs=1e-6)


def test_a_fit_that_hits_its_cap_says_so():
    x, y = data(300, 3)
    assert not logistic.newton(standardise(x).z, y, max_steps=2).is_converged


@pytest.mark.parametrize(("n", "k"), [(80, 4), (3000, 8), (60_000, 6)])
def test_leave_one_out_is_refitting(n, k):
    x, y = data(n, k)
    x[:, 0] = np.exp(x[:, 0])  # a skewed column gives some patients high leverage
    z = standardise(x).z
    fit = logistic.fit(z, y)
    ours = leave_one_out.log_odds(z, y, fit)
    for row in [*np.argsort(-np.abs(ours - z @ fit.beta))[[0, 1, 5, n // 50]], *range(12)]:
        refit = sm.Logit(np.delete(y, row), np.delete(z, row, axis=0)).fit(fit.beta, disp=False)
        assert ours[row] == approx(z[row] @ refit.params, abs=1e-6)


def test_a_patient_whose_removal_separates_the_rest_is_refitted_by_firth():
    x, y = np.arange(20.0)[:, None], np.arange(20) >= 10
    y[2] = True
    z = standardise(x).z
    ours = leave_one_out.log_odds(z, y, logistic.fit(z, y))
    others, outcomes = np.delete(x, 2, axis=0), np.delete(y, 2)
    slope = FirthLogisticRegression().fit(others, outcomes).coef_[0]
    intercept = sm.GLM(
        outcomes, np.ones(19), sm.families.Binomial(), offset=slope * others[:, 0]
    ).fit()
    assert ours[2] == approx(intercept.params[0] + 2 * slope, abs=1e-2)


def test_a_wide_separated_fit_needs_no_search_profile_or_refit_for_each_patient(monkeypatch):
    x, y = data(1600, 120)
    x[:, 0] = ~y & (np.arange(1600) < 30)
    monkeypatch.delattr(logistic, "separating_direction")
    monkeypatch.delattr(inference, "_profile")
    z = standardise(x).z
    fit, table = logistic.fit(z, y), summary(x, y)
    theirs = FirthLogisticRegression().fit(x, y)
    assert list(table.estimate[1:]) == approx(list(theirs.coef_), abs=1e-3)
    assert np.isfinite(table.to_numpy()).all() and leave_one_out.log_odds(z, y, fit) is None
