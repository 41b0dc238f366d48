"""The tuned models, the choice among them, and what is said of each patient's score."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation, simulated
from pytest import approx
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from wardhouse.errors import StudyError
from wardhouse.learners.prediction import analysis
from wardhouse.learners.prediction.learner import Tuned
from wardhouse.stats import solvers
from wardhouse.stats.likelihoods import YesNo

NEW = [
    {"x0": 85.0, "x1": 65.0, "x2": 60.0, "d0": 1, "d1": 0},
    {"x0": 65.0, "x1": None, "x2": 60.0, "d0": 0, "d1": 0},
]


def u_shape(frame):
    return ((frame.x0 - 65) / 10) ** 2 - 1.5 + 0.05 * (frame.x1 - 65)


@pytest.fixture(scope="module")
def bent():
    frame, y = simulated(1500, 0, u_shape)
    analyses = {"prediction": {}, "logit": {}}
    return Simulation(frame, y, analyses, to_score=NEW, missing="impute")


@pytest.mark.parametrize(("path", "l1_ratio"), [(solvers.ridge_path, 0), (solvers.lasso_path, 1)])
def test_penalised_fits_are_scikit_learns(path, l1_ratio):
    frame, y = simulated(300, 1, lambda f: 0.1 * (f.x0 - 65) + f.d0, 6, 4)
    z = ((frame - frame.mean()) / frame.std()).to_numpy()
    for penalty, ours in zip((12, 4), path(z, YesNo(y), (12, 4)), strict=True):
        theirs = LogisticRegression(
            C=1 / penalty, l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=10_000
        ).fit(z, y)
        assert [*ours.baselines, *ours.weights] == approx(
            [*theirs.intercept_, *theirs.coef_[0]], abs=1e-5
        )


def test_a_bend_selects_the_additive_model_which_draws_it(bent):
    board = bent.published("leaderboard").set_index("model")
    assert (
        list(board.query("is_in_service").index) == ["additive"] and board["rank"]["additive"] == 1
    )
    assert set(board.index) == {"lasso", "ridge", "additive", "boosted", "blend", "main"}
    assert board.difference["additive"] == 0 and board.difference_upper["main"] < -0.1
    assert (
        "below that of additive" in board.reason["ridge"]
        and "In service instead" in board.reason["main"]
    )
    assert board.calibration_slope["additive"] == approx(1, abs=0.15)
    curve = bent["effect_curves"].query("model == 'additive' and variable == 'x0'")
    truth = expit(u_shape(pd.DataFrame({"x0": curve.number, "x1": 65})))
    assert list(curve.risk) == approx(list(truth), abs=0.08)
    assert truth.between(curve.ci_lower, curve.ci_upper).mean() > 0.8
    assert (
        "rcs(x0, 4)"
        in bent.check("linearity").query("model == 'ridge' and variable == 'x0'").message.item()
    )


def test_curves_are_flat_beyond_the_training_patients(bent):
    risks = [bent.by_macro("additive", **NEW[0] | {"x0": x}) for x in (110, 130)]
    assert risks[0] == risks[1] > 0.85


def test_each_score_has_its_contributions_with_their_values(bent):
    scores = bent.scores().query("is_in_service")
    parts = bent["score_contributions"].query("is_in_service").set_index(["patient_id", "variable"])
    totals = parts.groupby("patient_id").agg(
        {"contribution": "sum", "baseline": "first", "remainder": "first"}
    )
    assert list(totals.sum(axis=1)) == approx(list(logit(scores.risk.sort_index())))
    assert parts.loc[("new 0", "x0"), ["rank", "number", "is_imputed"]].tolist() == [1, 85, False]
    assert parts.is_imputed["new 1", "x1"] and parts.number["new 1", "x1"] == approx(65, abs=2)
    assert scores.main_terms["new 0"].startswith("x0 85 raises")
    assert bent["stored_models"].query("macro_sql.isna()").model.tolist() == ["boosted", "blend"]


def test_coefficients_give_the_risk_of_a_patient_within_the_limits(bent):
    estimates, patient = bent.coefficients("ridge").estimate, NEW[0] | {"x0": 70.0}
    values = {"intercept": 1, "d0[1]": 1, "d1[1]": 0} | patient
    log_odds = sum(estimate * values[term] for term, estimate in estimates.items())
    assert bent.by_macro("ridge", **patient) == approx(expit(log_odds))


def test_trees_find_a_product_that_no_sum_can():
    frame, y = simulated(1500, 2, lambda f: (f.x0 - 65) * (f.x1 - 65) / 40)
    data = Simulation(frame, y, {"prediction": {}}).cohort.training
    learn, test = data.take(slice(1000)), data.take(slice(1000, None))
    gains = {
        name: Tuned(name, (), None, 1).fit(learn).log_likelihoods(test).mean() - np.log(0.5)
        for name in ("additive", "boosted")
    }
    assert gains["boosted"] > 0.1 > 0.01 > gains["additive"]


def test_timed_risks_follow_a_falling_hazard_and_a_competing_event():
    frame, _ = simulated(6000, 3, lambda f: 0 * f.x0, 1, 1)
    random, rate = np.random.default_rng(3), np.exp(frame.d0)
    # With hazards of rate and 0.5 on the scale of sqrt(days / 900), the incidence has a closed form.
    to_event, to_competing = random.exponential(1 / rate), random.exponential(2, 6000)
    days = 900 * np.minimum(to_event, to_competing) ** 2
    columns = {"days": days.clip(0.5, 800), "competing": (to_competing < to_event) & (days < 800)}
    study = Simulation(
        frame,
        (to_event < to_competing) & (days < 800),
        {"prediction": {"models": "lasso"}},
        columns=columns,
    )
    model = study.analysis.learners()[0].fit(study.cohort.training)
    rates, scaled = np.array([[1], [np.e]]), np.sqrt(np.array(model.horizons) / 900)
    truth = rates / (rates + 0.5) * (1 - np.exp(-(rates + 0.5) * scaled))
    assert model.predict(pd.DataFrame({"x0": 65.0, "d0": ["0", "1"]})) == approx(truth, abs=0.025)


def test_a_near_tie_goes_to_the_simpler_and_luck_is_taken_off_the_headline():
    noise = np.array([1.0, -1] * 5)
    assert analysis._simplest_near_the_best(np.array([0 * noise, noise + 0.1])) == 0
    assert analysis._simplest_near_the_best(np.array([0 * noise, noise + 0.5])) == 1
    rankings = 0.7 + 0.05 * np.array([noise, -noise])
    # Of two equal models, the better in ten folds leads by the mean of a half-normal.
    assert analysis._optimism(rankings, rankings) == approx(
        0.05 / np.sqrt(10) * np.sqrt(2 / np.pi), rel=0.2
    )
    assert analysis._optimism(rankings + np.array([[0], [1]]), rankings) == approx(0, abs=0.001)


def test_the_blend_wins_a_near_tie_with_its_trees(monkeypatch):
    noise, names = np.array([1.0, -1] * 5), ["ridge", "boosted", "blend"]
    by_fold = dict(zip(names, [noise - 9, noise + 0.1, 0 * noise], strict=True))
    monkeypatch.setattr(
        analysis.BestModel, "_by_fold", lambda _, model: (by_fold[model.name], noise)
    )
    selection = Simulation(*simulated(100, 0, u_shape), {"prediction": {}}).analysis.select(
        [SimpleNamespace(name=name) for name in names], []
    )
    assert selection.name == "blend" and "steadier than boosted" in selection.reasons["blend"]


def test_a_search_that_is_too_large_is_refused_with_its_size(monkeypatch):
    frame, y = simulated(100, 0, u_shape)
    monkeypatch.setattr(analysis, "MAX_ADDITIVE_TERMS", 4)
    study = Simulation(frame, y, {"prediction": {}})
    assert [learner.name for learner in study.analysis.learners()] == [
        "lasso",
        "ridge",
        "boosted",
        "blend",
    ]
    with pytest.raises(StudyError, match=r"at most 4 terms, and there are 5\. The other"):
        Simulation(frame, y, {"prediction": {"models": "additive"}}).analysis.fit()
    monkeypatch.setattr(analysis, "MAX_WORK", 1e4)
    with pytest.raises(StudyError, match="44 tuned fits of 100 patients by 5 terms"):
        study.analysis.fit()
