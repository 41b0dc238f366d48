"""The next marts file is begun as a build starts. However that build goes, the marts are right."""

import shutil

import duckdb
import pytest
from nights import Nights
from projects import block, clinic

from wardhouse.store import build_database, marts
from wardhouse.store.history import History

EXPECTED = {"ward": "never-stored", "other": "never-stored"}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    project = Nights(tmp_path_factory.mktemp("drafts"), dict.fromkeys(EXPECTED, block()))
    for study in EXPECTED:
        project.write(f"seeds/{study}.csv", clinic())
    assert project.night() == dict.fromkeys(EXPECTED)
    return project


@pytest.fixture
def project(fitted, tmp_path):
    return fitted.copy(tmp_path)


def assert_marts_are_as_if_made_afresh(project):
    assert not any((project.warehouse / "unfinished").iterdir())
    contents = project.contents()
    marts.refresh(History(project.warehouse), afresh=True)
    assert contents["coefficients"] and repr(contents) == repr(project.contents())


def test_a_study_that_fails_or_is_not_built_keeps_the_id_of_its_last_good_run(project):
    before = project.rows("select distinct study, run_id from coefficients order by all")
    marts.start_draft(project.warehouse, EXPECTED)
    project.write("seeds/ward.csv", clinic().drop(columns="age"))
    assert "age" in project.night("ward")["ward"]
    assert project.rows("select distinct study, run_id from coefficients order by all") == before
    assert_marts_are_as_if_made_afresh(project)


def test_a_draft_is_not_used_once_the_marts_have_been_written_to(project):
    marts.start_draft(project.warehouse, EXPECTED)
    assert marts._started[project.warehouse].is_copy()
    (project.warehouse / "marts.duckdb").touch()
    assert not marts._started[project.warehouse].is_copy()
    marts.refresh(History(project.warehouse))
    assert_marts_are_as_if_made_afresh(project)


def test_a_copy_that_is_cut_short_gives_its_room_back(project, monkeypatch):
    def fill_the_disk(source, target):
        target.write_bytes(source.read_bytes()[:20_000])
        raise OSError

    monkeypatch.setattr(shutil, "copyfile", fill_the_disk)
    marts.start_draft(project.warehouse, EXPECTED)
    assert not marts._started[project.warehouse].is_copy()
    assert not list(project.warehouse.glob("unfinished/*/*"))
    marts.refresh(History(project.warehouse))
    assert_marts_are_as_if_made_afresh(project)


@pytest.mark.parametrize(("n_rows", "is_packed"), [(100_000, False), (600_000, True)])
def test_text_is_packed_in_a_large_build_and_in_what_follows_ours(tmp_path, n_rows, is_packed):
    def is_new_text_packed():
        connection.execute(
            "create or replace table ids as select 'MRN' || range as id from range(9999); checkpoint"
        )
        methods = (
            "select compression from pragma_storage_info('ids') where segment_type = 'VARCHAR'"
        )
        return ("Uncompressed",) not in connection.execute(methods).fetchall()

    with duckdb.connect(tmp_path / "build.duckdb") as connection:
        connection.execute(f"create table extract as from range({n_rows})")
        build_database.pack_text_only_if_large(connection)
        assert is_new_text_packed() == is_packed
        build_database.checkpoint(connection.cursor())
        assert is_new_text_packed()
