"""A simulated week of growing extracts. The tests run in order, as the nights do."""

import json
import resource
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
from filelock import FileLock
from projects import Project, block, clinic
from pytest import approx
from sklearn.metrics import roc_auc_score

from wardhouse.errors import StudyError
from wardhouse.report import content, pages
from wardhouse.store import marts
from wardhouse.store.history import History

SHIFT_DAY = 3
WARD = block(outcome={"column": "result", "event": ["yes"], "known_when": "is_due"})

# Publishes the last build's marts again as a new run, and dies before the nth step that lasts.
PUBLISH = """
import os, signal, sys, duckdb
from wardhouse.stats import sql_functions
from wardhouse.store import publish
steps_left, run_id = int(sys.argv[1]), sys.argv[2]
def or_die(step):
    def counted(*arguments):
        global steps_left
        steps_left -= 1
        if steps_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments)
    return counted
os.replace, publish.Run = or_die(os.replace), lambda Run=publish.Run, **row: Run(**row | {
    "run_id": run_id, "data_run_id": run_id, "fit_run_id": run_id})
publish.marts._create_risk_macros = or_die(publish.marts._create_risk_macros)
session = duckdb.connect("warehouse/build.duckdb", read_only=True)
print(publish.publish(session, session.table("main_wardhouse.audited_marts")).to_pylist())
"""


def extract(day):
    """600 patients, then 150 a day. Outcomes are due a day later. On one day, weights jump."""
    days = [clinic(600, 99), *(clinic(150, d, 1000 * d) for d in range(1, day + 1))]
    if day >= SHIFT_DAY:
        days[SHIFT_DAY]["weight"] += 12
    return pd.concat(frame.assign(is_due=d == 0 or d < day) for d, frame in enumerate(days))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.new(tmp_path_factory.mktemp("nightly"))
    project.seed("ward", extract(0), WARD)
    project.seed("other", clinic(), block(id=None))
    project.write("models/upstream.sql", "select 1 as n")
    project.model(
        "derived",
        "select others.* from {{ ref('other') }} as others, {{ ref('upstream') }}",
        block(),
    )
    project.first_scores = []
    return project


def night(project, day, *flags, **variables):
    project.write("seeds/ward.csv", extract(day))
    result = project.build(*flags, **variables)
    assert "Traceback" not in result.output
    project.first_scores.append(project.frame("from scores where study = 'ward'"))
    return result


def status(project, study):
    return project.one(f"select status, is_stale from studies where study = '{study}'")


def coefficients(project, study):
    return project.rows(f"from coefficients where study = '{study}'")


def history_files(project):
    return {path: path.read_bytes() for path in project.warehouse.glob("history/*/*/*")}


def test_day_0_publishes(project):
    assert night(project, 0).code == 0
    assert project.rows("select distinct status from runs") == [("fitted",)]


def test_day_1_scores_new_patients_without_refitting(project):
    result = night(project, 1)
    assert result.code == 0 and ": fitting" not in result.output
    latest = (
        "select runs.status, studies.n_scored from runs join studies using (study, run_id) where "
        "study = 'ward'"
    )
    assert project.one(latest) == ("scored", 150)
    assert (
        project.one(
            "select n_removed from attrition where study = 'ward' and reason = 'outcome not known yet'"
        )
        == 150
    )
    gap = """select max(abs(risk - ward.risk_main(age := age, weight := weight, sex := sex)))
        from scores join (select id as patient_id, * from tonight) using (patient_id)"""
    with marts.open_marts(project.warehouse) as connection:
        connection.register("tonight", extract(1))
        assert connection.sql(gap).fetchall()[0][0] < 1e-9
    assert (
        project.one(
            "select count(*) from scores join coefficients using (study, run_id) where term = 'age'"
        )
        == 150
    )


def test_day_2_a_broken_study_keeps_its_last_results_beside_a_good_one(project):
    before = coefficients(project, "other")
    project.write("seeds/other.csv", clinic()[:159])
    restricted = {
        project.warehouse / "marts.duckdb": 0o400,
        project.warehouse / "reports/ward.html": 0o640,
    }
    for path, mode in restricted.items():
        path.chmod(mode)
    result = night(project, 2)
    assert {path: path.stat().st_mode & 0o777 for path in restricted} == restricted
    assert not project.warehouse.stat().st_mode & 0o007
    assert result.code == 1 and "20.5% fewer patients" in result.message_for("other")
    assert (status(project, "other"), status(project, "ward")) == (
        ("failed", True),
        ("published", False),
    )
    assert coefficients(project, "other") == before
    attempts = (
        "select is_published, max(n_remaining) from attrition where study = 'other' group by all "
        "order by all"
    )
    assert project.rows(attempts) == [(False, 159), (True, 200)]
    assert "out of date" in (project.warehouse / "reports/other.html").read_text()


def test_day_3_a_var_accepts_the_loss_and_drift_shows_the_planted_shift(project):
    assert night(project, 3, accept_shrinkage=["other", "derived"]).code == 0
    assert project.one("select n_patients from studies where study = 'other'") == 159
    shifted = (
        "select variable, statistic, value - previous_value from drift where is_shifted and "
        "comparison = 'new_patients'"
    )
    assert project.one(shifted) == ("weight", "mean", approx(12, abs=2.5))


def test_day_4_a_broken_upstream_model_leaves_the_marts_and_says_so(project):
    before = coefficients(project, "ward")
    project.write("models/upstream.sql", "select no_such_column")
    assert night(project, 4).code == 1
    assert coefficients(project, "ward") == before and status(project, "ward") == ("failed", True)
    assert "because upstream failed" in project.one(
        "select reason from studies where study = 'derived'"
    )
    project.write("models/upstream.sql", "select 1 as n")


def test_day_5_refreshing_one_study_keeps_the_others_and_the_history(project):
    before, files = coefficients(project, "other"), history_files(project)
    assert project.run("dbt", "clean").code == 0
    project.seed(
        "ward", extract(5), WARD | {"analyses": {"logit": {"models": {"main": "age * sex"}}}}
    )
    assert night(project, 5, "--full-refresh", studies=["ward"]).code == 0
    assert (
        coefficients(project, "other") == before and files.items() <= history_files(project).items()
    )
    assert project.rows("select term, change from term_changes where study = 'ward'") == [
        ("age:sex[male]", "entered"),
        ("weight", "left"),
    ]


def is_whole(project):
    """Every mart holds the run that `studies` names, and all of it."""
    run_id = project.one("select run_id from studies where study = 'ward'")
    counts = [
        project.one(f"select count(*) from {mart} where run_id = '{run_id}'")
        for mart in ("patients", "coefficients", "scores")
    ]
    return counts == [1350, 4, 150] and run_id


def test_a_kill_at_each_step_of_publishing_leaves_one_whole_run(project):
    files, old = history_files(project), is_whole(project)
    for step in range(1, 10):
        done = subprocess.run(
            [sys.executable, "-c", PUBLISH, str(step), f"killed{step}"],
            cwd=project.folder,
            capture_output=True,
            text=True,
        )
        assert files.items() <= history_files(project).items()
        if done.returncode == 0:
            break
        assert done.returncode == -9, done.stderr
        assert is_whole(project) == old
    assert step == 5 and is_whole(project) == "killed5"
    assert (
        len({len(list(run.iterdir())) for run in project.warehouse.glob("history/ward/*killed*")})
        == 1
    )


@pytest.mark.parametrize(
    "room", [3_000, 300_000]
)  # full while storing a run, and while building the marts
def test_a_full_disk_leaves_the_old_marts(project, room):
    old = is_whole(project)
    done = subprocess.run(
        [sys.executable, "-B", "-c", PUBLISH, "0", f"full{room}"],
        cwd=project.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "could not be written" in done.stdout, done.stderr
    assert is_whole(project) == old


def test_a_second_build_is_told_of_the_first(project):
    old = is_whole(project)
    with FileLock(project.warehouse / "build.lock"):
        result = project.build()
    assert (
        result.code == 2
        and "Another build is using" in result.output
        and "Traceback" not in result.output
    )
    assert is_whole(project) == old


def test_day_6_needs_no_clean_up_even_with_a_writer_holding_the_file(project):
    (file := project.warehouse / "marts.duckdb").chmod(0o644)
    with duckdb.connect(file) as analyst:
        analyst.execute("pragma disable_checkpoint_on_shutdown; create table scratch as select 1")
        project.write("seeds/ward.csv", extract(6))
        assert project.build().code == 0
        assert analyst.sql("select count(*) from patients where study = 'ward'").fetchall() == [
            (1350,)
        ]
    assert project.rows("select distinct status, is_stale from studies") == [("published", False)]
    assert project.one("select count(*) from patients where study = 'ward'") == 1500
    assert not any((project.warehouse / "unfinished").iterdir())


def test_the_week_flags_only_the_planted_shift(project):
    assert project.rows("select distinct study, variable from drift_history where is_shifted") == [
        ("ward", "weight")
    ]
    assert project.one("select count(distinct run_id) from drift_history where study = 'ward'") >= 6


def test_prospective_performance_is_of_each_patients_first_score(project):
    first = (
        pd.concat(project.first_scores)
        .drop_duplicates("patient_id")
        .merge(extract(6), left_on="patient_id", right_on="id")
    )
    ours = project.one(
        "select n_patients, estimate from performance where validation = 'prospective' and "
        "metric = 'auc'"
    )
    # Day 4's patients were never scored, since that build failed.
    assert ours == (600, approx(roc_auc_score(first.result == "yes", first.risk)))
    assert "has no `id`" in project.one(
        "select message from model_checks where study = 'other' and check_name = 'prospective'"
    )
    assert 'data-figure="past_runs"' in (project.warehouse / "reports/ward.html").read_text()


def test_the_history_alone_rebuilds_the_marts(project, tmp_path):
    shutil.copytree(project.warehouse / "history", tmp_path / "warehouse/history")
    marts.rebuild(History(tmp_path / "warehouse"))
    for mart in ("studies", "runs", "scores", "coefficient_history"):
        assert Project(tmp_path).rows(f"from {mart} order by all") == project.rows(
            f"from {mart} order by all"
        )
    about = tmp_path / "warehouse/history/format.json"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format": 2}))
    with pytest.raises(StudyError, match="from a newer Wardhouse"):
        History(tmp_path / "warehouse")


def test_a_failure_in_drawing_is_a_warning_and_leaves_no_outdated_page(
    project, tmp_path, monkeypatch
):
    shutil.copy(project.warehouse / "marts.duckdb", tmp_path)
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports/ward.html").write_text("old")
    monkeypatch.setattr(content, "of", lambda _: 1 / 0)
    assert "ward: its report could not be drawn (ZeroDivisionError)" in pages.refresh(tmp_path)[-1]
    assert [path.name for path in (tmp_path / "reports").iterdir()] == ["index.html"]


def test_prune_deletes_only_old_patient_files_and_remove_only_one_study(project):
    marts_kept = ("scores", "first_scores", "patients", "coefficients", "performance_history")
    before, files = (
        [project.rows(f"from {mart} order by all") for mart in marts_kept],
        history_files(project),
    )
    assert "Pass --yes" in project.run("wardhouse", "prune", "--older-than", "0").output
    assert (
        "Nothing to prune" in project.run("wardhouse", "prune", "--yes").output
        and history_files(project) == files
    )
    assert project.run("wardhouse", "prune", "--older-than", "0", "--yes").code == 0
    assert [project.rows(f"from {mart} order by all") for mart in marts_kept] == before
    assert len(list(project.warehouse.glob("history/ward/*/patients.parquet"))) == 1
    assert project.run("wardhouse", "remove", "other", "--yes").code == 0
    assert project.rows("select distinct study from runs order by all") == [("derived",), ("ward",)]
    assert not (project.warehouse / "reports/other.html").exists()
