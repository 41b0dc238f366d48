"""A list that is acted on: flags, silent nights, controls and what they show, through the real models."""

import re
import shutil
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from acted_on import FIRST, WITHIN, Hospital
from projects import Project
from sklearn.metrics import roc_auc_score

from wardhouse.store import marts
from wardhouse.store.history import History

FLAG = {"risk": 0.3}
TRIAL = {"flag": FLAG, "control_share": 0.3}


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """A silent night, and then one on which calls halve the risk. The outcomes of both are in."""
    hospital = Hospital(tmp_path_factory.mktemp("trial"), n_a_night=2500, effect=0.5)
    assert hospital.morning(1, flag=FLAG, silent=True) is None
    hospital.when_silent = hospital.frame("from scores where is_in_service"), hospital.listed()
    assert hospital.morning(32, **TRIAL) is None
    hospital.when_live = hospital.frame("from scores where is_in_service")
    assert hospital.morning(63, **TRIAL, has_new_stays=False) is None
    return hospital


def test_a_silent_night_scores_and_flags_and_shows_the_ward_nothing(trial):
    scores, listed = trial.when_silent
    assert len(scores) == 2500 and (scores.is_flagged == (scores.risk >= 0.3)).all()
    assert "the list is silent" in listed and len(listed.splitlines()) == 2
    assert trial.rows("select distinct as_of from worklist_history") == [(FIRST + timedelta(32),)]


def test_marts_that_were_changed_night_by_night_equal_those_made_afresh(trial, tmp_path):
    afresh = Project(tmp_path)
    shutil.copytree(trial.warehouse / "history", afresh.warehouse / "history")
    assert marts.refresh(History(afresh.warehouse)) == []
    assert afresh.contents() == trial.contents()


def test_controls_are_scored_and_never_listed(trial):
    scores, listed = trial.when_live, trial.frame("from worklist_history").set_index("patient_id")
    assert scores.is_control.mean() == pytest.approx(0.3, abs=0.03) and scores.risk.notna().all()
    others = scores[~scores.is_control].set_index("patient_id").loc[listed.index]
    assert len(others) == (~scores.is_control).sum()
    assert (listed["rank"] == others.risk.rank(ascending=False, method="min")).all()
    assert (listed.is_flagged == (others.risk >= 0.3)).all()
    people = (
        scores.merge(trial.stays, left_on="patient_id", right_on="id").groupby("mrn").is_control
    )
    assert people.size().max() > 1 and people.nunique().max() == 1


def test_the_effect_is_that_of_a_regression_clustered_by_person(trial):
    flagged = trial.when_live.query("is_flagged").merge(
        trial.stays, left_on="patient_id", right_on="id"
    )
    peer = smf.ols("y ~ listed", flagged.assign(listed=1 - flagged.is_control)).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(flagged.mrn)[0]}
    )
    effect = trial.frame("from intervention_effects").squeeze()
    assert effect.risk_difference == pytest.approx(peer.params["listed"])
    assert [effect.ci_lower, effect.ci_upper] == pytest.approx(
        list(peer.conf_int().loc["listed"]), abs=0.004
    )
    assert effect.is_effect_shown and (
        effect.share_treated_listed,
        effect.share_treated_controls,
    ) == (1, 0)


def test_the_model_is_judged_and_refitted_on_the_controls(trial):
    assert trial.one("select verdict from service") == "no concerns found"
    assert trial.one("select count(*) from challengers where is_better") == 0
    is_control = trial.stays.id.map(trial.when_live.set_index("patient_id").is_control)
    stays = trial.stays.assign(weight=is_control.map({True: 1 / 0.3, False: 0}).fillna(1))
    peer = smf.glm(
        "y ~ age + sodium", stays, family=trial.BINOMIAL, freq_weights=stays.weight
    ).fit()
    ours = dict(trial.rows("select term, estimate from coefficients"))
    assert [ours[term] for term in ("intercept", "age", "sodium")] == pytest.approx(
        list(peer.params), rel=1e-5
    )
    removed = "select n_removed from attrition where starts_with(reason, 'listed in a trial')"
    assert trial.one(removed) == (stays.weight == 0).sum()


def test_monitoring_equals_each_months_own_figures(trial):
    figures = (
        trial.frame("from monitoring")
        .fillna({"level": "all"})
        .set_index(["month", "level", "metric"])
        .estimate.sort_index()
    )
    n_cells = 0
    for scores in (trial.when_silent[0], trial.when_live):
        month = scores.merge(trial.stays, left_on="patient_id", right_on="id")
        for level, rows in [("all", month), *month.groupby("ward")]:
            judged = rows[rows.is_control] if month.is_control.any() else rows
            expected = {
                "patients": len(rows),
                "flagged": rows.is_flagged.sum(),
                "observed_risk": judged.y.mean(),
                "expected_risk": judged.risk.mean(),
                "observed_to_expected": judged.y.sum() / judged.risk.sum(),
                "auc": roc_auc_score(judged.y, judged.risk),
                "sensitivity": judged.is_flagged[judged.y == 1].mean(),
                "ppv": judged.y[judged.is_flagged.astype(bool)].mean(),
            }
            assert figures[
                rows.left_at.min().normalize().replace(day=1), level
            ].to_dict() == pytest.approx(expected)
            n_cells += 1
    assert n_cells == 6


def test_the_report_gives_the_effect_and_plots_the_months(trial):
    page = trial.report("ward").read_text()
    gap = 100 * trial.one("select risk_difference from intervention_effects")
    assert "The list lowered the risk" in page and f"{gap:+.1f} in each 100" in page
    assert (
        "It flags a risk of 30% or more" in page and "flags a risk of 30% or more; silent" in page
    )
    assert len(re.findall('data-figure="by_month', page)) == 4
    assert f"{gap:+.1f}" in trial.command("show", "ward").output


def test_the_cut_off_is_recorded_and_every_list_outlasts_pruning(tmp_path):
    hospital = Hospital(tmp_path, n_a_night=40)
    assert (
        hospital.morning(
            1,
            flag={"top": 5},
            spoil=lambda new: new.assign(age=new.age.mask(new.index == new.index[0])),
        )
        is None
    )
    first = hospital.frame("from ward.worklist")
    assert first.is_flagged.tolist() == [True] * 6 + [False] * 34 and np.isnan(first.risk[0])
    assert (
        hospital.one(
            "select estimate from monitoring where metric = 'not_scored' and variable is null"
        )
        == 1
    )
    approved_at = hospital.one("select approved_at from model_versions")
    hospital.stays[["was_called", "days"]] = False, WITHIN  # so that tomorrow's extract is the same
    assert hospital.morning(2, flag={"top": 5}, has_new_stays=False) is None
    assert hospital.latest("ward") == "unchanged"
    assert hospital.morning(3, flag=FLAG) is None
    [(risk, top, approved_again_at)] = hospital.rows(
        "select flag_risk, flag_top, approved_at from model_versions"
    )
    assert (risk, top) == (0.3, None) and approved_again_at > approved_at

    lists = """select patient_id, rank, risk, is_flagged from worklist_history
        where as_of = '{}' order by rank nulls first"""
    assert hospital.command("prune", "--older-than", "0", "--yes").code == 0
    for night in (1, 2):
        kept = hospital.frame(lists.format(FIRST + timedelta(night)))
        pd.testing.assert_frame_equal(kept, first[kept.columns])
    assert hospital.command("remove", "ward", "--yes").code == 0
    assert hospital.one("select count(*) from worklist_history") == 0


def test_without_controls_treatment_neither_fails_nor_changes_the_model(tmp_path):
    hospital = Hospital(tmp_path, n_a_night=2500, effect=0.1)
    assert hospital.morning(1, flag=FLAG) is None
    assert hospital.morning(32, flag=FLAG, has_new_stays=False) is None
    [(status, message)] = hospital.rows(
        "select status, message from model_checks where check_name = 'prospective'"
    )
    assert status == "caution" and "confounded among those treated" in message
    assert "no effect of the list can be measured" in hospital.one(
        "select conclusion from intervention_effects"
    )
    assert hospital.one("select count(*) from model_versions") == 1


@pytest.mark.parametrize("is_timed", [False, True])
def test_a_drift_is_caught_and_its_recalibration_can_be_approved(tmp_path, is_timed):
    hospital = Hospital(tmp_path, n_a_night=1500, is_timed=is_timed)
    hospital.drift = 1.0
    assert hospital.morning(1) is None
    assert "has failed in service" in hospital.morning(32)
    assert hospital.one("select bool_or(is_better) from challengers where model = 'recalibrated'")
    assert hospital.one("select model from service") != "recalibrated"
    assert "serve <code>recalibrated</code> of version 2" in hospital.report("ward").read_text()

    hospital.approved = {"model": "recalibrated", "version": 2}
    assert hospital.morning(33) is None
    scores = hospital.frame("from worklists").merge(
        hospital.stays, left_on="patient_id", right_on="id"
    )
    assert scores.risk.mean() == pytest.approx(scores.true_risk.mean(), abs=0.03)
    assert "with a new intercept and slope" in hospital.report("ward").read_text()
    if not is_timed:
        by_macro = (
            "select ward.risk_in_service(age := age, sodium := sodium), risk from ward.cohort"
        )
        pairs = np.array(hospital.rows(f"{by_macro} inner join worklists using (patient_id)"))
        assert pairs[:, 0] == pytest.approx(pairs[:, 1])


def test_a_missed_nights_patients_join_the_record_and_any_trial(tmp_path):
    hospital = Hospital(tmp_path, n_a_night=300, is_timed=True)
    hospital.admit(1)
    hospital.admit(
        3
    )  # and no build until the ninth, whose list has a week of those who are not back
    assert hospital.morning(9, control_share=0.5) is None
    missed = hospital.stays[hospital.stays.left_at > FIRST]
    recorded = hospital.frame("from first_scores where is_prospective and was_in_service")
    assert {*recorded.patient_id} == {*missed.id}
    is_back = (missed.y == 1) & (missed.days <= 6.7) & (missed.left_at < FIRST + timedelta(8))
    due = missed[(missed.left_at > FIRST + timedelta(2)) & ~is_back]
    assert 550 < len(due) < 595
    for mart in ("scores", "score_contributions", "list_entries"):
        assert {*hospital.frame(f"from {mart}").patient_id} == {*due.id}
