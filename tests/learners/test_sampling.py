"""Extracts of cases and controls: noticing them, and weighting them to a prevalence."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import Simulation, simulated
from pytest import approx
from scipy.special import expit

from wardhouse.errors import StudyError
from wardhouse.stats import logistic
from wardhouse.stats.likelihoods import YesNo


def truth(frame):
    return -2.8 + 0.08 * (frame.x0 - 65) + 0.7 * frame.d0


EVERYONE, HAS_EVENT = simulated(6000, 0, truth, 1, 1)
N_CASES = HAS_EVENT.sum()
ROWS = np.concatenate([np.flatnonzero(HAS_EVENT), np.flatnonzero(~HAS_EVENT)[: 2 * N_CASES]])
SAMPLE, EVENT = EVERYONE.iloc[ROWS].reset_index(drop=True), HAS_EVENT[ROWS]
SETS, LOGIT = np.arange(len(ROWS)) % N_CASES, {"logit": {}}
PREVALENCE = {"prevalence": float(HAS_EVENT.mean())}


def fitted(analyses=LOGIT, columns=None, **settings):
    return Simulation(SAMPLE, EVENT, analyses, columns=columns, **settings)


@pytest.mark.parametrize(
    ("columns", "settings", "sign"),
    [
        ({"trio": SETS}, {}, "each `trio` holds one patient with the event"),
        (
            {"weight": np.where(EVENT, 1, 4.7)},
            {},
            "the weights in `weight` follow from the outcome",
        ),
        (
            {"arm": np.where(EVENT, "Case", "Control")},
            {"outcome": {"column": "arm", "event": ["case"]}},
            "`arm` calls some patients controls",
        ),
    ],
)
def test_an_extract_that_looks_sampled_stops_and_asks(columns, settings, sign):
    with pytest.raises(StudyError, match=f"{sign}.*`sampling: "):
        fitted(columns=columns, **settings).cohort  # noqa: B018
    assert fitted(columns=columns, sampling=False, **settings).cohort.labelled.weight is None


def test_body_weight_and_a_ward_are_no_sign_and_an_exact_ratio_is_only_a_caution():
    columns = {"weight": 70 + 9 * EVENT + SETS % 23, "ward": SETS % 40}
    assert "exactly 2 had none" in fitted(columns=columns).check("sampling").message
    assert Simulation(SAMPLE[1:], EVENT[1:], LOGIT).check("sampling").empty


def test_an_analysis_without_weights_refuses_them_and_fails_without_them():
    with pytest.raises(StudyError, match="`classifiers` cannot allow for `sampling`"):
        fitted({"classifiers": {}}, sampling=PREVALENCE).cohort  # noqa: B018
    assert (
        "use only `prediction` or `logit`"
        in fitted({"classifiers": {}}, {"trio": SETS}).cohort.sampling_fault
    )


def test_controls_that_were_matched_on_a_predictor_are_not_served():
    matched = SAMPLE.assign(x0=SAMPLE.x0.to_numpy()[SETS] + EVENT)
    study = Simulation(matched, EVENT, LOGIT, columns={"trio": SETS}, sampling=PREVALENCE)
    assert (
        "gives the risks of a sample" in study.selected.verdict and study.service.model.isna().all()
    )


@pytest.fixture(scope="module")
def weighted():
    analyses = {
        "prediction": {"models": ["lasso", "blend"]},
        "logit": {},
        "existing": {"old": {"score": "x0"}},
    }
    return fitted(analyses, {"trio": SETS}, sampling=PREVALENCE)


@pytest.mark.parametrize("name", ["lasso", "blend", "main"])
def test_risks_and_figures_are_the_populations_and_counts_the_samples(weighted, name):
    risks, true_risks = (
        weighted.model(name).predict(EVERYONE.astype({"d0": str}))[:, 0],
        expit(truth(EVERYONE)),
    )
    assert risks.mean() == approx(HAS_EVENT.mean(), abs=0.005)
    assert np.abs(risks - true_risks).mean() < 0.02
    rows = weighted["performance"].query("model == @name and is_headline").set_index("metric")
    is_flagged = true_risks >= HAS_EVENT.mean()
    assert rows.estimate.ppv == approx(HAS_EVENT[is_flagged].mean(), abs=0.02)
    assert rows.estimate.brier == approx(np.mean((HAS_EVENT - true_risks) ** 2), abs=0.003)
    assert (rows.n_patients.brier, rows.n_events.brier) == (3 * N_CASES, N_CASES)
    top = weighted["capacity_decisions"].query("model == @name and capacity == 0.1").squeeze()
    assert (risks >= top.cutoff).mean() == approx(0.1, abs=0.025)
    assert weighted["fitted_models"].set_index("model").verdict[name] == "no concerns found"


def test_a_recalibrated_score_has_the_populations_level(weighted):
    rows = weighted["predictions"].query("model == 'old_recalibrated' and validation == 'apparent'")
    assert np.average(rows.risk, weights=rows.weight) == approx(HAS_EVENT.mean())


def test_a_weighted_logit_has_statsmodels_estimates_and_sandwich(weighted):
    weights = np.where(EVENT, 1, (~HAS_EVENT).sum() / (2 * N_CASES))
    model = sm.GLM(
        1.0 * EVENT, sm.add_constant(SAMPLE), sm.families.Binomial(), var_weights=weights
    )
    theirs, ours = model.fit(cov_type="HC0", tol=1e-12), weighted.coefficients("main")
    assert list(ours.estimate) == approx(list(theirs.params), abs=1e-7)
    assert list(ours.std_error) == approx(
        list(theirs.bse * np.sqrt(len(EVENT) / (len(EVENT) - 1))), rel=1e-6
    )


def test_whole_weights_are_repeated_rows_in_each_likelihood(weighted):
    random = np.random.default_rng(0)
    z, counts = (
        np.column_stack([np.ones(60), random.standard_normal(60)]),
        random.integers(1, 4, 60),
    )
    event, again = z[:, 1] > 0.5, np.repeat(np.arange(60), counts)
    assert logistic.fit(z, event, counts=counts).beta == approx(
        logistic.fit(z[again], event[again]).beta
    )
    ours, repeated = YesNo(event, counts).at(z[:, 1]), YesNo(event[again]).at(z[again, 1])
    assert (ours.loss, *ours.baselines) == approx((repeated.loss, *repeated.baselines))
    assert replace(weighted.cohort.labelled, weight=np.full(len(EVENT), 7.0)).counts == approx(1)
