"""Cox's model, and the metrics of timed outcomes, against R's survival."""

import numpy as np
import pytest
from cohorts import R, Simulation, example
from pytest import approx

from wardhouse.errors import StudyError
from wardhouse.evaluation import metrics
from wardhouse.modelling.learner import Predictions

SUPPORT = (
    example("heart_failure_survival").query("hospdead == 0").dropna(subset=R["glmnet"]["factors"])
)
SUPPORT = SUPPORT.astype({"age": float, "crea": float, "sod": float})
DAYS = (SUPPORT["d.time"] - SUPPORT.slos).clip(lower=0.5)
TRIAL = example("rehospitalisation").query("entry == 0").set_index("id")
THEIRS = R["cox"]


def cox(frame, event, horizons, **more):
    return Simulation(
        frame, event, {"time_to_event": {"models": "cox", "horizons": horizons}}, **more
    )


@pytest.fixture(scope="module")
def support():
    return cox(
        SUPPORT[["age", "crea", "sod", "ca"]], SUPPORT.death, [30, 365], columns={"days": DAYS}
    )


@pytest.fixture(scope="module")
def trial():
    columns = {"days": TRIAL.time * 365.25, "competing": TRIAL.status == 2}
    return cox(TRIAL[["trt"]], TRIAL.status == 1, [30, 90, 365], columns=columns)


def test_estimates_and_errors_are_coxphs(support):
    ours = support.coefficients("cox")
    assert list(ours.estimate) == approx(THEIRS["estimates"], abs=1e-7)
    assert list(ours.std_error) == approx(THEIRS["errors"], abs=1e-7)
    assert list(ours.ratio) == approx(np.exp(THEIRS["estimates"]))
    assert support.selected.log_likelihood == approx(THEIRS["log_likelihood"], abs=1e-6)


def test_the_test_of_proportional_hazards_is_zphs(support):
    ours = support["term_tests"].query("test == 'proportional_hazards'")[["statistic", "df"]]
    assert ours.to_numpy(float) == approx(np.array(THEIRS["trends"]), abs=1e-6)


def test_absolute_risks_and_their_intervals_are_survfits(support):
    ours = support["effect_curves"].query("level == 'yes'")[["risk", "ci_lower", "ci_upper"]]
    assert ours.to_numpy() == approx(np.array(THEIRS["risks"]), abs=1e-6)


def test_errors_are_clustered_by_person():
    columns = {"days": np.ceil(DAYS / 30), "person": SUPPORT.sno // 40}
    study = cox(SUPPORT[["age", "crea"]], SUPPORT.death, [30], columns=columns, patient="person")
    n_people = columns["person"].nunique()
    theirs = np.array(THEIRS["by_person"]) * np.sqrt(n_people / (n_people - 1))
    assert list(study.coefficients("cox").std_error) == approx(theirs, rel=1e-6)


def test_with_a_competing_event_risks_are_cumulative_incidences(trial):
    weights = trial["factor_weights"].set_index("cause").estimate
    assert [weights["event"], weights["competing"]] == approx(THEIRS["treatment"], abs=1e-6)
    risks = [trial.by_macro("cox", trt="1", horizon_days=day) for day in (30, 90, 365)]
    assert risks == approx(THEIRS["incidence"], abs=1e-6)


def test_time_dependent_auc_and_competing_concordance(trial):
    cohort = trial.cohort
    risks = (1 + cohort.patient_id.astype(int).to_numpy()[:, None] % 7) / 10
    tested = metrics.Tested(
        Predictions("apparent", cohort.training_rows, risks), cohort.labelled, (365,)
    )
    ours = {row["metric"]: row["estimate"] for row in tested.metrics()}
    assert ours["time_dependent_auc"] == approx(R["timed_ranking"]["at_a_year"], abs=1e-6)
    assert ours["competing_concordance"] == approx(R["timed_ranking"]["competing"], abs=1e-6)


def test_a_horizon_before_the_first_event_does_not_hide_how_it_ranks():
    study = cox(SUPPORT[["age", "crea"]], SUPPORT.death, [30, 365], columns={"days": DAYS + 40})
    assert study["predictions"].query("horizon_days == 30").risk.max() == 0
    assert study.metric("concordance").ci_lower > 0.5


def test_a_level_without_events_is_refused_by_name():
    frame = SUPPORT[["age"]].assign(spared=(SUPPORT.death == 0) & (SUPPORT.sno % 5 == 0))
    with pytest.raises(StudyError, match=r"hazard ratio of spared\[true\] has no finite"):
        cox(frame, SUPPORT.death, [30], columns={"days": DAYS})["coefficients"]
