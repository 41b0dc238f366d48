"""A simulated week of growing extracts. Each night is built once, on a copy of the night before."""

import resource
from functools import cache

import duckdb
import pandas as pd
import pytest
from filelock import FileLock
from projects import ROOT, Project, block, clinic
from pytest import approx
from sklearn.metrics import roc_auc_score

from wardhouse.report import content, pages
from wardhouse.store import marts

SHIFT_DAY = 3
WARD = block(outcome={"column": "result", "event": ["yes"], "known_when": "is_due"})
RESTRICTED = {"marts.duckdb": 0o400, "reports/ward.html": 0o640}

# Publishes the last build's results again as a new run. It dies before the nth step that lasts, and no
# file may grow past `room`.
PUBLISH = f"""
import os, resource, runpy, signal, sys, types, duckdb
from wardhouse.runtime.plan import Plan
from wardhouse.store import views
steps_left, run_id, room = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
def or_die(step):
    def counted(*arguments):
        global steps_left
        steps_left -= 1
        if steps_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return step(*arguments)
    return counted
os.replace, views.create_patient_values = or_die(os.replace), or_die(views.create_patient_values)
def of_a_new_run(*arguments, read=Plan.of):
    plan = read(*arguments)
    plan.listing.run_id, plan.standing = run_id, None
    return plan
Plan.of = of_a_new_run
session = duckdb.connect("warehouse/build.duckdb", read_only=True)
dbt = types.SimpleNamespace(ref=lambda model: session.sql(f"select * from main_wardhouse.{{model}}"))
model = runpy.run_path({str(ROOT / "python_models/published.py")!r})["model"]
print(model(dbt, session).fetchall())
"""


def extract(day):
    """600 patients, then 150 a day. Outcomes are due a day later. On one day, weights jump."""
    days = [clinic(600, 99), *(clinic(150, d, 1000 * d) for d in range(1, day + 1))]
    if day >= SHIFT_DAY:
        days[SHIFT_DAY]["weight"] += 12
    return pd.concat(frame.assign(is_due=d == 0 or d < day) for d, frame in enumerate(days))


def first_project(folder):
    project = Project.new(folder)
    project.seed("ward", extract(0), WARD)
    project.seed("other", clinic(), block(id=None))
    project.write("models/upstream.sql", "select 1 as n")
    derived = "select others.* from {{ ref('other') }} as others, {{ ref('upstream') }}"
    project.model("derived", derived, block())
    return project


def build_night(project, day):
    project.write("seeds/ward.csv", extract(day))
    project.write("models/upstream.sql", "select no_such_column" if day == 4 else "select 1 as n")
    match day:
        case 2:
            project.write("seeds/other.csv", clinic()[:159])
            for name, mode in RESTRICTED.items():
                (project.warehouse / name).chmod(mode)
        case 3:
            return project.build(accept_shrinkage=["other", "derived"])
        case 5:
            assert project.run("dbt", "clean").code == 0
            formula = {"analyses": {"logit": {"models": {"main": "age * sex"}}}}
            project.declare("seeds", "ward", WARD | formula)
            return project.build("--full-refresh", studies=["ward"])
        case 6:
            (file := project.warehouse / "marts.duckdb").chmod(0o644)
            with duckdb.connect(file) as analyst:
                analyst.execute(
                    "pragma disable_checkpoint_on_shutdown; create table scratch as select 1"
                )
                result = project.build()
                project.analyst_saw = analyst.sql("select count(*) from ward.cohort").fetchall()
            return result
    return project.build()


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """The project as that day's build left it. A test that changes it takes a copy."""

    @cache
    def after(day):
        folder = tmp_path_factory.mktemp(f"day{day}")
        project = after(day - 1).copy(folder) if day else first_project(folder)
        project.result = build_night(project, day)
        assert "Traceback" not in project.result.output
        return project

    return after


def status(project, study):
    return project.one(f"select status, is_stale from studies where study = '{study}'")


def coefficients(project, study):
    rows = project.rows(f"from coefficients where study = '{study}'")
    assert rows
    return rows


def test_day_0_publishes(night):
    assert night(0).result.code == 0
    assert night(0).rows("select distinct status from runs") == [("fitted",)]


def test_day_1_scores_new_patients_without_refitting(night):
    project = night(1)
    assert project.result.code == 0 and ": fitting" not in project.result.output
    latest = (
        "select study, runs.status, studies.n_scored from runs join studies using (study, run_id)"
    )
    assert project.rows(f"{latest} order by all") == [
        ("derived", "unchanged", 0),
        ("other", "unchanged", 0),
        ("ward", "scored", 150),
    ]
    pending = (
        "select n_removed from attrition where study = 'ward' and reason = 'outcome not known yet'"
    )
    assert project.one(pending) == 150
    gap = """select max(abs(risk - ward.risk_main(age := age, weight := weight, sex := sex)))
        from scores join (select id as patient_id, * from tonight) using (patient_id)"""
    with marts.open_marts(project.warehouse) as connection:
        connection.register("tonight", extract(1))
        assert connection.sql(gap).fetchall()[0][0] < 1e-9
    joined = (
        "select count(*) from scores join coefficients using (study, run_id) where term = 'age'"
    )
    assert project.one(joined) == 150


def test_day_1_neither_parses_nor_stages_a_file_that_has_not_changed(night):
    staged = night(1).private("select study from main_wardhouse.stg_rows").study
    assert set(staged) == {"ward", "derived"}
    blocks = "select distinct block_id from pragma_storage_info('other') order by all"
    before = night(0).private(blocks)
    assert len(before) and night(1).private(blocks).equals(before)


def test_no_time_goes_on_packing_the_text_of_the_build_database(night):
    text = "from pragma_storage_info('main_wardhouse.int_cohort') where segment_type = 'VARCHAR'"
    methods = {*night(0).private(text).compression}
    assert methods and not methods & {"FSST", "DICT_FSST", "ZSTD"}


def test_day_2_a_broken_study_keeps_its_last_results_beside_a_good_one(night):
    project = night(2)
    assert {
        name: (project.warehouse / name).stat().st_mode & 0o777 for name in RESTRICTED
    } == RESTRICTED
    assert not project.warehouse.stat().st_mode & 0o007
    assert project.result.code == 1 and "20.5% fewer patients" in project.result.message_for(
        "other"
    )
    assert (status(project, "other"), status(project, "ward")) == (
        ("failed", True),
        ("published", False),
    )
    assert coefficients(project, "other") == coefficients(night(1), "other")
    attempts = (
        "select is_published, max(n_remaining) from attrition where study = 'other' group by all"
    )
    assert project.rows(f"{attempts} order by all") == [(False, 159), (True, 200)]
    assert "out of date" in (project.warehouse / "reports/other.html").read_text()


def test_day_3_a_var_accepts_the_loss_and_drift_shows_the_planted_shift(night):
    project = night(3)
    assert project.result.code == 0
    assert project.one("select n_patients from studies where study = 'other'") == 159
    assert project.one("select bool_and(is_published) from attrition")
    shifted = "select variable, statistic, value - previous_value from drift where is_shifted"
    assert project.one(f"{shifted} and comparison = 'new_patients'") == (
        "weight",
        "mean",
        approx(12, abs=2.5),
    )


def test_day_4_a_broken_upstream_model_stops_only_the_study_that_reads_it_and_says_so(night):
    project = night(4)
    assert project.result.code == 1 and status(project, "derived") == ("failed", True)
    assert coefficients(project, "derived") == coefficients(night(3), "derived")
    assert status(project, "ward") == status(project, "other") == ("published", False)
    assert project.one("select count(*) from patients where study = 'ward'") == 1200
    assert "because upstream failed" in project.one(
        "select reason from studies where study = 'derived'"
    )


def test_day_5_refreshing_one_study_keeps_the_others_and_the_history(night):
    project = night(5)
    assert project.result.code == 0 and coefficients(project, "other") == coefficients(
        night(4), "other"
    )
    assert night(4).history_files().items() < project.history_files().items()
    assert project.rows("select term, change from term_changes where study = 'ward'") == [
        ("age:sex[male]", "entered"),
        ("weight", "left"),
    ]


def whole_run(project):
    """The run that `studies` names, if every mart holds that run, and all of it."""
    run_id = project.one("select run_id from studies where study = 'ward'")
    counts = [
        project.one(f"select count(*) from {mart} where run_id = '{run_id}'")
        for mart in ("patients", "patient_values", "coefficients", "scores")
    ]
    assert counts == [1350, 3 * 1350, 4, 150]
    return run_id


def publish_again(project, step, run_id, room=resource.RLIM_INFINITY):
    return project.run("python", "-c", PUBLISH, str(step), run_id, str(room))


def test_a_kill_at_each_step_of_publishing_leaves_one_whole_run(night, tmp_path):
    project = night(5).copy(tmp_path)
    files, old, shown = project.history_files(), whole_run(project), []
    for step in (1, 2, 3, 4, 5, 0):  # the last is not killed
        done = publish_again(project, step, f"killed{step}")
        assert done.code in (0, -9), done.output
        assert files.items() <= project.history_files().items()
        shown.append(whole_run(project))
    # The marts are in place at the fourth step, and only their seal, the lists and the pages come after it.
    assert shown[:4] == [old] * 3 + ["killed4"] and shown[-1] == f"killed{step}" and done.code == 0
    killed = project.warehouse.glob("history/ward/*killed*")
    assert len({len(list(run.iterdir())) for run in killed}) == 1


@pytest.mark.parametrize("room", [3_000, 300_000])  # full while storing a run, and for the marts
def test_a_full_disk_leaves_the_old_marts(night, tmp_path, room):
    project = night(5).copy(tmp_path)
    done = publish_again(project, 0, "full", room)
    assert "could not be written" in done.output, done.output
    assert whole_run(project) == whole_run(night(5))


def test_a_second_build_is_told_of_the_first(night, tmp_path):
    project = night(5).copy(tmp_path)
    with FileLock(project.warehouse / "build.lock"):
        result = project.build()
    assert result.code == 2 and "Another build is using" in result.output
    assert "Traceback" not in result.output and whole_run(project) == whole_run(night(5))


def test_day_6_needs_no_clean_up_even_with_a_writer_holding_the_file(night):
    project = night(6)
    assert project.result.code == 0 and project.analyst_saw == [(1350,)]
    assert project.rows("select distinct status, is_stale from studies") == [("published", False)]
    assert project.one("select count(*) from patients where study = 'ward'") == 1500
    assert not any((project.warehouse / "unfinished").iterdir())


def test_the_week_flags_only_the_planted_shift(night):
    shifted = night(6).rows("select distinct study, variable from drift_history where is_shifted")
    assert shifted == [("ward", "weight")]
    assert (
        night(6).one("select count(distinct run_id) from drift_history where study = 'ward'") == 7
    )


def test_prospective_performance_is_of_each_patients_first_score(night):
    project = night(6)
    first = night(1).frame("from scores where study = 'ward'")
    first = first.merge(extract(6), left_on="patient_id", right_on="id")
    ours = project.one(
        "select n_patients, estimate from prospective_performance where model_version = 1 and metric = 'auc'"
    )
    assert ours == (150, approx(roc_auc_score(first.result == "yes", first.risk)))
    assert "has no `id`" in project.one(
        "select distinct message from model_checks where study = 'other' and check_name = 'prospective'"
    )
    assert 'data-figure="past_runs"' in (project.warehouse / "reports/ward.html").read_text()


def test_a_failure_in_drawing_is_a_warning_and_leaves_no_outdated_page(
    night, tmp_path, monkeypatch
):
    warehouse = night(0).copy(tmp_path).warehouse
    (warehouse / "reports/ward.html").write_text("old")
    monkeypatch.setattr(content, "sections", lambda _: 1 / 0)
    assert "ward: its report could not be drawn (ZeroDivisionError)" in pages.refresh(warehouse)[-1]
    assert not (warehouse / "reports/ward.html").exists()


def test_prune_deletes_only_old_patient_files_and_remove_only_one_study(night, tmp_path):
    project = night(6).copy(tmp_path)
    assert "Pass --yes" in project.run("wardhouse", "prune", "--older-than", "0").output
    assert "Nothing to prune" in project.run("wardhouse", "prune", "--yes").output
    assert project.history_files() == night(6).history_files()
    assert project.run("wardhouse", "prune", "--older-than", "0", "--yes").code == 0
    # Pruning makes the marts afresh, so this also holds seven nights' updates equal to that.
    assert project.contents(without=["is_pruned"]) == night(6).contents(without=["is_pruned"])
    assert len(list(project.warehouse.glob("history/ward/*/cohort.parquet"))) == 1
    assert project.run("wardhouse", "remove", "other", "--yes").code == 0
    assert project.rows("select distinct study from runs order by all") == [("derived",), ("ward",)]
    assert not (project.warehouse / "reports/other.html").exists()
    assert "_cohort_other" not in project.contents()
