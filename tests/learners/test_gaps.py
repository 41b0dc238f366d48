"""Missing values that say something of the outcome."""

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation
from pytest import approx
from scipy.special import expit, logit

from wardhouse.spec.study import Study

RANDOM = np.random.default_rng(0)
AGE, IS_TESTED = RANDOM.normal(65, 10, 2000), RANDOM.random(2000) < 0.3
EVENT = RANDOM.random(2000) < expit(-2.5 + 0.04 * (AGE - 65) + 2 * IS_TESTED)
FRAME = pd.DataFrame(
    {"age": AGE, "lactate": np.where(IS_TESTED, RANDOM.normal(2, 0.5, 2000), np.nan)}
)
NEW = [{"age": 65.0, "lactate": None}, {"age": 65.0, "lactate": 2.0}, {"age": None, "lactate": 2.0}]


@pytest.mark.parametrize(
    ("analyses", "keys", "missing"),
    [
        ({"prediction": {}}, {}, "impute"),
        ({"prediction": {}, "existing": {"old": {"score": "age"}}}, {}, "impute"),
        ({"prediction": {}}, {"missing": "drop"}, "drop"),
        ({"prediction": {}, "logit": {}}, {}, "drop"),
        ({"existing": {"old": {"score": "age"}}}, {}, "drop"),
    ],
)
def test_only_prediction_alone_imputes_by_default(analyses, keys, missing):
    block = {"outcome": {"expression": "y"}, "predictors": {"age": "numeric"}, "analyses": analyses}
    study = Study.parse(block | keys, "study")
    assert study.missing == Study.model_validate_json(study.to_json()).missing == missing


@pytest.fixture(scope="module")
def study():
    return Simulation(FRAME, EVENT, {"prediction": {"models": ["lasso", "blend"]}}, to_score=NEW)


@pytest.mark.parametrize("name", ["lasso", "blend"])
def test_a_test_that_was_not_done_lowers_the_risk(study, name):
    model, new = study.model(name), pd.DataFrame(NEW).astype(float)
    assert model.predict(new)[:, 0] == approx(expit([-2.5, -0.5, -0.5]), abs=0.06)


def test_the_gap_is_a_term_a_coefficient_and_a_reason(study):
    scores, estimates = study.scores(), study.coefficients("lasso").estimate
    assert scores.risk.notna().all() and list(scores.has_missing_value) == [True, False, True]
    assert (
        estimates["lactate[missing value]"] == approx(-2, abs=0.3)
        and "age[missing value]" not in estimates
    )
    terms = study.dag.build("tonight_terms").frame("from tonight_terms").set_index("term")
    assert terms.n_patients["lactate[missing value]"] == (~IS_TESTED).sum()
    parts = study["score_contributions"].query("is_in_service and patient_id == 'new 0'")
    assert parts.contribution.sum() + parts.baseline.iloc[0] == approx(
        logit(scores.risk["new 0"]), abs=1e-5
    )
    assert "Lowered by lactate (not recorded)" in study["listed_patients"].main_reasons[0]


def test_a_patient_of_whom_nothing_is_known_gets_no_risk():
    new = [{"age": None, "x": None}, {"age": 70.0, "x": None}]
    frame = FRAME[["age"]].assign(x=1.0 * IS_TESTED)
    scores = Simulation(frame, EVENT, {"prediction": {"models": "ridge"}}, to_score=new).scores()
    assert scores.reason["new 0"] == "every predictor is missing" and scores.risk["new 1"] > 0
