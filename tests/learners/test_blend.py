"""The mean of ridge, additive and boosted."""

import json

import numpy as np
import pytest
import xgboost
from cohorts import Simulation, simulated
from pytest import approx

from wardhouse.learners.prediction import blend, boosting
from wardhouse.learners.prediction.learner import Tuned
from wardhouse.learners.prediction.target import Learnt, Target
from wardhouse.learners.scores import Sum

FRAME, EVENT = simulated(
    400, 0, lambda f: (f.x0 - 65) / 8 * (1 + f.d0) + ((f.x1 - 65) / 12) ** 2 - 1
)
SHARES = {"ridge": 0.25, "additive": 0.25, "boosted": 0.5}


@pytest.fixture(scope="module")
def data():
    days = np.random.default_rng(0).exponential(200 * np.exp((65 - FRAME.x0) / 15))
    return Simulation(FRAME, EVENT, {"prediction": {}}, columns={"days": days}).cohort.training


@pytest.mark.parametrize("horizons", [(), (90,)])
def test_its_score_and_its_parts_are_its_members_weighted(data, horizons):
    # Each member is fitted apart here, as `take` keeps nothing that was learnt.
    scores = {
        name: Target(data.take(slice(None)), horizons, 1).learnt(name).score
        for name in [*SHARES, "blend"]
    }

    def parts(name):
        return data.encoder.by_variable(scores[name].terms, scores[name].parts(data))

    assert scores["blend"].of(data) == approx(
        sum(share * scores[name].of(data) for name, share in SHARES.items())
    )
    assert parts("blend") == approx(sum(share * parts(name) for name, share in SHARES.items()))
    model = Tuned("blend", horizons, None, 1).fit(data)
    assert model.sql() is None and model.formula() is None


def test_a_member_that_fails_or_is_too_large_is_left_out(data, monkeypatch):
    failed = Target(data, (), 1, {"boosted": Learnt(Sum(), is_converged=False)})
    assert failed.learnt("blend").score.weights == (0.5, 0.5)
    monkeypatch.setattr(blend, "MAX_ADDITIVE_TERMS", 4)
    assert Target(data, (), 1).learnt("blend").score.weights == approx((1 / 3, 2 / 3))


def test_the_trees_are_the_mean_of_the_folds_which_never_saw_their_held_out_outcomes(data):
    terms, folds = data.encoder.main_terms(), Target(data, (), 1).inner_folds
    patients = xgboost.DMatrix(data.matrix(terms))
    booster = xgboost.Booster(
        boosting.SETTINGS | {"num_target": len(folds), "subsample": 1}, [patients]
    )
    for _ in zip(range(4), boosting._grow(booster, patients, folds), strict=False):
        pass
    trees = boosting._mean(booster, terms)
    assert trees.of(data) == approx(
        booster.predict(patients, output_margin=True).mean(axis=1), abs=1e-6
    )
    forest = json.loads(trees.booster)["learner"]["gradient_booster"]["model"]["trees"]
    for tree, fold in zip(forest, folds, strict=False):
        share = data.event[~fold.is_held].mean()
        assert tree["sum_hessian"][0] == approx(
            (~fold.is_held).sum() * share * (1 - share), rel=1e-4
        )


def test_a_users_model_keeps_the_name_and_ours_is_left_out_with_a_note():
    analyses = {"prediction": {"models": ["ridge", "blend"]}, "logit": {"models": {"blend": "x0"}}}
    models = Simulation(FRAME, EVENT, analyses)["fitted_models"].set_index("model")
    assert dict(models.analysis) == {"ridge": "prediction", "blend": "logit"}
    assert "leaves out its `blend`" in models.note["ridge"]
