"""A predictor, or its missingness, that alone comes too close to the outcome."""

import numpy as np
import pandas as pd
import pytest
from cohorts import Simulation, simulated
from pytest import approx
from scipy.special import expit
from sklearn.metrics import roc_auc_score

FRAME, EVENT = simulated(1000, 0, lambda x: 0.1 * (x.x0 - 65) - 1.2)
NOISE = np.random.default_rng(1).random(1000)


def leaks(**columns):
    study = Simulation(FRAME.assign(**columns), EVENT, {"logit": {}}, missing="impute")
    return study["model_checks"].query("check_name == 'leak'")


def test_a_strong_honest_predictor_and_many_rare_levels_are_no_leak():
    assert list(leaks(ward=(NOISE * 60).astype(int)).status) == ["passed"]


def test_a_skewed_predictor_whose_highest_values_are_nearly_always_fatal_is_no_leak():
    random = np.random.default_rng(2)
    lactate = random.lognormal(0.5, 0.7, 8000)
    event = random.random(8000) < expit(0.6 * lactate - 3.2)
    study = Simulation(pd.DataFrame({"lactate": lactate}), event, {"logit": {}})
    assert event[np.argsort(lactate)[-40:]].mean() > 0.95 and not study.cohort.suspects


def test_a_number_that_ranks_the_outcome_is_named_with_its_auc():
    later = -2 * EVENT + 3 * NOISE
    [row] = leaks(later=later).itertuples()
    assert (row.status, row.variable) == ("failed", "later")
    assert row.observed == approx(roc_auc_score(EVENT, -later))


@pytest.mark.parametrize(
    ("column", "sign"),
    [
        (np.where((NOISE < 0.9) == EVENT, np.nan, FRAME.x1), "Whether later is missing has an AUC"),
        (np.where(EVENT & (NOISE < 0.15), "mortuary", "home"), "later marks out patients"),
        ((NOISE * 1e3 % 5 + 5 * ((NOISE < 0.93) == EVENT)).astype(int), "later has an AUC"),
        (
            np.where(EVENT & (NOISE < 0.3), 5 + 10 * NOISE, np.nan),
            "Whether later is missing marks out",
        ),
        (np.where(EVENT & (NOISE < 0.2), 200 + NOISE, FRAME.x1), "later marks out patients"),
        (np.where(EVENT & (NOISE < 0.2), NOISE, FRAME.x1), "later marks out patients"),
    ],
)
def test_missingness_and_levels_are_named(column, sign):
    assert leaks(later=column).message.item().startswith(sign)


def test_the_length_of_follow_up_is_named():
    days = 1 + 300 * NOISE
    study = Simulation(
        FRAME.assign(followed=days), EVENT, {"time_to_event": {}}, columns={"days": days}
    )
    assert [suspect.variable for suspect in study.cohort.suspects] == ["followed"]


def test_the_year_of_entry_to_a_registry_is_no_leak_but_the_length_of_follow_up_is():
    random = np.random.default_rng(0)
    year, life = random.uniform(0, 40, 2000), random.exponential(4, 2000)
    years = np.minimum(life, 40 - year)
    frame = pd.DataFrame({"year": year, "n_visits": 4 * years + random.normal(size=2000)})
    study = Simulation(frame, life < 40 - year, {"prediction": {}}, columns={"days": 365 * years})
    assert [suspect.variable for suspect in study.cohort.suspects] == ["n_visits"]
