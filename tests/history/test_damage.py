"""A damaged, missing or stray file in the history costs only its own study."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest
from nights import Nights
from projects import block, clinic

from wardhouse.errors import StudyError
from wardhouse.store import marts
from wardhouse.store.history import FORMAT, History


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    """Both studies are fitted twice, so their first runs are no longer in use."""
    blocks = {"ward": block(), "other": block()}
    project = Nights(tmp_path_factory.mktemp("damage"), blocks, has_gate=False)
    for size in (150, 160):
        for study in project.blocks:
            project.write(f"seeds/{study}.csv", clinic()[:size])
        assert project.night() == {"ward": None, "other": None}
    return project


@pytest.fixture
def project(two_nights, tmp_path):
    return two_nights.copy(tmp_path)


def truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[200] ^= 1
    path.write_bytes(content)


def state(project, study):
    return project.one(f"select status, is_stale from studies where study = '{study}'")


# By the study that suffers it: the file, what happens to it, what is said of it, and the line it stops.
HARMS = {
    "cut": ("patients.parquet", truncate, "is damaged", "scoring"),
    "flipped": ("cohort.parquet", flip_a_byte, "is damaged", "scoring"),
    "lost": ("coefficients.parquet", Path.unlink, "is missing", "training"),
    "unrecorded": ("run.json", truncate, "is damaged", "scoring"),
    "unlisted": ("files.json", Path.unlink, "is missing", "scoring"),
}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The project as it was fitted, after a night with every harm, and after one with the files restored."""
    blocks = dict.fromkeys([*HARMS, "other"], block(serve={"model": "main"}))
    fitted = Nights(tmp_path_factory.mktemp("fitted"), blocks, has_gate=False)
    for study in blocks:
        fitted.write(f"seeds/{study}.csv", clinic()[:160])
    assert fitted.night() == dict.fromkeys(blocks)

    harmed = fitted.copy(tmp_path_factory.mktemp("harmed"))
    for study, (name, harm, *_) in HARMS.items():
        harm(harmed.file(study, 1, name))
    harmed.write("seeds/other.csv", clinic()[:170])
    harmed.messages = harmed.night()

    restored = harmed.copy(tmp_path_factory.mktemp("restored"))
    for study, (name, *_) in HARMS.items():
        shutil.copy(fitted.file(study, 1, name), restored.file(study, 1, name))
    restored.messages = restored.night(*HARMS)
    return fitted, harmed, restored


@pytest.mark.parametrize("study", HARMS)
def test_it_stops_its_study_by_name_until_it_is_restored(story, study):
    (fitted, harmed, restored), (name, _, fault, step) = story, HARMS[study]
    file, message = harmed.file(study, 1, name), harmed.messages[study]
    assert f"{file.relative_to(harmed.warehouse)} {fault}. Restore it from a backup" in message
    assert f"--full-refresh --vars '{{studies: [{study}]}}'" in message
    assert state(harmed, study) == ("failed", step == "scoring")
    assert harmed.one(f"select failed_step from studies where study = '{study}'") == step
    assert harmed.rows("select status from runs where study = 'other'") == [("fitted",)] * 2
    cohort = f"from {study}.cohort order by all"
    assert harmed.rows(cohort) == fitted.rows(cohort) != []
    assert harmed.one(f"select count(*) from coefficients where study = '{study}'") == 4

    assert restored.messages[study] is None
    # After a night on which only training stopped, the next looks again. Neither refits.
    assert restored.latest(study) == {"scoring": "unchanged", "training": "scored"}[step]


@pytest.mark.parametrize("name", ["fits.parquet", "run.json"])
def test_a_full_refresh_is_the_other_way_out(project, name):
    truncate(project.file("ward", 2, name))
    assert project.night("ward", is_full_refresh=True) == {"ward": None}
    assert any(f"{name} is damaged, so this run does without it" in line for line in project.said)
    assert project.night("ward") == {"ward": None} and state(project, "ward") == (
        "published",
        False,
    )


def test_marts_made_afresh_never_show_a_damaged_study_as_published(project):
    last_good = project.one("select run_id from studies where study = 'ward'")
    project.file("ward", 2, "predictions.parquet").unlink()
    (project.warehouse / "marts.duckdb").unlink()
    assert project.night("other") == {"other": None}
    *told, reason = project.one(
        "select status, failed_step, run_id, reason from studies where study = 'ward'"
    )
    # Its patients and its list are whole, so they still show.
    assert told == ["failed", "training", last_good] and "predictions.parquet is missing" in reason
    assert project.rows("select distinct study from coefficients") == [("other",)]


def test_damage_to_a_past_run_costs_only_its_rows_of_the_history_marts(project):
    truncate(project.file("ward", 1, "coefficients.parquet"))
    [warning] = marts.refresh(History(project.warehouse), afresh=True)
    assert "000001_" in warning and "coefficients.parquet is damaged" in warning
    counts = (
        "select study, count(distinct run_id) from coefficient_history group by all order by all"
    )
    assert project.rows(counts) == [("other", 2), ("ward", 1)]
    assert state(project, "ward") == ("published", False)


def test_a_lost_run_is_told_of(project):
    shutil.rmtree(project.file("ward", 2, "run.json").parent)
    assert project.night("other") == {"other": None}
    assert any("history/ward has lost or regained runs" in line for line in project.said)


def test_stray_files_are_named_and_never_read(project):
    run, root = project.file("ward", 2, "run.json").parent, project.warehouse / "history"
    strays = [run.with_name(f"{run.name}_copy"), root / "ward/backup_old"]
    for stray in strays:
        shutil.copytree(run, stray)
    strays.append(shutil.copy(run / "patients.parquet", run / "challengers.parquet"))
    (root / "notes.txt").write_text("")
    (root / "format.json").write_text("{")
    assert project.night() == {"ward": None, "other": None}
    for stray in strays:
        assert any(
            f"{stray.relative_to(project.warehouse)} is no part" in line for line in project.said
        )
    assert project.one("select count(*) from runs") == 6
    assert project.rows("from challengers") == project.rows("from scores") == []


@pytest.mark.parametrize("name", ["patients.parquet", "run.json"])
def test_prune_and_remove_still_work(project, name):
    truncate(project.file("ward", 2, name))
    pruned = project.command("prune", "--older-than", "0", "--yes")
    assert pruned.code == 0 and f"{name} is damaged" in pruned.output
    assert not project.file("other", 1, "cohort.parquet").exists()
    assert project.file("ward", 2, "cohort.parquet").exists()
    assert project.command("remove", "ward", "--yes").code == 0
    assert project.rows("select study, status from studies") == [("other", "published")]


def test_marts_that_someone_changed_are_not_built_upon(project):
    (file := project.warehouse / "marts.duckdb").chmod(0o644)
    with duckdb.connect(file) as writer:
        writer.execute("update coefficients set estimate = 0")
    project.night()
    assert project.one("select count(*) from coefficients where estimate = 0") == 0


def test_a_newer_format_is_refused(project):
    (project.warehouse / "history/format.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(StudyError, match="from a newer Wardhouse"):
        History(project.warehouse)
