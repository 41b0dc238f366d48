"""The life of a model in service: fitted, approved, challenged, replaced and brought back."""

import json
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pytest
from nights import Nights
from projects import block, clinic
from pytest import approx
from sklearn.metrics import brier_score_loss, roc_auc_score

from wardhouse import fingerprints
from wardhouse.service import stored, versions

PATIENTS = clinic(1500, 7)
DUE = {"column": "result", "event": ["yes"], "known_when": "is_due"}
WEAK, BETTER = ({"logit": {"models": {"main": text}}} for text in ("sex + weight", "sex + age"))
WITNESS = "MRN000003"  # is scored every night, and never changes


def ward(analyses=WEAK, version=None, **changes):
    serve = version and {
        "model": "main",
        "version": version,
        "approved_by": f"Safety group {version}",
    }
    keys = {
        "outcome": DUE,
        "analyses": analyses,
        "serve": serve,
        "refit": "on_change",
        "score": {"where": f"id = '{WITNESS}'"},
    }
    return block(**keys | changes)


def extract(n_due, n_waiting, is_corrected=False):
    patients = PATIENTS[: n_due + n_waiting].assign(is_due=lambda f: f.index < n_due)
    if is_corrected:
        patients["weight"] = patients.weight.mask(patients.index.isin([10, 20]), 55)
        patients["sex"] = patients.sex.str.title()
    return patients


STORY = {
    "fitted": (ward(), extract(600, 50)),
    "approved": (ward(version=1), extract(600, 450)),
    "corrected": (ward(version=1), extract(600, 450, True)),
    "challenged": (ward(BETTER, 1), extract(1050, 100, True)),
    "promoted": (ward(BETTER, 3), extract(1050, 150, True)),
    "rolled back": (ward(BETTER, 1), extract(1100, 150, True)),
}


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    @cache
    def after(name):
        folder, number = tmp_path_factory.mktemp("service"), list(STORY).index(name)
        project = after(list(STORY)[number - 1]).copy(folder) if number else Nights(folder, {})
        assert build(project, *STORY[name]) is None
        return project

    return after


def build(project, study, patients, **flags):
    project.blocks = {"ward": study}
    project.write("seeds/ward.csv", patients)
    return project.night(**flags)["ward"]


def witness(project):
    return project.one(
        f"select model_version, risk from scores where is_in_service and patient_id = '{WITNESS}'"
    )


def test_each_version_gives_an_unchanged_patient_the_same_score_whenever_it_is_served(night):
    first, *served = (witness(night(name)) for name in STORY)
    assert served[:3] == [first] * 3 and served[4] == first and first[0] == 1
    challenger = (
        f"select model_version, risk from scores where is_selected and patient_id = '{WITNESS}'"
    )
    assert served[3] == night("challenged").one(challenger) and served[3][0] == 3
    assert night("corrected").one(challenger)[1] != first[1]
    row = PATIENTS.set_index("id").loc[WITNESS]
    macro = f"select ward.risk_in_service(weight := {row.weight}, sex := '{row.sex}')"
    assert night("rolled back").one(macro) == approx(first[1])


def test_the_history_says_what_was_approved_by_whom_and_when(night):
    project = night("rolled back")
    approvals = """select version, n_patients, is_in_service, approved_by from model_versions
        where model = 'main' order by 1"""
    assert project.rows(approvals) == [
        (1, 600, True, "Safety group 1"),
        (2, 600, False, None),
        (3, 1050, False, "Safety group 3"),
        (4, 1100, False, None),
    ]
    nights = project.rows(
        "select version, is_approved, run_at from service_history order by run_at"
    )
    assert [row[:2] for row in nights] == [(1, False), *[(1, True)] * 3, (3, True), (1, True)]
    approved_at = "select approved_at from model_versions where version = 1"
    assert (
        night("challenged").one(approved_at) == nights[1][2]
        and project.one(approved_at) == nights[5][2]
    )
    assert night("approved").latest("ward") == "scored"
    assert (
        project.one("select count(*) from scores where verdict is null or model_version is null")
        == 0
    )


def test_a_challenger_is_compared_on_patients_that_the_served_version_never_saw(night):
    project = night("challenged")
    served = night("approved").frame("from scores where is_in_service and not was_in_training")
    served = served.merge(PATIENTS, left_on="patient_id", right_on="id")
    challengers = project.frame("from challengers where model = 'main'").set_index("metric")
    assert list(challengers.n_patients) == [450, 450] and challengers.is_better.all()
    assert challengers.served_estimate["brier"] == approx(
        brier_score_loss(served.result == "yes", served.risk)
    )
    assert challengers.difference["auc"] == approx(
        challengers.estimate["auc"] - challengers.served_estimate["auc"]
    )


def test_prospective_figures_belong_to_their_version_and_leave_out_the_backlog(night):
    honest = (
        night("approved")
        .frame("from scores where is_in_service")
        .merge(PATIENTS[650:1050], left_on="patient_id", right_on="id")
    )
    for mart in (
        "performance where validation = 'prospective' and",
        "prospective_performance where",
    ):
        figures = night("challenged").one(
            f"select model_version, n_patients, estimate from {mart} metric = 'auc'"
        )
        assert figures == (1, 400, approx(roc_auc_score(honest.result == "yes", honest.risk)))


def test_a_model_that_fails_in_service_fails_the_build_every_night_and_still_scores(
    night, tmp_path
):
    project, patients = night("approved").copy(tmp_path), extract(1050, 100)
    patients.loc[650:, "result"] = np.where(patients.index[650:] % 12, "no", "yes")
    for _ in range(2):
        assert "version 1 of main has failed in service" in build(
            project, ward(version=1), patients
        )
    verdicts = "select distinct verdict, count(risk) from scores where is_in_service group by all"
    assert project.one(verdicts) == ("failed on new patients", 101)
    assert (
        project.one("select verdict from model_versions where version = 1")
        == "failed on new patients"
    )
    assert project.one("select status, is_stale from studies") == ("published", False)
    assert build(project, ward(version=2), patients) is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"predictors": {"weight": {"type": "numeric", "range": [60, 200]}}},
            "no longer cleans `weight`",
        ),
        ({"predictors": {"sex": None}, "analyses": {"logit": {}}}, "no longer cleans `sex`"),
        ({"outcome": DUE | {"event": ["no"]}}, "predicts the `outcome` as it was"),
        ({"serve": {"model": "main", "version": 9}}, "has no such version"),
        ({"serve": {"model": "mian", "version": 1}}, "Did you mean `main`?"),
    ],
)
def test_an_edit_that_would_move_its_scores_is_refused_by_name(night, tmp_path, change, words):
    project = night("approved").copy(tmp_path)
    project.blocks["ward"] = ward(version=1, **change)
    assert words in project.refusal(extract(600, 450))


def test_other_edits_and_prune_leave_its_scores_identical(night, tmp_path):
    project = night("promoted").copy(tmp_path)
    assert project.command("prune", "--older-than", "0", "--yes").code == 0
    predictors = {"sex": {"type": "categorical", "reference": "male", "label": "Sex"}, "age": None}
    edited = ward({"logit": {}}, 1, predictors=predictors, missing="impute", seed=5)
    assert build(project, edited, extract(1050, 150)) is None
    assert witness(project) == witness(night("fitted"))
    assert project.one("select count(distinct version) from model_versions") == 4


def test_a_release_that_would_score_it_differently_is_refused(night, tmp_path, monkeypatch):
    definition = json.loads(night("fitted").one("select definition from stored_models"))
    moved = json.dumps(definition | {"intercept": definition["intercept"] + 1e-9})
    assert stored.scores_as_it_did(json.dumps(definition)) and not stored.scores_as_it_did(moved)
    monkeypatch.setattr(fingerprints, "code", lambda: "another release")
    monkeypatch.setattr(versions, "definition_of", lambda *_: moved)
    refusal = night("approved").copy(tmp_path).refusal(extract(600, 450))
    assert "does not give the risks that it gave" in refusal


def test_a_model_no_better_than_chance_is_never_put_in_service(night, tmp_path):
    noise = ward({"logit": {"models": {"main": "weight"}}})
    project, fresh = night("fitted").copy(tmp_path / "a"), Nights(tmp_path / "b", {})
    for hospital in (project, fresh):
        assert build(hospital, noise, extract(600, 60)) is None
    assert witness(project) == witness(night("fitted"))
    assert any("version 1 of main stays in service" in line for line in project.said)
    assert fresh.rows("from scores where is_in_service") == []
    assert "none is in service" in fresh.one("select reason from service")


def test_a_version_that_later_patients_discredit_leaves_service_and_keeps_that_verdict(tmp_path):
    patients = extract(1300, 50).assign(is_early=lambda f: f.index < 600)
    patients.loc[600:, "result"] = np.where(patients.result[600:] == "yes", "no", "yes")
    project, keys = Nights(tmp_path, {}, has_gate=False), {"train_where": "is_early"}
    assert (
        build(project, ward(BETTER, **keys), extract(700, 0).assign(is_early=patients.is_early))
        is None
    )
    assert witness(project)[0] == 1
    assert build(project, ward(BETTER, **keys), patients) is None
    assert project.rows("from scores where is_in_service") == []
    assert build(project, ward(WEAK, 1, **keys), patients) is None
    assert "no better than chance" in project.one("select verdict from service")


def test_withdrawing_the_latest_run_brings_back_the_one_before_and_bars_its_data(night, tmp_path):
    project = night("corrected").copy(tmp_path)
    assert project.command("withdraw", "ward", "--yes").code == 0
    scores = "from scores order by all"
    assert project.rows(scores) == night("approved").rows(scores) != []
    assert project.one("select is_stale, reason from studies") == (
        True,
        "Its latest run was withdrawn.",
    )
    assert "a run that was withdrawn" in project.refusal(STORY["corrected"][1])
    assert "was withdrawn. Choose another" in build(project, ward(version=2), extract(650, 400))
    assert build(project, ward(version=1), extract(650, 400)) is None
    assert project.rows("select version, is_withdrawn from model_versions order by 1") == [
        (1, False), (2, True), (3, False)
    ]  # fmt: skip


def test_withdrawing_an_earlier_run_takes_its_first_scores_out_of_every_later_one(night, tmp_path):
    project = night("challenged").copy(tmp_path)
    run_id = night("approved").one("select run_id from studies")
    its_scores = f"select count(*) from first_scores where scored_by = '{run_id}'"
    assert project.one(its_scores) == 400
    assert project.command("withdraw", "ward", run_id, "--yes").code == 0
    assert project.one(its_scores) == 0
    assert project.night() == {"ward": None}
    assert project.one(its_scores) == 0 and project.rows("from prospective_performance") == []


def test_later_runs_that_kept_a_withdrawn_fit_go_with_it_and_approvals_stay_on_record(
    night, tmp_path
):
    project = night("promoted").copy(tmp_path)
    run_id = night("challenged").one("select run_id from studies")
    assert project.command("withdraw", "ward", run_id, "--yes").code == 0
    assert witness(project) == witness(night("fitted"))
    approval = (
        "select is_withdrawn, approved_by from model_versions where (model, version) = ('main', 3)"
    )
    assert project.one(approval) == (True, "Safety group 3")


def test_withdrawing_is_refused_if_the_fit_that_would_stand_was_pruned(night, tmp_path):
    project = night("corrected").copy(tmp_path)
    project.file("ward", 1, "pruned").touch()
    assert "was pruned" in project.command("withdraw", "ward", "--yes").output


def test_a_replaced_version_that_failed_fails_one_build_only(night, tmp_path):
    project, patients = night("approved").copy(tmp_path), extract(1050, 100)
    patients.loc[650:, "result"] = np.where(patients.index[650:] % 12, "no", "yes")
    assert "version 1 of main has failed" in build(project, ward(BETTER), patients)
    assert build(project, ward(BETTER), patients) is None


def test_a_new_code_for_a_missing_outcome_keeps_the_version_and_its_record(night, tmp_path):
    project, patients = night("approved").copy(tmp_path), extract(610, 440)
    patients.loc[605, "result"] = "lost"
    patients.loc[1000, "weight"] = 8000
    assert build(project, ward(version=1, outcome=DUE | {"missing": ["lost"]}), patients) is None
    assert project.one("select count(*) from first_scores where is_prospective") == 400
    slip = "select risk, reason from scores where is_in_service and patient_id = 'MRN001000'"
    assert project.one(slip) == (None, "weight is far beyond any training patient's")
    with pytest.raises(duckdb.Error, match="weight is far beyond"):
        project.one("select ward.risk_in_service(weight := 8000, sex := 'male')")


def test_a_version_whose_inputs_depend_on_other_patients_cannot_be_approved(tmp_path):
    ranked = {"weight": {"type": "numeric", "expression": "percent_rank() over (order by weight)"}}
    project = Nights(tmp_path, {})
    assert build(project, ward(predictors=ranked), extract(600, 50)) is None
    project.blocks["ward"] = ward(version=1, predictors=ranked)
    assert "looks at other patients' rows" in project.refusal(extract(600, 50))


def test_with_a_time_only_a_score_within_a_day_of_the_start_is_judged(tmp_path):
    days = np.where(PATIENTS.index < 300, PATIENTS.index + 2, PATIENTS.index % 3)
    patients = PATIENTS.assign(days=days, is_due=PATIENTS.index < 300)[:330]
    study = block(
        outcome=DUE | {"time": "days"},
        analyses={"time_to_event": {"models": "log_rate", "penalty": 0}},
    )
    project = Nights(tmp_path, {})
    assert build(project, study, patients) is None
    honest = project.frame(
        "select distinct patient_id from first_scores where is_prospective order by 1"
    )
    assert len(honest) == 20
    pd.testing.assert_series_equal(
        honest.patient_id, patients.query("days <= 1").id, check_names=False, check_index=False
    )
