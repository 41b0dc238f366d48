import clarabel
import hill_climbing
import numpy as np
import pandas as pd
import pytest
import simulate
import statsmodels.api as sm
from cohorts import R, Simulation, example
from pytest import approx
from scipy import sparse
from scipy.integrate import solve_ivp

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, Factor, Term, Variable
from wardhouse.errors import StudyError
from wardhouse.learners.time_to_event import fitting, hazard, linear_rate, log_rate
from wardhouse.learners.time_to_event.models import Rate, ReturnModel
from wardhouse.stats.discrimination import concordance
from wardhouse.stats.likelihoods import exposure

HORIZONS = (30, 90, 365)
ONE_NUMBER = Encoder(variables=[Variable(name="x")], terms=[Term(name="x", factors=[Factor(0)])])


def study_of(factors, event, days, **settings):
    return Simulation(factors, event, {"time_to_event": settings}, columns={"days": days})


def patients(*values):
    return Dataset(ONE_NUMBER, coded=np.array(values, dtype=float)[:, None])


def fit(form, study, penalty):
    data = study.cohort.training
    return fitting.fit(form, data, data.encoder.main_terms(), HORIZONS, HORIZONS, penalty)


def weights_of(rate_fit, n):
    weights = np.zeros(n)
    weights[list(rate_fit.rate.terms)] = rate_fit.rate.weights
    return weights


def test_the_log_rate_path_is_glmnets():
    theirs = R["glmnet"]
    support = (
        example("heart_failure_survival").query("hospdead == 0").dropna(subset=theirs["factors"])
    )
    x, event = support[theirs["factors"]].to_numpy(), support.death.to_numpy() == 1
    days = (support["d.time"] - support.slos).clip(lower=0.5).to_numpy()
    problem = log_rate.LogRateProblem((x - x.mean(0)) / x.std(0), event, days)
    assert problem.largest_penalty() / len(x) == approx(theirs["lambda"][0])
    path = list(problem.path(penalty * len(x) for penalty in theirs["lambda"]))
    assert {solution.is_converged for solution in path} == {True}
    assert np.array([s.weights for s in path]) == approx(theirs["weights"] * x.std(0), abs=1e-5)
    assert [s.baselines[0] - s.weights @ (x.mean(0) / x.std(0)) for s in path] == approx(
        theirs["intercept"], abs=1e-4
    )


def test_the_piecewise_rate_is_a_poisson_regression_on_split_rows():
    factors, event, days = simulate.timed(400, 3)
    days = np.ceil(days / 5) * 5  # some events fall on a cut, and belong before it
    ours = fit("piecewise_rate", study_of(factors, event, days), 0)
    rows = [
        {
            "d": event[i] and start < days[i] <= end,
            "t": min(days[i], end) - start,
            "k": k,
            **factors.loc[i],
        }
        for i in range(400)
        for k, (start, end) in enumerate([(0, 30), (30, 90), (90, 365), (365, np.inf)])
        if days[i] > start
    ]
    split = pd.DataFrame(rows)
    design = pd.get_dummies(split.k, dtype=float).join(split[list(factors)]).to_numpy()
    theirs = sm.GLM(
        split.d.to_numpy(float), design, sm.families.Poisson(), exposure=split.t.to_numpy()
    ).fit(tol=1e-12)
    assert [*ours.rate.baselines, *ours.rate.weights] == approx(theirs.params, abs=1e-7)
    assert np.sqrt(ours.covariance.diagonal()) == approx(theirs.bse[[0, 4, 5, 6]], abs=1e-6)


def by_clarabel(x, event, time, penalty):
    """Over (baseline, b, |b|, ln r): minimise r't - sum ln r + penalty * sum |b|."""
    (n, k), m = x.shape, int(event.sum())
    rate = np.hstack([np.ones((n, 1)), x, np.zeros((n, k + m))])
    pick = np.eye(1 + 2 * k + m)
    b, size, logs = pick[1 : k + 1], pick[k + 1 : 2 * k + 1], pick[2 * k + 1 :]
    cones = np.stack([logs, 0 * logs, rate[event]], axis=1).reshape(3 * m, -1)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    return clarabel.DefaultSolver(
        sparse.csc_matrix((len(pick), len(pick))),
        time @ rate - logs.sum(0) + penalty * size.sum(0),
        sparse.csc_matrix(-np.vstack([rate, size - b, size + b, cones])),
        np.concatenate([np.full(n, -linear_rate.FLOOR), np.zeros(2 * k), np.tile([0, 1, 0], m)]),
        [clarabel.NonnegativeConeT(n + 2 * k), *[clarabel.ExponentialConeT()] * m],
        settings,
    ).solve()


@pytest.mark.parametrize(
    ("n", "k", "penalty"), [(200, 10, 3000), (200, 10, 1e-3), (60, 120, 300), (60, 120, 0.02)]
)
def test_the_linear_rate_is_clarabels(n, k, penalty):
    factors, event, days = simulate.timed(n, k)
    rate_fit = fit("linear_rate", study_of(factors, event, days), penalty / 10)
    span, crude = np.ptp(factors.to_numpy(), axis=0), event.sum() / days.sum()
    theirs = by_clarabel(factors.to_numpy() / span, event, days * crude, penalty / 10 * crude)
    rate = (rate_fit.rate.baselines[0] + factors.to_numpy() @ weights_of(rate_fit, k)) / crude
    ours = (
        rate @ days * crude
        - np.log(rate[event]).sum()
        + penalty / 10 * np.abs(weights_of(rate_fit, k) * span).sum()
    )
    assert rate_fit.is_converged and rate.min() > linear_rate.FLOOR - 1e-6
    assert theirs.obj_val - 1e-3 < ours < theirs.obj_val + 1e-5
    if k < n:
        assert weights_of(rate_fit, k) * span / crude == approx(theirs.x[1 : k + 1], abs=5e-3)


@pytest.mark.parametrize("seed", range(12))
def test_the_linear_rate_is_clarabels_with_rare_and_repeated_terms_and_few_events(seed):
    random = np.random.default_rng(seed)
    x = 1.0 * (random.random((80, 30)) < random.uniform(0.02, 0.3, 30))
    x[:, -1] = x[:, 0]
    event, days = random.permutation(80) < 3 + 3 * seed, random.exponential(100, 80)
    problem = linear_rate.LinearRateProblem(x, event, days)
    penalties = problem.largest_penalty() * 0.5 ** np.arange(1, 10)
    *_, solution = problem.path(iter(penalties))
    rate = (solution.baselines[0] + x @ solution.weights) / problem.crude
    cost = penalties[-1] * np.abs(solution.weights).sum()
    ours = rate @ problem.time - np.log(rate[event]).sum() + cost
    theirs = by_clarabel(x, event, problem.time, penalties[-1] * problem.crude)
    assert solution.is_converged and rate.min() > linear_rate.FLOOR - 1e-6
    assert ours == approx(theirs.obj_val, abs=1e-4)


def test_on_noise_of_the_papers_size_its_r_squared_is_near_1_and_means_nothing():
    factors, event, days = simulate.timed(151, 402, n_true=0, is_censored=False)
    factors = (factors - factors.min()) / (factors.max() - factors.min())
    study = study_of(factors, event, days, penalty=0.02, models="linear_rate")
    assert study.metric("r_squared", "apparent").estimate > 0.95
    assert study.metric("concordance").estimate == approx(0.5, abs=0.08)
    assert set(study["coefficients"].p_value.isna()) == {True} and study.selected.status == "fitted"
    assert set(study["predictions"].risk.between(0, 1)) == {True}
    weights = study.model("linear_rate").event.weights
    ours = study.selected.log_likelihood - 0.02 * np.abs(weights).sum()
    assert ours >= hill_climbing.best_of(3, factors.to_numpy(), days, 0.02)


def test_eight_true_factors_of_402_get_the_largest_weights():
    """benchmarks/validity.py runs all three rates, from a table of stays."""
    factors, event, days = simulate.timed(5000, 402)
    findings = study_of(factors, event, days, models="log_rate")
    assert set(findings["factor_weights"].query("rank <= 8").term) == set(factors.columns[:8])
    truth = concordance(days, event, factors.iloc[:, :8].sum(axis=1).to_numpy())
    ours = findings.metric("concordance")
    assert ours.estimate == approx(truth.value, abs=0.02)


@pytest.mark.parametrize("form", ["log_rate", "piecewise_rate", "linear_rate"])
def test_the_penalty_rules_and_the_extension_of_the_path(form):
    study = study_of(*simulate.timed(3000, 3, n_true=3))
    careful, least = (
        pd.DataFrame(fit(form, study, rule).path) for rule in ("one_standard_error", "minimum")
    )
    assert careful.penalty[19] / careful.penalty[0] == approx(0.05) and careful.n_terms[0] == 0
    assert len(least) > 20 and least.is_chosen.idxmax() == least.held_out_loss.idxmin()
    best = least.loc[least.held_out_loss.idxmin()]
    assert (
        careful.is_chosen.idxmax()
        == (careful.held_out_loss <= best.held_out_loss + careful.std_error).idxmax()
    )


def test_the_papers_histogram_and_g_test():
    event_days = np.append(np.full(150, (151 * 388 - 1891) / 150), 1891)
    bins = hazard.histogram(event_days, 150)
    assert len(bins) == len(hazard.histogram(event_days, None)) == 13
    assert list(bins.expected[:3]) == approx([48.37, 32.81, 22.27], abs=0.005)
    assert bins.expected.sum() == approx(151)
    assert hazard.chi_square("g_test", 13.05, 11)["p_value"] == approx(0.29, abs=0.005)
    toy = hazard.g_test(pd.DataFrame({"n_observed": [6, 2, 0], "expected": [3.0, 4, 1]}))
    assert (toy["statistic"], toy["df"]) == (approx(8 * np.log(2)), 1)


def test_risks_and_times_solve_the_differential_equations():
    event = Rate(terms=(0,), weights=(0.5,), baselines=tuple(np.log([0.008, 0.004, 0.002, 0.001])))
    model = ReturnModel(
        encoder=ONE_NUMBER,
        horizons=HORIZONS,
        event=event,
        competing=Rate(baselines=(np.log(0.001),) * 4),
    )

    def change(day, state):
        rate = np.exp(0.5) * [0.008, 0.004, 0.002][np.searchsorted([30, 90], day)]
        return [-(rate + 0.001) * state[0], rate * state[0], 1 - state[1]]

    course = solve_ivp(
        change,
        (0, 365),
        [1, 0, 0],
        t_eval=HORIZONS,
        events=lambda _, s: s[1] - 0.5,
        rtol=1e-10,
        atol=1e-12,
    )
    times = model.times(patients(1, -9))
    assert model.risks(patients(1))[0] == approx(course.y[1], abs=1e-7)
    assert times["restricted_mean_days"][0] == approx(course.y[2, -1], abs=1e-4)
    assert times["median_days"] == approx([course.t_events[0][0], np.nan], abs=1e-4, nan_ok=True)


def test_a_patient_below_the_floor_gets_the_floor_and_a_flag():
    rate = Rate(terms=(0,), weights=(0.001,), baselines=(0.002,) * 4, floor=2e-5)
    model, two = ReturnModel(encoder=ONE_NUMBER, horizons=HORIZONS, event=rate), patients(0, -50)
    assert model.mean_days(two) == approx([500, 50_000])
    assert list(model.times(two)["is_rate_floored"]) == [False, True]
    assert exposure(np.array([30.0, 100]), HORIZONS).tolist() == [[30, 0, 0, 0], [30, 60, 10, 0]]


def test_a_horizon_past_the_follow_up_is_not_extrapolated():
    factors, event, days = simulate.timed(200, 2)
    short = factors, event & (days < 100), days.clip(max=100)
    study = study_of(*short, models="piecewise_rate", horizons=[30, 90, 365])
    assert study.model("piecewise_rate").horizons == (30, 90)
    assert "day 365" in study["model_checks"].query("check_name == 'horizons'").message.item()
    with pytest.raises(StudyError, match="nobody was followed to day 365"):
        study_of(*short, horizons=365)["fitted_models"]


@pytest.mark.parametrize(
    ("stretch", "last"), [(0.2, 90), (1, 365), (2, 1096), (4, 1826), (6, 3653)]
)
def test_the_default_horizons_go_as_far_as_the_follow_up_and_no_time_is_a_guess(stretch, last):
    factors, event, days = simulate.timed(200, 2)
    days = days.clip(max=700) * stretch
    study = study_of(factors, event & (factors.index % 2 == 0), days, models="log_rate")
    assert study.model("log_rate").horizons[-1] == last and study.statuses("horizons") == {}
    times = study["return_times"]
    assert times.mean_days.max() <= days.max() and times.is_past_follow_up.any()
    assert times.mean_days.isna().equals(times.is_past_follow_up)
    path = study["penalty_path"]
    assert path.is_chosen.idxmax() == path.held_out_loss.idxmin()


def test_a_factor_that_only_censored_patients_have():
    factors, event, days = simulate.timed(200, 2)
    factors["drug"] = (~event & (factors.index < 100)).astype(int)
    with pytest.raises(StudyError, match=r"rate ratio of drug\[1\] has no finite estimate"):
        study_of(factors, event, days, penalty=0)["fitted_models"]
    penalised = study_of(factors, event, days)
    estimates = penalised["coefficients"].query("term == 'drug[1]'").estimate
    assert list(penalised["fitted_models"].status) == ["fitted"] * 3
    assert len(estimates) == 3 and estimates.between(-10, 0, inclusive="neither").all()
    linear = study_of(factors, event, days, penalty=0, models="linear_rate")
    assert "rest on the floor" in linear.selected.note
    assert set(linear["coefficients"].std_error.isna()) == {True}


def test_a_falling_hazard_selects_the_piecewise_rate():
    factors, _, days = simulate.timed(1500, 2, is_censored=False)
    study = study_of(factors, np.ones(1500, bool), days**2 / 400, penalty=0)
    assert study.selected.model == "piecewise_rate"
    assert set(study["hazard_tests"].is_rejected) == {True}
    cautioned = study["model_checks"].query("check_name == 'constant_hazard'").model
    assert set(cautioned) == {"log_rate", "linear_rate"}
