"""Faults that keep a model from a ward unless `serve` names it, and those that only a verdict tells of."""

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation, simulated
from pytest import approx
from scipy.special import expit

from wardhouse.errors import StudyError

FRAME, EVENT = simulated(1000, 0, lambda x: 0.1 * (x.x0 - 65) - 1.2)
NOISE = np.random.default_rng(1).random(1000)
LOGIT = {"logit": {}}


@pytest.mark.parametrize(
    ("frame", "columns", "words"),
    [
        (FRAME.assign(later=-2 * EVENT + 3 * NOISE), {}, "a suspected leak"),
        (
            FRAME[:150].assign(**{f"noise{k}": NOISE[150 * k : 150 * (k + 1)] for k in range(4)}),
            {},
            "too small",
        ),
        (FRAME, {"mrn": np.arange(1000) // 4}, "counts one person as many"),
    ],
)
def test_such_a_model_is_published_and_fills_no_list(frame, columns, words):
    study = Simulation(
        frame, EVENT[: len(frame)], LOGIT, columns=columns, to_score=frame[:1].to_dict("records")
    )
    assert words in study.selected.verdict and not study.scores().is_in_service.any()
    assert words in study.service.reason.item() and "Only `serve`" in study.service.reason.item()


def test_trees_cannot_learn_people_by_heart_though_patient_is_not_set():
    person = np.arange(600) // 6
    frame = FRAME[["x0", "x1", "x2"]].iloc[person].reset_index(drop=True)
    event = NOISE[:600] < np.where(
        NOISE[::-1][person] < 0.4, 0.9, 0.1
    )  # of the person, and of no predictor
    study = Simulation(frame, event, {"prediction": {"models": "boosted"}}, columns={"mrn": person})
    assert study.metric("auc").estimate == approx(0.5, abs=0.12)


def test_a_threshold_that_finds_far_fewer_of_one_group_is_a_caution_that_names_the_gap():
    frame, event = simulated(4000, 2, lambda x: 0.08 * (x.x0 - 65) + x.d0 - 1.8, 1, 2)
    study = Simulation(frame, event, LOGIT, subgroups=["d0", "d1"], threshold=0.35)
    rows = study["predictions"].query("is_headline and observed == 1")
    found = (rows.risk >= 0.35).groupby(frame.d0[rows.patient_id.astype(int)].to_numpy()).mean()
    checks = study.check("subgroup_sensitivity").set_index("variable")
    assert dict(checks.status) == {"d0": "caution", "d1": "passed"}
    assert (
        f"finds {found[0]:.0%} of those who have the event, against {found[1]:.0%}"
        in checks.message["d0"]
    )


def test_an_existing_score_a_little_below_chance_is_flagged_and_ours_is_served():
    analyses = LOGIT | {"existing": {"old": {"score": "old"}}}
    study = Simulation(FRAME, EVENT, analyses, columns={"old": NOISE - 0.07 * EVENT})
    verdicts = study["fitted_models"].set_index("model").verdict
    assert verdicts["old"] == verdicts["old_recalibrated"] == "no better than chance"
    assert "runs backwards" in study.check("direction").message.iloc[0]
    assert study.service.model.item() == "main"
    with pytest.raises(StudyError, match="runs backwards"):
        Simulation(FRAME, EVENT, analyses, columns={"old": -FRAME.x0})["fitted_models"]


def test_firths_published_coefficients_give_the_risks():
    frame = pd.DataFrame({"x0": FRAME.x0[:150], "arrest": 1 * (EVENT[:150] & (NOISE[:150] < 0.3))})
    study = Simulation(frame, EVENT[:150], LOGIT)
    risks = expit(np.column_stack([np.ones(150), frame]) @ study.coefficients("main").estimate)
    assert study.selected.method == "firth" and risks.mean() == approx(EVENT[:150].mean())
    assert study.model("main").predict(frame.astype({"arrest": str}))[:, 0] == approx(risks)
